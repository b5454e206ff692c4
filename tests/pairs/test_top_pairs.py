import numpy as np
import pytest

from quiredist.pairs.top_pairs import TopPairs


@pytest.mark.parametrize("size", [1, 7, 100, 1000])
@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_merging_equals_a_full_sort_also_with_draws(size, seed):
    rng = np.random.default_rng(seed)
    merits, ids = rng.integers(-3, 3, 500).astype(float), rng.permutation(500)
    top = TopPairs(size)
    for part in np.array_split(rng.permutation(500), 13):
        other = TopPairs(size)
        other.add(merits[part], ids[part])
        top.merge(other)
    expected = sorted(zip(-merits, ids, strict=True))[:size]
    best, best_ids = top.best_first()
    assert list(zip(-best, best_ids, strict=True)) == expected
