"""Poison fills a place that is never read."""

from xdsl.dialects import ub

from ..emitter import Values
from .lowering import Lowering
from .table import to_core


@to_core(ub.PoisonOp)
def lower_poison(lowering: Lowering, op: ub.PoisonOp) -> Values:
    return lowering.placeholders(op.result_types)
