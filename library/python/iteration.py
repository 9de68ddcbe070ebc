"""`iter`, and the iterators that keep random access, such as `range`, `zip` and `map`."""

import enum
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce

from ...frontend.classes import is_users_class
from ...frontend.inference import integers, lists
from ...frontend.inference.builder import Builder, Variable, constant
from ...frontend.inference.entries import has_constant_keys
from ...frontend.inference.records import new_record
from ...frontend.inference.streams import (
    Accumulator,
    Consumer,
    Indexed,
    Pulled,
    Pushed,
    Stream,
    for_each,
    is_iterator,
    iterator,
    mapped,
    stream_of,
)
from ...frontend.registry import IGNORE_ORDER, builtin
from ...frontend.tree import Label, Value
from ...frontend.types import STR, Array, Dict, List, Opaque, Record, Scalar, Static, Tuple, Union
from ..callbacks.objects import items_of_object
from ..numpy import indexing, shapes
from . import enums, record_dicts
from .dicts import entries, key_at
from .objects import unnamed
from .operators import by_method
from .routines import compile_time, containers, strings
from .routines.iterables import product_of_any
from .slices import Span, as_integer, count_between

IGNORE_ORDER.extend([sum, any, all, min, max, set, frozenset, sorted, math.fsum, math.prod])

_LONGEST_UNROLLED = 12
_UNEQUAL = "zip() arguments have lengths {} and {}"


@builtin(iter, splits_unions=False)
def _(b: Builder, iterable: Value) -> Value:
    if isinstance(iterable.type, Union):
        iterable = b.dispatch(iterable, lambda member: b.call(tuple, member))
    return iterable if is_iterator(iterable) else iterator(b, _stream(b, iterable))


def _stream(b: Builder, iterable: Value) -> Stream:
    if (result := by_method(b, "iter", iterable)) is not None:
        return stream_of(b, result)
    iterable = unnamed(b, enums.plain(b, iterable))
    match iterable.type:
        case Tuple(types) if len(types) <= _LONGEST_UNROLLED or len(set(types)) > 1:
            return _tuple_items(b, iterable)
        case Tuple() | List():
            return lists.items_of(b, lists.as_list(b, iterable))
        case Array(rank=rank) if rank:
            return Indexed(
                lambda: shapes.shape_of(b, iterable)[0], lambda i: indexing.row(b, iterable, i)
            )
        case Record() if iterable.type.cls is range:
            return _range_items(b, *b.parts(iterable))
        case Static(range() as known):
            return _range_items(b, *map(constant, (known.start, known.stop, known.step)))
        case Static(enum.EnumType() as cls):
            return _stream(b, b.literal(tuple(cls)))
        case Opaque():
            return items_of_object(b, iterable)
        case Dict():
            return entries(b, iterable, partial(key_at, b, iterable))
    if has_constant_keys(iterable):
        return record_dicts.entries(b, iterable, has_values=False)
    if iterable.type == STR:
        codes = lists.items_of(b, b.call(strings.codes, iterable))
        return mapped(
            codes, lambda code: b.call(strings.text, lists.list_of(b, [code], frozen=True))
        )
    message = f"a value of type {iterable.type} cannot be iterated over"
    if isinstance(iterable.type, Scalar | Array) and issubclass(TypeError, b.catches.handled):
        b.fail("TypeError", message)  # That is how a program tests for a single number.
    raise b.python_error(message, iterable)


def _tuple_items(b: Builder, items: Value) -> Indexed:
    def at(i: Value) -> Value:
        return (
            b.part(items, i.constant)
            if i.is_constant
            else lists.item_at(b, lists.as_list(b, items), i)
        )

    return Indexed(lambda: constant(len(items.type.parts)), at, len(items.type.parts))


def _range_items(b: Builder, start: Value, stop: Value, step: Value) -> Indexed:
    span = Span(start, step, count_between(b, start, stop, step))
    (start_low, start_high), (stop_low, stop_high) = map(integers.bounds_of, (start, stop))
    rises, falls = integers.bounds_of(step)[0] > 0, integers.bounds_of(step)[1] < 0
    low = start_low if rises else stop_low + 1 if falls else integers.SMALLEST
    high = stop_high - 1 if rises else start_high if falls else integers.LARGEST

    def at(i: Value) -> Value:
        item = span.position(b, i)
        least, most = integers.bounds_of(item)
        return integers.with_bounds(b, item, max(low, least), max(min(high, most), low, least))

    return Indexed(lambda: span.count, at)


@builtin(range)
def _range(b: Builder, first: Value, stop: Value | None = None, step: Value | None = None) -> Value:
    ends = (first, stop) if stop else (constant(0), first)
    start, stop, step = (as_integer(b, each) for each in (*ends, step or constant(1)))
    b.check(integers.compare(b, "!=", step, 0), "ValueError", "range() arg 3 must not be zero")
    return new_record(b, range, {"start": start, "stop": stop, "step": step})


