"""Support vector classifiers on a precomputed kernel, by sequential minimal optimisation.

Forward selection and recursive elimination solve thousands of small problems, each close to the
last. scikit-learn cannot start from a solution, and spends longer on its checks than on such a fit.
"""

import numpy as np

from quiredist.errors import InputError
from quiredist.jit import lean_kernel

MAX_SAMPLES = 10_000  # a kernel of 800 MB
TOLERANCE = 1e-3  # of the optimality conditions, as in libsvm
_MAX_STEPS = 10_000_000
_BARRED = -1e30  # added to the residual of a sample that cannot move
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

    def fit(self, gram: np.ndarray, tolerance: float | None = None) -> np.ndarray:
        """The decision values, [machine, sample], for a symmetric `gram[sample, sample]`."""
        residuals = np.ascontiguousarray(self._signs - self.weights @ gram)
        diagonal = gram.diagonal().copy()
        for m in range(len(residuals)):
            self.intercepts[m] = _optimise(
                gram,
                diagonal,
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
    diagonal: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    weights: np.ndarray,
    residuals: np.ndarray,
    tolerance: float,
) -> float:
    """Update `weights` and `residuals` (sign − gram · weights) in place; return the intercept.

    Each step moves weight between two samples, chosen as by Fan, Chen and Lin (2005).
    """
    n = len(weights)
    for _ in range(_MAX_STEPS):
        up, highest, lowest = 0, _BARRED / 2, -_BARRED / 2
        for t in range(n):
            if residuals[t] + _BARRED * (weights[t] >= high[t]) > highest:
                up, highest = t, residuals[t]
            if residuals[t] - _BARRED * (weights[t] <= low[t]) < lowest:
                lowest = residuals[t]
        if highest - lowest < tolerance:
            if highest - lowest < _BARRED / 4:  # it has seen one class only
                return 1.0 if highest + lowest > 0 else -1.0
            return (highest + lowest) / 2
        down, best_gain, move = 0, 0.0, 0.0
        for t in range(n):
            slope = highest - residuals[t]
            curvature = max(diagonal[up] + diagonal[t] - 2 * gram[up, t], _FLAT)
            # One test that seldom passes is much faster than three that cannot be predicted.
            if slope * abs(slope) * (weights[t] > low[t]) > best_gain * curvature:
                down, move = t, slope / curvature
                best_gain = slope * move
        room_up, room_down = high[up] - weights[up], weights[down] - low[down]
        move = min(move, room_up, room_down)
        # A weight that reaches its bound must equal it exactly, or it would count as free.
        weights[up] = high[up] if room_up - move < _FLAT else weights[up] + move
        weights[down] = low[down] if room_down - move < _FLAT else weights[down] - move
        for t in range(n):
            residuals[t] -= move * (gram[up, t] - gram[down, t])
    raise ArithmeticError("The support vector classifier did not converge.")
