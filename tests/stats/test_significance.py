import numpy as np
import pytest
from scipy import stats

from quiredist.stats.histogram import Histogram
from quiredist.stats.significance import Significance, family_p_values


def significance(observed, null, redundant=False, **options):
    histogram = Histogram.of(observed, redundant=redundant)
    return Significance(histogram, Histogram.of(null), redundant=redundant, **options)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("law", "chi_squared"),
    [
        (stats.expon(), None),
        (stats.gumbel_r(0.25, 0.02), None),
        (stats.chi2(3), None),
        (stats.halfnorm(), np.square),
    ],
)
def test_p_values_follow_a_known_null_far_beyond_its_draws(law, chi_squared, rng):
    truth = np.array([0.5, 0.05, 1e-3, 1e-6, 1e-8])
    null = law.rvs(100_000, random_state=rng)
    ratios = significance(null, null, chi_squared=chi_squared).p_values(law.isf(truth)) / truth
    np.testing.assert_allclose(ratios[:2], 1, atol=0.05)
    assert ((ratios > 0.4) & (ratios < 10)).all()


def test_q_values_are_benjamini_hochberg_over_all_pairs(rng):
    observed = np.concatenate([rng.exponential(size=5000), 5 + rng.exponential(3, 100), [0, -1]])
    result = significance(observed, rng.exponential(size=50_000))
    expected = stats.false_discovery_control(result.p_values(observed))
    np.testing.assert_allclose(result.q_values(observed), expected)
    assert result.n_significant() == np.sum(expected < 0.05) > 30


def test_p_values_never_rise_with_the_score_nor_reach_zero(rng):
    null = np.append(rng.exponential(size=3000).round(1), 40)
    p = significance(null, null).p_values(np.linspace(-1, 1e4, 100_000))
    assert (np.diff(p) <= 0).all()
    assert p[0] == 1
    assert p[-1] > 0


def test_a_score_that_the_null_reached_is_no_rarer_than_it_was_there(rng):
    null = np.concatenate([rng.uniform(0.1, 0.5, 9950), np.ones(50)])
    assert significance([1.0], null).p_values([1.0]) >= 50 / 10_000


def test_a_null_of_few_values_is_not_extrapolated():
    null = np.repeat([0.1, 0.3, 0.5], [600, 300, 99])
    p = significance([1.0], null).p_values([0.3, 0.5, 1.0])
    np.testing.assert_allclose(p, [0.4, 0.1, 0.001])


def test_no_p_value_is_below_the_share_of_one_labelling(rng):
    result = significance([30.0], rng.exponential(size=5000), smallest_p=1 / 924)
    assert result.p_values([30.0]) == 1 / 924


def test_redundancy_needs_a_magnitude_beyond_chance(rng):
    null = rng.gumbel(0.25, 0.02, 20_000)
    scores = [0.9, 0.0, -0.01, -0.9]
    result = significance(scores, null, redundant=True)
    assert result.p_values(scores)[:3].tolist() == [1, 1, 1]
    assert result.n_significant() == 1
    assert significance(scores, null).p_values([-0.9]) == 1


def test_chance_score_is_the_null_median(rng):
    null = rng.gumbel(0.25, 0.02, 20_000)
    assert significance(null, null).chance_score == pytest.approx(np.median(null), rel=0.003)


def test_family_p_values_count_the_scans_that_did_as_well():
    extremes = np.array([0.3, 0.4, 0.5])
    scores = np.array([0.6, 0.5 + 1e-16, 0.35, 0.0])
    expected = [0.25, 0.5, 0.75, 1]
    assert family_p_values(scores, extremes).tolist() == expected
    assert family_p_values(-scores, -extremes, redundant=True).tolist() == expected
    assert family_p_values([0.2], extremes, redundant=True) == 1
