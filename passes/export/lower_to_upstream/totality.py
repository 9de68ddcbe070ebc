"""Defines the results that MLIR's op of the same name leaves as poison or unspecified."""

from collections.abc import Callable

from xdsl.dialects import arith
from xdsl.dialects.builtin import f64
from xdsl.ir import Operation, SSAValue

from ....dialects.numbers import width_of
from ...support.emitter import Emitter, constant_of
from ...support.structure import like, replace_keeping_names


def make_total(op: Operation) -> None:
    if op.name in _TOTAL_FORMS and not _is_shift_in_range(op):
        replace_keeping_names(op, [_TOTAL_FORMS[op.name](Emitter.before(op), op)])


def sum_keeping_minus_zero(emit: Emitter, a: SSAValue, b: SSAValue) -> SSAValue:
    """`a + b`, but +0 only if both terms are."""
    return emit.apply(arith.NegfOp, emit.sub(emit.apply(arith.NegfOp, a), b))


def _is_shift_in_range(op: Operation) -> bool:
    count = constant_of(op.operands[-1]) if _TOTAL_FORMS[op.name] is _shift else None
    return count is not None and 0 <= count < width_of(op.result_types[0])


def _again(emit: Emitter, op: Operation, *operands: SSAValue) -> SSAValue:
    return emit.value(like(op, operands, op.result_types))


def _shift(emit: Emitter, op: Operation) -> SSAValue:
    """A shift by the width or more shifts everything out."""
    number, count = op.operands
    last = emit.constant(width_of(number.type) - 1, count.type)
    is_in_range = emit.compare("ule", count, last)
    shifted = _again(emit, op, number, emit.select(is_in_range, count, last))
    if isinstance(op, arith.ShRSIOp):
        return shifted
    return emit.select(is_in_range, shifted, emit.constant(0, number.type))


def _saturated(emit: Emitter, op: Operation) -> SSAValue:
    """A float out of range gives the nearest integer in range, and NaN gives 0."""
    (x,), (type,) = op.operands, op.result_types
    is_signed = isinstance(op, arith.FPToSIOp)
    bits = width_of(type) - is_signed
    least = -(1 << bits) if is_signed else 0
    wide = emit.resize_float(x, f64) if width_of(x.type) < 64 else x
    bound = 2.0**bits if bits < 1024 else float("inf")
    low, high = (emit.constant(each, wide.type) for each in (-bound if is_signed else 0, bound))
    is_low, is_high = emit.compare("ole", wide, low), emit.compare("oge", wide, high)
    inside = emit.select(emit.compare("ord", x, x), _again(emit, op, x), emit.constant(0, type))
    below = emit.select(is_low, emit.constant(least, type), inside)
    return emit.select(is_high, emit.constant((1 << bits) - 1, type), below)


def _extremum(emit: Emitter, op: Operation) -> SSAValue:
    """-0.0 is less than 0.0. A sum of zeros is -0.0 only if both are."""
    a, b = op.operands
    zero = emit.constant(0, a.type)
    are_zero = emit.apply(arith.AndIOp, *(emit.compare("oeq", each, zero) for each in (a, b)))
    if isinstance(op, arith.MaximumfOp):
        chosen = emit.add(a, b)
    else:
        chosen = sum_keeping_minus_zero(emit, a, b)
    return emit.select(are_zero, chosen, _again(emit, op, a, b))


_TOTAL_FORMS: dict[str, Callable[[Emitter, Operation], SSAValue]] = {
    **dict.fromkeys(("arith.shli", "arith.shrsi", "arith.shrui"), _shift),
    **dict.fromkeys(("arith.fptosi", "arith.fptoui"), _saturated),
    **dict.fromkeys(("arith.maximumf", "arith.minimumf"), _extremum),
}
