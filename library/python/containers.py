"""Subscripts and the primitive operations of tuples, lists and strings."""

import enum
import operator
from collections.abc import Callable
from functools import partial

import numpy as np

from ...frontend import steps
from ...frontend.classes import python_class
from ...frontend.dict_layout import WORDS
from ...frontend.inference import integers, lists
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.entries import has_constant_keys
from ...frontend.inference.narrowing import class_of
from ...frontend.inference.records import new_record
from ...frontend.inference.streams import Indexed, fold, mapped, stream_of, unrolled
from ...frontend.registry import builtin, method
from ...frontend.tagged import is_number
from ...frontend.tree import Buffer, Value
from ...frontend.types import (
    INT,
    STR,
    Array,
    Dict,
    List,
    Record,
    Scalar,
    Static,
    Tuple,
    Union,
    family,
    members_of,
)
from ..numpy import indexing, shapes
from ..numpy.routines import grids
from . import enums, record_dicts
from .dicts import store
from .kernels import is_in_kernel
from .objects import unnamed
from .operators import by_method
from .routines import containers, dicts, strings
from .slices import as_integer, indices_of, is_slice, span_of


@builtin(len)
def _(b: Builder, value: Value) -> Value:
    if (result := by_method(b, "len", value)) is not None:
        return result
    value = enums.plain(b, value)
    match value.type:
        case Array(rank=rank) if rank:
            return shapes.shape_of(b, value)[0]
        case Static(enum.EnumType() as cls):
            return constant(len(cls))
        case List() if (items := b.known_items(value)) is not None:
            return constant(len(items))
        case Record() if has_constant_keys(value):
            return record_dicts.size(b, value)
    if hasattr(class_of(value.type), "__len__") and isinstance(
        stream := stream_of(b, value), Indexed
    ):
        return stream.length() or constant(0)
    raise b.python_error(f"a value of type {value.type} has no len()", value)


@builtin(operator.getitem)
def get_item(b: Builder, owner: Value, key: Value) -> Value:
    if (result := by_method(b, "getitem", owner, key)) is not None:
        return result
    owner = unnamed(b, enums.plain(b, owner))
    match owner.type:
        case Array():
            return _by_ranks(b, key, partial(indexing.get, b, owner))
        case Scalar(weak=False) if key.type == Tuple(()):
            return owner
        case Scalar(weak=False) if key.constant is None:
            return b.call(np.atleast_1d, owner)
        case Dict():
            return b.call(dicts.look_up, owner, key)
        case Record() if has_constant_keys(owner):
            return record_dicts.look_up(b, owner, key)
        case Static(maker) if id(maker) in grids.SUBSCRIPTS:
            return b.call(grids.SUBSCRIPTS[id(maker)], key)
        case Static(cls) if isinstance(cls, enum.EnumType) or hasattr(cls, "__class_getitem__"):
            subscript = b.static(key, "the subscript of a class")
            return b.folded(lambda: cls[subscript])  # pyright: ignore[reportIndexIssue]
        case Tuple() if (known := _known_subscript(b, key)) is not None:
            items = b.parts(owner)
            if isinstance(known, slice):
                return b.tuple(items[known])
            return (
                items[known]
                if -len(items) <= known < len(items)
                else b.fail("IndexError", "tuple index out of range")
            )
        case List(frozen=False) if is_slice(key) and (ints := lists.known_ints(b, owner)):
            if isinstance(known := _known_subscript(b, key), slice) and ints[known]:
                return lists.list_of(b, ints[known])
    cls = class_of(owner.type)
    if cls not in (str, list, tuple, range):
        raise b.python_error(f"a value of type {owner.type} cannot be subscripted", owner)
    if cls is str and owner.is_constant and isinstance(known := _known_subscript(b, key), slice):
        return constant(owner.constant[known])
    if cls is range and is_slice(key):
        return _subrange(b, owner, key)
    items = lists.indexed(
        b, stream_of(b, b.call(strings.codes, owner) if cls is str else lists.as_list(b, owner))
    )
    length = items.length() or constant(0)
    if is_slice(key):
        span = span_of(b, key, length)
        result = lists.generate_list(
            b, span.count, lambda i: items.at(span.position(b, i)), frozen=cls is not list
        )
        return b.call(strings.text, result) if cls is str else result
    item = items.at(_position(b, key, length, cls))
    return b.call(strings.text, lists.list_of(b, [item], frozen=True)) if cls is str else item


def _subrange(b: Builder, whole: Value, key: Value) -> Value:
    start, step = (b.call(getattr, whole, constant(name)) for name in ("start", "step"))
    first, last, stride = (
        b.call(operator.mul, step, each) for each in indices_of(b, key, b.call(len, whole))
    )
    return b.call(range, *(b.call(operator.add, start, each) for each in (first, last)), stride)


def _known_subscript(b: Builder, key: Value) -> int | slice | None:
    parts = b.parts(key) if is_slice(key) else [as_integer(b, key)]
    known = [part.constant for part in parts]
    if not all(each is None or type(each) is int for each in known) or known[2:] == [0]:
        return None
    return slice(*known) if is_slice(key) else known[0]


def _position(b: Builder, key: Value, length: Value, cls: type) -> Value:
    if is_in_kernel(b) and key.type == INT and not key.is_constant:
        return key
    message = f"{cls.__name__} index {{}} is out of range for length {{}}"
    return integers.checked_index(b, as_integer(b, key), length, message)


