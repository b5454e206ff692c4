import numpy as np
import pytest
from scipy import stats

from quiredist.cohort.design import Design
from quiredist.scores.mic3d import Mic3d
from quiredist.scores.null import permuted_labels, sample_order
from quiredist.scores.pair_score import PairScore
from quiredist.stats.histogram import Histogram, lower_edges


class Spy(PairScore):
    """Notes what it is asked to score. A gene's first value is its number."""

    name = "spy"

    def __init__(self):
        self.pairs, self.labels = [], []

    def prepare(self, values, n_classes):
        return values[:, 0].astype(int)

    def score_tile(self, rows, columns, labels):
        self.pairs += [(row, column) for row in rows for column in columns]
        self.labels.append(labels)
        return np.full((len(rows), len(columns)), -0.5)

    def prepared_bytes(self, n_samples, n_classes):
        return 8

    def seconds_per_pair(self, n_samples, n_classes):
        return 1e-4


def names(n_genes):
    return np.array([f"g{gene}" for gene in range(n_genes)])


def null_of(score, values, genes, labels, strata=None, **options):
    design = Design.of(labels, strata=strata)
    plan = score.plan_null(genes, design, **options)
    parts = (score.run_null(t, values[t.genes], design) for t in plan.tasks)
    histogram = sum(parts, Histogram())
    assert histogram.total == plan.n_scores
    return histogram


def spy_on(n_genes, **options):
    spy, labels = Spy(), np.arange(24) % 2
    values = np.arange(n_genes)[:, None] + np.zeros(24)
    histogram = null_of(spy, values, names(n_genes), labels, **options)
    assert histogram == Histogram.of(np.full(histogram.total, 0.5))
    return spy, labels


@pytest.mark.parametrize("n_genes", [2, 3, 33])
def test_every_pair_of_different_genes_is_drawn(n_genes):
    spy, _ = spy_on(n_genes)
    assert {frozenset(pair) for pair in spy.pairs} == {
        frozenset((a, b)) for a in range(n_genes) for b in range(a)
    }


@pytest.mark.parametrize(("n_genes", "focus"), [(2, [1]), (5, [0, 1, 2, 4]), (900, [7, 800])])
def test_chosen_genes_are_in_every_pair(n_genes, focus):
    spy, _ = spy_on(n_genes, focus=focus)
    assert {row for row, _ in spy.pairs} == set(focus)
    assert all(row != column for row, column in spy.pairs)


def test_each_draw_permutes_afresh_within_strata():
    strata = np.repeat([2, 0, 1], [3, 9, 12])
    spy, labels = spy_on(40, strata=strata)
    for permuted in spy.labels:
        assert np.array_equal(np.bincount(strata, permuted), np.bincount(strata, labels))
    assert len(np.unique(spy.labels, axis=0)) > 0.95 * len(spy.labels)


def test_the_null_is_that_of_whole_permuted_scans():
    rng, score = np.random.default_rng(0), Mic3d()
    values, labels = rng.normal(size=(40, 30)).round(1), np.arange(30) % 2
    genes = score.prepare(values, 2)
    tiles = [score.score_tile(genes, None, rng.permutation(labels)) for _ in range(60)]
    whole = np.abs(np.concatenate([tile[np.triu_indices(40, 1)] for tile in tiles]))
    null = null_of(score, values, names(40), labels)
    drawn = np.repeat(lower_edges()[null.bins], null.counts)
    assert stats.wasserstein_distance(drawn, whole) < 0.05 * whole.std()


def test_the_null_follows_the_seed_but_not_order_or_names():
    rng, score = np.random.default_rng(1), Mic3d()
    values, genes = rng.poisson(3, (7, 30)).astype(float), names(7)
    labels, strata = np.arange(30) % 3, np.arange(30) // 15
    expected = null_of(score, values, genes, labels, strata)
    g, s = rng.permutation(7), rng.permutation(30)
    moved = np.exp(values[g][:, s]), genes[g], (labels[s] + 1) % 3, 1 - strata[s]
    assert null_of(score, *moved) == expected
    assert null_of(score, values, genes, labels, strata, seed=1) != expected


def test_whole_scan_permutations_follow_the_samples():
    rng = np.random.default_rng(2)
    values, labels, moved = rng.normal(size=(3, 20)), np.arange(20) % 2, rng.permutation(20)
    first = permuted_labels(Design.of(labels), 0, order=sample_order(values, labels))
    order = sample_order(values[:, moved], labels[moved])
    assert np.array_equal(permuted_labels(Design.of(labels[moved]), 0, order=order), first[moved])
    assert not np.array_equal(
        permuted_labels(Design.of(labels[moved]), 1, order=order), first[moved]
    )


def test_a_large_scan_spends_a_tenth_on_many_permutations():
    plan = Mic3d().plan_null(names(12_600), Design.of(np.arange(102) % 2))
    assert plan.n_scores / (12_600 * 12_599 / 2) == pytest.approx(0.1, rel=0.05)
    assert plan.n_draws >= 1000
    assert all(side % 16 == 0 for side in plan.tasks[0].shape)


@pytest.mark.parametrize("n_genes", [2, 5, 20])
def test_a_small_panel_of_many_samples_gets_a_small_null(n_genes):
    plan = Mic3d().plan_null(names(n_genes), Design.of(np.arange(20_000) % 2))
    assert 50 <= plan.n_scores <= 1500
    assert plan.n_draws >= 5


def test_a_faster_kernel_leaves_the_null_as_it_is():
    class Faster(Mic3d):
        def seconds_per_pair(self, n_samples, n_classes):
            return 1e-9

    design = Design.of(np.arange(2000) % 2)
    ours, theirs = (score.plan_null(names(30), design) for score in (Mic3d(), Faster()))
    assert (ours.n_draws, ours.n_scores) == (theirs.n_draws, theirs.n_scores)
