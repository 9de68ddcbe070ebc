"""Makes core form refuse to write an array that its caller has marked as read-only."""

from xdsl.dialects.builtin import ModuleOp

from ...diagnostics import Fault
from ...dialects import core
from ..analysis.effects import is_fresh, written_objects
from ..lower_to_core.core import is_writeable
from ..support.emitter import Emitter
from ..support.structure import walk


def guard_writes(module: ModuleOp) -> None:
    for op in list(walk(module)):
        for array in written_objects(op):
            if not is_fresh(array):
                emit = Emitter.before(op)
                emit.check(is_writeable(emit, array), Fault.VALUE, core.READ_ONLY)
