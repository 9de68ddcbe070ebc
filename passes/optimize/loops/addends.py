"""Fuses the addition in `W @ x + b` into the matrix product's accumulator.

t = zeros; t += W @ x;  y = alloc; for i in 0..n { y[i] = t[i] + b(i) }
y = alloc; for i in 0..n { y[i] = b(i) };  y += W @ x
"""

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from ....dialects import core
from ....dialects.core import Effect, is_arithmetic
from ...support.emitter import constant_of
from ...support.structure import Loop, definition, move_before, replace, walk
from ..simplify.folding import checked_equal

_TOUCHES_NO_SLOTS = Effect.TRAP | Effect.ALLOCATE | Effect.CAPTURE | Effect.ALIAS


def absorb_addends(function: func.FuncOp) -> bool:
    products = [op for op in walk(function) if isinstance(op, core.MatmulOp)]
    return sum(map(_absorb, products)) > 0


def _absorb(product: core.MatmulOp) -> bool:
    target, freeze = product.target, product.next_op
    zeros = definition(target.object, core.AllocOp)
    if zeros is None or zeros.uninitialized or constant_of(target.offset) != 0:
        return False
    if {use.operation for use in zeros.result.uses} != {product, freeze}:
        return False
    load = freeze.result.get_user_of_unique_use() if isinstance(freeze, core.FreezeOp) else None
    total = load.result.get_user_of_unique_use() if isinstance(load, core.LoadOp) else None
    store = (
        total.results[0].get_user_of_unique_use() if total and total.name == "arith.addf" else None
    )
    if not (isinstance(load, core.LoadOp) and total and isinstance(store, core.StoreOp)):
        return False
    loop = load.parent_op()
    if loop is None or loop.name != "scf.for" or not _only_fills(Loop(loop), load, store):
        return False
    if zeros.parent is not loop.parent or not _comes_next(product, zeros.length, Loop(loop)):
        return False
    replace(total, [total.operands[total.operands[0] is load.result]])
    product.operands[3] = store.object
    assert loop.next_op is not None
    move_before([product], loop.next_op)
    return True


def _only_fills(loop: Loop, load: core.LoadOp, store: core.StoreOp) -> bool:
    """Whether all that the loop does is to fill a new array, in step with `load`."""
    array = definition(store.object, core.AllocOp)
    if array is None or array.layout != load.layout or array.parent is not loop.op.parent:
        return False
    others = (op for op in loop.body.ops if op is not store and op is not loop.body.last_op)
    return (
        bool(store.first)
        and store.parent is loop.body
        and load.index is store.index is loop.counter
        and all(is_arithmetic(op) or _reads_other_than(op, array.result) for op in others)
    )


def _reads_other_than(op: Operation, array: SSAValue) -> bool:
    return isinstance(op, core.LoadOp) and op.object is not array


def _comes_next(product: core.MatmulOp, length: SSAValue, loop: Loop) -> bool:
    """Whether nothing is written before the loop, and it runs once per element of the product."""
    lengths, op = {length}, product.next_op
    while op is not None and op is not loop.op:
        if op.regions or not core.has_only(op, _TOUCHES_NO_SLOTS):
            return False
        if (pair := checked_equal(op)) and not lengths.isdisjoint(pair):
            lengths.update(pair)
        op = op.next_op
    return op is not None and loop.count in lengths
