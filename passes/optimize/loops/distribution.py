"""Loop distribution: moves elementary functions out of a loop that cannot be vectorised.

    for i in 0..n { d[index[i]] += exp(x[i]) }

    for each strip of 0..n {
        for i in strip { buffer[i] = exp(x[i]) }      the head, which vectorises
        for i in strip { d[index[i]] += buffer[i] }   the rest, in its old order
    }

The head runs up to a strip ahead of the rest, so it must not read what the rest writes. Where
only the run can tell two arrays apart, a test picks the length of a strip: 1 if they are the same.
"""

from functools import reduce

from xdsl.dialects import arith
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Operation, SSAValue

from ....dialects import core
from ....dialects.reachability import reachable
from ....dialects.symbols import Symbols
from ...analysis.call_graph import CallGraph
from ...analysis.effects import Effects, Field, Write, cannot_stop
from ...analysis.reductions import reductions
from ...analysis.sums import additions_to, is_derivative_sum
from ...manager import core_pass
from ...support.emitter import Emitter, Values, constant_of
from ...support.structure import (
    Loop,
    body_ops,
    copy_op,
    follows_counter,
    free_values,
    is_fixed,
    is_loop,
    is_speculatable,
    replace,
    walk,
)
from ...support.terms import has_flags
from ..simplify import tidy

_STRIP = 512
"""So that the buffers stay in the nearest cache."""
_FEWEST_ITERATIONS = 4
_MOST_BUFFERS = 24


@core_pass
def distribute_loops(symbols: Symbols) -> None:
    """Gives the elementary functions of a loop that cannot be vectorised a loop of their own.

    A scatter, a recurrence, a sum in a fixed order, a call or an op on lanes then no longer keeps
    them scalar.
    """
    owners = (op.parent_op() for op in walk(symbols.module) if _is_costly(op))
    loops = [Loop(op) for op in dict.fromkeys(owners) if op is not None and op.name == "scf.for"]
    if loops := [loop for loop in loops if _may_gain(loop)]:
        effects = Effects(CallGraph(symbols))
        if sum(_Distribution(loop, effects).run() for loop in loops):
            tidy(symbols)


def _is_costly(op: Operation) -> bool:
    """Beside ops on lanes, which cost one instruction each, a scalar division counts too."""
    if op.name != arith.DivfOp.name:
        return _is_elementary(op)
    return any(_has_lanes(use.operation) for use in op.results[0].uses)


def _has_lanes(op: Operation) -> bool:
    return any(isinstance(type, core.LanesType) for type in (*op.operand_types, *op.result_types))


def _is_elementary(op: Operation) -> bool:
    """Whether an op calls a function that has a vector form. A constant power is a few products."""
    if not (op.name.startswith("math.") and has_flags(op, FastMathFlag.APPROX_FUNC)):
        return False
    return op.name != "math.powf" or constant_of(op.operands[1]) is None


def _may_gain(loop: Loop) -> bool:
    count, (_, *ops) = constant_of(loop.count), walk(loop.op)
    if (count is not None and count < _FEWEST_ITERATIONS) or any(map(_is_long_loop, ops)):
        return False
    if core.COLD in loop.op.attributes or core.PARALLEL in loop.op.attributes:
        return False
    if any(map(_has_lanes, ops)):
        return True
    return not _carries_only_reductions(loop) or any(_stops_vectorising(op, loop) for op in ops)


def _is_long_loop(op: Operation) -> bool:
    """Whether `op` is a loop other than one over the lanes of a batch."""
    if op.name != "scf.for":
        return is_loop(op)
    return not any(isinstance(use.operation, core.LaneOp) for use in Loop(op).counter.uses)


def _carries_only_reductions(loop: Loop) -> bool:
    """Those of floats must also be free to regroup."""
    if core.INDEPENDENT in loop.op.attributes:
        return True
    floats = (k for k, value in enumerate(loop.carried) if core.is_float(value.type))
    sums = (additions_to(loop, position) or () for position in floats)
    return reductions(loop) is not None and all(all(map(is_derivative_sum, each)) for each in sums)


def _stops_vectorising(op: Operation, loop: Loop) -> bool:
    if isinstance(op, core.StoreOp):
        return not (op.first or follows_counter(op.index, loop, "arith.muli"))
    is_call = isinstance(op, core.ExternalCallOp) or "callee" in op.properties
    return is_call or isinstance(op, core.CheckOp)


