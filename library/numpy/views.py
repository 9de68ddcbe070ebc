"""An array's attributes, and the functions that give another view of it."""

import operator
from collections.abc import Sequence

import numpy as np

from ...frontend.inference import integers
from ...frontend.inference.builder import LARGEST_SIZE, Builder, constant
from ...frontend.registry import attribute, builtin, method
from ...frontend.tree import Value
from ...frontend.types import STR, Array, Record, Scalar
from ..python.kernels import is_in_routine
from . import layouts, shapes
from .elementwise import require_stretchable
from .shapes import Shape, as_array, axes_of, layout_of, rank_of, shape_of, view

for _name, _read in {
    "shape": lambda b, a: b.tuple(shape_of(b, as_array(b, a))),
    "ndim": lambda b, a: constant(rank_of(as_array(b, a))),
    "size": lambda b, a: integers.product(b, shape_of(b, as_array(b, a))),
}.items():
    builtin(getattr(np, _name))(attribute(np.ndarray, _name)(_read))
attribute(np.ndarray, "dtype")(lambda b, a: constant(shapes.element_of(a).dtype))
attribute(np.ndarray, "mT")(lambda b, a: b.call(np.swapaxes, a, constant(-1), constant(-2)))
attribute(np.ndarray, "itemsize")(lambda b, a: constant(shapes.element_of(a).dtype.itemsize))
builtin(np.isscalar)(lambda b, x: constant(isinstance(x.type, Scalar) or x.type == STR))


def permuted(b: Builder, array: Value, order: Sequence[int]) -> Value:
    if sorted(order) != list(range(rank_of(array))):
        raise b.python_error(f"axes {order} do not fit a {array.type}", kind="ValueError")
    if list(order) == sorted(order):
        return array
    layout = layout_of(b, array)
    sizes, strides = ([each[axis] for axis in order] for each in layout[2:])
    return layouts.may_be_permuted(b, view(b, layout._replace(sizes=sizes, strides=strides)))


@builtin(np.transpose)
@attribute(np.ndarray, "T")
def _transpose(b: Builder, a: Value, axes: Value | None = None) -> Value:
    order = axes_of(b, axes, rank_of(a := as_array(b, a)))
    return permuted(b, a, order if shapes.unless_none(axes) else order[::-1])


method(np.ndarray, "transpose")(
    lambda b, a, *axes: _transpose(b, a, *([b.tuple(axes)] if len(axes) > 1 else axes))
)


@builtin(np.swapaxes)
@method(np.ndarray, "swapaxes")
def _(b: Builder, a: Value, axis1: Value, axis2: Value) -> Value:
    a = as_array(b, a)
    i, j = (shapes.axis_of(b, each, rank_of(a)) for each in (axis1, axis2))
    return permuted(b, a, [{i: j, j: i}.get(axis, axis) for axis in range(rank_of(a))])


