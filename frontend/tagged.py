"""Tagged numbers: how a union such as `int | float` is held, so that it computes without branches.

Such a value is a *tag*, which names its class, and a *payload* in one type for all of its members.
So `total = 0` followed by float additions is a chain of float additions beside a chain of tags,
and the tags are dead code unless something asks for the class.

An int in a float payload is exact below 2**53. Past that it is rounded, as CPython rounds it when
it meets a float, and whatever would need its last digits raises `OverflowError`.
"""

from collections.abc import Iterable
from typing import TypeGuard

import numpy as np

from .types import BOOL, FLOAT, INT, Scalar, Type, Union, members_of

FLOAT32, FLOAT64 = Scalar(np.dtype(np.float32)), Scalar(FLOAT.dtype)
INT64, NUMPY_BOOL = Scalar(INT.dtype), Scalar(BOOL.dtype)

TAGS: dict[Type, int] = {
    BOOL: 0b0000,
    INT: 0b0001,
    FLOAT: 0b0011,
    NUMPY_BOOL: 0b0100,
    INT64: 0b0101,
    FLOAT64: 0b0111,
    FLOAT32: 0b1111,
}
"""They are chosen so that the class of a sum is mostly the bitwise or of its operands' classes."""

FLOAT_BIT, NUMPY_BIT = 0b0010, 0b0100

EXACT_BELOW = 2.0**53
INEXACT = (
    "an int past 2**53 is rounded where it may also be a float, and its last digits are needed "
    "here; make it a float, or keep ints apart from floats and annotate them with int"
)

_PAYLOADS: dict[Scalar, set[Type]] = {
    BOOL: {BOOL, NUMPY_BOOL},
    INT: {BOOL, NUMPY_BOOL, INT, INT64},
    FLOAT: {BOOL, INT, FLOAT, FLOAT64, FLOAT32},
}


def payload_type(type: Type) -> Scalar | None:
    """The type in which a union's members are all held, if it is a tagged number."""
    if not isinstance(type, Union) or not type.members:
        return None
    return next((each for each, held in _PAYLOADS.items() if held.issuperset(type.members)), None)


def is_tagged(type: Type) -> TypeGuard[Union]:
    return payload_type(type) is not None


def numbers_in(types: Iterable[Type]) -> list[Scalar]:
    return [each for each in types if isinstance(each, Scalar)]


def is_number(type: Type) -> bool:
    """Whether it is a scalar, or a union of nothing else."""
    members = members_of(type)
    return bool(members) and len(numbers_in(members)) == len(members)


_KINDS = {"b": 0, "i": 0, "u": 0, "f": 1, "c": 2}


def widest(type: Type) -> Scalar:
    """The member that stands for a union's numbers in a derivative: complex, or else a float."""
    numbers = numbers_in(members_of(type))
    return max(numbers, key=lambda each: (_KINDS[each.kind], each.dtype.itemsize, each.weak))


def is_narrower(number: Scalar, other: Scalar) -> bool:
    """Whether it is an integer beside a float, or a real number beside a complex one."""
    return _KINDS[number.kind] < _KINDS[other.kind]
