"""The arrays that the solvers pass around, and sets of keys."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


def union(*parts: Ints) -> Ints:
    """The distinct keys, rising. On a few thousand, `np.unique` takes several times as long."""
    keys = np.concatenate(parts)
    keys.sort()
    is_first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    return keys[is_first]


def are_among(keys: Ints, rising: Ints) -> NDArray[np.bool_]:
    """`np.isin`, without sorting again."""
    return rising.searchsorted(keys, "right") > rising.searchsorted(keys)
