"""Matrix products that distinguish structural from vanishing zeros, as `zeros.py` does.

The fast kernel computes it. Only an element that comes out zero, or whose terms may hold an
infinity, is summed again term by term.
"""

from math import inf

from xdsl.dialects import arith, math
from xdsl.ir import SSAValue

from ...dialects import core
from ..support.emitter import Emitter, Values
from .zeros import Sum, add_derivatives, is_dependent


def add_tracked_product(
    emit: Emitter, product: core.MatmulOp, side: int, kind: Sum, vanishes: bool, is_strict: bool
) -> None:
    """Emit what stands for `product`, which is in no block. Its factor on `side` is a derivative.

    `vanishes` tells the kind of the other factor's zeros. With `is_strict`, those give NaN beside
    an infinite derivative.
    """
    type, layout = product.element_type, core.Layout.scalar(product.element_type)
    rows, columns, depth = product.sizes
    scratch = emit.value(core.AllocOp(emit.mul(rows, columns), layout))
    fast = core.Matrix(scratch, emit.index(0), columns, emit.index(1))
    target, d, other, frozen = product.target, product.lhs, product.rhs, product.frozen
    emit.insert(core.MatmulOp(type, product.sizes, fast, d, other, frozen, strong=True))
    product.drop_all_references()
    if side == 1:
        target, fast, d, other = (each.transposed() for each in (target, fast, other, d))
        rows, columns, frozen = columns, rows, frozen[::-1]
    zero, false = emit.constant(0, type), emit.boolean(False)

    def place(matrix: core.Matrix, i: SSAValue, j: SSAValue) -> tuple[SSAValue, SSAValue]:
        steps = emit.add(emit.mul(i, matrix.row_stride), emit.mul(j, matrix.column_stride))
        return matrix.object, emit.add(matrix.offset, steps)

    def load(matrix: core.Matrix, i: SSAValue, j: SSAValue, frozen: bool = False) -> SSAValue:
        return emit.value(core.LoadOp(*place(matrix, i, j), layout, frozen=frozen))

    def either(a: SSAValue, b: SSAValue) -> SSAValue:
        return emit.apply(arith.OrIOp, a, b)

    def add_row(i: SSAValue) -> Values:
        def find_zero(j: SSAValue, found: SSAValue) -> Values:
            return [either(found, emit.compare("oeq", load(fast, i, j), zero))]

        def survey(k: SSAValue, depends: SSAValue, is_infinite: SSAValue) -> Values:
            term = load(d, i, k, frozen[0])
            if is_strict:
                size = emit.apply(math.AbsFOp, term)
                is_infinite = either(
                    is_infinite, emit.compare("ueq", size, emit.constant(inf, type))
                )
            return [either(depends, is_dependent(emit, term)), is_infinite]

        def add_element(j: SSAValue) -> Values:
            def add_term(k: SSAValue, total: SSAValue) -> Values:
                factors = load(d, i, k, frozen[0]), load(other, k, j, frozen[1])
                term = core.TrackedScaleOp(*factors, emit.boolean(vanishes), (not is_strict, True))
                return [add_derivatives(emit, total, emit.value(term), Sum.VANISHING)]

            quick = load(fast, i, j)
            is_zero = emit.apply(arith.AndIOp, depends, emit.compare("oeq", quick, zero))
            (term,) = emit.if_(
                either(is_zero, is_infinite),
                lambda: emit.for_(depth, [zero], add_term),
                lambda: [quick],
            )
            total = add_derivatives(emit, load(target, i, j), term, kind)
            emit.insert(core.StoreOp(total, *place(target, i, j), layout))
            return []

        (needs_survey,) = (
            [emit.boolean(True)] if is_strict else emit.for_(columns, [false], find_zero)
        )
        depends, is_infinite = emit.if_(
            needs_survey, lambda: emit.for_(depth, [false, false], survey), lambda: [false, false]
        )
        return emit.for_(columns, [], add_element)

    emit.for_(rows, [], add_row)
