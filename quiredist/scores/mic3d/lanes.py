"""Sixteen genes side by side in SIMD registers, for numba on any CPU.

The search is written against the functions here and in `racks.py`. Their one-gene twins in
`threads.py` let a GPU thread run the same steps. LLVM's own vectoriser gives up on these loops, so
the vectors are spelled out; LLVM still picks the instructions for the machine at hand.

Operators keep the width of their vector operand, wrap around, and compare with sign. A comparison
gives a mask that selects among values of the same width.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
# Values are held in parts of one register each. Given one wider vector, LLVM packs and unpacks
# the mask of every comparison.
_REGISTER_BITS = 256
_I32, _I64 = ir.IntType(32), ir.IntType(64)


class Lanes(types.Type):
    def __init__(self, dtype: types.Type, is_mask: bool = False) -> None:
        self.dtype, self.is_mask = dtype, is_mask
        self.per_part = min(LANES, _REGISTER_BITS // dtype.bitwidth)
        super().__init__(f"{'Mask' if is_mask else 'Lanes'}({dtype})")


SHORT, WIDE, REAL = map(Lanes, (types.int16, types.int32, types.float64))


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(types.boolean if lanes.is_mask else lanes.dtype).get_value_type()
        part = ir.VectorType(element, lanes.per_part)
        super().__init__(manager, lanes, ir.ArrayType(part, LANES // lanes.per_part))


def shuffled(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_I32, len(lanes))(list(lanes)))


def joined(builder: Any, value: Any) -> Any:
    parts = cgutils.unpack_tuple(builder, value)
    while len(parts) > 1:
        both = range(2 * parts[0].type.count)
        parts = [shuffled(builder, parts[i], parts[i + 1], both) for i in range(0, len(parts), 2)]
    return parts[0]


def _split(builder: Any, whole: Any, lanes: Lanes) -> Any:
    size = lanes.per_part
    parts = [shuffled(builder, whole, whole, range(i, i + size)) for i in range(0, LANES, size)]
    return cgutils.pack_array(builder, parts)


def _spread(builder: Any, scalar: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, count)(ir.Undefined), scalar, _I32(0))
    return shuffled(builder, first, first, [0] * count)


def converted(context: Any, builder: Any, value: Any, source: Any, target: Lanes) -> Any:
    """Spread a scalar over the lanes, or change the width of a vector."""
    if source == target:
        return value
    if isinstance(source, Lanes):
        resize = builder.zext if source.dtype.bitwidth < target.dtype.bitwidth else builder.trunc
        vector = ir.VectorType(context.get_value_type(target.dtype), LANES)
        whole = (builder.sitofp if target == REAL else resize)(joined(builder, value), vector)
    else:
        whole = _spread(builder, context.cast(builder, value, source, target.dtype), LANES)
    return _split(builder, whole, target)


def _define(function: Any, emit: Callable[..., Any], compares: bool = False) -> None:
    """Teach numba `function` on vectors of one width, where `emit` does it for one part.

    Scalars among the operands are spread over the lanes.
    """

    def values_type(operands: Any) -> Lanes | None:
        vectors = [operand for operand in operands if isinstance(operand, Lanes)]
        return Lanes(vectors[0].dtype) if len({v.dtype for v in vectors}) == 1 else None

    @type_callable(function)
    def _(context: Any) -> Any:
        def result_type(a: Any, b: Any = None, c: Any = None) -> Lanes | None:
            values = values_type([a, b, c])
            is_mask = compares or all(getattr(side, "is_mask", False) for side in (a, b))
            return values and Lanes(values.dtype, is_mask)

        return result_type

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        target = Lanes(signature.return_type.dtype)
        operands = [
            value
            if isinstance(source, Lanes)
            else converted(context, builder, value, source, target)
            for value, source in zip(values, signature.args, strict=True)
        ]
        parts = zip(*(cgutils.unpack_tuple(builder, operand) for operand in operands), strict=True)
        return cgutils.pack_array(builder, [emit(builder, *part) for part in parts])

    lower_builtin(function, Lanes, types.VarArg(types.Any))(lower)
    lower_builtin(function, types.Number, Lanes)(lower)


def _comparison(sign: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        return (builder.fcmp_ordered if _is_real(a) else builder.icmp_signed)(sign, a, b)

    return emit


def _is_real(part: Any) -> bool:
    return isinstance(part.type.element, ir.DoubleType)


def select(mask: Any, yes: Any, no: Any) -> Any:
    """`yes` in the lanes of the mask, and `no` elsewhere."""


def magnitude(value: Any) -> Any:
    """|value|."""


def distance(a: Any, b: Any) -> Any:
    """|a − b| of values without sign."""


def lesser(a: Any, b: Any) -> Any:
    """The smaller value, where a negative one counts as larger than all others."""


def _emit_magnitude(builder: Any, part: Any) -> Any:
    negated = builder.fneg(part) if _is_real(part) else builder.neg(part)
    return builder.select(_comparison("<")(builder, part, part.type(None)), negated, part)


def _emit_distance(builder: Any, a: Any, b: Any) -> Any:
    larger = builder.select(builder.icmp_unsigned("<", a, b), b, a)
    return builder.sub(larger, _emit_lesser(builder, a, b))


def _emit_lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_unsigned("<", a, b), a, b)


for _function, _emit in {
    operator.add: ir.IRBuilder.add,
    operator.sub: ir.IRBuilder.sub,
    operator.mul: ir.IRBuilder.mul,
    operator.truediv: ir.IRBuilder.fdiv,
    operator.and_: ir.IRBuilder.and_,
    operator.or_: ir.IRBuilder.or_,
    operator.rshift: ir.IRBuilder.lshr,
    select: ir.IRBuilder.select,
    magnitude: _emit_magnitude,
    distance: _emit_distance,
    lesser: _emit_lesser,
}.items():
    _define(_function, _emit)
for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "gt": ">", "ge": ">="}.items():
    _define(getattr(operator, _name), _comparison(_sign), compares=True)


def _converter(target: Lanes) -> Any:
    def convert(typing: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return converted(context, builder, values[0], signature.args[0], target)

        return target(value), emit

    return intrinsic(convert)


# To 16-bit, 32-bit and floating-point lanes. 16-bit values widen without sign.
short, wide, real = _converter(SHORT), _converter(WIDE), _converter(REAL)


def _reducer(operation: str) -> Any:
    def reduce(typing: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            whole = joined(builder, values[0])
            element = whole.type.element
            function = cgutils.get_or_insert_function(
                builder.module,
                ir.FunctionType(element, [whole.type]),
                f"llvm.vector.reduce.{operation}.v{LANES}{element}",
            )
            return builder.sext(builder.call(function, [whole]), _I64)

        return types.int64(value), emit

    return intrinsic(reduce)


# One scalar from all lanes.
largest, summed = _reducer("smax"), _reducer("add")


@intrinsic
def lane_numbers(typing: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _split(builder, ir.VectorType(_I32, LANES)(list(range(LANES))), WIDE)

    return WIDE(), emit
