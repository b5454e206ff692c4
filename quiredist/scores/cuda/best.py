"""`tile_best.best_of` for scores that lie on a GPU, and stay there."""

from typing import Any

import numpy as np
from numba import cuda

from quiredist.scores.cuda.tools import device_function, each_cell, gpu_kernel
from quiredist.scores.tile_best import TileBest, Wanted
from quiredist.stats import histogram
from quiredist.stats.histogram import N_BINS, Histogram, lower_edges

_bin_of_bits = device_function(histogram.bin_of_bits.py_func)  # type: ignore[attr-defined]


def best_on_device(scores: Any, wanted: Wanted) -> TileBest:
    counts = cuda.to_device(np.zeros(N_BINS, np.int32))
    flip = np.iinfo(np.int64).min if wanted.redundant else 0
    _count[each_cell(scores)](scores.view(np.int64), flip, wanted.upper, counts)
    tally = Histogram.from_dense(counts.copy_to_host())

    # The histogram tells how low the best reach, and so how much room they need.
    at_least = tally.at_least()
    lowest = max(int(np.count_nonzero(at_least >= wanted.top)) - 1, 0)
    floor = max(wanted.floor, lower_edges()[lowest] if lowest else -np.inf)
    room = max(int(at_least[lowest]), 1)
    found = cuda.to_device(np.zeros(1, np.int32))
    cells, signed = cuda.device_array(room, np.int64), cuda.device_array(room)
    sign = -1.0 if wanted.redundant else 1.0
    _collect[each_cell(scores)](scores, sign, wanted.upper, float(floor), found, cells, signed)
    n_found = found.copy_to_host()[0]
    rows, columns = np.divmod(cells.copy_to_host()[:n_found], scores.shape[1])
    return TileBest(tally, rows, columns, signed.copy_to_host()[:n_found])


@gpu_kernel
def _count(bits: Any, flip: int, upper: bool, counts: Any) -> None:
    row, column = cuda.grid(2)
    if column < bits.shape[1] and (column > row or not upper):
        cuda.atomic.add(counts, _bin_of_bits(bits[row, column] ^ flip), 1)


@gpu_kernel
def _collect(
    scores: Any, sign: float, upper: bool, floor: float, found: Any, cells: Any, signed: Any
) -> None:
    row, column = cuda.grid(2)
    if column < scores.shape[1] and (column > row or not upper):
        signed_score = sign * scores[row, column]
        if signed_score >= floor:
            at = cuda.atomic.add(found, 0, 1)
            cells[at], signed[at] = row * scores.shape[1] + column, signed_score
