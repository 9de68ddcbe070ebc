"""Lowers `math` to scalars. A few ops are expanded into others that later passes know."""

from collections.abc import Sequence

from xdsl.dialects import arith, math
from xdsl.ir import Attribute, Operation

from ...diagnostics import Fault
from ...dialects.upstream import math as more
from ..support.emitter import Emitter, Values
from ..support.plugins import LOWERINGS, lowers
from .elementwise import lower_elementwise
from .foreign import lower_on_scalars
from .lowering import Lowering
from .table import Lowered, to_core

_TO_INFINITY = {"math.isnan": "uno", "math.isinf": "oeq", "math.isfinite": "olt"}
"""How a magnitude of each class compares with infinity."""


@lowers(more.ClampFOp)
def clamp(emit: Emitter, op: Operation) -> Values:
    value, low, high = op.operands
    return [emit.apply(arith.MaximumfOp, emit.apply(arith.MinimumfOp, value, high), low)]


@lowers(more.SincosOp)
def _sincos(emit: Emitter, op: Operation) -> Values:
    return [emit.apply(kind, *op.operands) for kind in (math.SinOp, math.CosOp)]


@lowers(more.IsNanOp)
@lowers(more.IsInfOp)
@lowers(more.IsFiniteOp)
def classify(emit: Emitter, op: Operation) -> Values:
    size = emit.apply(math.AbsFOp, *op.operands)
    return [emit.compare(_TO_INFINITY[op.name], size, emit.constant(float("inf"), size.type))]


def _integer_power(
    lowering: Lowering, op: Operation, operands: Values, types: Sequence[Attribute]
) -> Values:
    """A negative power is a division."""
    base, exponent = operands
    zero = lowering.constant(0, base.type)
    tests = [lowering.compare("ne", base, zero), lowering.compare("sge", exponent, zero)]
    lowering.require(lowering.any_of(tests), Fault.ZERO_DIVISION, "integer division by zero")
    return lowering.repeat(op, operands, types)


@to_core(*math.Math.operations, *more.OPERATIONS, reads_arrays=True)
def lower_math(lowering: Lowering, op: Operation) -> Lowered:
    if op.name == math.IPowIOp.name:
        return lower_elementwise(lowering, op, _integer_power)
    scalar = lower_on_scalars if op.name in LOWERINGS else Lowering.repeat
    return lower_elementwise(lowering, op, scalar)
