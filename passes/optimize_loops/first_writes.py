"""Spares a new array its zeros when the first loop to touch it writes every element.

    d = alloc n;               for i in 0..n { d[i] += x }
    d = alloc n uninitialized; for i in 0..n { d[i] = x }

Most shadows of temporary arrays are used in this way.
"""

from xdsl.dialects import func
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, Operation, SSAValue

from ...dialects import core
from ..emitter import Emitter
from ..simplify.folding import counted_loop_of
from ..structure import producer, replace, walk


def skip_zeros(function: func.FuncOp) -> bool:
    order = {op: position for position, op in enumerate(walk(function))}
    arrays = [op for op in order if isinstance(op, core.AllocOp) and not op.uninitialized]
    return sum(_skip_zeros(array, order) for array in arrays) > 0


def _skip_zeros(array: core.AllocOp, order: dict[Operation, int]) -> bool:
    users = sorted((use.operation for use in array.result.uses), key=order.__getitem__)
    store = next((op for op in users if not isinstance(op, core.LoadOp)), None)
    if not isinstance(store, core.StoreOp) or store.index is None or len(array.layout.data) > 1:
        return False
    if store.object is not array.result or not core.is_float(store.value.type):
        return False
    nest = _covering_nest(store.index, array.length, store.parent)
    if nest is None or nest.parent is not array.parent:
        return False
    loads = users[: users.index(store)]
    for op in (*loads, *(user for user in users if nest.is_ancestor(user))):
        if not (isinstance(op, core.AccessOp) and op.index is store.index):
            return False
    for load in loads:
        replace(load, [Emitter.before(load).constant(0, store.value.type)])
    store.first = array.uninitialized = UnitAttr()
    return True


def _covering_nest(index: SSAValue, length: SSAValue, block: Block | None) -> Operation | None:
    """The loops around `block` in which `index` takes each value below `length` once, if any."""
    if (loop := counted_loop_of(index)) is not None:
        return loop.op if loop.body is block and loop.count is length else None
    total, size = producer(index, "arith.addi"), producer(length, "arith.muli")
    start = total and producer(total.operands[0], "arith.muli")
    if total is None or size is None or start is None or start.operands[1] is not size.operands[1]:
        return None
    row = _covering_nest(total.operands[1], size.operands[1], block)
    return row and _covering_nest(start.operands[0], size.operands[0], row.parent)
