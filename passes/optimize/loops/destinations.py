"""Destination passing: an array that is made only to be copied is computed where the copy goes.

    t = alloc n; for i in 0..n { t[i] = a[k + i] + b[i] }; for i in 0..n { a[k + i] = t[i] }
    for i in 0..n { a[k + i] = a[k + i] + b[i] }

NumPy's `a += b` and `a[1:] = b * c` are such pairs. Unlike fusion, this takes nests of loops, and
lets the producer read the very element that the copy overwrites.
"""

from functools import reduce
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from ....dialects import core
from ...analysis.effects import READING, Effects, Field
from ...support.emitter import Emitter
from ...support.structure import Loop, body_ops, copy_op, erase, replace, walk
from .polynomials import Expansion, Polynomial

_REACH = 200
"""How many ops apart the two nests may be. The bound keeps the pass linear."""
_DEEPEST_INDEX = 8


class _Nest(NamedTuple):
    """Independent loops that have no effect but for one store, in the innermost."""

    loops: list[Loop]
    store: core.StoreOp


def pass_destinations(function: func.FuncOp, effects: Effects) -> bool:
    arrays = [op for op in walk(function) if isinstance(op, core.AllocOp) and op.uninitialized]
    return sum(_pass_destination(array, effects) for array in arrays) > 0


def _pass_destination(array: core.AllocOp, effects: Effects) -> bool:
    users = {type(use.operation): use.operation for use in array.result.uses}
    fill, freeze = users.get(core.StoreOp), users.get(core.FreezeOp)
    if not isinstance(fill, core.StoreOp) or freeze is None or array.result.uses.get_length() != 2:
        return False
    load = freeze.results[0].get_user_of_unique_use()
    if not isinstance(load, core.LoadOp) or len(array.layout.data) > 1 or not fill.first:
        return False
    store = load.result.get_user_of_unique_use()
    if not isinstance(store, core.StoreOp) or store.value is not load.result:
        return False
    producer, copy = _nest_around(fill, array), _nest_around(store, array)
    if producer is None or copy is None or load.parent is not store.parent:
        return False
    counters = _paired_counters(producer, copy, load)
    if counters is None or (updated := _updated_reads(producer, copy, counters, effects)) is None:
        return False
    _move(producer, copy, load, counters, updated)
    return True


def _nest_around(store: core.StoreOp, array: core.AllocOp) -> _Nest | None:
    """The loops from the block of `array` down to `store`."""
    loops: list[Loop] = []
    op: Operation | None = store
    while op.parent is not array.parent:
        op = op.parent_op()
        if op is None or op.name != "scf.for" or op.results or core.PARALLEL in op.attributes:
            return None
        if core.INDEPENDENT not in op.attributes:
            return None
        loops.insert(0, Loop(op))
    only_reads = all(core.has_only(each, READING) for each in walk(op) if each is not store)
    return _Nest(loops, store) if loops and only_reads and store.index is not None else None


def _paired_counters(
    producer: _Nest, copy: _Nest, load: core.LoadOp
) -> dict[SSAValue, SSAValue] | None:
    """For each counter of the producer, its value when it makes the element that `load` reads."""
    assert load.index is not None and producer.store.index is not None
    if producer.store.index is producer.loops[0].counter and len(producer.loops) == 1:
        expansion = Expansion()
        row_major = reduce(
            lambda index, loop: index * expansion.of(loop.count) + expansion.of(loop.counter),
            copy.loops,
            Polynomial(),
        )
        reads_each_once = expansion.of(load.index, _DEEPEST_INDEX) == row_major
        return {producer.store.index: load.index} if reads_each_once else None
    if [loop.count for loop in producer.loops] != [loop.count for loop in copy.loops]:
        return None
    counters = {a.counter: b.counter for a, b in zip(producer.loops, copy.loops, strict=True)}
    return counters if _are_equal(producer.store.index, load.index, counters) else None


def _are_equal(a: SSAValue | None, b: SSAValue | None, counters: dict[SSAValue, SSAValue]) -> bool:
    if a is None or b is None:
        return False
    expansion = Expansion(counters)
    return expansion.of(a, _DEEPEST_INDEX) == expansion.of(b, _DEEPEST_INDEX)


def _updated_reads(
    producer: _Nest, copy: _Nest, counters: dict[SSAValue, SSAValue], effects: Effects
) -> list[core.LoadOp] | None:
    """The producer's reads of the element that it replaces. None if another might be too late."""
    first, last, store = producer.loops[0].op, copy.loops[0].op, copy.store
    between = [first]
    while between[-1] is not last:
        if (following := between[-1].next_op) is None or len(between) > _REACH:
            return None
        between.append(following)
    earlier_writes = {write for op in between[1:-1] for write in effects.writes(op)}
    updated: list[core.LoadOp] = []
    for read in walk(first):
        if not isinstance(read, core.LoadOp) or read.frozen:
            continue
        field = Field.reached_by(read)
        if any(write.may_change(read.object, field) for write in earlier_writes):
            return None
        if any(write.may_change(read.object, field) for write in effects.writes(store)):
            is_in_step = read.object is store.object and read.parent is producer.store.parent
            if not (is_in_step and _are_equal(read.index, store.index, counters)):
                return None
            updated.append(read)
    return updated


def _move(
    producer: _Nest,
    copy: _Nest,
    load: core.LoadOp,
    counters: dict[SSAValue, SSAValue],
    updated: list[core.LoadOp],
) -> None:
    """Each loop's own ops go to the end of the copy's loop at the same height."""
    copies, nested = dict(counters), {producer.store, *(loop.op for loop in producer.loops)}
    anchors = [*(loop.op for loop in copy.loops[1:]), copy.store][-len(producer.loops) :]
    for loop, anchor in zip(producer.loops, anchors, strict=True):
        emit = Emitter.before(anchor)
        for op in body_ops(loop.body):
            if op not in nested:
                moved = emit.insert(copy_op(op, copies))
                if op in updated:
                    moved.operands[1] = copy.store.operands[2]
    replace(load, [copies.get(producer.store.value, producer.store.value)])
    erase(producer.loops[0].op)
