"""Turns scores into log odds by a rising straight line (Platt scaling)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

# In log odds per standard deviation of the scores. Where the inner folds see no signal, the
# probabilities stay at the class's share, yet the samples keep their order.
LEAST_SLOPE = 1e-3


@dataclass(frozen=True)
class Calibration:
    slope: float
    offset: float

    def log_odds(self, scores: np.ndarray) -> np.ndarray:
        return self.slope * scores + self.offset


def calibrate(scores: np.ndarray, y: np.ndarray) -> Calibration:
    """`scores` are out of fold, and `y` is 0 or 1."""
    from scipy.optimize import minimize  # spares a scan the import

    cases, controls = y.sum(), len(y) - y.sum()
    # Platt's softened labels keep the slope finite when the classes separate.
    soft = np.where(y > 0, (cases + 1) / (cases + 2), 1 / (controls + 2))
    centre, spread = scores.mean(), scores.std() or 1.0
    design = np.column_stack([(scores - centre) / spread, np.ones(len(y))])

    def deviance(line: np.ndarray) -> tuple[float, np.ndarray]:
        odds = design @ line
        return (np.logaddexp(0, odds) - soft * odds).sum(), design.T @ (expit(odds) - soft)

    start = [LEAST_SLOPE, logit(soft.mean())]
    slope, offset = minimize(deviance, start, jac=True, bounds=[(LEAST_SLOPE, None), (None,) * 2]).x
    return Calibration(float(slope / spread), float(offset - slope * centre / spread))
