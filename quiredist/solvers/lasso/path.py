"""The exact lasso path over a `ProductDesign`.

It minimises (1/2n)·RSS, or the mean logistic loss, plus alpha·Σ penalty·|w|, with a free intercept.
The problem is solved on a pool of built columns; a pass over all terms finds those that violate
the optimality conditions; they join the pool; and so on until there are none.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from quiredist.errors import InputError
from quiredist.solvers.lasso.search import MapTiles, TermSearch
from quiredist.solvers.losses import LOSSES, LogisticLoss, SquaredLoss
from quiredist.solvers.paths import penalty_grid, warn_unless_converged
from quiredist.solvers.products import ProductDesign, Terms
from quiredist.solvers.vectors import Floats, Ints, are_among, union

DEFAULT_RATIOS = np.geomspace(1, 0.01, 100)
VIOLATION = 1 + 1e-9  # a gradient, in units of λ
NEAR = 0.85  # terms with a gradient above this may soon enter
STRIDE = 0.7  # a pool is gathered anew once λ has fallen to this share
WINDOW = 16  # penalties that are checked in one pass, at most
FURTHEST = 0.4  # a longer fall of λ is made in stages


@dataclass(frozen=True)
class LassoPath:
    """Solutions in the order in which their penalties were given.

    `weights[alpha, term]` apply to `terms.columns`. `gaps` are duality gaps over the whole design,
    as shares of the objective. At `alpha_max` and above, every weight is zero.
    """

    alphas: Floats
    alpha_max: float
    terms: Terms
    weights: Floats
    intercepts: Floats
    gaps: Floats

    def predict(self, x: ArrayLike) -> Floats:
        """[sample, alpha]: fitted values, or under logistic loss the larger label's log-odds."""
        return self.terms.columns(x) @ self.weights.T + self.intercepts


class _Point(NamedTuple):
    """A solution. Its weights belong to `ProductDesign.solver_rows`."""

    keys: Ints
    weights: Floats
    intercept: float
    gap: float


def lasso_path(
    design: ProductDesign,
    y: ArrayLike,
    *,
    alphas: ArrayLike | None = None,
    ratios: ArrayLike | None = None,
    loss: str = "squared",
    map_tiles: MapTiles | None = None,
    tol: float = 1e-8,
    max_passes: int = 200,
) -> LassoPath:
    """Solve at `alphas`, or at `ratios` of alpha_max (by default 100, from 1 to 0.01).

    `map_tiles` runs the passes over the pairs elsewhere. A penalty gets `max_passes` at most.
    A gap above `tol` raises a ConvergenceWarning.
    """
    y = np.asarray(y, dtype=np.float64)
    if y.shape != (design.n_samples,) or not np.isfinite(y).all():
        raise InputError(f"y must hold one finite number for each of {design.n_samples} samples.")
    if loss not in LOSSES:
        raise InputError(f"The loss must be 'squared' or 'logistic', not {loss!r}.")
    grid = penalty_grid(alphas, ratios, DEFAULT_RATIOS)

    solver = _PathSolver(design, LOSSES[loss](y), map_tiles, max_passes)
    lambdas = grid * (solver.lambda_max if alphas is None else len(y))
    solved = solver.solve(lambdas)
    points = [solved.get(lam, solver.null) for lam in lambdas]

    keys = union(*(point.keys for point in points))
    terms = design.terms(keys)
    weights = np.zeros((len(points), len(keys)))
    for row, point in zip(weights, points, strict=True):
        row[np.searchsorted(keys, point.keys)] = point.weights
    weights /= design.penalties[terms.kinds]
    means = terms.rows(design.values).mean(axis=1)
    intercepts = np.array([point.intercept for point in points]) - weights @ means
    gaps = np.array([point.gap for point in points])
    warn_unless_converged("lasso", gaps, tol)
    alpha_max = solver.lambda_max / len(y)
    grid = grid * alpha_max if alphas is None else grid
    return LassoPath(grid, alpha_max, terms, weights, intercepts, gaps)


class _PathSolver:
    def __init__(
        self,
        design: ProductDesign,
        loss: SquaredLoss | LogisticLoss,
        map_tiles: MapTiles | None,
        max_passes: int,
    ) -> None:
        self._design, self._loss, self._max_passes = design, loss, max_passes
        self._search = TermSearch(design, map_tiles)
        # The dearer a pass, the more it should bring back.
        self._count = max(150, design.n_samples // 2, design.has_products * design.n_paired // 2)
        self.null = _Point(np.empty(0, np.int64), np.empty(0), loss.null_intercept, 0.0)
        self._near, self.lambda_max = self.null.keys, 0.0
        if size := float(np.linalg.norm(loss.null_residual)):
            # Below this floor a gradient is rounding, and every weight stays zero.
            floor = np.array([1e-13 / design.penalties.max()])
            near, largest = self._search.best(loss.null_residual[None] / size, floor, self._count)
            if len(near[0]):
                self._near, self.lambda_max = near[0], float(largest[0]) * size

    def solve(self, lambdas: Floats) -> dict[float, _Point]:
        solved: dict[float, _Point] = {}
        start = self.null
        for window in _windows(lambdas, self.lambda_max):
            points = self._settle(window, start)
            solved.update(zip(window, points, strict=True))
            start = points[-1]
        return solved

    def _settle(self, lambdas: Floats, start: _Point) -> list[_Point]:
        """Solve a window. The terms that are near entering at its end begin the next pool."""
        points = [start] * len(lambdas)
        waiting, last = np.arange(len(lambdas)), len(lambdas) - 1
        pool = union(start.keys, self._near)
        for _ in range(self._max_passes):
            weights = np.zeros(len(pool))
            weights[np.searchsorted(pool, start.keys)] = start.weights
            rows = self._design.solver_rows(pool)
            fits = self._loss.solve(rows, lambdas[waiting], weights, start.intercept)
            found, largest = self._search.best(
                fits.residuals / lambdas[waiting, None],
                np.where(waiting == last, NEAR, 1.0),
                self._count + int(np.count_nonzero(fits.weights, axis=1).max()),
            )
            unsettled = []
            for i, t in enumerate(waiting):
                used = np.flatnonzero(fits.weights[i])
                primal = fits.losses[i] + lambdas[t] * np.abs(fits.weights[i]).sum()
                gap = 1 - self._loss.dual(fits.residuals[i] / max(1, largest[i])) / primal
                points[t] = _Point(pool[used], fits.weights[i, used], fits.intercepts[i], abs(gap))
                if largest[i] > VIOLATION and not are_among(found[i], pool).all():
                    unsettled.append(t)
            if waiting[-1] == last:
                self._near = found[-1]
            if not unsettled:
                break
            waiting, start = np.array(unsettled), points[unsettled[0]]
            pool = union(pool, *found)
        return points


def _windows(lambdas: Floats, lambda_max: float) -> Iterator[Floats]:
    """The distinct λ below lambda_max, falling, in runs that span at most a STRIDE."""
    left, previous = np.unique(lambdas[lambdas < lambda_max * (1 - 1e-12)])[::-1], lambda_max
    while len(left):
        if left[0] < FURTHEST * previous:
            window = np.array([max(FURTHEST * previous, left[0] / STRIDE)])
        else:
            length = np.count_nonzero(left[:WINDOW] >= STRIDE * previous) or 1
            window, left = left[:length], left[length:]
        yield window
        previous = window[-1]
