"""The primitive operations on lists, and on tuples of any length."""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager

from .. import steps
from ..tree import Buffer, Value, is_transient, note_escape
from ..types import INT, NEVER, Array, List, Tuple, reachable
from . import integers
from .builder import LARGEST_SIZE, Builder, Diverged, constant
from .coercion import as_derivative, coerce, widen_list
from .program import NeedsInlining, Outdated
from .streams import (
    Accumulator,
    Indexed,
    Pushed,
    Stream,
    counting,
    for_each,
    mapped,
    may_hit,
    may_resize,
    unrolled,
)


def list_type(value: Value) -> List:
    assert isinstance(value.type, List)
    return value.type


def length_of(b: Builder, items: Value) -> Value:
    return b.emit(steps.ListLength(items), INT, bounds=(0, LARGEST_SIZE))


def item_at(b: Builder, items: Value, position: Value) -> Value:
    """`items[position]`, with no bounds check."""
    return b.emit(steps.ListGet(items, position), b.program.element_of(list_type(items)))


def set_item(b: Builder, items: Value, position: Value, value: Value) -> None:
    b.perform(steps.ListSet(items, position, admitted(b, list_type(items), value)))
    b.record_write(items)


def admitted(b: Builder, type: List, value: Value) -> Value:
    """`value` as an item of such a list, which is widened if need be."""
    if is_transient(value.type):
        note_escape(value.type)
        raise b.error("an iterator cannot be stored in a list; convert it with list(...)")
    if not (type.sites or type.frozen):  # Only a derivative's lists have no site to widen.
        value = as_derivative(b, value, type.element)
    wanted = b.join([type.element, value.type])
    if wanted != type.element:
        widen_list(b, type, wanted)
        if b.program.is_stale:
            return value
        raise b.error(f"a {type} cannot hold {value.type}; widen the annotation that it came from")
    return coerce(b, value, type.element)


def list_of(b: Builder, items: Sequence[Value], frozen: bool = False) -> Value:
    element = b.join(item.type for item in items)
    type = List(element, frozen=True) if frozen else b.program.list_at(b.site(), element)
    return b.emit(
        steps.ListOfItems([admitted(b, type, item) for item in items]),
        type,
        parts=items,
        fresh=True,
        epoch=b.epoch,
    )


def known_ints(b: Builder, value: Value) -> Sequence[Value] | None:
    """The items of what may be a shape or some axes. A list made from it keeps a known length."""
    items = b.known_items(value)
    return items if items is not None and all(item.type == INT for item in items) else None


def items_of(b: Builder, items: Value) -> Indexed:
    watched = () if list_type(items).frozen else (items,)
    return Indexed(lambda: length_of(b, items), lambda i: item_at(b, items, i), watched=watched)


def generate_list(
    b: Builder, count: Value, item: Callable[[Value], Value], frozen: bool = False
) -> Value:
    return collect(b, mapped(counting(count), item), frozen)


def collect(b: Builder, stream: Stream, frozen: bool = False, role: object = None) -> Value:
    """A new list, or tuple, of a stream's items."""
    if isinstance(stream, Indexed) and stream.unrolled is not None:
        length = stream.length()
        if length is not None and length.is_constant:
            items = [_unrolled_item(b, stream, position) for position in range(length.constant)]
            return b.tuple(items) if frozen else list_of(b, items)
    site = b.site((role, b.collecting))
    b.collecting += 1
    try:
        while True:
            undo, type = b.savepoint(), b.program.list_at(site, NEVER)
            try:
                buffer = _fill(b, stream, type)
            except Outdated as outdated:
                if list(outdated.sites) != [site]:
                    raise
                undo()
            except NeedsInlining:
                undo()
                if (short := unrolled(stream)) is None:
                    raise
                return collect(b, short, frozen, role)
            else:
                result = List(type.element, frozen=True) if frozen else type
                return b.emit(steps.ListOfBuffer(buffer), result, fresh=True)
    finally:
        b.collecting -= 1


def _unrolled_item(b: Builder, stream: Indexed, position: int) -> Value:
    """One item of an unrolled stream. Its lists get their own sites, as types may differ."""
    outer, b.inlined = b.inlined, (*b.inlined, position)
    try:
        return stream.at(constant(position))
    finally:
        b.inlined = outer


