"""Plain values: how Python holds the arguments and results of every back end.

float, integer, i1, string    float, int, bool, str
complex                       complex
tuple                         list
struct                        dict, by field name
algebraic data                {"Constructor": [field, ...]}
tensor or memref of numbers   NumPy array; a memref's is written in place
other tensor or memref        nested lists
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import (
    AnyFloat,
    BFloat16Type,
    ComplexType,
    Float16Type,
    Float32Type,
    Float64Type,
    Float80Type,
    IntegerType,
    Signedness,
)
from xdsl.ir import Attribute

from ..dialects.half_floats import HALF_FORMATS
from ..dialects.leaves import UnsupportedType
from ..dialects.numbers import is_half, is_number, width_of
from ..dialects.symbols import Symbols
from ..dialects.types import per_type
from .half_floats import round_to_half

_FLOATS: dict[type[Attribute], type[np.floating[Any]]] = {
    Float16Type: np.float16,
    BFloat16Type: np.float32,  # NumPy has no such type.
    Float32Type: np.float32,
    Float64Type: np.float64,
}
if np.finfo(np.longdouble).nmant == 63:
    _FLOATS[Float80Type] = np.longdouble


def is_unsigned(type: Attribute) -> bool:
    return isinstance(type, IntegerType) and type.signedness.data == Signedness.UNSIGNED


def dtype_of(element: Attribute) -> np.dtype[Any]:
    """The NumPy type of an array with these elements; `object` for all but machine numbers."""
    if isinstance(element, AnyFloat):
        if type(element) not in _FLOATS:
            raise UnsupportedType(f"values of type {element} cannot be compiled")
        return np.dtype(_FLOATS[type(element)])
    if isinstance(element, ComplexType):
        if not isinstance(part := element.element_type, AnyFloat) or is_half(part):
            raise UnsupportedType(f"values of type {element} cannot be compiled")
        return np.promote_types(dtype_of(part), np.complex64)
    width = width_of(element)
    if not is_number(element) or width > 64:
        return np.dtype(object)
    if width == 1:
        return np.dtype(bool)
    size = next(size for size in (8, 16, 32, 64) if size >= width)
    return np.dtype(f"uint{size}" if is_unsigned(element) else f"int{size}")


def plain_array(numbers: Any, element: Attribute) -> np.ndarray[Any, Any]:
    """An array with these elements. One that has them already is not copied."""
    if is_half(element):
        numbers = round_to_half(np.asarray(numbers), HALF_FORMATS[element.name])
    return np.asarray(numbers, dtype_of(element))


class Members:
    """The parts of structs and data types, for walks that ask once per value."""

    def __init__(self, symbols: Symbols) -> None:
        self.fields: Callable[[Attribute], Sequence[tuple[str, Attribute]]] = per_type(
            lambda type: [(field.label.data, field.type) for field in symbols.fields(type)]
        )
        self.constructors: Callable[[Attribute], dict[str, list[Attribute]]] = per_type(
            lambda type: {each.label.data: each.types for each in symbols.constructors(type)}
        )
