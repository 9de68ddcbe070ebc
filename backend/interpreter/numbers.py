"""How numbers are held: floats as NumPy scalars of their width, `i1` as bool, others as int.

A signless integer is kept in its signed range, and a `bf16` in a `float32`.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from xdsl.dialects.builtin import AnyFloat, ComplexType, DenseIntOrFPElementsAttr
from xdsl.ir import Attribute

from ...dialects.half_floats import HALF_FORMATS
from ...dialects.numbers import as_signed, is_half, width_of
from ..half_floats import round_to_half
from ..plain import dtype_of, is_unsigned


def float_class(type: Attribute) -> Callable[[Any], Any]:
    scalar = dtype_of(type).type
    if is_half(type):
        return lambda x: scalar(round_to_half(x, HALF_FORMATS[type.name]))
    return scalar


def _complex_class(type: ComplexType[Any]) -> Callable[[Any], Any]:
    """It takes a number, or the tuple of its parts."""
    whole, part = dtype_of(type), dtype_of(type.element_type)
    return lambda z: np.array(z, part).view(whole)[0] if isinstance(z, tuple) else whole.type(z)


def converter(type: Attribute) -> Callable[[Any], Any]:
    """Makes a value of a number type: it rounds a float, and wraps an integer."""
    if isinstance(type, AnyFloat):
        return float_class(type)
    if isinstance(type, ComplexType):
        return _complex_class(type)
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


def struct_dtype(types: Iterable[Attribute]) -> np.dtype[Any]:
    """That of a C struct of these words."""
    return np.dtype([("", dtype_of(type)) for type in types], align=True)


def from_memory(type: Attribute, number: Any) -> Any:
    """A value of a number type, from the NumPy scalar that C's memory holds."""
    return converter(type)(number if isinstance(type, AnyFloat) else int(number))
