"""Chooses samples by a condition such as `40 <= CA125 <= 100`. The text is parsed, never run."""

import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from quiredist.cohort.dataset import annotation_names
from quiredist.cohort.sheet import typed
from quiredist.errors import InputError, log
from quiredist.io.names import as_text, column_key, listing

MAX_LENGTH = 10_000
_TOKEN = re.compile(r"""\s*("[^"]*"|'[^']*'|`[^`]*`|[<>!=]=|[<>=,&|≤≥]|[^\s<>!=,&|≤≥"'`]+|\S)""")
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_SYNONYMS = {"=": "==", "&": "and", "|": "or", "≤": "<=", "≥": ">="}
_SIGNS = {*_COMPARISONS, "==", "!=", ",", "and", "or", "in", "between"}
_HELD_OUT = {"1", "true", "yes", "test", "testing", "validation", "holdout"}
_KEPT = {"0", "false", "no", "train", "training", "discovery"}
_EXAMPLES = "'split == test', 'site in Oslo, Lund' or 'CA125 between 40 and 100'"


def select_samples(cohort: xr.Dataset, condition: str, option: str = "--test") -> np.ndarray:
    """Marks the samples that meet the condition. A missing value meets nothing."""
    if len(condition) > MAX_LENGTH:
        raise InputError(
            f"{option} is longer than {MAX_LENGTH:,} characters. Use a column instead."
        )
    return _Parser(cohort, condition, option).parse()


def rows_where(cohort: xr.Dataset, condition: str) -> np.ndarray:
    """The positions of the samples that `--where` keeps."""
    if not isinstance(condition, str):
        raise InputError(f"where takes a condition as text, like {_EXAMPLES}.")
    rows = np.flatnonzero(select_samples(cohort, condition, "--where"))
    if not len(rows):
        raise InputError(f"--where {condition[:200]!r}: no sample meets it. Widen the condition.")
    log.info(f"--where keeps {len(rows):,} of {cohort.sizes['sample']:,} samples.")
    return rows


class _Parser:
    """`and` binds tighter than `or`. Words in a row make one name or value."""

    def __init__(self, cohort: xr.Dataset, text: str, option: str) -> None:
        self.cohort, self.text, self.option = cohort, text, option
        self.tokens: list[tuple[str, str]] = []  # a sign, or "" and a name or value
        for token in _TOKEN.findall(text):
            sign = _SYNONYMS.get(token, token.lower())
            if sign in _SIGNS:
                self.tokens.append((sign, token))
            elif token in "!\"'`":
                raise self._error(f"cannot read the {token}")
            else:
                word = token[1:-1] if token[0] in "\"'`" else token
                if self.tokens and not self.tokens[-1][0]:
                    word = f"{self.tokens.pop()[1]} {word}"
                self.tokens.append(("", word))
        self.tokens.reverse()

    def parse(self) -> np.ndarray:
        chosen = self._all_of()
        while self._take("or"):
            chosen = chosen | self._all_of()
        if self.tokens:
            raise self._error(f"did not expect {self.tokens[-1][1]!r}")
        return chosen

    def _all_of(self) -> np.ndarray:
        chosen = self._clause()
        while self._take("and"):
            chosen = chosen & self._clause()
        return chosen

    def _clause(self) -> np.ndarray:
        name = self._word()
        if self._take("between"):
            low = self._number(self._word())
            if not self._take("and"):
                raise self._error("'between' needs 'and'")
            values = self._numbers(name)
            return (low <= values) & (values <= self._number(self._word()))
        if sign := self._take("==", "!=", "in"):
            wanted = [self._word()]
            while self._take(","):
                wanted.append(self._word())
            texts = self._texts(name)
            return self._among(name, texts, wanted) ^ ((sign == "!=") & (texts != ""))
        if not (sign := self._take(*_COMPARISONS)):
            return self._flag(name)
        other = self._word()
        if not _is_number(name) or _is_number(other):
            return _COMPARISONS[sign](self._numbers(name), self._number(other))
        values = self._numbers(other)
        chosen = _COMPARISONS[sign](float(name), values)
        if sign := self._take(*_COMPARISONS):
            chosen &= _COMPARISONS[sign](values, self._number(self._word()))
        return chosen

    def _take(self, *signs: str) -> str:
        return self.tokens.pop()[0] if self.tokens and self.tokens[-1][0] in signs else ""

    def _word(self) -> str:
        if not self.tokens or self.tokens[-1][0]:
            place = f"before {self.tokens[-1][1]!r}" if self.tokens else "at the end"
            raise self._error(f"a name or a value is missing {place}")
        return self.tokens.pop()[1]

    def _values(self, name: str) -> np.ndarray:
        """An annotation, or else a gene: the marker may be one of the measured proteins."""
        columns = ["sample", *annotation_names(self.cohort)]
        alike = [c for c in columns if column_key(c).casefold() == column_key(name).casefold()]
        if name in columns or len(alike) == 1:
            cells = self.cohort[name if name in columns else alike[0]].values
        elif name in self.cohort.indexes["gene"]:
            # Through text, so that a float32 value of 0.1 equals the 0.1 that was typed.
            cells = self.cohort["expression"].sel(gene=name).values.astype(str)
        else:
            raise self._error(
                f"no column or gene is named {name!r} (columns: {listing(columns, 50)})"
            )
        values = typed(as_text(cell) for cell in cells)
        if n_missing := sum(not as_text(value) for value in values):
            log.warning(
                f"{self.option}: {n_missing:,} samples have no {name}, and do not meet its part."
            )
        return values

    def _texts(self, name: str) -> np.ndarray:
        return np.array([as_text(value).casefold() for value in self._values(name)])

    def _numbers(self, name: str) -> np.ndarray:
        values = self._values(name)
        if values.dtype == object:
            words = dict.fromkeys(value for value in values if value and not _is_number(value))
            raise InputError(
                f"{self.option} compares {name!r} with a number, but it holds {listing(words)}. "
                "Replace those with numbers, or choose values with == or 'in'."
            )
        return values

    def _among(self, name: str, texts: np.ndarray, wanted: list[str]) -> np.ndarray:
        chosen = np.zeros(len(texts), bool)
        for word in wanted:
            found = texts == word.casefold()
            if not found.any() and _is_number(word):
                found = texts == as_text(float(word))
            if not found.any():
                raise InputError(
                    f"{self.option}: {name!r} is never {word!r}. Its values are: "
                    f"{listing(sorted(set(texts) - {''}), 30)}."
                )
            chosen |= found
        return chosen

    def _flag(self, name: str) -> np.ndarray:
        texts = self._texts(name)
        values = set(texts) - {""}
        if not values <= _HELD_OUT | _KEPT or len(values & _HELD_OUT) != 1:
            raise self._error(f"say which values of {name!r} to take: {listing(sorted(values))}")
        return np.isin(texts, list(_HELD_OUT))

    def _number(self, word: str) -> float:
        if not _is_number(word):
            raise self._error(f"{word!r} is not a number")
        return float(word)

    def _error(self, problem: str) -> InputError:
        return InputError(
            f"{self.option} {self.text[:200]!r}: {problem}. Write it like {_EXAMPLES}."
        )


def _is_number(word: str) -> bool:
    return re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", word) is not None
