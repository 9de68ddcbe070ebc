"""Lowers the cast between values and leaves, by which source calls a lowered function."""

from xdsl.dialects.builtin import UnrealizedConversionCastOp

from ..support.emitter import Values
from .lowering import Lowering, cannot_lower
from .table import to_core


@to_core(UnrealizedConversionCastOp)
def lower_cast(lowering: Lowering, op: UnrealizedConversionCastOp) -> Values:
    if lowering.leaf_types(op.operand_types) != lowering.leaf_types(op.result_types):
        raise cannot_lower(op)
    return lowering.all_lowered(op.operands)
