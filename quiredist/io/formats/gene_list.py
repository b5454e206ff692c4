"""Lists of genes, in a file or as names."""

import os
from collections.abc import Iterable
from typing import Any

import pandas as pd

from quiredist.errors import InputError
from quiredist.io.columns import is_comment
from quiredist.io.headings import describes_genes, names_rows
from quiredist.io.names import as_text, listing
from quiredist.io.text import numbered_lines, split_cells

_TITLE_LINES = 5


def read_gene_list(address: str) -> list[str]:
    """Names, one on each line or all on one line. Lines that start with # are comments."""
    rows = {}
    for number, line in numbered_lines(address):
        if not is_comment(line):
            separator = next((mark for mark in "\t;" if mark in line), ",")
            rows[number] = [cell for cell in split_cells(line, separator) if cell]
    if len(rows) > 1 and (wide := [number for number, cells in rows.items() if len(cells) > 1]):
        raise InputError(
            f"{address}, line {wide[0]}: several cells ({listing(rows[wide[0]], 3)}). "
            "A gene list has one name on each line; remove the other columns."
        )
    return [name for cells in rows.values() for name in cells]


def gene_list(given: Any) -> list[str]:
    """From a file, which may have a heading, or from names."""
    if isinstance(given, str | os.PathLike):
        names = _below_heading(read_gene_list(os.fspath(given)))
        if not names:
            raise InputError(f"{os.fspath(given)} holds no gene. Write one name on each line.")
        return names
    if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
        given = given.iloc[:, 0]
    if not isinstance(given, Iterable) or getattr(given, "ndim", 1) != 1:
        raise InputError(f"Give genes as a file or a list of names, not as {type(given).__name__}.")
    return [as_text(name) for name in given]


def _below_heading(names: list[str]) -> list[str]:
    """In a background, a heading or a title above it would count as a measured gene."""
    for line, name in enumerate(names[:_TITLE_LINES], 1):
        signs = (describes_genes(name), names_rows(name))
        if all(signs) or (line == 1 and (any(signs) or name == "x")):  # R heads a vector with x
            return names[line:]
    return names
