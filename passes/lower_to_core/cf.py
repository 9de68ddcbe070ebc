"""Lowers `cf.assert`. `structure-control-flow` has removed the branches."""

from xdsl.dialects import cf

from ...diagnostics import Fault
from ...dialects import core
from ..support.emitter import Values
from .lowering import Lowering
from .table import to_core


@to_core(cf.AssertOp)
def lower_assert(lowering: Lowering, op: cf.AssertOp) -> Values:
    lowering.check(lowering.scalar(op.arg), Fault.ASSERTION, core.literal_message(op.msg.data))
    return ()
