"""Nearly every `math` op stays as it is, on scalars."""

from collections.abc import Sequence

from xdsl.dialects import arith, math
from xdsl.ir import Attribute, Operation

from ...diagnostics import Fault
from ...dialects.upstream import math as more
from ..emitter import Values
from .elementwise import ScalarRule, lower_elementwise
from .lowering import Lowering
from .table import Lowered, lowers

_INFINITY = float("inf")


def _clamp(lowering: Lowering, op: Operation, operands: Values, _: Sequence[Attribute]) -> Values:
    value, low, high = operands
    return [lowering.apply(arith.MaximumfOp, lowering.apply(arith.MinimumfOp, value, high), low)]


def _sincos(lowering: Lowering, op: Operation, operands: Values, _: Sequence[Attribute]) -> Values:
    return [lowering.apply(kind, *operands) for kind in (math.SinOp, math.CosOp)]


def _classify(predicate: str) -> ScalarRule:
    """Compare the magnitude with infinity."""

    def rule(lowering: Lowering, op: Operation, operands: Values, _: Sequence[Attribute]) -> Values:
        size = lowering.apply(math.AbsFOp, *operands)
        return [lowering.compare(predicate, size, lowering.constant(_INFINITY, size.type))]

    return rule


def _integer_power(
    lowering: Lowering, op: Operation, operands: Values, types: Sequence[Attribute]
) -> Values:
    """A negative power is a division."""
    base, exponent = operands
    zero = lowering.constant(0, base.type)
    tests = [lowering.compare("ne", base, zero), lowering.compare("sge", exponent, zero)]
    lowering.require(lowering.any_of(tests), Fault.ZERO_DIVISION, "integer division by zero")
    return lowering.repeat(op, operands, types)


_EXPANDED: dict[str, ScalarRule] = {
    math.IPowIOp.name: _integer_power,
    more.ClampFOp.name: _clamp,
    more.SincosOp.name: _sincos,
    more.IsNanOp.name: _classify("uno"),
    more.IsInfOp.name: _classify("oeq"),
    more.IsFiniteOp.name: _classify("olt"),
}
"""The ops that need a check, or that become others so that later passes need not know them."""


@lowers(*math.Math.operations, *more.OPERATIONS, reads_arrays=True)
def lower_math(lowering: Lowering, op: Operation) -> Lowered:
    return lower_elementwise(lowering, op, _EXPANDED.get(op.name, Lowering.repeat))
