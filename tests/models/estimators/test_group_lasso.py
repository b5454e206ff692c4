import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import quiredist as qd

GENES = list("ABCDEFGH")
SETS = {"first": ["A", "B", "C"], "second": ["C", "D"], "third": ["E", "F", "unmeasured"]}
POSITIONS = [[0, 1, 2], [2, 3], [4, 5]]


@pytest.fixture
def cohort():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(80, 8))
    y = 3 + z @ [1, -1, 1, 0, 0, 0, 0, 0.8] + 0.1 * rng.normal(size=80)
    return pd.DataFrame(7 + z * np.geomspace(0.1, 1000, 8), columns=GENES), y


@pytest.mark.slow
@parametrize_with_checks([qd.OverlappingGroupLasso(), qd.OverlappingGroupLasso([[0]])])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_selects_a_union_of_groups_and_names_them(cohort):
    x, y = cohort
    model = qd.OverlappingGroupLasso(SETS).fit(x, y)
    assert model.groups_["group"].tolist() == ["first", "H"]
    assert model.groups_["genes"].tolist() == [["A", "B", "C"], ["H"]]
    assert np.flatnonzero(model.coef_).tolist() == [0, 1, 2, 7]
    assert np.allclose(model.standardised_coef_, model.coef_ * x.std(ddof=0))
    assert model.score(x, y) > 0.95
    assert model.dual_gap_ <= 1e-6


def test_every_way_to_give_groups_is_the_same_model(cohort, tmp_path):
    x, y = cohort
    gmt = tmp_path / "sets.gmt"
    gmt.write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in SETS.items()))
    entrez = [7157, 1, 5, 2, 672, 3, 4, 9]
    expected = qd.OverlappingGroupLasso(SETS).fit(x, y).coef_
    for groups, data in [
        (list(SETS.values()), x),
        (gmt, x),
        (POSITIONS, x),
        (POSITIONS, x.to_numpy()),
        (POSITIONS, pd.DataFrame(x.to_numpy())),
        ([[entrez[j] for j in group] for group in POSITIONS], x.set_axis(entrez, axis=1)),
    ]:
        assert np.allclose(qd.OverlappingGroupLasso(groups).fit(data, y).coef_, expected)


def test_without_groups_it_is_the_lasso_on_standardised_genes(cohort):
    x, y = cohort
    lasso = make_pipeline(StandardScaler(), Lasso(0.1, tol=1e-12)).fit(x, y)
    assert np.allclose(qd.OverlappingGroupLasso().fit(x, y).predict(x), lasso.predict(x), atol=1e-4)


def test_ungrouped_and_constant_genes_can_get_no_weight(cohort):
    x, y = cohort
    model = qd.OverlappingGroupLasso(SETS, singletons=False).fit(x.assign(B=0.1), y)
    assert model.coef_[0] != 0
    assert model.coef_[1] == model.coef_[7] == 0


def test_nothing_is_selected_from_alpha_max_up(cohort):
    x, y = cohort
    largest = qd.OverlappingGroupLasso(SETS).fit(x, y).alpha_max_
    assert qd.OverlappingGroupLasso(SETS, largest).fit(x, y).groups_.empty
    assert len(qd.OverlappingGroupLasso(SETS, 0.999 * largest).fit(x, y).groups_) == 1


def test_is_tuned_in_a_pipeline(cohort):
    scaler = StandardScaler().set_output(transform="pandas")
    pipeline = make_pipeline(scaler, qd.OverlappingGroupLasso(SETS))
    search = GridSearchCV(pipeline, {"overlappinggrouplasso__alpha": [10, 0.01]}).fit(*cohort)
    assert search.best_params_ == {"overlappinggrouplasso__alpha": 0.01}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": [["TP53"]]}, "'TP53'.*'A'"),
        ({"groups": [[0, 8]]}, "8"),
        ({"groups": [0, 0, 1]}, "one list for each group"),
        ({"alpha": 0}, "positive"),
        ({"weighting": "size"}, "sqrt"),
    ],
)
def test_mistakes_are_named(cohort, options, message):
    with pytest.raises(qd.InputError, match=message):
        qd.OverlappingGroupLasso(**options).fit(*cohort)
