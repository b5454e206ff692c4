"""Gene sets and a network, matched to the measured genes. Nothing here sees values or labels."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from quiredist.cohort.gene_index import GeneIndex
from quiredist.errors import InputError
from quiredist.io.columns import tallied
from quiredist.io.names import as_text, listing
from quiredist.knowledge.gene_sets import GeneSet, check_descriptions
from quiredist.knowledge.network.reading import Network
from quiredist.knowledge.sources import named_gene_sets, named_network

_NO_EDGES = np.empty((0, 2), np.int64)

Group = tuple[str, np.ndarray]  # a name, and sorted positions


@dataclass(frozen=True, eq=False)
class GroupCollection:
    """Distinct, non-empty groups of genes and of edges. Genes in no set are in `ungrouped` only."""

    names: list[str]
    members: list[np.ndarray]  # sorted int64 positions of genes
    edges: np.ndarray  # [edge, 2], first < second: those inside a set, or all if there is no set
    edge_members: list[np.ndarray]  # sorted int64 positions in `edges`
    edge_names: list[str]  # one for each of `edge_members`
    descriptions: dict[str, str]  # by set name, where the file has one
    ungrouped: np.ndarray


@dataclass(frozen=True, eq=False)
class Knowledge:
    genes: list[str]
    sets: dict[str, list[Group]]  # by collection
    descriptions: dict[str, str]
    edges: np.ndarray  # all edges between measured genes
    given: dict[str, int]  # counts from before the matching
    left_out: list[str] = field(default_factory=list)  # what the readers dropped, as sentences
    _made: dict[tuple[str, ...], GroupCollection] = field(default_factory=dict, repr=False)

    def collection(self, name: str | None = None) -> GroupCollection:
        """The groups of one collection, or of all together. `bp` also finds `go_bp`."""
        chosen = tuple(self.sets) if name is None else (self._find(name),)
        if chosen not in self._made:
            self._made[chosen] = self._collect([g for each in chosen for g in self.sets[each]])
        return self._made[chosen]

    @property
    def counts(self) -> dict[str, int]:
        whole = self.collection()
        return {
            "genes": len(self.genes),
            "genes_in_sets": len(self.genes) - len(whole.ungrouped),
            "sets_matched": sum(map(len, self.sets.values())),
            "sets_distinct": len(whole.members),
            "edges_matched": len(self.edges),
            "edges_used": len(whole.edges),
        } | self.given

    def sentence(self) -> str:
        """How many genes, sets and edges matched. Empty if neither sets nor edges were given."""
        n = self.counts
        parts = []
        if self.sets:
            parts.append(
                f"{n['sets_matched']:,} of {n['sets_given']:,} gene sets hold a measured gene "
                f"({n['sets_distinct']:,} distinct); they cover {n['genes_in_sets']:,} of "
                f"{n['genes']:,} genes."
            )
        if n["edges_given"]:
            text = f"{n['edges_matched']:,} of {n['edges_given']:,} edges join two measured genes"
            if self.sets:
                text += f"; {n['edges_used']:,} of these lie inside a gene set and are used"
            if n["self_loops"] or n["repeated_edges"]:
                text += (
                    f" ({n['self_loops']:,} self-loops, {n['repeated_edges']:,} repeats dropped)"
                )
            parts.append(text + ".")
        if n["matched_ignoring_case"]:
            parts.append(f"{n['matched_ignoring_case']:,} names matched only when ignoring case.")
        return " ".join(parts + self.left_out)

    def sha256(self) -> str:
        """Of what was matched, for `run.json`."""
        text = json.dumps([self.sets, self.edges], default=np.ndarray.tolist)
        return hashlib.sha256(text.encode()).hexdigest()

    def _find(self, name: str) -> str:
        if name in self.sets:
            return name
        word = re.compile(rf"(?<![a-z0-9])(go)?{re.escape(name)}(?![a-z0-9])", re.IGNORECASE)
        found = [each for each in self.sets if word.search(each)]
        if len(found) != 1:
            given = f"Given: {listing(self.sets)}." if self.sets else "No gene sets were given."
            raise InputError(
                f"{'Several collections' if found else 'No collection'} of gene sets "
                f"{'match' if found else 'is named'} {name!r}. {given} "
                f"Name the file you mean: --groups {name}=FILE."
            )
        return found[0]

    def _collect(self, sets: list[Group]) -> GroupCollection:
        names, members = _merge_identical(sets)
        grouped = np.concatenate([np.empty(0, np.int64), *members])
        ungrouped = np.setdiff1d(np.arange(len(self.genes)), grouped)
        if not members:
            edges = self.edges
            edge_names = [f"{self.genes[a]} - {self.genes[b]}" for a, b in edges.tolist()]
            edge_members = list(np.arange(len(edges))[:, None])
        else:
            starts = np.cumsum([0, *map(len, members)])
            shape = (len(self.genes), len(members))
            holds = sparse.csc_array((np.ones(len(grouped), bool), grouped, starts), shape).tocsr()
            holds_both = holds[self.edges[:, 0]].multiply(holds[self.edges[:, 1]]).tocsc()
            holds_both.sort_indices()
            used, positions = np.unique(holds_both.indices, return_inverse=True)
            edges = self.edges[used]
            by_set = np.split(positions.astype(np.int64), holds_both.indptr[1:-1])
            edge_names, edge_members = _merge_identical(zip(names, by_set, strict=True))
        return GroupCollection(
            names, members, edges, edge_members, edge_names, self.descriptions, ungrouped
        )


def match_knowledge(genes: Iterable[Any], groups: Any = None, network: Any = None) -> Knowledge:
    """Match gene sets and a network to the measured genes, once for a whole run.

    `groups` is a file, a list of files, a mapping from names to files or to genes, or lists of
    genes. `network` is a file, a DataFrame or pairs. A file is a path, or what `read_gene_sets`
    or `read_network` returned. Genes are names or positions.
    """
    names = [as_text(gene) for gene in genes]
    index = GeneIndex(names)
    given = {} if groups is None else named_gene_sets(groups, names)
    sets = {name: _match_sets(name, each.sets, index) for name, each in given.items()}
    all_sets = [s for each in given.values() for s in each.sets]
    descriptions = {s.name: s.description for s in all_sets if s.description}
    graph = named_network([] if network is None else network, names)
    edges = _match_edges(graph, index) if graph.genes else _NO_EDGES
    dropped = [(name, each.dropped) for name, each in given.items()]
    dropped.append(("the network", graph.dropped))
    left_out = [f"Dropped from {name}: {tallied(each)}." for name, each in dropped if each]
    counts = {
        "sets_given": len(all_sets),
        "edges_given": len(graph.ends),
        "self_loops": graph.self_loops,
        "repeated_edges": graph.repeats,
        "matched_ignoring_case": len(index.by_case_only),
    }
    return Knowledge(names, sets, descriptions, edges, counts, left_out)


def _match_sets(collection: str, sets: list[GeneSet], index: GeneIndex) -> list[Group]:
    check_descriptions(sets, index.is_measured, f"The collection {collection!r}")
    matched = []
    for name, _, genes in sets:
        if found := {i for gene in genes for i in index.positions(gene)}:
            matched.append((name, np.array(sorted(found), np.int64)))
    if not matched:
        theirs = dict.fromkeys(gene for each in sets for gene in each.genes)
        raise index.no_overlap(f"The collection {collection!r} holds no measured gene.", theirs)
    return matched


def _match_edges(network: Network, index: GeneIndex) -> np.ndarray:
    # A gene measured several times joins through its first column, the one of highest mean.
    first = np.array([next(iter(index.positions(gene)), -1) for gene in network.genes], np.int64)
    edges = np.sort(first[network.ends[(first >= 0)[network.ends].all(axis=1)]], axis=1)
    keys = np.unique(edges[edges[:, 0] < edges[:, 1]] @ [len(index.names), 1])
    edges = np.column_stack(np.divmod(keys, len(index.names)))
    if not len(edges):
        raise index.no_overlap(
            f"No edge of {network.source} joins two measured genes.",
            network.genes,
            ", or translate the network's with --network-ids MAP (for STRING: protein.info)",
        )
    return edges


def _merge_identical(groups: Iterable[Group]) -> tuple[list[str], list[np.ndarray]]:
    """Without empty groups. Identical ones go by the name of the first."""
    distinct: dict[bytes, Group] = {}
    for name, members in groups:
        if len(members):
            distinct.setdefault(members.tobytes(), (name, members))
    return [name for name, _ in distinct.values()], [each for _, each in distinct.values()]
