import numpy as np

from quiredist.stats.histogram import N_BINS, Histogram, bins_of, lower_edges


def scores_of_every_size():
    rng = np.random.default_rng(0)
    spread = rng.choice([-1, 1], 5000) * 2 ** rng.uniform(-25, 25, 5000)
    return np.concatenate([spread, [0.0, -0.0, 1.0, np.inf, -np.inf], lower_edges()[::97]])


def test_bins_are_those_of_a_search_through_the_edges():
    scores = scores_of_every_size()
    expected = np.maximum(np.searchsorted(lower_edges(), scores, side="right") - 1, 0)
    np.testing.assert_array_equal(bins_of(scores), expected)
    counts = np.bincount(expected, minlength=N_BINS)
    np.testing.assert_array_equal(Histogram.of(scores).dense(), counts)


def test_bins_are_narrow_at_every_scale():
    edges = lower_edges()
    assert (edges[1:] / edges[:-1]).max() < 1.002


def test_parts_merge_to_the_whole_in_any_order():
    scores = scores_of_every_size()
    parts = [Histogram.of(part) for part in np.array_split(scores, 7)]
    assert sum(parts, Histogram()) == sum(parts[::-1], Histogram()) == Histogram.of(scores)
    assert Histogram.of(scores).total == len(scores)
    assert Histogram.of(scores[1:]) != Histogram.of(scores)


def test_a_diagonal_tile_counts_each_pair_once():
    tile = np.random.default_rng(1).normal(size=(9, 9)).astype(np.float32).T
    assert Histogram.of(tile, upper=True) == Histogram.of(tile[np.triu_indices(9, 1)])


def test_redundancy_counts_the_negated_scores():
    scores = scores_of_every_size()
    assert Histogram.of(scores, redundant=True) == Histogram.of(-scores)
