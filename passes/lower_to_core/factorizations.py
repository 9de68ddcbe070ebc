"""LAPACK's Cholesky and LU factorisations and triangular solve, in place on matrices.

Each step copies a column and a row, and subtracts their product from the rest of the matrix. That
is linear in the rest, so a reverse sweep keeps only the copies, and memory stays quadratic.
"""

from collections.abc import Sequence

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import i32
from xdsl.ir import SSAValue

from ..support.emitter import Values
from .arrays import Computed, View, stored, write_all
from .indices import FoldingEmitter, Index


def reversed_rows(emit: FoldingEmitter, matrix: View) -> View:
    last = matrix.address(emit, [emit.minus(matrix.sizes[0], 1), 0])
    return matrix.part(last, matrix.sizes, [emit.minus(0, matrix.strides[0]), matrix.strides[1]])


def cholesky(emit: FoldingEmitter, matrix: View) -> SSAValue:
    """Replace the lower triangle by its factor. Gives LAPACK's `info`."""

    def step(k: SSAValue, info: SSAValue) -> Values:
        (pivot,), after = matrix.read(emit, [k, k]), emit.plus(k, 1)
        matrix.write(emit, [k, k], [root := emit.apply(math.SqrtOp, pivot)])
        column = _divide(emit, _from(emit, matrix.line(emit, 0, [k]), after), root)
        rest = _from(emit, matrix, after, after)

        def update_row(i: SSAValue) -> Values:
            row = rest.part(rest.address(emit, [i, 0]), [1, emit.plus(i, 1)], rest.strides)
            _subtract_product(emit, row, _from(emit, column, i), column)
            return ()

        emit.loop(rest.sizes[0], (), update_row, independent=True)
        failed = emit.compare("ule", pivot, emit.constant(0, pivot.type))
        return [_first_failure(emit, info, failed, k)]

    return emit.loop(matrix.sizes[0], [emit.constant(0, i32)], step)[0]


def lu(emit: FoldingEmitter, matrix: View, pivots: View) -> SSAValue:
    """Factorise with partial pivoting. The rows in `pivots` count from 1. Gives `info`."""

    def step(k: SSAValue, info: SSAValue) -> Values:
        column, after = matrix.line(emit, 0, [k]), emit.plus(k, 1)
        largest = emit.plus(k, _largest_at(emit, _from(emit, column, k)))
        pivots.write(emit, [k], [_counted_from_one(emit, largest)], first=True)
        rows = [matrix.line(emit, 1, [at]) for at in (k, largest)]
        copies = [stored(emit, row, row.layout) for row in rows]
        for copy, row in zip(copies, reversed(rows), strict=True):
            write_all(emit, copy, [row])
        (pivot,) = copies[1].read(emit, [k])
        is_zero = emit.compare("oeq", pivot, emit.constant(0, pivot.type))
        divisor = emit.select(is_zero, emit.constant(1, pivot.type), pivot)
        factors = _divide(emit, _from(emit, column, after), divisor)
        rest = _from(emit, matrix, after, after)
        _subtract_product(emit, rest, factors, _from(emit, copies[1], after))
        return [_first_failure(emit, info, is_zero, k)]

    return emit.loop(pivots.sizes[0], [emit.constant(0, i32)], step)[0]


def solve_lower(emit: FoldingEmitter, lower: View, sides: View, has_unit_diagonal: bool) -> None:
    """Replace `sides` by the solution of `lower @ x = sides`."""

    def step(k: SSAValue) -> Values:
        row, after = sides.line(emit, 1, [k]), emit.plus(k, 1)
        if has_unit_diagonal:
            solved = stored(emit, row, row.layout)
        else:
            solved = _divide(emit, row, *lower.read(emit, [k, k]))
        column = _from(emit, lower.line(emit, 0, [k]), after)
        _subtract_product(emit, _from(emit, sides, after, 0), column, solved)
        return ()

    emit.loop(sides.sizes[0], (), step)


def _from(emit: FoldingEmitter, view: View, *start: Index) -> View:
    sizes = list(map(emit.minus, view.sizes, start))
    return view.part(view.address(emit, start), sizes, view.strides)


def _divide(emit: FoldingEmitter, line: View, divisor: SSAValue) -> View:
    """Divide in place, and give a copy that will not change."""
    quotients = Computed(line.sizes, [line], lambda x: [emit.apply(arith.DivfOp, x[0][0], divisor)])
    write_all(emit, copy := stored(emit, quotients, line.layout), [line])
    return copy


def _subtract_product(emit: FoldingEmitter, matrix: View, column: View, row: View) -> None:
    def update(place: Sequence[Index], _: Values) -> Values:
        product = emit.mul(*column.read(emit, place[:1]), *row.read(emit, place[1:]))
        matrix.write(emit, place, [emit.sub(matrix.read(emit, place)[0], product)])
        return ()

    emit.nest(matrix.sizes, (), update, independent=True)


def _largest_at(emit: FoldingEmitter, line: View) -> SSAValue:
    def step(at: SSAValue, best: SSAValue, largest: SSAValue) -> Values:
        size = emit.apply(math.AbsFOp, *line.read(emit, [at]))
        wins = emit.compare("ogt", size, largest)
        return [emit.select(wins, at, best), emit.select(wins, size, largest)]

    zero = emit.constant(0, line.layout.data[0].type)
    return emit.loop(line.sizes[0], [emit.index(0), zero], step)[0]


def _counted_from_one(emit: FoldingEmitter, position: Index) -> SSAValue:
    return emit.convert(arith.IndexCastOp, emit.word(emit.plus(position, 1)), i32)


def _first_failure(emit: FoldingEmitter, info: SSAValue, failed: SSAValue, k: Index) -> SSAValue:
    is_first = emit.all_of([failed, emit.compare("eq", info, emit.constant(0, i32))])
    return emit.select(emit.word(is_first), _counted_from_one(emit, k), info)
