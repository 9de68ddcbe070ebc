"""Chooses the loops to checkpoint after a tape has passed the memory limit.

Each loop gets a *rank*, and each attempt checkpoints the loops of one more rank. The outermost
loops come first, since each further level runs the innermost code once more.

A checkpoint copies every array that the loop uses and that may change. For a loop that *sweeps*
such an array, with an index that follows its counter, those copies are likely to outweigh the tape.
So an innermost sweep has no rank, and a nest of them has the last.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from xdsl.dialects import func
from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.ir import Block, Operation, SSAValue

from ...dialects import ad, core
from ...dialects.symbols import Symbols
from ..analysis.call_graph import CallGraph, reachable
from ..analysis.effects import written_objects
from ..manager import CorePass
from ..support.emitter import constant_of
from ..support.structure import Loop, is_fixed, is_loop, producer, walk
from .storage import Storage
from .variants import always_wrt

LAST_RANK = 3
_FEWEST_STEPS = 16
_INDEXING = "arith.addi", "arith.subi", "arith.muli", "arith.index_cast", "arith.select"
_UNORDERED = core.INDEPENDENT, core.PARALLEL, core.MAYBE_PARALLEL


@dataclass(frozen=True)
class ChooseCheckpoints(CorePass):
    """Marks with `ad.checkpoint` the stepping loops that reverse mode would tape, `rank` deep.

    If a higher rank would mark more, the module's `core.next_rank` says which.
    """

    name = "choose-checkpoints"

    rank: int = 1

    def run(self, symbols: Symbols) -> None:
        ranks = _Ranks(CallGraph(symbols)).of_loops
        for loop in (loop for loop, rank in ranks.items() if rank <= self.rank):
            loop.attributes[ad.CHECKPOINT] = core.AUTOMATIC
        if later := [rank for rank in ranks.values() if self.rank < rank <= LAST_RANK]:
            symbols.module.attributes[core.NEXT_RANK] = IntegerAttr(min(later), i64)


class _Ranks:
    def __init__(self, calls: CallGraph) -> None:
        requests = [op for op in calls.requests() if isinstance(op, core.ReverseOp)]
        roots = list(map(calls.callee, requests))
        self._calls = calls
        self._storage = Storage(calls, roots, always_wrt(calls, requests))
        ops = (op for function in reachable(roots, calls.callees) for op in walk(function))
        self._stepped = {
            array for op in ops for array in written_objects(op) if _is_rewritten(array, op)
        }
        self._least: dict[func.FuncOp, int] = {}
        self.of_loops: dict[Operation, int] = {}
        for root in roots:
            self._enter(root, 1)

    def _enter(self, function: func.FuncOp, rank: int) -> None:
        if function not in self._calls.rules and rank < self._least.get(function, LAST_RANK + 1):
            self._least[function] = rank
            self._visit(function.body.block, rank)

    def _visit(self, block: Block, rank: int) -> None:
        """`rank` is that of the outermost stepping loops in `block`."""
        for op in block.ops:
            inner = rank
            if "callee" in op.properties:
                self._enter(self._calls.callee(op), rank)
            elif is_loop(op) and _may_be_long(loop := Loop(op)):
                if not self._sweeps(loop):
                    self.of_loops[op], inner = rank, rank + 1
                elif rank == 1 and _is_nest(loop):
                    self.of_loops[op] = LAST_RANK
            for region in op.regions:
                self._visit(region.block, inner)

    def _sweeps(self, loop: Loop) -> bool:
        """One element per step does not count, where the step has loops of its own."""
        is_nest = _is_nest(loop)
        return any(
            (array in self._stepped or self._storage.overwritten(array) or _writes(loop, array))
            for op, array in _moving_accesses(loop)
            if not (is_nest and isinstance(op, core.AccessOp) and op.parent is loop.body)
        )


def _may_be_long(loop: Loop) -> bool:
    count = constant_of(loop.count) if loop.is_counted else None
    is_short = count is not None and count < _FEWEST_STEPS
    return not (is_short or any(mark in loop.op.attributes for mark in _UNORDERED))


def _is_nest(loop: Loop) -> bool:
    inner = islice(walk(loop.op), 1, None)
    return any(is_loop(op) or isinstance(op, func.CallOp | core.MatmulOp) for op in inner)


def _writes(loop: Loop, array: SSAValue) -> bool:
    users = (use.operation for use in array.uses)
    return any(array in written_objects(op) and loop.op.is_ancestor(op) for op in users)


def _is_rewritten(array: SSAValue, write: Operation) -> bool:
    """Whether some loop around `write` may write one element of `array` again and again."""
    op = write
    while (parent := op.parent_op()) is not None and not parent.is_ancestor(array.owner):
        if is_loop(op := parent) and (write, array) not in _moving_accesses(Loop(op)):
            return True
    return False


def _moving_accesses(loop: Loop) -> Iterator[tuple[Operation, SSAValue]]:
    """The reads and writes of outer arrays at places that follow a counter of `loop`."""

    def derived(value: SSAValue) -> Iterator[SSAValue]:
        return (use.operation.results[0] for use in value.uses if use.operation.name in _INDEXING)

    for index in reachable(_counters(loop), derived):
        for op in (use.operation for use in index.uses):
            if isinstance(op, core.AccessOp) and op.index is index:
                arrays = [op.object]
            elif isinstance(op, core.MatmulOp):
                arrays = [m.object for m in (op.target, op.lhs, op.rhs) if m.offset is index]
            else:
                arrays = []
            yield from ((op, array) for array in arrays if is_fixed(array, loop))


def _counters(loop: Loop) -> Iterator[SSAValue]:
    if loop.is_counted:
        yield loop.counter
    for carried, following in zip(loop.carried, loop.following, strict=True):
        if (step := producer(following, "arith.addi", "arith.subi")) and carried in step.operands:
            yield carried
