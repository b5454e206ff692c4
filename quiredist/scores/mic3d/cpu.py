"""The MIC3D search over blocks of genes, on one CPU core."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quiredist.jit import lean_kernel, step
from quiredist.scores.mic3d.candidates import (
    WALK_COLUMNS,
    accumulate,
    find_clump_ends,
    lay_out_walk,
    resolve_aims,
    tally_superclumps,
)
from quiredist.scores.mic3d.genes import Genes
from quiredist.scores.mic3d.greedy import cut_greedily, stronger
from quiredist.scores.mic3d.lanes import LANES, largest, real
from quiredist.scores.mic3d.plan import (
    FREE_BINS,
    SHORT_RANGE,
    SLOTS,
    WIDTH,
    SearchPlan,
    Work,
    work_sizes,
)
from quiredist.scores.mic3d.prefix import count_in_pairs, list_candidates, sum_along
from quiredist.scores.mic3d.racks import pick, raw, store
from quiredist.scores.mic3d.sums import MOST_PAIRED, Tables, look_up_loops

_CACHE_LINE = 64


class Search(NamedTuple):
    """A plan with its labels and scratch memory, for one thread."""

    labels: NDArray[np.int32]
    plan: SearchPlan
    scratch: NDArray[np.int32]
    starts: NDArray[np.int64]  # of each list of `Work` in the scratch

    @classmethod
    def of(cls, labels: NDArray[np.int32], plan: SearchPlan) -> "Search":
        starts = LANES * np.cumsum([0, *work_sizes(plan, len(labels))])
        scratch = np.empty(starts[-1] + LANES, np.int32)
        # A vector that straddles two cache lines is slow to store and read back.
        starts += -scratch.ctypes.data % _CACHE_LINE // scratch.itemsize
        return cls(labels, plan, scratch, starts)

    @property
    def paired(self) -> int:
        return int(
            self.plan.n_rows == 1
            and len(self.plan.table) < SHORT_RANGE
            and len(self.plan.limits) < MOST_PAIRED
        )

    def run(
        self, order: NDArray[Any], tied: NDArray[Any], bins: NDArray[Any], n_traced: int = 0
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        scores = np.empty((len(order), 1 if n_traced else len(bins), LANES))
        trace = np.empty((len(order), n_traced, LANES))
        walk = np.empty(len(self.labels) * WALK_COLUMNS, np.int32)
        scratch = self.scratch, self.starts, walk, np.empty_like(self.plan.class_row)
        # numba takes far longer to recognise a tuple than its parts.
        _search_block(
            order, tied, bins, self.labels, *self.plan, self.paired, *scratch, scores, trace
        )
        return scores, trace


def score_one_way(free: Genes, fixed: Genes, search: Search) -> NDArray[Any]:
    """Scores `[free gene, fixed gene]`."""
    scores, _ = search.run(free.order, free.tied, fixed.bins)
    return scores.reshape(len(scores), -1)[:, : len(fixed.order)]


def trace_rounds(
    order: NDArray[Any],
    tied: NDArray[Any],
    bins: NDArray[Any],
    labels: NDArray[Any],
    plan: SearchPlan,
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Each greedy round's score and cut position, `[job, lane, round]` with all k in a row.

    Job j holds free gene j against the fixed genes in `bins[j]`.
    """
    rounds, search = plan.limits[:, FREE_BINS] - 1, Search.of(labels, plan)
    trace = search.run(order, tied, bins, 2 * int(rounds.sum()))[1].transpose(0, 2, 1)
    is_score = np.repeat(np.tile([True, False], len(rounds)), np.repeat(rounds, 2))
    scores, counters = trace[..., is_score], trace[..., ~is_score].astype(np.int64)
    if search.paired:
        return scores, counters // LANES
    positions = np.zeros_like(counters)
    for weight in plan.class_weight:
        in_class, counters = np.divmod(counters, weight)
        positions += in_class
    return scores, positions


