"""Ridge regression on all genes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from quiredist.models.linear import LinearScorer
from quiredist.models.model import Scorer
from quiredist.models.training import Training
from quiredist.models.tuning import Method
from quiredist.solvers.blas import shifted_solutions

PENALTIES = np.geomspace(1, 1e-5, 21)  # per sample and gene, so that they suit any matrix


@dataclass(frozen=True)
class DenseMethod(Method):
    """Every gene that varies gets a weight, so a resample needs no fit to tell which."""

    def selected(self, training: Training, target: int, setting: dict[str, Any]) -> Scorer:
        return LinearScorer.of_genes(np.ones(training.x.shape[1]), training.preparation)


@dataclass(frozen=True)
class Ridge(DenseMethod):
    def settings(self) -> list[dict[str, Any]]:
        return [{"penalty": float(penalty)} for penalty in PENALTIES]

    def try_settings(self, training: Training, target: int, x: np.ndarray) -> np.ndarray:
        return training.linear_scores(x, _weights(training, target, PENALTIES))

    def scorer(self, training: Training, target: int, setting: dict[str, Any]) -> Scorer:
        weights = _weights(training, target, np.array([setting["penalty"]]))
        return LinearScorer.of_genes(weights[0], training.preparation)


def gram(training: Training) -> np.ndarray:
    """[sample, sample]: the mean product of two samples' standardised genes."""
    z, _ = training.standardised
    return training.cached("gram", lambda: z @ z.T / training.x.shape[1])


def _weights(training: Training, target: int, penalties: np.ndarray) -> np.ndarray:
    """[penalty, gene], from the smaller of the samples' and the genes' Gram matrix."""
    (z, _), y, (n, p) = training.standardised, training.response(target), training.x.shape
    y = y - y.mean()
    if n <= z.shape[1]:
        weights = shifted_solutions(gram(training), y / p, n * penalties) @ z
    else:
        weights = shifted_solutions(z.T @ z / p, y @ z / p, n * penalties)
    return training.on_all_genes(weights)
