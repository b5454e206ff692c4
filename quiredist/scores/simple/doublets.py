"""The four doublets: the |t| of x1 + x2, x1 − x2, x1·x2 and sign(x1 − x2)."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from quiredist.jit import kernel, step
from quiredist.scores.pair_score import Floats
from quiredist.scores.simple.comparisons import Comparison, as_float, count, lead, tail_stretch
from quiredist.scores.simple.contrast import ClassMembers
from quiredist.scores.simple.t_statistic import TStatistic, raise_to_t, t_of
from quiredist.stats.significance import Rescale


@step
def _add(a: float, b: float) -> float:
    return a + b


class Sum(TStatistic):
    name = "sum"
    description = "|t| of the two genes' sum"

    def feature(self, a: Floats, b: Floats) -> list[Floats]:
        return [a + b]

    @staticmethod
    @kernel
    def fill_t(tile: Any) -> None:
        raise_to_t(_add, tile)


@step
def _subtract(a: float, b: float) -> float:
    return a - b


class Diff(TStatistic):
    name = "diff"
    description = "|t| of the two genes' difference"

    def feature(self, a: Floats, b: Floats) -> list[Floats]:
        return [a - b]

    @staticmethod
    @kernel
    def fill_t(tile: Any) -> None:
        raise_to_t(_subtract, tile)


@step
def _multiply(a: float, b: float) -> float:
    return a * b


class Mul(TStatistic):
    name = "mul"
    description = "|t| of the two genes' product"

    def feature(self, a: Floats, b: Floats) -> list[Floats]:
        return [a * b]

    @staticmethod
    @kernel
    def fill_t(tile: Any) -> None:
        raise_to_t(_multiply, tile)


class Sign(Comparison):
    name = "sign"
    description = "|t| of the sign of the two genes' difference"
    two_classes_only: ClassVar[bool] = True

    def chi_squared(self, labels: NDArray[np.integer]) -> Rescale:
        """Pearson's, since signs are counts: without ties it is that of `tsg`."""
        n = len(labels)
        return lambda t: n * t**2 / (t**2 + max(n - 2, 1)) / tail_stretch(labels)

    def fill(self, rows: Floats, lanes: Floats, classes: ClassMembers, scores: Floats) -> None:
        _fill_sign(rows, lanes, *classes, np.empty((2, 2, lanes.shape[1]), np.int64), scores)


@step
def _differ(a: float, b: float) -> int:
    return 1 if a != b else 0


@kernel
def _fill_sign(
    rows: Floats, lanes: Floats, samples: Any, edges: Any, sums: Any, scores: Floats
) -> None:
    n0, n1 = edges[1], edges[2] - edges[1]
    for labeling in range(len(samples)):
        for i in range(len(rows)):
            for c in range(2):
                members = samples[labeling, edges[c] : edges[c + 1]]
                count(lead, rows[i], lanes, members, sums[c, 0])
                count(_differ, rows[i], lanes, members, sums[c, 1])
            for j in range(lanes.shape[1]):
                first = 0.0, as_float(sums[0, 0, j]), as_float(sums[0, 1, j])
                second = 0.0, as_float(sums[1, 0, j]), as_float(sums[1, 1, j])
                scores[labeling, i, j] = t_of(n0, n1, first, second, 0.0)
