"""The functions that make new arrays."""

import operator
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial, wraps
from typing import Any

import numpy as np

from ...dialects import core
from ...frontend import steps
from ...frontend.inference import integers, lists
from ...frontend.inference.builder import LARGEST_SIZE, Builder, constant
from ...frontend.inference.coercion import convert
from ...frontend.inference.streams import Accumulator, Indexed, fold, for_each, mapped, stream_of
from ...frontend.layouts import Order
from ...frontend.registry import builtin, method
from ...frontend.tree import Value
from ...frontend.types import DTYPES, Array, Scalar, Tuple, Type, members_of, promote
from ..python.kernels import is_in_routine
from . import indexing, layouts, shapes
from .elementwise import require_stretchable, spread
from .routines import arrays
from .shapes import Shape, as_array, dtype_of, element_of, generate, rank_of, shape_of
from .sizes import require_possible
from .views import own_array

_Maker = Callable[..., Value]


def _maker(*functions: Hashable) -> Callable[[_Maker], _Maker]:
    """Like `builtin`. To the user, but not within a routine, a number comes as a 0-d array."""

    def register(make: _Maker) -> _Maker:
        @wraps(make)
        def handler(b: Builder, *arguments: Value, **keywords: Value) -> Value:
            made = make(b, *arguments, **keywords)
            if not isinstance(made.type, Scalar) or is_in_routine(b):
                return made
            return shapes.zero_dimensional(b, made)

        builtin(*functions)(handler)
        return make

    return register


def _new_shape(b: Builder, shape: Value, dtype: Value | None) -> list[Value]:
    sizes = shapes.sizes_of(b, shape)
    for size in sizes:
        b.check(
            integers.compare(b, ">=", size, 0), "ValueError", "negative dimensions are not allowed"
        )
    sizes = [
        n if n.bounds and n.bounds[0] >= 0 else integers.with_bounds(b, n, 0, integers.LARGEST)
        for n in sizes
    ]
    require_possible(b, sizes, dtype_of(b, dtype, np.dtype(float)).itemsize)
    return sizes


def _filled(b: Builder, shape: Shape, fill: Value, dtype: np.dtype | None) -> Value:
    fill = as_array(b, fill)
    if rank_of(fill) > len(shape):
        raise b.python_error(f"a {fill.type} has too many axes for this shape", kind="ValueError")
    for size, wanted in zip(reversed(shape_of(b, fill)), reversed(shape), strict=False):
        require_stretchable(b, size, wanted)
    return spread(b, lambda item: item, {fill: shape_of(b, fill)}, shape, dtype)


@_maker(np.full)
def _full(b: Builder, shape: Value, fill_value: Value, dtype: Value | None = None) -> Value:
    return _filled(b, _new_shape(b, shape, dtype), fill_value, dtype_of(b, dtype))


@_maker(np.full_like)
def _full_like(
    b: Builder,
    a: Value,
    fill_value: Value,
    dtype: Value | None = None,
    *,
    shape: Value | None = None,
) -> Value:
    a = as_array(b, a)
    sizes = shape_of(b, a) if shape is None else _new_shape(b, shape, dtype)
    filled = _filled(b, sizes, fill_value, dtype_of(b, dtype, element_of(a).dtype))
    return layouts.like(b, filled, a, order=Order.COPY) if len(sizes) == rank_of(a) else filled


def _filled_with(name: str, fill: float) -> None:
    _maker(getattr(np, name))(lambda b, shape, dtype=None: _full(b, shape, constant(fill), dtype))
    _maker(getattr(np, f"{name}_like"))(
        lambda b, a, dtype=None, *, shape=None: _full_like(b, a, constant(fill), dtype, shape=shape)
    )


_filled_with("zeros", 0.0)
_filled_with("empty", 0.0)
_filled_with("ones", 1.0)
builtin(np.ndarray)(lambda b, shape, dtype=None: b.call(np.empty, shape, dtype or constant(None)))


@builtin(arrays.uninitialized)
def _(b: Builder, shape: Value, dtype: Value) -> Value:
    sizes, element = _new_shape(b, shape, dtype), dtype_of(b, dtype)
    assert element is not None
    type = Array(element, len(sizes))
    return b.emit(steps.ArrayUninitialized(sizes), type, parts=sizes, fresh=True)


