"""Cells to numbers: missing values, decimal commas, and what is not a number."""

import re

import numpy as np
import pyarrow as pa
from pyarrow import csv

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "null", "?", "."}
    | {
        "[not available]",
        "[not applicable]",
        "[not evaluated]",
        "[unknown]",
        "[discrepancy]",
    }  # TCGA
)
# Among labels these can be classes (receptor status "-", treatment "none").
MISSING_NUMBER = MISSING | {"-", "--", "–", "—", "none", "missing"}

_NULL_CELLS = sorted(
    {spell(word) for word in MISSING_NUMBER for spell in (str.lower, str.upper, str.title)}
)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)


class BadCell(ValueError):
    """The cell at `position` is not a usable number; the reader knows where that is."""

    def __init__(self, position: int, problem: str) -> None:
        super().__init__(problem)
        self.position = position


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def describe_bad_value(value: object) -> str:
    if str(value).lower().lstrip("+-") in ("inf", "infinity") or is_number(str(value)):
        return (
            f"{value} is infinite. Replace it with a number or NA "
            "(the log of 0 does this: take log(x + 1))."
        )
    return (
        f"{str(value)[:60]!r} is not a number. The matrix holds only numbers, and NA where one "
        "is missing; annotations belong in the sample sheet."
    )


def parse_cells(cells: str, mark: str = ".") -> np.ndarray:
    """Parse cells that each end in a newline, with NaN for missing ones.

    Arrow parses one long column faster than thousands of short ones, and equally fast for any
    shape of table.
    """
    try:
        values = _parse_column(cells, mark)
    except pa.ArrowInvalid:
        values = _parse_untidy(cells, mark)
    if (infinite := np.isinf(values)).any():
        position = int(infinite.argmax())
        raise BadCell(position, describe_bad_value(values[position]))
    return values


def _parse_column(cells: str, mark: str) -> np.ndarray:
    table = csv.read_csv(
        pa.py_buffer(cells.encode()),
        csv.ReadOptions(column_names=["value"]),
        csv.ParseOptions(delimiter="\t", quote_char=False, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types={"value": pa.float64()}, null_values=_NULL_CELLS, decimal_point=mark
        ),
    )
    return table["value"].to_numpy()


def _parse_untidy(cells: str, mark: str) -> np.ndarray:
    tidy = [cell.strip().replace("−", "-") for cell in cells.split("\n")[:-1]]
    tidy = ["" if cell.lower() in MISSING_NUMBER else cell for cell in tidy]
    try:
        return _parse_column("\n".join([*tidy, ""]), mark)
    except pa.ArrowInvalid as error:
        for position, cell in enumerate(tidy):
            if cell and not is_number(cell.replace(mark, ".")):
                raise BadCell(position, describe_bad_value(cell)) from error
        raise


class DecimalMark:
    """Works out, block by block, whether a file writes 1.5 or 1,5.

    Never guesses: 1,234 among whole numbers, with no 0,5 or 1,25 anywhere, may be a thousand.
    """

    def __init__(self, separator: str) -> None:
        self.usual = "," if separator == ";" else "."
        self.mark = ""
        self.proven = False
        self.whole_numbers = False

    def of(self, cells: str) -> str:
        """The mark to parse these cells with."""
        found = {mark: at for mark in ".," if (at := _find_mark(cells, mark)) >= 0}
        for mark in sorted(found, key=found.__getitem__):
            self.mark = self.mark or mark
            if mark != self.mark:
                raise BadCell(
                    cells.count("\n", 0, found[mark]),
                    "the numbers mix points and commas. Save them with one decimal mark and "
                    "no thousands separators.",
                )
        if self.mark != self.usual and not self.proven:
            self.whole_numbers |= bool(re.search(r"(?m)^ *-?\d+ *$", cells))
            self.proven = bool(found and _CANNOT_BE_THOUSANDS.search(cells))
        return self.mark or "."

    def doubt(self) -> str | None:
        """Once every cell is read: what is ambiguous about them, if anything."""
        if self.mark in ("", self.usual) or self.proven or not self.whole_numbers:
            return None
        return (
            f"in numbers like 1{self.mark}234, {self.mark!r} may separate thousands or decimals. "
            f"Save them without thousands separators, and with {self.usual!r} for decimals."
        )


_CANNOT_BE_THOUSANDS = re.compile(r"[.,]\d(?!\d\d *\n)|(?:(?<!\d)0|\d{4})[.,]\d")


def _find_mark(cells: str, mark: str) -> int:
    """Where `mark` is first followed by a digit, or -1. A lone '.' is a missing value."""
    first = cells.find(mark)
    match = re.compile(rf"\{mark}\d").search(cells, first) if first >= 0 else None
    return match.start() if match else -1
