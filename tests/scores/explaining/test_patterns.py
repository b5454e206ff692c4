import numpy as np
import pytest
from scipy.stats import rankdata

from quiredist.cohort.simulate import simulate
from quiredist.scores.explaining.patterns import label_patterns
from quiredist.scores.mic3d import Mic3d


def label(values, labels):
    """The patterns of rows (0, 1), (2, 3) and so on."""
    pairs = np.arange(len(values)).reshape(-1, 2)
    return label_patterns(values, pairs, Mic3d().grids(values, pairs, labels), labels)


def bins(gene, count):
    return (rankdata(gene) - 1) * count // len(gene)


def planted(shape, n_samples, draw="normal", n_classes=2, wrong=0.1, n_pairs=100):
    rng = np.random.default_rng(0)
    size = (n_pairs, 2, n_samples)
    values = rng.normal(size=size) if draw == "normal" else rng.uniform(-1, 1, size)
    for pair in values:
        order = np.argsort(shape(*pair), kind="stable")
        mixed = rng.permutation(n_samples)[: round(2 * wrong * n_samples)]
        order[mixed] = order[rng.permutation(mixed)]
        pair[:] = pair[:, order]
    return values.reshape(-1, n_samples), np.arange(n_samples) * n_classes // n_samples


SHAPES = {
    "xor": (lambda a, b: a * b > 0, "I"),
    "uneven xor": (lambda a, b: (bins(a, 3) == 2) ^ (b > 0), "I"),
    "difference": (lambda a, b: a - b, "II"),
    "sum": (lambda a, b: a + b, "II"),
    "absdiff": (lambda a, b: abs(a - b), "III"),
    "abssum": (lambda a, b: abs(a + b), "III"),
    "checkerboard": (lambda a, b: (bins(a, 3) + bins(b, 2)) % 2, "none"),
    "one gene": (lambda a, b: a, "none"),
    "noise": (lambda a, b: np.zeros(len(a)), "none"),
}


@pytest.mark.parametrize("draw", ["normal", "uniform"])
@pytest.mark.parametrize("n_samples", [100, 200])
@pytest.mark.parametrize("name", SHAPES)
def test_planted_shapes_get_their_label(name, n_samples, draw):
    shape, expected = SHAPES[name]
    assert np.mean(label(*planted(shape, n_samples, draw)) == expected) >= 0.9


@pytest.mark.parametrize("n_classes", [3, 4])
@pytest.mark.parametrize("name", ["difference", "absdiff", "one gene", "noise"])
def test_more_classes_follow_a_template_in_steps(name, n_classes):
    shape, expected = SHAPES[name]
    assert np.mean(label(*planted(shape, 200, n_classes=n_classes)) == expected) >= 0.9


def test_exclusive_or_may_part_one_class_from_two_others():
    values, labels = planted(SHAPES["xor"][0], 200)
    assert np.mean(label(values, labels * (1 + np.arange(200) % 2)) == "I") >= 0.9


@pytest.mark.parametrize("seed", range(5))
def test_simulated_cohorts(seed):
    cohort, pairs, _ = simulate(200, 20, seed=seed)
    genes = [gene for pair in pairs for gene in pair[:2]]
    values = cohort["expression"].sel(gene=genes).transpose("gene", "sample").to_numpy()
    labels = (cohort["class"].to_numpy() == "case").astype(int)
    assert label(values, labels).tolist() == ["I", "II", "III"]


@pytest.mark.slow
@pytest.mark.parametrize("n_classes", [2, 3])
def test_orders_names_and_scale_do_not_matter(n_classes):
    # Ties and weak patterns put many pairs near a draw.
    parts = [planted(s, 60, n_classes=n_classes, wrong=0.15) for s, _ in SHAPES.values()]
    values, labels = np.concatenate([part[0] for part in parts]).round(1), parts[0][1]
    found, order = label(values, labels), np.random.default_rng(1).permutation(60)
    assert len(set(found)) == 4
    np.testing.assert_array_equal(label(values[:, order], labels[order]), found)
    np.testing.assert_array_equal(label(values, (labels + 1) % n_classes), found)
    np.testing.assert_array_equal(label(np.exp(values), labels), found)
    np.testing.assert_array_equal(label(values[::-1].copy(), labels)[::-1], found)


def test_constant_and_redundant_genes_have_no_pattern():
    gene, flat = np.arange(40.0), np.ones(40)
    values = np.stack([flat, flat, gene, flat, gene, gene])
    assert label(values, np.arange(40) // 20).tolist() == ["none"] * 3


def test_no_pairs():
    assert len(label_patterns(np.ones((2, 4)), np.empty((0, 2), int), [], np.arange(4) % 2)) == 0
