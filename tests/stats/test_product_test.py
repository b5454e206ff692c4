import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import chi2

from quiredist.cohort.design import Design
from quiredist.stats.product_test import product_p_value, unexplained_variance


def genes_and_class(seed, n=200, product=0.0):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, n))
    y = (rng.random(n) < expit(3 * a + 2 * b - 3 + product * a * b)).astype(int)
    return 7 + np.column_stack([a, b]), y


def p_value(genes, y, **groupings):
    design = Design.of(y, **groupings)
    codes = design.stratum_of, design.patient_of
    return product_p_value(genes.prod(axis=1), genes, y.astype(float), *codes)


@pytest.mark.parametrize("n_strata", [1, 3])
@pytest.mark.parametrize("product", [0, 1.5])
def test_it_is_the_likelihood_ratio_of_logistic_regression(product, n_strata):
    (genes, y), strata = genes_and_class(0, product=product), np.arange(200) % n_strata
    terms = np.column_stack([np.eye(n_strata)[strata], genes, genes.prod(axis=1)])
    full, without = (sm.Logit(y, each).fit(disp=0).llf for each in (terms, terms[:, :-1]))
    statistic = 2 * (full - without) * (200 - n_strata) / 199
    assert p_value(genes, y, strata=strata) == pytest.approx(chi2.sf(statistic, 1), rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("copies", [1, 4])
def test_strong_genes_and_repeated_patients_fake_no_product(copies):
    rows = np.tile(np.arange(200), copies)
    cohorts = map(genes_and_class, range(200))
    p = np.array([p_value(genes[rows], y[rows], patients=rows) for genes, y in cohorts])
    assert 0.01 < (p < 0.05).mean() < 0.09


def test_genes_that_separate_the_classes_leave_nothing_to_explain():
    genes, _ = genes_and_class(0)
    assert p_value(genes, (genes[:, 0] > 7).astype(int)) > 0.99


def test_unexplained_variance():
    genes, _ = genes_and_class(0)
    product = genes.prod(axis=1)
    expected = 1 - sm.OLS(product, sm.add_constant(genes)).fit().rsquared
    assert unexplained_variance(product, genes) == pytest.approx(expected)
