"""Logarithms.

With x = 2 ** n * (1 + f) and s = f / (2 + f), log(x) is n * ln(2) + 2 * atanh(s).
"""

import math
from collections.abc import Callable
from functools import partial

from ...assembler import Value, shaped_like
from .floats import LN2, LN10, Pair, Polynomial, bits_of, fma, format_of, series

LARGEST_SQUARE = 0.02944
"""Of s."""

_ATANH_TAIL = Polynomial(series(lambda k: (2, 2 * k + 3)), 0, LARGEST_SQUARE, 3, 7)


def is_normal(x: Value) -> Value:
    """Whether x is positive, finite and not subnormal."""
    return (x > 2.0 ** (1 - format_of(x).bias)) & (x < math.inf)


def exponent_and_fraction(x: Value, is_ordinary: bool = False) -> tuple[Value, Value]:
    """n and f, both floats, for a positive x. 1 + f is within a factor of sqrt(2) of 1."""
    digits = format_of(x).fraction_bits
    if not is_ordinary:
        is_subnormal = x < 2.0 ** (1 - format_of(x).bias)
        n, f = exponent_and_fraction(is_subnormal.select(x * 2.0**digits, x), is_ordinary=True)
        return is_subnormal.select(n - digits, n), f
    bits = bits_of(x)
    above = bits - bits_of(x.like(math.sqrt(0.5)))
    n = (above >> digits).cast("trunc", shaped_like(x.type, "i32")).cast("sitofp", x.type)
    return n, (bits - (above & -(1 << digits))).cast("bitcast", x.type) - 1


def _logarithm(combine: Callable[..., Value], x: Value, is_ordinary: bool = False) -> Value:
    """`combine` takes n, f, s and t, where log(1 + f) is f + s * t."""
    n, f = exponent_and_fraction(x, is_ordinary)
    s = f / (f + 2)
    square = s * s
    result = combine(n, f, s, fma(square, _ATANH_TAIL(square), -f))
    if is_ordinary:
        return result
    special = x.equals(0).select(x.like(-math.inf), (x > 0).select(x, math.nan))
    return ((x > 0) & (x < math.inf)).select(result, special)


def _natural(n: Value, f: Value, s: Value, t: Value, addend: Value | None = None) -> Value:
    high, low = format_of(f).ln2
    return fma(n, high, f + fma(s, t, n * low if addend is None else fma(n, low, addend)))


def _binary(n: Value, f: Value, s: Value, t: Value) -> Value:
    high, low = format_of(f).parts(1 / LN2)
    return n + fma(f, high, fma(s * high, t, f * low))


def _decimal(n: Value, f: Value, s: Value, t: Value) -> Value:
    high, low = format_of(f).parts(1 / LN10)
    whole = Pair(*map(f.like, format_of(f).parts(LN2 / LN10))).times(n)
    return whole.high + fma(f, high, fma(s * high, t, fma(f, low, whole.low)))


log, log2, log10 = (partial(_logarithm, each) for each in (_natural, _binary, _decimal))


def log1p(x: Value, is_ordinary: bool = False) -> Value:
    rounded = x + 1
    combine = partial(_natural, addend=(x - (rounded - 1)) / rounded)
    return rounded.equals(1).select(x, _logarithm(combine, rounded, is_ordinary))
