"""A score of a user's own needs only the declared interface, in a scan and inside folds."""

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import quiredist as qd
from quiredist.cohort.simulate import simulate
from quiredist.models.methods.scanning_quire import QuireSynergy
from quiredist.scores.pair_score import PairScore

COHORT, (PAIR,), _ = simulate(120, 16, patterns=["xor"])
QUIET = {"workers": 1, "progress": False}


class CorrelationGap(PairScore):
    """How far the two genes' correlation differs between the classes."""

    name = "gap"
    two_classes_only = True

    def score_tile(self, rows, columns, labels):
        def correlations(members):
            a, b = (each[:, members] for each in (rows, rows if columns is None else columns))
            return np.corrcoef(a, b)[: len(a), len(a) :]

        return np.abs(correlations(labels == 1) - correlations(labels == 0)) / 2

    def nominal_seconds(self, n_samples, n_classes):
        return 1e-3  # a small null


class PlainGap(CorrelationGap):
    measures_synergy = False


class QuireWithGaps(QuireSynergy):
    pair_score = CorrelationGap()


@pytest.mark.parametrize(
    ("score", "explanation"), [(CorrelationGap(), "interaction"), (PlainGap(), "both-genes")]
)
def test_in_a_scan(score, explanation, tmp_path):
    result = qd.scan(COHORT, "class", score=score, out=tmp_path, **QUIET)
    best = result.pairs.loc[0, ["gene_a", "gene_b", "finding", "explanation"]]
    assert best.tolist() == [PAIR.gene_a, PAIR.gene_b, True, explanation]
    assert qd.job(tmp_path).result().summary == result.summary


@pytest.mark.slow
def test_in_the_folds_of_a_method_and_in_a_report(tmp_path):
    methods = [QuireWithGaps("gaps", terms="genes"), "lasso"]
    options = {"methods": methods, "repeats": 1, "folds": 3, "resamples": 0}
    result = qd.run(COHORT, "class", score=CorrelationGap(), out=tmp_path, **options, **QUIET)
    with_gaps, lasso = result.evaluation.summary["auc"]
    assert with_gaps > 0.85 > 0.7 > lasso
    assert "by the gap score" in (tmp_path / "report.html").read_text("utf-8")


def test_in_the_folds_of_a_pipeline():
    selector = qd.SynergySelector(2, pair_score=PlainGap(), workers=1)
    pipeline = make_pipeline(selector, StandardScaler(), SVC())
    x, y = COHORT["expression"].values, COHORT["class"].values
    assert cross_val_score(pipeline, x, y, cv=3).mean() > 0.85
