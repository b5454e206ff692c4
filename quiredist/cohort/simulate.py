"""Simulated cohorts with known answers, on the scale of log2 expression."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from quiredist.cohort.dataset import make_cohort
from quiredist.errors import InputError

Values = NDArray[np.float64]

# A pair's class is whether its pattern lies above its median. Neither gene alone tells the class
# in `xor`, and each tells little in the others.
PATTERNS: dict[str, Callable[[Values, Values], Values]] = {
    "xor": lambda a, b: a * b,
    "difference": lambda a, b: a - b,
    "absdiff": lambda a, b: np.abs(a - b),
}
_PARTNER_CORRELATION = {"xor": 0.0, "difference": 0.9, "absdiff": 0.0}
_GENES_PER_MODULE = 25
_MODULE_CORRELATION = 0.5


class PlantedPair(NamedTuple):
    gene_a: str
    gene_b: str
    pattern: str


class Simulation(NamedTuple):
    cohort: xr.Dataset  # its `class` is "case" or "control"
    pairs: list[PlantedPair]
    differential: list[str]


def simulate(
    n_samples: int = 200,
    n_genes: int = 2000,
    *,
    patterns: Sequence[str] = tuple(PATTERNS),
    noise: float = 0.1,
    n_differential: int = 0,
    effect: float = 1.5,
    sample_factor: float = 0.0,
    seed: int = 0,
) -> Simulation:
    """Two equal classes, one planted pair per entry of `patterns`, and co-expressed other genes.

    `noise` blurs the planted genes, `effect` shifts `n_differential` genes up in cases, and
    `sample_factor` adds one random number per sample to every gene. All three are in standard
    deviations of a gene.
    """
    if unknown := sorted(set(patterns) - set(PATTERNS)):
        raise InputError(f"Unknown pattern {unknown[0]!r}. Use {', '.join(PATTERNS)}.")
    n_planted = 2 * len(patterns) + n_differential
    if n_genes < max(n_planted, 2) or n_samples < 4:
        raise InputError(f"Simulate at least 4 samples and {max(n_planted, 2)} genes.")

    rng = np.random.default_rng(seed)
    is_case = rng.permutation(n_samples) < n_samples // 2
    values = _coexpressed_genes(n_genes, n_samples, rng)
    genes = [f"G{number:0{len(str(n_genes))}d}" for number in range(1, n_genes + 1)]
    planted = rng.choice(n_genes, n_planted, replace=False)
    partners, differential = planted[n_differential:].reshape(-1, 2), planted[:n_differential]

    pairs = []
    for pattern, (a, b) in zip(patterns, np.sort(partners), strict=True):
        values[[a, b]] = _pair(pattern, is_case, rng) + noise * rng.normal(size=(2, n_samples))
        pairs.append(PlantedPair(genes[a], genes[b], pattern))
    values[differential] = rng.normal(size=(n_differential, n_samples)) + effect * is_case
    values += sample_factor * rng.normal(size=n_samples)
    values = rng.uniform(6, 12, (n_genes, 1)) + rng.uniform(0.6, 1.0, (n_genes, 1)) * values

    samples = [f"S{number:0{len(str(n_samples))}d}" for number in range(1, n_samples + 1)]
    classes = np.where(is_case, "case", "control").astype(object)
    cohort = make_cohort(values.T, samples, genes, {"class": classes})
    return Simulation(cohort, pairs, [genes[gene] for gene in np.sort(differential)])


def _coexpressed_genes(n_genes: int, n_samples: int, rng: np.random.Generator) -> Values:
    """Standard normal genes `[gene, sample]` that follow, or oppose, their module's activity."""
    modules = rng.normal(size=(max(4, n_genes // _GENES_PER_MODULE), n_samples))
    signs = rng.choice([-1, 1], (n_genes, 1))
    shared = signs * modules[rng.integers(len(modules), size=n_genes)]
    own = rng.normal(size=(n_genes, n_samples))
    return np.sqrt(_MODULE_CORRELATION) * shared + np.sqrt(1 - _MODULE_CORRELATION) * own


def _pair(pattern: str, is_case: NDArray[np.bool_], rng: np.random.Generator) -> Values:
    """Two standard normal genes; the points where the pattern is highest go to the cases."""
    correlation = _PARTNER_CORRELATION[pattern]
    points = rng.multivariate_normal(
        [0, 0], [[1, correlation], [correlation, 1]], len(is_case), method="cholesky"
    ).T
    samples = np.lexsort([rng.random(len(is_case)), is_case])
    values = np.empty_like(points)
    values[:, samples] = points[:, np.argsort(PATTERNS[pattern](*points))]
    return values
