"""Computes an iteration's array in the slice that it fills, which saves its allocation and a copy.

    for i in 0..n { t = alloc m; t[...] = ...; for j in 0..m { out[i * m + j] = f(t[j]) } }
    for i in 0..n { out[i * m + ...] = ...; for j in 0..m { out[i * m + j] = f(out[i * m + j]) } }

Unlike `destinations`, it moves no code, so any number of loops and products may fill the array.
"""

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from ....dialects import core
from ...support.emitter import Emitter, Values
from ...support.structure import erase, is_speculatable, move_before, replace
from ..simplify.folding import counted_loop_of
from .copies import Copy, copies_in, sizes_at, total_of


def size_shadows(function: func.FuncOp) -> bool:
    """Makes a plain allocation of each copied `core.zeros`, if its accesses show its length."""
    changed = False
    for copy in copies_in(function):
        count = copy.loop.count
        if not (isinstance(copy.array, core.ZerosOp) and _is_known_at(count, copy.array)):
            continue
        if all(_stays_below(op, count, copy) for op in copy.users):
            array = core.AllocOp(count, copy.store.layout, False)
            replace(copy.array, [Emitter.before(copy.array).value(array)])
            changed = True
    return changed


def _stays_below(op: Operation, length: SSAValue, copy: Copy) -> bool:
    if isinstance(op, core.NumericOp):
        return True
    index = op.index if isinstance(op, core.LoadOp | core.StoreOp) else None
    loop = index and counted_loop_of(index)
    if loop is None or not _is_access(op, copy):
        return False
    sizes = sizes_at(loop.op)
    return sizes.of(loop.count) == sizes.of(length)


def _is_access(op: Operation, copy: Copy) -> bool:
    if isinstance(op, core.MatmulOp):
        return core.DEFERRED not in op.attributes
    if isinstance(op, core.LoadOp | core.StoreOp):
        return op.index is not None and op.layout == copy.store.layout
    return isinstance(op, core.NumericOp)


def _is_known_at(value: SSAValue, place: Operation) -> bool:
    """Whether a value that a later op of its block uses is defined before `place`."""
    op = value.owner
    return (
        not isinstance(op, Operation)
        or op.parent is not place.parent
        or op.is_before_in_block(place)
    )


def _make_known_at(value: SSAValue, place: Operation) -> bool:
    if _is_known_at(value, place):
        return True
    op = value.owner
    assert isinstance(op, Operation)
    if op.regions or not (
        is_speculatable(op) and all(_make_known_at(v, place) for v in op.operands)
    ):
        return False
    move_before([op], place)
    return True


def compute_in_place(function: func.FuncOp) -> bool:
    changed = False
    for copy in copies_in(function):
        if isinstance(array := copy.array, core.AllocOp) and _may_move(copy, array):
            _move(copy, array)
            changed = True
    return changed


def _may_move(copy: Copy, array: core.AllocOp) -> bool:
    loop, block = copy.loop.op, array.parent
    assert block is not None
    for op in copy.users:
        root = block.find_ancestor_op_in_block(op)
        if root is None or not _is_access(op, copy):
            return False
        if root is loop:
            is_in_step = isinstance(op, core.LoadOp) and op.index is copy.loop.counter
            if not (
                is_in_step and op.parent is copy.loop.body and op.is_before_in_block(copy.store)
            ):
                return False
        elif loop.is_before_in_block(root):
            return False
    # Were the sizes checked to be equal only later, the array could overrun its slice first.
    sizes = sizes_at(array)
    return sizes.of(array.length) == sizes.of(copy.loop.count) and _make_known_at(copy.base, array)


def _move(copy: Copy, array: core.AllocOp) -> None:
    target, layout, names = copy.store.object, copy.store.layout, copy.names
    type, is_plain = copy.store.value.type, copy.is_plain
    for op in copy.users:
        emit = Emitter.before(op)
        if isinstance(op, core.NumericOp):
            column = core.Matrix(target, copy.base, emit.index(1), emit.index(1))
            total = total_of(emit, column, array.length, type)
            replace(op, [emit.compare("ord", total, total)])
            continue
        for position, operand in enumerate(list(op.operands)):
            if operand in names:  # Its index or offset follows it.
                op.operands[position] = target
                op.operands[position + 1] = emit.add(copy.base, op.operands[position + 1])
        for flag in ("frozen", "lhs_frozen", "rhs_frozen", *["first"] * (not array.uninitialized)):
            op.properties.pop(flag, None)
    if not array.uninitialized:
        emit = Emitter.before(array)

        def zero(at: SSAValue) -> Values:
            index = emit.add(copy.base, at)
            emit.insert(
                core.StoreOp(emit.constant(0.0, type), target, index, layout, 0, first=True)
            )
            return ()

        emit.for_(array.length, [], zero, independent=True)
    copy.store.first = None
    if is_plain:
        erase(copy.loop.op)
    copy.erase_array()
