import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import SVC

import quiredist as qd
from quiredist.cohort.design import Design
from quiredist.cohort.simulate import simulate
from quiredist.engine.launch import open_runner
from quiredist.errors import InputError
from quiredist.knowledge.matching import match_knowledge
from quiredist.models.methods import forward_selection
from quiredist.models.methods import scans as pair_search
from quiredist.models.methods.catalogue import find_method
from quiredist.models.methods.forward_selection import accuracy_curve
from quiredist.models.model_file import from_json, to_json
from quiredist.models.training import Training
from quiredist.options.shared import Steps
from quiredist.solvers import svc


def training_of(x, y, **options):
    genes = [f"g{g:04}" for g in range(x.shape[1])]
    return Training(
        x,
        Design.of(y, patients=options.pop("patients", None)),
        genes,
        match_knowledge(genes, None, None),
        steps=Steps(missing=options.pop("missing", "stop")),
        **options,
    )


def arrays(cohort):
    return cohort["expression"].values, (cohort["class"].values == "case").astype(int)


@pytest.fixture
def runner():
    with open_runner(1) as opened:
        yield opened


@pytest.fixture(scope="module")
def cohort():
    return simulate(60, 20, patterns=["xor"], n_differential=3, effect=0.8).cohort


@pytest.mark.parametrize("cost", [0.1, 1, 30])
def test_the_curve_equals_scikit_learns_cross_validation(cohort, cost, monkeypatch):
    x, y = arrays(cohort)
    x, y = x[y + np.arange(60) % 3 > 0], y[y + np.arange(60) % 3 > 0]  # unequal classes
    z, fold_of = zscore(x[:, :12]), np.arange(len(y)) % 5
    machine, folds = SVC(C=cost, gamma="auto", tol=1e-6), PredefinedSplit(fold_of)
    expected = [
        np.mean(cross_val_predict(machine, z[:, :w], y, cv=folds) == y) for w in range(1, 13)
    ]
    np.testing.assert_allclose(accuracy_curve(z, y, fold_of, cost), expected, atol=1.1 / len(y))
    monkeypatch.setattr(svc, "TOLERANCE", 1e-6)
    np.testing.assert_allclose(accuracy_curve(z, y, fold_of, cost), expected)


@pytest.mark.parametrize("first", [0, 1])
def test_a_fold_that_learns_from_one_class_names_that_class(first):
    y = np.array([first] * 3 + [1 - first])
    assert accuracy_curve(np.arange(4.0)[:, None], y, np.array([0, 0, 0, 1]), 1) == [0]


def test_the_combined_model_is_one_svc_on_the_union_and_shares_its_scans(
    cohort, runner, monkeypatch
):
    scans, search = [], pair_search.search_pairs
    monkeypatch.setattr(
        pair_search, "search_pairs", lambda *a, **k: scans.append(1) or search(*a, **k)
    )
    x, y = arrays(cohort)
    training = training_of(x, y, runner=runner)
    bare = find_method("combined-svc:uncalibrated")
    model = bare.fit(training)
    assert len(scans) == bare.n_scans == 1
    mic, synergy = (find_method(f"{n}-svc").fit(training).used_genes for n in ("mic", "synergy"))
    assert len(scans) == find_method("synergy-svc").n_scans
    np.testing.assert_array_equal(model.used_genes, np.union1d(mic, synergy))
    z = zscore(x[:, model.used_genes])
    expected = SVC(gamma="auto", tol=1e-6).fit(z, y).decision_function(z)
    np.testing.assert_allclose(model.scores(x)[:, 1], expected, atol=1e-4)


def test_the_smallest_model_wins_a_draw_and_patients_stay_together(cohort, monkeypatch):
    def curve(z, y, fold_of, cost):
        assert len(set(fold_of)) == 10
        np.testing.assert_array_equal(fold_of[::2], fold_of[1::2])
        return np.array([0.5, 0.7, 0.9, 0.8, 0.9])

    monkeypatch.setattr(forward_selection, "accuracy_curve", curve)
    training = training_of(*arrays(cohort), patients=np.arange(60) // 2)
    assert find_method("mic-svc").fit(training).size == 3


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_only_synergy_finds_an_xor_pair(seed):
    x, y = arrays(simulate(400, 200, patterns=["xor"], seed=seed).cohort)
    training = training_of(x[:120], y[:120])
    synergy, mrmr = (
        roc_auc_score(y[120:], find_method(name).fit(training).scores(x[120:])[:, 1])
        for name in ("synergy-svc", "mrmr-svc:max_genes=20")
    )
    assert synergy > 0.9
    assert mrmr < 0.65


def test_noise_gives_a_high_curve_but_modest_probabilities():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(260, 1000)), np.arange(260) % 2
    training, method = training_of(x[:60], y[:60]), find_method("rfe-svc:max_genes=40")
    assert method.curve(training, 1, "rfe").max() > 0.95
    assert np.abs(method.fit(training).probabilities(x[60:]) - 0.5).mean() < 0.1


def test_fit_writes_a_model_that_predicts_and_its_tables(cohort, tmp_path):
    result = qd.fit(
        cohort, "class", method="combined-svc", resamples=2, out=tmp_path, progress=False
    )
    terms, curves, rankings, overlaps = (
        pd.read_csv(tmp_path / f"{name}.tsv", sep="\t")
        for name in ("terms", "curves", "rankings", "overlaps")
    )
    chosen = curves[curves["chosen"]].set_index("ranker")["n_genes"]
    kept = rankings[rankings["rank"] <= rankings["ranker"].map(chosen)]
    assert list(terms["gene_a"]) == list(kept["gene"].unique())
    assert overlaps[["shared", "expected"]].to_numpy().tolist() == [[20, 20]]
    assert "optimistic" in result.summary
    predicted = qd.predict(tmp_path, cohort.isel(gene=slice(None, None, -1)))
    from_memory = qd.predict(result.model, cohort)
    np.testing.assert_allclose(predicted["score"], from_memory["score"])
    assert (predicted["prediction"] == cohort["class"].values).mean() > 0.85


def test_evaluate_ranks_anew_in_every_fold(cohort, tmp_path):
    settings = {"repeats": 1, "folds": 2, "progress": False, "out": tmp_path}
    methods = ["mic-svc", "synergy-svc", "ridge"]
    result = qd.evaluate(cohort, "class", methods=methods, options={"max_genes": 6}, **settings)
    curves, rankings = (
        pd.read_csv(tmp_path / f"{n}.tsv", sep="\t") for n in ("curves", "rankings")
    )
    assert list(curves.query("chosen")["n_genes"]) == list(result.folds["size"][:4])
    assert rankings.groupby(["ranker", "fold"])["gene"].agg(tuple).nunique() == 4
    assert list(result.summary["pairs"] > 0) == [False, True, False]
    qd.evaluate(cohort, "class", methods="ridge", overwrite=True, **settings)
    assert not (tmp_path / "curves.tsv").exists()


@pytest.mark.parametrize("key", ["weights", "support_vectors", "terms"])
def test_a_damaged_model_is_refused(cohort, key):
    model = find_method("mic-svc").fit(training_of(*arrays(cohort)))
    record = json.loads(json.dumps(to_json(model)))
    record["models"][0][key].pop()
    with pytest.raises(InputError, match="damaged"):
        from_json(record)


def test_too_many_samples_are_refused(cohort, monkeypatch):
    monkeypatch.setattr(svc, "MAX_SAMPLES", 50)
    with pytest.raises(InputError, match="at most 50 samples"):
        find_method("mic-svc").fit(training_of(*arrays(cohort)))
