"""The methods of `enum.Flag`."""

import operator
from enum import Flag, IntFlag

from ....frontend.markers import Unsupported
from ....frontend.registry import replaces_method


def with_bits(cls, bits):
    """The combination of members that has these bits."""


def checked(cls, bits):
    if bits & ~_all_bits(cls):
        raise Unsupported(f"{bits} has bits that no member of this Flag has")
    return with_bits(cls, bits)


def _all_bits(cls):
    return sum(member.value for member in cls)


def _combined(flag, other, combine):
    if isinstance(other, type(flag)):
        return with_bits(type(flag), combine(flag.value, other.value))
    is_number = isinstance(flag, IntFlag) and isinstance(other, int)
    return checked(type(flag), combine(flag.value, other)) if is_number else NotImplemented


@replaces_method(Flag, "__or__", "__ror__")
def _or(flag, other):
    return _combined(flag, other, operator.or_)


@replaces_method(Flag, "__and__", "__rand__")
def _and(flag, other):
    return _combined(flag, other, operator.and_)


@replaces_method(Flag, "__xor__", "__rxor__")
def _xor(flag, other):
    return _combined(flag, other, operator.xor)


@replaces_method(Flag, "__invert__")
def _invert(flag):
    return with_bits(type(flag), _all_bits(type(flag)) & ~flag.value)


@replaces_method(Flag, "__contains__")
def _contains(flag, other):
    return flag.value & other.value == other.value


@replaces_method(Flag, "__bool__")
def _bool(flag):
    return flag.value != 0


@replaces_method(Flag, "__len__")
def _len(flag):
    return flag.value.bit_count()


@replaces_method(Flag, "__iter__")
def _iter(flag):
    return (member for member in type(flag) if member in flag)
