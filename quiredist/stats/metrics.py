"""AUC, accuracy and MCC of held-out predictions, under many weightings of the samples at once."""

import numpy as np

from quiredist.cohort.design import Design

METRICS = ("auc", "accuracy", "mcc")


def measure(design: Design, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[weighting, metric], from `scores[sample, class]` and `weights[weighting, sample]`.

    AUC and MCC compare samples of the same stratum only. With more than two classes, AUC is the
    mean over the classes that have such comparisons, each against the rest.
    """
    labels, predicted = design.labels, scores.argmax(axis=1)
    strata = [np.flatnonzero(design.stratum_of == s) for s in range(design.stratum_of.max() + 1)]
    aucs = []
    for code in design.comparable_classes():
        counts = [_concordance(labels[s] == code, scores[s, code], weights[:, s]) for s in strata]
        won, compared = np.sum(counts, axis=0)
        aucs.append(_ratio(won, compared, 0.5))
    accuracy = weights @ (predicted == labels) / weights.sum(axis=1)
    truth, calls = np.eye(scores.shape[1])[[labels, predicted]]
    shared, of_truth, of_calls = (
        np.sum([_covariance(a[s], b[s], weights[:, s]) for s in strata], axis=0)
        for a, b in ((truth, calls), (truth, truth), (calls, calls))
    )
    # With one call for all, MCC is 0 by convention.
    mcc = _ratio(shared, np.sqrt(np.maximum(of_truth * of_calls, 0)), 0.0)
    return np.column_stack([np.mean(aucs, axis=0), accuracy, mcc])


def _concordance(is_case: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[2, weighting]: how often a case outscores a control (a tie is a half), and of how many."""
    controls = np.flatnonzero(~is_case)
    controls = controls[np.argsort(scores[controls], kind="stable")]
    below = np.pad(weights[:, controls].cumsum(axis=1), ((0, 0), (1, 0)))
    beaten = below[:, np.searchsorted(scores[controls], scores[is_case], "left")]
    not_above = below[:, np.searchsorted(scores[controls], scores[is_case], "right")]
    cases = weights[:, is_case]
    return np.stack(
        [(cases * (beaten + not_above)).sum(axis=1) / 2, cases.sum(axis=1) * below[:, -1]]
    )


def _covariance(a: np.ndarray, b: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of two indicators [sample, class], summed over samples and classes."""
    expected = _ratio(((weights @ a) * (weights @ b)).sum(axis=1), weights.sum(axis=1), 0.0)
    return weights @ (a * b).sum(axis=1) - expected


def _ratio(top: np.ndarray, bottom: np.ndarray, otherwise: float) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(len(top), otherwise), where=bottom > 1e-9)
