"""How a special function is declared. The other files here have the rows, by family."""

from collections.abc import Callable
from types import FunctionType
from typing import NamedTuple

import numpy as np

from ....frontend.registry import builtin


class Special(NamedTuple):
    name: str
    partials: tuple[FunctionType | None, ...]
    outputs: int
    inline: Callable[..., object] | None
    is_ufunc: bool


SPECIALS: dict[str, Special] = {}


def call_special(name, *operands):
    """The function of that name, on numbers or arrays."""


def special(name, *partials, outputs=1, inline=None, is_ufunc=True):
    """Declare a function of `cython_special`, and give what other routines call it by.

    There is a partial per operand, or None if there is no formula. Each takes the operands, and
    then the outputs if it needs them. It gives a slope per output. One that is not holomorphic
    gives a pair: the slopes by the real and by the imaginary part.

    An `inline` formula serves for reals, and for complex numbers too if there are no partials.
    What is no ufunc in SciPy gets no public name here, and its operands must have the right kinds.
    """
    SPECIALS[name] = Special(name, partials, outputs, inline, is_ufunc)
    stub = FunctionType(call_special.__code__, globals(), name)
    keys = [stub, f"scipy.special.{name}"] if is_ufunc else [stub]
    builtin(*keys)(
        lambda b, *operands, **keywords: b.call(
            call_special, b.literal(name), *operands, **keywords
        )
    )
    return stub


def tangent(slope, d):
    if isinstance(slope, tuple):
        return slope[0] * d.real + slope[1] * d.imag
    return slope * d


def cotangent(slope, seed, operand):
    if isinstance(slope, tuple):
        return complex((np.conj(slope[0]) * seed).real, (np.conj(slope[1]) * seed).real)
    product = np.conj(slope) * seed
    return product if isinstance(operand, complex) else product.real