@builtin(operator.setitem, splits_unions=False)
def _(b: Builder, owner: Value, key: Value, value: Value) -> Value:
    return b.dispatch(owner, lambda o: b.dispatch(key, lambda k: _set_item(b, o, k, value)))


def _by_ranks(b: Builder, key: Value, action: Callable[[Value], Value]) -> Value:
    """`action` of each form of a subscript whose items may be arrays of several kinds."""
    for at, type in enumerate(key.type.items if isinstance(key.type, Tuple) else ()):
        if isinstance(type, Union) and not is_number(type):

            def arm(member: Value, at: int = at) -> Value:
                items = b.parts(key)
                return _by_ranks(b, b.tuple([*items[:at], member, *items[at + 1 :]]), action)

            return b.dispatch(b.part(key, at), arm)
    return action(key)


def _set_item(b: Builder, owner: Value, key: Value, value: Value) -> None:
    match owner.type:
        case Array():
            _by_ranks(b, key, lambda k: b.dispatch(value, partial(indexing.put, b, owner, k)))
        case List() if owner.type == WORDS:
            b.perform(steps.ListSet(owner, key, value))
        case List(frozen=False) if is_slice(key):
            b.call(
                containers.assign_slice,
                owner,
                b.tuple(span_of(b, key, lists.length_of(b, owner))),
                value,
            )
        case List(frozen=False):
            lists.set_item(b, owner, _position(b, key, lists.length_of(b, owner), list), value)
        case Dict():
            store(b, owner, key, value)
        case Record() if has_constant_keys(owner):
            record_dicts.store(b, owner, key, value)
        case _ if by_method(b, "setitem", owner, key, value) is None:
            raise b.python_error(f"items of {owner.type} cannot be assigned; use a list", owner)


@builtin(operator.delitem)
def _(b: Builder, owner: Value, key: Value) -> None:
    if by_method(b, "delitem", owner, key) is not None:
        return
    if is_slice(key):
        if not isinstance(owner.type, List) or owner.type.frozen:
            raise b.python_error(f"a slice of {owner.type} cannot be deleted; use a list", owner)
        span = span_of(b, key, lists.length_of(b, owner))
        b.call(containers.delete_slice, owner, b.tuple(span))
    elif hasattr(python_class(class_of(owner.type)), "__delitem__"):
        b.call(b.call(getattr, owner, constant("pop")), key)
    else:
        raise b.python_error(f"items of {owner.type} cannot be deleted; use a list", owner)


@builtin(slice)
def _(b: Builder, first: Value, stop: Value | None = None, step: Value | None = None) -> Value:
    start, stop = (first, stop) if stop else (constant(None), first)
    return new_record(b, slice, {"start": start, "stop": stop, "step": step or constant(None)})


# Lists and tuples


@builtin(list)
def _(b: Builder, iterable: Value | None = None) -> Value:
    if iterable is None:
        return lists.list_of(b, [])
    if ints := lists.known_ints(b, iterable):
        return lists.list_of(b, ints)
    # `map(list, zip(*rows))` makes lists of several types at one place.
    items = members_of(iterable.type.element) if isinstance(iterable.type, List) else ()
    kinds = frozenset(t.kind if isinstance(t, Scalar) else family(t) for t in items)
    return lists.collect(b, stream_of(b, iterable), role=kinds)


@builtin(tuple)
def _(b: Builder, iterable: Value | None = None) -> Value:
    if iterable is None or class_of(iterable.type) is tuple:
        return iterable or b.tuple([])
    if ints := lists.known_ints(b, iterable):
        return b.tuple(ints)
    stream = stream_of(b, iterable)
    return lists.collect(b, unrolled(stream) or stream, frozen=True)


@method(list, "append", splits_unions=False)
def _(b: Builder, items: Value, item: Value) -> None:
    item, length = lists.admitted(b, lists.list_type(items), item), lists.length_of(b, items)
    b.perform(steps.ListResize(items, integers.add(b, length, 1), grows=True))
    b.perform(steps.ListSet(items, length, item))
    b.record_write(items, resizes=True)


@builtin(containers.truncate)
def _(b: Builder, items: Value, length: Value) -> None:
    b.perform(steps.ListResize(items, length, grows=False))
    b.record_write(items, resizes=True)


# Strings

_CODES = List(Scalar(np.dtype(np.int32)), frozen=True)


@builtin(strings.codes)
def _(b: Builder, text: Value) -> Value:
    text = enums.plain(b, text)
    if text.type != STR:
        raise b.python_error(f"expected a string, found {text.type}", text)
    return b.emit(steps.StringCodes(text), _CODES)


@builtin(strings.text)
def _(b: Builder, codes: Value) -> Value:
    if codes.type != _CODES:
        stream = mapped(stream_of(b, codes), lambda code: b.call(np.int32, code))
        codes = lists.as_list(b, lists.collect(b, stream, frozen=True))
    return b.emit(steps.StringCodes(codes), STR) if codes.type == _CODES else constant("")


@builtin(strings.text_of_length)
def _(b: Builder, length: Value, codes: Value) -> Value:
    buffer = b.emit(steps.BufferNew(length), Buffer(_CODES.element))

    def put(position: Value, code: Value) -> Value:
        b.perform(steps.BufferSet(buffer, position, code))
        return integers.add(b, position, 1)

    fold(b, stream_of(b, codes), constant(0), put)
    return b.call(strings.text, b.emit(steps.ListOfBuffer(buffer), _CODES, fresh=True))


builtin(operator.index)(as_integer)
