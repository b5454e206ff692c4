"""Counts of the samples in which one gene lies above the other."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quiredist.jit import step
from quiredist.scores.pair_score import Floats
from quiredist.scores.simple.contrast import Contrast


class Comparison(Contrast):
    """A score that depends only on which gene is the higher in each sample."""

    def feature(self, a: Floats, b: Floats) -> list[Floats]:
        return [np.sign(a - b)]


def tail_stretch(labels: NDArray[np.integer]) -> float:
    """How much slower than χ² the tail of Pearson's statistic can fall, given a small class.

    A rare outcome that lands in that class scores very high. This is the bound of Kearns and Saul
    (1998) for a Bernoulli variable, over its variance.
    """
    share = int(np.bincount(labels).min()) / len(labels)
    if share == 0.5:
        return 1.0
    return (1 - 2 * share) / (2 * math.log(1 / share - 1) * share * (1 - share))


@step
def lead(a: float, b: float) -> int:
    """Equal values add nothing, which is the same as counting half each way."""
    return (1 if a > b else 0) - (1 if a < b else 0)


@step
def count(term: Any, gene: Floats, lanes: Floats, samples: NDArray[Any], totals: Any) -> None:
    """For each lane, the sum of `term(gene's value, lane's value)` over `samples`."""
    for j in range(len(totals)):
        totals[j] = 0
    # Four samples a pass keep the count in a register.
    whole = len(samples) // 4 * 4
    for at in range(0, whole, 4):
        p, q, r, s = samples[at], samples[at + 1], samples[at + 2], samples[at + 3]
        a, b, c, d = gene[p], gene[q], gene[r], gene[s]
        for j in range(len(totals)):
            total = term(a, lanes[p, j]) + term(b, lanes[q, j])
            totals[j] += total + term(c, lanes[r, j]) + term(d, lanes[s, j])
    for p in samples[whole:]:
        a = gene[p]
        for j in range(len(totals)):
            totals[j] += term(a, lanes[p, j])


@step
def as_float(total: Any) -> Any:
    return np.float64(np.int32(total))  # only 32 bits convert in SIMD
