"""Implicit conversions: from a value's type to a join of it with others, and between scalars."""

from collections.abc import Callable

import numpy as np

from ...dialects.reachability import explore
from .. import steps
from ..folding import folded_element
from ..registry import HOOKS, Hook
from ..tagged import EXACT_BELOW, is_tagged, payload_type
from ..tree import Buffer, Value
from ..types import (
    FLOAT,
    INT,
    Array,
    Dict,
    List,
    Record,
    Recursive,
    Scalar,
    Tuple,
    Type,
    Union,
    family,
    is_kind,
    join,
)
from . import tags
from .builder import Builder
from .program import NeedsInlining


def coerce(b: Builder, value: Value, wanted: Type) -> Value:
    for wider in value.ancestry():
        if wider.type == wanted:
            return wider
    match value.type, wanted:
        case Scalar() | Union(), Union() if _is_tagged_as(value, wanted):
            payload = payload_type(wanted)
            assert payload is not None
            return tags.make(
                b, wanted, tags.tag_of(b, value), as_scalar(b, value, payload), [value]
            )
        case Union(), Scalar() if is_tagged(value.type) and wanted.kind in "fc":
            return as_scalar(b, value, wanted)
        case Union(), _:
            return b.dispatch(value, lambda member: coerce(b, member, wanted))
        case _, Union():
            if (member := _member_for(value.type, wanted)) is not None:
                held = coerce(b, value, member)
                return (
                    coerce(b, held, wanted)
                    if is_tagged(wanted)
                    else b.emit(steps.Inject(held), wanted)
                )
        case Scalar(), Scalar():  # Only where numbers are promoted.
            return fitted(b, value, wanted)
        case Array(), Array() if join(value.type, wanted) == wanted:
            return b.emit(steps.ArrayCast(value), wanted, parts=value.parts, fresh=value.fresh)
        case Tuple(), Tuple() if len(value.type.items) == len(wanted.items):
            return b.tuple(
                map(lambda item, type: coerce(b, item, type), b.parts(value), wanted.items)
            )
        case Tuple(), List(frozen=True):
            items = [coerce(b, item, wanted.element) for item in b.parts(value)]
            return b.emit(steps.ListOfItems(items), wanted)
        case List(element, frozen=True), List(frozen=True):
            length = b.emit(steps.ListLength(value), INT)
            return fill_list(b, wanted, length, lambda i: b.emit(steps.ListGet(value, i), element))
        case (List(), List()) | (Dict(), Dict()):
            _widen(b, value.type, wanted)
            if b.program.is_stale:
                return b.emit(steps.Same(value), wanted)
        case Record(), Record() if family(value.type) == family(wanted):
            wanted.merge(value.type)
            return value
    raise b.python_error(
        f"expected {wanted}, found {value.type}; keep one type in this place", value
    )


def _is_tagged_as(value: Value, wanted: Union) -> bool:
    has_tag = isinstance(value.type, Scalar) or is_tagged(value.type)
    return has_tag and is_tagged(wanted) and set(value.members) <= set(wanted.members)


def _member_for(type: Type, union: Union) -> Type | None:
    """The member of `union` that holds `type`. A number may be promoted to its only number."""
    alike = [each for each in union.members if family(each) == family(type)]
    numbers = [each for each in union.members if isinstance(each, Scalar)]
    is_promoted = isinstance(type, Scalar) and len(numbers) == 1
    return alike[0] if alike else numbers[0] if is_promoted else None


def as_scalar(b: Builder, number: Value, wanted: Scalar) -> Value:
    """`convert`, for a union of numbers too."""
    payload = payload_type(number.type)
    if payload is not None and not (payload == FLOAT and wanted.kind in "iu"):
        return convert(b, tags.payload_of(b, number), wanted)
    if isinstance(number.type, Union):
        return b.dispatch(number, lambda member: convert(b, member, wanted))
    return convert(b, number, wanted)


def as_derivative(b: Builder, value: Value, held: Type) -> Value:
    """Converts a real number to the class of float that a derivative's field `held` has."""
    is_real = all(is_kind(each, "biuf") for each in value.members)
    return (
        as_scalar(b, value, held)
        if is_real and isinstance(held, Scalar) and held.kind in "fc"
        else value
    )


def convert(b: Builder, value: Value, wanted: Scalar) -> Value:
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
        whole = value.constant % 2**64 if wanted.kind == "u" else value.constant
        number = wanted.python_class(whole)
        return Value(
            wanted,
            constant=number,
            bounds=(int(number), int(number)) if wanted.kind == "i" else None,
        )
    bounds = (0, 1) if source.kind == "b" else value.bounds
    return b.emit(steps.Convert(value), wanted, bounds=bounds if wanted.kind == "i" else None)


def fitted(b: Builder, value: Value, wanted: Scalar) -> Value:
    """`convert`, but as NumPy takes one of Python's own numbers: it must fit an integer type."""
    if wanted.kind in "iu" and value.type == FLOAT:
        is_known = value.is_constant and abs(value.constant) < EXACT_BELOW
        value = b.literal(int(value.constant)) if is_known else b.call(int, value)
    if wanted.kind in "iu" and value.type == INT and wanted.dtype != INT.dtype:
        limits = np.iinfo(wanted.dtype)
        settings = limits.min, min(limits.max, np.iinfo(INT.dtype).max), wanted.dtype.name
        b.call(HOOKS[Hook.REQUIRE_BETWEEN], value, *map(b.literal, settings))
    return convert(b, value, wanted)


def widen_list(b: Builder, type: List, element: Type) -> None:
    """A list that held others from its own site would grow for ever.

    In a program that is given trees, such lists are one more. Otherwise inlining may part them.
    """
    inside = explore([element], lambda t: () if isinstance(t, Record | Recursive) else t.parts)
    if any(isinstance(each, List) and each.sites & type.sites for each in inside):
        if not b.program.arguments.surveys:
            message = "lists are nested to a depth that only the run can tell"
            raise b.error(f"{message}; use a recursive class", NeedsInlining)
        element = folded_element(element, type.sites)
    b.program.widen(type, element)


def _widen(b: Builder, actual: Type, wanted: Type) -> None:
    """Widens lists where they are made, since one that may have aliases cannot be converted."""
    if isinstance(actual, List) and isinstance(wanted, List):
        widen_list(b, actual, wanted.element)
        return
    for narrow, wide in zip(actual.parts, wanted.parts, strict=True):
        if narrow != wide:
            _widen(b, narrow, wide)


def fill_list(b: Builder, type: List, length: Value, item: Callable[[Value], Value]) -> Value:
    """A new list of a type that is known beforehand."""
    buffer = b.emit(steps.BufferNew(length), Buffer(type.element))
    b.loop(
        length, lambda i: b.perform(steps.BufferSet(buffer, i, coerce(b, item(i), type.element)))
    )
    return b.emit(steps.ListOfBuffer(buffer), type, fresh=True)