@builtin(arrays.tabulate)
def _(b: Builder, shape: Value, element: Value, dtype: Value | None = None) -> Value:
    return generate(
        b,
        _new_shape(b, shape, dtype),
        lambda indices: b.call(element, *indices),
        dtype_of(b, dtype),
    )


builtin(arrays.laid_out_like)(partial(layouts.like, order=Order.COPY))
builtin(arrays.by_columns_if)(partial(layouts.like, order=Order.EITHER))
builtin(arrays.all_axes)(lambda b, a: b.literal(tuple(range(shapes.rank_of(a)))))


@_maker(np.asarray, np.asanyarray)
def _asarray(b: Builder, a: Value, dtype: Value | None = None) -> Value:
    a = own_array(b, a)
    result = as_array(b, a, dtype_of(b, dtype))
    if isinstance(a.type, Array) and result is not a:
        return layouts.like(b, result, a, order=Order.COPY)
    return result if isinstance(result.type, Array) else shapes.copy(b, result)


@_maker(np.array)
def _array(
    b: Builder,
    a: Value,
    dtype: Value | None = None,
    *,
    copy: Value | None = None,
    ndmin: Value | None = None,
) -> Value:
    if ndmin is not None:
        made = _array(b, a, dtype, copy=copy)
        missing = b.static(ndmin, "'ndmin'") - rank_of(made)
        return b.call(np.expand_dims, made, b.literal((*range(missing),))) if missing > 0 else made
    a = own_array(b, a)
    if isinstance(a.type, Array) and (copy is None or b.static(copy, "'copy'")):
        return layouts.like(b, shapes.copy(b, a, dtype_of(b, dtype)), a, order=Order.COPY)
    return _asarray(b, a, dtype)


@builtin(np.astype)
@method(np.ndarray, "astype")
def _astype(
    b: Builder, a: Value, dtype: Value | None = None, *, copy: Value | None = None
) -> Value:
    made = _array(b, a, dtype, copy=copy)
    return made if rank_of(made) or not isinstance(a.type, Array) else b.call(np.asarray, made)


_maker(np.copy)(lambda b, a: _array(b, a))
method(np.ndarray, "copy")(lambda b, a: shapes.copy(b, a) if rank_of(a) else _astype(b, a))

for _dtype in DTYPES:
    builtin(_dtype.type)(partial(lambda dtype, b, x: _asarray(b, x, constant(dtype)), _dtype))

builtin(np.dtype)(lambda b, dtype: constant(dtype_of(b, dtype)))
builtin(np.issubdtype)(
    lambda b, x, y: constant(np.issubdtype(*(b.static(v, "a dtype") for v in (x, y))))
)
builtin(np.finfo)(lambda b, dtype: constant(np.finfo(dtype_of(b, dtype))))
builtin(np.iinfo)(lambda b, dtype: constant(np.iinfo(dtype_of(b, dtype))))
method(np.ndarray, "fill")(lambda b, a, value: indexing.put(b, a, constant(...), value))


def _quadrature(rule: Callable[[int], Any], b: Builder, deg: Value) -> Value:
    """The nodes and weights of a Gaussian rule, which NumPy computes at compile time."""
    if (degree := b.static(deg, "the degree of a quadrature")) < 1:
        raise b.python_error("the degree must be positive", kind="ValueError")
    return b.tuple(as_array(b, b.literal(tuple(each.tolist()))) for each in rule(degree))


for _rule in (
    np.polynomial.legendre.leggauss,
    np.polynomial.hermite.hermgauss,
    np.polynomial.hermite_e.hermegauss,
    np.polynomial.laguerre.laggauss,
    np.polynomial.chebyshev.chebgauss,
):
    builtin(_rule)(partial(_quadrature, _rule))


@builtin(np.result_type)
def _(b: Builder, *operands: Value) -> Value:
    if not operands:
        b.fail("ValueError", "at least one array or dtype is required")
    types = (
        element_of(v) if isinstance(v.type, Array | Scalar) else Scalar(dtype_of(b, v))
        for v in operands
    )
    return constant(promote(*types).dtype)


def _pieces(b: Builder, arrays: Value) -> Value:
    """A sequence that can be walked twice, and keeps each item's own type if it can."""
    items = b.known_items(arrays)
    return b.call(tuple, arrays) if items is None else b.tuple(items)


