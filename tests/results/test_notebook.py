"""Real results, as a notebook shows them and as the plots take them."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import quiredist as qd

GENES = ["<img src=x>", "$a$ & $b$", "class", "D"]
QUIET = {"workers": 1, "progress": False}


@pytest.fixture(scope="module")
def cohort():
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)), columns=GENES)
    # As a Dataset, since a DataFrame's column called "class" would be an annotation.
    genes = xr.DataArray(x.to_numpy(), dims=("sample", "gene"), coords={"gene": GENES})
    return genes.to_dataset(name="expression"), np.where(x[GENES[0]] > x["class"], "<i>ill", "well")


def check_escaped(result, *expected):
    html = result._repr_html_()
    assert "<img" not in html
    assert "<i>" not in html
    for text in ("<table", "&lt;i&gt;ill", "tex2jax_ignore", *expected):
        assert text in html


def test_scan(cohort):
    result = qd.scan(*cohort, score="tsp", **QUIET)
    check_escaped(result, "&lt;img src=x&gt;", "Scanned 6 pairs", "q_value")
    assert qd.plots.pair(result, 0).get_ylabel().startswith("class")
    assert qd.plots.null_comparison(result).lines[0].get_ydata()[0] == 6
    assert GENES[0] in " ".join(text.get_text() for text in qd.plots.network(result).texts)


def test_evaluation(cohort):
    result = qd.evaluate(*cohort, methods=["ridge"], repeats=1, folds=3, **QUIET)
    check_escaped(result, "Better than chance: ridge", "auc_low")
    [auc] = result.summary["auc"]
    assert qd.plots.roc(result).get_legend().get_texts()[0].get_text() == f"ridge (AUC {auc:.2f})"
    chance = qd.plots.methods(result, metric="accuracy").lines[1]
    assert chance.get_xdata()[0] == result.counts["majority_share"]
    with pytest.raises(qd.InputError, match="'curves'"):
        qd.plots.accuracy_curves(result)


def test_fit(cohort):
    result = qd.fit(*cohort, method="ridge", resamples=2, **QUIET)
    check_escaped(result, "&lt;img src=x&gt;", "selection_frequency")
    assert [bar.get_width() for bar in qd.plots.weights(result).patches] == [
        *result.terms["weight"]
    ]
