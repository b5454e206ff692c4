"""Step 5 of MIC3D: cut the free gene greedily, given the counts at its candidates.

Like `candidates.py`, this serves both the CPU's lanes and the GPU's threads.

A cut gains the information of the two parts that it makes, less that of the bin that it splits.
`work.left` and `work.right` hold those of the parts, with the bin's taken off the two together. So
a new cut changes only one of them for each candidate, and only within its own bin.
"""

from typing import Any

from quiredist.jit import step
from quiredist.scores.mic3d.lanes import largest, magnitude, real, select, smallest, wide
from quiredist.scores.mic3d.racks import load, pick, store
from quiredist.scores.mic3d.sums import stage_sums, staged_sum

SPENT = -(2**31)  # the gain of a slot that is cut already, or holds no candidate


@step
def stronger(a: Any, b: Any) -> Any:
    """The score of larger magnitude, the negative one on a draw."""
    size_a, size_b = magnitude(a), magnitude(b)
    return select((size_a > size_b) | ((size_a == size_b) & (a < b)), a, b)


@step
def weigh_first_cuts(end: Any, k: int, stride: int, tables: Any, work: Any) -> None:
    last_slot = largest(end)
    stage_sums(work, tables, 0, wide(0), wide(last_slot + 1), k, stride)
    whole = staged_sum(work, tables, 0, last_slot, k, stride)
    for slot in range(1, last_slot):
        store(work.left, slot, staged_sum(work, tables, 0, slot, k, stride) - whole)
    stage_sums(work, tables, last_slot, wide(0), end, k, stride)
    for slot in range(1, last_slot):
        right = staged_sum(work, tables, last_slot, slot, k, stride)
        store(work.right, slot, right)
        store(work.left, slot, select(end > slot, load(work.left, slot), SPENT - right))


@step
def best_cut(total: Any, last_slot: int, work: Any) -> Any:
    """The lowest slot that takes `total` furthest from 0, or 0 if all are spent."""
    choice, choice_size, here = wide(0), wide(-1), wide(0)
    for slot in range(1, last_slot):
        here = wide(here + 1)
        gain = wide(load(work.left, slot) + load(work.right, slot))
        size = wide(select(gain == SPENT, -1, magnitude(wide(total + gain))))
        choice = select(size > choice_size, here, choice)
        choice_size = select(size > choice_size, size, choice_size)
    return choice


@step
def bin_around(cut: Any, cuts: Any, n_cuts: int, end: Any) -> Any:
    """The earlier cuts on either side of this one."""
    low, high = wide(0), end
    for i in range(n_cuts):
        other = load(cuts, i)
        low = select((other < cut) & (other > low), other, low)
        high = select((other > cut) & (other < high), other, high)
    return low, high


@step
def cut_greedily(
    end: Any, k: int, free_bins: int, stride: int, tables: Any, work: Any, trace: Any, traced: int
) -> Any:
    """The strongest score on the way to `free_bins` bins.

    `end` is each lane's last slot. Where `traced` is not negative, each round's score and the size
    counter of its cut go to `trace`, from that item on.
    """
    counts, cuts, last_slot = work.counts, work.cuts, largest(end)
    pivot = last_slot + 1  # holds the counts at each lane's latest cut
    weigh_first_cuts(end, k, stride, tables, work)
    total, best = wide(0), real(0.0)
    for n_cuts in range(free_bins - 1):
        cut = best_cut(total, last_slot, work)
        store(cuts, n_cuts, cut)
        cut_left, cut_right = (
            pick(work.left, 0, 1, cuts, n_cuts),
            pick(work.right, 0, 1, cuts, n_cuts),
        )
        total = wide(select(cut > 0, total + cut_left + cut_right, total))
        score = real(select(cut > 0, total, 0)) / tables.divisors[n_cuts + 2]
        best = stronger(best, score)
        if traced >= 0:
            store(trace, traced + 2 * n_cuts, score)
            store(
                trace, traced + 2 * n_cuts + 1, real(pick(counts, stride - 1, stride, cuts, n_cuts))
            )
        if n_cuts + 2 == free_bins:
            break

        for counter in range(stride):
            store(counts, pivot * stride + counter, pick(counts, counter, stride, cuts, n_cuts))
        low, high = bin_around(cut, cuts, n_cuts, end)
        stage_sums(work, tables, pivot, low, high, k, stride)
        here = wide(smallest(low))
        for slot in range(smallest(low) + 1, largest(high)):
            here = wide(here + 1)
            facing = staged_sum(work, tables, pivot, slot, k, stride)
            before, after = (low < here) & (here < cut), (cut < here) & (here < high)
            left = select(after, facing - cut_right, load(work.left, slot))
            store(work.left, slot, select(cut == here, SPENT - cut_right, left))
            store(work.right, slot, select(before, facing - cut_left, load(work.right, slot)))
    return best
