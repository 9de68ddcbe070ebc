"""Loop interchange for reductions down columns, so that rows are read in order, by vectors.

    for j in 0..m { best = x0; for i in 0..n { best = max(best, a[i * m + j]) }; use(best) }

    for j in 0..m { totals[j] = x0 }
    for i in 0..n { for j in 0..m { totals[j] = max(totals[j], a[i * m + j]) } }
    for j in 0..m { use(totals[j]) }

Each column still meets its terms in the same order, so any recurrence may be treated so. The pass
runs after differentiation, which splits ties only in a total that a loop carries.
"""

from collections.abc import Iterator
from functools import cache

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue

from ....dialects import ad, core
from ....dialects.reachability import reachable
from ....dialects.symbols import Symbols
from ...analysis.call_graph import CallGraph
from ...analysis.effects import Effects, Field, cannot_stop, is_made_after
from ...manager import core_pass
from ...support.emitter import Emitter, Values, constant_of
from ...support.structure import (
    Loop,
    body_ops,
    copy_block,
    copy_op,
    free_values,
    is_fixed,
    is_speculatable,
    producer,
    replace,
    walk,
)
from ..simplify import tidy

FEWEST_COLUMNS = 8
FEWEST_ROWS = 4
_LEFT_ALONE = core.COLD, core.PARALLEL, core.MAYBE_PARALLEL


@core_pass
def interchange_reductions(symbols: Symbols) -> None:
    """Turns a loop that reduces each column of a matrix in turn into one that goes by rows."""
    effects, changed = cache(lambda: Effects(CallGraph(symbols))), False
    for op in [op for op in walk(symbols.module) if op.name == "scf.for"]:
        if (parent := op.parent_op()) is None or parent.name != op.name:
            continue
        outer, inner = Loop(parent), Loop(op)
        if _reduces_a_column(outer, inner):
            inputs = _inputs_of(inner, outer)
            if _may_run_first(inner, inputs, outer, effects()):
                _interchange(outer, inner, inputs)
                changed = True
    if changed:
        tidy(symbols)


def _reduces_a_column(outer: Loop, inner: Loop) -> bool:
    """Whether the inner loop only reads, and its loads would be contiguous in the outer one."""
    if not inner.carried or any(core.is_pointer(each.type) for each in inner.carried):
        return False
    if any(mark in loop.op.attributes for loop in (outer, inner) for mark in _LEFT_ALONE):
        return False
    ops = body_ops(inner.body)
    if not (is_fixed(inner.count, outer) and all(map(_is_plain, ops))):
        return False
    for loop, fewest in ((outer, FEWEST_COLUMNS), (inner, FEWEST_ROWS)):
        if (count := constant_of(loop.count)) is not None and count < fewest:
            return False
    indices = [op.index for op in ops if isinstance(op, core.LoadOp) and op.index is not None]
    strides = [(stride_of(each, outer, outer), stride_of(each, inner, outer)) for each in indices]
    moving = [(across, down) for across, down in strides if across != 0]
    return any(down != 0 for _, down in moving) and all(
        across in (1, -1) and down not in (1, -1) for across, down in moving
    )


def _is_plain(op: Operation) -> bool:
    return is_speculatable(op) or isinstance(op, core.LoadOp | ad.StopGradientOp)


def stride_of(index: SSAValue, loop: Loop, nest: Loop) -> int | None:
    """How far an index moves at each iteration of a loop in `nest`, if that is a constant."""

    @cache
    def of(value: SSAValue) -> int | None:
        if value is loop.counter:
            return 1
        if is_fixed(value, nest):
            return 0
        if not isinstance(op := value.owner, Operation):
            return 0 if value is op.args[0] else None
        strides = list(map(of, op.operands))
        if None in strides or op.regions:
            return None
        if producer(value, "arith.addi", "arith.subi"):
            a, b = (each or 0 for each in strides)
            return a + b if op.name == "arith.addi" else a - b
        return strides[0] if op.name == "arith.index_cast" else None if any(strides) else 0

    return of(index)


def _inputs_of(inner: Loop, outer: Loop) -> list[Operation]:
    """The ops of the outer loop on which the inner one depends, in order."""

    def sources(op: Operation) -> Iterator[Operation]:
        owners = (value.owner for value in free_values(op))
        return (o for o in owners if isinstance(o, Operation) and o.parent is outer.body)

    needed = set(reachable(sources(inner.op), sources))
    return [op for op in outer.body.ops if op in needed]


def _may_run_first(inner: Loop, inputs: list[Operation], outer: Loop, effects: Effects) -> bool:
    """Whether all the columns may be reduced before the outer loop. Each row repeats `inputs`."""
    ops = [*inputs, *body_ops(inner.body)]
    if not all(_is_plain(op) and not op.name.startswith(("math.", "arith.divf")) for op in inputs):
        return False
    if any(value in outer.carried for op in (*inputs, inner.op) for value in free_values(op)):
        return False
    # A load may be in bounds only because an earlier op has not stopped the program.
    everything = body_ops(outer.body)
    earlier = (each for op in everything[: everything.index(inner.op)] for each in walk(op))
    if not all(map(cannot_stop, earlier)):
        return False
    writes = set(effects.writes(outer.op))
    return not any(
        write.may_change(op.object, Field.reached_by(op))
        and not is_made_after(write.object, op.object)
        and not is_made_after(op.object, write.object)
        for op in ops
        if isinstance(op, core.LoadOp) and not op.frozen
        for write in writes
    )


def _interchange(outer: Loop, inner: Loop, inputs: list[Operation]) -> None:
    emit = Emitter.before(outer.op)
    length = emit.apply(arith.MaxSIOp, outer.count, emit.index(0))
    layouts = [core.Layout.scalar(value.type) for value in inner.carried]
    arrays = [(emit.value(core.AllocOp(length, each, True), "totals"), each) for each in layouts]

    def at_column(column: SSAValue) -> dict[SSAValue, SSAValue]:
        copies = {outer.counter: column}
        for op in inputs:
            emit.insert(copy_op(op, copies))
        return copies

    def load(emit: Emitter, column: SSAValue) -> Values:
        return [emit.value(core.LoadOp(array, column, layout)) for array, layout in arrays]

    def store(column: SSAValue, values: Values, first: bool = False) -> Values:
        for value, (array, layout) in zip(values, arrays, strict=True):
            emit.insert(core.StoreOp(value, array, column, layout, first=first))
        return ()

    def start(column: SSAValue) -> Values:
        copies = at_column(column)
        return store(column, [copies.get(value, value) for value in inner.initial], first=True)

    def add_row(row: SSAValue) -> Values:
        def add(column: SSAValue) -> Values:
            arguments = [row, *load(emit, column)]
            return store(column, copy_block(emit, inner.body, arguments, at_column(column)))

        return emit.for_(outer.count, (), add, independent=True)

    emit.for_(outer.count, (), start, independent=True)
    emit.for_(inner.count, (), add_row)
    replace(inner.op, load(Emitter.before(inner.op), outer.counter))
