"""Block descent for the squared loss on a working set, where Newton's matrices would be large.

Reading the columns is most of the cost, so sweeps read them rounded to 16 bits. Those give only
the changes of the exact residual and gradient, and so the error shrinks with the step.
"""

import numpy as np

from quiredist.jit import inner, lean_kernel, summing_inner, summing_kernel
from quiredist.solvers.blas import add_scaled, dot, largest_size
from quiredist.solvers.group_lasso.design import (
    WorkingProblem,
    fitted,
    group_scores,
    penalty_norm,
    squared_gap,
)

HISTORY = 10  # sweeps that an extrapolation draws on
CHECK = 5  # sweeps between checks of the gap
DEAR_SWEEP = 10**6  # values read: from here on, extrapolating after every sweep pays
STALE = 0.3  # of the samples' weights may change before spectra are computed again
LARGEST = 32_000  # of a rounded column

Arrays = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class Sketch:
    """What sweeps need of some rows, computed once for each row and each group."""

    def __init__(self, room: int, n_samples: int) -> None:
        self.rounded = np.empty((room, n_samples), np.int16)  # only written pages take memory
        self.units = np.empty(room)
        self.n_rows = 0
        self.spectra: dict[int, np.ndarray] = {}
        self._curvature = np.zeros(n_samples)

    def reweight(self, curvature: np.ndarray) -> None:
        """The samples have new weights. Spectra that are a little off change only the speed."""
        self.n_rows = 0
        if abs(curvature - self._curvature).sum() > STALE * curvature.sum():
            self.spectra, self._curvature = {}, curvature

    def update(self, design: WorkingProblem, groups: list[int]) -> Arrays:
        """The arguments of `_sweep`. The design's rows begin with those seen before."""
        first, self.n_rows = self.n_rows, len(design.rows)
        _round(design.rows[first:], self.rounded[first:], self.units[first:])
        for g, group in enumerate(groups):
            if group not in self.spectra:
                self.spectra[group] = spectrum(design, g)
        spectra = [self.spectra[group] for group in groups]
        offsets = np.cumsum([0, *map(len, spectra)])
        return self.rounded, self.units, offsets, np.concatenate(spectra)


def descend(
    design: WorkingProblem,
    y: np.ndarray,
    penalty: float,
    latent: np.ndarray,
    tolerance: float,
    max_sweeps: int,
    sketch: Arrays,
) -> tuple[np.ndarray, bool]:
    """Better latent weights, and whether their gap is within about `tolerance`.

    Anderson extrapolation cuts short the zigzag between groups that overlap or correlate.
    """
    size = float(np.linalg.norm(y))  # float32 needs values near 1
    y, penalty, latent = y / size, penalty / size, latent / size
    groups, (rounded, units) = (design.starts, design.members, design.factors), sketch[:2]
    anchor = y - fitted(design, latent)
    exact, gradient = design.rows @ anchor, np.empty(len(design.rows))
    used = np.flatnonzero(np.bincount(design.members))
    moved, scratch = np.zeros(len(y), np.float32), np.empty((3, len(latent)))
    latents, steps = np.zeros((2, HISTORY, len(latent)))
    moves = np.zeros((HISTORY, len(y)))
    every = 1 if len(latent) * len(y) > DEAR_SWEEP else CHECK

    def objective(latent: np.ndarray, moved: np.ndarray) -> float:
        return moved @ (anchor + moved / 2) + penalty * penalty_norm(design, latent)

    for sweep in range(max_sweeps):
        i, known = sweep % HISTORY, min(sweep + 1, HISTORY)
        steps[i] = latent
        # Groups at zero mostly stay there, and a visit after each check is enough.
        _sweep(*groups, *sketch, penalty, exact, latent, moved, sweep % CHECK == 0, scratch)
        latents[i], moves[i] = latent, moved
        if sweep % CHECK == CHECK - 1:
            _gradient(rounded, units, used, exact, moved, gradient)
            top, norm = group_scores(*groups, gradient).max(), penalty_norm(design, latent)
            residual = anchor + moved
            if squared_gap(residual @ residual, y @ residual, penalty, norm, top) <= tolerance:
                return latent * size, True
        steps[i] -= latent
        if known > 1 and sweep % every == every - 1:
            own = steps[:known] @ steps[:known].T
            ridge = 1e-9 * own.diagonal() + 1e-200
            mix = np.linalg.solve(own + np.diag(ridge), np.ones(known))
            mix /= mix.sum()
            mixed = mix @ latents[:known], mix @ moves[:known]
            if objective(*mixed) < objective(latent, moves[i]):
                latent, moved = mixed[0], mixed[1].astype(np.float32)
    return latent * size, False


