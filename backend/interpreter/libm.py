"""Calls C functions on numbers: those behind `math` ops, and those that a module declares."""

import ctypes
import ctypes.util
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from xdsl.dialects.builtin import AnyFloat
from xdsl.ir import Attribute

from ...dialects.numbers import width_of
from ..plain import dtype_of
from .numbers import converter, float_class

_SUFFIXES = {32: "f", 64: "", 80: "l"}


class _LongDouble(ctypes.c_longdouble):
    """A subclass, because ctypes rounds the class itself to a Python float."""

    @classmethod
    def from_param(cls, value: Any) -> "_LongDouble":  # pyright: ignore[reportIncompatibleMethodOverride]
        return cls.from_buffer_copy(np.longdouble(value).tobytes())


@cache
def _process() -> ctypes.CDLL:
    process = ctypes.CDLL(None)
    return process if hasattr(process, "erfc") else ctypes.CDLL(ctypes.util.find_library("m"))


def _c_type(type: Attribute) -> Any:
    if isinstance(type, AnyFloat) and float_class(type) is np.longdouble:
        return _LongDouble
    return np.ctypeslib.as_ctypes_type(dtype_of(type))


def c_function(
    name: str, inputs: Sequence[Attribute], output: Attribute | None
) -> Callable[..., Any] | None:
    """The function `name` of this process, if there is one."""
    result = None if output is None else _c_type(output)
    try:
        function = ctypes.CFUNCTYPE(result, *map(_c_type, inputs))((name, _process()))
    except AttributeError:
        return None
    if output is None:
        return function
    if result is _LongDouble:
        return lambda *operands: np.frombuffer(bytes(function(*operands)), np.longdouble)[0]
    convert = converter(output)
    return lambda *operands: convert(function(*operands))


@cache
def math_function(name: str, type: Attribute, arity: int = 1) -> Callable[..., Any]:
    """The version of a `<math.h>` function for a float type."""
    float_class(type)
    function = c_function(name + _SUFFIXES[width_of(type)], [type] * arity, type)
    assert function is not None, f"the C library lacks {name}"
    return function
