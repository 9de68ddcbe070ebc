"""The primitive operations of dicts. `routines/dicts` has the rest."""

from collections.abc import Callable
from itertools import chain

from ...frontend import steps
from ...frontend.arguments import are_mixed
from ...frontend.dict_layout import MOST_UNINDEXED, WORDS, Extra
from ...frontend.facts import Fact
from ...frontend.inference import integers, lists
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.entries import (
    copy_entries,
    dict_display,
    entry,
    has_constant_keys,
    possible_keys,
)
from ...frontend.inference.records import new_record
from ...frontend.inference.streams import Indexed, Pushed, Stream, is_iterator, iterator
from ...frontend.registry import builtin, method
from ...frontend.tree import Buffer, Value
from ...frontend.types import INT, NEVER, NONE, Array, Dict, List, Tuple, Type, members_of
from . import record_dicts
from .routines import dicts, hash_tables


class _Entries(Indexed):
    """One item for each entry of a dict. A dict that is made of them is no larger than that."""


@builtin(dict)
def _(b: Builder, source: Value | None = None, /, **named: Value) -> Value:
    pairs = [b.tuple([constant(key), value]) for key, value in named.items()]
    source = source or b.tuple([])
    if has_constant_keys(source):
        return copy_entries(b, source, more=named)
    if is_spread := _is_spread(b):
        b.call(dicts.fix_keys, source)
    if is_spread and is_iterator(source) and isinstance(source.constant.stream, Pushed):
        result = new_record(b, dict, {})  # A filter may leave out any key.
        b.call(dicts.update, result, source)
        b.call(dicts.update, result, b.tuple(pairs))
        return result
    # Gathered first, a generator's items cannot seem to depend on the writes to the new dict.
    if is_iterator(source) and (is_spread or _is_gathered(source.constant.stream)):
        source = b.call(tuple, source)
    if isinstance(source.type, Tuple) and all(map(_is_pair, source.type.items)):
        rows = [b.parts(pair) for pair in (*b.parts(source), *pairs)]
        if all(isinstance(key.constant, str) for key, _ in rows):
            if is_spread or are_mixed(value.type for _, value in rows):
                return new_record(b, dict, {key.constant: value for key, value in rows})
            if len(rows) > 1 and all(_mixes_ranks(value.type) for _, value in rows):
                b.program.arguments.spread.add(b.site("values"))
                b.program.start_afresh()
    halves = [
        b.emit(steps.ListOfItems([]), b.program.list_at(b.site(role), NEVER), fresh=True)
        for role in ("keys", "values")
    ]
    keys, values = map(lists.list_type, halves)
    result = b.emit(steps.Make(halves), Dict(keys, values), parts=halves)
    if isinstance(source.type, Dict):
        b.call(dicts.copy_into, result, source)
        copy_extras(b, result, source)
    elif is_iterator(source) and isinstance(source.constant.stream, _Entries):
        b.call(dicts.store_all, result, source)
    else:
        b.call(dicts.update, result, source)
    b.call(dicts.update, result, b.tuple(pairs))
    return result


def _is_gathered(stream: Stream) -> bool:
    """The items of an unrolled one may have constant keys, and values of different types."""
    return isinstance(stream, Pushed) or stream.unrolled is not None


def _is_spread(b: Builder) -> bool:
    """Whether the dict that is being made has turned out to need constant keys."""
    return b.site("values") in b.program.arguments.spread


@builtin(dicts.fix_keys)
def _(b: Builder, source: Value) -> None:
    if isinstance(source.type, Dict):
        b.program.fix_keys(source.type)


@builtin(dict_display)
def _(b: Builder, *pieces: Value) -> Value:
    if _is_spread(b):
        for piece in pieces:
            b.call(dicts.fix_keys, piece)
    known = [_known_values(b, piece) for piece in pieces]
    types = (value.type for values in known for value in values or ())
    if None in known or not (_is_spread(b) or are_mixed(types)):
        rows = (
            each
            if isinstance(each.type, Tuple)
            else b.call(b.call(getattr, each, constant("items")))
            for each in pieces
        )
        return b.call(dict, b.call(chain, *rows))
    first, *rest = pieces
    result = copy_entries(b, first) if has_constant_keys(first) else new_record(b, dict, {})
    for piece in rest if has_constant_keys(first) else pieces:
        b.call(dicts.update, result, piece)
    return result


def _known_values(b: Builder, piece: Value) -> list[Value] | None:
    """The values of a piece of a display, if all its keys are constant strings."""
    if has_constant_keys(piece):
        return [entry(b, piece, key) for key in possible_keys(b, piece, is_ordered=False)]
    if not isinstance(piece.type, Tuple):
        return None
    rows = [b.parts(pair) for pair in b.parts(piece)]
    return [value for _, value in rows] if all(type(k.constant) is str for k, _ in rows) else None


def _mixes_ranks(type: Type) -> bool:
    """Whether a list holds arrays beside other types, as when a dict's lists share a type."""
    items = members_of(type.element) if isinstance(type, List) else ()
    return len(items) > 1 and any(isinstance(each, Array) for each in items)


