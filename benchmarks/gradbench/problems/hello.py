"""The square and its slope, which test the protocol."""

import tanoak

from . import Function


def square(x: float) -> float:
    return x * x


def read(x: float) -> tuple[float]:
    return (x,)


FUNCTIONS = {
    "square": Function(tanoak.jit(square), read),
    "double": Function(tanoak.grad(square), read),
}
