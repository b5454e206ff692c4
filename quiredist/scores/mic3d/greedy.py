"""Step 5 of MIC3D: cut the free gene greedily, given the counts at its candidates.

Like `candidates.py`, this serves both the CPU's lanes and the GPU's threads.

A cut gains the information of the two parts that it makes, less that of the bin that it splits.
`work.left` and `work.right` hold those of the parts, with the bin's taken off the two together. So
a new cut changes only one of them for each candidate, and only within its own bin.
"""

from typing import Any

from quiredist.jit import step
from quiredist.scores.mic3d.lanes import largest, magnitude, real, select, wide
from quiredist.scores.mic3d.racks import load, pick, store
from quiredist.scores.mic3d.sums import stage_sums, staged_sum

SPENT = -(2**31)  # the gain of a slot that is cut already, or holds no candidate


@step
def stronger(a: Any, b: Any) -> Any:
    """The score of larger magnitude, the negative one on a tie."""
    size_a, size_b = magnitude(a), magnitude(b)
    return select((size_a > size_b) | ((size_a == size_b) & (a < b)), a, b)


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
    """The strongest score on the way to `free_bins` bins. `end` is each lane's last slot.

    Where `traced` is not negative, each round's score goes to `trace`, from that item on.
    """
    counts, cuts, last_slot = work.counts, work.cuts, largest(end)
    stage_sums(work, tables, 0, wide(0), wide(last_slot + 1), k, stride)
    for slot in range(1, last_slot):
        left = staged_sum(work, tables, 0, slot, k, stride)
        store(work.left, slot, select(end > slot, left, SPENT))
        store(work.right, slot, 0)
    # The end acts as the first cut, which fills in every candidate's right side.
    cut, low, high, pivot = end, wide(0), end, last_slot
    cut_left, cut_right = staged_sum(work, tables, 0, last_slot, k, stride), wide(0)
    total, best = wide(0), real(0.0)

    for n_cuts in range(free_bins - 1):
        stage_sums(work, tables, pivot, low, high, k, stride)
        choice, choice_size, here = wide(0), wide(-1), wide(0)
        for slot in range(1, last_slot):
            here = wide(here + 1)
            facing = staged_sum(work, tables, pivot, slot, k, stride)
            before, after = (low < here) & (here < cut), (cut < here) & (here < high)
            left = select(after, facing - cut_right, load(work.left, slot))
            left = select(cut == here, SPENT - cut_right, left)
            right = select(before, facing - cut_left, load(work.right, slot))
            store(work.left, slot, left)
            store(work.right, slot, right)
            gain = wide(left + right)
            size = wide(select(gain == SPENT, -1, magnitude(wide(total + gain))))
            choice = select(size > choice_size, here, choice)
            choice_size = select(size > choice_size, size, choice_size)

        cut = choice
        store(cuts, n_cuts, cut)
        cut_left = pick(work.left, 0, 1, cuts, n_cuts)
        cut_right = pick(work.right, 0, 1, cuts, n_cuts)
        total = wide(select(cut > 0, total + cut_left + cut_right, total))
        score = real(select(cut > 0, total, 0)) / tables.divisors[n_cuts + 2]
        best = stronger(best, score)
        if traced >= 0:
            store(trace, traced + n_cuts, score)
        if n_cuts + 2 < free_bins:
            low, high = bin_around(cut, cuts, n_cuts, end)
            pivot = last_slot + 1  # gets the counts at each lane's own cut
            for item in range(stride):
                store(counts, pivot * stride + item, pick(counts, item, stride, cuts, n_cuts))
    return best