def _is_pair(type: Type) -> bool:
    return isinstance(type, Tuple) and len(type.items) == 2


@builtin(dicts.keys_and_values)
def _(b: Builder, mapping: Value) -> Value:
    return b.tuple(b.parts(mapping))


@method(dict, "get", splits_unions=False)
def _(b: Builder, mapping: Value, key: Value, default: Value = constant(None), /) -> Value:  # noqa: B008
    if has_constant_keys(mapping):
        return b.dispatch(key, lambda each: record_dicts.look_up(b, mapping, each, default))
    return b.call(dicts.get, mapping, key, default)


def store(b: Builder, mapping: Value, key: Value, value: Value) -> None:
    literals = b.program.literal_keys
    if key.is_constant:
        literals.add(repr(key.constant))
    if not (key.is_constant or _is_key_of(mapping, key)) or len(literals) > MOST_UNINDEXED:
        b.program.facts.note(Fact.HAS_LARGE_DICTS)
    b.call(dicts.store, mapping, key, value)


def _is_key_of(mapping: Value, key: Value) -> bool:
    """Whether `key` was read from `mapping`, as in `for k in p`, so a store cannot add a key."""
    if not isinstance(key.step, steps.ListGet):
        return False
    column = key.step.items
    if mapping.parts is not None:
        return column is mapping.parts[0]
    step = column.step
    return isinstance(step, steps.Get) and (step.whole, step.index) == (mapping, 0)


# Iteration


def entries(b: Builder, mapping: Value, read: Callable[[Value], Value]) -> Indexed:
    """What `read` gives for the position of each entry, in the dict's order."""
    keys, links = b.part(mapping, 0), _extra(b, mapping, Extra.LINKS)
    size = lists.length_of(b, keys)

    def length() -> Value:
        is_same = integers.compare(b, "==", lists.length_of(b, keys), size)
        b.check(is_same, "RuntimeError", "dictionary changed size during iteration")
        return size

    if links.type == NONE:
        return _Entries(length, read, watched=(keys,))
    cursor = _new_words(b, constant(0))
    b.call(hash_tables.start_cursor, cursor, links)

    def at(i: Value) -> Value:
        position = b.call(hash_tables.seek, cursor, links, length(), i)
        is_same = integers.compare(b, ">=", position, 0)
        b.check(is_same, "RuntimeError", "dictionary keys changed during iteration")
        return read(position)

    return _Entries(length, at, watched=(keys,))


@builtin(dicts.pairs)
def _(b: Builder, mapping: Value, is_ordered: Value = constant(True)) -> Value:  # noqa: B008
    if has_constant_keys(mapping):
        return iterator(b, record_dicts.entries(b, mapping, True, is_ordered.constant))
    values = b.part(mapping, 1)

    def pair(at: Value) -> Value:
        return b.tuple([key_at(b, mapping, at), lists.item_at(b, values, at)])

    return iterator(b, entries(b, mapping, pair))


def key_at(b: Builder, mapping: Value, position: Value) -> Value:
    key = lists.item_at(b, b.part(mapping, 0), position)
    assert isinstance(mapping.type, Dict)
    b.program.key_sources[key] = mapping.type
    return key


# Slots and links


def _extra(b: Builder, mapping: Value, extra: Extra) -> Value:
    if not extra.is_needed(b.program.facts):
        return constant(None)
    return b.emit(steps.DictExtra(mapping, extra), WORDS)


def _new_words(b: Builder, count: Value) -> Value:
    return b.emit(steps.ListOfBuffer(b.emit(steps.BufferNew(count), Buffer(INT))), WORDS)


def copy_extras(b: Builder, target: Value, source: Value) -> None:
    """Copy the slots and links to a new dict that has the same keys at the same positions."""
    for extra in Extra:
        if (words := _extra(b, source, extra)).type != NONE:
            b.call(hash_tables.copy_words, _extra(b, target, extra), words)


@builtin(hash_tables.slots_of)
def _(b: Builder, mapping: Value) -> Value:
    b.program.facts.note(Fact.SEARCHES_DICTS)
    return _extra(b, mapping, Extra.SLOTS)


@builtin(hash_tables.links_of)
def _(b: Builder, mapping: Value, is_required: Value = constant(False)) -> Value:  # noqa: B008
    if is_required.constant:
        b.program.facts.note(Fact.REORDERS_DICTS)
    return _extra(b, mapping, Extra.LINKS)


@builtin(hash_tables.reset)
def _(b: Builder, words: Value, count: Value) -> Value:
    new = _new_words(b, count)
    b.perform(steps.ListSwap(words, new))
    return new


@builtin(hash_tables.resize)
def _(b: Builder, words: Value, count: Value) -> None:
    b.perform(steps.ListResize(words, count, grows=True))


builtin(dicts.note_reordering)(lambda b, mapping: b.record_write(b.part(mapping, 0), resizes=True))
