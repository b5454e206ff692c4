"""Assigns patients to folds."""

import numpy as np

from quiredist.stats.groups import cross_table, crossed, numbered


def assign_folds(
    labels: np.ndarray,
    patients: np.ndarray,
    strata: np.ndarray,
    n_folds: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Patients go, largest first, to the fold that has least of their classes in their strata.

    Unlike scikit-learn's splitters, this copes with a class that has fewer members than there are
    folds.
    """
    unit_of = _matched(labels, patients, strata, n_folds, rng) if strata.any() else patients
    tables = [cross_table(unit_of, labels)]  # the last one counts most
    tables += [cross_table(unit_of, crossed(strata, labels))] if strata.any() else []
    shares = [counts / np.maximum(counts.sum(axis=0), 1) for counts in tables]
    held = [np.zeros((n_folds, counts.shape[1])) for counts in tables]
    shuffled = rng.permutation(len(tables[0]))
    fold_of_unit = np.empty(len(shuffled), dtype=np.intp)
    for unit in shuffled[np.argsort(-tables[0][shuffled].sum(axis=1), kind="stable")]:
        crowding = [so_far @ share[unit] for so_far, share in zip(held, shares, strict=True)]
        fold_of_unit[unit] = fold = np.lexsort((held[0].sum(axis=1), *crowding))[0]
        for so_far, counts in zip(held, tables, strict=True):
            so_far[fold] += counts[unit]
    return fold_of_unit[unit_of]


def _matched(
    labels: np.ndarray,
    patients: np.ndarray,
    strata: np.ndarray,
    n_folds: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Pairs patients of different classes in each small stratum.

    Spread singly over the folds, they would meet nobody of their stratum to be compared with.
    """
    first = np.unique(patients, return_index=True)[1]
    unit_of, labels, strata = np.arange(len(first)), labels[first], strata[first]
    for stratum in np.flatnonzero(np.bincount(strata) < 2 * n_folds):
        members = rng.permutation(np.flatnonzero(strata == stratum))
        members = members[np.argsort(labels[members], kind="stable")]
        half = len(members) // 2
        left, right = members[:half], members[len(members) - half :]
        differ = labels[left] != labels[right]
        unit_of[right[differ]] = left[differ]
    return numbered(unit_of)[patients]