@lean_kernel
def _search_block(
    order: NDArray[np.uint16],
    tied: NDArray[np.bool_],
    bins: NDArray[np.uint8],
    labels: NDArray[np.int32],
    limits: NDArray[np.int32],
    table: NDArray[np.int32],
    divisors: NDArray[np.float64],
    class_row: NDArray[np.int32],
    class_weight: NDArray[np.int32],
    n_rows: int,
    paired: int,
    scratch: NDArray[np.int32],
    starts: NDArray[np.int64],
    walk_room: NDArray[np.int32],
    latest: NDArray[np.int32],
    scores: NDArray[np.float64],
    trace: NDArray[np.float64],
) -> None:
    n, tracing = order.shape[1], trace.shape[1] > 0
    plan = SearchPlan(limits, table, divisors, class_row, class_weight, n_rows)
    # Bare pointers keep the steps small, and so quick to compile.
    walk, work = raw(walk_room, 0, np.int32), _lists(scratch, starts)
    tables = Tables(raw(table, 0, np.int32), raw(divisors, 0, np.float64), paired, look_up_loops())
    for free in range(len(order)):
        lay_out_walk(order[free], tied[free], labels, plan, latest, walk)
        if paired:
            sum_along(walk, n, work)
        traces = raw(trace, free * trace.shape[1] * LANES, np.float64)
        for group in range(scores.shape[1]):
            best, traced = real(0.0), 0 if tracing else -1
            for k in range(2, len(limits) + 2):
                first_bin = (free if tracing else group) * bins.shape[1] + (k - 2) * (n + 1)
                fixed = raw(bins, first_bin * LANES, np.uint8)
                width, free_bins = _limit(limits, k, WIDTH), _limit(limits, k, FREE_BINS)
                find_clump_ends(walk, n, fixed, work.ends)
                resolve_aims(n, width, work.ends)
                if paired:
                    last_slot, stride = list_candidates(n, width, work), (k + 1) // 2
                    end = count_in_pairs(walk, n, fixed, k, last_slot, work)
                else:
                    n_slots, stride = _limit(limits, k, SLOTS), (k + 1) * n_rows
                    end = tally_superclumps(walk, n, fixed, k, width, n_slots, stride, work)
                    accumulate(work.counts, largest(end), k, stride)
                score = cut_greedily(end, k, free_bins, stride, tables, work, traces, traced)
                best = stronger(best, score)
                if tracing:
                    _trace_cuts(work, paired, stride, free_bins - 1, traces, traced + free_bins - 1)
                    traced += 2 * (free_bins - 1)
            store(raw(scores, 0, np.float64), free * scores.shape[1] + group, best)


@step
def _trace_cuts(work: Work, paired: int, stride: int, n_cuts: int, trace: Any, first: int) -> None:
    """Note where each cut lies: its position times LANES if paired, or else its last counter."""
    rack, item, apart = (work.positions, 0, 1) if paired else (work.counts, stride - 1, stride)
    for cut in range(n_cuts):
        store(trace, first + cut, real(pick(rack, item, apart, work.cuts, cut)))


@step
def _limit(limits: NDArray[np.int32], k: int, column: int) -> Any:
    return np.int64(limits[k - 2, column])


@step
def _lists(scratch: NDArray[np.int32], starts: NDArray[np.int64]) -> Work:
    return Work(
        raw(scratch, 2 * starts[0], np.int16),
        raw(scratch, starts[1], np.int32),
        raw(scratch, starts[2], np.int32),
        raw(scratch, starts[3], np.int32),
        raw(scratch, starts[4], np.int32),
        raw(scratch, starts[5], np.int32),
        raw(scratch, starts[6], np.int32),
        raw(scratch, starts[7], np.int32),
        raw(scratch, starts[8], np.int32),
        raw(scratch, starts[9], np.int32),
    )
