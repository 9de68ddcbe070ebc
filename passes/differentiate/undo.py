"""Chooses the arrays whose stores the reverse sweep undoes, so that it can repeat their loads.

A factorisation in place loads n³ elements and stores n². To tape what each store overwrites then
takes far less than to tape what each load finds.

    forward    old = a[i]; a[i] = x          reverse    a[i] = old

Note [Undoing stores]. The array is local and active, so the reverse sweep meets each of its stores,
in reverse order, and nothing else sees the array change. From the first repeated load on, every
store that overwrites is undone. So when the reverse of a block starts, the array is as that block
left it. A load is repeated there, which is right if no store to the array follows it in its block.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.ir import Block, Operation, SSAValue

from ...dialects import core
from ...dialects.core import is_arithmetic
from ..analysis.call_graph import reachable
from ..analysis.effects import Field
from ..support.structure import block_of, is_loop, walk
from .storage import Storage

_SUMS = "arith.addf", "arith.subf", "arith.negf", "arith.extf", "arith.truncf"
_PRODUCTS = "arith.mulf", "core.scale", "core.scale_tracked"
_TYPICAL_COUNT = 16


class UndoPlan(NamedTuple):
    stores: set[Operation]
    loads: set[Operation]
    """Those that may be repeated once the `stores` are undone."""


def plan_undo(
    function: func.FuncOp, storage: Storage, is_active: Callable[[SSAValue], bool]
) -> UndoPlan:
    plan, factors = UndoPlan(set(), set()), None
    order = {op: position for position, op in enumerate(walk(function))}
    for array in (op.result for op in order if isinstance(op, core.AllocOp | core.ThawOp)):
        users = [use.operation for use in array.uses]
        loads = [op for op in users if isinstance(op, core.LoadOp)]
        loads = [op for op in loads if not storage.is_stable(op, array, Field.reached_by(op))]
        if not (loads and is_active(array) and all(map(_is_float_access, users))):
            continue
        if factors is None:
            factors = _factors(order, is_active)
        stores = [op for op in users if isinstance(op, core.StoreOp)]
        last_stores = _last_in_each_block(stores, order)
        loads = [op for op in loads if order[op] > last_stores.get(op.parent, -1)]
        if loads := [op for op in loads if op.result in factors]:
            start = min(order[_outermost(op, array)] for op in loads)
            undone = [op for op in stores if order[op] > start and not op.first]
            if sum(map(_frequency, undone)) < sum(map(_frequency, loads)):
                plan.stores.update(undone)
                plan.loads.update(loads)
    return plan


def _is_float_access(op: Operation) -> bool:
    is_access = isinstance(op, core.LoadOp | core.StoreOp)
    return core.is_float(op.slot.type) if is_access else isinstance(op, core.LengthOp)


def _factors(ops: Iterable[Operation], is_active: Callable[[SSAValue], bool]) -> set[SSAValue]:
    """An estimate of the values from which the reverse sweep computes its partials."""
    used: list[SSAValue] = []
    for op in ops:
        if op.name in _SUMS or not is_arithmetic(op) or not any(map(is_active, op.results)):
            continue
        if op.name in _PRODUCTS:
            a, b = op.operands[:2]
            used += [a] * is_active(b) + [b] * is_active(a)
        elif op.name != "arith.divf" or is_active(op.operands[1]):
            used += op.operands

    def inputs(value: SSAValue) -> Iterable[SSAValue]:
        op = value.owner
        return op.operands if isinstance(op, Operation) and is_arithmetic(op) else ()

    return set(reachable(used, inputs))


def _last_in_each_block(
    ops: Iterable[Operation], order: dict[Operation, int]
) -> dict[Block | None, int]:
    """The position of the last of `ops` that lies in each block, at any depth."""
    last: dict[Block | None, int] = {}
    for op in sorted(ops, key=order.__getitem__, reverse=True):
        around: Operation | None = op
        while around is not None and around.parent not in last:
            last[around.parent], around = order[op], around.parent_op()
    return last


def _outermost(op: Operation, array: SSAValue) -> Operation:
    while op.parent is not block_of(array) and (parent := op.parent_op()) is not None:
        op = parent
    return op


def _frequency(op: Operation) -> int:
    if (parent := op.parent_op()) is None:
        return 1
    if core.COLD in parent.attributes:
        return 0
    return _frequency(parent) * (_TYPICAL_COUNT if is_loop(parent) else 1)
