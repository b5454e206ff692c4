"""A linear support vector machine on all genes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from quiredist.models.linear import LinearScorer
from quiredist.models.ridge import DenseMethod, gram
from quiredist.models.training import Training

COSTS = np.geomspace(3, 3000, 7)  # C times samples times genes, so that they suit any matrix
LARGEST_GRAM = 3_000  # samples, unless the genes are more: past that it outgrows the data


@dataclass(frozen=True)
class LinearSvm(DenseMethod):
    def settings(self) -> list[dict[str, Any]]:
        return [{"cost": float(cost)} for cost in COSTS]

    def try_settings(self, training: Training, target: int, x: np.ndarray) -> np.ndarray:
        return training.linear_scores(x, _weights(training, target, COSTS.tolist()))

    def scorer(self, training: Training, target: int, setting: dict[str, Any]) -> LinearScorer:
        weights = _weights(training, target, [setting["cost"]])[0]
        return LinearScorer.of_genes(weights, training.preparation)


def _weights(training: Training, target: int, costs: list[float]) -> np.ndarray:
    """[cost, gene]"""
    from sklearn import config_context  # spares the other methods a second of imports
    from sklearn.svm import SVC

    (z, _), y, (n, p) = training.standardised, training.outcome(target), training.x.shape
    has_gram = n <= max(z.shape[1], LARGEST_GRAM)
    kernel, values = ("precomputed", gram(training)) if has_gram else ("linear", z / np.sqrt(p))
    duals = np.zeros((len(costs), n))
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for own, cost in zip(duals, costs, strict=True):
            machine = SVC(kernel=kernel, C=cost / n).fit(values, y)
            own[machine.support_] = machine.dual_coef_[0]
    return training.on_all_genes(duals @ z / p)
