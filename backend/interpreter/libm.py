"""Calls the C functions behind `math` ops."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from xdsl.ir import Attribute

from ...dialects.numbers import width_of
from ..jit import process_address
from ..plain import dtype_of
from .numbers import float_class

_SUFFIXES = {32: "f", 64: "", 80: "l"}


class _LongDouble(ctypes.c_longdouble):
    """A subclass, because ctypes rounds the class itself to a Python float."""

    @classmethod
    def from_param(cls, value: Any) -> "_LongDouble":  # pyright: ignore[reportIncompatibleMethodOverride]
        return cls.from_buffer_copy(np.longdouble(value).tobytes())


def c_type(dtype: np.dtype[Any]) -> Any:
    return _LongDouble if dtype == np.longdouble else np.ctypeslib.as_ctypes_type(dtype)


@cache
def math_function(name: str, type: Attribute, arity: int = 1) -> Callable[..., Any]:
    """The version of a `<math.h>` function for a float type."""
    number, word = float_class(type), c_type(dtype_of(type))
    address = process_address(name + _SUFFIXES[width_of(type)])
    assert address is not None, f"the C library lacks {name}"
    function = ctypes.CFUNCTYPE(word, *[word] * arity)(address)
    if word is _LongDouble:
        return lambda *operands: np.frombuffer(bytes(function(*operands)), np.longdouble)[0]
    return lambda *operands: number(function(*operands))
