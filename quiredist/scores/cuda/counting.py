"""`range` for GPU code, as a plain counter.

numba's own `range` keeps a count of turns and updates it conditionally. The CPU compiler sees
through that; the GPU compiler does not, and then works out every address afresh in every turn.
"""

from typing import Any

from numba.cuda import types
from numba.cuda.core.imputils import RefType, iternext_impl
from numba.cuda.extending import lower_builtin, models, register_model, type_callable


def counting(*bounds: int) -> range:
    return range(*bounds)


class _Counter(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("Counter", types.int64)


@register_model(_Counter)
class _CounterModel(models.StructModel):
    def __init__(self, manager: Any, counter: _Counter) -> None:
        members = [("at", types.EphemeralPointer(types.int64))]
        super().__init__(manager, counter, [*members, ("stop", types.int64), ("by", types.int64)])


@type_callable(counting)
def _type_counting(context: Any) -> Any:
    return lambda first, second=None, third=None: _Counter()


@lower_builtin(counting, types.VarArg(types.Integer))
def _start_counting(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pairs = zip(values, signature.args, strict=True)
    bounds = [context.cast(builder, *pair, types.int64) for pair in pairs]
    zero, one = bounds[0].type(0), bounds[0].type(1)
    counter = context.make_helper(builder, _Counter())
    start, counter.stop, counter.by = (
        [zero, *bounds, one] if len(bounds) == 1 else [*bounds, one][:3]
    )
    with builder.goto_entry_block():
        at = builder.alloca(start.type)
    builder.store(start, at)
    counter.at = at
    return counter._getvalue()


@lower_builtin("getiter", _Counter)
def _iterate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return values[0]


@lower_builtin("iternext", _Counter)
@iternext_impl(RefType.UNTRACKED)
def _count(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    counter = context.make_helper(builder, _Counter(), values[0])
    at = builder.load(counter.at)
    rising = builder.icmp_signed(">", counter.by, at.type(0))
    below, above = (builder.icmp_signed(sign, at, counter.stop) for sign in "<>")
    result.set_valid(builder.select(rising, below, above))
    result.yield_(at)
    builder.store(builder.add(at, counter.by, flags=["nsw"]), counter.at)
