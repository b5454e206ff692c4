"""Remove per-sample factors and covariates before a scan. Labels play no part.

reference = values[reference_genes(gene_names, n_samples)]
adjustment = fit_adjustment(reference, normalize="median", covariates={"age": ages})
block = adjustment.apply(block)   # any block of genes, in any process
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import orth

from quiredist.errors import InputError
from quiredist.scores.scale import Scale

NORMALIZATIONS = ("median", "quantile")

_REFERENCE_VALUES = 2**23
_MIN_REFERENCE_GENES = 500
_MIN_GENES_TO_NORMALIZE = 5
_MIN_FREE_SAMPLES = 4


def reference_genes(gene_names: Sequence[str] | NDArray[Any], n_samples: int) -> NDArray[np.intp]:
    """Positions of the genes to estimate sample-wide properties from.

    These are all genes if they fit in 64 MB, and otherwise an even spread. They come in order of
    name, so that the order of a file cannot change the last bits of a sum.
    """
    by_name = np.argsort(np.asarray(gene_names, dtype=str), kind="stable")
    wanted = min(len(by_name), max(_MIN_REFERENCE_GENES, _REFERENCE_VALUES // n_samples))
    return by_name[np.arange(wanted) * len(by_name) // wanted]


@dataclass(frozen=True, eq=False)
class _MedianShift:
    """Each sample's median log ratio to the genes' averages, as in DESeq's size factors."""

    shifts: NDArray[np.float64]
    raw: bool

    def __call__(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return values / np.exp(self.shifts) if self.raw else values - self.shifts


@dataclass(frozen=True, eq=False)
class _QuantileMap:
    """Maps each sample's distribution to the mean one. Equal values share their mean target."""

    knots: list[NDArray[Any]]  # each sample's distinct values, rising
    targets: list[NDArray[np.float64]]

    @classmethod
    def of(cls, reference: NDArray[Any]) -> Self:
        by_sample = np.sort(np.ascontiguousarray(reference.T), axis=1)
        target, fitted = by_sample.mean(axis=0, dtype=np.float64), cls([], [])
        for values in by_sample:
            starts = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]]))
            sizes = np.diff(starts, append=len(values))
            fitted.knots.append(values[starts])
            fitted.targets.append(np.add.reduceat(target, starts) / sizes)
        return fitted

    def __call__(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        mapped = np.empty_like(values)
        for sample, (knots, targets) in enumerate(zip(self.knots, self.targets, strict=True)):
            column = values[:, sample]
            # Genes outside the reference may lie beyond its range; they keep their distance.
            beyond = column - np.clip(column, knots[0], knots[-1])
            mapped[:, sample] = np.interp(column, knots, targets) + beyond
        return mapped


@dataclass(frozen=True, eq=False)
class _Regression:
    """Least squares on the covariates. Samples with equal covariates get the very same fit."""

    basis: NDArray[np.float64]  # [distinct covariates, rank], orthonormal over the samples
    rows: NDArray[np.intp]  # [sample]

    def __call__(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        means = values.mean(axis=1, keepdims=True)
        centred = values - means
        residuals = centred - (centred @ self.basis[self.rows] @ self.basis.T)[:, self.rows]
        # What a perfect fit leaves is rounding error, whose ranks would follow the covariates.
        residuals[np.ptp(residuals, axis=1) <= 1e-9 * np.ptp(values, axis=1)] = 0
        return residuals + means


@dataclass(frozen=True, eq=False)
class Adjustment:
    scale: Scale
    normalization: _MedianShift | _QuantileMap | None
    regression: _Regression | None

    def apply(self, values: NDArray[Any]) -> NDArray[Any]:
        """Adjusted `values[gene, sample]`. Each gene's result is the same in any block."""
        if self.normalization is None and self.regression is None:
            return values
        adjusted = np.asarray(values, dtype=np.float64)
        if self.normalization is not None:
            adjusted = self._keep_ties(values, self.normalization(adjusted))
        if self.regression is not None:
            adjusted = self._keep_ties(values, self.regression(self.scale.to_log(adjusted)))
        return adjusted

    def _keep_ties(self, values: NDArray[Any], adjusted: NDArray[Any]) -> NDArray[np.float64]:
        """Keep constant genes constant, and clipped values tied at their end of the gene.

        Adjusted like the rest, they would be ranked by the very factor that is being removed.
        """
        adjusted = _tie_below(adjusted, values == self.scale.floor)
        adjusted = -_tie_below(-adjusted, values == self.scale.ceiling)
        constant = np.ptp(values, axis=1, keepdims=True) == 0
        return np.where(constant, adjusted.min(axis=1, keepdims=True), adjusted)


def _tie_below(values: NDArray[np.float64], tied: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Give each gene's `tied` samples one value, below all its others."""
    others = np.where(tied, np.inf, values).min(axis=1, keepdims=True)
    margin = 1e-6 * np.ptp(values, axis=1, keepdims=True)
    return np.where(tied, np.minimum(values.min(axis=1, keepdims=True), others - margin), values)


def fit_adjustment(
    reference: NDArray[Any],
    *,
    normalize: str | None = None,
    covariates: Mapping[str, NDArray[Any]] | None = None,
) -> Adjustment:
    """Fit to `reference[gene, sample]`. Covariates of a numeric dtype are linear, others levels."""
    if normalize is not None and normalize not in NORMALIZATIONS:
        raise InputError(f"Unknown normalisation {normalize!r}. Use {' or '.join(NORMALIZATIONS)}.")
    if normalize is not None and len(reference) < _MIN_GENES_TO_NORMALIZE:
        raise InputError(
            f"Normalising takes at least {_MIN_GENES_TO_NORMALIZE} genes, and there are "
            f"{len(reference)}. Normalise the whole matrix first, or scan without normalising."
        )
    scale = Scale.of(reference)
    normalization: _MedianShift | _QuantileMap | None = None
    if normalize == "median":
        normalization = _MedianShift(_median_shifts(reference, scale), scale.raw)
    elif normalize == "quantile":
        normalization = _QuantileMap.of(reference)
    return Adjustment(scale, normalization, _fit_regression(covariates) if covariates else None)


def _median_shifts(reference: NDArray[Any], scale: Scale) -> NDArray[np.float64]:
    measured = (reference != scale.floor) & (reference != scale.ceiling)
    if scale.raw:
        measured &= reference > 0
    measured[np.ptp(reference, axis=1) == 0] = False
    # A gene that is often at the floor is seen in bright samples only, which biases its ratios.
    seen = measured.sum(axis=1)
    chosen = seen >= 0.9 * np.sort(seen)[-max(_MIN_GENES_TO_NORMALIZE, len(seen) // 10)]
    values = np.ma.masked_array(reference[chosen], ~measured[chosen], dtype=np.float64)
    logs = np.ma.log(values) if scale.raw else values
    return np.ma.filled(np.ma.median(logs - logs.mean(axis=1, keepdims=True), axis=0), 0.0)


def _fit_regression(covariates: Mapping[str, NDArray[Any]]) -> _Regression:
    design = np.hstack([_design_columns(name, column) for name, column in covariates.items()])
    basis = orth(design - design.mean(axis=0), rcond=1e-9)
    if len(design) - 1 - basis.shape[1] < _MIN_FREE_SAMPLES:
        raise InputError(
            f"The covariates {', '.join(covariates)} take {basis.shape[1]} parameters, too many "
            f"for {len(design)} samples. Use fewer covariates, or ones with fewer levels."
        )
    _, first, rows = np.unique(design, axis=0, return_index=True, return_inverse=True)
    return _Regression(basis[first], rows.ravel())


def _design_columns(name: str, column: NDArray[Any]) -> NDArray[np.float64]:
    column = np.asarray(column)
    numeric = column.dtype.kind in "iuf"
    text = np.char.strip(column.astype(str))
    missing = ~np.isfinite(column) if numeric else np.isin(text, ["", "nan", "None", "<NA>", "NaT"])
    if missing.any():
        raise InputError(
            f"Covariate {name!r} has no value for {missing.sum()} of {len(column)} samples. "
            "Fill them in, or leave out those samples or this covariate."
        )
    if numeric:
        spread = float(np.ptp(column)) or 1.0
        return (column[:, None] - column.min()).astype(np.float64) / spread
    levels, codes = np.unique(text, return_inverse=True)
    if len(levels) > 0.75 * len(column):
        raise InputError(
            f"Covariate {name!r} is text with {len(levels)} different values in {len(column)} "
            "samples. If it is meant as a number, correct the entries that are not numbers."
        )
    return (codes[:, None] == np.arange(len(levels))).astype(np.float64)
