"""How numbers are held: floats as NumPy scalars of their width, `i1` as bool, others as int.

A signless integer is kept in its signed range.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from xdsl.dialects.builtin import AnyFloat, DenseIntOrFPElementsAttr
from xdsl.ir import Attribute

from ...dialects.numbers import as_signed, width_of
from ..plain import dtype_of, is_unsigned


def float_class(type: Attribute) -> Callable[[Any], Any]:
    return dtype_of(type).type


def converter(type: Attribute) -> Callable[[Any], Any]:
    """Makes a value of a number type: it rounds a float, and wraps an integer."""
    if isinstance(type, AnyFloat):
        return float_class(type)
    if width_of(type) == 1:
        return lambda x: bool(x & 1)
    if is_unsigned(type):
        return unsigned(type)
    half, mask = 1 << width_of(type) - 1, (1 << width_of(type)) - 1
    return lambda x: ((x + half) & mask) - half


def signed(type: Attribute) -> Callable[[int], int]:
    """Reads an integer's bits as two's complement, in which a true `i1` is -1."""
    if width_of(type) == 1:
        return int.__neg__
    return partial(as_signed, type=type) if is_unsigned(type) else int


def unsigned(type: Attribute) -> Callable[[int], int]:
    return ((1 << width_of(type)) - 1).__and__


def dense_elements(dense: DenseIntOrFPElementsAttr) -> list[Any]:
    return list(map(converter(dense.get_element_type()), dense.iter_values()))
