"""Whole scans find what was planted, and stay quiet about chance and sample-wide factors."""

import numpy as np
import pytest

import quiredist as qd
from quiredist.cohort.simulate import simulate

KINDS = {"xor": "interaction", "absdiff": "interaction", "difference": "additive"}


def scan(cohort, label="class", **options):
    return qd.scan(cohort, label, workers=1, progress=False, **options)


def findings(result):
    found = result.pairs[result.pairs["finding"]]
    return {(pair.gene_a, pair.gene_b): pair.explanation for pair in found.itertuples()}


def planted(simulation):
    return {(a, b): KINDS[pattern] for a, b, pattern in simulation.pairs}


@pytest.mark.slow
def test_planted_pairs_come_first_among_thousands_of_correlated_genes():
    simulation = simulate(100, 2000, patterns=["xor", "absdiff", "xor"])
    best = scan(simulation.cohort, top=10).pairs.head(3)
    assert set(zip(best["gene_a"], best["gene_b"], strict=True)) == set(planted(simulation))
    assert (best["q_value"] < 0.05).all()
    assert set(best["explanation"]) == {"interaction"}


@pytest.mark.slow
@pytest.mark.parametrize(("effect", "factor", "raw"), [(2, 2, False), (3, 3, True), (4, 2, False)])
def test_a_differential_gene_and_a_sample_factor_give_no_finding(effect, factor, raw):
    options = {"n_differential": 1, "effect": effect, "sample_factor": factor, "seed": effect}
    cohort, _, (hub,) = simulate(160, 150, patterns=[], **options)
    result = scan(2**cohort if raw else cohort, top=10)
    assert result.counts["sample_wide"] > 20
    assert result.counts["interaction"] + result.counts["additive"] == 0
    assert [found["gene"] for found in result.counts["hubs"]] == [hub]


@pytest.mark.slow
def test_normalising_swaps_artefacts_for_the_planted_pairs():
    simulation = simulate(200, 150, n_differential=1, effect=3, sample_factor=3)
    assert scan(simulation.cohort, top=10).counts["sample_wide"] > 100
    result = scan(2**simulation.cohort, top=10, normalize="median")
    assert result.counts["sample_wide"] == 0
    assert findings(result) == planted(simulation)


@pytest.mark.slow
def test_strata_keep_a_batch_effect_from_passing_as_a_class_effect():
    cohort = simulate(120, 20, patterns=["xor"]).cohort
    batch = cohort["class"].values
    labels = np.where(np.arange(120) % 10 == 0, batch != "case", batch == "case")
    assert scan(cohort, labels, top=1).counts["significant"] > 0
    assert scan(cohort, labels, top=1, strata=batch).counts["significant"] == 0
