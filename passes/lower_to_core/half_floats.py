"""Computes on `f16` and `bf16` in `f32`, with a `core.round` after each op.

An `f32` has more than twice their digits, so a sum, product, quotient or root is rounded correctly.
The slope of `core.round` is 1, so derivatives are carried and summed in `f32`. They, and what C
passes in, may thus have more digits than their type, which is why operands are rounded too.
"""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import IntegerType, UnitAttr, bf16, f32, f64, i32
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects import core
from ...dialects.half_floats import HALF_FORMATS
from ...dialects.numbers import is_half, scalar_of, width_of
from ..support.emitter import Emitter, Values, constant_of
from ..support.structure import definition
from ..support.terms import Term

_ScalarRule = Callable[[Any, Operation, Values, Sequence[Attribute]], Values]

_COMMUTE_WITH_ROUNDING = {
    *(f"arith.{name}" for name in ("select", "negf", "maximumf", "minimumf", "maxnumf", "minnumf")),
    *("math.absf", "math.copysign", "math.clampf"),
}
_CONVERSIONS = ("arith.extf", "arith.truncf")
_FROM_INTEGERS = ("arith.sitofp", "arith.uitofp")

_F16_TO_F32_SCALE = 2.0**112
"""The difference of their exponent biases."""


def with_rounding(op: Operation, scalar: _ScalarRule) -> _ScalarRule:
    """`scalar`, the rule of `op` for one element, made to round where `op` has 16-bit floats."""
    has_half = any(is_half(scalar_of(type)) for type in (*op.operand_types, *op.result_types))
    if not has_half or op.name in _COMMUTE_WITH_ROUNDING:
        return scalar
    inputs, outputs = ([*map(scalar_of, types)] for types in (op.operand_types, op.result_types))

    def rule(emit: Emitter, op: Operation, given: Values, types: Sequence[Attribute]) -> Values:
        operands = [rounded(emit, *each) for each in zip(given, inputs, strict=True)]
        if op.name == "arith.bitcast":
            return [_bitcast(emit, op, operands[0], inputs[0], outputs[0])]
        if op.name in _CONVERSIONS:
            results = operands
        elif op.name in _FROM_INTEGERS:  # Rounding to `f32` first could create a tie.
            results = scalar(emit, op, operands, [f64])
        elif op.name == "math.fma":
            results = scalar(emit, op, [emit.resize_float(x, f64) for x in operands], [f64])
        else:
            results = scalar(emit, op, operands, types)
        return [
            emit.resize_float(rounded(emit, result, source), held)
            for result, source, held in zip(results, outputs, types, strict=True)
        ]

    return rule


def rounded(emit: Emitter, value: SSAValue, type: Attribute) -> SSAValue:
    """`value`, rounded to `type` if that has 16 bits."""
    if not is_half(type):
        return value
    if (known := definition(value, core.RoundOp)) is not None and known.format == type:
        return value
    if constant_of(value) in (0, 1):
        return value
    narrowed = emit.resize_float(value, f64) if width_of(value.type) > 64 else value
    return emit.value(core.RoundOp(narrowed, type))


def expand_round(emit: Emitter, op: Operation) -> Values:
    """What `core.round` becomes once no derivative needs it, in ops that vectorise anywhere."""
    assert isinstance(op, core.RoundOp)
    format, width = HALF_FORMATS[op.format.name], width_of(op.source.type)
    dropped = (24 if width == 32 else 53) - format.precision
    x = Term(emit, op, lambda: op.source)
    size = x.apply(math.AbsFOp)

    bits = _reinterpret(size, IntegerType(width))
    is_odd = bits.apply(arith.ShRUIOp, dropped).apply(arith.AndIOp, 1)
    carried = bits.apply(arith.AddiOp, is_odd).apply(arith.AddiOp, (1 << dropped - 1) - 1)
    normal = _reinterpret(carried.apply(arith.AndIOp, -(1 << dropped)), op.source.type)

    # The last digit of `shift` is that of the format's subnormal numbers.
    shift = 2.0 ** (format.min_exponent + dropped)
    subnormal = _exactly(_exactly(size + shift) - shift)

    nearest = subnormal.where(size.compare("ult", 2.0**format.min_exponent), normal)
    bounded = nearest.where(nearest.compare("ule", format.largest), float("inf"))
    return [bounded.apply(math.CopySignOp, x).value]


def _exactly(result: Term) -> Term:
    op = result.value.owner
    assert isinstance(op, Operation)
    op.attributes[core.EXACT] = UnitAttr()
    return result


def _reinterpret(x: Term, type: Attribute) -> Term:
    return x.of(x.emit.convert(arith.BitcastOp, x.value, type))


def _bitcast(
    emit: Emitter, op: Operation, value: SSAValue, source: Attribute, target: Attribute
) -> SSAValue:
    x = Term(emit, op, lambda: value)
    bits = _encode(x, source) if is_half(source) else x.of(emit.convert(arith.ExtUIOp, value, i32))
    if is_half(target):
        return _decode(bits, target).value
    return emit.convert(arith.TruncIOp, bits.value, target)


def _encode(x: Term, type: Attribute) -> Term:
    """The 16 bits of a value of `type`, in an `i32`."""
    high = _reinterpret(x, i32).apply(arith.ShRUIOp, 16)
    if type == bf16:
        return high
    rest = _reinterpret(_exactly(x / _F16_TO_F32_SCALE), i32).apply(arith.ShRUIOp, 13)
    return high.apply(arith.AndIOp, 0x8000) | rest.apply(arith.AndIOp, 0x7FFF)


def _decode(bits: Term, type: Attribute) -> Term:
    high = _reinterpret(bits.apply(arith.ShLIOp, 16), f32)
    if type == bf16:
        return high
    rest = bits.apply(arith.AndIOp, 0x7FFF).apply(arith.ShLIOp, 13)
    finite = _exactly(_reinterpret(rest, f32) * _F16_TO_F32_SCALE)
    special = _reinterpret(rest.apply(arith.OrIOp, 0x7F800000), f32)
    return finite.where(finite.compare("olt", 2.0**16), special).apply(math.CopySignOp, high)
