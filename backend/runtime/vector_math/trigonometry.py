"""The circular functions and their inverses.

With x = n * pi / 2 + r, a sine or a cosine of x is one of r, perhaps negated. Reducing a huge x
takes a table, so that is left to libm.
"""

from math import comb, factorial

from ...assembler import Value
from .floats import (
    PI,
    Guarded,
    Pair,
    Polynomial,
    bits_of,
    fma,
    format_of,
    magnitude,
    series,
    with_sign_flipped,
)

_LARGEST_ANGLE = {32: 2.0**15, 64: 2.0**30}
_REACH = 0.79
"""A little over the largest r."""
_LARGEST_TANGENT = 0.55
"""The arctangent of a larger one is found from pi / 4."""

_SINE_TAIL = Polynomial(series(lambda k: (-((-1) ** k), factorial(2 * k + 3))), 0, _REACH**2, 4, 7)
_COSINE_TAIL = Polynomial(series(lambda k: ((-1) ** k, factorial(2 * k + 4))), 0, _REACH**2, 3, 6)
_ARCTANGENT_TAIL = Polynomial(
    series(lambda k: (-((-1) ** k), 2 * k + 3)), 0, _LARGEST_TANGENT**2, 6, 13
)
_ARCSINE_TAIL = Polynomial(
    series(lambda k: (comb(2 * k + 2, k + 1), 4 ** (k + 1) * (2 * k + 3))),
    0,
    0.25,
    7,
    13,
)


def _reduce(x: Value, is_precise: bool = False) -> tuple[Value, Pair, Value]:
    """For the magnitude of x: an integer that ends as n does, r, and whether r is right."""
    format, size = format_of(x), magnitude(x)
    shifted = fma(size, float(2 / PI), format.rounder)
    n, (first, second, third) = shifted - format.rounder, format.parts(-PI / 2, 3)
    exact = fma(n, first, size)
    if is_precise:
        product = Pair.of_product(n, second)
        near = Pair.of_sum(exact, product.high)
        r = Pair.of_sum(near.high, near.low + fma(n, third, product.low))
    else:
        r = Pair(fma(n, third, fma(n, second, exact)), x.like(0))
    return bits_of(shifted), r, ~(size > _LARGEST_ANGLE[format.bits])


def _sine(quarters: Value, r: Value) -> Value:
    """Of r and a number of quarter turns."""
    square = r * r
    sine = fma(r * square, _SINE_TAIL(square), r)
    cosine = fma(square, fma(square, _COSINE_TAIL(square), -0.5), 1)
    chosen = (quarters & 1).equals(0).select(sine, cosine)
    return with_sign_flipped(chosen, quarters << format_of(r).bits - 2)


def sin(x: Value) -> Guarded:
    quarters, r, holds = _reduce(x)
    return Guarded(with_sign_flipped(_sine(quarters, r.high), bits_of(x)), holds)


def cos(x: Value) -> Guarded:
    quarters, r, holds = _reduce(x)
    return Guarded(_sine(quarters + 1, r.high), holds)


def tan(x: Value) -> Guarded:
    quarters, (r, rest), holds = _reduce(x, is_precise=True)
    square, half = r * r, r * -0.5
    head = fma(r, half, 1)
    tail = fma(square * square, _COSINE_TAIL(square), fma(r, half, x.like(1) - head))
    cosine = Pair(head, fma(-r, rest, tail))
    sine = Pair(r, fma(r * square, _SINE_TAIL(square), rest * head))
    is_even = (quarters & 1).equals(0)
    numerator = Pair(*map(is_even.select, sine, cosine))
    divisor = Pair(*map(is_even.select, cosine, sine))
    result = numerator.over(divisor, divisor.rounded())
    signs = bits_of(x).binary("xor", quarters << format_of(x).bits - 1)
    return Guarded(with_sign_flipped(result, signs), holds)


def atan2(y: Value, x: Value) -> Guarded:
    """A number of eighths of a turn, plus the arctangent of a small q."""
    rise, run = magnitude(y), magnitude(x)
    is_steep, is_left = rise > run, bits_of(x) < 0
    small, large = is_steep.select(run, rise), is_steep.select(rise, run)
    is_wide = small > large * _LARGEST_TANGENT
    q = is_wide.select(small - large, small) / is_wide.select(small + large, large)
    eighths = is_wide.select(x.like(1), is_steep.select(x.like(2), 0))
    eighths = is_left.select(x.like(4) - eighths, eighths)
    q = is_steep.binary("xor", is_left).select(-q, q)
    square, (high, low) = q * q, format_of(x).parts(PI / 4)
    angle = fma(eighths, high, q + fma(q * square, _ARCTANGENT_TAIL(square), eighths * low))
    limit = 2.0 ** (format_of(x).bias - 2)
    return Guarded(angle.intrinsic("copysign", y), (large > 1 / limit) & (large < limit))


def atan(x: Value) -> Guarded:
    return atan2(x, x.like(1))


def _arcsine(x: Value) -> tuple[Value, Pair]:
    """Whether x is near 0, and the arcsine of its magnitude if so, or else half the arccosine."""
    size = magnitude(x)
    is_central = size < 0.5
    square = is_central.select(x * x, fma(size, -0.5, 0.5))
    sine = is_central.select(size, square.intrinsic("sqrt"))
    return is_central, Pair(sine, sine * square * _ARCSINE_TAIL(square))


def _turned(quarters: Value, factor: Value, angle: Pair) -> Value:
    """quarters * pi / 2 + factor * angle."""
    high, low = format_of(factor).parts(PI / 2)
    head = Pair.of_sum(quarters * high, factor * angle.high)
    return head.high + fma(factor, angle.low, fma(quarters, low, head.low))


def asin(x: Value) -> Value:
    is_central, angle = _arcsine(x)
    quarters, factor = is_central.select(x.like(0), 1), is_central.select(x.like(1), -2)
    return _turned(quarters, factor, angle).intrinsic("copysign", x)


def acos(x: Value) -> Value:
    is_central, angle = _arcsine(x)
    quarters = is_central.select(x.like(1), (x < 0).select(x.like(2), 0))
    return _turned(quarters, with_sign_flipped(is_central.select(x.like(-1), 2), bits_of(x)), angle)
