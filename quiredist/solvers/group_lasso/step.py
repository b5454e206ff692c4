"""A Newton step that keeps the groups' multipliers non-negative."""

import numpy as np

from quiredist.jit import inner
from quiredist.solvers.blas import assign, cholesky, cholesky_solve, dot, forward_solve


@inner
def bounded_step(
    hessian: np.ndarray,
    pull: np.ndarray,
    start: np.ndarray,
    tiny: float,
    x: np.ndarray,
    free: np.ndarray,
    factor: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Find the x ≥ 0 that minimises ½·dᵀ·hessian·d − pullᵀ·d, where d = x − start.

    An active-set method after Lawson and Hanson. A variable is freed when it is pulled by more
    than `tiny`, and of equals the first. `hessian` is full and positive definite. Arrays may be
    longer than `start`. The last three are room to work in, and `scratch` has three rows.
    """
    k = len(start)
    move, direction = scratch[0, :k], scratch[1]
    assign(x, start)
    size = int(np.int64(0))  # a literal would compile the functions that take it twice
    for i in range(k):
        move[i] = 0.0
        if x[i] > 0:
            free[size] = i
            for j in range(size + 1):
                factor[size, j] = hessian[i, free[j]]
            size += 1
    if not cholesky(factor, size):
        return
    for _ in range(10 * k + 10):
        for i in range(size):
            direction[i] = pull[free[i]] - dot(move, hessian[free[i]])
        cholesky_solve(factor, size, direction)
        length, blocked = 1.0, int(np.int64(-1))
        for i in range(size):
            if x[free[i]] + length * direction[i] < 0:
                length, blocked = -x[free[i]] / direction[i], i
        for i in range(size):
            j = free[i]
            x[j] = 0.0 if i == blocked else max(x[j] + length * direction[i], 0.0)
            move[j] = x[j] - start[j]
        if blocked >= 0:
            _remove(factor, free, size, blocked, direction, scratch[2])
            size -= 1
            continue
        best, strongest = int(np.int64(-1)), 0.0
        for j in range(k):
            if x[j] == 0:
                force = pull[j] - dot(move, hessian[j])
                if force > strongest + tiny:
                    best, strongest = j, force
        if best < 0 or size == k or not _append(factor, free, size, hessian[best], best):
            break
        size += 1


@inner
def _append(factor: np.ndarray, free: np.ndarray, size: int, row: np.ndarray, new: int) -> bool:
    for i in range(size):
        factor[size, i] = row[free[i]]
    forward_solve(factor, size, factor[size : size + 1])
    pivot = row[new] - dot(factor[size, :size], factor[size, :size])
    factor[size, size], free[size] = np.sqrt(pivot), new
    return pivot > 0


@inner
def _remove(
    factor: np.ndarray,
    free: np.ndarray,
    size: int,
    gone: int,
    cosines: np.ndarray,
    sines: np.ndarray,
) -> None:
    """Drop a row, and rotate the rows below it back into a triangle."""
    for i in range(gone, size - 1):
        free[i] = free[i + 1]
        for j in range(gone):
            factor[i, j] = factor[i + 1, j]
        carried = factor[i + 1, gone]
        for j in range(gone, i):
            right = factor[i + 1, j + 1]
            factor[i, j] = cosines[j] * carried + sines[j] * right
            carried = cosines[j] * right - sines[j] * carried
        right = factor[i + 1, i + 1]
        factor[i, i] = np.sqrt(carried * carried + right * right)
        cosines[i], sines[i] = carried / factor[i, i], right / factor[i, i]