@builtin(np.moveaxis)
def _(b: Builder, a: Value, source: Value, destination: Value) -> Value:
    a = as_array(b, a)
    moved, places = (axes_of(b, each, rank_of(a)) for each in (source, destination))
    if len(moved) != len(places):
        raise b.error("only one axis can be given here, or as many on each side of moveaxis")
    order = [axis for axis in range(rank_of(a)) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return permuted(b, a, order)


def reshaped(b: Builder, array: Value, sizes: Shape) -> Value:
    """`array` with `sizes`, whose product must be its number of elements."""
    if not isinstance(array.type, Array):
        return shapes.generate(b, sizes, lambda _: array)
    if not sizes:
        return b.call(operator.getitem, array, b.literal((*[0] * array.type.rank, ...)))
    b.program.layouts.reshaped.add(array)
    layout, strides = layout_of(b, array), shapes.row_major(b, sizes)
    if array.type.contiguous:
        return view(b, layout._replace(sizes=list(sizes), strides=strides), contiguous=True)
    # As in NumPy, it is a view if each uneven gap falls between two of the new axes.
    steps, can_view = strides, constant(True)
    strides = [integers.multiply(b, step, layout.strides[-1]) for step in steps]
    even = integers.multiply(b, layout.strides[-1], layout.sizes[-1])
    axes = list(zip(layout.sizes, layout.strides, shapes.row_major(b, layout.sizes), strict=True))
    for size, stride, old in reversed(axes[:-1]):
        is_unused = integers.compare(b, "<=", size, 1)
        fits = integers.either(b, is_unused, integers.compare(b, "==", stride, even))
        for at, step in enumerate(steps):
            fits = integers.either(b, fits, integers.compare(b, "==", step, old))
            scaled = integers.multiply(b, stride, step)
            scaled = integers.floor_divide(b, scaled, integers.maximum(b, old, 1))
            is_inner = integers.either(b, is_unused, integers.compare(b, "<", step, old))
            strides[at] = integers.select(b, is_inner, strides[at], scaled)
        can_view = integers.both(b, can_view, fits)
        even = integers.select(b, is_unused, even, integers.multiply(b, stride, size))
    spaced = layout._replace(sizes=list(sizes), strides=strides)
    result = b.choose(
        can_view, lambda: view(b, spaced), lambda: reshaped(b, shapes.copy(b, array), sizes)
    )
    result.parts = sizes
    return result


def _is_by_columns(b: Builder, order: Value | None) -> bool:
    if (name := "C" if order is None else b.static(order, "'order'")) not in ("C", "F"):
        raise b.error("compiled code has only the orders 'C' and 'F'")
    return name == "F"


@builtin(np.reshape)
def _reshape(b: Builder, a: Value, shape: Value, order: Value | None = None) -> Value:
    a, sizes = as_array(b, a), shapes.sizes_of(b, shape)
    if _is_by_columns(b, order):
        return _transpose(b, _reshape(b, _transpose(b, a), b.tuple(sizes[::-1])))
    total = integers.product(b, shape_of(b, a))
    known, unknown = constant(1), constant(0)
    are_open = [integers.compare(b, "<", size, 0) for size in sizes]
    for size, is_open in zip(sizes, are_open, strict=True):
        known = integers.multiply(b, known, integers.select(b, is_open, 1, size), checked=True)
        unknown = integers.add(b, unknown, integers.select(b, is_open, 1, 0))
    b.check(integers.compare(b, "<=", unknown, 1), "ValueError", "only one size can be -1")
    is_complete = integers.compare(b, "==", unknown, 0)
    is_clear = integers.either(b, is_complete, integers.compare(b, ">", known, 0))
    b.check(is_clear, "ValueError", "a size of -1 cannot go with a size of 0")
    missing = integers.floor_divide(b, total, integers.maximum(b, known, 1))
    wanted = integers.multiply(b, known, integers.select(b, is_complete, 1, missing))
    b.check(
        integers.compare(b, "==", wanted, total),
        "ValueError",
        "cannot reshape {} elements into groups of {}",
        total,
        known,
    )
    sizes = [integers.select(b, o, missing, n) for o, n in zip(are_open, sizes, strict=True)]
    return reshaped(b, a, [integers.with_bounds(b, size, 0, LARGEST_SIZE) for size in sizes])


method(np.ndarray, "reshape")(
    lambda b, a, *sizes, order=None: _reshape(
        b, a, sizes[0] if len(sizes) == 1 else b.tuple(sizes), order
    )
)


def own_array(b: Builder, a: Value) -> Value:
    """What the `__array__` of an instance gives, where the user asks for its array."""
    if isinstance(a.type, Record) and hasattr(a.type.cls, "__array__") and not is_in_routine(b):
        return b.call(b.call(getattr, a, constant("__array__")))
    return a


@builtin(np.ravel)
@method(np.ndarray, "ravel")
def _ravel(b: Builder, a: Value, order: Value | None = None) -> Value:
    a = own_array(b, a)
    a = _contiguous(b, _transpose(b, a) if _is_by_columns(b, order) else a)
    return a if rank_of(a) == 1 else reshaped(b, a, [integers.product(b, shape_of(b, a))])


@method(np.ndarray, "flatten")
def _(b: Builder, a: Value, order: Value | None = None) -> Value:
    return _ravel(b, shapes.copy(b, _transpose(b, a) if _is_by_columns(b, order) else a))


@attribute(np.ndarray, "flat")
def _(b: Builder, a: Value) -> Value:
    """A vector, which may be a copy, stands in for the iterator. Subscripts reach the array."""
    is_copy = isinstance(a.type, Array) and not a.type.contiguous
    flat = view(b, layout_of(b, _ravel(b, a)), contiguous=True, read_only=is_copy)
    flat.flat_of = a
    return flat


@builtin(np.ascontiguousarray)
def _contiguous(b: Builder, a: Value, dtype: Value | None = None) -> Value:
    a = as_array(b, a, shapes.dtype_of(b, dtype))
    if rank_of(a) == 0:
        return b.call(np.expand_dims, a, constant(0))
    b.program.layouts.reshaped.add(a)
    if shapes.array_type(a).contiguous:
        return a
    layout = layout_of(b, a)
    dense, is_dense = shapes.row_major(b, layout.sizes), constant(True)
    for size, stride, wanted in zip(layout.sizes, layout.strides, dense, strict=True):
        is_unused = integers.compare(b, "==", size, 1)
        fits = integers.either(b, is_unused, integers.compare(b, "==", stride, wanted))
        is_dense = integers.both(b, is_dense, fits)
    return b.choose(
        is_dense,
        lambda: view(b, layout._replace(strides=dense), contiguous=True),
        lambda: shapes.copy(b, a),
    )


@builtin(np.expand_dims)
def _(b: Builder, a: Value, axis: Value) -> Value:
    a = as_array(b, a)
    is_several = isinstance(given := b.static(axis, "an axis"), tuple | list)
    rank = rank_of(a) + (len(given) if is_several else 1)
    new = axes_of(b, axis, rank) if is_several else [shapes.axis_of(b, axis, rank)]
    if not isinstance(a.type, Array):
        return reshaped(b, a, [constant(1)] * rank)
    return b.call(
        operator.getitem,
        a,
        b.tuple(constant(None) if k in new else b.call(slice, constant(None)) for k in range(rank)),
    )


@builtin(np.squeeze)
@method(np.ndarray, "squeeze")
def _(b: Builder, a: Value, axis: Value | None = None) -> Value:
    a = as_array(b, a)
    if not shapes.unless_none(axis):
        return _squeezed(b, a, rank_of(a))
    axes, shape = axes_of(b, axis, rank_of(a)), shape_of(b, a)
    for each in axes:
        b.check(
            integers.compare(b, "==", shape[each], 1),
            "ValueError",
            "cannot squeeze an axis of size {}",
            shape[each],
        )
    keys = (constant(0) if k in axes else b.call(slice, constant(None)) for k in range(len(shape)))
    return b.call(operator.getitem, a, b.tuple([*keys, constant(...)]))


def _squeezed(b: Builder, a: Value, axes: int) -> Value:
    """`a` without those of its first `axes` that have size one. The rank is then a union."""
    if axes == 0:
        return a
    return b.choose(
        integers.compare(b, "==", shape_of(b, a)[axes - 1], 1),
        lambda: _squeezed(b, b.call(np.squeeze, a, constant(axes - 1)), axes - 1),
        lambda: _squeezed(b, a, axes - 1),
    )


@builtin(np.flip)
def _(b: Builder, m: Value, axis: Value | None = None) -> Value:
    axes, none = axes_of(b, axis, rank_of(m := as_array(b, m))), constant(None)
    return b.call(
        operator.getitem,
        m,
        b.tuple(
            b.call(slice, none, none, constant(-1) if k in axes else none)
            for k in range(rank_of(m))
        ),
    )


@builtin(np.broadcast_to)
def _(b: Builder, array: Value, shape: Value) -> Value:
    sizes = shapes.sizes_of(b, shape)
    if rank_of(array := as_array(b, array)) > len(sizes):
        raise b.python_error(f"a {array.type} has too many axes for this shape", kind="ValueError")
    if not sizes:
        return array
    array = b.call(np.expand_dims, array, b.literal(tuple(range(len(sizes) - rank_of(array)))))
    layout, total = layout_of(b, array), constant(1)
    for size, wanted in zip(layout.sizes, sizes, strict=True):
        b.check(
            integers.compare(b, ">=", wanted, 0),
            "ValueError",
            "negative dimensions are not allowed",
        )
        require_stretchable(b, size, wanted)
        total = integers.multiply(b, total, wanted, checked=True)
    b.check(integers.compare(b, "<=", total, LARGEST_SIZE), "ValueError", "the array is too big")
    strides = [
        integers.select(b, integers.compare(b, "==", n, 1), 0, s)
        for n, s in zip(layout.sizes, layout.strides, strict=True)
    ]
    layout = layout._replace(sizes=sizes, strides=strides)
    return layouts.may_be_permuted(b, view(b, layout, read_only=True))


@builtin(np.lib.stride_tricks.sliding_window_view)
def _(b: Builder, x: Value, window_shape: Value, axis: Value | None = None) -> Value:
    x, widths = as_array(b, x), shapes.sizes_of(b, window_shape)
    if len(axes := axes_of(b, axis, rank_of(x), may_repeat=True)) != len(widths):
        raise b.python_error("a window needs one size for each axis", kind="ValueError")
    layout = layout_of(b, x)
    for each, width in zip(axes, widths, strict=True):
        spare = integers.subtract(b, layout.sizes[each], width)
        fits = integers.compare(b, ">=", integers.minimum(b, spare, width), 0)
        b.check(fits, "ValueError", "a window cannot be larger than the array, or negative")
        layout.sizes[each] = integers.with_bounds(b, integers.add(b, spare, 1), 1, LARGEST_SIZE)
        layout.sizes.append(integers.with_bounds(b, width, 0, LARGEST_SIZE))
        layout.strides.append(layout.strides[each])
    return layouts.may_be_permuted(b, view(b, layout, read_only=True))


@builtin(np.diagonal)
@method(np.ndarray, "diagonal")
def _(
    b: Builder,
    a: Value,
    offset: Value | None = None,
    axis1: Value | None = None,
    axis2: Value | None = None,
) -> Value:
    a, axes = as_array(b, a), b.tuple([axis1 or constant(0), axis2 or constant(1)])
    a = b.call(np.moveaxis, a, axes, b.literal((-2, -1)))
    if offset is not None and not integers.is_exactly(offset, 0):
        starts = (b.call(max, k, constant(0)) for k in (b.call(operator.neg, offset), offset))
        corner = (b.call(slice, start, constant(None)) for start in starts)
        a = b.call(operator.getitem, a, b.tuple([constant(...), *corner]))
    base, start, sizes, strides = layout_of(b, a)
    sizes = [*sizes[:-2], integers.minimum(b, *sizes[-2:])]
    strides = [*strides[:-2], integers.add(b, strides[-2], strides[-1])]
    diagonal = view(b, shapes.Layout(base, start, sizes, strides), read_only=True)
    return layouts.may_be_permuted(b, diagonal) if sizes[1:] else diagonal
