"""The file that `predict` writes. It replaces nothing but other predictions, and those if asked."""

import csv
import io
import os
import posixpath

import pandas as pd
from fsspec.core import OpenFile

from quiredist.errors import InputError
from quiredist.io.text import locate, numbered_lines, split_cells
from quiredist.runs.folder import tsv_text


class PredictionFile:
    """TSV, or CSV where the name says so."""

    what, heading = "predictions", ("sample", "score", "prediction")

    def __init__(self, url: str | os.PathLike[str], overwrite: bool) -> None:
        self._url, self._overwrite = os.fspath(url), overwrite
        self._fs, self._path = locate(self._url)
        self._separator = "," if "csv" in self._path.lower().rsplit(".", 2)[1:] else "\t"
        if not self._url or self._url.endswith("/") or self._fs.isdir(self._path):
            raise InputError(f"{self._url!r} is a folder. Give --out a file name.")
        self._earlier = []
        if self._fs.exists(self._path):
            self._earlier = [line for _, line in numbered_lines(self._url)]
        header = split_cells(self._earlier[0], self._separator)[:3] if self._earlier else None
        if header not in (None, list(self.heading)):
            raise InputError(
                f"{self._url} holds something other than {self.what}, which quiredist will not "
                "replace. Give --out another name."
            )

    def write(self, table: pd.DataFrame) -> None:
        text = io.StringIO()
        rows = csv.reader(io.StringIO(tsv_text(table)), delimiter="\t")
        csv.writer(text, delimiter=self._separator, lineterminator="\n").writerows(rows)
        if self._earlier not in ([], text.getvalue().split("\n")[:-1]) and not self._overwrite:
            raise InputError(
                f"{self._url} holds other {self.what}. Give --out another name, or add --overwrite."
            )
        self._fs.makedirs(posixpath.dirname(self._path), exist_ok=True)
        with OpenFile(self._fs, self._path, "wb", compression="infer") as file:
            file.write(text.getvalue().encode())
