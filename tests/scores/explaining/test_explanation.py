import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from quiredist.scores.explaining.class_models import grid_bits, linear_bits
from quiredist.scores.explaining.explanation import count_findings, explain_pairs, sample_level
from quiredist.scores.grid import Grids
from quiredist.scores.mic3d import Mic3d
from quiredist.stats.histogram import Histogram
from quiredist.stats.significance import Significance

N = 180
SCALES = {"log": lambda logs: 8 + logs, "raw": lambda logs: 2 ** (8 + logs)}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def explain(values, labels, pairs=((0, 1),)):
    score, pairs = Mic3d(), np.array(pairs)
    noise = score.prepare(np.random.default_rng(1).random((16, N)), labels.max() + 1)
    chance = np.median(score.score_tile(noise, None, labels)[np.triu_indices(16, 1)])
    grids = score.grids(values, pairs, labels)
    assert all(abs(grid.score) > 1.3 * chance for grid in grids)
    return set(explain_pairs(score, values, pairs, grids, labels, sample_level(values), chance))


def classes_by(pattern, n_classes):
    return np.argsort(np.argsort(pattern)) * n_classes // len(pattern)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("n_genes", [2, 6, 60])
def test_real_patterns_keep_their_kind(scale, n_classes, n_genes, rng):
    logs = rng.normal(size=(n_genes, N))
    for pattern in (logs[0] * logs[1], abs(logs[0] - logs[1])):
        assert explain(SCALES[scale](logs), classes_by(pattern, n_classes)) == {"interaction"}
    logs[1] = logs[0] + 0.5 * logs[1]
    assert explain(SCALES[scale](logs), classes_by(logs[0] - logs[1], n_classes)) == {"additive"}


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("n_genes", [8, 60])
def test_partners_that_stand_in_for_a_factor_are_sample_wide(scale, n_classes, n_genes, rng):
    labels = np.arange(N) % n_classes
    logs = 0.3 * rng.normal(size=(n_genes, N)) + 1.5 * rng.normal(size=N)
    logs[0] += 1.5 * labels
    logs[1] -= 1.5 * labels
    pairs = [(0, gene) for gene in range(1, 8)]
    assert explain(SCALES[scale](logs), labels, pairs) == {"sample-wide"}


def test_brightness_is_found_where_half_the_genes_are_negative(rng):
    labels = np.arange(N) % 2
    logs = 0.2 * rng.normal(size=(80, N)) + rng.normal(size=N)
    logs[0] += labels
    values = np.repeat([300, -20], [50, 30])[:, None] * 2**logs
    assert explain(values, labels, [(0, gene) for gene in range(1, 8)]) == {"sample-wide"}


def test_a_factor_does_not_explain_away_an_interaction(rng):
    logs = rng.normal(size=(60, N))
    with_factor = logs + 0.7 * rng.normal(size=N)
    for source in (logs, with_factor):
        assert explain(with_factor, classes_by(source[0] * source[1], 2)) == {"interaction"}


def test_a_panel_of_markers_is_not_a_factor(rng):
    labels = np.arange(N) % 2
    logs = rng.normal(size=(20, N)) + 4 * labels
    assert explain(logs, labels) == {"additive"}  # redundant
    logs[1] = 2 * rng.normal(size=N)
    logs[0] = logs[1] + labels + 0.2 * rng.normal(size=N)
    assert explain(logs, labels) == {"additive"}


def test_constant_genes_are_explained_without_a_warning(rng):
    values, labels = np.ones((8, N)), np.arange(N) % 2
    values[2:] = rng.normal(size=(6, N))
    pairs = np.array([[0, 1], [0, 2]])
    grids = Mic3d().grids(values, pairs, labels)
    kinds = explain_pairs(Mic3d(), values, pairs, grids, labels, sample_level(values), 0.2)
    assert kinds == ["interaction"] * 2


@pytest.mark.parametrize("n_classes", [2, 4])
def test_linear_bits_are_those_of_the_best_logistic_model(n_classes, rng):
    a, b, noise = rng.normal(size=(3, N))
    labels = classes_by(a - 2 * b + 2 * noise, n_classes)

    def loss(weights, design):
        logits = design @ weights.reshape(-1, n_classes)
        return -log_softmax(logits, axis=1)[np.arange(N), labels].sum()

    full = minimize(loss, np.zeros(3 * n_classes), np.column_stack([np.ones(N), a, b])).fun
    empty = minimize(loss, np.zeros(n_classes), np.ones((N, 1))).fun
    expected = (empty - full - (n_classes - 1) * np.log(N)) / np.log(2)
    assert linear_bits(a[None], b[None], labels) == pytest.approx(expected, abs=0.05)


def test_grid_bits_are_those_saved_in_predicting_labels_one_by_one(rng):
    a, b = rng.normal(size=(2, N))
    labels = classes_by(a * b, 3)

    def bits(cells):
        seen, total = np.full((4, 3), 0.5), 0.0
        for cell, label in zip(cells, labels, strict=True):
            total -= np.log2(seen[cell, label] / seen[cell].sum())
            seen[cell, label] += 1
        return total

    grids = Grids(np.ones(1), np.zeros(1, int), np.array([[[0, np.inf], [0, np.inf]]]))
    assert grid_bits(grids, a[None], b[None], labels) == pytest.approx(
        bits(0 * labels) - bits(2 * (a > 0) + (b > 0))
    )


def findings(scores, kinds, rng):
    """Among 100,000 pairs whose null is exponential: alone, a pair needs a score of 14.5."""
    observed = Histogram.of(np.pad(scores, (0, 100_000 - len(scores))))
    significance = Significance(observed, Histogram.of(rng.exponential(size=10**6)))
    return count_findings(significance, scores[: len(kinds)], kinds)


def test_pairs_that_pass_only_behind_artefacts_are_no_findings(rng):
    scores = np.array([30.0] + [25.0] * 300 + [11.0, 10.0, 2.0])
    kinds = ["additive"] + ["sample-wide"] * 300 + ["interaction"] * 3
    found = findings(scores, kinds, rng)
    assert (found.n_significant, found.n_sample_wide, found.n_carried) == (303, 300, 2)
    assert np.flatnonzero(found.headline).tolist() == [0]
    assert (found.n_additive, found.n_interaction, found.n_unexamined) == (1, 0, 0)


def test_pairs_beyond_the_list_are_counted_apart_and_still_lower_the_bar(rng):
    found = findings(np.full(500, 10.0), ["interaction"] * 10, rng)
    assert (found.n_headline, found.n_carried, found.n_unexamined) == (10, 0, 490)
