"""Loads and stores of lanes. A *rack* points to `[item, LANES]`: one private list per lane."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from quiredist.jit import step
from quiredist.scores.mic3d.lanes import LANES, SHORT, WIDE, Lanes, converted, shuffled, wide

_I32, _I64 = ir.IntType(32), ir.IntType(64)
# The order of lanes in which SIMD instructions interleave two vectors.
_PAIR_ORDER = [0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7, 12, 13, 14, 15]


@intrinsic
def raw(typing: Any, memory: Any, skipped: Any, dtype: Any) -> Any:
    """A pointer to `dtype`, `skipped` such values into a C-ordered array or past a pointer."""
    pointer = types.CPointer(dtype.instance_type)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = values[0]
        if isinstance(memory, types.Array):
            start = context.make_array(memory)(context, builder, start).data
        return builder.gep(builder.bitcast(start, context.get_value_type(pointer)), [values[1]])

    return pointer(memory, types.intp, dtype), emit


def store_as_written(builder: Any, value: Any, address: Any) -> None:
    """Left to itself, LLVM may merge or mask stores, which is very slow on AMD."""
    instruction = builder.store(value, address, align=1)
    describe = instruction.descr

    def describe_volatile(buffer: list[str]) -> None:
        describe(buffer)
        # llvmlite has no spelling for this.
        buffer[-1] = buffer[-1].replace("store", "store volatile", 1)

    instruction.descr = describe_volatile


def _item(builder: Any, rack: Any, item: Any) -> Any:
    return builder.gep(rack, [builder.mul(item, _I64(LANES))], inbounds=True)


def _store_parts(builder: Any, parts: Sequence[Any], item: Any) -> None:
    start = builder.bitcast(item, parts[0].type.as_pointer())
    for i, part in enumerate(parts):
        store_as_written(builder, part, builder.gep(start, [_I32(i)]))


@intrinsic
def load(typing: Any, rack: Any, item: Any) -> Any:
    """`rack[item]`; bytes come as 16-bit lanes."""
    stored = Lanes(rack.dtype)
    result = SHORT if rack.dtype == types.uint8 else stored

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = context.get_value_type(stored).as_pointer()
        value = builder.load(builder.bitcast(_item(builder, *values), pointer), align=1)
        return converted(context, builder, value, stored, result)

    return result(rack, types.intp), emit


@intrinsic
def store(typing: Any, rack: Any, item: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = converted(context, builder, values[2], value, Lanes(rack.dtype))
        _store_parts(builder, cgutils.unpack_tuple(builder, stored), _item(builder, *values[:2]))
        return context.get_dummy_value()

    return types.none(rack, types.intp, value), emit


load_end, store_end = load, store  # only a GPU stores this list in a way of its own


@step
def bin_place(sample: int) -> int:
    """Where `load_bin` finds the sample. Worked out once, this spares each visit a shift."""
    return sample * LANES


@step
def load_bin(bins: Any, place: int) -> Any:
    return load(raw(bins, place, np.uint8), 0)


@intrinsic
def spread(typing: Any, values: Any, index: Any) -> Any:
    """The 16 bits that `values[index]` holds twice, in every lane: a bare load does that."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        both = builder.load(builder.gep(values[0], [values[1]]))
        part = builder.extract_value(converted(context, builder, both, types.int32, WIDE), 0)
        halves = builder.bitcast(part, ir.VectorType(ir.IntType(16), LANES))
        return cgutils.pack_array(builder, [halves])

    return SHORT(values, types.intp), emit


@step
def to_spread(value: int) -> int:
    return (value & 0xFFFF) * 0x10001


def _gathered(builder: Any, places: Any, address: Callable[[Any, int], Any]) -> Any:
    """Each lane's 32 bits from `address(its place, lane)`."""
    parts = [ir.VectorType(_I32, WIDE.per_part)(ir.Undefined)] * (LANES // WIDE.per_part)
    for lane in range(LANES):
        place = builder.zext(builder.load(builder.gep(places, [_I64(lane)])), _I64)
        part, within = divmod(lane, WIDE.per_part)
        value = builder.load(address(place, lane))
        parts[part] = builder.insert_element(parts[part], value, _I32(within))
    return cgutils.pack_array(builder, parts)


@intrinsic
def pick(typing: Any, rack: Any, first: Any, stride: Any, places: Any, item: Any) -> Any:
    """`rack[first + stride·places[item]]`, where each lane has its own place."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = _item(builder, *values[:2])

        def address(place: Any, lane: int) -> Any:
            return builder.gep(_item(builder, start, builder.mul(place, values[2])), [_I64(lane)])

        return _gathered(builder, _item(builder, *values[3:]), address)

    return WIDE(rack, types.intp, types.intp, places, types.intp), emit


@intrinsic
def store_pairs(typing: Any, rack: Any, item: Any, low: Any, high: Any) -> Any:
    """Two 16-bit values in each lane's 32 bits, in an order that only `pick_pairs` reads."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        low, high = (builder.extract_value(side, 0) for side in values[2:])
        order = [lane + side for lane in _PAIR_ORDER for side in (0, LANES)]
        parts = [shuffled(builder, low, high, half) for half in (order[:LANES], order[LANES:])]
        _store_parts(builder, parts, _item(builder, *values[:2]))
        return context.get_dummy_value()

    return types.none(rack, types.intp, SHORT, SHORT), emit


@intrinsic
def pick_pairs(typing: Any, rack: Any, places: Any, item: Any) -> Any:
    """`rack[places[item] / LANES]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def address(place: Any, lane: int) -> Any:
            return builder.gep(builder.gep(values[0], [place]), [_I64(_PAIR_ORDER.index(lane))])

        return _gathered(builder, _item(builder, *values[1:]), address)

    return WIDE(rack, places, types.intp), emit


@intrinsic
def pick_shared(typing: Any, shared: Any, places: Any, item: Any) -> Any:
    """`shared[places[item] / LANES]`, from one list for all lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def address(place: Any, lane: int) -> Any:
            return builder.gep(values[0], [builder.udiv(place, _I64(LANES))])

        return _gathered(builder, _item(builder, *values[1:]), address)

    return WIDE(shared, places, types.intp), emit


# SIMD cannot add to each lane's own counter. On a CPU that is fastest as one long scalar loop,
# apart from the vector code that makes the indices, so it comes in two halves. A GPU thread does it
# at once (see `threads.py`).
@step
def queue_addition(work: Any, i: int, counter: Any, amount: int) -> None:
    """Sample i is to add `amount` to each lane's `work.counts[counter]`."""
    store(work.by_sample, i, wide(counter) * LANES)


@step
def add_queued(work: Any, walk: Any, n: int, n_columns: int, amount_column: int) -> None:
    counts, queue = work.counts, raw(work.by_sample, 0, np.uint32)
    for i in range(n):
        amount = walk[i * n_columns + amount_column]
        for lane in range(LANES):
            counts[np.int64(queue[i * LANES + lane]) + lane] += amount
