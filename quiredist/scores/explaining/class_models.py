"""How well a grid, or a linear model of two genes, explains the class.

Both are measured in bits saved in coding all labels, net of the cost of the model's parameters,
so a grid earns nothing for merely having more cells.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, xlogy

from quiredist.scores.grid import Grids

_NEWTON_STEPS = 8
_SETTLED = 1e-7  # a smaller step changes the fit by billionths of a bit
_RIDGE = 0.02  # keeps the weights finite when a line separates the classes


def grid_bits(
    grids: Grids, a: NDArray[Any], b: NDArray[Any], labels: NDArray[np.integer]
) -> NDArray[np.float64]:
    """Bits saved by knowing each sample's cell, with a Jeffreys prior on each cell's classes."""
    sizes = np.bincount(labels)
    counts = count_cells(grids.cells(a, b), int((grids.n_cuts + 1).prod(axis=1).max()), labels)
    of_class, of_cell = evidence_terms(len(labels), len(sizes))
    by_cell = of_class.take(counts).sum(axis=0) - of_cell.take(counts.sum(axis=0))
    return by_cell.sum(axis=1) - (of_class[sizes].sum() - of_cell[-1])


def count_cells(
    cells: NDArray[np.intp], n_cells: int, labels: NDArray[np.integer]
) -> NDArray[np.intp]:
    """Counts `[class, pair, cell]` of `cells[pair, sample]`."""
    n_pairs, n_classes = len(cells), int(labels.max()) + 1
    slots = cells + n_cells * np.arange(n_pairs)[:, None]
    slots += n_cells * n_pairs * labels.astype(np.intp)
    counts = np.bincount(slots.ravel(), minlength=n_classes * n_pairs * n_cells)
    return counts.reshape(n_classes, n_pairs, n_cells)


@lru_cache(maxsize=8)
def evidence_terms(n_samples: int, n_classes: int) -> NDArray[np.float64]:
    """By count: the bits that each class of a cell adds to its evidence, and its size takes off."""
    priors = np.array([[0.5], [n_classes / 2]])
    return (gammaln(np.arange(n_samples + 1) + priors) - gammaln(priors)) / np.log(2)


def linear_bits(
    a: NDArray[np.float64], b: NDArray[np.float64], labels: NDArray[np.integer]
) -> NDArray[np.float64]:
    """Bits saved by a multinomial logistic model of `a[pair, sample]` and `b`, by BIC."""
    sizes = np.bincount(labels)
    n_pairs, n_samples, n_free = len(a), len(labels), len(sizes) - 1
    # With uncorrelated columns the ridge does not fight a small difference of two similar genes.
    first, second = standardize(a), standardize(b)
    second = standardize(second - first * (first * second).mean(axis=1, keepdims=True))
    design = np.stack([np.ones_like(first), first, second], axis=1)  # [pair, term, sample]
    targets = 1.0 * (labels == np.arange(1, n_free + 1)[:, None])  # [class, sample]; 0 is the base

    weights = np.zeros((n_pairs, n_free, 3))
    best = np.full(n_pairs, -np.inf)
    moving = np.arange(n_pairs)
    for steps_left in reversed(range(_NEWTON_STEPS)):
        logits = np.clip(weights @ design, -200, 200)
        odds = np.exp(logits)
        total = 1 + odds.sum(axis=1, keepdims=True)
        fit = logits.reshape(len(moving), -1) @ targets.ravel() - np.log(total).sum(axis=(1, 2))
        best[moving] = np.maximum(best[moving], fit)
        if not steps_left:
            break
        change = _newton_step(design, odds / total, targets, weights)
        weights += change
        if (settled := np.abs(change).max(axis=(1, 2)) < _SETTLED).any():
            moving, weights, design = moving[~settled], weights[~settled], design[~settled]
        if not len(moving):
            break
    base = xlogy(sizes, sizes / n_samples).sum()
    return (best - base - n_free * np.log(n_samples)) / np.log(2)


def _newton_step(
    design: NDArray[Any], chances: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any]
) -> NDArray[np.float64]:
    n_pairs, n_free, n_terms = weights.shape
    by_sample = design.transpose(0, 2, 1)
    gradient = (targets - chances) @ by_sample - _RIDGE * weights
    spread = (chances[:, :, None] * design[:, None]).reshape(n_pairs, n_free * n_terms, -1)
    hessian = _RIDGE * np.eye(n_free * n_terms) - spread @ spread.transpose(0, 2, 1)
    own = spread @ by_sample
    for start in range(0, n_free * n_terms, n_terms):
        block = slice(start, start + n_terms)
        hessian[:, block, block] += own[:, block]
    return np.linalg.solve(hessian, gradient.reshape(n_pairs, -1, 1)).reshape(weights.shape)


def standardize(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rows with mean 0 and variance 1. A row that is constant but for rounding becomes 0."""
    means = values.mean(axis=1, keepdims=True)
    centred = values - means
    spreads = np.sqrt((centred * centred).mean(axis=1, keepdims=True))
    centred /= np.where(spreads > 1e-12 * (1e-3 + np.abs(means)), spreads, np.inf)
    return centred
