"""Interprets `linalg`: the body runs at each point of the loops, in row-major order."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir.affine import AffineDimExpr, AffineMap

from ...dialects.numbers import held_as
from ..plain import dtype_of
from . import arrays
from .arrays import Array
from .control import points
from .machine import Frame, Meaning, Running, Scope, interprets
from .numbers import float_class
from .views import Memref

if TYPE_CHECKING:
    from ...dialects.upstream.linalg.structured import IndexOp, SoftmaxOp


def _loop_sizes(maps: Sequence[AffineMap], shapes: Sequence[Sequence[int]]) -> list[int]:
    """Each loop runs over the axes that it indexes directly, which must agree."""
    sizes: dict[int, int] = {}
    for map, shape in zip(maps, shapes, strict=True):
        for expression, size in zip(map.results, shape, strict=True):
            if isinstance(expression, AffineDimExpr):
                arrays.check_shapes([size], [sizes.setdefault(expression.position, size)])
    return [sizes[loop] for loop in range(maps[0].num_dims)]


def _as_array(operand: Any, is_scalar: bool) -> Array:
    if is_scalar:
        return np.fromiter([operand], object).reshape(())
    return operand.array if isinstance(operand, Memref) else operand


@interprets(LinalgStructuredOperation)
def _structured(op: LinalgStructuredOperation, scope: Scope) -> Meaning:
    body, current_point = scope.region(op.body), scope.scratch(op)
    maps = [each.data for each in op.get_indexing_maps()]
    scalars = [not arrays.is_array(type) for type in op.operand_types]
    first_output, argument_count = len(op.inputs), len(op.body.block.args)
    is_product = (first_output, len(maps)) == (2, 3) and len(maps[2].results) < maps[2].num_dims

    def run(frame: Frame, *operands: Any) -> Running:
        outputs = [x if isinstance(x, Memref) else x.copy() for x in operands[first_output:]]
        views = list(map(_as_array, (*operands[:first_output], *outputs), scalars))
        if is_product:  # Its target may overlap a factor.
            views[:2] = (factor.copy() for factor in views[:2])
        sizes = _loop_sizes(maps, [view.shape for view in views])
        for point in points([*map(range, sizes)]):
            frame[current_point] = point
            places = [(view, each.eval(point, ())) for view, each in zip(views, maps, strict=True)]
            elements = [arrays.load(view, *indices) for view, indices in places[:argument_count]]
            results = yield from body(frame, elements)
            for result, (view, indices) in zip(results, places[first_output:], strict=True):
                arrays.store(result, view, *indices)
        return [output for output in outputs if not isinstance(output, Memref)]

    return run


@interprets("linalg.index")
def _index(op: "IndexOp", scope: Scope) -> Meaning:
    current_point, loop = scope.scratch(op.loops), op.dim.value.data

    def run(frame: Frame) -> Running:
        yield from ()
        return [frame[current_point][loop]]

    return run


@interprets("linalg.softmax", returns_list=True)
def _softmax(op: "SoftmaxOp", scope: Scope) -> Meaning:
    axis, element_type = op.dimension.value.data, arrays.element_type(op.input.type)
    narrow = np.vectorize(float_class(element_type), [dtype_of(element_type)])

    def run(source: Any, destination: Any) -> Sequence[Any]:
        x, output = _as_array(source, False), _as_array(destination, False)
        arrays.check_shapes(x.shape, output.shape)
        x = x.astype(dtype_of(held_as(element_type)))
        powers = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
        result = narrow(powers / powers.sum(axis, keepdims=True))
        if op.results:
            return [result]
        output[...] = result
        return []

    return run
