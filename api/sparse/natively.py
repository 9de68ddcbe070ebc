"""Compiles one of this package's own loops, unless CPython would finish it sooner."""

from collections.abc import Callable
from typing import TypeVar

from ...frontend.transforms import Transform
from ..dispatch import apply_transform

_Function = TypeVar("_Function", bound=Callable[..., object])

_FEWEST_STEPS = 5000


def for_steps(function: _Function, steps: int) -> _Function:
    return function if steps < _FEWEST_STEPS else apply_transform(Transform("jit"), function)
