"""What `particle` and `saddle` share: gradient descent, with either mode at either level."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, TypeVar

import tanoak

from . import Function

TOLERANCE = 1e-5

Mode = Callable[[Callable[..., float]], Callable[..., Any]]
"""From a function to its gradient."""


@dataclass(frozen=True)
class Point:
    x: float
    y: float

    def __add__(self, other: "Point") -> "Point":
        return Point(self.x + other.x, self.y + other.y)

    def __sub__(self, other: "Point") -> "Point":
        return Point(self.x - other.x, self.y - other.y)

    def __mul__(self, scale: float) -> "Point":
        return Point(self.x * scale, self.y * scale)

    def __abs__(self) -> float:
        return math.sqrt(self.x * self.x + self.y * self.y)


X = TypeVar("X", float, Point)


def forward(f: Callable[[X], float]) -> Callable[[X], X]:
    return tanoak.jacobian(f, mode="forward")


def reverse(f: Callable[[X], float]) -> Callable[[X], X]:
    return tanoak.grad(f)


def argmin(mode: Mode, f: Callable[[X], float], x: X) -> X:
    """The rate doubles after ten good steps in a row, and halves after a bad one."""
    gradient = mode(f)
    value, slope, rate, streak = f(x), gradient(x), 1e-5, 0
    while abs(slope) > TOLERANCE:
        if streak == 10:
            rate, streak = 2 * rate, 0
        trial = x - slope * rate
        if abs(trial - x) <= TOLERANCE:
            break
        if (trial_value := f(trial)) < value:
            x, value, slope, streak = trial, trial_value, gradient(trial), streak + 1
        else:
            rate, streak = rate / 2, 0
    return x


def in_every_mode(solve: Callable[..., Any], read: Callable[[dict], tuple]) -> dict[str, Function]:
    """`solve` takes the outer mode and the inner one, whose initials name the function."""
    return {
        outer.__name__[0] + inner.__name__[0]: Function(
            tanoak.jit(partial(solve, outer, inner)), read
        )
        for outer, inner in product((forward, reverse), repeat=2)
    }
