"""torch-mlir's scan, scatter, sort and attention."""

from collections.abc import Sequence
from itertools import chain

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import i1, i64
from xdsl.ir import SSAValue

from ...dialects.upstream import tm_tensor
from ..support.emitter import Values
from .arrays import Array, Computed, View, allocate, freeze, fresh_copy, stored, writable
from .contractions import add_product
from .indices import Index
from .linalg import softmax
from .lowering import Lowering
from .sorting import lower_sort
from .table import to_core


@to_core(tm_tensor.SortOp, reads_arrays=True)
def lower_ordering(lowering: Lowering, op: tm_tensor.SortOp) -> Values:
    def stays_first(earlier: Sequence[Values], later: Sequence[Values]) -> SSAValue:
        pairs = chain(*zip(earlier, later, strict=True))
        return lowering.inline(op.body, list(chain(*pairs)))[0]

    return lower_sort(lowering, op.outputs, op.dimension.value.data, stays_first)


@to_core(tm_tensor.ScanOp, reads_arrays=True)
def lower_scan(lowering: Lowering, op: tm_tensor.ScanOp) -> Values:
    source, axis = lowering.view(op.inputs[0]), op.dimension.value.data
    count, others = source.sizes[axis], [*source.sizes[:axis], *source.sizes[axis + 1 :]]
    lowering.check_same_sizes(source.sizes, lowering.array(op.outputs[0]).sizes)
    totals = fresh_copy(lowering, lowering.array(op.outputs[1]), source.layout)
    lowering.check_same_sizes(others, totals.sizes)
    result = allocate(lowering, source.layout, source.sizes, uninitialized=True)
    is_inclusive = bool(op.inclusive.value.data)

    def scan_line(place: Sequence[Index], _: Values) -> Values:
        terms, target = (each.line(lowering, axis, place) for each in (source, result))

        def step(at: SSAValue, *total: SSAValue) -> Values:
            after = lowering.plus(at, 1)
            term = terms.read(lowering, [after if is_inclusive else at])
            new = lowering.inline(op.body, [*total, *term])
            target.write(lowering, [after], new, first=True)
            return new

        start = terms.read(lowering, [0]) if is_inclusive else totals.read(lowering, place)
        target.write(lowering, [0], start, first=True)
        totals.write(lowering, place, lowering.loop(lowering.minus(count, 1), start, step))
        return ()

    lowering.branch(
        lowering.test("sgt", count, 0), lambda: lowering.nest(others, (), scan_line, False), tuple
    )
    return lowering.frozen_leaves([result, totals], op.result_types)


@to_core(tm_tensor.ScatterOp, reads_arrays=True)
def lower_scatter(lowering: Lowering, op: tm_tensor.ScatterOp) -> Array:
    (updates, indices), (output,) = map(lowering.indexable, op.inputs), op.outputs
    target = writable(lowering, lowering.array(output), lowering.layout(output.type))
    lowering.check_same_sizes(updates.sizes[:1], indices.sizes[:1])

    def update(point: Sequence[Index], _: Values) -> Values:
        row, *within = point
        place: list[Index] = [*[0] * (len(target.sizes) - len(within)), *within]
        for column, axis in enumerate(op.indexed_axes):
            start = lowering.to_index(*indices.read(lowering, [row, column]))
            place[axis] = lowering.plus(start, place[axis])
        lowering.check_indices(place, target.sizes)
        pair = [*updates.read(lowering, point), *target.read(lowering, place)]
        target.write(lowering, place, lowering.inline(op.body, pair))
        return ()

    lowering.nest(updates.sizes, (), update, independent=False)
    return freeze(lowering, target)


@to_core(tm_tensor.AttentionOp, reads_arrays=True)
def lower_attention(lowering: Lowering, op: tm_tensor.AttentionOp) -> Array:
    queries, keys, values = map(lowering.view, op.inputs[:3])
    masks, layout = [lowering.array(each) for each in op.inputs[3:]], queries.layout
    type = layout.data[0].type
    depth = lowering.convert(arith.IndexCastOp, lowering.word(queries.sizes[-1]), i64)
    scale = lowering.apply(math.RsqrtOp, lowering.convert(arith.SIToFPOp, depth, type))

    def score(elements: Sequence[Values]) -> Values:
        product, *mask = chain(*elements)
        scaled = lowering.mul(product, scale)
        if mask and mask[0].type == i1:
            return [lowering.select(mask[0], scaled, lowering.constant(float("-inf"), type))]
        return [lowering.add(scaled, mask[0]) if mask else scaled]

    products = _batch_matmul(lowering, queries, keys.transposed())
    for mask in masks:
        lowering.check_same_sizes(products.sizes, mask.sizes)
    scores = stored(lowering, Computed(products.sizes, [products, *masks], score), layout)
    weights = stored(lowering, softmax(lowering, scores, len(scores.sizes) - 1, layout), layout)
    result = _batch_matmul(lowering, weights, values)
    lowering.check_same_sizes(result.sizes, lowering.array(op.outputs[0]).sizes)
    return result


def _batch_matmul(lowering: Lowering, lhs: View, rhs: View) -> View:
    *batch, rows, depth = lhs.sizes
    lowering.check_same_sizes([*batch, depth], rhs.sizes[:-1])
    lowering.check_count(sizes := (*batch, rows, rhs.sizes[-1]))
    target = allocate(lowering, lhs.layout, sizes)
    row, column, inner = range(len(batch), len(batch) + 3)
    views = (
        each.reindexed(lowering, [*range(len(batch)), *loops], (*sizes, depth))
        for each, loops in ((target, (row, column)), (lhs, (row, inner)), (rhs, (inner, column)))
    )
    add_product(lowering, [{row}, {column}, {inner}], *views)
    return freeze(lowering, target)
