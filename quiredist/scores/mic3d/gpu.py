"""The MIC3D search over blocks of genes, on a CUDA GPU."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba import cuda, int32, uint16
from numpy.typing import NDArray

from quiredist.scores.cuda.tools import device_function, device_functions, each_cell, gpu_kernel
from quiredist.scores.mic3d import candidates, greedy, threads
from quiredist.scores.mic3d.candidates import WALK_COLUMNS
from quiredist.scores.mic3d.genes import Genes
from quiredist.scores.mic3d.plan import (
    FREE_BINS,
    SLOTS,
    WIDTH,
    SearchPlan,
    with_usual_slots,
    work_sizes,
)
from quiredist.scores.mic3d.threads import WARP

WARPS_PER_BLOCK = 1
MOST_SHARED_BYTES = 48 * 2**10  # what every card gives a block
MOST_GLOBAL_BYTES = 2**30
MOST_WARPS = 2048
_OVERFLOWED = np.inf

_steps = device_functions(threads, candidates, greedy)
lay_out_walk, find_clump_ends = _steps.lay_out_walk, _steps.find_clump_ends
resolve_aims, tally_superclumps = _steps.resolve_aims, _steps.tally_superclumps
accumulate, cut_greedily, stronger = _steps.accumulate, _steps.cut_greedily, _steps.stronger


class DeviceGenes(NamedTuple):
    order: Any
    tied: Any
    bins: Any  # [group of WARP genes, item · WARP + lane]


class _ThreadWork(NamedTuple):
    """The lists of `Work` that a GPU needs."""

    ends: Any
    counts: Any
    left: Any
    right: Any
    cuts: Any


def upload_genes(genes: Genes) -> DeviceGenes:
    bins = genes.bins if len(genes.bins) % 2 == 0 else np.concatenate([genes.bins, genes.bins[-1:]])
    by_warp = np.concatenate([bins[::2], bins[1::2]], axis=2).reshape(len(bins) // 2, -1)
    return DeviceGenes(*map(cuda.to_device, (genes.order, genes.tied, by_warp)))


Chosen = tuple[DeviceGenes, Any]
"""Genes, and `[draw, place]` the positions among them that each draw takes."""


def every_gene(genes: DeviceGenes) -> Chosen:
    return genes, np.arange(len(genes.order), dtype=np.int32)[None]


def score_blocks(
    rows: Chosen, columns: Chosen | None, labelings: NDArray[Any], plan: SearchPlan
) -> Any:
    """Scores `[draw · row, column]`, left on the device. Without `columns`, rows meet rows."""
    # Less scratch lets more warps run, so only the few pairs that overflow it get the full room.
    n = labelings.shape[1]
    on_device = SearchPlan._make([*map(cuda.to_device, plan[:-1]), plan.n_rows])
    lean = with_usual_slots(plan, n)
    attempts = [
        (on_device._replace(limits=cuda.to_device(lean.limits)), _scratch_layout(lean, n)),
        (on_device, _scratch_layout(plan, n)),
    ]
    shared = cuda.to_device(labelings), attempts
    rows = rows[0], cuda.to_device(rows[1])
    columns = columns and (columns[0], cuda.to_device(columns[1]))
    one_way = _score_one_way(rows, columns or rows, *shared)
    other_way = _score_one_way(columns, rows, *shared) if columns else one_way
    n_draws, n_rows, n_columns = one_way.shape
    scores = cuda.device_array((n_draws * n_rows, n_columns))
    _take_stronger[each_cell(scores)](one_way, other_way, scores)
    return scores


def _score_one_way(free: Chosen, fixed: Chosen, labelings: Any, attempts: list[Any]) -> Any:
    """Scores `[draw, free gene, fixed gene]`. A warp takes one free gene and 32 fixed ones."""
    plan = attempts[0][0]
    (walkers, free_places), (binned, fixed_places) = free, fixed
    (n_draws, n_free), n_fixed = free_places.shape, fixed_places.shape[1]
    walks = cuda.device_array((n_draws, n_free, labelings.shape[1] * WALK_COLUMNS), np.int16)
    latest = cuda.device_array((n_draws, n_free, len(plan.class_row)), np.int32)
    _lay_out_walks[(-(-n_free // WARP), n_draws), WARP](
        walkers.order, walkers.tied, free_places, labelings, plan, latest, walks
    )
    scores = cuda.device_array((n_draws, n_free, n_fixed))
    for number, (plan, layout) in enumerate(attempts):
        _launch(walks, binned.bins, fixed_places, plan, layout, number > 0, scores)
    return scores


def _launch(*inputs: Any) -> None:
    *_, layout, _, scores = inputs
    n_draws, n_free, n_fixed = scores.shape
    n_groups, warp_bytes = -(-n_fixed // WARP), 4 * layout[3]
    if warp_bytes <= MOST_SHARED_BYTES:
        warps = min(MOST_SHARED_BYTES // warp_bytes, WARPS_PER_BLOCK)
        blocks = (-(-n_free // warps), n_groups, n_draws)
        _search_in_shared[blocks, (WARP, warps), 0, warps * warp_bytes](*inputs)
    else:
        n_warps = min(n_draws * n_free * n_groups, MOST_WARPS, MOST_GLOBAL_BYTES // warp_bytes)
        n_blocks = -(-n_warps // WARPS_PER_BLOCK)
        words = cuda.device_array((n_blocks * WARPS_PER_BLOCK, layout[3]), np.int32)
        _search_in_global[n_blocks, (WARP, WARPS_PER_BLOCK)](*inputs, words, words.view(np.uint16))


def _scratch_layout(plan: SearchPlan, n: int) -> tuple[int, int, int, int]:
    """Where `left`, `right` and `cuts` start in a warp's scratch, and its size, in 32-bit words.

    To save room, `ends` lies under the lists of the greedy rounds, since it is spent by then.
    """
    sizes = work_sizes(plan, n)
    at_left = -(-sizes.counts // 2)
    at_right = at_left + sizes.left
    at_cuts = at_right + sizes.right
    size = max(at_cuts + sizes.cuts, at_left + n // 2 + 1)
    return at_left * WARP, at_right * WARP, at_cuts * WARP, size * WARP


@gpu_kernel
def _lay_out_walks(
    order: Any, tied: Any, places: Any, labelings: Any, plan: Any, latest: Any, walks: Any
) -> None:
    free, draw = cuda.grid(2)
    if free < places.shape[1]:
        gene = places[draw, free]
        lay_out_walk(
            order[gene], tied[gene], labelings[draw], plan, latest[draw, free], walks[draw, free]
        )


@device_function
def _search_grids(walk: Any, bins: Any, k: int, n_rows: int, plan: Any, work: Any) -> Any:
    """The strongest score with k bins on F, and whether the slots sufficed for it to be right."""
    n, limits, stride = len(walk) // WALK_COLUMNS, plan.limits[k - 2], (k + 1) * n_rows
    own_bins = bins[(k - 2) * (n + 1) * WARP :]
    find_clump_ends(walk, n, own_bins, work.ends)
    resolve_aims(n, limits[WIDTH], work.ends)
    end = tally_superclumps(walk, n, own_bins, k, limits[WIDTH], limits[SLOTS], stride, work)
    accumulate(work.counts, end, k, stride)
    score = cut_greedily(end, k, limits[FREE_BINS], stride, plan, work, work.cuts, -1)
    return score, end < limits[SLOTS] - 2


@device_function
def _search_unrolled(walk: Any, bins: Any, k: int, plan: Any, work: Any) -> Any:
    """The usual cases, spelled out: with constants, a slot's look-ups are all in flight at once."""
    if plan.n_rows == 1:
        if k == 2:
            return _search_grids(walk, bins, 2, 1, plan, work)
        if k == 3:
            return _search_grids(walk, bins, 3, 1, plan, work)
        if k == 4:
            return _search_grids(walk, bins, 4, 1, plan, work)
        if k == 5:
            return _search_grids(walk, bins, 5, 1, plan, work)
        if k == 6:
            return _search_grids(walk, bins, 6, 1, plan, work)
        if k == 7:
            return _search_grids(walk, bins, 7, 1, plan, work)
        if k == 8:
            return _search_grids(walk, bins, 8, 1, plan, work)
    return _search_grids(walk, bins, k, plan.n_rows, plan, work)