def spectrum(design: WorkingProblem, group: int) -> np.ndarray:
    """The positive eigenvalues of Z_Gᵀ·Z_G, each followed by its eigenvector."""
    block = design.rows[design.members[design.starts[group] : design.starts[group + 1]]]
    size, n = block.shape
    if size == 1:
        return np.array([block[0] @ block[0], 1.0])
    values, vectors = np.linalg.eigh(block @ block.T if size <= n else block.T @ block)
    positive = values > 1e-12 * values[-1]
    values, vectors = values[positive], vectors[:, positive]
    if size > n:
        vectors = block @ vectors / np.sqrt(values)
    vectors[~block.any(axis=1)] = 0  # a constant column's weight is zero, not rounding error
    return np.column_stack([values, vectors.T]).ravel()


@summing_kernel
def _round(rows: np.ndarray, rounded: np.ndarray, units: np.ndarray) -> None:
    for row in range(len(rows)):
        values, out = rows[row], rounded[row]
        units[row] = largest_size(values) / LARGEST
        scale = 1 / units[row] if units[row] > 0 else 0.0
        for i in range(len(values)):
            out[i] = np.int32(np.rint(values[i] * scale))


@summing_inner
def _dot(rounded: np.ndarray, x: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(x)):
        total += np.float32(rounded[i]) * x[i]
    return total


@summing_inner
def _add_scaled(out: np.ndarray, scale: np.float32, rounded: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] += scale * np.float32(rounded[i])


@lean_kernel
def _gradient(
    rounded: np.ndarray,
    units: np.ndarray,
    rows: np.ndarray,
    exact: np.ndarray,
    moved: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in rows:
        out[row] = exact[row] + units[row] * _dot(rounded[row], moved)


@lean_kernel
def _sweep(
    starts: np.ndarray,
    members: np.ndarray,
    factors: np.ndarray,
    rounded: np.ndarray,
    units: np.ndarray,
    offsets: np.ndarray,
    spectra: np.ndarray,
    penalty: float,
    exact: np.ndarray,
    latent: np.ndarray,
    moved: np.ndarray,
    visit_all: bool,
    scratch: np.ndarray,
) -> None:
    """Minimise over each group in turn, in the basis of its eigenvectors.

    `exact` is the rows' gradient at some residual, and `moved` the residual's change since.
    """
    gradient, pulls, new = scratch[0], scratch[1], scratch[2]
    for g in range(len(factors)):
        first, size = starts[g], starts[g + 1] - starts[g]
        old = latent[first : first + size]
        if not visit_all and dot(old, old) == 0:
            continue
        for j in range(size):
            row = members[first + j]
            gradient[j], new[j] = exact[row] + units[row] * _dot(rounded[row], moved), 0.0
        own, width = spectra[offsets[g] : offsets[g + 1]], size + 1
        rank = len(own) // width
        for i in range(rank):
            vector = own[i * width + 1 : (i + 1) * width]
            pulls[i] = dot(vector, gradient) + own[i * width] * dot(vector, old)
        threshold = penalty * factors[g]
        if dot(pulls[:rank], pulls) > threshold**2:
            norm = _block_norm(pulls[:rank], own, width, threshold)
            for i in range(rank):
                share = pulls[i] * norm / (own[i * width] * norm + threshold)
                add_scaled(new, share, own[i * width + 1 : (i + 1) * width])
        for j in range(size):
            if new[j] != old[j]:
                row = members[first + j]
                _add_scaled(moved, np.float32((old[j] - new[j]) * units[row]), rounded[row])
                old[j] = new[j]


@inner
def _block_norm(pulls: np.ndarray, own: np.ndarray, width: int, threshold: float) -> float:
    """The t with Σ (pull/(eigenvalue·t + threshold))² = 1, by Newton on that sum's inverse root."""
    norm = 0.0
    for _ in range(50):
        total, slope = 0.0, 0.0
        for i in range(len(pulls)):
            scale = own[i * width] * norm + threshold
            total += (pulls[i] / scale) ** 2
            slope += (pulls[i] / scale) ** 2 * own[i * width] / scale
        if total < 1 + 1e-13:
            break
        norm += total * (np.sqrt(total) - 1) / slope
    return norm
