"""What is kept of a tile of scores: a histogram, and the pairs that may be among the best."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quiredist.stats.histogram import Histogram, lower_edges


class Wanted(NamedTuple):
    """Scores are negated where `redundant`, so that the best are always the largest."""

    top: int
    floor: float  # a lower score is of no use
    redundant: bool
    upper: bool  # only pairs above the tile's diagonal count


class TileBest(NamedTuple):
    """At least the `top` best pairs that reach the floor, with all that tie with them."""

    histogram: Histogram
    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    scores: NDArray[np.float64]


def best_of(scores: NDArray[np.float64], wanted: Wanted) -> TileBest:
    histogram = Histogram.of(scores, upper=wanted.upper, redundant=wanted.redundant)
    signed = -scores if wanted.redundant else scores
    hopeful = signed >= max(wanted.floor, _floor_of(histogram, wanted.top))
    if wanted.upper:
        hopeful = np.triu(hopeful, 1)
    if np.count_nonzero(hopeful) > wanted.top:
        hopeful &= signed >= nth_largest(signed[hopeful], wanted.top)
    rows, columns = np.divmod(np.flatnonzero(hopeful), scores.shape[1])
    return TileBest(histogram, rows, columns, signed[rows, columns])


def _floor_of(histogram: Histogram, top: int) -> float:
    """A score that the `top` best all reach, which spares sorting the others."""
    enough = histogram.bins[np.cumsum(histogram.counts[::-1])[::-1] >= top]
    return float(lower_edges()[enough[-1]]) if len(enough) and enough[-1] > 0 else -np.inf


def nth_largest(values: NDArray[np.float64], n: int) -> float:
    """Minus infinity if there are fewer than `n` values."""
    return float(np.partition(values, -n)[-n]) if len(values) >= n else -np.inf
