"""Applies in CPython a function that is linear in one array, or its transpose.

A cached program imports this module, so SciPy is imported late.
"""

from importlib import import_module
from typing import Any

import numpy as np


def apply(name: str, place: int, data: Any, /, *others: Any, **options: Any) -> Any:
    """`data` goes before the argument at `place`."""
    module, _, function = name.rpartition(".")
    arguments = *others[:place], data, *others[place:]
    result = getattr(import_module(module), function)(*arguments, **options)
    return result.copy() if isinstance(result, np.ndarray) else result


def change(name: str, place: int, zero: Any, tangent: Any, /, *others: Any, **options: Any) -> Any:
    """The change of the result. A constant that pads the data adds the same to every result."""
    at_zero = apply(name, place, zero.copy(), *others, **options)
    return apply(name, place, tangent, *others, **options) - at_zero


def transposed(name: str, place: int, zero: Any, seed: Any, /, *others: Any, **options: Any) -> Any:
    """The cotangent of the data, from the response to each of its elements."""
    at_zero, slope = apply(name, place, zero.copy(), *others, **options), np.zeros_like(zero)
    for index in np.ndindex(zero.shape):
        for unit in (1, 1j) if np.iscomplexobj(zero) else (1,):
            impulse = np.zeros_like(zero)
            impulse[index] = unit
            response = apply(name, place, impulse, *others, **options) - at_zero
            slope[index] += unit * np.vdot(response, seed).real
    return slope