def _fill(b: Builder, stream: Stream, type: List) -> Value:
    room = Buffer(type.element)
    undo, known = b.savepoint(), len(b.effects)
    if isinstance(stream, Indexed) and stream.unrolled is None and (count := stream.length()):
        buffer = Accumulator(b, b.emit(steps.BufferNew(count), room), "items")
        b.loop(
            count,
            lambda i: b.perform(steps.BufferSet(buffer.get(), i, admitted(b, type, stream.at(i)))),
        )
        if not may_resize(b.effects[known:], stream):
            return buffer.take()
        undo()
    buffer = Accumulator(b, b.emit(steps.BufferNew(constant(0)), room), "items")
    length = Accumulator(b, constant(0), "length")

    def append(value: Value) -> None:
        item, position = admitted(b, type, value), length.get()
        length.set(integers.add(b, position, 1))
        buffer.set(b.emit(steps.BufferReserve(buffer.get(), length.get()), room))
        b.perform(steps.BufferSet(buffer.get(), position, item))

    for_each(b, stream, append, [buffer.variable, length.variable])
    return b.emit(steps.BufferPrefix(buffer.take(), length.take()), room)


def indexed(b: Builder, stream: Stream) -> Indexed:
    """The stream with random access. One that lacks it is gathered eagerly."""
    return items_of(b, gathered(b, stream)) if isinstance(stream, Pushed) else stream


def gathered(b: Builder, stream: Stream) -> Value:
    """A tuple of the items, produced eagerly. It is refused if the stream has side effects."""
    known = len(b.effects)
    position = b.position
    try:
        with b.catches.set_to(()):  # CPython might never reach a fault that is found early.
            items = collect(b, stream, frozen=True)
    except Diverged:
        b.position = position
        raise b.python_error(
            "this generator must be run ahead, but has no end; end it with itertools.islice"
        ) from None
    if b.has_effects_since(known):
        raise b.error(
            "this iterator has side effects and cannot be run ahead; make it a list first"
        )
    return items


@contextmanager
def running_ahead(b: Builder, streams: Sequence[Stream]) -> Generator[list[Indexed]]:
    """Gives `indexed` of each stream, and refuses a body that changes what they read."""
    first_operand, first_read = len(b.operands), len(b.reads)
    items = [indexed(b, each) for each in streams]
    variables = {v: b.env[v] for v in b.reads[first_read:] if v in b.env}
    values = set(b.operands[first_operand:])
    inside = set(reachable(part for value in values for part in value.type.parts))
    known, writes = len(b.effects), b.writes
    yield items
    effects = b.effects[known:]
    dtypes = {t.dtype for t in (*inside, *(v.type for v in values)) if isinstance(t, Array)}
    writes_new_array = b.writes - writes > len(effects)
    if (
        any(value not in b.env[variable].ancestry() for variable, value in variables.items())
        or any(w.type in inside or any(may_hit(w, v) for v in values) for w in effects)
        or any(isinstance(w.type, Array) and w.type.dtype in dtypes for w in effects)
        or (writes_new_array and any(isinstance(v.type, Array) and v.fresh for v in values))
    ):
        raise b.error(
            "this iterator must be run ahead, but the loop changes what it reads; "
            "make it a list first"
        )


def as_list(b: Builder, value: Value) -> Value:
    """A tuple of known length as one of any length. Other values stay as they are."""
    return list_of(b, b.parts(value), frozen=True) if isinstance(value.type, Tuple) else value


def unpack(b: Builder, items: Indexed, length: Value, count: int, star: int | None) -> list[Value]:
    """The values for `count` targets, of which the one at `star` gets a list of what is left."""
    if star is None:
        return [items.at(constant(position)) for position in range(count)]
    head = [items.at(constant(position)) for position in range(star)]
    spare = integers.subtract(b, length, count - 1)
    count_left = spare.constant if items.unrolled is not None and spare.is_constant else None
    middle = collect(
        b, Indexed(lambda: spare, lambda i: items.at(integers.add(b, i, star)), count_left)
    )
    tail = [items.at(integers.add(b, spare, position)) for position in range(star, count - 1)]
    return [*head, middle, *tail]
