import numpy as np
import pytest

from quiredist.solvers.blas import shifted_solutions


@pytest.mark.parametrize(("n", "rank"), [(1, 1), (2, 1), (7, 7), (150, 40)])
def test_shifted_solutions_equal_one_solve_for_each_shift(n, rank):
    rng = np.random.default_rng(n)
    half, b, shifts = rng.normal(size=(n, rank)), rng.normal(size=n), np.geomspace(10, 1e-4, 5)
    a = half @ half.T
    expected = [np.linalg.solve(a + shift * np.eye(n), b) for shift in shifts]
    np.testing.assert_allclose(shifted_solutions(a, b, shifts), expected, rtol=1e-6, atol=1e-9)
    np.testing.assert_array_equal(a, half @ half.T)
