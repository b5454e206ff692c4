"""Names of samples, genes and annotation columns, and how messages list them."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256
from itertools import count

import numpy as np
import pandas as pd

from quiredist.errors import InputError

log = logging.getLogger("quiredist")

_VALUES_PER_READ = 2**21

_MONTH = r"(jan|feb|m[aä]r|mrz|apr|ma[yi]|jun|jul|aug|sept?|o[ck]t|nov|de[cz])"
_DATE = re.compile(
    rf"\d\d?[-./ ]+{_MONTH}([-./ ]+\d{{2,4}})?|{_MONTH}[-./ ]\d\d?"
    r"|(\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./](\d\d){1,2})([ T]00:00(:00)?)?",
    re.IGNORECASE,
)
_UNSAFE = re.compile(r'[\s/\\:*?"<>|]+')
_DAY_NUMBERS = range(36526, 51136)  # how Excel counts the days of 2000 to 2039
_BREAK = re.compile(r"[\W_]+|(?<=[a-z]{2})(?=[A-Z])")


def listing(names: Iterable[object], limit: int = 5) -> str:
    """The first few names, quoted, for a message."""
    quoted = [repr(str(name)[:60]) for name in names]
    more = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def split_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def as_text(value: object) -> str:
    """A name or label as people write it: 3.0 is '3', and a missing value is ''."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, int | np.int64):
        return str(value)
    if isinstance(value, bytes):
        return value.decode().strip()
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


def are_positions(names: Iterable[str]) -> bool:
    """Whether these only count an array's columns."""
    return all(name == str(position) for position, name in enumerate(names))


def repeats(names: Iterable[str]) -> list[str]:
    return [name for name, times in Counter(names).items() if times > 1]


def check_sample_names(names: Sequence[str], source: str) -> None:
    if "" in names:
        raise InputError(f"{source}: sample {names.index('') + 1} has no name. Give it one.")
    if repeated := repeats(names):
        raise InputError(
            f"{source}: sample names are repeated: {listing(repeated)}. "
            "Give each sample its own name."
        )


def note_dates(genes: Sequence[str], source: str) -> None:
    """Point out gene names such as MARCH1 and SEPT2 that a spreadsheet took for dates."""
    dates = [name for name in genes if _DATE.fullmatch(name)]
    numbers = [name for name in genes if name.isdecimal()]
    if 10 * len(numbers) < len(genes):  # or else they are identifiers, such as Entrez's
        dates += [name for name in numbers if len(name) == 5 and int(name) in _DAY_NUMBERS]
    if dates:
        log.warning(
            f"{source}: {len(dates):,} gene names look like dates: {listing(dates)}. Spreadsheets "
            "do this to MARCH1, SEPT2 or DEC1. They are kept as written; restore them from the "
            "original file."
        )


def column_key(name: object) -> str:
    """An annotation column's name in a form that xarray, zarr and file systems can hold."""
    key = _UNSAFE.sub("_", as_text(name)).strip("._")
    return f"{key}_" if key in ("sample", "gene", "expression") else key


def unique_gene_names(
    genes: Sequence[str], samples: Sequence[str], values_of: Callable[[list[int]], np.ndarray]
) -> tuple[list[str], int]:
    """Number the genes that share a name (TP53#1, TP53#2), highest mean first, and count them.

    `values_of(positions)` gives [sample, gene]. The numbers follow from the values alone, so
    they survive a reordering of genes or samples.
    """
    names = [name or "unnamed" for name in genes]
    counts = Counter(names)
    positions = [i for i, name in enumerate(names) if counts[name] > 1]
    if not positions:
        return names, 0

    by_sample_name = np.argsort(samples)
    sharing = defaultdict(list)
    step = max(1, _VALUES_PER_READ // len(samples))
    for start in range(0, len(positions), step):
        batch = positions[start : start + step]
        for i, column in zip(batch, values_of(batch).T, strict=True):
            values = np.nan_to_num(column[by_sample_name].astype(np.float64)) + 0.0
            sharing[names[i]].append((-values.mean(), sha256(values).digest(), i))

    for name, ranked in sharing.items():
        free = (new for k in count(1) if (new := f"{name}#{k}") not in counts)
        for *_, i in sorted(ranked):
            names[i] = next(free)
    log.warning(
        f"{len(positions):,} genes share a name with another ({listing(sharing, 3)}). "
        "They stay apart as NAME#1, NAME#2, highest mean first."
    )
    return names, len(positions)


def words_of(text: str) -> list[str]:
    """In lower case, however they are joined: `days_to_death`, `Days.To.Death`, `daysToDeath`."""
    return [word.casefold() for word in _BREAK.split(text) if word]
