"""Newton's method on one multiplier per group, for the squared loss on a working set.

With K_G = Z_G·Z_Gᵀ/d_G² and M = I + Σ η_G·K_G, the group lasso at λ = n·α is the minimum over
η ≥ 0 of yᵀ·M⁻¹·y + λ²·Σ η_G, and its residual is M⁻¹·y. docs/group-lasso.md derives this.
"""

import numpy as np

from quiredist.jit import lean_kernel
from quiredist.solvers import blas
from quiredist.solvers.blas import add_scaled, dot
from quiredist.solvers.group_design import Design, squared_gap
from quiredist.solvers.group_step import bounded_step

MAX_STEPS = 100
TIE = 1 + 1e-13
# Below this size, multiplying a group's columns again is cheaper than reading its K_G.
SMALLEST_KEPT = 16


def newton(
    design: Design, y: np.ndarray, penalty: float, eta: np.ndarray, tolerance: float
) -> np.ndarray:
    """The latent weights, from a first `eta`, at a relative gap below `tolerance` if it can be."""
    images, scores = np.empty((len(eta), len(y))), np.empty(len(eta))
    sizes = design.starts[1:] - design.starts[:-1]
    may_keep = (sizes >= SMALLEST_KEPT) & (2 * len(design.rows) > len(y))

    def factorise(eta: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        if design.n_kept[0] < len(design.kernels) and 2 * sizes[selected := eta > 0].sum() > len(y):
            _keep_kernels(design, np.flatnonzero(may_keep & selected & (design.slots < 0)))
        residual, factor, basis = _factorise(design, y, eta)
        return y @ residual + penalty**2 * eta.sum(), residual, factor, basis

    value, residual, factor, basis = factorise(eta)
    damping = 1e-10
    for _ in range(MAX_STEPS):
        top = _apply_kernels(design, residual, images, scores)
        if squared_gap(y, residual, penalty, eta @ scores, top) <= tolerance or damping > 1e4:
            break
        moving = _moving(eta, scores, penalty)
        hessian = _hessian(images[moving], factor, basis, damping)
        start = eta[moving]
        target, slope = _target(hessian, start, scores[moving], penalty)
        length, trial = 1.0, eta.copy()
        while slope < 0 and length > 1e-3:
            trial[moving] = (1 - length) * start + length * target
            new = factorise(trial)
            # The last steps gain less than the value's rounding error.
            if new[0] <= value * (1 + 1e-11) + 1e-4 * length * slope:
                (value, residual, factor, basis), eta = new, trial
                damping = max(damping / 10, 1e-10)
                break
            length *= 0.4
        else:
            damping *= 100
    latent = np.zeros(len(design.members))
    _latent_weights(design, eta, residual, latent)
    return latent


def _moving(eta: np.ndarray, scores: np.ndarray, penalty: float) -> np.ndarray:
    """The selected groups, and the worst violators: few, as each one widens the Hessian."""
    (selected,), (waiting,) = eta.nonzero(), ((eta == 0) & (scores > penalty * TIE)).nonzero()
    if not len(waiting):
        return selected
    # Rounded, so that of equal groups the first leads.
    order = (scores[waiting] / -penalty).astype(np.float32).argsort(kind="stable")
    return np.concatenate([selected, waiting[order[: 20 + len(selected) // 2]]])


def _target(
    hessian: np.ndarray, start: np.ndarray, scores: np.ndarray, penalty: float
) -> tuple[np.ndarray, float]:
    """Where the moving multipliers should go, and the objective's slope that way.

    1/score is almost linear in η, so solving 1/score = 1/λ gets there in fewer steps than the
    plain Newton step. That one always descends, and is the second try.
    """
    excess, sums = scores - penalty, scores + penalty
    for gain in (scores * scores / penalty, sums / 2):
        target = bounded_step(hessian, gain * excess, start, 1e-10 * penalty**2)
        if (slope := float(sums * excess @ (start - target))) < 0:
            break
    return target, slope


def _keep_kernels(design: Design, groups: np.ndarray) -> None:
    for g in groups[: len(design.kernels) - design.n_kept[0]].tolist():
        block = design.rows[design.members[design.starts[g] : design.starts[g + 1]]]
        block /= design.factors[g]
        design.slots[g] = design.n_kept[0]
        design.n_kept[0] += 1
        _outer(design.kernels[design.slots[g]], block)


@lean_kernel
def _outer(out: np.ndarray, block: np.ndarray) -> None:
    blas.add_outer(out, 0.0, block)


@lean_kernel
def _latent_weights(
    design: Design, eta: np.ndarray, residual: np.ndarray, latent: np.ndarray
) -> None:
    """v_G = η_G·Z_Gᵀ·r/d_G², end to end."""
    for g in range(len(eta)):
        if eta[g] > 0:
            scale = eta[g] / (design.factors[g] * design.factors[g])
            for member in range(design.starts[g], design.starts[g + 1]):
                latent[member] = scale * dot(design.rows[design.members[member]], residual)


@lean_kernel
def _apply_kernels(
    design: Design, residual: np.ndarray, images: np.ndarray, scores: np.ndarray
) -> float:
    """images[g] = K_G·r and scores[g] = ‖Z_Gᵀ·r‖/d_G. Returns the top score."""
    n, top = len(residual), 0.0
    for g in range(len(scores)):
        first, last = design.starts[g], design.starts[g + 1]
        image, factor = images[g], design.factors[g]
        if design.slots[g] >= 0 and 3 * (last - first) > n:
            blas.symmetric_product(design.kernels[design.slots[g]], residual, image)
        else:
            for i in range(n):
                image[i] = 0.0
            for member in range(first, last):
                row = design.rows[design.members[member]]
                add_scaled(image, dot(row, residual) / (factor * factor), row)
        scores[g] = np.sqrt(max(dot(image, residual), 0.0))
        top = max(top, scores[g])
    return top


def _factorise(
    design: Design, y: np.ndarray, eta: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """M⁻¹·y, a Cholesky factor and a basis B, with M = I + Bᵀ·B + the kept kernels' part.

    With few selected columns the factor is that of the smaller I + B·Bᵀ, and no kernel is used.
    """
    n, variances = len(y), np.zeros(len(design.rows))
    count, with_kernels = _variances(design, eta, variances)
    size = n if with_kernels or 2 * count > n else count
    parts = y.copy(), np.zeros((size, size)), np.zeros((count, n))
    _fill_factor(design, eta, variances, *parts)
    return parts


@lean_kernel
def _variances(design: Design, eta: np.ndarray, out: np.ndarray) -> tuple[int, bool]:
    """Each row's Σ η_G/d_G² over the groups without a kernel, and how many rows have one."""
    count, with_kernels = 0, False
    for g in range(len(eta)):
        if eta[g] > 0 and design.slots[g] >= 0:
            with_kernels = True
        elif eta[g] > 0:
            variance = eta[g] / (design.factors[g] * design.factors[g])
            for member in range(design.starts[g], design.starts[g + 1]):
                count += out[design.members[member]] == 0
                out[design.members[member]] += variance
    return count, with_kernels


@lean_kernel
def _fill_factor(
    design: Design,
    eta: np.ndarray,
    variances: np.ndarray,
    residual: np.ndarray,
    factor: np.ndarray,
    basis: np.ndarray,
) -> None:
    n, size, count = len(residual), len(factor), 0
    for row in range(len(variances)):
        if variances[row] > 0:
            add_scaled(basis[count], np.sqrt(variances[row]), design.rows[row])
            count += 1
    for i in range(size):
        factor[i, i] = 1.0
    if size == n:
        blas.add_outer(factor, 1.0, basis)
        for g in range(len(eta)):
            if eta[g] > 0 and design.slots[g] >= 0:
                for i in range(n):
                    add_scaled(factor[i], eta[g], design.kernels[design.slots[g], i, : i + 1])
        blas.cholesky(factor, n)
        blas.cholesky_solve(factor, n, residual)
    else:
        blas.add_gram(factor, 1.0, basis)
        blas.cholesky(factor, size)
        blas.product(basis, residual, weights := variances)  # which are done with
        blas.cholesky_solve(factor, size, weights)
        for i in range(size):
            add_scaled(residual, -weights[i], basis[i])


def _hessian(
    images: np.ndarray, factor: np.ndarray, basis: np.ndarray, damping: float
) -> np.ndarray:
    """(K_G·r)ᵀ·M⁻¹·(K_H·r), damped because duplicate or surplus groups make it singular."""
    is_whole = len(factor) == images.shape[1]
    solved = images if is_whole else images @ basis.T
    _forward_solve(factor, solved)
    hessian = images @ images.T
    if not is_whole:
        hessian -= solved @ solved.T
    hessian.ravel()[:: len(hessian) + 1] *= 1 + damping
    return hessian


@lean_kernel
def _forward_solve(factor: np.ndarray, rows: np.ndarray) -> None:
    blas.forward_solve(factor, len(factor), rows)
