"""Blocks of genes for workers, from a store's address or from an array."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr

from quiredist.cohort.dataset import DIMS
from quiredist.cohort.stored import Selection, StoreView, store_view

_VALUES_PER_READ = 2**21


@dataclass(frozen=True, eq=False)
class GeneSource:
    """A cohort's values, ready to pickle. For a store it holds no values."""

    names: np.ndarray
    n_samples: int
    values: np.ndarray | StoreView  # an array is [gene, sample]

    @property
    def n_genes(self) -> int:
        return len(self.names)

    def block(self, index: Selection) -> np.ndarray:
        """A new C-ordered float64 array [gene, sample], NaN where missing."""
        if isinstance(self.values, np.ndarray):
            return np.array(self.values[index], dtype=np.float64, order="C")
        view = self.values
        genes = np.arange(view.expression.shape[1])[view.genes][index]
        # zarr reads a run of genes much faster as a slice than as a list.
        is_run = len(genes) > 0 and (np.diff(genes) == 1).all()
        wanted = slice(int(genes[0]), int(genes[-1]) + 1) if is_run else genes
        values = view.expression.read((slice(None), wanted))[view.samples]
        return np.ascontiguousarray(values.T, dtype=np.float64)

    def blocks(self, genes: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """These positions and their values, as many at a time as memory easily holds."""
        step = max(1, _VALUES_PER_READ // self.n_samples)
        for start in range(0, len(genes), step):
            yield genes[start : start + step], self.block(genes[start : start + step])


def gene_source(cohort: xr.Dataset) -> GeneSource:
    names = cohort["gene"].values.astype(object)
    values = store_view(cohort) or cohort["expression"].transpose(*DIMS).values.T
    return GeneSource(names, cohort.sizes["sample"], values)
