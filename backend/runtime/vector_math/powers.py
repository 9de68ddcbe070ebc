"""Powers: by products for a small constant exponent, and otherwise as exp(y * log(x)).

Both keep twice the digits until the last step, so a power that a float can hold comes out exact.
"""

import math
from fractions import Fraction

from ...assembler import Value, shaped_like
from . import exponentials, logarithms
from .floats import (
    FORMATS,
    LN2,
    Guarded,
    Pair,
    Polynomial,
    bits_of,
    decimal,
    fma,
    format_of,
    magnitude,
    series,
)

_LARGEST_CONSTANT = 32

_ATANH_TAIL = Polynomial(series(lambda k: (2, 2 * k + 5)), 0, logarithms.LARGEST_SQUARE, 4, 8)
"""What follows the first two terms."""
_atanh_over_s = series(lambda k: (1, 2 * k + 1))
_SHORT_LOG2 = Polynomial(
    lambda square: 2 * _atanh_over_s(square) / decimal(LN2), 0, logarithms.LARGEST_SQUARE, 0, 5
)
_SHORT_EXP2 = Polynomial(lambda r: (r * decimal(LN2)).exp(), -0.5, 0.5, 0, 8)


def constant_power(x: Value, exponent: float) -> Value | None:
    """None unless the exponent is a small multiple of a half."""
    is_small = abs(exponent) <= _LARGEST_CONSTANT and float(2 * exponent).is_integer()
    if not (is_small and x.type in FORMATS and x.code.unit.target.has_fma):
        return None
    count, has_root = int(abs(exponent)), exponent % 1 != 0
    if has_root:  # Unlike a square root, a power ignores the sign of a zero or an infinity.
        x = x.equals(-math.inf).select(x.like(math.inf), x + 0)
    if count == 0:
        root = x.intrinsic("sqrt") if has_root else x.like(1)
        return x.like(1) / root if exponent < 0 else root
    if exponent in (1, 2, -1):
        return x if exponent == 1 else x * x if exponent == 2 else x.like(1) / x
    base = Pair(x, x.like(0)) if exponent > 0 else _reciprocal(x)
    result = base
    for digit in f"{count:b}"[1:]:
        result = result.times(result)
        result = result.times(base) if digit == "1" else result
    if has_root:
        root = x.intrinsic("sqrt")
        result = result.times(root if exponent > 0 else _reciprocal(root))
    # The second part is NaN if the first is infinite, and may take the sign from a zero.
    return (magnitude(result.low) < magnitude(result.high)).select(result.rounded(), result.high)


def _reciprocal(x: Value) -> Pair:
    inverse = x.like(1) / x
    return Pair(inverse, fma(-inverse, x, 1) * inverse)


def cbrt(x: Value) -> Value:
    """A step of Newton's method from exp(log(x) / 3). A tiny x is scaled up first."""
    scale = 2.0 ** format_of(x).fraction_bits
    is_tiny = magnitude(x) < 1 / scale
    size = is_tiny.select(magnitude(x) * scale**3, magnitude(x))
    guess = exponentials.exp(logarithms.log(size, is_ordinary=True) * (1 / 3), is_ordinary=True)
    square = Pair.of_product(guess, guess)
    root = guess + Pair(size, x.like(-0.0)).remainder(guess, square) / (square.high * 3)
    root = is_tiny.select(root * (1 / scale), root)
    return logarithms.is_normal(size).select(root.intrinsic("copysign", x), x)


def power(x: Value, y: Value) -> Guarded:
    size, holds = (_single_power if format_of(x).bits == 32 else _double_power)(magnitude(x), y)
    is_zero = x.equals(0) & (y > 0)
    size = is_zero.select(x.like(0), size)
    is_whole, half = y.intrinsic("trunc").equals(y), y * 0.5
    is_odd = is_whole & half.intrinsic("trunc").differs(half)
    is_ordinary = holds & logarithms.is_normal(magnitude(x)) & ((x > 0) | is_whole)
    return Guarded((is_odd & (bits_of(x) < 0)).select(-size, size), is_ordinary | is_zero)


def _single_power(x: Value, y: Value) -> Guarded:
    """As 2 ** (y * log2(x)) in `f64`, with polynomials that are just long enough."""
    parts = *logarithms.exponent_and_fraction(x, is_ordinary=True), y
    n, f, wide_y = (each.cast("fpext", shaped_like(x.type, "double")) for each in parts)
    s = f / (f + 2)
    exponent = exponentials.clamp(fma(s, _SHORT_LOG2(s * s), n) * wide_y, -200, 200)
    whole, doublings = exponentials.nearest_integer(exponent + format_of(s).rounder)
    result = _SHORT_EXP2(exponent - whole) * exponentials.power_of_two(doublings, s)
    return Guarded(result.cast("fptrunc", x.type), magnitude(y) < math.inf)


def _double_power(x: Value, y: Value) -> Guarded:
    exponent = _precise_log(x).times(y)
    n, _, (exact, rest) = exponentials.reduce(exponent.high)
    rest += exponent.low
    r, head = exact + rest, Pair.of_sum(x.like(1), exact)
    result = head.high + fma(r * r, exponentials.EXP_TAIL(r), head.low + rest)
    return Guarded(result * exponentials.power_of_two(n, x), magnitude(exponent.high) < 700)


def _precise_log(x: Value) -> Pair:
    """n * ln(2) + 2 * s + 2 / 3 * s ** 3 + ..., as in `logarithms`."""
    format = format_of(x)
    n, f = logarithms.exponent_and_fraction(x, is_ordinary=True)
    divisor = Pair.of_sum(x.like(2), f)
    inverse = x.like(1) / divisor.high
    s = f * inverse
    s_rest = Pair(f, x.like(-0.0)).remainder(s, divisor) * inverse
    square = Pair.of_product(s, s)
    cube = square.times(s)
    second = cube.times(Pair(*map(x.like, format.parts(Fraction(2, 3)))))
    later = cube.high * square.high * _ATANH_TAIL(square.high)
    first_sum = Pair.of_sum(n * format.ln2[0], s + s)
    second_sum = Pair.of_sum(first_sum.high, second.high)
    slope = fma(square.high, fma(square.high, 2, 2), 2)
    small = fma(s_rest, slope, fma(n, format.ln2[1], second.low + first_sum.low + second_sum.low))
    return Pair.of_sum(second_sum.high, later + small)