class _Distribution:
    def __init__(self, loop: Loop, effects: Effects) -> None:
        self._loop, self._effects = loop, effects
        self._ops = body_ops(loop.body)
        self._writes = list(dict.fromkeys(effects.writes(loop.op)))
        self._movable: set[Operation] = set()
        """The ops that may run before the earlier iterations have ended."""
        self._costly: set[Operation] = set()
        """Those of them that depend on an elementary function."""

    def run(self) -> bool:
        self._find_movable()
        moved, head = set(self._costly), set(reachable(self._costly, self._inputs))
        pops = [op for op in self._ops if isinstance(op, core.PopOp)]
        if not head.isdisjoint(pops):  # A pop can be neither repeated nor reordered.
            head.update(pops)
            moved.update(pops)
        buffered = self._needed_later(moved)
        if not 0 < len(buffered) <= _MOST_BUFFERS:
            return False
        if any(core.is_pointer(value.type) for value in buffered):
            return False
        rest = [op for op in self._ops if op not in moved]
        self._rewrite([op for op in self._ops if op in head], rest, buffered)
        return True

    def _find_movable(self) -> None:
        loop, may_read = self._loop, True
        known, written = {loop.counter}, set[Write]()
        pops_may_move = all(
            isinstance(op, core.PopOp)
            and op.parent is loop.body
            and is_fixed(op.tape, loop)
            and not any(map(core.is_pointer, op.result_types))
            and not _has_lanes(op)
            for op in walk(loop.op)
            if core.tape in op.operand_types
        ) and not any("callee" in op.properties for op in walk(loop.op))
        for op in self._ops:
            if isinstance(op, core.LoadOp):
                may_move = may_read and self._may_load_early(op, written)
            elif isinstance(op, core.PopOp):
                may_move = pops_may_move
            else:
                may_move = is_speculatable(op)
            may_move &= not _has_lanes(op)
            if may_move and all(each in known or is_fixed(each, loop) for each in op.operands):
                known.update(op.results)
                self._movable.add(op)
                if _is_costly(op) or not self._costly.isdisjoint(self._inputs(op)):
                    self._costly.add(op)
            else:
                # A later load may be in bounds only because this op has not stopped the program.
                may_read &= all(map(cannot_stop, walk(op)))
                written.update(self._effects.writes(op))

    def _rivals(self, load: core.LoadOp) -> list[Write]:
        """The loop's writes that may change what `load` reads."""
        field = Field.reached_by(load)
        return [] if load.frozen else [w for w in self._writes if w.may_change(load.object, field)]

    def _may_load_early(self, load: core.LoadOp, written: set[Write]) -> bool:
        """`written` has the writes that come before it in an iteration."""
        return is_fixed(load.object, self._loop) and all(
            write not in written
            and write.object is not None
            and write.object is not load.object
            and is_fixed(write.object, self._loop)
            for write in self._rivals(load)
        )

    def _inputs(self, op: Operation) -> list[Operation]:
        owners = (value.owner for value in op.operands)
        return [each for each in owners if isinstance(each, Operation) and each in self._movable]

    def _needed_later(self, moved: set[Operation]) -> list[SSAValue]:
        """The results of `moved` that the other ops use."""
        others = (op for op in self._loop.body.ops if op not in moved)
        used = dict.fromkeys(value for op in others for value in free_values(op))
        return [value for value in used if value.owner in moved]

    def _strip_length(self, emit: Emitter, head: list[Operation]) -> SSAValue:
        loads = (op for op in head if isinstance(op, core.LoadOp))
        pairs = dict.fromkeys((op.object, w.object) for op in loads for w in self._rivals(op))
        tests = [emit.value(core.SameOp(read, written)) for read, written in pairs if written]
        overlaps = reduce(lambda a, b: emit.apply(arith.OrIOp, a, b), tests, emit.boolean(False))
        return emit.select(overlaps, emit.index(1), emit.index(_STRIP))

    def _rewrite(self, head: list[Operation], rest: list[Operation], buffered: Values) -> None:
        """Cheap ops may be in both the head and the rest."""
        loop, emit = self._loop, Emitter.before(self._loop.op)
        longest = self._strip_length(emit, head)
        layouts = [core.Layout.scalar(value.type) for value in buffered]

        def run_strip(strip: SSAValue, *carried: SSAValue) -> Values:
            start = emit.mul(strip, longest)
            length = emit.apply(arith.MinSIOp, emit.sub(loop.count, start), longest)
            arrays = [emit.value(core.AllocOp(length, each, True), "buffer") for each in layouts]
            buffers = list(zip(buffered, arrays, layouts, strict=True))

            def run_head(i: SSAValue) -> Values:
                copies = {loop.counter: emit.add(start, i)}
                for op in head:
                    emit.insert(copy_op(op, copies))
                for value, array, layout in buffers:
                    emit.insert(core.StoreOp(copies[value], array, i, layout, first=True))
                return ()

            def run_rest(i: SSAValue, *carried: SSAValue) -> Values:
                copies = {loop.counter: emit.add(start, i)}
                copies.update(zip(loop.carried, carried, strict=True))
                for value, array, layout in buffers:
                    copies[value] = emit.value(core.LoadOp(array, i, layout), value.name_hint)
                for op in rest:
                    emit.insert(copy_op(op, copies))
                return [copies.get(value, value) for value in loop.following]

            emit.for_(length, (), run_head, independent=True)
            return emit.for_(length, carried, run_rest, core.INDEPENDENT in loop.op.attributes)

        strips = emit.apply(arith.CeilDivSIOp, loop.count, longest)
        replace(loop.op, emit.for_(strips, loop.initial, run_strip))
