"""Which species to keep from a file that may hold several."""

import numpy as np

from quiredist.errors import InputError
from quiredist.io.columns import Numbering

_HUMAN = "9606"
_TAXA = {
    "human": _HUMAN,
    "homo sapiens": _HUMAN,
    "mouse": "10090",
    "mus musculus": "10090",
    "rat": "10116",
    "rattus norvegicus": "10116",
}
MIXED = "mixed"  # stands for the taxon of a row that joins two species


def taxon_of(species: str | int | None) -> str | None:
    if species is None:
        return None
    text = " ".join(str(species).lower().replace("_", " ").split())
    if not (text in _TAXA or text.isdigit()):
        raise InputError(f"--species is human, mouse, rat or an NCBI taxon number, not {text!r}.")
    return _TAXA.get(text, text)


def keep_species(
    rows: np.ndarray, taxa: Numbering, wanted: str | None, address: str
) -> tuple[np.ndarray, dict[str, int]]:
    """A mask over the rows' taxon numbers, and what it drops.

    Unless one is wanted: the species of nine rows in ten, or else human.
    """
    sizes = dict(zip(taxa, np.bincount(rows, minlength=len(taxa)).tolist(), strict=True))
    found = sorted((t for t in taxa if sizes[t] and t != MIXED), key=lambda t: -sizes[t])
    if wanted is None:
        dominant = found and sizes[found[0]] >= 0.9 * sum(sizes[t] for t in found)
        wanted = found[0] if dominant else _HUMAN
    if wanted not in found:
        held = ", ".join(f"{t} ({sizes[t]:,} rows)" for t in found[:5]) or "none"
        raise InputError(
            f"{address}: no row lies within taxon {wanted}. Its commonest taxa: {held}. "
            "Choose one with --species."
        )
    return rows == taxa[wanted], {f"rows outside taxon {wanted}": len(rows) - sizes[wanted]}