@device_function
def _search(inputs: Any, job: Any, words: Any, halves: Any) -> None:
    """`words` and `halves` are one warp's scratch, as 32-bit and as 16-bit numbers."""
    walks, bins, places, plan, (at_left, at_right, at_cuts, _), again, scores = inputs
    draw, free, fixed = job
    inside = free < scores.shape[1] and fixed < scores.shape[2]
    if inside and not (again and scores[job] != _OVERFLOWED):
        lane, gene = fixed % WARP, places[draw, fixed]
        counts, ends = halves[lane:], halves[2 * (at_left + lane) :]
        left, right, cuts = (
            words[at_left + lane :],
            words[at_right + lane :],
            words[at_cuts + lane :],
        )
        work = _ThreadWork(ends, counts, left, right, cuts)
        own_bins = bins[gene // WARP][gene % WARP :]
        best, all_fitted = 0.0, True
        for k in range(2, len(plan.limits) + 2):
            score, fitted = _search_unrolled(walks[draw, free], own_bins, k, plan, work)
            best, all_fitted = stronger(best, score), all_fitted and fitted
        scores[job] = best if all_fitted else _OVERFLOWED


@partial(
    gpu_kernel, shared_memory_carveout=80
)  # percent; the look-up table needs the rest as cache
def _search_in_shared(
    walks: Any, bins: Any, places: Any, plan: Any, layout: Any, again: bool, scores: Any
) -> None:
    # Blocks that run together have the same fixed genes, whose bins then stay in cache.
    free = cuda.blockIdx.x * cuda.blockDim.y + cuda.threadIdx.y
    job = (np.int64(cuda.blockIdx.z), free, cuda.blockIdx.y * WARP + cuda.threadIdx.x)
    start = cuda.threadIdx.y * layout[3]
    words = cuda.shared.array(0, int32)
    halves = cuda.shared.array(0, uint16)
    _search(
        (walks, bins, places, plan, layout, again, scores), job, words[start:], halves[2 * start :]
    )


@gpu_kernel
def _search_in_global(
    walks: Any,
    bins: Any,
    places: Any,
    plan: Any,
    layout: Any,
    again: bool,
    scores: Any,
    words: Any,
    halves: Any,
) -> None:
    n_draws, n_free, n_fixed = scores.shape
    n_groups = (n_fixed + WARP - 1) // WARP
    warp = cuda.blockIdx.x * cuda.blockDim.y + cuda.threadIdx.y
    for number in range(warp, n_draws * n_groups * n_free, len(words)):
        fixed = number // n_free % n_groups * WARP + cuda.threadIdx.x
        job = (number // (n_free * n_groups), number % n_free, fixed)
        _search((walks, bins, places, plan, layout, again, scores), job, words[warp], halves[warp])


@gpu_kernel
def _take_stronger(one_way: Any, other_way: Any, scores: Any) -> None:
    line, column = cuda.grid(2)
    if column < scores.shape[1]:
        draw, row = line // one_way.shape[1], line % one_way.shape[1]
        scores[line, column] = stronger(one_way[draw, row, column], other_way[draw, column, row])
