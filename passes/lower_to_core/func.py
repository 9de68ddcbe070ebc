"""Lowers `func.call`: it passes leaves and gets leaves."""

from xdsl.dialects import func

from ..support.emitter import Values
from .lowering import Lowering
from .table import to_core


@to_core(func.CallOp)
def lower_call(lowering: Lowering, op: func.CallOp) -> Values:
    return lowering.repeat(
        op, lowering.all_lowered(op.operands), lowering.leaf_types(op.result_types)
    )
