"""Data frames: their names, and their annotation columns, by the rules for a table in a file."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from quiredist.cohort.reading.layout import is_label
from quiredist.cohort.sheet import Sheet
from quiredist.errors import log
from quiredist.io.headings import describes_genes, describes_samples, holds_words, names_samples
from quiredist.io.names import as_text, listing

_FIRST_CELLS = 100
_UNHEADED = ("", "id", "ID", "name", "index")


def with_named_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """As samples × genes. Where the index only counts the rows, a column may hold their names."""
    if not frame.index.equals(pd.RangeIndex(len(frame))) or frame.index.name or frame.empty:
        return frame
    first = as_text(frame.columns[0])
    if describes_genes(first) and not is_numeric_dtype(frame.dtypes.iloc[0]):
        about_genes = [describes_genes(as_text(heading)) for heading in frame.columns]
        return frame.loc[:, np.invert(about_genes)].set_axis(frame.iloc[:, 0]).T
    for heading in frame.columns:
        is_name = names_samples(as_text(heading)) or (heading == first and first in _UNHEADED)
        if is_name and not describes_samples(as_text(heading)) and frame[heading].is_unique:
            return frame.set_index(heading)
    return frame


def split_annotations(
    frame: pd.DataFrame, label: str | None, genes: Collection[str]
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """The measurements, and the other columns. `genes` are measurements whatever their names."""

    def cells(column: int, rows: int | None = None) -> list[str]:
        return [as_text(cell) for cell in frame.iloc[:rows, column]]

    def annotates(column: int, dtype: Any) -> bool:
        heading = headings[column]
        if heading in genes:
            return False
        if is_label(heading, label) or describes_samples(heading):
            return True
        return not is_numeric_dtype(dtype) and holds_words(cells(column, _FIRST_CELLS))

    headings = [as_text(name) for name in frame.columns]
    marked = np.array([annotates(*each) for each in enumerate(frame.dtypes)], dtype=bool)
    if not marked.any():
        return frame, {}
    columns = [(headings[column], cells(column)) for column in np.flatnonzero(marked).tolist()]
    if others := [heading for heading, _ in columns if not is_label(heading, label)]:
        log.warning(f"Not genes, but about the samples: {listing(others, 20)}.")
    return frame.iloc[:, ~marked], Sheet("the DataFrame", columns).annotations_in_order(len(frame))
