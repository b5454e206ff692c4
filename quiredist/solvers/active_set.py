"""An exact active-set method for min ½‖y − Aᵀw‖² + λ‖w‖₁ on a few thousand columns.

The active columns stay linearly independent, and `factor` is the upper Cholesky factor of their
Gram matrix. `excess` is each one's gradient less λ·sign, which is zero at their optimum.
"""

from typing import Any

import numpy as np

from quiredist.jit import inner, lean_kernel
from quiredist.solvers import blas
from quiredist.solvers.blas import add_scaled, assign, dot
from quiredist.solvers.vectors import Floats, Ints

TOLERANCE = 1e-10  # of λ
ROUNDING = 2e-15  # of ‖y‖·‖column‖: no gradient is known better
DEPENDENT = 1e-12  # the share of a column's square that lies outside the span of the active ones
SHORTLIST = 32
REFINEMENTS = 3

VALUE, SIGN, EXCESS, WORK = range(4)  # the rows of `state`, over the active columns


class ActiveSet:
    """Solves on columns[column, sample], each time from the last solution and its factor."""

    def __init__(self, columns: Floats, start: Floats) -> None:
        n_columns, n = columns.shape
        room = min(n_columns, n) + 1
        self._columns = columns
        self._longest = float(np.einsum("ij,ij->i", columns, columns).max(initial=0))
        self._factor, self._active = np.empty((room, room)), np.empty(room, np.int64)
        self._state, self._size = np.empty((4, room)), 0
        self._scratch: tuple[Any, ...] = (
            np.empty(n),
            np.empty(n_columns),
            np.empty(SHORTLIST, np.int64),
            np.empty((n_columns + SHORTLIST + 2, SHORTLIST)),
            np.empty((2 * SHORTLIST, n)),
        )
        active = np.flatnonzero(start)
        if 0 < (size := len(active)) < n:
            rows = columns[active]
            factor = rows @ rows.T
            squares = factor.diagonal().copy()
            # A shortened Newton step mixes two active sets, whose columns may be dependent.
            if _cholesky(factor) and np.all(factor.diagonal() ** 2 > 0.1 * DEPENDENT * squares):
                self._size, self._factor[:size, :size], self._active[:size] = size, factor.T, active
                self._state[VALUE, :size] = start[active]
                self._state[SIGN, :size] = np.sign(start[active])

    def solve(self, y: Floats, lambdas: Floats) -> Floats:
        """weights[λ, column]"""
        weights = np.zeros((len(lambdas), len(self._columns)))
        if len(self._columns):
            noise = ROUNDING * float(self._longest * (y @ y)) ** 0.5
            work: Any = (self._factor, self._active, self._state, self._size, *self._scratch)
            self._size = _solve(self._columns, y, lambdas, noise, weights, *work)
        return weights


@lean_kernel
def _cholesky(a: Floats) -> bool:
    return blas.cholesky(a, len(a))


@lean_kernel
def _solve(
    columns: Floats,
    y: Floats,
    lambdas: Floats,
    noise: float,
    weights: Floats,
    factor: Floats,
    active: Ints,
    state: Floats,
    size: int,
    residual: Floats,
    gradient: Floats,
    shortlist: Ints,
    gram: Floats,
    blocks: Floats,
) -> int:
    _gradient(columns, y, active, state, size, residual, gradient)
    for t in range(len(lambdas)):
        lam = lambdas[t]
        slack = TOLERANCE * lam + noise
        refinements = 0
        for _ in range(20 * len(active) + 100):
            worst = 0.0
            for i in range(size):
                state[EXCESS, i] = gradient[active[i]] - lam * state[SIGN, i]
                worst = max(worst, abs(state[EXCESS, i]))
                gradient[active[i]] = 0.0
            listed = _shortlist(gradient, lam + slack, slack, shortlist)
            refinements = 0 if listed else refinements + 1
            if not listed and (worst <= slack or refinements > REFINEMENTS):
                for i in range(size):
                    gradient[active[i]] = state[EXCESS, i] + lam * state[SIGN, i]
                break
            violators = shortlist[:listed]
            _products(columns, active, size, violators, blocks, gram)
            size = _admit(violators, gradient, lam, slack, factor, active, state, size, gram)
            _gradient(columns, y, active, state, size, residual, gradient)
        for i in range(size):
            weights[t, active[i]] = state[VALUE, i]
    return size


@inner
def _gradient(
    columns: Floats,
    y: Floats,
    active: Ints,
    state: Floats,
    size: int,
    residual: Floats,
    gradient: Floats,
) -> None:
    assign(residual, y)
    for i in range(size):
        add_scaled(residual, -state[VALUE, i], columns[active[i]])
    blas.product(columns, residual, gradient)


@inner
def _shortlist(gradient: Floats, limit: float, slack: float, shortlist: Ints) -> int:
    """The worst violators, worst first. Of tied columns the earlier one leads."""
    listed = 0
    for j in range(len(gradient)):
        g = abs(gradient[j])
        if g > limit:
            place = listed
            listed = min(listed + 1, len(shortlist))
            while place > 0 and g > abs(gradient[shortlist[place - 1]]) + slack:
                if place < listed:
                    shortlist[place] = shortlist[place - 1]
                place -= 1
            if place < listed:
                shortlist[place] = j
    return listed


