"""Producer-consumer fusion of elementwise loops.

    a = alloc n; for i in 0..n { a[i] = f(i) }; t = freeze a; for j in 0..n { g(t[j]) }
    a = alloc n; for i in 0..n { a[i] = f(i); g(a[i]) }; t = freeze a

`simplify` then passes f(i) straight to g, and deletes the array if nothing else reads it.
"""

from xdsl.dialects import func
from xdsl.ir import Block, Operation, SSAValue

from ....dialects import core
from ...analysis.effects import READING, Effects, Field
from ...support.structure import Loop, block_of, body_ops, erase, move_before, producer, walk
from ..simplify.folding import checked_equal, unfrozen

_REACH = 200
"""How many ops apart the two loops may be. The bound keeps the pass linear."""


def fuse_loops(function: func.FuncOp, effects: Effects) -> bool:
    loops = [op for op in walk(function) if op.name == "scf.for"]
    return sum(_fuse_onward(Loop(op), effects) for op in loops) > 0


def _fuse_onward(loop: Loop, effects: Effects) -> bool:
    stores = _fills(loop)
    if not stores:
        return False
    arrays = {store.object for store in stores}
    reads = [op for op in walk(loop.op) if isinstance(op, core.LoadOp) and not op.frozen]
    block, freezes, op = loop.op.parent, list[Operation](), loop.op.next_op
    assert block is not None
    users, counts = _users(block, arrays), {loop.count}
    newer: set[SSAValue | None] = set()
    for _ in range(_REACH):
        if op is None or (reads and _overwrites(op, reads, effects, newer)):
            return False
        if op in users and not isinstance(op, core.FreezeOp):
            break
        if op in users:
            freezes.append(op)
        if (pair := checked_equal(op)) and not counts.isdisjoint(pair):
            counts.update(pair)
        if isinstance(op, core.AllocOp):
            newer.add(op.result)
        op = op.next_op
    if op is None or op not in users or op.name != "scf.for" or Loop(op).count not in counts:
        return False
    loads = _elementwise_loads(Loop(op), arrays)
    if loads is None:
        return False
    for load in loads:
        load.operands[0], load.frozen = unfrozen(load.object), None
    assert op.next_op is not None
    move_before(freezes, op.next_op)
    loop.counter.replace_all_uses_with(Loop(op).counter)
    move_before(body_ops(loop.body), next(iter(Loop(op).body.ops)))
    erase(loop.op)
    return True


def _fills(loop: Loop) -> list[core.StoreOp]:
    """The stores of a loop that does nothing but fill element i of new arrays."""
    if (
        loop.initial
        or core.INDEPENDENT not in loop.op.attributes
        or core.PARALLEL in loop.op.attributes
    ):
        return []
    stores: list[core.StoreOp] = []
    for op in walk(loop.op):
        if isinstance(op, core.StoreOp):
            fills = op.first and op.parent is loop.body and op.index is loop.counter
            if not (
                fills
                and producer(op.object, "core.alloc")
                and block_of(op.object) is loop.op.parent
            ):
                return []
            stores.append(op)
        elif not core.has_only(op, READING):
            return []
    return stores


def _users(block: Block, arrays: set[SSAValue]) -> set[Operation | None]:
    uses = [use for array in arrays for use in array.uses]
    for use in uses:
        if isinstance(use.operation, core.FreezeOp):
            uses.extend(use.operation.result.uses)
    return {block.find_ancestor_op_in_block(use.operation) for use in uses}


def _overwrites(
    op: Operation, reads: list[core.LoadOp], effects: Effects, newer: set[SSAValue | None]
) -> bool:
    """The arrays in `newer` did not exist when the reads were made."""
    return any(
        write.may_change(read.object, Field.reached_by(read))
        for write in set(effects.writes(op))
        if write.object not in newer
        for read in reads
    )


def _elementwise_loads(loop: Loop, arrays: set[SSAValue]) -> list[core.LoadOp] | None:
    """The loop's uses of the arrays, if iteration i only reads element i."""
    loads: list[core.LoadOp] = []
    for op in walk(loop.op):
        if any(unfrozen(operand) in arrays for operand in op.operands):
            if not (isinstance(op, core.LoadOp) and op.index is loop.counter):
                return None
            loads.append(op)
    return loads
