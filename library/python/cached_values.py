"""Uses the values that `cached_property` and `functools.cache` already hold.

A held value is a constant. Where it could depend on what a derivative is taken by, it is computed
again for that derivative's sake, and the two must agree.
"""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ...frontend.cached_properties import field_for
from ...frontend.cached_results import CachedResults, is_self_contained
from ...frontend.classes import is_changeable, python_class
from ...frontend.facts import Fact, Varies
from ...frontend.inference.builder import Builder
from ...frontend.inference.narrowing import class_of
from ...frontend.inference.outer import read_outer
from ...frontend.inference.records import read_field
from ...frontend.references import Reference
from ...frontend.tree import Value
from ...frontend.types import (
    NEVER,
    NONE,
    STR,
    Record,
    Scalar,
    Type,
    Union,
    is_differentiable,
    reachable,
)
from .routines import cached_values

_results_of = functools.lru_cache(maxsize=1024)(CachedResults)


def note_varied(b: Builder, types: Iterable[Type]) -> None:
    """Note that a derivative is taken by values of these types, or by parts of them."""
    for each in reachable(types):
        if isinstance(each, Record):
            b.program.facts.note(Varies(each.cls))


def cached_property(b: Builder, receiver: Value, name: str, compute: Callable[[], Value]) -> Value:
    type = receiver.type
    if not isinstance(type, Record):
        return compute()
    b.program.classes.properties.note_read(type.cls, name)
    if field_for(name) not in type.fields:
        type.absent.add(name)
        return compute()
    advice = f"the cached '{name}' is out of date, so it has no derivative; delete it first"
    held = read_field(b, receiver, field_for(name))
    return _held_or(b, held, compute, b.program.facts.holds(Varies(type.cls)), advice)


def cached_call(
    b: Builder,
    wrapper: Any,
    arguments: Sequence[Value],
    keywords: Mapping[str, Value],
    compute: Callable[[], Value],
) -> Value:
    values = [*arguments, *keywords.values()]
    undo, result = b.savepoint(), compute()
    is_stable = not any(map(is_changeable, reachable(each.type for each in (*values, result))))
    if not hasattr(wrapper, "cache_parameters") or (is_stable and is_self_contained(wrapper)):
        return result
    undo()

    def look_up(chosen: Sequence[Value]) -> Value:
        if len(chosen) < len(values):
            value = values[len(chosen)]
            if isinstance(value.type, Union):
                return b.dispatch(value, lambda member: look_up([*chosen, member]))
            return look_up([*chosen, value])
        classes = tuple(python_class(class_of(each.type)) for each in chosen)
        is_plain = all(isinstance(each.type, Scalar) or each.type == STR for each in chosen)
        owner = _results_of(wrapper, classes, (*keywords,))
        table = read_outer(b, Reference(owner, "cached_results" if is_plain else "cached_pairs"))
        assert table is not None
        if NEVER in table.type.parts or NEVER in table.type.parts[0].parts:
            return b.literal(None)
        find = cached_values.looked_up if is_plain else cached_values.searched
        return b.call(find, table, b.tuple(chosen))

    name = getattr(wrapper, "__name__", "function")
    advice = f"a cached result of '{name}' is out of date, so it has no derivative; clear the cache"
    is_varied = any(is_differentiable(v.type) for v in values) and b.program.facts.holds(
        Fact.DIFFERENTIATES
    )
    return _held_or(b, look_up([]), compute, is_varied, advice)


def _held_or(
    b: Builder, held: Value, compute: Callable[[], Value], is_varied: bool, advice: str
) -> Value:
    """The value in `held`, which is a tuple of one item or None, or else `compute()`."""

    def either(member: Value) -> Value:
        if member.type == NONE:
            return compute()
        value = b.part(member, 0)
        if not (is_varied and is_differentiable(value.type)):
            return value
        new = compute()
        b.require(b.call(bool, b.call(cached_values.agree, value, new)), "ValueError", advice)
        return new

    return b.dispatch(held, either)
