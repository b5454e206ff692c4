"""The group lasso's working problem, and what both of its solvers compute on it.

Losses are sums over samples here, so `penalty` is λ = n·α. `latent` holds the v_G end to end.
"""

from typing import NamedTuple

import numpy as np

from quiredist.jit import lean_kernel, step
from quiredist.solvers.blas import add_scaled


class WorkingProblem(NamedTuple):
    """The working groups. Group g has the columns `rows[members[starts[g]:starts[g + 1]]]`."""

    rows: np.ndarray  # [column, sample]
    starts: np.ndarray
    members: np.ndarray
    factors: np.ndarray
    kernels: np.ndarray  # [slot, sample, sample]: room to keep K_G
    slots: np.ndarray  # [group]: where its K_G is kept, or -1
    n_kept: np.ndarray  # [1]: slots in use


def top_score(design: WorkingProblem, residual: np.ndarray) -> float:
    gradient = design.rows @ residual
    return float(group_scores(design.starts, design.members, design.factors, gradient).max())


def penalty_norm(design: WorkingProblem, latent: np.ndarray) -> float:
    """Σ d_G·‖v_G‖"""
    return float(design.factors @ latent_norms(design.starts, latent))


def fitted(design: WorkingProblem, latent: np.ndarray) -> np.ndarray:
    """Z·Σ v_G"""
    total = np.zeros(design.rows.shape[1])
    _combine(design.rows, np.bincount(design.members, latent), total)
    return total


def latent_norms(starts: np.ndarray, latent: np.ndarray) -> np.ndarray:
    """‖v_G‖. No working group is empty."""
    return np.sqrt(np.add.reduceat(latent * latent, starts[:-1]))


def group_scores(
    starts: np.ndarray, columns: np.ndarray, factors: np.ndarray, gradient: np.ndarray
) -> np.ndarray:
    """‖gradient[G]‖/d_G. A group may stay at zero while this is at most n·α."""
    scores = np.empty(len(factors))
    _group_scores(_frozen(starts), _frozen(columns), _frozen(factors), gradient, scores)
    return scores


def _frozen(array: np.ndarray) -> np.ndarray:
    """Read-only, as the arrays of `Groups` are, or the kernel would be compiled twice."""
    view = array.view()
    view.setflags(write=False)
    return view


@step
def squared_gap(squares: float, overlap: float, penalty: float, norm: float, top: float) -> float:
    """The relative duality gap, given rᵀ·r, yᵀ·r, the `penalty_norm` and the `top_score`."""
    shrink = penalty / max(penalty, top)
    dual = shrink * (overlap - shrink * squares / 2)
    return 1 - dual / (squares / 2 + penalty * norm)


@lean_kernel
def _group_scores(
    starts: np.ndarray,
    columns: np.ndarray,
    factors: np.ndarray,
    gradient: np.ndarray,
    scores: np.ndarray,
) -> None:
    for g in range(len(factors)):
        total = 0.0
        for member in range(starts[g], starts[g + 1]):
            total += gradient[columns[member]] * gradient[columns[member]]
        scores[g] = np.sqrt(total) / factors[g]


@lean_kernel
def _combine(rows: np.ndarray, weights: np.ndarray, total: np.ndarray) -> None:
    for row in range(len(weights)):
        if weights[row] != 0:
            add_scaled(total, weights[row], rows[row])
