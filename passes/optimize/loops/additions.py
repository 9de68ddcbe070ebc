"""The additions that a loop makes to derivatives in memory, which may be done in any order."""

from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ....dialects import core
from ....dialects.core import is_arithmetic
from ...analysis.effects import may_alias
from ...analysis.sums import is_derivative_sum
from ...support.structure import Loop, body_ops, definition, erase, is_fixed


class Addition(NamedTuple):
    """`array[place] += term`, where nothing else uses the old value or the new."""

    load: core.LoadOp
    total: Operation
    store: core.StoreOp
    place: SSAValue
    term: SSAValue

    def erase(self) -> None:
        for op in (self.store, self.total, self.load):
            erase(op)


def is_straight_line(loop: Loop) -> bool:
    """Whether a loop only computes, loads and stores, and is neither cold nor meant for threads."""
    return loop.op.attributes.keys().isdisjoint((core.COLD, core.PARALLEL)) and all(
        is_arithmetic(op) or isinstance(op, core.LoadOp | core.StoreOp)
        for op in body_ops(loop.body)
    )


def additions_in(loop: Loop) -> list[Addition]:
    return [each for op in loop.body.ops if (each := _addition(op, loop))]


def may_wait(addition: Addition, additions: list[Addition], loop: Loop) -> bool:
    """Whether one of a straight-line loop's `additions` may be made once the loop has ended.

    In an independent loop, only a later access of the same iteration could tell.
    """
    ops, commuting = body_ops(loop.body), {op for each in additions for op in each[:3]}
    start = ops.index(addition.load) if core.INDEPENDENT in loop.op.attributes else 0
    return not any(
        may_alias(op.object, addition.store.object)
        for op in ops[start:]
        if isinstance(op, core.AccessOp) and op not in commuting
        if not (isinstance(op, core.LoadOp) and op.frozen)
    )


def _addition(store: Operation, loop: Loop) -> Addition | None:
    if not isinstance(store, core.StoreOp) or store.index is None or len(store.layout.data) > 1:
        return None
    total = store.value.owner
    if not (
        isinstance(total, Operation)
        and is_derivative_sum(total)
        and core.is_float(store.value.type)
    ):
        return None
    load = definition(total.operands[0], core.LoadOp)
    if load is None or (load.object, load.index) != (store.object, store.index):
        return None
    if (load.next_op, total.next_op) != (total, store):
        return None
    is_private = load.result.has_one_use() and store.value.has_one_use()
    if is_private and is_fixed(store.object, loop):
        return Addition(load, total, store, store.index, total.operands[1])
    return None
