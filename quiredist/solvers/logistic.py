"""The logistic loss under any convex penalty, as a series of weighted least-squares problems.

`signs` are ±1 by class, and `scores` are log odds. Losses are sums over samples.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

LEAST_CURVATURE = 1e-12


def logistic_loss(signs: np.ndarray, scores: np.ndarray) -> float:
    return float(np.logaddexp(0, -signs * scores).sum())


def logistic_residual(signs: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The class, as 0 or 1, less its probability."""
    return signs * expit(-signs * scores)


class Quadratic:
    """The loss's curvature at some scores, as weighted `rows[column, sample]`.

    It serves for steps from nearby scores too. Those converge more slowly than Newton's, but what
    the solver has computed from `weighted` stays valid.
    """

    def __init__(self, rows: np.ndarray, signs: np.ndarray, scores: np.ndarray) -> None:
        wrong = expit(-signs * scores)
        self.curvature = curvature = np.maximum(wrong * (1 - wrong), LEAST_CURVATURE)
        self._signs, self._root, self._total = signs, np.sqrt(curvature), curvature.sum()
        self._means = rows @ curvature / self._total
        self.weighted = rows - self._means[:, None]
        self.weighted *= self._root

    def step(
        self,
        scores: np.ndarray,
        weights: np.ndarray,
        least_squares: Callable[[np.ndarray], np.ndarray],
        penalty: Callable[[np.ndarray], float],
        by_row: Callable[[np.ndarray], np.ndarray] = np.asarray,
    ) -> tuple[np.ndarray, float, np.ndarray]:
        """One damped proximal step: the changes in the weights, the intercept and the scores.

        `least_squares(y)` gives the weights that minimise ½·RSS on `weighted` plus `penalty`,
        without an intercept. `by_row` sums weights that share a column.
        """
        signs, root = self._signs, self._root
        residual = logistic_residual(signs, scores)
        shift = residual.sum() / self._total
        target = by_row(weights) @ self.weighted + residual / root - shift * root
        step = least_squares(target) - weights
        change = shift + by_row(step) @ self.weighted / root
        shift -= self._means @ by_row(step)
        before, length = (logistic_loss(signs, scores) + penalty(weights)) * (1 + 1e-13), 1.0
        while length > 1e-12:
            loss = logistic_loss(signs, scores + length * change)
            if loss + penalty(weights + length * step) <= before:
                break
            length /= 2
        return length * step, length * shift, length * change
