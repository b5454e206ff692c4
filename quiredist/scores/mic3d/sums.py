"""m·I(F; Y) among the m samples between each slot and a pivot, on a CPU.

That is a sum of table look-ups, about half of all the search's time. Each lane needs its own
address, and scalar loads beat SIMD gathers. So vector code stages the indices, and a scalar loop
then looks them up. A GPU thread does both at once (see `threads.py`).
"""

from typing import Any

import numpy as np

from quiredist.jit import step
from quiredist.scores.mic3d.lanes import LANES, distance, lane_numbers, largest, summed
from quiredist.scores.mic3d.look_ups import AT_ONCE, HEAD, STAGE_ITEMS, look_up
from quiredist.scores.mic3d.racks import load, raw, store

_SUM = AT_ONCE  # a slot's sum follows its indices
_MOST_LISTED = 11  # lanes of 16; above this, looking up all of them is as fast


@step
def staged_sum(work: Any, tables: Any, pivot: int, slot: int, k: int, stride: int) -> Any:
    return load(work.stage, slot * STAGE_ITEMS + _SUM)


@step
def stage_sums(
    work: Any, tables: Any, pivot: int, low: Any, high: Any, k: int, stride: int
) -> None:
    """Make `staged_sum` right for the slots that lie between each lane's `low` and `high`."""
    stop, lengths = largest(high), high - low - 1
    n_listed = -1
    if summed(lengths) < _MOST_LISTED * (stop - 1):
        n_listed = _list_places(work, low, lengths)
    item, rest = 0, k + 1
    while item < stride:
        width = rest if rest <= AT_ONCE or tables.paired else HEAD
        n_items = width >> tables.paired
        source, source_stride = raw(work.counts, item * LANES, np.int32), stride
        if pivot > 0 or n_listed >= 0:
            _stage_spans(source, pivot, stop, stride, n_items, work.stage)
            source, source_stride = work.stage, STAGE_ITEMS
        sums = raw(work.stage, 0 if item else _SUM * LANES, np.int32)
        variant = (width if width == rest else 0, tables.paired)
        look_up(tables, variant, source, source_stride, sums, stop, work.places, n_listed)
        if item:
            _add_part(work.stage, stop, item > k and item + k + 1 >= stride)
        item, rest = item + n_items, rest - width or k + 1


@step
def _stage_spans(counts: Any, pivot: int, stop: int, stride: int, n_items: int, stage: Any) -> None:
    """Paired counters rise together, so one subtraction serves both."""
    for item in range(n_items):
        at_pivot = load(counts, pivot * stride + item)
        for slot in range(1, stop):
            span = distance(load(counts, slot * stride + item), at_pivot)
            store(stage, slot * STAGE_ITEMS + item, span)


@step
def _add_part(stage: Any, stop: int, is_row_of_sums: bool) -> None:
    for slot in range(1, stop):
        part, so_far = load(stage, slot * STAGE_ITEMS), load(stage, slot * STAGE_ITEMS + _SUM)
        store(stage, slot * STAGE_ITEMS + _SUM, so_far - part if is_row_of_sums else so_far + part)


@step
def _list_places(work: Any, low: Any, lengths: Any) -> int:
    """List where in the stage each lane's wanted slots lie, and return how many there are."""
    slot_size, longest = STAGE_ITEMS * LANES, largest(lengths)
    onward = lane_numbers() * slot_size
    store(work.stage, 0, (low + 1) * slot_size + lane_numbers())
    store(work.stage, 1, lengths)
    n_listed = 0
    for lane in range(LANES):
        # Every lane writes as many as the longest, so that no branch is mispredicted.
        places = onward + work.stage[lane]
        for done in range(0, longest, LANES):
            store(raw(work.places, n_listed + done, np.int32), 0, places)
            places = places + LANES * slot_size
        n_listed += work.stage[LANES + lane]
    return n_listed
