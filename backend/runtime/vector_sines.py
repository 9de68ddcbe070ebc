"""Sines and cosines of whole vectors, which LLVM calls in the loops that it vectorises.

With x = r + n * pi, sin(x) is sin(r) or its negation. A cosine takes n halfway between integers.
Reducing a large x takes a table, so a vector that holds one goes to libm lane by lane.
"""

import math
from fractions import Fraction
from functools import cache

from ..assembler import Code, Routine, Value, mangle, routine
from .vector_math import FORMATS, fma, interpolate, polynomial

_PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494459")

_PLANS = {"float": (11, 5), "double": (20, 9)}
"""The bits of the largest n, and the terms of the polynomial."""


def _parts_of_pi(bits: int) -> list[float]:
    """All but the last have so few bits that their products with n are exact."""
    parts, rest = [], _PI
    for _ in range(3):
        unit = Fraction(2) ** (math.frexp(rest)[1] - bits)
        parts.append(float(round(rest / unit) * unit))
        rest -= Fraction(parts[-1])
    return [*parts, float(rest)]


def _sine(x: Value, element: str, lanes: int, is_cosine: bool) -> Value:
    format, (reach, terms) = FORMATS[element], _PLANS[element]
    integers, size = f"<{lanes} x {format.integer}>", x.intrinsic("fabs")
    rounder = x.like(1.5 * 2**format.fraction_bits)
    shifted = fma(size, 1 / math.pi, 0.5 * is_cosine) + rounder
    n, r = shifted - rounder - 0.5 * is_cosine, size
    for part in _parts_of_pi(format.fraction_bits - reach):
        r = fma(n, -part, r)
    series = [Fraction((-1) ** (k + 1), math.factorial(2 * k + 3)) for k in range(16)]
    sine = fma(r * r * r, polynomial(r * r, interpolate(series, 0, 2.4675, terms)), r)
    sine = sine.intrinsic("minnum", 1.0).intrinsic("maxnum", -1.0)  # Rounding may pass either.
    sign = shifted.cast("bitcast", integers) << int(format.integer[1:]) - 1
    if not is_cosine:
        sign = sign.binary("xor", x.cast("bitcast", integers) - size.cast("bitcast", integers))
    return sine.cast("bitcast", integers).binary("xor", sign).cast("bitcast", x.type)


@cache
def vector_form(op_name: str, element: str, vector_bytes: int) -> tuple[Routine, int] | None:
    """The routine that may stand for an op under fast math, and its lanes, if there is one."""
    function = op_name.removeprefix("math.")
    if function not in ("sin", "cos") or element not in _PLANS:
        return None
    lanes = 8 * vector_bytes // int(FORMATS[element].integer[1:])
    type = f"<{lanes} x {element}>"

    def write(code: Code, x: Value) -> Value:
        limit = x.like(2.0 ** _PLANS[element][0])
        large = code.value(f"<{lanes} x i1>", f"fcmp ugt {x.intrinsic('fabs')}, {limit.name}")
        with code.when(large.cast("bitcast", f"i{lanes}").differs(0), rarely=True):
            code.return_(x.intrinsic(function))
        return _sine(x, element, lanes, function == "cos")

    name = f"{function}.{mangle(type)}"
    return routine(f"{type} -> {type}", name, "memory(none)", name)(write), lanes
