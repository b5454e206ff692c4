"""Whether a product of two genes says more about a class than the two genes do."""

import numpy as np
from scipy.special import chdtrc, expit, stdtr

from quiredist.stats.groups import is_uniform, numbered

_NEWTON_STEPS = 50
_ROUNDING = 1e-20


def unexplained_variance(product: np.ndarray, genes: np.ndarray) -> float:
    """The share of a product's variance that a line in its `genes[sample, 2]` leaves."""
    product, genes = product - product.mean(), (genes - genes.mean(axis=0)) / genes.std(axis=0)
    rest = product - genes @ np.linalg.lstsq(genes, product)[0]
    return float(rest @ rest / (product @ product))


def product_p_value(
    product: np.ndarray, genes: np.ndarray, y: np.ndarray, strata: np.ndarray, patients: np.ndarray
) -> float:
    """The likelihood-ratio test of logistic regression, with an intercept for each stratum.

    Where patients have several samples, the statistic shrinks by as much as they inflate its
    variance (Rao and Scott's correction).
    """
    rows = np.flatnonzero(~is_uniform(y, strata))
    if len(rows) < 5 or unexplained_variance(product, genes) < _ROUNDING:
        return np.nan
    terms = np.column_stack([genes, product])
    terms, y = ((terms - terms.mean(axis=0)) / terms.std(axis=0))[rows], y[rows]
    strata, patients = numbered(strata[rows]), np.unique(patients[rows], return_inverse=True)[1]
    without, fitted = _logistic_fit(terms[:, :2], y, strata)
    statistic = max(without - _logistic_fit(terms, y, strata)[0], 0.0)
    # Many intercepts inflate it, up to twofold for strata of two.
    statistic *= (len(y) - 1 - strata.max()) / (len(y) - 1)
    if (n_patients := patients.max() + 1) == len(y):
        return float(chdtrc(1, statistic))
    weights = fitted * (1 - fitted) + _ROUNDING
    terms = terms - _stratum_means(terms, weights, strata)
    rest = terms[:, 2] - terms[:, :2] @ _weighted_fit(terms[:, :2], terms[:, 2], weights)
    by_patient = np.bincount(patients, rest * (y - fitted))
    inflation = (by_patient @ by_patient) / (((rest * (y - fitted)) ** 2).sum() + _ROUNDING)
    t = np.sqrt(statistic / max(inflation, 1))
    return float(2 * stdtr(n_patients - 1, -t))


def _logistic_fit(terms: np.ndarray, y: np.ndarray, strata: np.ndarray) -> tuple[float, np.ndarray]:
    """The deviance and the fitted probabilities. Under separation the deviance tends to 0."""

    def deviance(odds: np.ndarray) -> float:
        return float(2 * np.logaddexp(0, (1 - 2 * y) * odds).sum())

    odds = np.zeros(len(y))
    for _ in range(_NEWTON_STEPS):
        weights = expit(odds) * expit(-odds) + 1e-12
        both = np.column_stack([terms, (y - expit(odds)) / weights])
        means = _stratum_means(both, weights, strata)
        centred = both - means
        change = means[:, -1] + centred[:, :-1] @ _weighted_fit(
            centred[:, :-1], centred[:, -1], weights
        )
        before = deviance(odds)
        while deviance(odds + change) > before and np.abs(change).max() > 1e-10:
            change /= 2
        odds += change
        if before - deviance(odds) < 1e-9:
            break
    return deviance(odds), expit(odds)


def _stratum_means(values: np.ndarray, weights: np.ndarray, strata: np.ndarray) -> np.ndarray:
    sums = np.column_stack([np.bincount(strata, weights * column) for column in values.T])
    return (sums / np.bincount(strata, weights)[:, None])[strata]


def _weighted_fit(terms: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    root = np.sqrt(weights)
    return np.linalg.lstsq(terms * root[:, None], target * root)[0]
