import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xarray as xr

from quiredist.pairs import blocks as blocks_module
from quiredist.pairs.all_scores import create_score_store
from quiredist.pairs.blocks import GeneBlocks
from quiredist.pairs.sweep import Sweep, Tally, pairs_of, tally_unit
from quiredist.pairs.tiling import Tiling
from quiredist.pairs.top_pairs import TopPairs
from quiredist.scores.pair_score import PairScore
from quiredist.stats.histogram import Histogram

N_GENES = 23
LABELS = np.arange(6) % 2
VALUES = np.random.default_rng(0).integers(-1, 2, (N_GENES, 6)).astype(float)
RANKS = np.random.default_rng(1).permutation(N_GENES)
EXPECTED = VALUES @ VALUES.T


class Product(PairScore):
    """Full of draws, and with rubbish where a tile's scores need not be meaningful."""

    name = "product"
    n_prepared = 0

    def prepare(self, values, n_classes):
        self.n_prepared += 1
        return values

    def score_tile(self, rows, columns, labels):
        return (
            np.triu(rows @ rows.T, 1) + 99 * np.tri(len(rows))
            if columns is None
            else rows @ columns.T
        )

    def prepared_bytes(self, n_samples, n_classes):
        return 100

    def seconds_per_pair(self, n_samples, n_classes):
        return 1e-3


def make_blocks():
    return GeneBlocks(VALUES.__getitem__, RANKS, Product(), (6, 2))


def run(sweep, blocks):
    tally = Tally(TopPairs(sweep.top))
    with ThreadPoolExecutor(4) as pool:
        units = list(sweep.tiling.units(1e-3))[::-1]
        for part in pool.map(lambda unit: tally_unit(blocks, sweep, unit), units):
            tally.merge(part)
    return tally


@pytest.mark.parametrize("redundant", [False, True])
@pytest.mark.parametrize("n_rows", [1, 9, N_GENES])
@pytest.mark.parametrize("side", [1, 4, 7, 32])
def test_a_sweep_equals_sorting_every_pair(side, n_rows, redundant):
    tally = run(Sweep(Tiling(N_GENES, n_rows, side), LABELS, 15, redundant), make_blocks())

    merits = -EXPECTED if redundant else EXPECTED
    pairs = [(a, b) for a in range(n_rows) for b in range(a + 1, N_GENES)]
    pairs = [tuple(sorted(pair, key=RANKS.__getitem__)) for pair in pairs]
    pairs.sort(key=lambda pair: (-merits[pair], RANKS[pair[0]], RANKS[pair[1]]))
    best, ids = tally.top.best_first()
    assert list(map(tuple, pairs_of(RANKS, ids))) == pairs[:15]
    assert best.tolist() == [merits[pair] for pair in pairs[:15]]
    assert tally.histogram == Histogram.of([merits[pair] for pair in pairs])


@pytest.mark.parametrize(("side", "n_rows"), [(7, N_GENES), (7, 9), (32, 2)])
def test_all_scores_form_a_symmetric_matrix(tmp_path, side, n_rows):
    tiling, address = Tiling(N_GENES, n_rows, side), str(tmp_path / "scores.zarr")
    names = np.array([f"g{number}" for number in range(N_GENES)], dtype=object)
    create_score_store(address, tiling, names)
    run(Sweep(tiling, LABELS, 1, scores_address=address), make_blocks())

    stored = xr.open_zarr(address, consolidated=False, chunks=None)["score"]
    np.testing.assert_array_equal(stored, np.where(np.eye(N_GENES), np.nan, EXPECTED)[:n_rows])
    assert stored.sel(gene_a="g1", gene_b="g20") == EXPECTED[1, 20]


def test_each_block_is_prepared_once_and_the_cache_does_not_travel():
    blocks = make_blocks()
    run(Sweep(Tiling(N_GENES, N_GENES, 4), LABELS, 1), blocks)
    assert blocks.score.n_prepared == 6
    assert len(pickle.dumps(blocks)) < len(pickle.dumps(make_blocks())) + 50


def test_the_cache_keeps_to_its_budget(monkeypatch):
    monkeypatch.setattr(blocks_module, "CACHE_BYTES", 800)
    blocks = make_blocks()
    for start in (0, 4, 0, 8, 0, 4):
        blocks.prepared(range(start, start + 4))
    assert blocks.score.n_prepared == 4
