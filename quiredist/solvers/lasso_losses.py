"""The lasso's two losses, each solved exactly on columns that are built and centred.

Losses are sums over samples here, so λ is n·alpha.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

from quiredist.errors import InputError
from quiredist.solvers.active_set import ActiveSet
from quiredist.solvers.logistic import Quadratic, logistic_loss, logistic_residual
from quiredist.solvers.vectors import Floats

NEWTON_STEPS = 100
NEWTON_TOLERANCE = 5e-10
CLOSE = 3e-4  # of λ: with gradients no further off, the last curvature is good enough
NEAR = 0.8  # of λ: columns with a larger gradient may enter before the curvature is renewed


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
