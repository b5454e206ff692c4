import numpy as np
import pytest
from scipy.stats import rankdata

from quiredist.stats.ranks import centred_ranks


@pytest.mark.parametrize("shape", [(0, 5), (1, 1), (7, 2), (30, 101)])
@pytest.mark.parametrize("levels", [1, 3, 10_000])
def test_ranks_are_scipys_less_their_mean(shape, levels):
    values = np.random.default_rng(0).integers(levels, size=shape[::-1]).T.astype(np.float32)
    expected = rankdata(values, axis=1) - (shape[1] + 1) / 2
    np.testing.assert_array_equal(centred_ranks(values), expected)
