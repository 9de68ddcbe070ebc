"""The type in which compiled code holds what CPython gives it.

Numbers, strings, arrays, tuples, and new lists of one type of item are copied. Everything else is
`Opaque`, so that a change to it reaches whoever else holds it.
"""

import enum
import sys
from collections.abc import Sequence
from types import EllipsisType, FunctionType, ModuleType, NoneType, NotImplementedType
from typing import Any

import numpy as np

from .callbacks import Known
from .classes import LONGEST_TUPLE
from .types import (
    DTYPES,
    NEVER,
    NONE,
    STR,
    WEAK_SCALARS,
    Array,
    Enum,
    List,
    Opaque,
    Scalar,
    Static,
    Tuple,
    Type,
)

BY_CLASS: dict[type, Type] = {
    **WEAK_SCALARS,
    **{dtype.type: Scalar(dtype) for dtype in DTYPES},
    str: STR,
    np.str_: STR,
    NoneType: NONE,
}
"""The classes whose instances all have one type, save for an `int` past 64 bits."""

_UNIQUE = type | ModuleType | np.dtype | np.ufunc | EllipsisType | NotImplementedType
_DEEPEST = 8


def fits_word(number: int) -> bool:
    return -(2**63) <= number < 2**63


def type_of_item(holder: Sequence[Any], at: int, is_shared: bool = False, depth: int = 0) -> Type:
    """The type of `holder[at]`. It is given so, since any other reference to it must be seen."""
    is_shared |= sys.getrefcount(holder[at]) > 2
    cls = type(value := holder[at])
    if cls in BY_CLASS and (cls is not int or fits_word(value)):
        return BY_CLASS[cls]
    if cls is np.ndarray and value.dtype in DTYPES:
        is_shared |= value.base is not None and sys.getrefcount(value.base) > 2
        return Array(value.dtype, value.ndim, read_only=is_shared)
    if cls is Known:
        return Static(value.value)
    if isinstance(value, enum.Enum):
        return Enum(type(value))
    is_named = cls is FunctionType and "<" not in value.__qualname__
    if isinstance(value, _UNIQUE) or is_named or cls is object:
        return Static(value)
    if depth < _DEEPEST and (cls is tuple or (cls is list and not is_shared)):
        items = [type_of_item(value, k, is_shared, depth + 1) for k in range(len(value))]
        if cls is tuple and len(items) <= LONGEST_TUPLE:
            return Tuple(tuple(items))
        if len(set(items)) <= 1:
            return List(next(iter(items), NEVER), frozen=cls is tuple)
    return Opaque(cls, value)