@builtin("prange")
def _(b: Builder, *bounds: Value) -> Value:
    return iterator(b, replace(_range_items(b, *b.parts(b.call(range, *bounds))), parallel=True))


def zipped(
    b: Builder, streams: Sequence[Stream], combine: Callable[[list[Value]], Value]
) -> Stream:
    """The streams side by side. Only one can drive the loop, so any other `Pushed` is gathered."""
    pushing = [each for each in streams if isinstance(each, Pushed)]
    if pushing and all(isinstance(each, Pulled) for each in pushing):
        return _taken_in_turn(b, streams, combine)
    if not pushing:
        indexed = [lists.indexed(b, each) for each in streams]
        return Indexed(
            lambda: _shortest(b, indexed),
            lambda i: combine([each.at(i) for each in indexed]),
            min((each.unrolled for each in indexed if each.unrolled is not None), default=None),
            tuple(value for each in indexed for value in each.watched),
        )
    leader = pushing[0]
    place = streams.index(leader)

    def follow(others: list[Indexed], consume: Consumer, carried: Sequence[Variable]) -> None:
        count = Accumulator(b, constant(0), "count")

        def stop_after(streams: Sequence[Indexed], end: Label) -> None:
            if (limit := _shortest(b, streams)) is not None:
                b.choose(integers.compare(b, ">=", count.get(), limit), lambda: b.jump(end))

        def turn(end: Label, item: Value) -> None:
            stop_after(others, end)
            i = integers.with_bounds(b, count.get(), 0, integers.LARGEST - 1)
            count.set(integers.add(b, i, 1))
            items = [each.at(i) for each in others]
            consume(combine([*items[:place], item, *items[place:]]))
            stop_after(others[:place], end)  # The leader is not advanced once these have ended.

        def turns(end: Label) -> None:
            stop_after(others[:place], end)
            for_each(b, leader, lambda x: turn(end, x), [*carried, count.variable])

        b.scope(turns)

    def run(consume: Consumer, carried: Sequence[Variable]) -> None:
        with lists.running_ahead(b, [*streams[:place], *streams[place + 1 :]]) as others:
            follow(others, consume, carried)

    return Pushed(run)


def _taken_in_turn(
    b: Builder, streams: Sequence[Stream], combine: Callable[[list[Value]], Value]
) -> Pushed:
    def take(end: Label, i: Value, stream: Stream) -> Value:
        if isinstance(stream, Pulled):
            return stream.take(end)
        items = lists.indexed(b, stream)
        items.stop_if_ended(b, i, lambda: b.jump(end))
        return items.at(i)

    def run(consume: Consumer, carried: Sequence[Variable]) -> None:
        def turn(end: Label, i: Value) -> None:
            consume(combine([take(end, i, each) for each in streams]))

        b.scope(lambda end: b.loop(None, partial(turn, end), carried))

    return Pushed(run)


def _shortest(b: Builder, streams: Sequence[Indexed]) -> Value | None:
    lengths = [n for each in streams if (n := each.length()) is not None]
    return reduce(lambda m, n: integers.minimum(b, m, n), lengths) if lengths else None


@builtin(zip, splits_unions=False)
def _(b: Builder, *iterables: Value, strict: Value = constant(False)) -> Value:  # noqa: B008
    streams = [stream_of(b, each) for each in iterables or [b.tuple([])]]
    if not b.static(strict, "'strict'"):
        return iterator(b, zipped(b, streams, b.tuple))
    indexed = [each for each in streams if isinstance(each, Indexed)]
    if len(indexed) == len(streams):
        return iterator(b, _strictly_zipped(b, indexed))

    def run(consume: Consumer, carried: Sequence[Variable]) -> None:
        with lists.running_ahead(b, streams) as columns:
            for_each(b, _strictly_zipped(b, columns), consume, carried)

    return iterator(b, Pushed(run))


def _strictly_zipped(b: Builder, streams: Sequence[Indexed]) -> Stream:
    first, *rest = (each.length() or constant(-1) for each in streams)
    pairs = lists.indexed(b, zipped(b, streams, b.tuple))
    if not b.catches.for_kind("ValueError") or (count := pairs.length()) is None:
        for other in rest:
            is_equal = integers.compare(b, "==", first, other)
            b.require(is_equal, "ValueError", _UNEQUAL, first, other)
        return pairs

    # An `except` would see what was done before the fault, so that takes one more turn.
    def at(i: Value) -> Value:
        b.check(
            integers.compare(b, "<", i, count), "ValueError", "zip() arguments differ in length"
        )
        return pairs.at(i)

    are_equal = (integers.compare(b, "==", first, other) for other in rest)
    is_even = reduce(partial(integers.both, b), are_equal, constant(True))
    turns = integers.add(b, count, integers.select(b, is_even, 0, 1))
    return Indexed(lambda: turns, at, None if pairs.unrolled is None else pairs.unrolled + 1)


