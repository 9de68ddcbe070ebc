"""Loop-invariant code motion (LICM), of checks too.

A read or a check may be wrong to run if the loop never does, so it moves under a guard:

    for i in 0..n { check(ok); x = a[k]; ... }
    check(n <= 0 or ok); x = if n > 0 { a[k] } else { 0 }; for i in 0..n { ... }

Before differentiation this also turns `d_a[k] += ...` in every iteration into a sum in a register.
"""

from collections.abc import Iterator

from xdsl.dialects import arith, func
from xdsl.ir import Operation

from ....diagnostics import Fault
from ....dialects import core
from ...analysis.effects import READING, Effects, Field, Write
from ...support.emitter import Emitter, Values, constant_of
from ...support.structure import (
    Loop,
    block_of,
    body_ops,
    copy_op,
    free_values,
    is_loop,
    is_speculatable,
    move_before,
    producer,
    replace,
    walk,
)
from ..simplify.folding import predicate_of

_LEAVES_NO_TRACE = READING | core.Effect.ALLOCATE | core.Effect.CAPTURE | core.Effect.ALIAS


def hoist_invariants(function: func.FuncOp, effects: Effects) -> bool:
    loops = [Loop(op) for op in walk(function) if is_loop(op)]
    return sum(_Hoister(loop, effects).run() for loop in reversed(loops)) > 0


class _Hoister:
    def __init__(self, loop: Loop, effects: Effects) -> None:
        self._loop = loop
        self._effects = effects
        self._writes: set[Write] | None = None
        count = constant_of(loop.count) if loop.is_counted else 1
        self._always_runs = count is not None and count > 0
        self._checks_may_move = True
        self._reads_may_move = count != 0  # Or the guard would fold, and leave a plain zero.

    def run(self) -> bool:
        moved = False
        for op in body_ops(self._loop.body):
            if self._hoist(op):
                moved = True
            else:
                self._stays(op)
        return moved

    def _is_invariant(self, values: Values) -> bool:
        return all(block_of(value) is not self._loop.body for value in values)

    def _hoist(self, op: Operation) -> bool:
        if not self._is_invariant(op.operands):
            return False
        if is_speculatable(op) or isinstance(op, core.ConstantOp):
            move_before([op], self._loop.op)
        elif isinstance(op, core.CheckOp) and self._checks_may_move:
            self._hoist_check(op)
        elif self._reads_may_move and self._only_reads(op) and self._is_invariant(free_values(op)):
            self._hoist_read(op)
        else:
            return False
        return True

    def _only_reads(self, root: Operation) -> bool:
        """Whether `root` computes from memory that the loop does not write."""
        is_borrowing = _borrows(root)
        for op in walk(root):
            if not is_borrowing and (is_loop(op) or not core.has_only(op, READING)):
                return False
            if isinstance(op, core.LoadOp) and not op.frozen:
                writes = self._writes_seen_by(root) if is_borrowing else self._all_writes()
                if any(w.may_change(op.object, Field.reached_by(op)) for w in writes):
                    return False
        return True

    def _all_writes(self) -> set[Write]:
        if self._writes is None:
            self._writes = set(self._effects.writes(self._loop.op))
        return self._writes

    def _writes_seen_by(self, reader: Operation) -> Iterator[Write]:
        """All but the `first` stores from `reader` on, which reach no slot that it has read."""
        is_later = False
        for op in walk(self._loop.op):
            is_later |= op is reader
            if not (op.regions or (is_later and isinstance(op, core.StoreOp) and op.first)):
                yield from self._effects.writes(op)

    def _hoist_check(self, check: core.CheckOp) -> None:
        if not self._always_runs:
            emit = Emitter.before(self._loop.op)
            idle = emit.compare("sle", self._loop.count, emit.index(0))
            check.operands[0] = emit.apply(arith.OrIOp, idle, check.condition)
        move_before([check], self._loop.op)

    def _hoist_read(self, op: Operation) -> None:
        if self._always_runs:
            move_before([op], self._loop.op)
            return
        emit = Emitter.before(self._loop.op)
        values = emit.if_(
            emit.compare("sgt", self._loop.count, emit.index(0)),
            lambda: emit.insert(copy_op(op, {})).results,
            lambda: [emit.placeholder(type) for type in op.result_types],
        )
        replace(op, values)

    def _stays(self, root: Operation) -> None:
        """Record an op that stays in the loop, which later checks may have to follow."""
        if isinstance(root, core.CheckOp) and not self._guards_only_what_varies(root):
            self._reads_may_move = False
        if self._checks_may_move:
            self._checks_may_move = all(map(_may_be_overtaken, walk(root)))

    def _guards_only_what_varies(self, check: core.CheckOp) -> bool:
        if producer(check.condition, "core.fits"):
            return True
        test = producer(check.condition, "arith.cmpi")
        is_bounds_test = test is not None and predicate_of(test) == "ult"
        return test is not None and is_bounds_test and not self._is_invariant(test.operands[:1])


def _borrows(root: Operation) -> bool:
    """Whether it gives an array as it is, or else a frozen copy, as a derivative's argument does.

    In a loop of derivative calls, that would copy the shared parameters each time.
    """
    if root.name != "scf.if" or [*root.result_types] != [core.ref]:
        return False
    if body_ops(root.regions[0].block):
        return False
    match body_ops(root.regions[1].block)[-3:]:
        case [core.AllocOp() as copy, fill, core.FreezeOp()] if is_loop(fill):
            writers = (op for op in walk(root) if not core.has_only(op, _LEAVES_NO_TRACE))
            return all(isinstance(op, core.StoreOp) and op.object is copy.result for op in writers)
    return False


def _may_be_overtaken(op: Operation) -> bool:
    """Whether a check may be hoisted above `op` without an observable difference."""
    if isinstance(op, core.CheckOp):
        return op.kind.data in (Fault.INDEX, Fault.OVERFLOW)
    if isinstance(op, core.StoreOp):
        return bool(op.first)
    return core.has_only(op, _LEAVES_NO_TRACE)
