"""m·I(F; Y) among the m samples between each slot and a pivot: a CPU adds up table entries."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from quiredist.jit import step
from quiredist.scores.mic3d.lanes import LANES, distance, lane_numbers, largest, summed
from quiredist.scores.mic3d.racks import load, raw, store, store_as_written

AT_ONCE = 8  # the most items in one pass
HEAD = 6  # those in a pass that does not finish its row; this leaves at least three for the last
MOST_PAIRED = 14  # bins; paired counters always take one pass
STAGE_ITEMS = AT_ONCE + 1
_I16, _I32, _I64 = ir.IntType(16), ir.IntType(32), ir.IntType(64)
_RACK = _I32.as_pointer()
_LOOPS = ir.FunctionType(ir.VoidType(), [_RACK, _I64, _RACK, _I64, _RACK, _I64, _RACK, _I64])
_SUM = AT_ONCE  # a slot's sum follows its indices
_MOST_LISTED = 11  # lanes of 16; above this, looking up all of them is as fast


class Tables(NamedTuple):
    """What a CPU's steps read of the plan."""

    table: Any
    divisors: Any
    paired: int  # 1 if two counters share an item (see `prefix.py`), or else 0
    loops: Any  # from `look_up_loops`


@intrinsic
def look_up(
    typing: Any,
    tables: Any,
    variant: Any,
    source: Any,
    stride: Any,
    sums: Any,
    stop: Any,
    places: Any,
    n_listed: Any,
) -> Any:
    """Add up the table's entries for some counters of `source[slot, item]`, into `sums`.

    `variant` says how many counters, the last of which subtracts (0 for HEAD that all add), and
    whether they are paired. With `n_listed` negative, all lanes of slots 1 … `stop` − 1 are done.
    Otherwise the listed `places` are, and the source must be the stage.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        table, _, _, loops = cgutils.unpack_tuple(builder, values[0])
        width, paired = cgutils.unpack_tuple(builder, values[1])
        case = builder.add(builder.mul(width, _I64(2)), paired)
        builder.call(builder.bitcast(loops, _LOOPS.as_pointer()), [table, case, *values[2:]])
        return context.get_dummy_value()

    whole = types.intp
    return types.none(tables, variant, source, whole, sums, whole, places, whole), emit


@intrinsic
def look_up_loops(typing: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function = ir.Function(builder.module, _LOOPS, "look_up_loops")
        function.linkage = "internal"
        function.attributes.add("noinline")
        _emit_loops(ir.IRBuilder(function.append_basic_block()), *function.args)
        return builder.bitcast(function, cgutils.voidptr_t)

    return types.voidptr(), emit


def _emit_loops(builder: Any, table: Any, case: Any, *arguments: Any) -> None:
    source, stride, sums, stop, places, n_listed = arguments
    done = builder.append_basic_block()
    switch = builder.switch(case, done)
    variants = [(width, 0) for width in (0, *range(3, AT_ONCE + 1))]
    for width, paired in variants + [(k + 1, 1) for k in range(2, MOST_PAIRED + 1)]:
        block = builder.append_basic_block()
        switch.add_case(2 * width + paired, block)
        builder.position_at_end(block)
        emitter = _Sums(builder, table, width, paired)
        with builder.if_else(cgutils.is_neg_int(builder, n_listed)) as (every, listed):
            with listed, cgutils.for_range(builder, n_listed) as loop:
                place = builder.zext(builder.load(builder.gep(places, [loop.index])), _I64)
                emitter.one_lane(builder.gep(source, [place]), builder.gep(sums, [place]))
            with (
                every,
                cgutils.for_range(builder, stop, start=_I64(1)) as slots,
                cgutils.for_range(builder, _I64(LANES // 2)) as pairs,
            ):
                lane, first = (
                    builder.mul(pairs.index, _I64(2)),
                    builder.mul(slots.index, _I64(LANES)),
                )
                items, results = (
                    builder.gep(builder.gep(rack, [builder.mul(first, size)]), [lane])
                    for rack, size in ((source, stride), (sums, _I64(STAGE_ITEMS)))
                )
                emitter.two_lanes(items, results)
        builder.branch(done)
    builder.position_at_end(done)
    builder.ret_void()


class _Sums(NamedTuple):
    """Emits one variant's sums. Loads limit the speed, so one brings two indices where it can."""

    builder: Any
    table: Any
    width: int
    paired: int

    def one_lane(self, first: Any, result: Any) -> None:
        builder, indices = self.builder, self._items(first, _I32)
        if self.paired:
            both = reduce(builder.add, indices)
            indices = [half for item in indices for half in self._halves(item)]
            if len(indices) < self.width:
                indices.append(builder.trunc(builder.add(both, self._halves(both)[1]), _I16))
        self._add_up(indices, result)

    def two_lanes(self, first: Any, results: Any) -> None:
        both = [] if self.paired else [self._halves(item) for item in self._items(first, _I64)]
        for lane in (0, 1):
            result = self.builder.gep(results, [_I64(lane)])
            if self.paired:
                self.one_lane(self.builder.gep(first, [_I64(lane)]), result)
            else:
                self._add_up([halves[lane] for halves in both], result)

    def _items(self, first: Any, whole: Any) -> list[Any]:
        builder, n_items = self.builder, self.width // 2 if self.paired else self.width or HEAD
        addresses = (builder.gep(first, [_I64(item * LANES)]) for item in range(n_items))
        return [builder.load(builder.bitcast(at, whole.as_pointer())) for at in addresses]

    def _halves(self, both: Any) -> list[Any]:
        bits = both.type.width // 2
        return [
            self.builder.and_(both, both.type(2**bits - 1)),
            self.builder.lshr(both, both.type(bits)),
        ]

    def _add_up(self, indices: list[Any], result: Any) -> None:
        builder = self.builder
        *terms, last = (
            builder.load(builder.gep(self.table, [builder.zext(index, _I64)])) for index in indices
        )
        total = reduce(builder.add, terms)
        store_as_written(builder, (builder.sub if self.width else builder.add)(total, last), result)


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
