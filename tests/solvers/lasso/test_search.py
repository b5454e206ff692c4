import numpy as np
import pytest

from quiredist.solvers.lasso import search as products_search
from quiredist.solvers.lasso.search import TermSearch
from quiredist.solvers.products import FORMS, ProductDesign, pair_keys
from tests.solvers.naive_lasso import KINDS, cohort


@pytest.mark.slow
@pytest.mark.parametrize("distance", [0.05, 10])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", KINDS)
def test_screening_loses_no_term(kind, form, distance, monkeypatch):
    """650 genes in tiles of 530 cross every border of patches and tiles."""
    monkeypatch.setattr(products_search, "TILE_SIDE", 530)
    x, _ = cohort(kind, n=16, n_genes=650)
    design = ProductDesign(x, form=form, penalties=(1, 0.8, 1))
    keys = np.r_[design.listed_keys, pair_keys(*np.triu_indices(650, 1), 650)]
    residuals = np.random.default_rng(1).normal(size=(3, 16))
    residuals = residuals[0] + distance * residuals
    scores = np.abs(residuals @ design.solver_rows(keys).T)
    floors = np.quantile(scores, 0.99, axis=1) * [0.1, 0.99, 0.5]

    found, largest = TermSearch(design, None).best(residuals, floors, 300)

    np.testing.assert_allclose(largest, scores.max(axis=1), rtol=1e-10)
    for own_keys, own_scores in zip(found, scores, strict=True):
        best = np.sort(own_scores[np.searchsorted(keys, own_keys)])[-300:]
        np.testing.assert_allclose(best, np.sort(own_scores)[-300:], rtol=1e-10)


def test_spreads_past_the_cache_are_computed_again(monkeypatch):
    monkeypatch.setattr(products_search, "TILE_SIDE", 8)
    x, y = cohort()
    cached = TermSearch(ProductDesign(x), None).best(y[None], np.ones(1), 20)
    monkeypatch.setattr(products_search, "SPREAD_CACHE_BYTES", 0)
    np.testing.assert_equal(
        TermSearch(ProductDesign(x), None).best(y[None], np.ones(1), 20), cached
    )
