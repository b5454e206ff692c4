"""Student's two-sample |t|, with pooled variance, of a combination of two genes."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from quiredist.jit import step
from quiredist.scores.pair_score import Floats
from quiredist.scores.simple.contrast import ClassMembers, Contrast
from quiredist.stats.significance import Rescale

LARGEST_T = 1e6
"""Stands for infinity, where the classes differ and nothing varies within them."""

_ROUNDING = 1e-15  # means closer than this share of the values' size are equal
_ORIGIN, _SUM, _SQUARES = range(3)

Moments = tuple[float, float, float]  # an origin, and the sum and the squares about it


class TStatistic(Contrast):
    """A new one defines `feature` and `fill_t`."""

    two_classes_only: ClassVar[bool] = True

    @staticmethod
    @abstractmethod
    def fill_t(tile: Any) -> None:
        """A kernel that hands the score's combination of two values to `raise_to_t`."""

    def chi_squared(self, labels: NDArray[np.integer]) -> Rescale:
        """The likelihood ratio: the square of t has too heavy a tail."""
        freedom = max(len(labels) - 2, 1)
        return lambda t: freedom * np.log1p(t**2 / freedom)

    def fill(self, rows: Floats, lanes: Floats, classes: ClassMembers, scores: Floats) -> None:
        scores[:] = 0
        moments = np.empty((2, 3, lanes.shape[1]), lanes.dtype)
        sizes = np.abs(rows).max(axis=1), np.abs(lanes).max(axis=0)
        self.fill_t((rows, lanes, *classes, *sizes, moments, scores))


@step
def raise_to_t(combine: Callable[[float, float], float], tile: Any) -> None:
    """Raise each of the tile's scores to the |t| of `combine`, where that is larger."""
    rows, lanes, samples, edges, row_sizes, lane_sizes, moments, scores = tile
    n0, n1 = edges[1], edges[2] - edges[1]
    for i in range(len(rows)):
        largest = row_sizes[i]
        for labeling in range(len(samples)):
            for c in range(2):
                members = samples[labeling, edges[c] : edges[c + 1]]
                _add_up(combine, rows[i], lanes, members, moments[c])
            out = scores[labeling, i]
            for j in range(len(out)):
                first, second = _of_lane(moments, 0, j), _of_lane(moments, 1, j)
                other = lane_sizes[j]
                size = max(abs(combine(largest, other)), abs(combine(largest, -other)))
                out[j] = max(out[j], t_of(n0, n1, first, second, size))


@step
def _of_lane(moments: Floats, c: int, j: int) -> Moments:
    origin, total, squares = moments[c, _ORIGIN, j], moments[c, _SUM, j], moments[c, _SQUARES, j]
    return np.float64(origin), np.float64(total), np.float64(squares)


@step
def t_of(n0: int, n1: int, first: Moments, second: Moments, size: float) -> float:
    """|t| of two classes whose values are at most `size`."""
    (origin0, sum0, squares0), (origin1, sum1, squares1) = first, second
    # Both are multiplied out, so that whole numbers stay exact and equal tables draw.
    gap = n1 * sum0 - n0 * sum1 + n0 * n1 * (origin0 - origin1)
    within = n1 * (n0 * squares0 - sum0 * sum0) + n0 * (n1 * squares1 - sum1 * sum1)
    n = n0 + n1
    t = math.sqrt(gap * gap * (n - 2) / (n * within))
    t = t if within > 0 else LARGEST_T
    # An overflow leaves no number, and scores 0.
    return min(t, LARGEST_T) if (abs(gap) > _ROUNDING * size * n0 * n1) & (t > 0) else 0.0


@step
def _add_up(
    combine: Callable[[float, float], float],
    gene: Floats,
    lanes: Floats,
    samples: NDArray[np.uint32],
    moments: Floats,
) -> None:
    """Sums are taken about the class's first sample, so a large mean costs no digits."""
    origins, sums, squares = moments[_ORIGIN], moments[_SUM], moments[_SQUARES]
    kind, p = moments.dtype.type, samples[0]  # numba would widen whole numbers
    for j in range(len(sums)):
        origins[j] = combine(gene[p], lanes[p, j])
        sums[j] = squares[j] = 0
    # Four samples a pass keep the sums in registers. Their order stays the same.
    whole = 1 + (len(samples) - 1) // 4 * 4
    for at in range(1, whole, 4):
        p, q, r, s = samples[at], samples[at + 1], samples[at + 2], samples[at + 3]
        a, b, c, d = gene[p], gene[q], gene[r], gene[s]
        for j in range(len(sums)):
            w = kind(combine(a, lanes[p, j]) - origins[j])
            x = kind(combine(b, lanes[q, j]) - origins[j])
            y = kind(combine(c, lanes[r, j]) - origins[j])
            z = kind(combine(d, lanes[s, j]) - origins[j])
            sums[j] = sums[j] + w + x + y + z
            squares[j] = squares[j] + w * w + x * x + y * y + z * z
    for p in samples[whole:]:
        a = gene[p]
        for j in range(len(sums)):
            w = kind(combine(a, lanes[p, j]) - origins[j])
            sums[j] += w
            squares[j] += w * w
