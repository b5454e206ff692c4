"""Time import, scans, predict, enrich and report, through the command line and through Python.

    QUIREDIST_DATA=FOLDER python scripts/benchmarks/features.py [CASE ...] [--sizes real large]

A case is a row's name or its start, such as `scan` or `import-xlsx`. The real input is the DLBCL
cohort (4,499 genes × 77 samples) with GO biological processes; the small one is 300 of its genes.
The large one has ten times the genes and sets, made by shuffling, and for scans ten times the
pairs. A command's time includes start-up and imports, and a Python call's does not. Kernels are
compiled beforehand.
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import time
from functools import cached_property, partial
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

import quiredist as qd
from quiredist.cohort.store import import_cohort
from quiredist.scores.catalogue import SCORES

DATA = Path(os.environ["QUIREDIST_DATA"])
SHEET = DATA / "cohorts/dlbcl_shipp/samples.tsv"
COPIES = {"small": 1, "real": 1, "large": 10}
SMALL_GENES = 300
FORMATS = ("tsv", "csv.gz", "gct", "parquet", "h5ad", "xlsx")
# These take minutes to run or to write, so their large size runs only when they are named.
SLOW = ("scan-mic3d", "import-xlsx", "import-csv.gz")


class Inputs:
    """The files of one size, each made when it is first needed."""

    def __init__(self, size: str, folder: Path) -> None:
        self.size, self.folder, self._outputs = size, folder, count()
        real = pd.read_csv(SHEET.with_name("expression.tsv.gz"), sep="\t", index_col=0)
        rng = np.random.default_rng(0)
        copies = [
            pd.DataFrame(rng.permuted(real, axis=1), real.index + f".{copy}", real.columns)
            for copy in range(1, COPIES[size])
        ]
        self.table = pd.concat([real, *copies]).head(SMALL_GENES if size == "small" else None)
        self.scanned = self.table.head(round(len(real) * COPIES[size] ** 0.5))

    def out(self, suffix: str = "") -> Path:
        return self.folder / f"{self.size}-{next(self._outputs)}{suffix}"

    def matrix(self, kind: str = "tsv", table: pd.DataFrame | None = None) -> Path:
        table = self.table if table is None else table
        path = self.folder / f"{len(table)}.{kind}"
        if path.exists():
            return path
        if kind == "gct":
            described = table.copy()
            described.insert(0, "Description", "na")
            body = described.to_csv(sep="\t", index_label="Name")
            path.write_text(f"#1.2\n{table.shape[0]}\t{table.shape[1]}\n{body}")
        elif kind == "h5ad":
            import anndata

            names = (pd.Index(axis, dtype=object, name="name") for axis in table.axes[::-1])
            frames = [pd.DataFrame(index=axis) for axis in names]
            anndata.AnnData(table.to_numpy(float).T, *frames).write_h5ad(path)
        elif kind == "parquet":
            table.to_parquet(path)
        elif kind == "xlsx":
            table.to_excel(path)
        else:
            table.to_csv(path, sep="\t" if kind == "tsv" else ",")
        return path

    @cached_property
    def groups(self) -> Path:
        sets = qd.read_gene_sets(DATA / "groups/go_bp.gmt.gz").sets
        path = self.out(".gmt")
        with path.open("w") as file:
            for suffix in ["", *(f".{copy}" for copy in range(1, COPIES[self.size]))]:
                for each in sets[: SMALL_GENES if self.size == "small" else None]:
                    genes = (gene + suffix for gene in each.genes)
                    print(each.name + suffix, each.description, *genes, sep="\t", file=file)
        return path

    @cached_property
    def scan(self) -> Path:
        options = {"samples": SHEET, "score": "absdiff", "progress": False}
        qd.scan(self.matrix(table=self.scanned), "class", out=(out := self.out()), **options)
        return out

    @cached_property
    def model(self) -> Path:
        options = {"samples": SHEET, "method": "ridge", "progress": False}
        qd.fit(self.matrix(), "class", out=(out := self.out()), **options)
        return out


def importing(kind, inputs):
    return "import", import_cohort, [inputs.matrix(kind)], {"samples": SHEET, "out": ".zarr"}


def scanning(score, inputs):
    options = {"samples": SHEET, "label": "class", "score": score, "out": ""}
    function = partial(qd.scan, progress=False)
    return "scan", function, [inputs.matrix(table=inputs.scanned)], options


def predicting(inputs):
    return "predict", qd.predict, [inputs.model, inputs.matrix()], {"out": ".tsv"}


def enriching(inputs):
    return "enrich", qd.enrich, [inputs.scan], {"groups": inputs.groups, "out": ""}


def reporting(inputs):
    return "report", qd.write_report, [inputs.scan], {}


# Each gives a command, its function, its arguments, and its options; `out` holds only a suffix.
CASES = {
    **{f"import-{kind}": partial(importing, kind) for kind in FORMATS},
    **{f"scan-{score}": partial(scanning, score) for score in SCORES},
    "predict": predicting,
    "enrich": enriching,
    "report": reporting,
}


def seconds(case, inputs, clock, in_python):
    command, function, arguments, options = case(inputs)
    if "out" in options:
        options["out"] = inputs.out(options["out"])
    start = clock()
    if in_python:
        function(*arguments, **options)
    else:
        flags = [f"--{name}={value}" for name, value in options.items()]
        done = subprocess.run(
            [sys.executable, "-m", "quiredist", command, *arguments, *flags], capture_output=True
        )
        if done.returncode:
            sys.exit(done.stderr.decode())
    return clock() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    parser.add_argument("--sizes", nargs="+", choices=COPIES, default=list(COPIES))
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    options = parser.parse_args()
    names = [name for name in CASES if name.startswith(tuple(options.cases) or "")]
    if not names:
        parser.error("no case has such a name")
    clock = (lambda: sum(os.times()[:4])) if options.cpu else time.perf_counter
    logging.getLogger("quiredist").setLevel(logging.ERROR)

    print("| seconds: command / Python |", " | ".join(options.sizes), "|")
    print("| --- " * (1 + len(options.sizes)) + "|")
    with tempfile.TemporaryDirectory() as folder:
        inputs = {size: Inputs(size, Path(folder)) for size in {"small", *options.sizes}}
        for name in names:
            seconds(CASES[name], inputs["small"], clock, in_python=True)
            cells = []
            for size in options.sizes:
                if size == "large" and name in SLOW and name not in options.cases:
                    cells.append("")
                    continue
                both = (seconds(CASES[name], inputs[size], clock, way) for way in (False, True))
                cells.append("{:.1f} / {:.2f}".format(*both))
            print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
