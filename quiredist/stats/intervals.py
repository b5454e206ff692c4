"""How far an estimate can be trusted, given that folds overlap and test sets are small."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtr, stdtrit

from quiredist.cohort.design import Design
from quiredist.stats.groups import is_uniform, joined

LEVEL = 0.05
BOOTSTRAP_DRAWS = 2000
_BOOTSTRAP_STREAM = 2


@dataclass(frozen=True)
class Spread:
    """Turns an estimate's replicates (folds, or bootstrap draws) into an interval and a test."""

    variance_factor: float
    degrees_of_freedom: int
    n_patients: int  # how many were ever held out

    def standard_error(self, replicates: np.ndarray) -> float:
        # A perfect score on n patients has no spread, yet fits an error rate of about 3.7 / n.
        least = (1 - (LEVEL / 2) ** (1 / self.n_patients)) / self._quantile
        return max(float(np.sqrt(self.variance_factor * replicates.var(ddof=1))), least)

    def reach(self, replicates: np.ndarray) -> float:
        """Half the width of the interval."""
        return self._quantile * self.standard_error(replicates)

    def interval(self, value: float, replicates: np.ndarray, lowest: float) -> tuple[float, float]:
        reach = self.reach(replicates)
        return max(value - reach, lowest), min(value + reach, 1.0)

    def p_value(self, difference: float, replicates: np.ndarray) -> float:
        """Two-sided."""
        t = abs(difference) / self.standard_error(replicates)
        return 2 * float(stdtr(self.degrees_of_freedom, -t))

    @property
    def _quantile(self) -> float:
        return float(stdtrit(self.degrees_of_freedom, 1 - LEVEL / 2))


def fold_spread(repeats: int, folds: int, n_patients: int) -> Spread:
    """The corrected resampled t of Nadeau and Bengio.

    Repeats bring no new samples, so they add no degrees of freedom here. With the usual
    repeats × folds − 1, a 95% interval misses far more often than 5% when the signal is weak.
    """
    return Spread(1 / (repeats * folds) + 1 / (folds - 1), folds - 1, n_patients)


def bootstrap_weights(design: Design, seed: int) -> np.ndarray:
    """[draw, sample]"""
    return design.bootstrap(BOOTSTRAP_DRAWS, np.random.default_rng([seed, _BOOTSTRAP_STREAM]))


def chance_spread(design: Design) -> float:
    """The standard deviation of one test set's AUC if the scores know nothing of the labels.

    This is Mann and Whitney's in each stratum, with a patient's samples of one class taken to
    score alike.
    """

    def effective_size(chosen: np.ndarray) -> float:
        samples = np.unique(design.patient_of[chosen], return_counts=True)[1]
        return float(samples.sum() ** 2 / (samples**2).sum())

    # A patient with samples in several strata ties those strata's AUCs together.
    linked = joined(design.stratum_of, design.patient_of)
    spreads = []
    for code in design.comparable_classes():
        is_case, n_pairs, by_link = design.labels == code, 0, np.zeros(linked.max() + 1)
        for stratum in np.unique(design.stratum_of[~is_uniform(is_case, design.stratum_of)]):
            members = design.stratum_of == stratum
            cases, controls = effective_size(members & is_case), effective_size(members & ~is_case)
            pairs = (members & is_case).sum() * (members & ~is_case).sum()
            by_link[linked[members][0]] += pairs * np.sqrt(
                (cases + controls + 1) / (12 * cases * controls)
            )
            n_pairs += pairs
        spreads.append(np.linalg.norm(by_link) / n_pairs)
    return float(np.mean(spreads))


def chance_p_value(auc: float, spreads: list[float], folds: int) -> float:
    """One-sided, for the mean AUC of test sets with these `chance_spread`s.

    In cross-validation a chance likeness of two samples counts twice, since each is tested on a
    model that saw the other. That doubles the variance that independent folds would have.
    """
    factor = 1.0 if folds == 1 else 2 / folds
    return float(ndtr((0.5 - auc) / np.sqrt(factor * np.mean(np.square(spreads)))))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Adjusted for having tried them all."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
