"""What MIC3D needs of each gene, worked out once: its order, its ties and its bins."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quiredist.jit import lean_kernel
from quiredist.scores.mic3d.lanes import LANES

NO_BIN = 255


class Genes(NamedTuple):
    order: NDArray[np.uint16]  # [gene, position] → sample
    tied: NDArray[np.bool_]  # [gene, position]: the next value is the same
    bins: NDArray[np.uint8]  # [group of LANES genes, (k − 2)·(n + 1) + sample, lane]


def prepare_genes(values: NDArray[Any], most_bins: int) -> Genes:
    n_genes, n = values.shape
    order = np.argsort(values, axis=1)
    tied = ties(np.take_along_axis(values, order, axis=1))
    bins = np.zeros((-(-n_genes // LANES), most_bins - 1, n + 1, LANES), np.uint8)
    bins[:, :, n] = NO_BIN
    short_order = np.ascontiguousarray(order, np.uint16)
    _fill_equal_bins(short_order, tied, bins, np.empty(most_bins + 1, np.int64))
    return Genes(short_order, tied, bins.reshape(len(bins), (most_bins - 1) * (n + 1), LANES))


def ties(ascending: NDArray[Any]) -> NDArray[np.bool_]:
    """[gene, position]: the next value is the same."""
    tied = np.zeros(ascending.shape, np.bool_)
    tied[:, :-1] = ascending[:, 1:] == ascending[:, :-1]
    return tied


@lean_kernel
def equal_cuts(tied: NDArray[np.bool_], k: int, edges: NDArray[np.int64]) -> bool:
    """Step 2: put the edges of k near-equal bins in `edges[: k + 1]`; False if ties forbid it."""
    n = len(tied)
    edges[0], edges[k] = 0, n
    for made in range(1, k):
        last = edges[made - 1]
        aim = last + (n - last) // (k - made + 1)
        below, above = aim, max(aim, last + 1)
        while below > last and tied[below - 1]:
            below -= 1
        while above < n and tied[above - 1]:
            above += 1
        if below > last and (above >= n or aim - below <= above - aim):
            edges[made] = below
        elif above < n:
            edges[made] = above
        else:
            return False
    return True


@lean_kernel
def _fill_equal_bins(
    order: NDArray[np.uint16],
    tied: NDArray[np.bool_],
    bins: NDArray[np.uint8],
    edges: NDArray[np.int64],
) -> None:
    """A k that has to be skipped keeps all samples in bin 0, where every grid scores exactly 0."""
    for gene in range(len(order)):
        for k in range(2, bins.shape[1] + 2):
            if equal_cuts(tied[gene], k, edges):
                for fixed_bin in range(1, k):
                    for i in range(edges[fixed_bin], edges[fixed_bin + 1]):
                        bins[gene // LANES, k - 2, order[gene, i], gene % LANES] = fixed_bin
