"""The losses, each solved exactly under a lasso penalty on columns that are built and centred.

Losses are sums over samples here, so λ is n·alpha. The logistic loss, under any convex penalty, is
a series of weighted least-squares problems; its `signs` are ±1 by class, and `scores` are log odds.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import entr, expit

from quiredist.errors import InputError
from quiredist.solvers.active_set import ActiveSet
from quiredist.solvers.vectors import Floats

LEAST_CURVATURE = 1e-12
NEWTON_STEPS = 100
NEWTON_TOLERANCE = 5e-10
CLOSE = 3e-4  # of λ: with gradients no further off, the last curvature is good enough
NEAR = 0.8  # of λ: columns with a larger gradient may enter before the curvature is renewed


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


class Solutions(NamedTuple):
    weights: Floats  # [λ, column]
    intercepts: Floats
    residuals: Floats  # [λ, sample]: minus the loss's gradient in the prediction
    losses: Floats


class SquaredLoss:
    def __init__(self, y: Floats) -> None:
        self.null_intercept = float(y.mean())
        self.null_residual = (y - self.null_intercept) * (np.ptp(y) > 0)

    def solve(self, rows: Floats, lambdas: Floats, start: Floats, intercept: float) -> Solutions:
        weights = ActiveSet(rows, start).solve(self.null_residual, lambdas)
        residuals = self.null_residual - weights @ rows
        losses = 0.5 * np.sum(residuals * residuals, axis=1)
        return Solutions(weights, np.full(len(lambdas), intercept), residuals, losses)

    def dual(self, point: Floats) -> float:
        return float(point @ (self.null_residual - 0.5 * point))


class LogisticLoss:
    def __init__(self, y: Floats) -> None:
        if len(classes := np.unique(y)) != 2:
            raise InputError(f"Logistic loss needs two classes, and y has {len(classes)}.")
        positive = y == classes[1]
        self._signs = np.where(positive, 1.0, -1.0)
        self.null_intercept = float(np.log(positive.sum() / (~positive).sum()))
        self.null_residual = positive - positive.mean()

    def solve(self, rows: Floats, lambdas: Floats, start: Floats, intercept: float) -> Solutions:
        newton = _ProximalNewton(rows, self._signs, start, intercept)
        return Solutions(*map(np.array, zip(*map(newton.move_to, lambdas), strict=True)))

    def dual(self, point: Floats) -> float:
        wrong = np.clip(point * self._signs, 0, 1)
        return float(np.sum(entr(wrong) + entr(1 - wrong)))


class _ProximalNewton:
    """Each step is a weighted lasso on the columns that are active, or nearly so."""

    def __init__(self, rows: Floats, signs: Floats, weights: Floats, intercept: float) -> None:
        self._rows, self._signs = rows, signs
        self._weights, self._intercept = weights.copy(), intercept
        self._scores = intercept + weights @ rows
        self._used: np.ndarray | None = None
        self._measure()

    def move_to(self, lam: float) -> tuple[Floats, float, Floats, float]:
        weights, before = self._weights, np.inf
        for steps in range(NEWTON_STEPS):
            gradient = self._gradient
            off = np.where(weights, abs(gradient - lam * np.sign(weights)), abs(gradient) - lam)
            worst = max(off.max(initial=0), abs(self._residual.sum()))
            if worst <= NEWTON_TOLERANCE * lam:
                break
            # A penalty's first step starts where the last curvature was taken.
            is_slow = steps > 0 and worst > min(CLOSE * lam, before / 10)
            if self._used is None or is_slow or (off[~self._used] > 0).any():
                self._used = (weights != 0) | (abs(gradient) > NEAR * lam)
                self._quadratic = Quadratic(self._rows[self._used], self._signs, self._scores)
                self._lasso = ActiveSet(self._quadratic.weighted, weights[self._used])
            step, shift, change = self._quadratic.step(
                self._scores,
                weights[self._used],
                lambda y: self._lasso.solve(y, np.array([lam]))[0],
                lambda w: lam * abs(w).sum(),
            )
            weights[self._used] += step
            self._intercept, self._scores = self._intercept + shift, self._scores + change
            self._measure()
            before = worst
        loss = logistic_loss(self._signs, self._scores)
        return weights.copy(), self._intercept, self._residual, loss

    def _measure(self) -> None:
        self._residual = logistic_residual(self._signs, self._scores)
        self._gradient = self._rows @ self._residual


LOSSES: dict[str, type[SquaredLoss | LogisticLoss]] = {
    "squared": SquaredLoss,
    "logistic": LogisticLoss,
}
