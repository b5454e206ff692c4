"""A CPU's short cut to the counts at the candidates, for packed counters that fit 16 bits.

Running counts at every position are cheap in SIMD, and each lane then picks those at its own
candidates. With few counters that beats adding sample by sample (`tally_superclumps`).

The counters are *paired*: two share a 32-bit item. Their sum is stored only where an odd number of
them leaves room for it.
"""

from typing import Any

import numpy as np

from quiredist.jit import step
from quiredist.scores.mic3d.candidates import SAMPLE, SHORT_WEIGHT, WALK_COLUMNS, walked
from quiredist.scores.mic3d.lanes import LANES, select, short, wide
from quiredist.scores.mic3d.racks import (
    load,
    load_bin,
    pick_pairs,
    pick_shared,
    raw,
    spread,
    store,
    store_pairs,
)


@step
def list_candidates(n: int, width: int, work: Any) -> int:
    """Fill `work.positions`, and return the last slot of any lane."""
    for aim in range(n, n + width + 1):
        store(work.ends, aim, n)
    next_after = raw(work.ends, width * LANES, np.uint16)
    store(work.positions, 0, 0)
    slot = reached = 0
    while reached < n * LANES * LANES:
        places, reached = raw(work.positions, slot * LANES, np.uint32), 0
        for lane in range(LANES):
            place: Any = np.int64(next_after[np.int64(places[lane]) + lane]) * LANES
            places[LANES + lane] = place
            reached += place
        slot += 1
    return slot


@step
def count_in_pairs(walk: Any, n: int, bins: Any, k: int, last_slot: int, work: Any) -> Any:
    """Fill `work.counts` for the listed candidates, and return each lane's last slot."""
    counts, stride = work.counts, (k + 1) // 2
    for item in range(stride):
        store(counts, item, 0)
    for item in range(k // 2):
        first = second = short(0)
        for i in range(n):
            own = load_bin(bins, walked(walk, i, SAMPLE))
            weight = spread(walk, i * WALK_COLUMNS + SHORT_WEIGHT)
            first = first + select(own == 2 * item, weight, 0)
            second = second + select(own == 2 * item + 1, weight, 0)
            store_pairs(work.by_sample, i + 1, first, second)
        for slot in range(1, last_slot + 1):
            store(counts, slot * stride + item, pick_pairs(work.by_sample, work.positions, slot))
    if k % 2:
        # The sum depends on the position alone, and the odd counter is what the others leave of it.
        for slot in range(1, last_slot + 1):
            last, others = (slot + 1) * stride - 1, wide(0)
            for item in range(slot * stride, last):
                others = others + load(counts, item)
            twice = pick_shared(work.running, work.positions, slot)
            store(counts, last, twice - (others & 0xFFFF) - (others >> 16))
    end = wide(1)
    for slot in range(1, last_slot):
        end = end + select(load(work.positions, slot) < n * LANES, 1, 0)
    return end


@step
def sum_along(walk: Any, n: int, work: Any) -> None:
    """Fill `work.running`, which serves every fixed gene."""
    running = 0
    for i in range(n):
        running += walked(walk, i, SHORT_WEIGHT)
        work.running[i + 1] = running
