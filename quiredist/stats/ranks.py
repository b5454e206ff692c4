"""Ranks of each gene's values. SciPy has them too, but its statistics take long to import."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def centred_ranks(values: NDArray[Any]) -> NDArray[np.float64]:
    """Each row's mid-ranks less their mean. These are halves, so sums of them are exact."""
    n_rows, n = values.shape
    order = (np.argsort(values, axis=1) + n * np.arange(n_rows)[:, None]).ravel()
    ascending = values.ravel()[order]
    starts_run = np.append(True, ascending[1:] != ascending[:-1])[: len(order)]
    starts_run[::n] = True
    starts = np.flatnonzero(starts_run)
    lengths = np.diff(starts, append=len(order))
    ranks = np.empty(len(order))
    ranks[order] = np.repeat(starts % n + (lengths - n) / 2, lengths)
    return ranks.reshape(n_rows, n)
