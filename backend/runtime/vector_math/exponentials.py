"""`exp` and the functions that are made from it.

With x = n * ln(2) + r, where n is an integer and r is small, exp(x) is 2 ** n * exp(r).
"""

import math
from math import factorial
from typing import NamedTuple

from ...assembler import Value
from .floats import (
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

_REACH = 0.3467
"""A little over the largest r."""

_exp_tail = series(lambda k: (1, factorial(k + 2)))
EXP_TAIL = Polynomial(_exp_tail, -_REACH, _REACH, 5, 10)
"""(exp(r) - 1 - r) / r ** 2."""
_EXP2_SLOPE = Polynomial(
    lambda r: (1 + r * decimal(LN2) * _exp_tail(r * decimal(LN2))) * decimal(LN2), -0.5, 0.5, 6, 11
)
"""(2 ** r - 1) / r."""
_COSH_TAIL = Polynomial(series(lambda k: (1, factorial(2 * k + 2))), 0, _REACH**2, 3, 6)
_SINH_TAIL = Polynomial(series(lambda k: (1, factorial(2 * k + 3))), 0, _REACH**2, 3, 5)


class Reduced(NamedTuple):
    """An argument as n * ln(2) + r."""

    n: Value
    """An integer."""
    r: Value
    parts: Pair
    """r with more digits. The first part is exact."""


def nearest_integer(shifted: Value) -> tuple[Value, Value]:
    """From a sum with the format's rounder, the other term as a float and as an integer."""
    rounder = shifted.like(format_of(shifted).rounder)
    return shifted - rounder, bits_of(shifted) - bits_of(rounder)


def reduce(x: Value) -> Reduced:
    whole, n = nearest_integer(fma(x, float(1 / LN2), format_of(x).rounder))
    high, low = format_of(x).ln2
    exact = fma(whole, -high, x)
    return Reduced(n, fma(whole, -low, exact), Pair(exact, whole * -low))


def power_of_two(n: Value, like: Value) -> Value:
    format = format_of(like)
    return (n + format.bias << format.fraction_bits).cast("bitcast", like.type)


def at_most(x: Value, limit: float) -> Value:
    """NaN stays NaN."""
    return (x > limit).select(x.like(limit), x)


def clamp(x: Value, low: float, high: float) -> Value:
    x = at_most(x, high)
    return (x < low).select(x.like(low), x)


def _doublings(x: Value) -> int:
    """A power of two beyond both ends of the format's range."""
    return format_of(x).bias + format_of(x).fraction_bits + 2


def _scaled_once(e: Value, n: Value) -> Value:
    """2 ** n * (1 + e)."""
    power = power_of_two(n, e)
    return fma(e, power, power)


def _scaled(e: Value, n: Value) -> Value:
    """The same in two steps, which reach the subnormals and infinity."""
    half = n >> 1
    return _scaled_once(e, half) * power_of_two(n - half, e)


def is_moderate(x: Value) -> Value:
    """Whether exp(x) and exp(-x) are well within the normal floats."""
    return magnitude(x) < (format_of(x).bias - 3) * math.log(2)


def exp(x: Value, is_ordinary: bool = False) -> Value:
    reach = _doublings(x) * math.log(2)
    n, r, _ = reduce(x if is_ordinary else clamp(x, -reach, reach))
    e = fma(r * r, EXP_TAIL(r), r)
    return _scaled_once(e, n) if is_ordinary else _scaled(e, n)


def exp2(x: Value) -> Value:
    x = clamp(x, -_doublings(x), _doublings(x))
    whole, n = nearest_integer(x + format_of(x).rounder)
    r = x - whole
    return _scaled(r * _EXP2_SLOPE(r), n)


def _half_expm1(x: Value) -> Pair:
    """Halved, so that 2 ** n may be just out of range."""
    n, r, (exact, rest) = reduce(x)
    half = power_of_two(n - 1, x)
    return Pair(fma(exact, half, half - 0.5), fma(r * r, EXP_TAIL(r), rest) * half)


def expm1(x: Value) -> Value:
    half = _half_expm1(clamp(x, -40, (format_of(x).bias + 1.25) * math.log(2)))
    return (magnitude(x) < 2.0**-60).select(x, half.rounded() * 2)


def tanh(x: Value) -> Value:
    """With g = expm1(2 * x) / 2, it is g / (g + 1)."""
    size = at_most(magnitude(x), 20)
    grown = _half_expm1(size + size)
    divisor = grown.rounded() + 1
    quotient = grown.over(Pair(divisor, grown.high - (divisor - 1) + grown.low), divisor)
    return quotient.intrinsic("copysign", x)


def quick_tanh(x: Value) -> Value:
    """As `tanh`, with the roundings of its quotient left in."""
    size = at_most(magnitude(x), 20)
    grown = _half_expm1(size + size).rounded()
    return (grown / (grown + 1)).intrinsic("copysign", x)


def _hyperbolic(x: Value, is_sine: bool) -> Guarded:
    """Of the magnitude of x, by the formula for the sum of n * ln(2) and r."""
    size = magnitude(x)
    n, r, (exact, rest) = reduce(size)
    up, down = power_of_two(n - 1, x), power_of_two(~n, x)
    down = -down if is_sine else down
    own, other = Pair.of_sum(up, down), up - down
    square = r * r
    odd, even = fma(r * square, _SINH_TAIL(square), rest), square * _COSH_TAIL(square)
    result = fma(other, exact, own.high) + fma(other, odd, fma(own.high, even, own.low))
    return Guarded(result, is_moderate(x))


def sinh(x: Value) -> Guarded:
    size, holds = _hyperbolic(x, is_sine=True)
    return Guarded(size.intrinsic("copysign", x), holds)


def cosh(x: Value) -> Guarded:
    return _hyperbolic(x, is_sine=False)
