import numpy as np
import pytest
from numba import njit
from scipy.optimize import nnls

from quiredist.solvers.group_lasso.step import bounded_step

step = njit(lambda *arguments: bounded_step(*arguments))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_equals_non_negative_least_squares(seed):
    rng = np.random.default_rng(seed)
    k = rng.integers(1, 30)
    a, b = rng.normal(size=(k + 3, k)), rng.normal(size=k + 3)
    start = np.maximum(rng.normal(size=k), 0)
    found, room = np.empty(k), (np.empty(k, np.int64), np.empty((k, k)), np.empty((3, k)))
    step(a.T @ a, a.T @ (b - a @ start), start, 1e-12, found, *room)
    assert np.allclose(found, nnls(a, b)[0], atol=1e-8)
