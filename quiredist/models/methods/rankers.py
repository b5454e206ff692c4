"""Gene rankings, which the selectors and the support vector methods share.

Constant genes are never ranked, and ties go to the earlier name.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from quiredist.models.methods.scans import TOP, best_pairs, search_pairs
from quiredist.models.training import Training
from quiredist.scores.catalogue import find_score
from quiredist.scores.mic import mic_scores
from quiredist.scores.mrmr import mrmr_order
from quiredist.scores.pair_score import PairScore
from quiredist.scores.simple.contrast import ClassMembers
from quiredist.scores.simple.tsg import Tsg
from quiredist.solvers.rfe import rfe_order

_PAIRS_PER_GENE = 100  # how many more pairs a further scan keeps


@dataclass(frozen=True, eq=False)
class Ranking:
    genes: np.ndarray  # positions, best first
    # [pair, 2]: the scanned pairs that brought a new gene, best first
    pairs: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.intp))


def ranking(training: Training, ranker: str, count: int) -> Ranking:
    """Up to `count` genes by one of `RANKERS`, computed once for each training."""
    return training.cached(("ranking", ranker, count), lambda: RANKERS[ranker](training, count))


def by_synergy(training: Training, count: int, score: PairScore | None = None) -> Ranking:
    """Genes from the best pairs down. With no `score`, from the shared MIC3D scan."""
    genes = _candidates(training)
    count = min(count, len(genes))
    if len(genes) < 2:
        return Ranking(genes)
    # Even if every gene pairs with every other, so many pairs hold `count` genes.
    enough = math.comb(count - 1, 2) + 1
    scanned_by = score or find_score("mic3d", training.device)
    pairs = np.empty((0, 2), np.intp) if score else best_pairs(training, scanned_by).pairs
    pairs = pairs[np.isin(pairs, genes).all(axis=1)]
    top = 0
    while len(np.unique(pairs)) < count and top < enough:
        top = min(enough, _PAIRS_PER_GENE * max(top, count, TOP // 2))
        pairs = search_pairs(training, genes, scanned_by, top).pairs
    firsts = np.sort(np.unique(pairs, return_index=True)[1])[:count]
    return Ranking(pairs.ravel()[firsts], pairs[pd.unique(firsts // 2)])


def _candidates(training: Training) -> np.ndarray:
    """The genes that vary, in order of name."""
    by_name = training.label_free(
        "genes by name", lambda: np.argsort(np.asarray(training.genes, dtype=str), kind="stable")
    )
    return by_name[training.preparation.spreads[by_name] > 0]


def _ranker(
    order: Callable[[Training, np.ndarray, int], np.ndarray],
) -> Callable[[Training, int], Ranking]:
    """From a function that orders two or more candidates, by their places among them."""

    def rank(training: Training, count: int) -> Ranking:
        genes = _candidates(training)
        if len(genes) > 1:
            genes = genes[order(training, genes, min(count, len(genes)))[:count]]
        return Ranking(genes)

    return rank


def _falling(scores: np.ndarray) -> np.ndarray:
    return np.argsort(-np.round(scores, 12), kind="stable")  # rounding error settles no tie


def _mic(training: Training, genes: np.ndarray, count: int) -> np.ndarray:
    return _falling(mic_scores(training.x.T[genes], training.design.outcome.present().codes))


def _f(training: Training, genes: np.ndarray, count: int) -> np.ndarray:
    # F rises with the share of variance between the classes, which stays finite when they separate.
    members = training.labels == np.unique(training.labels)[:, None]
    sums = members @ training.preparation.standardise(training.x, genes)
    return _falling((sums**2 / members.sum(axis=1, keepdims=True)).mean(axis=0) / members.shape[1])


def _mrmr(training: Training, genes: np.ndarray, count: int) -> np.ndarray:
    return mrmr_order(training.x[:, genes], training.labels, count)


def _rfe(training: Training, genes: np.ndarray, count: int) -> np.ndarray:
    return rfe_order(training.preparation.standardise(training.x, genes), training.labels)


def _tsg(training: Training, genes: np.ndarray, count: int) -> np.ndarray:
    score, labels = Tsg(), training.design.outcome.present().codes
    values = score.narrowed(score.prepare(training.x.T[genes], labels.max() + 1))
    lanes, classes = np.ascontiguousarray(values.T), ClassMembers.of(labels[None])
    totals, scores = np.zeros(len(genes)), np.empty((1, 1, len(genes)))
    chosen = [genes.tolist().index(g) for g in search_pairs(training, genes, score, 1).pairs[0]]
    for done in range(count - 1):
        score.fill(values[chosen[done], None], lanes, classes, scores)
        totals += scores[0, 0]
        if done:
            totals[chosen] = -np.inf
            chosen.append(int(np.round(totals, 8).argmax()))
    return np.array(chosen)


RANKERS: dict[str, Callable[[Training, int], Ranking]] = {
    "mic": _ranker(_mic),
    "synergy": by_synergy,
    "f": _ranker(_f),
    "mrmr": _ranker(_mrmr),
    "rfe": _ranker(_rfe),
    "tsg": _ranker(_tsg),
}
