import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import quiredist as qd
from quiredist.scores.mic3d import Mic3d
from tests.scores import naive_mic3d as naive

REFERENCE = Path(__file__).parents[1] / "reference"


def all_scores(values, labels, **options):
    score = Mic3d(**options)
    return score.score_tile(score.prepare(values, labels.max() + 1), None, labels)


def awkward_cohort(seed, n, n_classes, n_genes=6):
    """Unbalanced classes; genes without ties, with few, with many, mostly zero, and informative."""
    rng = np.random.default_rng(seed)
    labels = np.append(
        np.arange(n_classes), rng.choice(n_classes, n - n_classes, p=rng.dirichlet([3] * n_classes))
    )
    kinds = [
        lambda: rng.normal(size=n),
        lambda: rng.integers(0, 2 * n, n),
        lambda: rng.integers(0, 4, n),
        lambda: rng.exponential(size=n) * (rng.random(n) > 0.7),
        lambda: rng.normal(size=n) + 2 * labels,
        lambda: np.round(rng.normal(size=n) - labels, 1),
    ]
    return np.array([kinds[gene % 6]() for gene in range(n_genes)], float), labels


def read_rows(path):
    with path.open() as file:
        return list(csv.reader(file, delimiter="\t"))[1:]


@pytest.mark.slow
@pytest.mark.parametrize("case", sorted(path.name for path in REFERENCE.iterdir() if path.is_dir()))
def test_meets_the_reference_values(case):
    genes = {
        row[0]: np.array(row[1:], float) for row in read_rows(REFERENCE / case / "expression.tsv")
    }
    y = [row[1] for row in read_rows(REFERENCE / case / "samples.tsv")]
    for a, b, expected in read_rows(REFERENCE / case / "pairs.tsv"):
        assert qd.mic3d(genes[a], genes[b], y) == pytest.approx(float(expected), abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n", "n_classes", "options"),
    [
        *[(n, 2, {}) for n in (4, 7, 12, 13, 25, 60, 102)],
        *[(12, 3, {}), (70, 3, {}), (90, 4, {}), (120, 10, {})],
        (40, 2, {"alpha": 0.8, "c": 2}),
        (50, 3, {"alpha": 0.9, "c": 15}),
    ],
)
def test_equals_the_slow_version(n, n_classes, options):
    values, labels = awkward_cohort(n, n, n_classes)
    scores = all_scores(values, labels, **options)
    for a, b in zip(*np.triu_indices(len(values), 1), strict=True):
        expected = naive.mic3d(values[a], values[b], labels, **options)
        assert scores[a, b] == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [(254, 255), (256, 256), (3, 700)])
def test_equals_the_slow_version_at_the_edge_of_packed_counters(sizes):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat([0, 1], sizes))
    x1, x2 = rng.normal(size=(2, len(labels)))
    expected = naive.mic3d(x1, x2, labels, alpha=0.5)
    assert qd.mic3d(x1, x2, labels, alpha=0.5) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("n", "n_classes"), [(2, 2), (9, 2), (102, 2), (200, 2), (330, 2), (500, 2), (100, 3), (30, 5)]
)
@pytest.mark.parametrize("options", [{}, {"alpha": 0.75, "c": 2}])
def test_every_way_of_counting_gives_the_same_bits(n, n_classes, options, monkeypatch):
    values, labels = awkward_cohort(n, n, n_classes, n_genes=19)
    pairs = np.column_stack([np.arange(18), np.arange(1, 19)])

    def outcome():
        grids = Mic3d(**options).grids(values, pairs, labels)
        cuts = [(grid.fixed, list(grid.cuts_a), list(grid.cuts_b)) for grid in grids]
        return all_scores(values, labels, **options).tolist(), cuts

    paired = outcome()
    monkeypatch.setattr("quiredist.scores.mic3d.cpu.SHORT_RANGE", 0)
    assert outcome() == paired
    monkeypatch.setattr(Mic3d, "counter_range", 0)
    assert outcome() == paired


@pytest.mark.parametrize(("n", "n_classes"), [(102, 2), (1000, 2), (200, 4)])
def test_the_cost_that_sizes_the_null_is_the_same_on_every_device(n, n_classes):
    assert Mic3d().on_gpu().seconds_per_pair(n, n_classes) == Mic3d().seconds_per_pair(n, n_classes)


