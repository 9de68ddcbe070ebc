"""Widths of number types, and their signed and unsigned readings, for folding and interpreting."""

import operator
from collections.abc import Callable
from typing import Any

from xdsl.dialects.builtin import (
    AnyFloat,
    ComplexType,
    IndexType,
    IntegerType,
    TensorType,
    VectorType,
    f32,
)
from xdsl.ir import Attribute

from .half_floats import HALF_FORMATS

RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}
"""By the last two letters of a comparison's predicate."""


def is_number(type: Attribute) -> bool:
    return isinstance(type, AnyFloat | IntegerType | IndexType)


def is_scalar(type: Attribute) -> bool:
    """Whether `type` is a number that may be complex. NumPy has arrays of these."""
    return is_number(type) or isinstance(type, ComplexType)


def is_half(type: Attribute) -> bool:
    return type.name in HALF_FORMATS


def held_as(type: Attribute) -> Attribute:
    """The type in which core form holds a real number."""
    return f32 if is_half(type) else type


def scalar_of(type: Attribute) -> Attribute:
    """What an elementwise op on `type` works on."""
    return type.element_type if isinstance(type, TensorType | VectorType) else type


def width_of(type: Attribute) -> int:
    """The width of a type in bits. An `index` or a pointer has 64."""
    return type.bitwidth if isinstance(type, AnyFloat | IntegerType) else 64


def as_signed(number: float, type: Attribute) -> int:
    """The low bits of an integer, read as two's complement."""
    half = 1 << (width_of(type) - 1)
    return (int(number) + half) % (2 * half) - half


def as_unsigned(number: float, type: Attribute) -> int:
    return int(number) % (1 << width_of(type))


def compare_integers(predicate: str, a: float, b: float, type: Attribute) -> bool:
    """What `arith.cmpi` gives."""
    read = as_unsigned if predicate[0] == "u" else as_signed
    return RELATIONS[predicate[-2:]](read(a, type), read(b, type))
