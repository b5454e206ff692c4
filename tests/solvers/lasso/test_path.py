import numpy as np
import pytest
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, LassoLars, LogisticRegression

import quiredist as qd
from quiredist.errors import InputError
from quiredist.solvers.lasso.path import lasso_path
from quiredist.solvers.products import FORMS, ProductDesign
from tests.solvers.naive_lasso import KINDS, all_pairs, built, cohort, spread_out

RATIOS = np.geomspace(1, 0.002, 25)


def assert_optimal(path, x, y, pairs, form, loss="squared", factors=1.0):
    """The optimality conditions on the built design, which prove a solution whatever found it."""
    columns, weights = built(x, pairs, form), spread_out(path, pairs)
    scores = weights @ columns.T + path.intercepts[:, None]
    np.testing.assert_allclose(path.predict(x), scores.T, atol=1e-8)
    residuals = y - (expit(scores) if loss == "logistic" else scores)
    gradients = residuals @ columns / (len(y) * path.alphas[:, None] * factors)
    assert np.abs(gradients).max() <= 1 + 1e-7
    np.testing.assert_allclose(gradients[weights != 0], np.sign(weights[weights != 0]), atol=1e-7)
    np.testing.assert_allclose(residuals.mean(axis=1), 0, atol=1e-9)
    assert path.gaps.max() <= 1e-8


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "n_genes"), [(14, 40), (120, 9)])
def test_paths_are_optimal(n, n_genes, kind, form, loss):
    x, y = cohort(kind, n, n_genes)
    path = lasso_path(ProductDesign(x, form=form), y, ratios=RATIOS, loss=loss)
    assert_optimal(path, x, y, all_pairs(n_genes), form, loss)
    assert not path.weights[0].any()
    assert path.weights[1].any()


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["log", "raw", "twins"])
@pytest.mark.parametrize(("n", "n_genes"), [(40, 16), (150, 8)])
def test_fits_agree_with_scikit_learn_and_celer(n, n_genes, kind, form):
    celer = pytest.importorskip("celer")
    x, y = cohort(kind, n, n_genes)
    columns = built(x, all_pairs(n_genes), form)
    path = lasso_path(ProductDesign(x, form=form), y, ratios=[0.1])
    alpha = path.alphas[0]
    for peer in (
        Lasso(alpha, tol=1e-11, max_iter=10**6),
        celer.Lasso(alpha, tol=1e-11, max_epochs=10**6),
    ):
        peer.fit(columns, y)
        np.testing.assert_allclose(path.predict(x)[:, 0], peer.predict(columns), atol=1e-5)
        assert np.abs(path.weights).sum() == pytest.approx(np.abs(peer.coef_).sum(), rel=1e-5)


def test_unique_weights_equal_those_of_lars():
    x, y = cohort(n_genes=40)
    pairs = all_pairs(40)
    path = lasso_path(ProductDesign(x), y, ratios=[0.01])
    peer = LassoLars(path.alphas[0]).fit(built(x, pairs, "raw"), y)
    np.testing.assert_allclose(spread_out(path, pairs)[0], peer.coef_, atol=1e-8)


def test_logistic_weights_equal_those_of_scikit_learn():
    x, y = cohort("centred", n=80, n_genes=6)
    pairs = all_pairs(6)
    path = lasso_path(ProductDesign(x, form="centred"), 2 * y - 1, alphas=[0.03], loss="logistic")
    peer = LogisticRegression(solver="saga", tol=1e-11, max_iter=10**5)
    # From scikit-learn 1.10 on, alpha replaces 1/C.
    peer.set_params(
        **{"alpha": 80 * 0.03} if "alpha" in peer.get_params() else {"C": 1 / (80 * 0.03)}
    )
    # Before scikit-learn 1.8 the ratio counts only under this penalty.
    older = {"penalty": "elasticnet"} if peer.get_params().get("penalty") == "l2" else {}
    peer.set_params(l1_ratio=1, random_state=0, **older).fit(built(x, pairs, "centred"), y)
    np.testing.assert_allclose(spread_out(path, pairs), peer.coef_, atol=1e-7)
    np.testing.assert_allclose(path.intercepts, peer.intercept_, atol=1e-7)


