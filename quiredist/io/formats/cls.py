"""CLS files: classes or numbers for the samples, in the order of the matrix's columns."""

import re
from contextlib import closing

from quiredist.errors import InputError
from quiredist.io.names import listing
from quiredist.io.text import numbered_lines


def is_cls(address: str) -> bool:
    return re.search(r"\.cls(\.txt)?(\.gz)?$", address.lower()) is not None


def read_cls(address: str) -> list[tuple[str, list[str]]]:
    """Columns of a sample sheet: `class`, or one for each profile of a numeric file."""
    with closing(numbered_lines(address)) as lines:
        rows = [line.strip('\t,;" ') for _, line in lines]
    if rows and rows[0].lstrip("# ").lower() == "numeric":
        return _profiles(rows[1:], address)
    if len(rows) < 3 or not (sizes := re.fullmatch(r"(\d{1,9})\s+(\d{1,9})(\s+1)?", rows[0])):
        raise InputError(
            f"{address}: a CLS file has three lines: the counts of samples and classes and a 1, "
            "then # and the classes' names, then a class for each sample."
        )
    named = rows[1].startswith("#")
    names = rows[1].lstrip("#").split() if named else []
    labels = [label for row in rows[1 + named :] for label in row.split()]
    used = list(dict.fromkeys(label.lower() for label in labels))
    if (len(labels), len(used), len(names or used)) != (int(sizes[1]), *[int(sizes[2])] * 2):
        raise InputError(
            f"{address} declares {sizes[1]} samples in {sizes[2]} classes, but names "
            f"{len(names):,} classes and has {len(labels):,} labels of {len(used):,} kinds. "
            "Correct it; a name cannot hold a space."
        )
    meaning = _meanings(used, names, address) if names else {}
    return [("class", [meaning.get(label.lower(), label) for label in labels])]


def _meanings(used: list[str], names: list[str], address: str) -> dict[str, str]:
    by_name = {name.lower(): name for name in names}
    if set(used) == set(by_name):
        return by_name
    # GSEA gives the names to the labels in order of appearance, and GenePattern by number.
    numbered = all(label.isdecimal() for label in used)
    if set(used) & set(by_name) or (numbered and used != sorted(used, key=int)):
        raise InputError(
            f"{address}: it is unclear which of {listing(names)} each of the labels "
            f"{listing(used)} stands for; programs differ. Write the names on line 3."
        )
    return dict(zip(used, names, strict=True))


def _profiles(rows: list[str], address: str) -> list[tuple[str, list[str]]]:
    columns: list[tuple[str, list[str]]] = []
    for row in rows:
        if row.startswith("#"):
            columns.append((row.lstrip("# "), []))
        elif columns:
            columns[-1][1].extend(row.split())
    if len({len(cells) for _, cells in columns}) != 1 or not rows[0].startswith("#"):
        raise InputError(f"{address}: each #name needs one number for every sample below it.")
    return columns
