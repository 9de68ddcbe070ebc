"""Fusion of a loop with the several loops that fill its array, as those of a concatenation do.

    for i in 0..a { t[i] = f(i) }; for i in 0..b { t[a + i] = g(i) }; for j in 0..n { h(j, t[j]) }
    for i in 0..a { t[i] = f(i); h(i, f(i)) }; for i in 0..b { t[a + i] = g(i); h(a + i, g(i)) }

The reader sees every element, and each is stored once. So the *pieces* cover its range exactly,
whatever their indices are.
"""

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from ....dialects import core
from ...analysis.effects import is_made_after, may_alias
from ...support.emitter import Emitter, terminator_of
from ...support.structure import (
    Loop,
    body_ops,
    copy_op,
    erase,
    free_values,
    is_speculatable,
    move_before,
    walk,
)
from ..simplify.folding import unfrozen

_MOST_PIECES = 3
_MOST_COPIED = 24
"""Ops of the reader, which each piece gets a copy of."""
_REACH = 40
"""How many ops apart the first piece and the reader may be. The bound keeps the pass linear."""


def fuse_pieces(function: func.FuncOp) -> bool:
    arrays = [op for op in walk(function) if isinstance(op, core.AllocOp) and op.uninitialized]
    return sum(map(_fuse, arrays)) > 0


def _fuse(array: core.AllocOp) -> bool:
    stores = [use.operation for use in array.result.uses if isinstance(use.operation, core.StoreOp)]
    pieces = {
        loop: store
        for store in stores
        if store.first
        and store.object is array.result
        and (loop := store.parent_op()) is not None
        and loop.parent is array.parent
        and _is_simple(loop)
    }
    if not 2 <= len(pieces) == len(stores) <= _MOST_PIECES or len(array.layout.data) > 1:
        return False
    if (span := _up_to_reader(array, pieces)) is None:
        return False
    *passed, reader = span
    if (setup := _setup(reader, passed, array)) is None or _meet(reader, passed, array):
        return False
    move_before(setup, passed[0])
    for piece, store in pieces.items():
        emit, copies = Emitter.before(terminator_of(Loop(piece).body)), {}
        copies[Loop(reader).counter] = store.index
        for op in body_ops(Loop(reader).body):
            if isinstance(op, core.LoadOp) and unfrozen(op.object) is array.result:
                copies[op.result] = store.value
            else:
                emit.insert(copy_op(op, copies))
    erase(reader)
    return True


def _is_simple(op: Operation) -> bool:
    """Whether it is an independent loop of loads, stores and arithmetic that carries nothing."""
    return (
        op.name == "scf.for"
        and not op.results
        and core.INDEPENDENT in op.attributes
        and op.attributes.keys().isdisjoint((core.PARALLEL, core.MAYBE_PARALLEL, core.COLD))
        and all(map(_is_plain, body_ops(Loop(op).body)))
    )


def _is_plain(op: Operation) -> bool:
    return core.is_arithmetic(op) or isinstance(op, core.LoadOp | core.StoreOp)


def _up_to_reader(
    array: core.AllocOp, pieces: dict[Operation, core.StoreOp]
) -> list[Operation] | None:
    """The ops from the first piece to the next user, if that reads element i in iteration i."""

    def uses(root: Operation) -> list[Operation]:
        return [op for op in walk(root) if array.result in map(unfrozen, op.operands)]

    first, *_ = (op for op in pieces if all(op is b or op.is_before_in_block(b) for b in pieces))
    if any(uses(piece) != [store] for piece, store in pieces.items()):
        return None
    span = [first]
    while span[-1] in pieces or isinstance(span[-1], core.FreezeOp) or not uses(span[-1]):
        if (following := span[-1].next_op) is None or len(span) > _REACH:
            return None
        span.append(following)
    if not (_is_simple(span[-1]) and pieces.keys() <= set(span)):
        return None
    reader = Loop(span[-1])
    ops = body_ops(reader.body)
    is_short = len(ops) <= _MOST_COPIED and not any(op.dialect_name() == "math" for op in ops)
    is_in_step = all(
        isinstance(op, core.LoadOp) and op.index is reader.counter for op in uses(reader.op)
    )
    is_whole = reader.count is array.length and not _is_used_before(array, first)
    return span if is_short and is_in_step and is_whole else None


def _is_used_before(array: core.AllocOp, anchor: Operation) -> bool:
    assert anchor.parent is not None
    places = (anchor.parent.find_ancestor_op_in_block(use.operation) for use in array.result.uses)
    return any(place is None or place.is_before_in_block(anchor) for place in places)


def _setup(
    reader: Operation, passed: list[Operation], array: core.AllocOp
) -> list[Operation] | None:
    """The ops among `passed` that the reader needs, if all can run before them."""
    needed = {each.owner for each in free_values(reader) if unfrozen(each) is not array.result}
    setup: list[Operation] = []
    for op in reversed(passed):
        if op in needed:
            if not (is_speculatable(op) or isinstance(op, core.AllocOp)):
                return None
            setup.insert(0, op)
            needed.update(each.owner for each in op.operands)
    return setup


def _meet(reader: Operation, passed: list[Operation], array: core.AllocOp) -> bool:
    """Whether running the reader among the `passed` ops could change what any of them does."""
    ours = [
        op
        for op in body_ops(Loop(reader).body)
        if isinstance(op, core.AccessOp) and unfrozen(op.object) is not array.result
    ]
    for op in (inner for outer in passed for inner in walk(outer)):
        if isinstance(op, core.LoadOp | core.StoreOp):
            pairs = (each for each in ours if core.StoreOp in (type(each), type(op)))
            if any(_may_be_same(each.object, op.object) for each in pairs):
                return True
        elif isinstance(op, core.FreezeOp):
            if any(each.object is op.object for each in ours):
                return True
        elif not (isinstance(op, core.AllocOp) or core.has_only(op, core.Effect.INSPECT)):
            return True
    return False


def _may_be_same(a: SSAValue, b: SSAValue) -> bool:
    a, b = unfrozen(a), unfrozen(b)
    return a is b or (may_alias(a, b) and not is_made_after(a, b) and not is_made_after(b, a))
