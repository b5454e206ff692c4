"""p and q values of a scan, from the histograms of its scores and of its null (see `null`).

A p-value belongs to a bin: it is the chance of reaching the bin's lower edge. That errs on the
safe side by a few percent, treats tied scores alike, and makes Benjamini–Hochberg over all pairs
exact, so the count of significant pairs always agrees with the reported q-values.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quiredist.stats.histogram import N_BINS, Histogram, bins_of, lower_edges

SIGNIFICANCE_LEVEL = 0.05

_TAIL_SCORES = 300
_TAIL_MAX_SHARE = 0.1
_TAIL_DISTINCT_SCORES = 5
_CHI_SQUARED_SCALE = 2.0  # its tail falls as exp(−x / 2)

Rescale = Callable[[NDArray[np.float64]], NDArray[np.float64]]


class Significance:
    """The p and q value of any score of one scan.

    `observed` counts every pair scanned once, with the same `redundant` as here. `null` sums the
    null tasks, and `smallest_p` is the design's. The null's far tail is taken to be exponential
    in the score or, where given, in `chi_squared(score)` (see `PairScore.chi_squared`).
    No p is below `least_p(score)`. `leading` holds the null scores of some of the pairs, and
    the number of draws of each.
    """

    def __init__(
        self,
        observed: Histogram,
        null: Histogram,
        *,
        smallest_p: float = 0.0,
        redundant: bool = False,
        chi_squared: Rescale | None = None,
        least_p: Rescale | None = None,
        leading: tuple[Histogram, int] | None = None,
    ) -> None:
        self._sign = -1.0 if redundant else 1.0
        self._observed = observed
        floor = max(smallest_p, float(np.finfo(np.float64).tiny))
        self._p = np.maximum(_null_survival(null, chi_squared), floor)
        if least_p is not None:
            self._p = np.maximum(self._p, least_p(lower_edges()))
        if leading is not None:
            own, n_scores = leading[0], leading[1] * observed.total
            mixed = (1 - own.total / n_scores) * self._p + own.at_least() / n_scores
            self._p = np.clip(mixed, self._p, 1)
        self._q = self._adjust(observed.dense())
        #: The median magnitude of a null score.
        self.chance_score = float(lower_edges()[2 * null.at_least() >= null.total][-1])

    def p_values(self, scores: ArrayLike) -> NDArray[np.float64]:
        """The chance of a score this far from 0 if the pair were unrelated to the label."""
        return self._p[self._bins(scores)]

    def q_values(self, scores: ArrayLike) -> NDArray[np.float64]:
        """Benjamini–Hochberg adjusted p-values, over all pairs scanned."""
        return self._q[self._bins(scores)]

    @property
    def lone_bar(self) -> float:
        """The score that a pair needs to be significant when no other is. It may be infinite."""
        passing = lower_edges()[self._p * self._observed.total < SIGNIFICANCE_LEVEL]
        return float(passing.min(initial=np.inf))

    def n_significant(self, level: float = SIGNIFICANCE_LEVEL) -> int:
        """How many of all pairs scanned have q < `level`."""
        return int(self._observed.counts[self._q[self._observed.bins] < level].sum())

    def stand_without(
        self, scores: ArrayLike, set_aside: NDArray[np.bool_], level: float = SIGNIFICANCE_LEVEL
    ) -> NDArray[np.bool_]:
        """Which of the best pairs (`scores`) stay significant once some of them are set aside.

        Hundreds of artefacts lower the Benjamini–Hochberg bar for every other pair, and the false
        discoveries that this allows would be all that is left. So the rest are ranked anew.
        Significant pairs beyond the list are taken to be set aside as often as those in it.
        """
        bins = self._bins(scores)
        significant = self._q[bins] < level
        kept = significant & ~set_aside
        if not kept.any():
            return kept
        unlisted = self._observed.dense() - np.bincount(bins, minlength=N_BINS)
        counts = unlisted * (self._q < level) * (kept.sum() / significant.sum())
        return kept & (
            self._adjust(counts + np.bincount(bins[kept], minlength=N_BINS))[bins] < level
        )

    def _adjust(self, counts: NDArray[np.number]) -> NDArray[np.float64]:
        """Each bin's q-value. A bin above every score is ranked as a new best pair would be."""
        ranks = np.maximum(np.cumsum(counts[::-1])[::-1], 1)
        return np.minimum.accumulate(np.minimum(self._p * self._observed.total / ranks, 1))

    def _bins(self, scores: ArrayLike) -> NDArray[np.int64]:
        return bins_of(self._sign * np.asarray(scores, dtype=np.float64))


def _null_survival(null: Histogram, chi_squared: Rescale | None) -> NDArray[np.float64]:
    """For each bin, the chance that a null score reaches it. Bin 0 (0 or the wrong sign) has 1."""
    at_least = null.at_least()
    survival = (at_least + 1) / (null.total + 1)

    # The tail is all that lies above the highest occupied bin that leaves enough to fit.
    wanted = min(_TAIL_SCORES, _TAIL_MAX_SHARE * null.total)
    above = at_least[null.bins] - null.counts
    bases = np.flatnonzero(above[:-_TAIL_DISTINCT_SCORES] >= wanted)
    if len(bases) == 0:  # too few distinct scores to tell how the tail falls
        return survival
    base = bases[-1]
    edges = lower_edges() if chi_squared is None else chi_squared(lower_edges())
    bins, counts, size = null.bins[base + 1 :], null.counts[base + 1 :], above[base]

    # Excesses run from the last score below the tail, and the curve starts at the first score in
    # it: where scores are few and far apart, both choices err towards larger p-values.
    total_excess = counts @ (edges[bins] - edges[null.bins[base]])
    if chi_squared is not None:
        # A few genes can fill the top of the null with near-equal scores, and so fake a steep tail.
        total_excess = max(total_excess, _CHI_SQUARED_SCALE * size)
    start = bins[0]
    # An exponential tail averaged over the uncertainty of its fitted scale.
    fitted = (1 + (edges[start:] - edges[start]) / total_excess) ** -float(size)
    survival[start:] = np.maximum(survival[start] * fitted, at_least[start:] / null.total)
    return survival


def family_p_values(
    scores: ArrayLike, extremes: ArrayLike, *, redundant: bool = False
) -> NDArray[np.float64]:
    """Family-wise p-values, given the best score of each whole scan under permuted labels.

    The best score is the largest, or with `redundant` the smallest.
    """
    sign = -1.0 if redundant else 1.0
    strengths = sign * np.asarray(scores, dtype=np.float64)
    best = np.sort(sign * np.asarray(extremes, dtype=np.float64))
    # Equal scores reached by different sums may differ in their last bits.
    reached = len(best) - np.searchsorted(best, strengths * (1 - 1e-9))
    return np.where(strengths > 0, (reached + 1) / (len(best) + 1), 1.0)
