"""Reductions over any axes: sums, products, extremes and their positions."""

import functools
import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ...dialects import core
from ...frontend.inference import integers
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import convert
from ...frontend.inference.streams import Accumulator
from ...frontend.layouts import Guide
from ...frontend.registry import builtin, method
from ...frontend.tree import Value
from ...frontend.types import Scalar
from ..python import scalars
from ..python.routines import numbers
from . import layouts, shapes
from .elementwise import extreme
from .shapes import Element, Shape, as_array, element_of, shape_of

Combine = Callable[[Value, Value], Value]

_NO = constant(False)
_BLOCK = 1024


def total_over(b: Builder, shape: Shape, initial: Value, combine: Combine, term: Element) -> Value:
    """Combine `term` at every index, in any order."""
    total = Accumulator(b, initial)

    def add(indices: list[Value]) -> None:
        total.set(combine(total.get(), term(indices)))

    attributes = () if element_of(initial).kind == "c" else (core.INDEPENDENT,)
    shapes.for_each_index(b, shape, add, carried=[total.variable], attributes=attributes)
    return total.take()


def sum_over(b: Builder, shape: Shape, type: Scalar, term: Element) -> Value:
    """Sum `term` at every index. A long sum of `float32` is blocked, for accuracy and speed."""
    add, zero = partial(scalars.binary, b, "add"), scalars.number(0, type)
    most_terms = math.prod(integers.bounds_of(size)[1] for size in shape)
    if type.dtype != np.float32 or most_terms <= _BLOCK:
        return total_over(b, shape, zero, add, term)
    (*outer, length), wide = shape, Scalar(np.dtype(float))

    def block_sum(at: Sequence[Value]) -> Value:
        start = integers.multiply(b, at[-1], _BLOCK)
        size = integers.minimum(b, integers.subtract(b, length, start), _BLOCK)
        total = total_over(
            b, [size], zero, add, lambda i: term([*at[:-1], integers.add(b, start, i[0])])
        )
        return convert(b, total, wide)

    blocks = integers.floor_divide(b, integers.add(b, length, _BLOCK - 1), _BLOCK)
    total = total_over(b, [*outer, blocks], scalars.number(0, wide), add, block_sum)
    return convert(b, total, type)


def _reduce(
    b: Builder,
    a: Value,
    axis: Value | None,
    keepdims: Value,
    reduce: Callable[[Shape, Element], Value],
    needs_items: bool = False,
    keeps_layout: bool = True,
) -> Value:
    """Reduce along `axis`. `reduce` takes the reduced sizes, and a way to read along them."""
    shape, read = shape_of(b, a), shapes.loader(b, a)
    axes = sorted(shapes.axes_of(b, axis, len(shape)))
    keeps = b.static(keepdims, "'keepdims'")
    kept = [k for k in range(len(shape)) if keeps or k not in axes]
    for k in axes if needs_items else ():
        b.check(
            integers.compare(b, ">", shape[k], 0),
            "ValueError",
            "an empty array has no least or greatest element",
        )

    def element(outer: Sequence[Value]) -> Value:
        def along(inner: Sequence[Value]) -> Value:
            indices = dict(zip([*kept, *axes], [*outer, *inner], strict=True))
            return read([indices[k] for k in range(len(shape))])

        return reduce([shape[k] for k in axes], along)

    result = shapes.generate(b, [constant(1) if k in axes else shape[k] for k in kept], element)
    guides = [Guide(a, [None if k in axes else k for k in kept])]
    return layouts.guided(b, result, guides) if keeps_layout else result


def _mask(b: Builder, where: Value, a: Value) -> Value:
    return b.call(np.broadcast_to, where, b.call(np.shape, a))


