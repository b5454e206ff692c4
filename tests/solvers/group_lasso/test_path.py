from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from celer import GroupLasso
from scipy.special import expit, xlogy
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso

from quiredist.errors import InputError
from quiredist.solvers.group_lasso import path as group_lasso
from quiredist.solvers.group_lasso import working_set as group_working_set
from quiredist.solvers.group_lasso.path import group_lasso_path, group_lasso_stretches
from quiredist.solvers.groups import Groups

RATIOS = [1, 0.6, 0.2, 0.05]
CASES = [
    "wide",
    "tall",
    "raw scale",
    "duplicate genes",
    "constant genes",
    "identical groups",
    "nested groups",
    "one huge group",
    "single genes",
    "unweighted",
]


def problem(case="wide", seed=0):
    rng = np.random.default_rng(seed)
    n, p = (150, 25) if case == "tall" else (30, 80)
    x = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    sets = [rng.choice(p - 5, size, replace=False) for size in rng.integers(2, 20, 12)]
    if case == "raw scale":
        x = 1000 * np.exp(x)
    elif case == "duplicate genes":
        x[:, 1:10:2] = x[:, 0:10:2]
        x[:, -3:] = x[:, [0]] * [1, 1, -1]
    elif case == "constant genes":
        x[:, sets[0]] = x[:, -1:] = 0
    elif case == "identical groups":
        sets = [*sets, [], *sets]
    elif case == "nested groups":
        sets = [np.arange(size) for size in range(1, 25)]
    elif case == "one huge group":
        sets = [np.arange(p)]
    elif case == "single genes":
        sets = []
    z = (x - x.mean(axis=0)) / np.where(x.std(axis=0) > 0, x.std(axis=0), 1)
    signal = z[:, :6].sum(axis=1) + rng.normal(size=n)
    y = (signal > np.quantile(signal, 0.6)).astype(float)
    return z, y, Groups.of(sets, p, weighting="none" if case == "unweighted" else "sqrt")


def plain_gaps(z, y, groups, path, loss):
    """Duality gaps from the returned model alone, group by group."""
    gaps = []
    for alpha, w, b, norms in zip(
        path.alphas, path.weights, path.intercepts, path.group_norms, strict=True
    ):
        linear, penalty = z @ w + b, len(y) * alpha
        r = y - (expit(linear) if loss == "logistic" else linear)
        assert abs(r.mean()) < 1e-9
        scores = [np.linalg.norm(r @ z[:, g]) for g in groups] / groups.factors
        point = r * penalty / max(penalty, scores.max())
        if loss == "logistic":
            q = y - point
            primal = np.sum(np.logaddexp(0, linear) - y * linear)
            dual = -np.sum(xlogy(q, q) + xlogy(1 - q, 1 - q))
        else:
            primal, dual = r @ r / 2, point @ y - point @ point / 2
        gaps.append(1 - dual / (primal + penalty * groups.factors @ norms))
    return np.array(gaps)


@pytest.fixture(params=["newton", "descent"])
def either_solver(request, monkeypatch):
    if request.param == "descent":
        descend = group_lasso.descend
        monkeypatch.setattr(group_lasso, "LARGEST_FOR_NEWTON", 0)
        monkeypatch.setattr(group_lasso, "descend", lambda *a: descend(*a[:5], 10**5, a[6]))
        monkeypatch.delattr(group_lasso, "newton")


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_agrees_with_celer_on_the_duplicated_design(case, either_solver):
    z, y, groups = problem(case)
    path = group_lasso_path(z, y, groups, ratios=RATIOS)
    filled = groups.sizes > 0
    sizes, factors, x = groups.sizes[filled], groups.factors[filled], z[:, groups.columns]
    for i, alpha in list(enumerate(path.alphas))[1:]:
        peer = GroupLasso(sizes.tolist(), alpha, weights=factors, tol=1e-11, max_iter=1000).fit(
            x, y
        )
        norms = np.sqrt(np.add.reduceat(peer.coef_**2, groups.starts[:-1][filled]))
        theirs = np.mean((y - peer.predict(x)) ** 2) / 2 + alpha * factors @ norms
        fit = z @ path.weights[i] + path.intercepts[i]
        ours = np.mean((y - fit) ** 2) / 2 + alpha * groups.factors @ path.group_norms[i]
        assert ours == pytest.approx(theirs, rel=1e-6)
        assert np.allclose(fit, peer.predict(x), atol=1e-4)
        assert np.allclose(path.residuals[i], y - fit)
        if case != "duplicate genes":  # whose weights are not unique
            weights = np.bincount(groups.columns, peer.coef_, groups.n_columns)
            assert np.allclose(path.weights[i], weights, atol=1e-4)


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("case", CASES)
def test_reported_gaps_are_true_and_small(case, loss, either_solver):
    z, y, groups = problem(case, seed=1)
    path = group_lasso_path(z, y, groups, ratios=RATIOS, loss=loss)
    assert path.gaps.max() <= 1e-6
    assert np.allclose(plain_gaps(z, y, groups, path, loss), path.gaps, atol=1e-9)
    assert not path.weights[0].any()
    assert not path.weights[:, ~z.any(axis=0)].any()


