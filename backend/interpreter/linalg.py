"""Interprets `linalg`: the body runs at each point of the loops, in row-major order."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir.affine import AffineDimExpr, AffineMap

from ...diagnostics import Fault
from ...dialects.numbers import held_as
from ..plain import dtype_of
from . import arrays
from .arrays import Array
from .control import points
from .faults import Trap
from .machine import Frame, Meaning, Running, Scope, interprets
from .numbers import float_class
from .views import Memref

if TYPE_CHECKING:
    from ...dialects.upstream.linalg.packing import TilingOp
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


def _tile_places(
    op: "TilingOp", plain: Array, tiled: Array, dynamic: Sequence[int]
) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    """The indices of each element of the plain tensor, and its indices in the tiled one."""
    sizes = arrays.filled_in(arrays.integers(op, "static_inner_tiles"), iter(dynamic))
    if (least := min(sizes, default=1)) < 1:
        raise Trap(Fault.VALUE, f"the size of a tile must be positive, found {least}")
    tiles = dict(zip(op.tiled_axes, sizes, strict=True))
    counts = [-(-plain.shape[axis] // tiles.get(axis, 1)) for axis in op.outer_axes]
    arrays.check_shapes(tiled.shape, [*counts, *sizes])
    for axis, tile in tiles.items():
        if op.PACKS and op.padding is None and (size := plain.shape[axis]) % tile:
            message = f"size {size} is not a multiple of the tile size {tile}"
            raise Trap(Fault.VALUE, f"{message}, and there is no padding value")
    for point in np.ndindex(plain.shape):
        outer = (point[axis] // tiles.get(axis, 1) for axis in op.outer_axes)
        yield point, (*outer, *(point[axis] % tile for axis, tile in tiles.items()))


@interprets("linalg.pack")
def _pack(op: "TilingOp", scope: Scope) -> Meaning:
    def run(source: Array, destination: Array, *rest: Any) -> Array:
        result = destination.copy()
        if op.padding is not None:
            result.fill(rest[0])
        for plain, tiled in _tile_places(op, source, result, rest[op.padding is not None :]):
            result[tiled] = source[plain]
        return result

    return run


@interprets("linalg.unpack")
def _unpack(op: "TilingOp", scope: Scope) -> Meaning:
    def run(source: Array, destination: Array, *tiles: int) -> Array:
        result = destination.copy()
        for plain, tiled in _tile_places(op, result, source, tiles):
            result[plain] = source[tiled]
        return result

    return run
