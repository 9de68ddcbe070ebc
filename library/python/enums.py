"""The attributes of enum members, which are looked up in tables by the member's position.

A `Flag` is held as its bits.
"""

import enum
import operator
from collections.abc import Callable
from functools import cache
from numbers import Number

from ...frontend import steps
from ...frontend.inference import integers, lists
from ...frontend.inference.builder import Builder, constant
from ...frontend.registry import attribute, builtin
from ...frontend.tree import Value
from ...frontend.types import INT, Enum
from .routines import enums, flags

_MOST_INLINE_MEMBERS = 16

_getter = cache(operator.attrgetter)


def position_of(b: Builder, member: Value) -> Value:
    assert isinstance(member.type, Enum)
    if member.type.is_flag:
        return value_of(b, member)
    members = list(member.type.cls)
    if member.is_constant:
        return constant(members.index(member.constant))
    return integers.with_bounds(b, _read(b, member, None), 0, len(members) - 1)


def looked_up(b: Builder, member: Value, read: Callable[[enum.Enum], object]) -> Value:
    assert isinstance(member.type, Enum)
    if member.is_constant:
        return b.literal(read(member.constant))
    if member.type.is_flag:
        raise b.error("a Flag has only its .value in compiled code; test its members with 'in'")
    return _read(b, member, read)


def _read(b: Builder, member: Value, read: Callable[[enum.Enum], object] | None) -> Value:
    assert isinstance(member.type, Enum)
    is_large = len(member.type.cls) > _MOST_INLINE_MEMBERS
    return b.call(enums.from_shared_table if is_large else enums.from_table, member, constant(read))


@builtin(enums.from_table)
def _(b: Builder, member: Value, read: Value) -> Value:
    assert isinstance(member.type, Enum)
    cls = member.type.cls
    position = b.emit(steps.EnumPosition(member), INT, bounds=(0, len(cls) - 1))
    if read.constant is None:
        return position
    table = lists.list_of(b, [b.literal(read.constant(each)) for each in cls], frozen=True)
    return lists.item_at(b, table, position)


@attribute(enum.Enum, "value")
def value_of(b: Builder, member: Value) -> Value:
    if is_flag(member) and not member.is_constant:
        return b.emit(steps.Same(member), INT)
    return looked_up(b, member, _getter("value"))


@attribute(enum.Enum, "name")
def _(b: Builder, member: Value) -> Value:
    return looked_up(b, member, _getter("name"))


def own_attribute(b: Builder, member: Value, name: str) -> Value | None:
    """A number or string that the enum's `__init__` or `__new__` gave to each member."""
    assert isinstance(member.type, Enum)
    is_plain = all(isinstance(vars(each).get(name), Number | str) for each in member.type.cls)
    return looked_up(b, member, _getter(name)) if is_plain else None


def plain(b: Builder, value: Value) -> Value:
    """A member of an `IntEnum` or the like as the number or string that it also is."""
    is_mixed = isinstance(value.type, Enum) and issubclass(value.type.cls, int | float | str)
    return value_of(b, value) if is_mixed else value


def is_flag(value: Value) -> bool:
    return isinstance(value.type, Enum) and value.type.is_flag


@builtin(flags.with_bits)
def _(b: Builder, cls: Value, bits: Value) -> Value:
    if bits.is_constant:
        return constant(cls.constant(bits.constant))
    return b.emit(steps.Same(bits), Enum(cls.constant))
