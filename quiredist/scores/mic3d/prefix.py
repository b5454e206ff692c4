"""A CPU's short cut to the counts at the candidates, for packed counters that fit 16 bits.

Running counts at every position are cheap in SIMD, and each lane then picks those at its own
candidates. With few counters that beats adding sample by sample (`tally_superclumps`).

The counters are *paired*: two share a 32-bit item, and their sum is the last item's upper half.
"""

from typing import Any

import numpy as np

from quiredist.jit import step
from quiredist.scores.mic3d.candidates import SAMPLE, SHORT_WEIGHT, WALK_COLUMNS, walked
from quiredist.scores.mic3d.lanes import LANES, select, short, wide
from quiredist.scores.mic3d.racks import load, load_bin, pick_pairs, raw, spread, store, store_pairs


@step
def list_candidates(n: int, width: int, work: Any) -> int:
    """Put each slot's position, times LANES, in `work.left`; return the last slot of any lane."""
    for aim in range(n, n + width + 1):
        store(work.ends, aim, n)
    next_after = raw(work.ends, width * LANES, np.uint16)
    store(work.left, 0, 0)
    slot = reached = 0
    while reached < n * LANES * LANES:
        places, reached = raw(work.left, slot * LANES, np.uint32), 0
        for lane in range(LANES):
            place: Any = np.int64(next_after[np.int64(places[lane]) + lane]) * LANES
            places[LANES + lane] = place
            reached += place
        slot += 1
    return slot


@step
def count_in_pairs(walk: Any, n: int, bins: Any, k: int, last_slot: int, work: Any) -> Any:
    """Fill `work.counts` for the listed candidates, and return each lane's last slot."""
    counts, stride = work.counts, k // 2 + 1
    for item in range(stride):
        store(counts, item, 0)
    for item in range((k + 1) // 2):
        first = second = short(0)
        for i in range(n):
            own, weight = (
                load_bin(bins, walked(walk, i, SAMPLE)),
                spread(walk, i * WALK_COLUMNS + SHORT_WEIGHT),
            )
            first = first + select(own == 2 * item, weight, 0)
            second = second + select(own == 2 * item + 1, weight, 0)
            store_pairs(work.by_sample, i + 1, first, second)
        for slot in range(1, last_slot + 1):
            store(counts, slot * stride + item, pick_pairs(work.by_sample, work.left, slot))
    end = wide(1)
    for slot in range(1, last_slot + 1):
        last = (slot + 1) * stride - 1
        both = odd_one = load(counts, last) if k % 2 else wide(0)
        for item in range(slot * stride, last):
            both = both + load(counts, item)
        store(counts, last, odd_one | ((both + (both << 16)) & -(2**16)))
        end = end + select(load(work.left, slot) < n * LANES, 1, 0)
    return end
