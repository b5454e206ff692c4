import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import quiredist as qd
from quiredist.models.methods.catalogue import SETTINGS, find_method


@pytest.mark.slow
@parametrize_with_checks([qd.QuireClassifier(form="centred")])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.fixture
def data():
    z = np.random.default_rng(0).normal(size=(120, 12))
    frame = pd.DataFrame(7 + z / 2, columns=list("ABCDEFGHIJKL"))
    return frame, np.where(z[:, 0] * z[:, 1] > 0, "ill", "well")


def test_defaults_are_those_of_the_quire_method():
    params = qd.QuireClassifier().get_params()
    settings = {key: value for key, value in params.items() if key in SETTINGS}
    assert {"m", "form", "loss"} <= set(settings)
    assert find_method("quire", settings) == find_method("quire")


def test_names_files_and_positions_give_one_model(data, tmp_path):
    frame, y = data
    (tmp_path / "sets.gmt").write_text("one\t\tA\tB\tC\ntwo\t\tC\tD\n")
    (tmp_path / "edges.tsv").write_text("A\tB\nC\tD\n")
    by_name = qd.QuireClassifier(tmp_path / "sets.gmt", tmp_path / "edges.tsv", m=3).fit(frame, y)
    by_place = qd.QuireClassifier([[0, 1, 2], [2, 3]], [(0, 1), (2, 3)], m=3).fit(frame.values, y)
    assert by_name.terms_.iloc[0, :3].tolist() == ["edge", "A", "B"]
    assert by_name.selected_groups_.query("stage == 'edges'")["in_model"].iloc[0] == "A*B"
    np.testing.assert_allclose(by_name.predict_proba(frame), by_place.predict_proba(frame.values))
    table = qd.predict(by_name, frame.iloc[:, ::-1])
    np.testing.assert_allclose(table["score"], by_name.decision_function(frame))
    assert table["prediction"].tolist() == by_name.predict(frame).tolist()


def test_in_a_pipeline_with_patients(data):
    frame, y = data
    pipeline = make_pipeline(StandardScaler(), qd.QuireClassifier())
    patients = {"quireclassifier__patients": np.arange(120) // 2}
    assert cross_val_score(pipeline, frame, y, cv=2, scoring="roc_auc", params=patients).min() > 0.9


def test_twins_in_different_inner_folds_would_make_noise_look_certain():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(40, 60)).repeat(3, axis=0), np.arange(120) // 3 % 2
    leaky = qd.QuireClassifier().fit(x, y)
    honest = qd.QuireClassifier().fit(x, y, patients=np.arange(120) // 3)
    assert roc_auc_score(y, leaky.model_.parts[0].inner_scores) > 0.95
    assert roc_auc_score(y, honest.model_.parts[0].inner_scores) < 0.8