@pytest.mark.parametrize("penalties", [(1, 1, 1), (0.5, 2, 1), (2, 0.7, 1.3)])
@pytest.mark.parametrize(("genes", "products"), [(True, True), (True, False), (False, True)])
def test_each_kind_of_term_has_its_penalty(penalties, genes, products):
    x, y = cohort("centred")
    edges = [(0, 1), (2, 20), (15, 23), (3, 4)]
    factors = {
        pair: penalties[pair[1] >= 0]
        for pair in all_pairs(8)
        if (products if pair[1] >= 0 else genes)
    }
    factors |= {edge: min(penalties[2], factors.get(edge, np.inf)) for edge in edges}
    design = ProductDesign(
        x, n_paired=8, edges=edges, penalties=penalties, genes=genes, products=products
    )
    path = lasso_path(design, y, ratios=RATIOS)
    assert_optimal(path, x, y, list(factors), "raw", factors=np.array(list(factors.values())))


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_of_identical_genes_the_first_gets_the_weight(loss):
    x, y = cohort()
    path = lasso_path(ProductDesign(np.hstack([x, 3 * x, -x]), products=False), y, loss=loss)
    alone = lasso_path(ProductDesign(x, products=False), y, loss=loss)
    np.testing.assert_array_equal(path.terms.pairs, alone.terms.pairs)
    np.testing.assert_allclose(path.weights, alone.weights, atol=1e-7)


def test_penalties_may_come_in_any_order_and_repeat():
    x, y = cohort()
    path = lasso_path(ProductDesign(x), y, alphas=[0.01, 9, 0.1, 0.01])
    assert path.alphas.tolist() == [0.01, 9, 0.1, 0.01]
    assert_optimal(path, x, y, all_pairs(24), "raw")


@pytest.mark.parametrize(("unit", "outcome_unit"), [(1e-30, 1e40), (1e30, 1e-40)])
def test_units_do_not_matter(unit, outcome_unit):
    x, y = cohort()
    plain = lasso_path(ProductDesign(x), y, ratios=RATIOS)
    scaled = lasso_path(ProductDesign(x * unit), y * outcome_unit, ratios=RATIOS)
    np.testing.assert_allclose(scaled.weights / outcome_unit, plain.weights, atol=1e-8)


@pytest.mark.parametrize("nothing", ["outcome", "genes", "terms"])
def test_with_nothing_to_learn_the_mean_is_predicted(nothing):
    x, y = cohort()
    y = np.full(len(y), 0.1) if nothing == "outcome" else y
    x = np.full_like(x, 0.1) if nothing == "genes" else x
    path = lasso_path(ProductDesign(x, n_paired=0 if nothing == "terms" else None), y)
    assert (path.alpha_max, len(path.terms)) == (0, 0)
    np.testing.assert_allclose(path.predict(x), y.mean())


def test_stopping_early_warns_and_the_gap_bounds_the_error():
    x, y = cohort("centred", n_genes=300)
    design = ProductDesign(x, form="centred")
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        early = lasso_path(design, y, ratios=[0.41], max_passes=1)
    objectives = [
        np.mean((y - path.predict(x)[:, 0]) ** 2) / 2 + path.alphas[0] * abs(path.weights).sum()
        for path in (early, lasso_path(design, y, ratios=[0.41]))
    ]
    assert 0 < 1 - objectives[1] / objectives[0] <= early.gaps[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alphas": [0]}, "positive"),
        ({"ratios": []}, "positive"),
        ({"alphas": [1], "ratios": [1]}, "not both"),
        ({"loss": "hinge"}, "'squared' or 'logistic'"),
        ({"y": np.arange(50), "loss": "logistic"}, "two classes"),
        ({"y": np.full(50, np.nan)}, "finite"),
        ({"y": np.ones(49)}, "50 samples"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    x, y = cohort()
    with pytest.raises(InputError, match=message):
        lasso_path(ProductDesign(x), **{"y": y} | options)


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_real_counts_converge(real_data, form):
    folder = real_data / "cohorts" / "cervical_mirna_counts"
    data = qd.read(folder / "expression.tsv.gz", samples=folder / "samples.tsv")
    x, y = data["expression"].values[:, :150], (data["class"].values == "normal").astype(float)
    path = lasso_path(ProductDesign(x, form=form), y)
    assert_optimal(path, x.astype(float), y, all_pairs(150), form)
