"""The primitive operations of dicts with constant keys. See `frontend/inference/entries.py`."""

import operator
from collections.abc import Callable, Sequence
from functools import partial

from ...frontend.arguments import are_mixed
from ...frontend.inference import integers, lists
from ...frontend.inference.builder import Builder, Variable, constant
from ...frontend.inference.entries import (
    discard_entry,
    entry,
    has_constant_keys,
    if_present,
    may_change_keys,
    possible_keys,
    presence,
    record_of,
    store_entry,
)
from ...frontend.inference.program import NeedsName
from ...frontend.inference.streams import Consumer, Indexed, Pushed, Stream
from ...frontend.registry import builtin
from ...frontend.tree import Label, Value
from .routines import dicts

_LONGEST_UNROLLED = 12

builtin(dicts.is_record)(lambda b, mapping: constant(has_constant_keys(mapping)))


def _by_key(
    b: Builder,
    mapping: Value,
    key: Value,
    found: Callable[[str, Value], Value | None],
    missing: Callable[[], Value | None],
) -> Value:
    """`found` of a key and its value. A key that only the run can tell is compared with each."""
    if key.is_constant:
        return if_present(b, mapping, key.constant, partial(found, key.constant), missing)

    def search(end: Label) -> Value | None:
        for name in possible_keys(b, mapping, is_ordered=False):

            def leave(value: Value, name: str = name) -> None:
                b.jump(end, found(name, value))

            is_it = b.call(bool, b.call(operator.eq, key, constant(name)))
            b.choose(is_it, partial(if_present, b, mapping, name, leave))
        return missing()

    return b.scope(search)


def look_up(b: Builder, mapping: Value, key: Value, default: Value | None = None) -> Value:
    return _by_key(
        b, mapping, key, lambda _, value: value, lambda: default or b.call(dicts.lack, key)
    )


def contains(b: Builder, mapping: Value, key: Value) -> Value:
    return _by_key(b, mapping, key, lambda *_: constant(True), lambda: constant(False))


def store(b: Builder, mapping: Value, key: Value, value: Value) -> None:
    if (source := b.program.key_sources.get(key)) is not None:
        b.program.fix_keys(source)
    name = b.static(key, "a key of a dict whose values differ in type or are spread")
    if type(name) is not str:
        raise b.error("a dict whose values differ in type or are spread takes only strings as keys")
    store_entry(b, mapping, name, value)


@builtin(dicts.take, splits_unions=False)
def _(b: Builder, mapping: Value, key: Value, default: Value | None = None) -> Value:
    if not key.is_constant and b.position not in b.program.chosen_names:
        raise b.error("this key is not known at compile time", NeedsName)

    def take(name: str, value: Value) -> Value:
        discard_entry(b, mapping, name)
        return value

    def from_either(each: Value) -> Value:
        return _by_key(b, mapping, each, take, lambda: default or b.call(dicts.lack, each))

    return b.dispatch(key, from_either)


@builtin(dicts.take_last)
def _(b: Builder, mapping: Value) -> Value:
    def search(end: Label) -> None:
        for name in reversed(possible_keys(b, mapping)):

            def leave(value: Value, name: str = name) -> None:
                discard_entry(b, mapping, name)
                b.jump(end, b.tuple([constant(name), value]))

            if_present(b, mapping, name, leave)
        b.call(dicts.lack, constant("popitem(): dictionary is empty"))

    return b.scope(search)


@builtin(dicts.take_all)
def _(b: Builder, mapping: Value) -> None:
    for name in [*record_of(mapping).fields]:
        discard_entry(b, mapping, name)


def size(b: Builder, mapping: Value) -> Value:
    total = constant(0)
    for name in record_of(mapping).fields:
        one = if_present(b, mapping, name, lambda _: constant(1), lambda: constant(0))
        total = integers.add(b, total, one)
    return total


def entries(b: Builder, mapping: Value, has_values: bool, is_ordered: bool = True) -> Stream:
    """The keys in order, alone or in pairs with their values as they are when each is reached."""
    keys, count = possible_keys(b, mapping, is_ordered), size(b, mapping)

    def item(name: str, value: Value) -> Value:
        return b.tuple([constant(name), value]) if has_values else constant(name)

    def length() -> Value:
        is_same = integers.compare(b, "==", size(b, mapping), count)
        b.check(is_same, "RuntimeError", "dictionary changed size during iteration")
        return count

    def fail() -> None:
        b.fail("RuntimeError", "dictionary keys changed during iteration")

    def read(name: str) -> Value:
        return if_present(b, mapping, name, partial(item, name), fail)

    def at(i: Value) -> Value:
        if i.is_constant:
            return read(keys[i.constant])
        return lists.item_at(b, lists.as_list(b, b.tuple(map(read, keys))), i)

    if all(presence(entry(b, mapping, name)) for name in keys):
        changes = may_change_keys(mapping.type)
        is_long = len(keys) > _LONGEST_UNROLLED
        if is_long and not (changes or are_mixed(record_of(mapping).parts)):
            return Indexed(length, at)
        # One more turn finds a change of size in the last.
        return Indexed(length, at, len(keys) + changes)
    were_there = [contains(b, mapping, constant(name)) for name in keys]

    def run(consume: Consumer, _: Sequence[Variable]) -> None:
        def turn(name: str) -> None:
            consume(read(name))
            length()

        length()
        for name, was_there in zip(keys, were_there, strict=True):
            b.choose(was_there, partial(turn, name))

    return Pushed(run)
