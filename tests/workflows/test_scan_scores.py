"""Scans with the scores other than MIC3D."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import quiredist as qd
from quiredist.cli.main import app
from quiredist.errors import InputError
from tests.scores.naive_simple import NAIVE

CONTRASTS = [name for name in NAIVE if name != "binary"]


def cohort(n_samples=160, n_genes=40):
    values = np.random.default_rng(0).normal(size=(n_samples, n_genes))
    return pd.DataFrame(values).add_prefix("G"), np.arange(n_samples) % 2


def scan(X, y, score, **options):
    return qd.scan(X, y, score=score, progress=False, **{"workers": 1, "top": 50} | options)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAIVE)
def test_results_do_not_depend_on_tiles_gene_order_or_workers(name):
    X, y = cohort(50, 36)
    X = X.round(1).assign(G3=0.0, G4=2.0, G5=X["G6"].round(1))
    first = scan(X, y, name)
    second = scan(X.iloc[:, ::-1], y, name, tile=7, workers=2)
    pd.testing.assert_frame_equal(first.pairs, second.pairs, check_exact=True)
    pd.testing.assert_frame_equal(first.histograms, second.histograms, check_exact=True)
    assert first.summary == second.summary
    assert first.pairs.notna().all(axis=None)
    assert "joint" not in first.pairs
    best = first.pairs.iloc[0]
    expected = NAIVE[name](X[best.gene_a].to_numpy(), X[best.gene_b].to_numpy(), y)
    assert best.score == pytest.approx(expected)


@pytest.mark.parametrize("name", sorted(set(CONTRASTS) - {"absdiff"}))
def test_the_pairs_of_one_marker_are_no_findings(name):
    X, y = cohort()
    result = scan(X.assign(G0=X["G0"] + 2 * y - 1) + 5, y, name)
    assert result.counts["one_gene"] >= 39
    assert result.counts["findings"] == 0
    assert set(result.pairs.query("q_value < 0.05")["pattern"]) == {"none"}
    assert "synergy" not in result.summary
    assert "nteraction" not in result.summary


@pytest.mark.parametrize(
    ("name", "rule", "explanation", "pattern"),
    [
        ("binary", lambda a, b: a * b > 0, "interaction", "I"),
        ("mul", lambda a, b: a * b > 0, "both-genes", "I"),
        ("tsp", lambda a, b: a > b, "both-genes", "II"),
        ("sign", lambda a, b: a > b, "both-genes", "II"),
        ("sum", lambda a, b: a + b > 0, "both-genes", "II"),
        ("absdiff", lambda a, b: abs(a - b) > 1, "both-genes", "III"),
        ("mic3d", lambda a, b: abs(a - b) > 1, "interaction", "III"),
    ],
)
def test_a_planted_pair_is_found_and_named(name, rule, explanation, pattern):
    X, _ = cohort()
    result = scan(X, rule(X["G1"], X["G2"]).to_numpy(), name)
    best = result.pairs.loc[0, ["gene_a", "gene_b", "finding", "explanation", "pattern"]]
    assert best.tolist() == ["G1", "G2", True, explanation, pattern]
    counts = result.counts
    parts = ("findings", "one_gene", "sample_wide", "carried", "unexamined")
    assert counts["significant"] == sum(counts[part] for part in parts)


def test_a_partner_that_stands_in_for_brightness_is_no_finding():
    X, y = cohort()
    brightness = 4 * np.random.default_rng(1).normal(size=(len(y), 1))
    result = scan(X.assign(G0=X["G0"] + 3 * y) + brightness, y, "diff")
    assert result.counts["sample_wide"] >= 39
    assert result.counts["findings"] == 0


def test_binary_finds_redundancy_and_the_others_refuse():
    X, y = cohort()
    X = X.assign(G1=y + X["G1"] / 100, G2=y + X["G2"] / 100)
    assert scan(X, y, "binary", redundant=True).pairs.loc[0, "score"] == pytest.approx(-1)
    for name in CONTRASTS:
        with pytest.raises(InputError, match="Leave out --redundant"):
            scan(X, y, name, redundant=True)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAIVE)
def test_constant_genes_and_tiny_cohorts_give_finite_tables(name):
    y = np.arange(6) % 2
    for X in (np.ones((6, 3)), np.eye(4)[y]):
        result = scan(X, y, name)
        assert np.isfinite(result.pairs.select_dtypes("number")).all(axis=None)
        assert result.counts["significant"] == 0


@pytest.mark.slow
def test_three_classes_are_refused_before_anything_is_written(tmp_path):
    X, _ = cohort(30, 6)
    X.rename(index="S{}".format).T.to_csv(tmp_path / "x.csv")
    sheet = pd.DataFrame({"sample": [f"S{i}" for i in range(30)], "class": list("abc") * 10})
    sheet.to_csv(tmp_path / "s.csv", index=False)
    with pytest.raises(InputError, match=r"tsp score needs two classes.*--positive"):
        scan(X, sheet["class"].to_numpy(), "tsp", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()

    command = ["scan", tmp_path / "x.csv", "--samples", tmp_path / "s.csv", "--label", "class"]
    command += ["--score", "tsp", "--positive", "a", "--out", tmp_path / "out"]
    assert "by the tsp score" in " ".join(
        CliRunner().invoke(app, list(map(str, command))).output.split()
    )
    assert len(pd.read_csv(tmp_path / "out" / "pairs.tsv", sep="\t")) == 15
