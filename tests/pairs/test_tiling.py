from itertools import islice

from hypothesis import given, settings
from hypothesis import strategies as st

from quiredist.pairs.tiling import BLOCK_BYTES, LANES, Tiling, tile_side


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(2, 40), st.integers(1, 40), st.integers(1, 45), st.sampled_from([1e-6, 1e-3, 1]))
def test_units_cover_each_pair_once(n_genes, n_rows, side, seconds):
    tiling = Tiling(n_genes, min(n_rows, n_genes), side)
    units = list(tiling.units(seconds))
    tiles = [tiling.tile(number) for unit in units for number in unit]
    pairs = [(a, b) for tile in tiles for a in tile.rows for b in tile.columns if a < b]
    assert sorted(pairs) == [(a, b) for a in range(tiling.n_rows) for b in range(a + 1, n_genes)]
    assert sum(map(tiling.pairs_in, units)) == tiling.n_pairs == len(pairs)


def test_a_huge_scan_is_never_listed():
    tiling = Tiling(10**8, 10**8, 16)
    assert len(list(islice(tiling.units(1e-6), 3))) == 3
    assert tiling.tile(tiling.n_tiles - 1).columns.stop == 10**8


def test_sides_follow_the_budgets():
    assert tile_side(20_000, 1e-2, 2_500_000) == LANES
    assert tile_side(200_000, 1e-8, 100_000) * 100_000 <= BLOCK_BYTES
    assert Tiling(2000, 2000, tile_side(2000, 1e-6, 1000)).n_tiles >= 100
