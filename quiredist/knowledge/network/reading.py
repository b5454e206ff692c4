"""Undirected networks of genes, with a count of everything that was left out."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from quiredist.errors import InputError
from quiredist.io.columns import Numbering, tallied
from quiredist.io.names import listing
from quiredist.io.numbers import MISSING_NUMBER
from quiredist.knowledge.network.formats import EdgeBlock, open_network
from quiredist.knowledge.network.identifiers import STRING_TAXON, read_identifier_map
from quiredist.knowledge.species import MIXED, keep_species, taxon_of

STRING_MIN_SCORE = 400  # STRING's own default, "medium confidence"


@dataclass(frozen=True, eq=False)
class Network:
    genes: list[str] = field(repr=False)  # in order of name
    ends: np.ndarray = field(repr=False)  # [edge, 2] positions in `genes`, sorted, each edge once
    self_loops: int
    repeats: int
    dropped: dict[str, int]  # other rows that were left out, by reason
    source: str

    @property
    def edges(self) -> list[tuple[str, str]]:
        return [(self.genes[a], self.genes[b]) for a, b in self.ends.tolist()]


def make_network(pairs: Iterable[tuple[str, str]]) -> Network:
    """Drop and count self-loops, and edges that were seen before in either direction."""
    names = Numbering()
    ends = np.array([(names[a], names[b]) for a, b in pairs], np.int32).reshape(-1, 2)
    return _distinct_edges(list(names), ends, {}, "the network")


def read_network(
    path: str | os.PathLike[str],
    *,
    min_score: float | None = None,
    identifiers: str | os.PathLike[str] | None = None,
    species: str | int | None = None,
) -> Network:
    """Read an edge list, or a file from BioGRID, STRING or HPRD, or PSI-MITAB or SIF.

    Parameters
    ----------
    min_score
        The lowest score to keep. For STRING it is 400 unless given, and 0.7 means 700.
    identifiers
        A table that gives the gene for each of the network's identifiers.
    species
        human, mouse, rat or an NCBI taxon number, for a file that names species.
    """
    address, taxon = os.fspath(path), taxon_of(species)
    translation = None if identifiers is None else read_identifier_map(os.fspath(identifiers))
    kind, blocks = open_network(address, scored=min_score is not None)
    if kind == "STRING":
        min_score = STRING_MIN_SCORE if min_score is None else min_score
        min_score = round(1000 * min_score, 6) if min_score < 1 else min_score

    numbering, taxa, dropped = Numbering(), Numbering(), Counter[str]()
    parts, taxon_parts = [np.empty((0, 2), np.int32)], []
    for whole in blocks:
        block = _usable(whole, min_score, dropped, f"{address} ({kind})")
        parts.append(np.column_stack([numbering.encode(block.a), numbering.encode(block.b)]))
        if block.taxon is not None:
            taxon_parts.append(taxa.encode(block.taxon))
    ends, names = np.concatenate(parts), list(numbering)
    del parts

    if kind == "STRING" and all(found := [STRING_TAXON.match(name) for name in names]):
        of_name = np.array([taxa[match[1]] for match in found if match], np.int32)
        first, second = of_name[ends[:, 0]], of_name[ends[:, 1]]
        taxon_parts = [np.where(first == second, first, np.int32(taxa[MIXED]))]
        names = [re.sub(STRING_TAXON, "", name) for name in names]
    if taxon_parts and len(ends):
        kept, outside = keep_species(np.concatenate(taxon_parts), taxa, taxon, address)
        ends = ends if kept.all() else ends[kept]
        dropped.update(outside)
    if translation is not None and len(ends):
        names = translation.genes_of(names, address)
        known = np.array([name != "" for name in names])[ends].all(axis=1)
        dropped["rows whose identifiers map to no single gene"] = int((~known).sum())
        ends = ends[known]

    network = _distinct_edges(names, ends, dict(+dropped), address)
    if not len(network.ends):
        gone = tallied(network.dropped | {"self-loops": network.self_loops})
        why = f"is left: {gone} dropped" if gone else "found"
        raise InputError(f"{address} ({kind}): no edge {why}. Check the file and the options.")
    return network


def _usable(
    block: EdgeBlock, min_score: float | None, dropped: Counter[str], source: str
) -> EdgeBlock:
    def keep(mask: pa.Array, reason: str) -> EdgeBlock:
        dropped[reason] += len(mask) - mask.true_count
        return EdgeBlock._make(None if column is None else column.filter(mask) for column in block)

    if min_score is not None:
        if block.score is None:
            raise InputError(
                f"{source}: --min-score needs one column of comparable scores, and this file "
                "has none. Leave the option out, or head that column 'score'."
            )
        high = pc.greater_equal(_scores(block.score, source), min_score).fill_null(False)
        block = keep(high, f"rows without a score of at least {min_score:g}")
    if block.negative is not None:
        block = keep(pc.invert(block.negative), "negative results")
    if block.a.null_count or block.b.null_count:
        block = keep(pc.and_(block.a.is_valid(), block.b.is_valid()), "rows without a gene name")
    return block


def _scores(cells: pa.Array, source: str) -> pa.Array:
    coded = cells.dictionary_encode()
    numbers = []
    for text in coded.dictionary.to_pylist():
        try:
            numbers.append(
                None if text.lower() in MISSING_NUMBER else float(text.replace(",", "."))
            )
        except ValueError:
            raise InputError(f"{source}: the score {listing([text])} is not a number.") from None
    return pa.array(numbers, pa.float64()).take(coded.indices)


def _distinct_edges(
    names: Sequence[str], ends: np.ndarray, dropped: dict[str, int], source: str
) -> Network:
    """`ends` are positions in `names`, where a name may stand twice or go unused."""
    used = np.zeros(len(names), bool)
    used[ends] = True
    genes = sorted({names[i] for i in np.flatnonzero(used).tolist()})
    position = {gene: i for i, gene in enumerate(genes)}
    a, b = np.array([position.get(name, -1) for name in names], np.int32)[ends.T]
    # One integer for each edge sorts many times faster than rows do.
    keys = np.minimum(a, b).astype(np.int64)
    keys *= len(genes)
    keys += np.maximum(a, b)
    keys = keys[a != b]
    keys.sort()
    given = len(keys)
    keys = keys[np.concatenate([[True], keys[1:] != keys[:-1]])[:given]]
    edges = np.empty((len(keys), 2), np.int32)
    edges[:, 0], edges[:, 1] = np.divmod(keys, max(len(genes), 1))
    return Network(genes, edges, len(ends) - given, given - len(keys), dropped, source)
