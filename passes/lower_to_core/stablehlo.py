"""StableHLO's scatter and sort, and the LAPACK routines that JAX calls."""

from collections.abc import Sequence
from itertools import chain

from xdsl.dialects import arith
from xdsl.ir import Region, SSAValue

from ...diagnostics import CompileError, Fault
from ...dialects.upstream import stablehlo
from ..support.emitter import Values, terminator_of
from . import factorizations
from .arrays import Splat, View, allocate, read_all, writable
from .factorizations import reversed_rows
from .indices import Index
from .lowering import Lowering
from .shapes import shaped
from .sorting import lower_sort
from .table import to_core


def _apply(lowering: Lowering, region: Region, elements: Sequence[Values]) -> list[Values]:
    """Lower a region on tensors of rank 0, none of which is stored."""
    for argument, element in zip(region.block.args, elements, strict=True):
        lowering.define_array(argument, Splat((), element))
    lowering.lower_ops(region.block)
    results = [lowering.array(each) for each in terminator_of(region.block).operands]
    return read_all(lowering, results, ())


@to_core(stablehlo.ReturnOp, reads_arrays=True)
def lower_return(lowering: Lowering, op: stablehlo.ReturnOp) -> Values:
    return ()  # The op around it reads its operands.


@to_core(stablehlo.SortOp, reads_arrays=True)
def lower_stable_sort(lowering: Lowering, op: stablehlo.SortOp) -> Values:
    def stays_first(earlier: Sequence[Values], later: Sequence[Values]) -> SSAValue:
        pairs = list(chain(*zip(later, earlier, strict=True)))
        ((is_less,),) = _apply(lowering, op.comparator, pairs)
        return lowering.apply(arith.XOrIOp, is_less, lowering.boolean(True))

    return lower_sort(lowering, op.inputs, op.axis, stays_first)


@to_core(stablehlo.ScatterOp, reads_arrays=True)
def lower_scatter(lowering: Lowering, op: stablehlo.ScatterOp) -> Values:
    windows, _, batches, index_batches, scattered, vector = op.dimensions
    indices, updates = lowering.indexable(op.indices), list(map(lowering.indexable, op.updates))
    targets = [writable(lowering, lowering.array(x), lowering.layout(x.type)) for x in op.inputs]
    for first, *others in (targets, updates):
        for other in others:
            lowering.check_same_sizes(first.sizes, other.sizes)
    sizes, update_sizes = targets[0].sizes, updates[0].sizes
    outer = [axis for axis in range(len(update_sizes)) if axis not in windows]
    counts = [*indices.sizes[:vector], *indices.sizes[vector + 1 :]]
    lowering.check_same_sizes(counts, [update_sizes[axis] for axis in outer])
    window = {axis: update_sizes[d] for axis, d in zip(op.window_axes, windows, strict=True)}
    extents = [window.get(axis, 1) for axis in range(len(sizes))]
    for extent, size in zip(extents, sizes, strict=True):
        fits = lowering.any_of([lowering.test("ule", extent, size), lowering.test("eq", size, 0)])
        lowering.require(fits, Fault.VALUE, "a window of {} exceeds the size {}", extent, size)

    def scatter_window(point: Sequence[Index], _: Values) -> Values:
        start: list[Index] = [0] * len(sizes)
        for position, axis in enumerate(scattered):
            place = [*point[:vector], position, *point[vector:]][: len(indices.sizes)]
            start[axis] = lowering.to_index(*indices.read(lowering, place))
        for axis, source in zip(batches, index_batches, strict=True):
            start[axis] = point[source - (source > vector)]

        def update(within: Sequence[Index], _: Values) -> Values:
            where = dict(zip([*outer, *windows], [*point, *within], strict=True))
            offsets = dict(zip(window, within, strict=True))
            place = [lowering.plus(at, offsets.get(axis, 0)) for axis, at in enumerate(start)]
            new = read_all(lowering, updates, [where[axis] for axis in sorted(where)])
            old = read_all(lowering, targets, place)
            combined = _apply(lowering, op.update_computation, [*old, *new])
            for target, element in zip(targets, combined, strict=True):
                target.write(lowering, place, element)
            return ()

        limits = (lowering.plus(room, 1) for room in map(lowering.minus, sizes, extents))
        inside = [
            lowering.test("ult", at, lowering.greatest(limit, 0))
            for at, limit in zip(start, limits, strict=True)
        ]
        return lowering.branch(
            lowering.all_of(inside),
            lambda: lowering.nest(list(window.values()), (), update, independent=True),
            tuple,
        )

    lowering.nest(counts, (), scatter_window, independent=False)
    return lowering.frozen_leaves(targets, op.result_types)


@to_core(stablehlo.CustomCallOp, reads_arrays=True)
def lower_custom_call(lowering: Lowering, op: stablehlo.CustomCallOp) -> Values:
    """The first result starts as the last operand. Any others are integers."""
    if op.routine is None:
        raise CompileError(op, op.describe_unknown())
    others, last = list(map(lowering.view, op.inputs[:-1])), op.inputs[-1]
    result = writable(lowering, lowering.array(last), lowering.layout(last.type))
    *batch, rows, columns = result.sizes
    if op.routine == "potrf":
        lowering.check_same_sizes([rows], [columns])
    for triangle in others:
        size = rows if op.option("side") == "L" else columns
        lowering.check_same_sizes([*batch, size, size], triangle.sizes)
    longest = (*batch, lowering.least(rows, columns))
    reports = [
        allocate(lowering, lowering.layout(type), longest[: shaped(type).get_num_dims()], True)
        for type in op.result_types[1:]
    ]

    def run(place: Sequence[Index], _: Values) -> Values:
        views = [each.at(lowering, place) for each in (*others, result, *reports)]
        _ROUTINES[str(op.routine)](lowering, op, *views)
        return ()

    lowering.nest(batch, (), run, independent=False)
    return lowering.frozen_leaves([result, *reports], op.result_types)


def _potrf(lowering: Lowering, op: stablehlo.CustomCallOp, matrix: View, info: View) -> None:
    lower = matrix if op.option("uplo") == "L" else matrix.transposed()
    info.write(lowering, (), [factorizations.cholesky(lowering, lower)], first=True)


def _getrf(
    lowering: Lowering, op: stablehlo.CustomCallOp, matrix: View, pivots: View, info: View
) -> None:
    info.write(lowering, (), [factorizations.lu(lowering, matrix, pivots)], first=True)


def _trsm(lowering: Lowering, op: stablehlo.CustomCallOp, triangle: View, sides: View) -> None:
    """Views turn each case into that of a lower triangle on the left."""
    is_right, is_lower = op.option("side") == "R", op.option("uplo") == "L"
    if is_right:
        sides = sides.transposed()
    if is_right != (op.option("trans_x") != "N"):
        triangle, is_lower = triangle.transposed(), not is_lower
    if not is_lower:
        triangle = reversed_rows(lowering, triangle.transposed()).transposed()
        triangle, sides = reversed_rows(lowering, triangle), reversed_rows(lowering, sides)
    factorizations.solve_lower(lowering, triangle, sides, op.option("diag") == "U")


_ROUTINES = {"potrf": _potrf, "getrf": _getrf, "trsm": _trsm}
