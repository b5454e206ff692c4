"""What is known about the selected genes and pairs, as the files of a result folder."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from quiredist.knowledge.enrichment import Background, MatchedSets
from quiredist.knowledge.matching import match_knowledge
from quiredist.knowledge.pair_network import find_modules, graphml, network_pairs, pair_genes
from quiredist.knowledge.sources import named_network
from quiredist.stats.significance import SIGNIFICANCE_LEVEL

ENRICHMENT, MODULES, EDGES = "enrichment.tsv", "modules.tsv", "network_edges.tsv"
MARKS, GRAPHML = "pair_marks.tsv", "network.graphml"
BIOLOGY_FILES = (ENRICHMENT, MODULES, EDGES, MARKS, GRAPHML)
PAIRS_LIST = "pairs"
_MIN_TESTED_MODULE = 3  # genes; two are just a pair
_TOP_SETS = 3
BY_CONSTRUCTION = "enriched by construction: chosen through gene sets or a network"
PRESELECTED = "enriched by construction: the scan was of chosen genes"
NO_FINDINGS = "likely noise: no pair is a finding"
NO_BETTER_THAN_CHANCE = "likely noise: predicts no better than chance"
STRONGEST = 100  # genes that stand for a model which keeps most genes


def candidates(genes: pd.DataFrame) -> list[str]:
    """From a `genes.tsv`: those that could have been chosen. In 0.2.0 none was marked."""
    return (genes["gene"][genes["candidate"]] if "candidate" in genes else genes["gene"]).tolist()


def biology_files(
    gene_lists: Mapping[str, Iterable[Any]],
    pairs: pd.DataFrame | None,
    background: Iterable[Any],
    gene_sets: Any = None,
    network: Any = None,
    disease_genes: Iterable[Any] | None = None,
    *,
    scanned: Iterable[Any] | None = None,
    modelled: Iterable[Any] | None = None,
    had_knowledge: bool = True,
    at_chance: Collection[str] = (),
    preselected: bool = False,
) -> dict[str, pd.DataFrame | str]:
    """The files that the inputs allow: enrichment needs gene sets, and the rest pairs.

    Parameters
    ----------
    gene_lists
        The genes of each method. The genes of the pair network are added as the list "pairs".
    scanned, modelled
        The backgrounds of pairs and modules, and of the gene lists, if the scan or the methods
        could choose from only some of the measured genes.
    had_knowledge, at_chance, preselected
        For the caveats: whether the methods were given gene sets or a network; those that
        predict no better than chance; whether the scan was of chosen genes.
    """
    measured = Background(background)
    sets = None if gene_sets is None else MatchedSets(measured, gene_sets)
    caveats = {name: method_caveat(name, had_knowledge, at_chance) for name in gene_lists}
    tables = []
    if sets is not None:
        # Against all genes, any list of variable genes would be rich in sets of such genes.
        tables.append(
            (sets if modelled is None else sets.within(modelled)).test(gene_lists, caveats)
        )
    files: dict[str, pd.DataFrame | str] = {}
    if pairs is not None and len(pairs):
        pairs = pairs.reset_index(drop=True)
        caveat = _joined(PRESELECTED * preselected, NO_FINDINGS * (not pairs["finding"].any()))
        if sets is not None:
            sets = sets if scanned is None else sets.within(scanned)
            genes = pair_genes(network_pairs(pairs))
            tables.append(sets.test({PAIRS_LIST: genes}, {PAIRS_LIST: caveat}))
        files |= _network_files(pairs, measured, sets, network, disease_genes, caveat)
    if tables:
        filled = [table for table in tables if len(table)]
        files[ENRICHMENT] = pd.concat(filled or tables[:1], ignore_index=True)
    return files


def _network_files(
    pairs: pd.DataFrame,
    measured: Background,
    sets: MatchedSets | None,
    network: Any,
    disease_genes: Iterable[Any] | None,
    caveat: str,
) -> dict[str, pd.DataFrame | str]:
    edges = network_pairs(pairs)[["gene_a", "gene_b", "score", "q_value", "finding"]]
    modules = find_modules(edges)
    module_of = {gene: number for number, genes in enumerate(modules, 1) for gene in genes}
    first, second = edges["gene_a"].map(module_of), edges["gene_b"].map(module_of)
    edges = edges.assign(module=first.where(first == second, 0))
    degree = Counter([*edges["gene_a"], *edges["gene_b"]])
    nodes = pd.DataFrame(
        [(gene, module, degree[gene]) for gene, module in module_of.items()],
        columns=["name", "module", "pairs"],
    )

    marks = pairs[["gene_a", "gene_b"]].assign(known_edge=False, disease_gene=False)
    ends = marks[["gene_a", "gene_b"]].map(measured.position).to_numpy()
    exported = edges.join(pairs.filter(["explanation", "pattern"]))
    if network is not None:
        marks["known_edge"] = exported["known_edge"] = pd.Series(_known(ends, measured, network))
    if disease_genes is not None:
        listed = measured.find(disease_genes, "The list of disease genes")
        marks["disease_gene"] = np.isin(ends, listed).any(axis=1)
        exported["disease_gene"] = marks["disease_gene"]
        nodes["disease_gene"] = np.isin(nodes["name"].map(measured.position), listed)
    return {
        MODULES: _module_table(modules, sets).assign(caveat=caveat),
        EDGES: edges.reset_index(drop=True),
        MARKS: marks,
        GRAPHML: graphml(nodes, exported),
    }


def _known(ends: np.ndarray, measured: Background, network: Any) -> np.ndarray:
    """Which pairs of positions the network joins, in either direction."""
    named = named_network(network, measured.columns)
    edges = match_knowledge(measured.columns, network=named).edges
    known = np.array([measured.position(name) for name in measured.columns])[edges]
    as_key = [len(measured.genes), 1]
    return np.isin(np.sort(ends, axis=1) @ as_key, np.sort(known, axis=1) @ as_key)


def _module_table(modules: list[list[str]], sets: MatchedSets | None) -> pd.DataFrame:
    top: dict[str, list[str]] = {str(number): [] for number in range(1, len(modules) + 1)}
    if sets is not None:
        large = {n: m for n, m in zip(top, modules, strict=True) if len(m) >= _MIN_TESTED_MODULE}
        # Corrected one by one, a few of many modules would seem enriched by chance.
        table = sets.test(large, pooled=True)
        passing = table[(table["q_value"] < SIGNIFICANCE_LEVEL) & (table["overlap"] > 1)]
        for row in passing.groupby("list").head(_TOP_SETS).itertuples():
            name = f"{row.set} {row.description}".strip()
            top[row.list].append(f"{name} (q = {row.q_value:.2g})")
    return pd.DataFrame(
        {
            "module": range(1, len(modules) + 1),
            "n_genes": [len(genes) for genes in modules],
            "genes": [",".join(genes) for genes in modules],
            "hub": [genes[0] if len(genes) > 2 else "" for genes in modules],
            "top_sets": ["; ".join(names) for names in top.values()],
        }
    )


def method_caveat(method: str, had_knowledge: bool, at_chance: Collection[str] = ()) -> str:
    """For the genes of a method such as `quire:m=100`."""
    from quiredist.models.methods.catalogue import traits_of  # a scan's enrichment needs no solver

    is_guided = had_knowledge and traits_of(method).uses_knowledge
    return _joined(BY_CONSTRUCTION * is_guided, NO_BETTER_THAN_CHANCE * (method in at_chance))


def _joined(*caveats: str) -> str:
    return "; ".join(filter(None, caveats))


def model_genes(terms: pd.DataFrame, n_measured: int) -> list[str]:
    """The genes of a model's terms. Ridge selects nothing, so its strongest genes stand for it."""
    by_weight = terms.sort_values("weight", key=abs, ascending=False, kind="stable")
    genes = [gene for gene in pd.unique(by_weight[["gene_a", "gene_b"]].to_numpy().ravel()) if gene]
    return genes[:STRONGEST] if 2 * len(genes) > n_measured > 0 else genes