def _arithmetic(
    name: str,
    b: Builder,
    a: Value,
    axis: Value | None = None,
    dtype: Value | None = None,
    *,
    keepdims: Value = _NO,
    where: Value | None = None,
) -> Value:
    may_be_empty = shapes.is_list_of_rows(a) and not b.known_items(a)
    if may_be_empty and name != "mean" and axis and axis.constant == 0:
        # The sum over a leaf's children is a number, whatever the shape of a child's part.
        settings = {"axis": axis, "dtype": dtype, "keepdims": keepdims, "where": where}
        return shapes.with_rows(b, a, partial(_arithmetic, name, b, **settings))
    own = element_of(a := as_array(b, a))
    if where is not None:
        mask = _mask(b, where, a)
        if name == "mean":
            mean = shapes.dtype_of(b, dtype, scalars.inexact(own).dtype)
            total = _arithmetic("sum", b, a, axis, constant(mean), keepdims=keepdims, where=mask)
            count = _arithmetic("sum", b, mask, axis, keepdims=keepdims)
            return as_array(b, b.call(np.divide, total, count), mean)
        a = b.call(np.where, mask, a, scalars.number(name == "prod", own))
    default = getattr(np, name)(np.ones(1, own.dtype)).dtype
    type = Scalar(shapes.dtype_of(b, dtype, default))
    combine = partial(scalars.binary, b, "mul" if name == "prod" else "add")
    # NumPy sums in pairs. A running total needs more digits to be as accurate.
    wide = Scalar(np.dtype(float)) if type.dtype == np.float32 and name != "prod" else type

    def reduce(sizes: Shape, read: Element) -> Value:
        def term(at: Sequence[Value]) -> Value:
            return convert(b, convert(b, read(at), type), wide)

        total = total_over(b, sizes, scalars.number(name == "prod", wide), combine, term)
        if name == "mean":
            total = scalars.binary(b, "truediv", total, integers.product(b, list(sizes)))
        return convert(b, total, type)

    return _reduce(b, a, axis, keepdims, reduce)


def _worst(name: str, type: Scalar) -> Value:
    if type.kind in "iu":
        return scalars.number(
            getattr(np.iinfo(type.dtype), "min" if name == "max" else "max"), type
        )
    return scalars.number(
        name == "min" if type.kind == "b" else -np.inf if name == "max" else np.inf, type
    )


def _extreme(
    name: str,
    b: Builder,
    a: Value,
    axis: Value | None = None,
    *,
    keepdims: Value = _NO,
    initial: Value | None = None,
    where: Value | None = None,
) -> Value:
    type = Scalar(element_of(a := as_array(b, a)).dtype)
    worst = (
        _worst(name, type) if initial is None else convert(b, shapes.as_number(b, initial), type)
    )
    if where is not None:
        if initial is None:
            raise b.python_error(f"{name}() with 'where' needs 'initial'", kind="ValueError")
        a = b.call(np.where, _mask(b, where, a), a, _worst(name, type))
    return _reduce(
        b,
        a,
        axis,
        keepdims,
        lambda sizes, read: total_over(b, sizes, worst, partial(extreme, name, b), read),
        needs_items=initial is None,
    )


def _logical(
    name: str, b: Builder, a: Value, axis: Value | None = None, *, keepdims: Value = _NO
) -> Value:
    def reduce(sizes: Shape, read: Element) -> Value:
        combine = partial(scalars.binary, b, name)
        return total_over(
            b, sizes, constant(name == "and"), combine, lambda at: scalars.truth(b, read(at))
        )

    return _reduce(b, as_array(b, a), axis, keepdims, reduce)


def _position(
    name: str, b: Builder, a: Value, axis: Value | None = None, *, keepdims: Value = _NO
) -> Value:
    """`argmin` or `argmax`. The first extreme wins, and the first NaN beats it."""
    type = Scalar(element_of(a := as_array(b, a)).dtype)
    if axis := shapes.unless_none(axis):
        axis = constant(shapes.axis_of(b, axis, shapes.rank_of(a)))

    def reduce(sizes: Shape, read: Element) -> Value:
        best, where = (
            Accumulator(b, _worst(name, type), "best"),
            Accumulator(b, constant(0), "where"),
        )

        def visit(indices: list[Value]) -> None:
            item, held = convert(b, read(indices), type), best.get()
            is_no_better = scalars.binary(b, "le" if name == "max" else "ge", item, held)
            stays = integers.either(b, is_no_better, scalars.binary(b, "ne", held, held))
            terms = map(partial(integers.multiply, b), indices, shapes.row_major(b, sizes))
            best.set(b.call(numbers.choose, stays, held, item))
            where.set(
                integers.select(
                    b,
                    stays,
                    where.get(),
                    functools.reduce(partial(integers.add, b), terms, constant(0)),
                )
            )

        shapes.for_each_index(b, sizes, visit, carried=[best.variable, where.variable])
        best.take()
        return where.take()

    return _reduce(b, a, axis, keepdims, reduce, needs_items=True, keeps_layout=False)


for _name, _handler in {
    "sum": partial(_arithmetic, "sum"),
    "prod": partial(_arithmetic, "prod"),
    "mean": partial(_arithmetic, "mean"),
    "min": partial(_extreme, "min"),
    "max": partial(_extreme, "max"),
    "argmin": partial(_position, "min"),
    "argmax": partial(_position, "max"),
    "any": partial(_logical, "or"),
    "all": partial(_logical, "and"),
}.items():
    builtin(getattr(np, _name))(method(np.ndarray, _name)(_handler))
builtin(np.amin)(partial(_extreme, "min"))
builtin(np.amax)(partial(_extreme, "max"))
