"""Converts a value to a type that is the join of its own and others."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ..runtime import faults
from ..tree import Buffer, Value
from ..types import FLOAT, INT, Array, Dict, List, Record, Scalar, Tuple, Type, Union, family, join

if TYPE_CHECKING:
    from .builder import Builder


def coerce(b: "Builder", value: Value, wanted: Type) -> Value:
    for wider in value.ancestry():
        if wider.type == wanted:
            return wider
    match value.type, wanted:
        case Union(), _:
            return b.dispatch(value, lambda member: coerce(b, member, wanted))
        case _, Union():
            member = next((m for m in wanted.members if family(m) == family(value.type)), None)
            if member is not None:
                return b.emit("inject", [coerce(b, value, member)], wanted)
        case Scalar(), Scalar():
            return _promoted(b, value, wanted)
        case Array(), Array() if join(value.type, wanted) == wanted:
            return b.emit("array.cast", [value], wanted, parts=value.parts, fresh=value.fresh)
        case Tuple(), Tuple() if len(value.type.items) == len(wanted.items):
            return b.tuple(
                map(lambda item, type: coerce(b, item, type), b.parts(value), wanted.items)
            )
        case Tuple(), List(frozen=True):
            items = [coerce(b, item, wanted.element) for item in b.parts(value)]
            return b.emit("list.of_items", items, wanted)
        case List(element, frozen=True), List(frozen=True):
            length = b.emit("list.length", [value], INT)
            return fill_list(b, wanted, length, lambda i: b.emit("list.get", [value, i], element))
        case (List(), List()) | (Dict(), Dict()):
            _widen(b, value.type, wanted)
        case Record(), Record() if family(value.type) == family(wanted):
            wanted.merge(value.type)
            return value
    raise b.python_error(
        f"expected {wanted}, found {value.type}; keep one type in this place", value
    )


def convert(b: "Builder", value: Value, wanted: Scalar) -> Value:
    """One scalar as another, as NumPy casts: a float loses its fraction, and integers wrap."""
    source = value.type
    assert isinstance(source, Scalar)
    if source == wanted:
        return value
    if source.kind == "c" and wanted.kind != "c":
        raise b.python_error(f"cannot convert a complex number to {wanted}; take its .real")
    if value.is_constant and (
        wanted.kind in "fc" or (source.kind in "bi" and wanted.dtype.itemsize == 8)
    ):
        number = wanted.python_class(value.constant)
        return Value(
            wanted,
            constant=number,
            bounds=(int(number), int(number)) if wanted.kind == "i" else None,
        )
    bounds = (0, 1) if source.kind == "b" else value.bounds
    return b.emit("convert", [value], wanted, bounds=bounds if wanted.kind == "i" else None)


def fitted(b: "Builder", value: Value, wanted: Scalar) -> Value:
    """`convert`, but as NumPy takes one of Python's own numbers: it must fit an integer type."""
    if wanted.kind in "iu" and value.type == FLOAT:
        is_known = value.is_constant and abs(value.constant) < faults.LARGEST_EXACT
        value = b.literal(int(value.constant)) if is_known else b.call(int, value)
    if wanted.kind in "iu" and value.type == INT and wanted.dtype != INT.dtype:
        limits = np.iinfo(wanted.dtype)
        settings = limits.min, min(limits.max, np.iinfo(INT.dtype).max), wanted.dtype.name
        b.call(faults.require_between, value, *map(b.literal, settings))
    return convert(b, value, wanted)


def _promoted(b: "Builder", value: Value, wanted: Scalar) -> Value:
    assert isinstance(value.type, Scalar)
    result = fitted(b, value, wanted)
    result.lost_class = value.lost_class or value.type.python_class
    if (value.type, wanted) == (INT, FLOAT) and not value.is_constant:
        low, high = value.bounds or (-math.inf, math.inf)
        if max(-low, high) > faults.LARGEST_EXACT:
            b.call(faults.require_exact, value)
    return result


def _widen(b: "Builder", actual: Type, wanted: Type) -> None:
    """A list cannot be converted, since it may have aliases. It must be wider from the start."""
    if isinstance(actual, List) and isinstance(wanted, List):
        b.program.widen(actual, wanted.element)
        return
    for narrow, wide in zip(actual.parts, wanted.parts, strict=True):
        if narrow != wide:
            _widen(b, narrow, wide)


def fill_list(b: "Builder", type: List, length: Value, item: Callable[[Value], Value]) -> Value:
    """A new list of a type that is known beforehand."""
    buffer = b.emit("buffer.new", [length], Buffer(type.element))
    b.loop(length, lambda i: b.perform("buffer.set", [buffer, i, coerce(b, item(i), type.element)]))
    return b.emit("list.of_buffer", [buffer], type, fresh=True)
