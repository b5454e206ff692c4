import numpy as np
import pytest

from quiredist.cohort.simulate import PATTERNS, simulate
from quiredist.errors import InputError


def test_planted_patterns_decide_the_class():
    cohort, pairs, _ = simulate(2000, 20, noise=0)
    expression, is_case = cohort["expression"], cohort["class"].values == "case"
    scaled = (expression - expression.mean("sample")) / expression.std("sample")
    assert [pair.pattern for pair in pairs] == list(PATTERNS)
    for gene_a, gene_b, pattern in pairs:
        a, b = (scaled.sel(gene=gene).values for gene in (gene_a, gene_b))
        values = PATTERNS[pattern](a, b)
        assert np.mean((values > np.median(values)) == is_case) > 0.93


def test_only_differential_genes_have_a_large_class_effect():
    cohort, _, differential = simulate(400, 50, n_differential=3)
    means = cohort["expression"].groupby("class").mean()
    shift = (means.sel({"class": "case"}) - means.sel({"class": "control"})).to_series()
    assert shift[shift > 0.65].index.tolist() == differential


def test_genes_are_coexpressed_and_share_the_sample_factor():
    plain, shared = (
        np.corrcoef(simulate(300, 100, sample_factor=factor).cohort["expression"].values.T)
        for factor in (0, 1)
    )
    assert np.mean(np.abs(plain) > 0.35) > 0.15
    assert abs(plain.mean()) < 0.05
    assert shared.mean() == pytest.approx(0.5, abs=0.1)


def test_the_seed_decides_everything():
    assert simulate(20, 10).cohort.identical(simulate(20, 10).cohort)
    assert not simulate(20, 10).cohort.identical(simulate(20, 10, seed=1).cohort)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"patterns": ["and"]}, "xor, difference"), ({"n_genes": 5}, "6 genes")],
)
def test_impossible_requests_are_named(options, message):
    with pytest.raises(InputError, match=message):
        simulate(**options)
