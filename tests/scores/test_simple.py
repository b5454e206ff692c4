from itertools import combinations

import numpy as np
import pytest
from scipy.stats import ttest_ind

from quiredist.errors import InputError
from quiredist.scores.catalogue import SCORES, find_score
from quiredist.scores.null import Draws
from quiredist.stats.histogram import Histogram
from quiredist.stats.significance import Significance
from tests.scores.naive_simple import NAIVE

ANY_CLASSES = ["binary", "tsg"]


def tile(name, rows, columns, labels):
    score, n_classes = find_score(name), labels.max() + 1
    others = None if columns is None else score.prepare(columns, n_classes)
    return score.score_tile(score.prepare(rows, n_classes), others, labels)


def awkward_genes(sizes):
    rng = np.random.default_rng(sum(sizes))
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    n = len(labels)
    tied = rng.integers(-2, 3, (3, n))
    sparse = rng.poisson(3, n) * (rng.random(n) < 0.3)
    constants = np.zeros(n), np.full(n, 0.5)
    genes = [*tied, tied[0], -tied[1], sparse, -sparse, *constants, labels, rng.normal(size=n)]
    return np.array(genes, float), labels


def test_every_score_has_a_naive_version():
    assert set(SCORES) == {"mic3d", "interaction", *NAIVE}  # those two have tests of their own


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "sizes"),
    [(name, sizes) for name in NAIVE for sizes in [(2, 3), (1, 8), (32, 32), (110, 21)]]
    + [(name, (20, 7, 40, 3)) for name in ANY_CLASSES],
)
def test_equals_brute_force_with_ties_and_constant_genes(name, sizes):
    values, labels = awkward_genes(sizes)
    expected = [NAIVE[name](a, b, labels) for a, b in combinations(values, 2)]
    found = tile(name, values, None, labels)[np.triu_indices(len(values), 1)]
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("name", NAIVE)
def test_a_pair_has_the_same_bits_wherever_it_falls(name):
    rng = np.random.default_rng(0)
    values, labels = rng.lognormal(size=(150, 71)), rng.integers(2, size=71)
    whole = tile(name, values, values, labels)
    assert np.array_equal(whole, whole.T)
    assert np.array_equal(np.triu(tile(name, values, None, labels), 1), np.triu(whole, 1))
    rows, columns = rng.permutation(150)[:7], rng.permutation(150)[:37]
    part = tile(name, values[rows], values[columns], labels)
    assert np.array_equal(part, whole[np.ix_(rows, columns)])


def test_t_is_students_and_survives_a_large_mean():
    rng = np.random.default_rng(0)
    values, labels = rng.integers(1000, size=(2, 40)).astype(float), np.arange(40) // 30
    z = values.sum(axis=0)
    expected = abs(ttest_ind(z[labels == 0], z[labels == 1]).statistic)
    assert tile("sum", values + 1e11, None, labels)[0, 1] == pytest.approx(expected, rel=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAIVE)
def test_the_null_tail_is_no_lighter_than_chance_with_a_small_class(name):
    """A null of 20,000 scores has to foresee the tail of a million others, on skewed counts."""
    rng, score = np.random.default_rng(0), find_score(name)
    labels = (np.arange(60) < 8).astype(int)

    def chance_scores(side):
        means = rng.lognormal(size=(2, side, 1))
        return np.abs(tile(name, *rng.poisson(means, (2, side, 60)), labels))

    null = Histogram.of(np.concatenate([chance_scores(10) for _ in range(200)]))
    significance = Significance(null, null, chi_squared=score.chi_squared(labels))
    p_values = significance.p_values([chance_scores(100) for _ in range(100)])
    assert np.mean(p_values < 1e-4) < 2e-4
    assert np.mean(p_values < 0.05) == pytest.approx(0.05, abs=0.015)


def test_rounding_is_no_signal():
    labels = np.arange(40) % 2
    gene = np.random.default_rng(0).random(40) + 1000 * labels
    assert tile("diff", np.array([gene, gene + 0.1]), None, labels)[0, 1] == 0


@pytest.mark.parametrize("name", sorted(set(NAIVE) - set(ANY_CLASSES)))
def test_two_class_scores_refuse_more(name):
    values, labels = awkward_genes((5, 5, 5))
    with pytest.raises(InputError, match=f"{name} score needs two classes.*--positive"):
        tile(name, values, None, labels)


@pytest.mark.parametrize("name", NAIVE)
def test_draws_are_the_tiles_of_their_labelings(name):
    rng = np.random.default_rng(0)
    values, labels = awkward_genes((20, 13))
    blocks = [
        Draws(*np.split(rng.permutation(len(values))[:8], [3]), [*rng.permuted(orders, axis=1)])
        for orders in ([labels] * 4, [labels])
    ]
    tiles = [tile(name, values[a], values[b], y) for a, b, labelings in blocks for y in labelings]
    assert np.array_equal(find_score(name).score_draws(values, blocks), np.concatenate(tiles))


@pytest.mark.slow
@pytest.mark.parametrize("n", [812, 813, 2000])
def test_absdiff_does_not_overflow_on_its_largest_sums(n):
    gene, labels = np.arange(n) + 0.0, np.arange(n) > n - 4
    values = np.array([gene, -gene])
    expected = NAIVE["absdiff"](*values, labels)
    assert tile("absdiff", values, None, labels.astype(int))[0, 1] == pytest.approx(expected)
