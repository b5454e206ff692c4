"""Groups of samples, given as one code for each sample."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components


def numbered(values: np.ndarray) -> np.ndarray:
    """Codes from 0, in order of first appearance."""
    _, first, codes = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]


def crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Samples stay together if both groupings keep them together."""
    first, second = numbered(first), numbered(second)
    return numbered(first * (second.max() + 1) + second)


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Samples stay together if either grouping keeps them together."""
    first, second = numbered(first), numbered(second) + len(first)
    links = sparse.coo_array((np.ones(len(first)), (first, second)), (2 * len(first),) * 2)
    return numbered(connected_components(links, directed=False)[1][first])


def is_uniform(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each sample, whether its whole group shares one value."""
    groups, cells = numbered(groups), crossed(groups, values)
    return np.bincount(cells)[cells] == np.bincount(groups)[groups]


def cross_table(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """How many samples have each pair of codes."""
    shape = rows.max() + 1, columns.max() + 1
    return np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape)


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """[group, …] from `values[sample, …]`. Every code up to the largest has to occur."""
    shares = 1 / np.bincount(groups)[groups]
    return sparse.csr_array((shares, (groups, np.arange(len(groups))))) @ values
