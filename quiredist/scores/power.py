"""The smallest effect that a scan would find, by simulating pairs and scoring them."""

import numpy as np
from scipy.special import expit, ndtri

from quiredist.cohort.design import Design
from quiredist.scores.pair_score import PairScore

POWER = 0.8
_LOG_EFFECTS = np.log([0.02, 8.0])
_HALVINGS = 8
_POOL, _LATTICE_STEP = 6765, 4181  # Fibonacci numbers
_PAIRS, _FEW_PAIRS, _SECONDS = 128, 32, 2e-4  # the few, for a score that takes so long


def smallest_effect(
    score: PairScore, design: Design, bar: float, n_pairs: int = _PAIRS
) -> float | None:
    """The weight of a·b in the log odds at which four pairs in five score `bar`, if any has it.

    a and b are independent and standard normal, and the smallest class stands against the rest.
    """
    rng = np.random.default_rng(0)
    # A lattice covers the plane more evenly than random points do.
    genes = ndtri((np.outer([1, _LATTICE_STEP], np.arange(_POOL)) % _POOL + 0.5) / _POOL)
    genes = genes[:, np.argsort(genes.prod(axis=0))]
    products, unit_of = genes.prod(axis=0), design.unit_of
    is_case = design.labels == np.bincount(design.labels).argmin()
    n_pairs = n_pairs if score.seconds_per_pair(*design.size) < _SECONDS else _FEW_PAIRS
    # By class, so that the samples' order does not matter.
    ranks = np.argsort(np.argsort(np.bincount(unit_of, is_case) > 0, kind="stable"))
    chances = rng.random((n_pairs, len(ranks)))[:, ranks[unit_of]]
    pairs = np.arange(2 * n_pairs).reshape(2, -1).T

    def low_score(log_effect: float) -> float:
        odds = np.exp(log_effect) * products
        for _ in range(20):  # the intercept that gives the class its share
            risks = expit(odds)
            odds += np.clip((is_case.mean() - risks.mean()) / (risks @ (1 - risks) / _POOL), -2, 2)
        drawn = np.empty(chances.shape, np.intp)
        for members, weights in ((is_case, risks), (~is_case, 1 - risks)):
            drawn[:, members] = np.searchsorted(
                weights.cumsum()[:-1], chances[:, members] * weights.sum()
            )
        values = genes[:, drawn].reshape(-1, len(design))
        return float(np.quantile(score.score_pairs(values, pairs, [design.labels]), 1 - POWER))

    low, high = _LOG_EFFECTS
    if low_score(high) < bar:
        return None
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (low, middle) if low_score(middle) >= bar else (middle, high)
    return float(f"{np.exp((low + high) / 2):.3g}")
