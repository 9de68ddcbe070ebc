"""Reductions over any axes: sums, products, extremes and their positions."""

import functools
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from ...frontend.inference import integers
from ...frontend.inference.builder import LARGEST_SIZE, Builder, constant
from ...frontend.inference.coercion import convert
from ...frontend.inference.streams import Accumulator
from ...frontend.layouts import Guide
from ...frontend.registry import builtin, method
from ...frontend.tree import Value
from ...frontend.types import Scalar
from ..python import scalars
from . import layouts, shapes
from .elementwise import extreme
from .shapes import Axes, Shape, as_array, element_of, shape_of

_NO = constant(False)


def total_type(type: Scalar) -> Scalar:
    """NumPy sums in pairs. A running total of `float32` needs more digits to be as accurate."""
    return Scalar(np.dtype(float)) if type.dtype == np.float32 else type


class _Reduction(NamedTuple):
    """The axes of an array that a call reduces."""

    array: Value
    sizes: Shape
    reduced: list[int]
    axes: Axes
    """For each axis of the result, that of `array`, or None if `keepdims` has left it."""

    @classmethod
    def of(cls, b: Builder, a: Value, axis: Value | None, keepdims: Value) -> Self:
        sizes = shape_of(b, a)
        reduced = sorted(shapes.axes_of(b, axis, len(sizes)))
        keeps = b.static(keepdims, "'keepdims'")
        axes = [None if k in reduced else k for k in range(len(sizes)) if keeps or k not in reduced]
        return cls(a, sizes, reduced, axes)

    @property
    def shape(self) -> Shape:
        return [constant(1) if k is None else self.sizes[k] for k in self.axes]

    def require_items(self, b: Builder) -> None:
        for k in self.reduced:
            message = "an empty array has no least or greatest element"
            b.check(integers.compare(b, ">", self.sizes[k], 0), "ValueError", message)

    def fold(self, b: Builder, initial: Value, step: Callable[[Value, Value], Value]) -> Value:
        """`step` takes an element and the total so far. It may meet the elements in any order."""
        operands, dtype = [(self.array, range(len(self.sizes)))], element_of(initial).dtype
        initial = convert(b, initial, Scalar(dtype))
        return shapes.compute(b, operands, self.shape, step, dtype, self.axes, initial)

    def laid_out(self, b: Builder, result: Value) -> Value:
        return layouts.guided(b, result, [Guide(self.array, list(self.axes))])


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
    wide = type if name == "prod" else total_type(type)
    reduction = _Reduction.of(b, a, axis, keepdims)

    def step(item: Value, total: Value) -> Value:
        term = convert(b, convert(b, item, type), wide)
        return scalars.binary(b, "mul" if name == "prod" else "add", total, term)

    result = reduction.fold(b, scalars.number(name == "prod", wide), step)
    if name == "mean":
        count = integers.product(b, [reduction.sizes[k] for k in reduction.reduced])
        result = shapes.mapped_elements(
            b, result, lambda total: convert(b, scalars.binary(b, "truediv", total, count), type)
        )
    return reduction.laid_out(b, as_array(b, result, type.dtype))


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
    reduction = _Reduction.of(b, a, axis, keepdims)
    if initial is None:
        reduction.require_items(b)
    result = reduction.fold(b, worst, lambda item, best: extreme(name, b, best, item))
    return reduction.laid_out(b, result)


def _logical(
    name: str, b: Builder, a: Value, axis: Value | None = None, *, keepdims: Value = _NO
) -> Value:
    def step(item: Value, total: Value) -> Value:
        return scalars.binary(b, name, total, scalars.truth(b, item))

    reduction = _Reduction.of(b, as_array(b, a), axis, keepdims)
    return reduction.laid_out(b, reduction.fold(b, constant(name == "and"), step))


def _position(
    name: str, b: Builder, a: Value, axis: Value | None = None, *, keepdims: Value = _NO
) -> Value:
    """`argmin` or `argmax`. The first extreme wins, and the first NaN beats it."""
    type = Scalar(element_of(a := as_array(b, a)).dtype)
    if axis := shapes.unless_none(axis):
        axis = constant(shapes.axis_of(b, axis, shapes.rank_of(a)))
    reduction = _Reduction.of(b, a, axis, keepdims)
    reduction.require_items(b)
    sizes = [reduction.sizes[k] for k in reduction.reduced]

    def search(outer: Sequence[Value]) -> Value:
        """Two reductions that vectorise take less time than one that does not."""

        def reduce(initial: Value, step: Callable[[Value, Value, Value], Value]) -> Value:
            total = Accumulator(b, initial)

            def visit(indices: list[Value]) -> None:
                axes = [*reduction.axes, *reduction.reduced]
                at = dict(zip(axes, [*outer, *indices], strict=True))
                item = shapes.load(b, a, [at[k] for k in range(len(reduction.sizes))])
                terms = map(partial(integers.multiply, b), indices, shapes.row_major(b, sizes))
                place = functools.reduce(partial(integers.add, b), terms, constant(0))
                total.set(step(total.get(), convert(b, item, type), place))

            shapes.for_each_index(b, sizes, visit, carried=[total.variable])
            return total.take()

        def earlier(first: Value, item: Value, place: Value) -> Value:
            is_best = integers.either(
                b, scalars.binary(b, "eq", item, best), scalars.binary(b, "ne", item, item)
            )
            return integers.minimum(b, first, integers.select(b, is_best, place, LARGEST_SIZE))

        best = reduce(_worst(name, type), lambda best, item, _: extreme(name, b, best, item))
        return reduce(constant(LARGEST_SIZE), earlier)

    return shapes.generate(b, reduction.shape, search)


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
