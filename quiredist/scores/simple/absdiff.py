"""The larger |t| of |r1 − r2| and |r1 + r2 − 1|, r being mid-ranks scaled into (0, 1)."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from quiredist.jit import kernel, step
from quiredist.scores.pair_score import Floats
from quiredist.scores.simple.t_statistic import TStatistic, raise_to_t
from quiredist.stats.ranks import centred_ranks


@step
def _off_diagonal(a: float, b: float) -> float:
    return abs(type(a)(a - b))  # numba would widen whole numbers


@step
def _off_antidiagonal(a: float, b: float) -> float:
    return abs(type(a)(a + b))


class AbsDiff(TStatistic):
    name = "absdiff"
    description = "the larger |t| of |r1 − r2| and |r1 + r2 − 1|, r being scaled mid-ranks"
    seconds_per_sample: ClassVar[float] = 6e-10

    def prepare(self, values: NDArray[Any], n_classes: int) -> Floats:
        return centred_ranks(super().prepare(values, n_classes))

    def feature(self, a: Floats, b: Floats) -> list[Floats]:
        return [np.abs(a - b), np.abs(a + b)]

    def narrowed(self, genes: Floats) -> NDArray[Any]:
        """Doubled ranks are whole numbers, of which a register holds twice as many."""
        fits = 4 * genes.shape[1] ** 3 < 2**31  # the sums of squares
        return (2 * genes).astype(np.int32) if fits else genes

    @staticmethod
    @kernel
    def fill_t(tile: Any) -> None:
        raise_to_t(_off_diagonal, tile)
        raise_to_t(_off_antidiagonal, tile)
