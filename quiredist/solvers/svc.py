"""Support vector classifiers on a precomputed kernel, by sequential minimal optimisation.

Forward selection and recursive elimination solve thousands of small problems, each close to the
last. scikit-learn cannot start from a solution, and spends longer on its checks than on such a fit.
"""

from typing import Any

import numpy as np

from quiredist.errors import InputError
from quiredist.jit import inner, lean_kernel

MAX_SAMPLES = 10_000  # a kernel of 800 MB
TOLERANCE = 1e-3  # of the optimality conditions, as in libsvm
_MAX_STEPS = 10_000_000
_BARRED = -1e30  # stands for the residual of a sample that cannot move
_SIZE_BITS = 2**63 - 1
_FLAT = 1e-12  # stands for the curvature between two equal samples


def check_size(n_samples: int) -> None:
    if n_samples > MAX_SAMPLES:
        raise InputError(
            f"A support vector classifier takes at most {MAX_SAMPLES:,} samples, not "
            f"{n_samples:,}. Use lasso or ridge."
        )


class Machines:
    """Several classifiers of the same samples. Each `fit` starts from the last one's solution.

    `positive` and `used` are [machine, sample], or broadcast to it. A machine does not learn
    from a sample that it does not use, yet scores it.
    """

    def __init__(self, positive: np.ndarray, cost: float, used: np.ndarray | bool = True) -> None:
        signs, limits = np.broadcast_arrays(np.atleast_2d(2.0 * positive - 1), cost * used)
        check_size(signs.shape[1])
        self._signs = signs
        self._low = np.ascontiguousarray(np.minimum(signs * limits, 0))
        self._high = np.ascontiguousarray(np.maximum(signs * limits, 0))
        self.weights = np.zeros(signs.shape)  # each sample's dual variable, with its class's sign
        self.intercepts = np.zeros(len(signs))

    def fit(
        self, gram: np.ndarray, tolerance: float | None = None, scale: float = 1.0
    ) -> np.ndarray:
        """The decision values, [machine, sample], for `scale` times a symmetric `gram`."""
        residuals = np.ascontiguousarray(self._signs - scale * (self.weights @ gram))
        diagonal, scratch = scale * gram.diagonal(), np.empty(len(gram), np.int64)
        for m in range(len(residuals)):
            self.intercepts[m] = _optimise(
                gram,
                scale,
                diagonal,
                scratch,
                self._low[m],
                self._high[m],
                self.weights[m],
                residuals[m],
                tolerance or TOLERANCE,
            )
        return self._signs - residuals + self.intercepts[:, None]


@lean_kernel
def _optimise(
    gram: np.ndarray,
    scale: float,
    diagonal: np.ndarray,
    scratch: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    weights: np.ndarray,
    residuals: np.ndarray,
    tolerance: float,
) -> float:
    """Update `weights` and `residuals` (sign − gram · weights) in place; return the intercept.

    Each step moves weight between two samples, chosen as by Fan, Chen and Lin (2005).
    """
    for _ in range(_MAX_STEPS):
        top, bottom = _extremes(low, high, weights, residuals, scratch)
        highest, lowest = _value(top), _value(bottom)
        if highest - lowest < tolerance:
            if highest - lowest < _BARRED / 4:  # it has seen one class only
                return 1.0 if highest + lowest > 0 else -1.0
            return (highest + lowest) / 2
        up = _place(scratch, top)
        row = gram[up]
        best = _gains(row, scale, diagonal, diagonal[up], low, weights, residuals, highest, scratch)
        down = _place(scratch, best)
        curvature = max(diagonal[up] + diagonal[down] - 2 * scale * row[down], _FLAT)
        move = (highest - residuals[down]) / curvature
        room_up, room_down = high[up] - weights[up], weights[down] - low[down]
        move = min(move, room_up, room_down)
        # A weight that reaches its bound must equal it exactly, or it would count as free.
        weights[up] = high[up] if room_up - move < _FLAT else weights[up] + move
        weights[down] = low[down] if room_down - move < _FLAT else weights[down] - move
        other, step = gram[down], move * scale
        for t in range(len(residuals)):
            residuals[t] -= step * (row[t] - other[t])
    raise ArithmeticError("The support vector classifier did not converge.")


@inner
def _key(value: float) -> Any:
    """An integer that orders as the value does. A maximum is vectorised only for integers."""
    bits = np.float64(value).view(np.int64)
    return bits ^ ((bits >> 63) & _SIZE_BITS)


@inner
def _value(key: Any) -> Any:
    return np.int64(key ^ ((key >> 63) & _SIZE_BITS)).view(np.float64)


@inner
def _extremes(
    low: np.ndarray, high: np.ndarray, weights: np.ndarray, residuals: np.ndarray, out: np.ndarray
) -> tuple[int, int]:
    """Keys of the highest residual that can go up and the lowest that can go down."""
    highest, lowest = _key(_BARRED / 2), _key(-_BARRED / 2)
    for t in range(len(out)):
        residual = residuals[t]
        out[t] = rising = _key(residual if weights[t] < high[t] else _BARRED)
        highest = max(highest, rising)
        lowest = min(lowest, _key(residual if weights[t] > low[t] else -_BARRED))
    return highest, lowest


@inner
def _gains(
    row: np.ndarray,
    scale: float,
    diagonal: np.ndarray,
    own: float,
    low: np.ndarray,
    weights: np.ndarray,
    residuals: np.ndarray,
    highest: float,
    out: np.ndarray,
) -> int:
    """Keys of what a step towards each sample would gain, and the largest."""
    best = 0
    for t in range(len(out)):
        slope, curvature = highest - residuals[t], own + diagonal[t] - 2 * scale * row[t]
        gain = slope * abs(slope) / (curvature if curvature > _FLAT else _FLAT)
        out[t] = key = _key(gain if weights[t] > low[t] else 0.0)
        best = max(best, key)
    return best


@inner
def _place(keys: np.ndarray, wanted: int) -> int:
    first = last = len(keys) - 1
    for t in range(len(keys)):
        first = min(first, t if keys[t] == wanted else last)
    return first