@builtin(itertools.zip_longest, splits_unions=False)
def _(b: Builder, *iterables: Value, fillvalue: Value = constant(None)) -> Value:  # noqa: B008
    columns = [lists.indexed(b, stream_of(b, each)) for each in iterables]

    def longest() -> Value | None:
        lengths = [n for each in columns if (n := each.length()) is not None]
        is_endless = len(lengths) < len(columns)
        return None if is_endless else reduce(partial(integers.maximum, b), lengths, constant(0))

    def item(column: Indexed, i: Value) -> Value:
        length = column.length()
        is_there = constant(True) if length is None else integers.compare(b, "<", i, length)
        return b.choose(is_there, lambda: column.at(i), lambda: fillvalue)

    watched = tuple(value for each in columns for value in each.watched)
    return iterator(
        b, Indexed(longest, lambda i: b.tuple(item(c, i) for c in columns), watched=watched)
    )


@builtin(containers.read_ahead)
def _(b: Builder, iterable: Value) -> Value:
    stream = stream_of(b, iterable)
    if isinstance(stream, Indexed) and stream.length() is None:
        raise b.error("an endless iterator cannot be read ahead; end it with itertools.islice")

    def run(consume: Consumer, _: Sequence[Variable]) -> None:
        with lists.running_ahead(b, [Pushed(partial(for_each, b, stream))]) as (items,):
            consume(lists.collect(b, items, frozen=True))

    return iterator(b, Pushed(run))


@builtin(map, splits_unions=False)
def _(b: Builder, function: Value, *iterables: Value) -> Value:
    is_numeric = b.is_numeric

    def call(items: list[Value]) -> Value:
        with b.numeric(is_numeric):
            return b.call(function, *items)

    return iterator(b, zipped(b, [stream_of(b, each) for each in iterables], call))


@builtin(itertools.count, splits_unions=False)
def _count(b: Builder, start: Value = constant(0), step: Value = constant(1)) -> Value:  # noqa: B008
    def item(i: Value) -> Value:
        later = b.call(operator.add, start, b.call(operator.mul, i, step))
        if later.type == start.type:
            return later
        return b.choose(integers.compare(b, "==", i, 0), lambda: start, lambda: later)

    return iterator(b, Indexed(lambda: None, item))


@builtin(enumerate, splits_unions=False)
def _(b: Builder, iterable: Value, start: Value = constant(0)) -> Value:  # noqa: B008
    return b.call(zip, _count(b, as_integer(b, start)), iterable)


@builtin(reversed)
def _(b: Builder, sequence: Value) -> Value:
    if (result := by_method(b, "reversed", sequence)) is not None:
        return result
    if is_iterator(sequence):
        raise b.python_error("an iterator cannot be reversed; make it a list with list(...)")
    if isinstance(sequence.type, Record) and is_users_class(sequence.type):
        items = Indexed(lambda: b.call(len, sequence), partial(b.call, operator.getitem, sequence))
    else:
        items = lists.indexed(b, stream_of(b, sequence))
    length = items.length() or constant(0)

    def at(i: Value) -> Value:
        position = integers.with_bounds(
            b, integers.subtract(b, integers.subtract(b, length, 1), i), 0, integers.LARGEST
        )
        if items.watched:
            is_there = integers.compare(b, "<", position, items.length() or 0)
            b.check(is_there, "RuntimeError", "the list shrank while it was reversed")
        return items.at(position)

    return iterator(b, Indexed(lambda: length, at, items.unrolled))


@builtin(itertools.repeat, splits_unions=False)
def _(b: Builder, item: Value, times: Value | None = None) -> Value:
    count = times and integers.maximum(b, as_integer(b, times), 0)
    return iterator(b, Indexed(lambda: count, lambda _: item))


@builtin(containers.generated)
def _(b: Builder, count: Value, item: Value) -> Value:
    length = as_integer(b, count)
    return iterator(b, Indexed(lambda: length, lambda i: b.call(item, i)))


@builtin(itertools.product)
def _(b: Builder, *iterables: Value, repeat: Value = constant(1)) -> Value:  # noqa: B008
    pools = [lists.as_list(b, b.call(tuple, each)) for each in iterables]
    is_count = integers.compare(b, ">=", as_integer(b, repeat), 0)
    b.check(is_count, "ValueError", "repeat argument cannot be negative")
    if not b.call(compile_time.is_known, repeat).constant:
        return b.call(product_of_any, b.call(operator.mul, lists.list_of(b, pools, True), repeat))
    pools *= b.static(repeat, "'repeat'")

    def nest(chosen: list[Value], consume: Consumer, carried: Sequence[Variable]) -> None:
        if len(chosen) == len(pools):
            consume(b.tuple(chosen))
        else:
            for_each(
                b,
                stream_of(b, pools[len(chosen)]),
                lambda x: nest([*chosen, x], consume, carried),
                carried,
            )

    return iterator(b, Pushed(lambda consume, carried: nest([], consume, carried)))
