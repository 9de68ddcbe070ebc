"""Finds the arrays that each iteration of a loop makes only to fill its slice of a larger one.

    for i in 0..n { t = alloc m; ...; for j in 0..m { out[base + j] = f(t[j]) } }

The stores are `first`, so nothing has touched the slice before them. `vmap` writes such loops.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from xdsl.dialects import func
from xdsl.ir import Attribute, Operation, SSAValue

from ....dialects import core
from ...support.emitter import Emitter, Values, constant_of
from ...support.structure import Loop, body_ops, definition, erase, producer, walk
from ..simplify.folding import checked_equal, predicate_of, sizes_equal_if
from .polynomials import Expansion

_MOST_CHECKS_SOUGHT = 400
"""How many ops back to look for checks of sizes. The bound keeps the search linear."""


@dataclass
class Copy:
    array: core.AllocOp | core.ZerosOp
    aliases: list[Operation]
    """The freezes and thaws that it goes through, in order."""
    loop: Loop
    store: core.StoreOp
    base: SSAValue

    @property
    def names(self) -> list[SSAValue]:
        return [op.results[0] for op in (self.array, *self.aliases)]

    @property
    def users(self) -> list[Operation]:
        """The other ops that use the array, each once."""
        users = dict.fromkeys(use.operation for name in self.names for use in name.uses)
        return [op for op in users if op not in self.aliases]

    @property
    def is_plain(self) -> bool:
        """Whether the loop does nothing but copy."""
        load = definition(self.store.value, core.LoadOp)
        others = (op for op in body_ops(self.loop.body) if op not in (load, self.store))
        is_read = load is not None and load.object in self.names and load.index is self.loop.counter
        return is_read and not self.loop.carried and all(map(core.is_arithmetic, others))

    def erase_array(self) -> None:
        for op in (*self.aliases, self.array):
            erase(op)


def copies_in(function: func.FuncOp) -> Iterator[Copy]:
    """Each is found only once the one before it has been dealt with."""
    for op in [op for op in walk(function) if isinstance(op, core.StoreOp)]:
        if op.first and op.parent is not None and (copy := _copy_by(op)):
            yield copy


def _copy_by(store: core.StoreOp) -> Copy | None:
    inner = store.parent_op()
    outer = inner and inner.parent_op()
    if inner is None or outer is None or not inner.name == outer.name == "scf.for":
        return None
    loop, place = Loop(inner), store.index and producer(store.index, "arith.addi")
    if place is None or loop.counter not in place.operands or outer.is_ancestor(store.object.owner):
        return None
    base = place.operands[place.operands[0] is loop.counter]
    if inner.is_ancestor(base.owner) or not core.is_float(store.value.type):
        return None
    for load in body_ops(loop.body):
        if not isinstance(load, core.LoadOp) or load.index is not loop.counter:
            continue
        *aliases, array = _origins(load.object)
        is_alike = load.layout == store.layout == core.Layout.scalar(store.value.type)
        if not (is_alike and isinstance(array, core.AllocOp | core.ZerosOp)):
            continue
        is_beside = all(each.parent is inner.parent for each in (array, *aliases))
        are_alone = all(r.first_use is None for each in aliases for r in each.results[1:])
        if is_beside and are_alone and len(array.results) == 1:
            return Copy(array, aliases[::-1], loop, store, base)
    return None


def _origins(array: SSAValue) -> list[Any]:
    op = array.owner
    return [op, *_origins(op.operands[0])] if isinstance(op, core.FreezeOp | core.ThawOp) else [op]


def sizes_at(op: Operation) -> Expansion:
    """An expansion in which sizes are one variable if a check before `op` says they are equal."""
    same: dict[SSAValue, SSAValue] = {}

    def root(size: SSAValue) -> SSAValue:
        return root(same[size]) if size in same else size

    counts: set[SSAValue] = set()
    for _ in range(_MOST_CHECKS_SOUGHT):
        if op.prev_op is None and (parent := op.parent_op()) and parent.name == "scf.for":
            counts.add(Loop(op := parent).count)
        elif op.prev_op is None:
            break
        elif pair := checked_equal(op := op.prev_op) or _checked_if_run(op, counts):
            a, b = map(root, pair)
            same.update({} if a is b else {a: b})
    return Expansion({size: root(size) for size in same})


def _checked_if_run(op: Operation, counts: set[SSAValue]) -> Values:
    """The sizes in a check that was hoisted out of a loop with one of these `counts`."""
    either = producer(op.condition, "arith.ori") if isinstance(op, core.CheckOp) else None
    idle = either and producer(either.operands[0], "arith.cmpi")
    if either is None or idle is None or predicate_of(idle) != "sle":
        return ()
    is_guard = idle.operands[0] in counts and constant_of(idle.operands[1]) == 0
    return sizes_equal_if(either.operands[1]) if is_guard else ()


def total_of(emit: Emitter, vector: core.Matrix, count: SSAValue, type: Attribute) -> SSAValue:
    """The sum of the first column's elements, which is NaN if any of them is."""

    def add(row: SSAValue, total: SSAValue) -> Values:
        index = emit.add(vector.offset, emit.mul(row, vector.row_stride))
        element = core.LoadOp(vector.object, index, core.Layout.scalar(type), 0)
        return [emit.add(total, emit.value(element))]

    return emit.for_(count, [emit.constant(0.0, type)], add, independent=True)[0]
