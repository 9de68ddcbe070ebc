"""Every `math` op stays, on scalars."""

from collections.abc import Sequence

from xdsl.dialects import arith, math
from xdsl.ir import Attribute, Operation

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


_EXPANDED: dict[str, ScalarRule] = {
    more.ClampFOp.name: _clamp,
    more.SincosOp.name: _sincos,
    more.IsNanOp.name: _classify("uno"),
    more.IsInfOp.name: _classify("oeq"),
    more.IsFiniteOp.name: _classify("olt"),
}
"""The ops that become others, so that later passes need not know them."""


@lowers(*math.Math.operations, *more.OPERATIONS, reads_arrays=True)
def lower_math(lowering: Lowering, op: Operation) -> Lowered:
    return lower_elementwise(lowering, op, _EXPANDED.get(op.name, Lowering.repeat))