@builtin(arrays.each_piece)
def _(b: Builder, pieces: Value, convert: Value) -> Value:
    stream = mapped(stream_of(b, _pieces(b, pieces)), partial(b.call, convert))
    return lists.collect(b, stream, frozen=True, role="pieces")


@builtin(np.concatenate)
def _(b: Builder, arrays: Value, axis: Value = constant(0)) -> Value:  # noqa: B008
    is_flat = b.static(axis, "an axis") is None
    stream = mapped(
        stream_of(b, _pieces(b, arrays)), partial(b.call, np.ravel if is_flat else np.asarray)
    )
    pieces = lists.collect(b, stream, frozen=True, role="pieces")
    types: Sequence[Type] = [member for part in pieces.type.parts for member in members_of(part)]
    b.check(b.call(bool, pieces), "ValueError", "need at least one array to concatenate")
    if not types:
        b.unreachable()
    ranks = {type.rank if isinstance(type, Array) else 0 for type in types}
    if len(ranks) > 1 or 0 in ranks:
        raise b.python_error(
            "the arrays must all have the same number of dimensions, at least one",
            kind="ValueError",
        )
    position = 0 if is_flat else shapes.axis_of(b, axis, *ranks)

    def sizes(piece: Value) -> list[Value]:
        return b.parts(b.call(np.shape, piece))

    shape = sizes(b.call(operator.getitem, pieces, constant(0)))
    total = fold(
        b,
        stream_of(b, pieces),
        constant(0),
        lambda n, piece: integers.add(b, n, sizes(piece)[position]),
    )
    shape[position] = integers.with_bounds(b, total, 0, LARGEST_SIZE)
    dtype = promote(*(type.element for type in types if isinstance(type, Array))).dtype

    def require_fit(piece: Value) -> None:
        for k, (size, wanted) in enumerate(zip(sizes(piece), shape, strict=True)):
            if k != position:
                message = "cannot concatenate arrays whose other axes have sizes {} and {}"
                b.check(
                    integers.compare(b, "==", size, wanted), "ValueError", message, wanted, size
                )

    for_each(b, stream_of(b, pieces), require_fit)
    if not isinstance(pieces.type, Tuple) or len(types) > len(pieces.type.items):
        joined = _concatenate_any_number(b, pieces, position, shape, dtype)
    else:
        operands = [as_array(b, piece, dtype) for piece in b.parts(pieces)]
        type = Array(dtype, len(shape))
        joined = b.emit(steps.ArrayConcatenate(operands, position), type, parts=shape, fresh=True)
    return layouts.like(b, joined, *_guides(b, pieces), order=Order.COPY) if shape[1:] else joined


def _guides(b: Builder, pieces: Value) -> list[Value]:
    """The pieces that decide the layout of a concatenation: the first and the last."""
    if isinstance(pieces.type, Tuple):
        return b.parts(pieces)
    last = integers.subtract(b, lists.length_of(b, pieces), 1)
    return [lists.item_at(b, pieces, position) for position in (constant(0), last)]


def _concatenate_any_number(
    b: Builder, pieces: Value, axis: int, shape: Shape, dtype: np.dtype
) -> Value:
    result, start = _filled(b, shape, constant(0), dtype), Accumulator(b, constant(0), "start")

    def place(piece: Value) -> None:
        own, offset = shape_of(b, piece), start.get()

        def store(indices: list[Value]) -> None:
            item = convert(b, shapes.load(b, piece, indices), Scalar(dtype))
            indices[axis] = integers.add(b, indices[axis], offset)
            b.perform(steps.ArrayStore(result, item, indices))

        shapes.for_each_index(b, own, store, attributes=(core.INDEPENDENT,))
        start.set(integers.add(b, offset, own[axis]))

    for_each(b, stream_of(b, pieces), lambda piece: b.dispatch(piece, place), [start.variable])
    start.take()
    return result


@builtin(np.split)
def _(b: Builder, ary: Value, indices_or_sections: Value, axis: Value = constant(0)) -> Value:  # noqa: B008
    pieces = stream_of(b, b.call(arrays.pieces_of, ary, indices_or_sections, axis))
    count = pieces.length() if isinstance(pieces, Indexed) else None
    if count is not None and count.is_constant and count.constant <= _MOST_PIECES:
        pieces = replace(pieces, unrolled=count.constant)
    return lists.collect(b, pieces)


_MOST_PIECES = 16
