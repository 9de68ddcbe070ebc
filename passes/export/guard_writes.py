"""Run-time checks against writes to read-only arguments."""

from ...diagnostics import Fault
from ...dialects import core
from ...dialects.symbols import Symbols
from ..analysis.effects import is_fresh, written_objects
from ..lower_to_core.core import is_writeable
from ..manager import core_pass
from ..support.emitter import Emitter
from ..support.structure import walk


@core_pass
def guard_writes(symbols: Symbols) -> None:
    """Checks, before each write, that the caller has not marked the array as read-only."""
    for op in list(walk(symbols.module)):
        for array in written_objects(op):
            if not is_fresh(array):
                emit = Emitter.before(op)
                emit.check(is_writeable(emit, array), Fault.VALUE, core.READ_ONLY)
