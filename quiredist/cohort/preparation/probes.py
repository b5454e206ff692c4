"""Probes become genes: each gene is its probe with the fewest gaps, then the highest mean.

That choice learns from samples. So the cohort shows genes, but carries all probes along in
`probe_expression(sample, probe)`, and every analysis chooses again among its own samples.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from quiredist.cohort.dataset import CHOSEN, DIMS, PROBE, PROBE_GENE, PROBE_VALUES
from quiredist.cohort.gene_index import name_ranks
from quiredist.cohort.gene_source import GeneSource, gene_source
from quiredist.cohort.preparation.probe_map import read_probe_map
from quiredist.cohort.stored import store_view
from quiredist.errors import InputError


@dataclass(frozen=True, eq=False)
class Probes:
    """Which gene each measured row belongs to."""

    names: np.ndarray
    gene_of: np.ndarray  # a position among the genes, or -1
    name_ranks: np.ndarray

    def choose(self, n_missing: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Each gene's row. Rounding keeps the order of the samples from deciding a tie."""
        keys = (self.name_ranks, -means.astype(np.float32), n_missing, self.gene_of)
        ranked = np.lexsort(keys)
        return ranked[np.diff(self.gene_of[ranked], prepend=-1) > 0]


@dataclass(frozen=True, eq=False)
class Measured:
    """A cohort's rows as they were measured: its probes if it has any, or else its genes."""

    source: GeneSource
    genes: np.ndarray
    probes: Probes | None


def with_genes(cohort: xr.Dataset, probes: Any) -> xr.Dataset:
    """The cohort by gene, given anything that `read_probe_map` takes. A store stays lazy."""
    if probes is None:
        return cohort
    cohort = probe_level(cohort)
    if isinstance(probes, str) and probes.lower() == "none":
        return cohort
    source = gene_source(cohort)
    symbols = read_probe_map(probes).genes_of(source.names.tolist())
    genes = np.array(sorted(set(symbols) - {""}), dtype=object)
    blocks = (values for _, values in source.blocks(np.arange(source.n_genes)))
    n_missing, means = map(np.concatenate, zip(*map(gaps_and_means, blocks), strict=True))
    rows = _probes(source.names, symbols, genes).choose(n_missing, means)
    carried = cohort.rename(gene=PROBE)["expression"].variable
    coords = {"gene": genes, CHOSEN: ("gene", source.names[rows])}
    coords |= {PROBE: source.names, PROBE_GENE: (PROBE, symbols)}
    return cohort.isel(gene=rows).assign_coords(coords).assign({PROBE_VALUES: carried})


def probe_level(cohort: xr.Dataset) -> xr.Dataset:
    """The cohort as it was before `with_genes`."""
    if PROBE_VALUES not in cohort:
        return cohort
    rows = cohort.drop_dims("gene").drop_vars(PROBE_GENE)
    return rows.rename({PROBE: "gene", PROBE_VALUES: "expression"})


def measured(cohort: xr.Dataset) -> Measured:
    rows = probe_level(cohort)
    source, genes = gene_source(rows), cohort["gene"].values.astype(object)
    if rows is cohort:
        return Measured(source, genes, None)
    probes = _probes(source.names, cohort[PROBE_GENE].values, genes)
    chosen = rows.indexes["gene"].get_indexer(cohort[CHOSEN].values)
    intact = (chosen >= 0).all() and (probes.gene_of[chosen] == np.arange(len(genes))).all()
    if intact and (store_view(cohort) is None or store_view(rows) is None):
        shown = cohort["expression"].transpose(*DIMS).values
        intact = np.array_equal(shown, source.block(chosen).T, equal_nan=True)
    if not intact:
        raise InputError(
            f"The cohort's genes were changed, and no longer match its {PROBE_VALUES!r}. Make the "
            "change first, and then apply the map: read(changed, probes=…)."
        )
    return Measured(source, genes, probes)


def gaps_and_means(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of `values[gene, sample]`. A gene without any value has the mean 0."""
    means, n_missing = values.mean(axis=1), np.zeros(len(values), np.int64)
    if len(gapped := np.flatnonzero(np.isnan(means))):
        rows = np.sort(values[gapped], axis=1)  # so that the samples' order changes no bit
        n_missing[gapped] = np.isnan(rows).sum(axis=1)
        means[gapped] = np.nansum(rows, axis=1) / np.maximum(rows.shape[1] - n_missing[gapped], 1)
    return n_missing, means


def _probes(names: np.ndarray, symbols: np.ndarray, genes: np.ndarray) -> Probes:
    position = {gene: g for g, gene in enumerate(genes)}
    gene_of = np.array([position.get(symbol, -1) for symbol in symbols], dtype=np.intp)
    return Probes(names, gene_of, name_ranks(names))
