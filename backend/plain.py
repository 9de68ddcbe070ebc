"""Plain values: how Python holds the arguments and results of every back end.

float, integer, i1, string    float, int, bool, str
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
    Float32Type,
    Float64Type,
    Float80Type,
    IntegerType,
    Signedness,
)
from xdsl.ir import Attribute

from ..dialects.leaves import UnsupportedType
from ..dialects.numbers import is_number, width_of
from ..dialects.symbols import Symbols
from ..dialects.types import per_type

_FLOATS: dict[type[Attribute], type[np.floating[Any]]] = {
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
    width = width_of(element)
    if not is_number(element) or width > 64:
        return np.dtype(object)
    if width == 1:
        return np.dtype(bool)
    size = next(size for size in (8, 16, 32, 64) if size >= width)
    return np.dtype(f"uint{size}" if is_unsigned(element) else f"int{size}")


class Members:
    """The parts of structs and data types, for walks that ask once per value."""

    def __init__(self, symbols: Symbols) -> None:
        self.fields: Callable[[Attribute], Sequence[tuple[str, Attribute]]] = per_type(
            lambda type: [(field.label.data, field.type) for field in symbols.fields(type)]
        )
        self.constructors: Callable[[Attribute], dict[str, list[Attribute]]] = per_type(
            lambda type: {each.label.data: each.types for each in symbols.constructors(type)}
        )
