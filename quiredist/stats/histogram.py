"""A histogram of scores that merges exactly, whatever the order and the score's range.

A bin is the leading bits of the score as a double: its exponent and 9 bits of mantissa. Bins are
thus 0.1% to 0.2% wide from 2^-20 to 2^20, and no score has a range to declare. Bin 0 takes
everything smaller, zero and negative scores included; the last bin takes everything larger.
"""

from dataclasses import dataclass, field
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quiredist.jit import kernel

_MANTISSA_BITS = 9
_OCTAVES = 20
_SHIFT = 52 - _MANTISSA_BITS
_FIRST_KEY = (1023 - _OCTAVES) << _MANTISSA_BITS
N_BINS = (2 * _OCTAVES) << _MANTISSA_BITS


@kernel
def bin_of_bits(bits: int) -> int:
    """The bin of a double, given its bits as a signed 64-bit integer."""
    return min(max((bits >> _SHIFT) - _FIRST_KEY, 0), N_BINS - 1)


@kernel
def _count(bits: NDArray[np.int64], flip: int, upper: bool, counts: NDArray[np.int64]) -> None:
    for row in range(bits.shape[0]):
        for value in bits[row, row + 1 if upper else 0 :]:
            counts[bin_of_bits(value ^ flip)] += 1


def bins_of(scores: ArrayLike) -> NDArray[np.int64]:
    """The bin of each score."""
    bits = np.asarray(scores, dtype=np.float64).view(np.int64)
    return np.clip((bits >> _SHIFT) - _FIRST_KEY, 0, N_BINS - 1)


@cache
def lower_edges() -> NDArray[np.float64]:
    """The smallest score of each bin (bin 0 also takes all below its edge)."""
    edges = ((np.arange(N_BINS, dtype=np.int64) + _FIRST_KEY) << _SHIFT).view(np.float64)
    edges.flags.writeable = False
    return edges


@dataclass(frozen=True, eq=False)
class Histogram:
    """The occupied bins, ascending, and their counts. `Histogram()` is empty; `+` merges."""

    bins: NDArray[np.int32] = field(default_factory=lambda: np.empty(0, np.int32))
    counts: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def of(cls, scores: ArrayLike, *, upper: bool = False, redundant: bool = False) -> Self:
        """Count a vector or a tile of scores, none of them NaN.

        `upper` counts only what lies above the tile's diagonal. `redundant` counts the negated
        scores, so that the most redundant pairs fill the highest bins.
        """
        tile = np.ascontiguousarray(np.atleast_2d(np.asarray(scores)), dtype=np.float64)
        counts = np.zeros(N_BINS, np.int64)
        sign_bit = np.iinfo(np.int64).min
        _count(tile.view(np.int64), sign_bit if redundant else 0, upper, counts)
        return cls.from_dense(counts)

    @classmethod
    def from_dense(cls, counts: NDArray[np.integer]) -> Self:
        """From one count for each of the `N_BINS` bins."""
        bins = np.flatnonzero(counts != 0)
        return cls(bins.astype(np.int32), counts[bins].astype(np.int64))

    def dense(self) -> NDArray[np.int64]:
        counts = np.zeros(N_BINS, np.int64)
        counts[self.bins] = self.counts
        return counts

    def at_least(self) -> NDArray[np.int64]:
        """For each of the `N_BINS` bins, how many scores lie in it or above it."""
        return np.cumsum(self.dense()[::-1])[::-1]

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    def __add__(self, other: "Histogram") -> Self:
        counts = self.dense()
        counts[other.bins] += other.counts
        return self.from_dense(counts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Histogram) and np.array_equal(self.dense(), other.dense())
