"""Lowers `ub.poison` to the default value of its type, unless it is never read."""

from xdsl.dialects import ub

from ...dialects import core
from ..support.emitter import Values
from .defaults import default_value
from .lowering import Lowering
from .table import to_core


@to_core(ub.PoisonOp)
def lower_poison(lowering: Lowering, op: ub.PoisonOp) -> Values:
    if core.UNREAD in op.attributes:
        return lowering.placeholders(op.result_types)
    return default_value(lowering, op.results[0].type)
