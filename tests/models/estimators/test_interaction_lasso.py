import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LassoLars
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import quiredist as qd
from quiredist.solvers.lasso import search as products_search
from tests.solvers.naive_lasso import all_pairs, built, cohort


def test_passes_the_estimator_checks():
    results = check_estimator(qd.InteractionLasso(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_predicts_new_samples_as_the_lasso_on_the_built_design_does():
    x, y = cohort()
    model = qd.InteractionLasso(0.02).fit(x[:40], y[:40])
    peer = LassoLars(0.02).fit(built(x[:40], all_pairs(24), "raw"), y[:40])
    expected = peer.predict(built(x[:40], all_pairs(24), "raw", x[40:]))
    np.testing.assert_allclose(model.predict(x[40:]), expected, atol=1e-8)
    assert model.dual_gap_ <= 1e-8


def test_a_search_finds_the_planted_terms_and_names_them():
    x = pd.DataFrame(cohort(n=80)[0]).add_prefix("G")
    y = 4 * (x.G3 - x.G3.mean()) * (x.G9 - x.G9.mean()) + x.G5
    grid = {"form": ["raw", "centred"], "alpha": [0.05, 0.5]}
    terms = GridSearchCV(qd.InteractionLasso(), grid, cv=3).fit(x, y).best_estimator_.terms_
    assert terms.kind.tolist() == ["product", "gene"]
    assert terms.gene_a.tolist() == ["G3", "G5"]
    assert terms.gene_b[0] == "G9"
    assert pd.isna(terms.gene_b[1])


def test_a_clone_fits_on_the_same_cluster(dask_client, monkeypatch):
    monkeypatch.setattr(products_search, "TILE_SIDE", 16)
    x, y = cohort()
    model = clone(qd.InteractionLasso(client=dask_client)).fit(x, y)
    assert model.client is dask_client
    np.testing.assert_array_equal(model.coef_, qd.InteractionLasso().fit(x, y).coef_)


def test_a_penalty_of_zero_is_refused():
    with pytest.raises(qd.InputError, match="positive"):
        qd.InteractionLasso(0).fit(*cohort())