@pytest.mark.parametrize("loss", ["squared", "logistic"])
@pytest.mark.parametrize("case", CASES)
def test_converges_from_cold_at_a_tiny_penalty(case, loss):
    z, y, groups = problem(case, seed=2)
    path = group_lasso_path(z, y, groups, ratios=[1e-4], loss=loss)
    assert plain_gaps(z, y, groups, path, loss).max() <= 1e-6


def test_logistic_weights_equal_plain_proximal_gradient():
    z, y, groups = problem("tall")
    path = group_lasso_path(z, y, groups, ratios=[0.2], loss="logistic")
    x, latent, intercept = z[:, groups.columns], np.zeros(len(groups.columns)), 0.0
    rate = 4 / np.linalg.norm(x, 2) ** 2
    thresholds = rate * len(y) * path.alphas[0] * groups.factors
    for _ in range(20_000):
        residual = y - expit(x @ latent + intercept)
        latent, intercept = latent + rate * residual @ x, intercept + rate * residual.sum()
        norms = np.sqrt(np.add.reduceat(latent**2, groups.starts[:-1]))
        latent *= np.repeat(np.maximum(1 - thresholds / norms, 0), groups.sizes)
    assert np.allclose(path.weights[0], np.bincount(groups.columns, latent), atol=1e-4)


def test_single_gene_groups_are_the_lasso():
    z, y, groups = problem("single genes")
    path = group_lasso_path(z, y, groups, alphas=[0.02])
    assert np.allclose(path.weights[0], Lasso(0.02, tol=1e-12).fit(z, y).coef_, atol=1e-5)


def test_newton_finishes_what_descent_leaves_and_needs_no_kept_kernels(monkeypatch):
    z, y, groups = problem("nested groups")
    expected = group_lasso_path(z, y, groups, ratios=RATIOS)
    monkeypatch.setattr(group_lasso, "LARGEST_FOR_NEWTON", 0)
    monkeypatch.setattr(group_working_set, "KERNEL_BYTES", 0)
    found = group_lasso_path(z, y, groups, ratios=RATIOS)
    assert np.allclose(found.weights, expected.weights, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_many_samples_in_stretches_reach_the_solutions_of_newton_alone(loss, monkeypatch):
    """Heavy tails make 16-bit columns coarse, and the classes nearly separate."""
    rng = np.random.default_rng(3)
    x = np.exp(2 * rng.normal(size=(400, 500)) + rng.normal(size=(400, 1)))
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    y = (np.log(x[:, :8]).sum(axis=1) > 2).astype(float)
    groups = Groups.of([rng.choice(500, 30) for _ in range(40)], 500)
    stretches = [np.array([0.7, 0.4]), np.array([0.1]), np.array([0.05, 0.02])]
    paths = list(group_lasso_stretches(z, y, groups, stretches, loss))
    assert max(plain_gaps(z, y, groups, path, loss).max() for path in paths) <= 1e-6
    monkeypatch.setattr(group_lasso, "LARGEST_FOR_NEWTON", 1000)
    whole = group_lasso_path(z, y, groups, ratios=np.concatenate(stretches), loss=loss)
    assert np.allclose(np.vstack([path.residuals for path in paths]), whole.residuals, atol=1e-4)


def test_order_of_penalties_memory_layout_and_threads_change_nothing():
    z, y, groups = problem()
    path = group_lasso_path(z, y, groups, ratios=RATIOS)
    with ThreadPoolExecutor(2) as pool:
        inputs = [z, np.asfortranarray(z)] * 2
        for other in pool.map(
            lambda z: group_lasso_path(z, y, groups, alphas=path.alphas[::-1]), inputs
        ):
            assert np.allclose(other.weights[::-1], path.weights, atol=1e-10)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_units_of_y_do_not_matter(scale, either_solver):
    z, y, groups = problem()
    expected = group_lasso_path(z, y, groups, ratios=RATIOS).weights
    assert np.allclose(
        group_lasso_path(z, y * scale, groups, ratios=RATIOS).weights / scale, expected, atol=1e-5
    )


def test_with_nothing_to_fit_the_model_is_the_mean():
    z, y, groups = problem()
    none = Groups.of([], z.shape[1], singletons=False)
    for data in [
        (z, np.full(len(y), 0.1), groups),
        (0 * z, y, groups),
        (z, y, none),
        (z[:, :0], y, Groups.of([], 0)),
    ]:
        path = group_lasso_path(*data, ratios=RATIOS)
        assert path.alpha_max == 0
        assert not path.weights.any()
        assert np.allclose(path.intercepts, data[1].mean())


def test_warns_when_it_stops_short(monkeypatch):
    monkeypatch.setattr(group_lasso, "MAX_ROUNDS", 1)
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        path = group_lasso_path(*problem("single genes"), ratios=[0.1])
    assert path.gaps[0] > 1e-6


def test_bad_input_is_refused():
    z, y, groups = problem()
    holed = z.copy()
    holed[3, 70] = np.nan
    for data, options, message in [
        ((z, y), {"alphas": [1], "ratios": [1]}, "not both"),
        ((z, y), {"alphas": [0.1, 0]}, "positive"),
        ((z, y), {"loss": "hinge"}, "squared"),
        ((z, 0 * y), {"loss": "logistic"}, "two classes"),
        ((z[:, 1:], y), {}, "80 columns"),
        ((z, y * np.nan), {}, "missing"),
        ((holed, y), {}, "missing"),
    ]:
        with pytest.raises(InputError, match=message):
            group_lasso_path(*data, groups, **options)
