import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata, spearmanr

from quiredist.errors import InputError
from quiredist.scores.adjust import fit_adjustment, reference_genes
from quiredist.scores.scale import Scale

N = 60
KINDS = ["log", "raw", "ratios", "counts", "log counts", "clipped", "subtracted"]


def matrix(kind, n_genes=400):
    """Values `[gene, sample]` of one kind, and the per-sample factor in them."""
    rng = np.random.default_rng(0)
    factor = rng.normal(size=N)
    logs = rng.normal(7, 2, (n_genes, 1)) + 0.5 * rng.normal(size=(n_genes, N)) + factor
    counts = rng.poisson(2 ** (logs - 3))
    return {
        "log": logs,
        "raw": 2**logs,
        "ratios": 2**logs / 5000,
        "counts": counts,
        "log counts": np.log2(counts + 1),
        "clipped": np.clip(2**logs, 20, 2000),
        "subtracted": 2**logs + 10 * rng.normal(size=logs.shape) * 2**factor,
    }[kind], factor


def following(values, factor):
    """How closely a typical gene's ranks follow the factor."""
    varying = values[np.ptp(values, axis=1) > 0]
    return np.median(np.abs(spearmanr(varying, factor, axis=1).statistic[-1, :-1]))


@pytest.mark.parametrize("kind", KINDS)
def test_raw_and_log_data_are_told_apart(kind):
    values, _ = matrix(kind)
    assert Scale.of(values).raw == (not kind.startswith("log"))
    assert not Scale.of(100 * (values - np.median(values))).raw


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("how", ["median", "quantile", "covariate"])
def test_a_sample_factor_is_removed_in_any_blocks(kind, how):
    values, factor = matrix(kind)
    options = {"covariates": {"depth": factor}} if how == "covariate" else {"normalize": how}
    adjustment = fit_adjustment(values, **options)
    adjusted = adjustment.apply(values)
    assert following(values, factor) > 0.7
    assert following(adjusted, factor) < 0.2
    blocks = [adjustment.apply(block) for block in np.array_split(values, 7)]
    np.testing.assert_array_equal(rankdata(np.vstack(blocks), axis=1), rankdata(adjusted, axis=1))


@pytest.mark.parametrize("kind", ["counts", "log counts", "clipped"])
@pytest.mark.parametrize("normalize", [None, "median", "quantile"])
def test_clipped_values_and_constant_genes_stay_tied(kind, normalize):
    values, factor = matrix(kind)
    values[0] = np.median(values)
    adjusted = fit_adjustment(values, normalize=normalize, covariates={"f": factor}).apply(values)
    assert np.ptp(adjusted[0]) == 0
    lowest = adjusted == adjusted.min(axis=1, keepdims=True)
    clipped = (values == values.min()).any(axis=1)
    assert clipped.sum() > 20
    np.testing.assert_array_equal(lowest[clipped], values[clipped] == values.min())


def test_quantile_normalisation_is_the_usual_one():
    values, _ = matrix("log")
    values[5] = values[6]
    target = np.sort(values, axis=0).mean(axis=1)
    expected = np.interp(rankdata(values, axis=0), np.arange(1, len(values) + 1), target)
    np.testing.assert_allclose(fit_adjustment(values, normalize="quantile").apply(values), expected)


@pytest.mark.parametrize("normalize", ["median", "quantile"])
def test_genes_outside_the_reference_are_normalised_too(normalize):
    values, factor = matrix("log", 800)
    values[-1] += 30
    adjusted = fit_adjustment(values[:500], normalize=normalize).apply(values[500:])
    assert following(adjusted, factor) < 0.2
    assert len(np.unique(adjusted[-1])) == N


def test_covariates_are_removed_by_least_squares():
    values, factor = matrix("log", 20)
    batch = np.array(["x", "y", "z"], dtype=object)[np.arange(N) % 3]
    values[0] = 3.7 * (batch == "y") + 0.3 * factor
    covariates = {"f": 1e9 + 1e6 * factor, "batch": batch, "again": factor, "same": np.ones(N)}
    adjusted = fit_adjustment(values, covariates=covariates).apply(values)
    design = np.column_stack([factor, pd.get_dummies(batch)]).astype(float)
    residuals = values - (design @ np.linalg.lstsq(design, values.T)[0]).T
    np.testing.assert_allclose(adjusted, residuals + values.mean(1, keepdims=True), atol=1e-8)
    assert np.ptp(adjusted[0]) == 0


def test_equal_values_in_one_batch_stay_equal():
    values, batch = matrix("log")[0].round(), np.arange(N) % 2 == 0
    adjusted = fit_adjustment(values, covariates={"batch": batch}).apply(values)
    ranks = [rankdata(rows[:, batch], axis=1) for rows in (values, adjusted)]
    np.testing.assert_array_equal(*ranks)


def test_reference_genes_are_bounded_and_follow_names():
    genes = np.array([f"g{gene}" for gene in range(3000)])
    assert len(reference_genes(genes, 100)) == 3000
    chosen = genes[reference_genes(genes, 20_000)]
    assert len(set(chosen)) == 500
    assert set(genes[::-1][reference_genes(genes[::-1], 20_000)]) == set(chosen)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"normalize": "mean"}, "median or quantile"),
        ({"covariates": {"age": np.append(np.ones(N - 1), np.nan)}}, "'age' has no value for 1"),
        ({"covariates": {"site": np.array(["a", None] * 30)}}, "'site' has no value for 30"),
        ({"covariates": {"id": np.arange(N).astype(str)}}, "'id' is text with 60"),
        ({"covariates": {f"c{i}": np.eye(N)[i] for i in range(58)}}, "too many"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        fit_adjustment(matrix("log", 20)[0], **options)


def test_a_few_genes_cannot_normalise_themselves():
    with pytest.raises(InputError, match="at least 5 genes"):
        fit_adjustment(matrix("log", 3)[0], normalize="median")


@pytest.mark.parametrize("normalize", ["median", "quantile"])
def test_an_empty_sample_and_an_empty_matrix_stay_finite(normalize):
    values, _ = matrix("counts")
    values[:, 0] = 0
    for rows in (values, 0 * values):
        assert np.isfinite(fit_adjustment(rows, normalize=normalize).apply(rows)).all()
