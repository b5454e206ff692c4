"""The rankings and accuracy curves behind the support vector methods, as tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from quiredist.errors import InputError
from quiredist.models.methods.forward_selection import RankedSvc
from quiredist.models.methods.rankers import ranking
from quiredist.models.methods.tuning import Method
from quiredist.models.training import Training

CAVEAT = (
    "The accuracies in curves.tsv are optimistic: the genes were ranked on the samples that they "
    "are tested on."
)
_COLUMNS = {
    "curves": ["method", "repeat", "fold", "class", "ranker", "n_genes", "accuracy", "chosen"],
    "rankings": ["ranker", "repeat", "fold", "rank", "gene"],
    "overlaps": ["repeat", "fold", "ranker_a", "ranker_b", "shared", "expected"],
}


@dataclass(frozen=True, eq=False)
class ForwardRecord:
    """What one fit of a method chose from."""

    genes: dict[str, list[str]]  # by ranker, best first
    curves: dict[tuple[str, int], np.ndarray]  # by ranker and class
    n_candidates: int


def forward_record(method: Method, training: Training) -> ForwardRecord | None:
    if not isinstance(method, RankedSvc):
        return None
    lists = {each: ranking(training, each, method.max_genes).genes for each in method.rankers}
    return ForwardRecord(
        {each: [str(training.genes[gene]) for gene in genes] for each, genes in lists.items()},
        {(each, t): method.curve(training, t, each) for each in lists for t in training.parts},
        int(np.count_nonzero(training.preparation.spreads)),
    )


def selection_files(methods: Iterable[Method]) -> tuple[str, ...]:
    ranks = any(method.rankers for method in methods)
    return tuple(f"{name}.tsv" for name in _COLUMNS) if ranks else ()


def selection_tables(
    fits: Iterable[tuple[str, int, int, ForwardRecord | None]], classes: Sequence[str]
) -> dict[str, pd.DataFrame]:
    """From each fit's method, repeat, fold and record. Empty if no method ranked genes."""
    rows: dict[str, list[tuple]] = {name: [] for name in _COLUMNS}
    folds: dict[tuple[int, int, int], dict[str, list[str]]] = {}
    for method, repeat, fold, record in fits:
        if record is None:
            continue
        for (ranker, target), curve in record.curves.items():
            best = curve.argmax() + 1 if len(curve) else 0
            rows["curves"] += [
                (method, repeat, fold, classes[target], ranker, w, accuracy, w == best)
                for w, accuracy in enumerate(curve, 1)
            ]
        lists = folds.setdefault((repeat, fold, record.n_candidates), {})
        for ranker, genes in record.genes.items():
            lists[ranker] = max(lists.get(ranker, []), genes, key=len)
    for (repeat, fold, n_candidates), lists in folds.items():
        for ranker, genes in lists.items():
            rows["rankings"] += [(ranker, repeat, fold, *ranked) for ranked in enumerate(genes, 1)]
        shared = overlaps(lists)
        for a, b in combinations(lists, 2):
            by_chance = len(lists[a]) * len(lists[b]) / max(n_candidates, 1)
            rows["overlaps"].append((repeat, fold, a, b, shared.loc[a, b], by_chance))
    return {name: pd.DataFrame(rows[name], columns=_COLUMNS[name]) for name in rows if folds}


def overlaps(lists: Mapping[str, Any]) -> pd.DataFrame:
    """A square table of the genes that each two lists share, with their sizes on the diagonal.

    A list is a fitted selector, or genes by name or by position. A selector gives names if it was
    fitted on a DataFrame, and positions otherwise.
    """
    if not isinstance(lists, Mapping):
        raise InputError("Give the lists by name, as in overlaps({'mic': genes, 'f': selector}).")
    sets = {name: _genes(name, genes) for name, genes in lists.items()}
    if len({isinstance(gene, str) for genes in sets.values() for gene in genes}) > 1:
        raise InputError(
            "Some genes are given by name and some by position, so they cannot be compared. "
            "Fit every selector on the same DataFrame, and give names."
        )
    shared = [[len(one & other) for other in sets.values()] for one in sets.values()]
    return pd.DataFrame(shared, index=list(sets), columns=list(sets))


def _genes(name: str, genes: Any) -> set[Any]:
    if hasattr(genes, "get_support"):
        named = hasattr(genes, "feature_names_in_")
        return set(genes.get_feature_names_out() if named else genes.get_support(indices=True))
    if isinstance(genes, str | pd.DataFrame) or not isinstance(genes, Iterable):
        raise InputError(f"{name!r} must be a list of genes or a fitted selector.")
    genes = list(genes)
    if pd.api.types.infer_dtype(genes) == "boolean":
        raise InputError(f"{name!r} holds True and False. Give the genes' names or positions.")
    return set(genes)
