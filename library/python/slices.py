"""Computes the start, step and count of a slice or a range."""

from typing import NamedTuple

import numpy as np

from ...frontend import steps
from ...frontend.inference import integers
from ...frontend.inference.builder import LARGEST_SIZE, Builder, constant
from ...frontend.inference.coercion import convert
from ...frontend.tree import Value
from ...frontend.types import INT, NONE, Array, Record, Scalar, Union, is_kind
from . import enums
from .kernels import is_in_kernel


class Span(NamedTuple):
    start: Value
    step: Value
    count: Value  # pyright: ignore[reportIncompatibleMethodOverride]

    def position(self, b: Builder, i: Value) -> Value:
        return integers.add(b, self.start, integers.multiply(b, i, self.step))


def is_slice(value: Value) -> bool:
    return isinstance(value.type, Record) and value.type.cls is slice


def as_integer(b: Builder, value: Value) -> Value:
    if isinstance(value.type, Union):
        return b.dispatch(value, lambda member: as_integer(b, member))
    if isinstance(value.type, Record) and hasattr(value.type.cls, "__index__"):
        value = b.call(b.call(getattr, value, constant("__index__")))
    value = enums.plain(b, value)
    if isinstance(value.type, Array) and value.type.rank == 0:
        value = b.emit(steps.ArrayLoad(value, []), value.type.element)
    if not is_kind(value.type, "biu"):
        raise b.python_error(f"expected an integer, found {value.type}", value)
    whole = convert(b, value, INT)
    if value.type == Scalar(np.dtype(np.uint64)):
        b.require(integers.compare(b, ">=", whole, 0), "OverflowError", integers.OVERFLOW)
    return whole


def count_between(b: Builder, start: Value, stop: Value, step: Value) -> Value:
    """The length of `range(start, stop, step)`."""

    def count(low: Value, high: Value, stride: Value) -> Value:
        distance = integers.maximum(b, integers.subtract(b, high, low, checked=True), 0)
        stride = integers.with_bounds(b, stride, 1, integers.LARGEST)
        spare = integers.subtract(b, stride, 1)
        if integers.bounds_of(distance)[1] + integers.bounds_of(spare)[1] <= integers.LARGEST:
            return integers.floor_divide(b, integers.add(b, distance, spare), stride)
        first = integers.minimum(b, distance, 1)
        rest = integers.with_bounds(b, integers.subtract(b, distance, first), 0, integers.LARGEST)
        return integers.add(b, integers.floor_divide(b, rest, stride), first)

    rises = integers.compare(b, ">", step, 0)
    return b.choose(
        rises,
        lambda: count(start, stop, step),
        lambda: count(
            stop, start, integers.subtract(b, 0, integers.maximum(b, step, -integers.LARGEST))
        ),
    )


def span_of(b: Builder, key: Value, length: Value) -> Span:
    start, stop, step = b.parts(key)
    if step.type == NONE and is_in_kernel(b):
        first = constant(0) if start.type == NONE else start
        return Span(
            first, constant(1), integers.subtract(b, length if stop.type == NONE else stop, first)
        )
    first, last, step = indices_of(b, key, length)
    count = count_between(b, first, last, step)
    return Span(
        first, step, count if count is length else integers.with_bounds(b, count, 0, LARGEST_SIZE)
    )


def indices_of(b: Builder, key: Value, length: Value) -> tuple[Value, Value, Value]:
    """What `slice.indices` gives."""
    start, stop, step = b.parts(key)
    step = b.dispatch(step, lambda each: constant(1) if each.type == NONE else as_integer(b, each))
    b.check(integers.compare(b, "!=", step, 0), "ValueError", "slice step cannot be zero")
    falls = integers.compare(b, "<", step, 0)
    lowest = integers.select(b, falls, -1, 0)
    highest = integers.add(b, length, lowest)

    def clamped(end: Value, missing: Value) -> Value:
        if end.type == NONE:
            return missing
        if isinstance(end.type, Union):
            return b.dispatch(end, lambda member: clamped(member, missing))
        wrapped = integers.wrap_index(b, as_integer(b, end), length)
        return integers.minimum(b, integers.maximum(b, wrapped, lowest), highest)

    first = clamped(start, integers.select(b, falls, highest, lowest))
    return first, clamped(stop, integers.select(b, falls, lowest, highest)), step
