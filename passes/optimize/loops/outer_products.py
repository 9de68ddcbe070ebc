"""Stores an outer product straight where it would be copied to.

    t = zeros; t += u v^T; check t has no NaN; for k in 0..m * n { out[base + k] = t[k] }
    check u, v are finite; for i in 0..m { for j in 0..n { out[base + i * n + j] = u[i] * v[j] } }

One example's gradient by a weight matrix is such a product. Four passes over it become one.
"""

from math import inf

from xdsl.dialects import func, math
from xdsl.ir import Operation, SSAValue

from ....dialects import core
from ...analysis.effects import Effects, Field
from ...support.emitter import Emitter, Values, constant_of
from ...support.flushes import remove_idle_flushes
from ...support.structure import erase, replace, walk
from .copies import Copy, copies_in, sizes_at, total_of


def store_outer_products(function: func.FuncOp, effects: Effects) -> bool:
    changed = False
    for copy in copies_in(function):
        product = _only_product(copy)
        if product is not None and _factors_last(product, copy.loop.op, effects):
            _store(product, copy)
            changed = True
    if changed:
        remove_idle_flushes(function.parent_op() or function)
    return changed


def _only_product(copy: Copy) -> core.MatmulOp | None:
    """The outer product that is all that the copied array holds."""
    if not copy.is_plain or (isinstance(copy.array, core.AllocOp) and copy.array.uninitialized):
        return None
    users = [op for op in copy.users if op is not copy.store.value.owner]
    match [op for op in users if not isinstance(op, core.NumericOp)]:
        case [core.MatmulOp() as product] if product.target.object is copy.names[0]:
            rows, columns, depth = product.sizes
        case _:
            return None
    if any(op.parent is not copy.array.parent for op in users):
        return None
    if not all(op.is_before_in_block(copy.loop.op) for op in users):
        return None
    if not all(op is product or product.is_before_in_block(op) for op in users):
        return None
    target, sizes = product.target, sizes_at(copy.loop.op)
    is_dense = (
        [*map(constant_of, (depth, target.offset, target.column_stride))] == [1, 0, 1]
        and sizes.of(target.row_stride) == sizes.of(columns)
        and sizes.of(copy.loop.count) == sizes.of(rows) * sizes.of(columns)
    )
    return product if is_dense and {*copy.names}.isdisjoint(product.factor_arrays) else None


def _factors_last(product: core.MatmulOp, end: Operation, effects: Effects) -> bool:
    """Whether nothing before `end` changes them.

    Neither a `first` store nor a deferred product reaches a slot that has been read.
    """
    mutable = [each for at, each in enumerate(product.factor_arrays) if not product.frozen[at]]
    field, root = Field.reached_by(product), product.next_op
    while root is not None and root is not end:
        for op in walk(root):
            is_first = isinstance(op, core.StoreOp) and op.first
            if op.regions or is_first or isinstance(op, core.FlushOp):
                continue
            if any(w.may_change(each, field) for w in effects.writes(op) for each in mutable):
                return False
        root = root.next_op
    return True


def _store(product: core.MatmulOp, copy: Copy) -> None:
    (rows, columns, _), type, layout = product.sizes, product.element_type, copy.store.layout
    vectors = product.lhs, product.rhs.transposed()
    emit = Emitter.before(copy.loop.op)

    def element(side: int, at: SSAValue) -> SSAValue:
        vector = vectors[side]
        index = emit.add(vector.offset, emit.mul(at, vector.row_stride))
        return emit.value(core.LoadOp(vector.object, index, layout, 0, product.frozen[side]))

    def store_row(row: SSAValue) -> Values:
        u, start = element(0, row), emit.add(copy.base, emit.mul(row, columns))

        def store(column: SSAValue) -> Values:
            v = element(1, column)
            term = emit.value(core.ScaleOp(u, v)) if product.strong else emit.mul(u, v)
            total, index = emit.add(emit.constant(0.0, type), term), emit.add(start, column)
            emit.insert(core.StoreOp(total, copy.store.object, index, layout, 0, first=True))
            return ()

        return emit.for_(columns, [], store, independent=True)

    emit.for_(rows, [], store_row, independent=True)
    for test in [op for op in copy.users if isinstance(op, core.NumericOp)]:
        # Finite factors give no NaN. To fail for an infinity too costs only time.
        emit = Emitter.before(test)
        totals = (
            total_of(emit, *each, type) for each in zip(vectors, (rows, columns), strict=True)
        )
        size = emit.apply(math.AbsFOp, emit.add(*totals))
        replace(test, [emit.compare("olt", size, emit.constant(inf, type))])
    erase(copy.loop.op)
    erase(product)
    copy.erase_array()
