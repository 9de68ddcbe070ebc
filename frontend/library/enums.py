"""Enums. A member is held as its position, by which its name and value are looked up."""

import enum
import operator
from collections.abc import Callable
from numbers import Number

from ..inference import lists
from ..inference.builder import Builder, constant
from ..tree import Value
from ..types import INT, Enum
from .registry import attribute


def position_of(b: Builder, member: Value) -> Value:
    assert isinstance(member.type, Enum)
    members = list(member.type.cls)
    if member.is_constant:
        return constant(members.index(member.constant))
    return b.emit("enum.position", [member], INT, bounds=(0, len(members) - 1))


def _looked_up(b: Builder, member: Value, read: Callable[[enum.Enum], object]) -> Value:
    assert isinstance(member.type, Enum)
    if member.is_constant:
        return b.literal(read(member.constant))
    table = lists.list_of(b, [b.literal(read(each)) for each in member.type.cls], frozen=True)
    return lists.item_at(b, table, position_of(b, member))


@attribute(enum.Enum, "value")
def value_of(b: Builder, member: Value) -> Value:
    return _looked_up(b, member, operator.attrgetter("value"))


@attribute(enum.Enum, "name")
def _(b: Builder, member: Value) -> Value:
    return _looked_up(b, member, operator.attrgetter("name"))


def own_attribute(b: Builder, member: Value, name: str) -> Value | None:
    """A number or string that the enum's `__init__` or `__new__` gave to each member."""
    assert isinstance(member.type, Enum)
    is_plain = all(isinstance(vars(each).get(name), Number | str) for each in member.type.cls)
    return _looked_up(b, member, operator.attrgetter(name)) if is_plain else None


def plain(b: Builder, value: Value) -> Value:
    """A member of an `IntEnum` or the like as the number or string that it also is."""
    is_mixed = isinstance(value.type, Enum) and issubclass(value.type.cls, int | float | str)
    return value_of(b, value) if is_mixed else value