@pytest.mark.parametrize("seed", range(12))
def test_scores_ignore_order_names_and_increasing_transforms(seed):
    rng = np.random.default_rng(seed)
    n, n_classes = rng.integers(12, 300), rng.integers(2, 5)
    values, labels = awkward_cohort(seed, n, n_classes, n_genes=37)
    scores = all_scores(values, labels)
    samples, genes = rng.permutation(n), rng.permutation(len(values))
    assert np.array_equal(all_scores(values[:, samples], labels[samples]), scores)
    assert np.array_equal(all_scores(values[genes], labels), scores[np.ix_(genes, genes)])
    assert np.array_equal(all_scores(values, rng.permutation(n_classes)[labels]), scores)
    assert np.array_equal(all_scores(np.arcsinh(values) * 3, labels), scores)
    score = Mic3d()
    blocks = score.prepare(values[:5], n_classes), score.prepare(values[5:], n_classes)
    assert np.array_equal(score.score_tile(*blocks, labels), scores[:5, 5:])


@pytest.mark.parametrize(("n", "n_classes"), [(12, 2), (102, 2), (150, 3), (600, 2)])
def test_the_winning_grid_gives_the_score(n, n_classes):
    values, labels = awkward_cohort(1, n, n_classes, n_genes=19)
    pairs = np.transpose(np.triu_indices(len(values), 1))
    scores = all_scores(values, labels)
    for (a, b), grid in zip(pairs, Mic3d().grids(values, pairs, labels), strict=True):
        assert grid.score == scores[a, b]
        if grid.score == 0:
            assert grid.fixed is None
            continue
        bins = np.searchsorted(grid.cuts_a, values[a]), np.searchsorted(grid.cuts_b, values[b])
        free_bins = len(grid.cuts_a if grid.fixed else grid.cuts_b) + 1
        bits = naive.interaction_information(*bins, labels)
        assert bits / np.log2(min(free_bins, n_classes)) == pytest.approx(grid.score, abs=1e-6)


@pytest.mark.parametrize("n", [12, 200, 1000])
def test_xor_is_1_and_a_copy_is_minus_1_on_the_smallest_grid(n):
    on_a, on_b = np.arange(n) % 2, np.arange(n) // 2 % 2
    jitter = np.random.default_rng(0).random((2, n)) / 2
    values = np.array([on_a, on_b]) + jitter * [[1], [0]]
    assert qd.mic3d(*values, on_a ^ on_b) == pytest.approx(1, abs=1e-9)
    assert qd.mic3d(on_a, on_a, on_a) == pytest.approx(-1, abs=1e-9)
    (grid,) = Mic3d().grids(values, np.array([[0, 1]]), on_a ^ on_b)
    assert (len(grid.cuts_a), list(grid.cuts_b)) == (1, [0.5])


def test_a_constant_gene_scores_0():
    values, labels = awkward_cohort(0, 50, 2)
    values[0] = 3
    assert not all_scores(values, labels)[0].any()


def test_independent_variables_score_as_in_the_paper():
    rng = np.random.default_rng(0)
    scores = all_scores(rng.random((100, 200)), np.arange(200) % 2)[np.triu_indices(100, 1)]
    assert scores.mean() == pytest.approx(0.156, abs=0.004)
    assert scores.std() == pytest.approx(0.023, abs=0.003)
    assert qd.mic3d(*rng.random((2, 20_000)), np.arange(20_000) % 2) == pytest.approx(
        0.062, abs=0.004
    )


@pytest.mark.parametrize(
    ("function", "expected"),
    [(np.add, 0.37), (lambda a, b: abs(a - b), 0.82), (np.multiply, 0.32)],
)
def test_noiseless_functions(function, expected):
    scores = []
    for x1, x2 in np.random.default_rng(0).random((10, 2, 1000)):
        outcome = function(x1, x2)
        scores.append(qd.mic3d(x1, x2, outcome > np.median(outcome)))
    assert np.mean(scores) == pytest.approx(expected, abs=0.02)


@pytest.mark.slow
def test_samples_without_a_label_are_left_out():
    (x1, x2, *_), labels = awkward_cohort(0, 40, 2)
    y = [None, np.nan, pd.NA, *labels[3:]]
    assert qd.mic3d(x1, x2, y) == qd.mic3d(x1[3:], x2[3:], labels[3:])
    assert qd.mic(x1, y) == qd.mic(x1[3:], labels[3:])


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([1, 2, 3, np.nan], "aabb", "1 missing"),
        ([1, 2, 3, "high"], "aabb", "numbers only"),
        ([1, 2, 3], "aabb", "4 labels"),
        ([1, 2, 3, 4], "aaaa", "two classes"),
        ([1, 2, 3, 4], [0.1, 0.2, 0.3, 0.4], "continuous"),
        (range(30_002), "ab" * 15_001, "up to 30,000 samples"),
    ],
)
def test_bad_input_is_explained(x, y, message):
    with pytest.raises(qd.InputError, match=message):
        qd.mic3d(x, x, list(y))
