"""Sinks each allocation of an array to its first use.

The forward sweep makes a shadow beside each array, but only the reverse sweep touches it. Made
then, it takes memory that a finished array has left, and is still in the cache once it is zeroed.
"""

from ....dialects import core
from ....dialects.symbols import Symbols
from ...manager import core_pass
from ...support.structure import move_before, walk


@core_pass
def sink_allocations(symbols: Symbols) -> None:
    """Moves each `core.alloc` down its block, to just before the first op that uses it."""
    ops = list(walk(symbols.module))
    order = {op: position for position, op in enumerate(ops)}
    for array in [op for op in ops if isinstance(op, core.AllocOp) and op.result.first_use]:
        first = min((use.operation for use in array.result.uses), key=order.__getitem__)
        anchor = array.parent and array.parent.find_ancestor_op_in_block(first)
        assert anchor is not None
        move_before([array], anchor)