@inner
def _products(
    columns: Floats, active: Ints, size: int, shortlist: Ints, blocks: Floats, gram: Floats
) -> None:
    """gram[column, place in the shortlist], for the active and the shortlisted columns."""
    listed, block = len(shortlist), blocks[SHORTLIST:]
    chosen, products = blocks[:listed], gram[len(columns) :]
    for s in range(listed):
        assign(chosen[s], columns[shortlist[s]])
    for top in range(0, size + listed if listed else 0, SHORTLIST):
        count = min(SHORTLIST, size + listed - top)
        for i in range(top, top + count):
            j = active[i] if i < size else shortlist[i - size]
            if listed < 6:  # too few for a matrix product to repay its copying
                blas.product(chosen, columns[j], gram[j])
            else:
                assign(block[i - top], columns[j])
        if listed >= 6:
            blas.row_products(block[:count], chosen, products)
            for i in range(top, top + count):
                assign(gram[active[i] if i < size else shortlist[i - size]], products[i - top])


@inner
def _admit(
    shortlist: Ints,
    gradient: Floats,
    lam: float,
    slack: float,
    factor: Floats,
    active: Ints,
    state: Floats,
    size: int,
    gram: Floats,
) -> int:
    """Let the shortlist's violators in one by one, always the worst first.

    Steps work on `gram`, so the columns are read only once. Its last two rows are spare.
    """
    listed, unfitted, gradients = len(shortlist), gram[-1], gram[-2]
    for s in range(listed):
        unfitted[s] = gradient[shortlist[s]]
    for i in range(size):
        add_scaled(unfitted, state[VALUE, i], gram[active[i], :listed])
    entered = 0  # one bit for each place
    while True:
        size = _descend(factor, active, state, size)
        assign(gradients, unfitted)
        for i in range(size):
            add_scaled(gradients, -state[VALUE, i], gram[active[i], :listed])
        best, strongest = -1, lam
        for s in range(listed):
            if not entered >> s & 1 and abs(gradients[s]) > abs(strongest) + slack:
                best, strongest = s, gradients[s]
        if best < 0:
            return size
        entered |= 1 << best
        size = _enter(shortlist[best], gram[:, best], strongest, lam, factor, active, state, size)


@inner
def _descend(factor: Floats, active: Ints, state: Floats, size: int) -> int:
    """Go to the optimum of the active columns, dropping each whose weight reaches zero."""
    step, excess = state[WORK, :size], state[EXCESS, :size]
    while True:
        assign(step, excess)
        blas.solve_transposed(factor, step[:size])
        blas.solve_upper(factor, step[:size])
        blocker, length = _first_zero(state, size, 1.0)
        for i in range(size):
            state[VALUE, i] += length * step[i]
            excess[i] *= 1 - length
        if blocker < 0:
            return size
        size = _drop(factor, active, state, size, blocker)


@inner
def _enter(
    entering: int,
    gram: Floats,
    gradient: float,
    lam: float,
    factor: Floats,
    active: Ints,
    state: Floats,
    size: int,
) -> int:
    """Make a column active. One in the span of the others takes the place of one of them."""
    sign, value, square = 1.0 if gradient > 0 else -1.0, 0.0, gram[entering]
    while True:
        work = state[WORK, :size]
        for i in range(size):
            work[i] = gram[active[i]]
        blas.solve_transposed(factor, work)
        outside = square - dot(work, work)
        if outside > DEPENDENT * square and size < len(active) - 1:
            break
        # Along this direction the fit stays as it is and the penalty falls.
        blas.solve_upper(factor, work)
        for i in range(size):
            work[i] *= -sign
        blocker, length = _first_zero(state, size, np.inf)
        if blocker < 0:
            return size
        add_scaled(state[VALUE], length, work)
        value += sign * length
        size = _drop(factor, active, state, size, blocker)
    for i in range(size):
        factor[i, size] = work[i]
    factor[size, size] = np.sqrt(outside)
    active[size] = entering
    state[VALUE, size], state[SIGN, size], state[EXCESS, size] = value, sign, gradient - lam * sign
    return size + 1


@inner
def _first_zero(state: Floats, size: int, length: float) -> tuple[int, float]:
    """Which weight reaches zero first, within `length` of the step in state[WORK]."""
    blocker = -1
    for i in range(size):
        if state[WORK, i] * state[SIGN, i] < 0 and -state[VALUE, i] / state[WORK, i] < length:
            blocker, length = i, max(0.0, -state[VALUE, i] / state[WORK, i])
    return blocker, length


@inner
def _drop(factor: Floats, active: Ints, state: Floats, size: int, place: int) -> int:
    """Delete a column, and make the factor triangular again by Givens rotations."""
    for i in range(size):
        row = factor[i, max(place, i - 1) : size]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    size -= 1
    for i in range(place, size):
        active[i] = active[i + 1]
        for part in range(WORK):
            state[part, i] = state[part, i + 1]
        upper, lower = factor[i, i:size], factor[i + 1, i:size]
        length = np.sqrt(upper[0] * upper[0] + lower[0] * lower[0])
        blas.rotate(upper, lower, upper[0] / length, lower[0] / length)
    return size
