"""Dead store elimination for the zeros of a new array that a loop overwrites in full.

    d = alloc n;               for i in 0..n { d[i] += x }
    d = alloc n uninitialized; for i in 0..n { d[i] = x }

Most shadows of temporary arrays are used in this way. A loop may also write several *bands*, as in
`d[i]`, `d[n + i]` and `d[2 * n + i]`. What lies after the last band is then zeroed alone.
"""

from collections import defaultdict
from collections.abc import Sequence

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ....dialects import core
from ...support.emitter import Emitter, Values
from ...support.structure import Loop, producer, replace, walk
from ..simplify.folding import counted_loop_of
from .polynomials import Expansion, Polynomial


def skip_zeros(function: func.FuncOp) -> bool:
    order = {op: position for position, op in enumerate(walk(function))}
    arrays = [op for op in order if isinstance(op, core.AllocOp) and not op.uninitialized]
    return sum(_skip_zeros(array, order) for array in arrays) > 0


def _skip_zeros(array: core.AllocOp, order: dict[Operation, int]) -> bool:
    users = sorted((use.operation for use in array.result.uses), key=order.__getitem__)
    store = next((op for op in users if not isinstance(op, core.LoadOp)), None)
    if not isinstance(store, core.StoreOp) or store.index is None:
        return False
    if store.object is not array.result or not all(
        core.is_float(s.type) for s in array.layout.data
    ):
        return False
    whole = _covering_nest(store.index, array.length, store.parent)
    nest = whole or store.parent_op()
    if nest is None or nest.name != "scf.for" or nest.parent is not array.parent:
        return False
    accesses = [op for op in users if nest.is_ancestor(op)]
    bands = _by_index(accesses, expansion := Expansion())
    if accesses[0] is not users[0] or (whole and len(bands) > 1):
        return False
    if not all(_is_written_by(store.parent, band) for band in bands.values()):
        return False
    if not whole:
        counter, count = map(expansion.of, (Loop(nest).counter, Loop(nest).count))
        starts = [count * Polynomial.constant(band) for band in range(len(bands) + 1)]
        if set(bands) != {start + counter for start in starts[:-1]}:
            return False
        if expansion.of(array.length) != starts[-1]:
            _zero_the_rest(array, Loop(nest), len(bands))
    for band in bands.values():
        _start_afresh(band)
    array.uninitialized = UnitAttr()
    return True


def _by_index(
    accesses: Sequence[Operation], expansion: Expansion
) -> dict[Polynomial | None, list[Operation]]:
    bands: defaultdict[Polynomial | None, list[Operation]] = defaultdict(list)
    for op in accesses:
        index = op.index if isinstance(op, core.AccessOp) else None
        bands[None if index is None else expansion.of(index)].append(op)
    return bands


def _first_store(band: Sequence[Operation]) -> core.StoreOp | None:
    return next((op for op in band if isinstance(op, core.StoreOp)), None)


def _by_slot(band: Sequence[Operation]) -> dict[int | None, list[Operation]]:
    slots: defaultdict[int | None, list[Operation]] = defaultdict(list)
    for op in band:
        slots[op.position if isinstance(op, core.AccessOp) else None].append(op)
    return slots


def _is_written_by(block: Block | None, band: Sequence[Operation]) -> bool:
    """Whether a block always stores to each slot of an element that it uses at all."""
    return all((s := _first_store(ops)) and s.parent is block for ops in _by_slot(band).values())


def _start_afresh(band: list[Operation]) -> None:
    """A slot that the band leaves alone, such as an imaginary part, gets its zero here."""
    slots, first = _by_slot(band), _first_store(band)
    assert first is not None
    for position, slot in enumerate(first.layout.data):
        if (store := _first_store(ops := slots.get(position, []))) is None:
            emit = Emitter.before(first)
            zero, place = emit.constant(0, slot.type), (first.object, first.index, first.layout)
            emit.insert(core.StoreOp(zero, *place, position, first=True))
            continue
        for load in ops[: ops.index(store)]:
            replace(load, [Emitter.before(load).constant(0, slot.type)])
        store.first = UnitAttr()


def _zero_the_rest(array: core.AllocOp, loop: Loop, bands: int) -> None:
    emit = Emitter(InsertPoint.after(loop.op), array.location)
    written = emit.mul(emit.apply(arith.MaxSIOp, loop.count, emit.index(0)), emit.index(bands))

    def zero(step: SSAValue) -> Values:
        place = array.result, emit.add(written, step), array.layout
        for position, slot in enumerate(array.layout.data):
            emit.insert(core.StoreOp(emit.constant(0, slot.type), *place, position, first=True))
        return []

    emit.for_(emit.sub(array.length, written), [], zero, independent=True)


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
