"""The scalar loops that add up table entries, one for each number of them.

They are emitted directly, as one function that the steps call by its address. Typing each variant
in numba, and optimising it again in every step that inlines it, would double the time to compile.
"""

from itertools import product
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from quiredist.scores.mic3d.lanes import LANES
from quiredist.scores.mic3d.racks import store_as_written

AT_ONCE = 8  # the most counters in one pass
HEAD = 6  # those in a pass that does not finish its row; this leaves at least three for the last
STAGE_ITEMS = AT_ONCE + 1
_I16, _I32, _I64 = ir.IntType(16), ir.IntType(32), ir.IntType(64)
_RACK = _I32.as_pointer()
_LOOPS = ir.FunctionType(ir.VoidType(), [_RACK, _I64, _RACK, _I64, _RACK, _I64, _RACK, _I64])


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


def _emit_loops(builder: Any, *arguments: Any) -> None:
    table, case, source, stride, sums, stop, places, n_listed = arguments
    done = builder.append_basic_block()
    switch = builder.switch(case, done)

    def at(rack: Any, *offsets: Any) -> Any:
        for offset in offsets:
            rack = builder.gep(rack, [_I64(offset) if isinstance(offset, int) else offset])
        return rack

    def add_up(indices: list[Any], last_subtracts: bool, address: Any) -> None:
        *terms, last = (builder.load(at(table, index)) for index in indices)
        total = builder.neg(last) if last_subtracts else last
        for term in terms:
            total = builder.add(total, term)
        store_as_written(builder, total, address)

    for width, paired in product([0, *range(3, AT_ONCE + 1)], (0, 1)):
        block = builder.append_basic_block()
        switch.add_case(2 * width + paired, block)
        builder.position_at_end(block)
        n_counters = width or HEAD
        with builder.if_else(cgutils.is_neg_int(builder, n_listed)) as (every, listed):
            with listed, cgutils.for_range(builder, n_listed) as loop:
                place = _unsigned(builder, at(places, loop.index), _I32)
                indices = _one_lane(builder, at(source, place), n_counters, paired)
                add_up(indices, width > 0, at(sums, place))
            with (
                every,
                cgutils.for_range(builder, stop, start=_I64(1)) as slots,
                cgutils.for_range(builder, _I64(LANES // 2)) as pairs,
            ):
                lane, first = (
                    builder.mul(pairs.index, _I64(2)),
                    builder.mul(slots.index, _I64(LANES)),
                )
                counters = at(source, builder.mul(first, stride), lane)
                results = at(sums, builder.mul(first, _I64(STAGE_ITEMS)), lane)
                if paired:
                    for side in (0, 1):
                        indices = _one_lane(builder, at(counters, side), n_counters, paired)
                        add_up(indices, width > 0, at(results, side))
                else:
                    both = [
                        _halves(builder, at(counters, c * LANES), _I64) for c in range(n_counters)
                    ]
                    for side in (0, 1):
                        add_up([halves[side] for halves in both], width > 0, at(results, side))
        builder.branch(done)
    builder.position_at_end(done)
    builder.ret_void()


def _one_lane(builder: Any, first: Any, n_counters: int, paired: int) -> list[Any]:
    items = [builder.gep(first, [_I64(item * LANES)]) for item in range(n_counters)]
    if not paired:
        return [_unsigned(builder, item, _I32) for item in items]
    indices = [half for item in items[: n_counters // 2] for half in _halves(builder, item, _I32)]
    return indices + _halves(builder, items[n_counters // 2], _I32)[1:] * (n_counters % 2)


def _halves(builder: Any, address: Any, whole: Any) -> list[Any]:
    """Loads limit the speed, so two indices come in one."""
    both, bits = _unsigned(builder, address, whole), whole.width // 2
    return [builder.and_(both, _I64(2**bits - 1)), builder.lshr(both, _I64(bits))]


def _unsigned(builder: Any, address: Any, whole: Any) -> Any:
    return builder.zext(builder.load(builder.bitcast(address, whole.as_pointer())), _I64)
