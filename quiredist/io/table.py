"""What every format's reader yields: a named matrix, a few rows at a time."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from quiredist.errors import InputError

MAX_NAMES = 10_000_000  # rows, and columns
MAX_VALUES = 10**11

# Heading -> one text cell per row or column. They describe samples or genes, whichever that is.
Annotations: TypeAlias = Mapping[str, Sequence[str]]


class Rows(NamedTuple):
    names: list[str]
    values: np.ndarray  # float64 [row, column], NaN where missing
    annotations: Annotations = MappingProxyType({})  # the same headings in every block


@dataclass(frozen=True)
class Table:
    """A matrix as its file lays it out. The rows may be genes or samples."""

    source: str
    columns: list[str]
    blocks: Generator[Rows, None, None]  # at least one; closing it closes the file
    corner: str = ""  # the heading above the row names
    samples_in: Literal["rows", "columns"] | None = None  # None: the format does not say
    column_annotations: Annotations = field(default_factory=dict)


def check_size(source: str, n_rows: int, n_columns: int) -> None:
    if max(n_rows, n_columns) > MAX_NAMES or n_rows * n_columns > MAX_VALUES:
        raise InputError(
            f"{source}: {n_rows:,} rows × {n_columns:,} columns is above the limit of "
            f"{MAX_NAMES:,} of either and {MAX_VALUES:,} values. Keep the genes that you need."
        )
