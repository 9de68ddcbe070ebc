"""Marks the ops after which a call that runs out of memory cannot be made again.

Those are calls out to C, and writes to the arguments' memory. Prints are not: the runtime counts
them, and the next attempt skips as many.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation

from ...dialects import core
from ...dialects.symbols import Symbols, is_private
from ..analysis.call_graph import CallGraph, reachable
from ..differentiate.storage import writes_to_arguments
from ..manager import CorePass
from ..support.structure import is_branch, walk


@dataclass(frozen=True)
class MarkCommits(CorePass):
    """Puts `core.commits` on what a caller cannot undo, in a module that uses a tape.

    With `on-copies`, the caller can undo writes to the arguments.
    """

    name = "mark-commits"

    on_copies: bool = False

    def run(self, symbols: Symbols) -> None:
        ops = list(walk(symbols.module))
        if not (tapes := [op for op in ops if isinstance(op, core.NewTapeOp)]):
            return
        calls = CallGraph(symbols)
        entries = [each for each in calls.mentions if not is_private(each)]
        lasting: list[Operation] = [op for op in ops if isinstance(op, core.CallOutOp)]
        if not self.on_copies:
            lasting += writes_to_arguments(calls, ops)
        holders = _holders(calls)
        committing, sweeping = (set(reachable(each, holders)) for each in (lasting, tapes))

        # A loop or a call is marked as a whole, unless a sweep starts inside it.
        def parts(op: Operation) -> Iterable[Operation]:
            if op not in committing or not is_opened(op):
                return ()
            if op.name == func.CallOp.name:
                return [calls.callee(op)]
            return (each for region in op.regions for each in region.ops)

        def is_opened(op: Operation) -> bool:
            holds_sweep = op in sweeping and core.PARALLEL not in op.attributes
            return holds_sweep or is_branch(op) or isinstance(op, func.FuncOp)

        for op in reachable(entries, parts):
            if op in committing and not is_opened(op):
                op.attributes[core.COMMITS] = UnitAttr()


def _holders(calls: CallGraph) -> Callable[[Operation], Iterable[Operation]]:
    """The step from an op to the op around it, and from a function to its calls."""
    callers: defaultdict[Operation, list[Operation]] = defaultdict(list)
    for call in (op for ops in calls.mentions.values() for op in ops):
        callers[calls.callee(call)].append(call)
    return lambda op: callers[op] if isinstance(op, func.FuncOp) else filter(None, [op.parent_op()])
