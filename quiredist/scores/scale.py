"""What kind of numbers a matrix holds: raw or log, and whether they are clipped."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

_LARGEST_LOG = 50  # 2^50 is beyond any instrument
_RAW_SKEW = 2
_RAW_POSITIVE_SHARE = 0.6


@dataclass(frozen=True)
class Scale:
    """On a raw scale (intensities, counts, ratios) a per-sample factor multiplies; else it adds."""

    raw: bool
    unit: float  # a small raw value: `to_log` is a logarithm above it, and linear about zero
    floor: float  # the smallest value if it repeats (zero counts, a detection limit), else NaN
    ceiling: float  # likewise the largest

    @classmethod
    def of(cls, values: NDArray[Any]) -> Self:
        low, high = float(values.min()), float(values.max())
        positive = values[values > 0].astype(np.float64, copy=False)
        raw = False
        # Centred data is neither raw nor in need of a logarithm, however large or skewed.
        if len(positive) > _RAW_POSITIVE_SHARE * np.count_nonzero(values):
            deviations = positive - positive.mean()
            squares = deviations * deviations
            skewed = np.mean(squares * deviations) > _RAW_SKEW * squares.mean() ** 1.5
            raw = bool(np.quantile(positive, 0.999) > _LARGEST_LOG or (low >= 0 and skewed))
        return cls(
            raw=raw,
            unit=float(np.quantile(positive, 0.01)) if raw else 1.0,
            floor=low if np.count_nonzero(values == low) > 1 else np.nan,
            ceiling=high if np.count_nonzero(values == high) > 1 else np.nan,
        )

    def to_log(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """The values on a scale where factors add. Zero and negative raw values are allowed."""
        values = np.asarray(values, dtype=np.float64)
        return np.arcsinh(values / self.unit) if self.raw else values
