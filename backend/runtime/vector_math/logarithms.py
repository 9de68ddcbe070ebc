"""Logarithms, and the inverse hyperbolic functions.

With x = 2 ** n * (1 + f) and s = f / (2 + f), log(x) is n * ln(2) + 2 * atanh(s).
"""

import math
from collections.abc import Callable
from functools import partial

from ...assembler import Value, shaped_like
from .floats import LN2, LN10, Guarded, Pair, Polynomial, bits_of, fma, format_of, magnitude, series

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


def _log_of_pair(x: Pair) -> Value:
    return _logarithm(partial(_natural, addend=x.low / x.high), x.high, is_ordinary=True)


def _root(square: Pair) -> Pair:
    root = square.high.intrinsic("sqrt")
    return Pair(root, (fma(-root, root, square.high) + square.low) / (root + root))


def _odd(x: Value, of_magnitude: Value) -> Value:
    """The value of an odd function whose slope at zero is 1."""
    is_tiny = magnitude(x) < 2.0 ** -(format_of(x).fraction_bits // 2 + 2)
    return is_tiny.select(x, of_magnitude.intrinsic("copysign", x))


def _can_be_squared(x: Value) -> Value:
    return magnitude(x) < 2.0 ** (format_of(x).bias // 2)


def asinh(x: Value) -> Guarded:
    square, one = Pair.of_product(x, x), x.like(1)
    is_large = square.high > 1
    total = Pair.of_sum(is_large.select(square.high, one), is_large.select(one, square.high))
    root = _root(Pair(total.high, total.low + square.low))
    high, low = Pair.of_sum(root.high, magnitude(x))
    return Guarded(_odd(x, _log_of_pair(Pair(high, low + root.low))), _can_be_squared(x))


def acosh(x: Value) -> Guarded:
    square = Pair.of_product(x, x)
    less = Pair.of_sum(square.high, x.like(-1))
    root = _root(Pair.of_sum(less.high, less.low + square.low))
    high, low = Pair.of_sum(x, root.high)
    return Guarded(_log_of_pair(Pair(high, low + root.low)), (x > 1) & _can_be_squared(x))


def atanh(x: Value) -> Guarded:
    size = magnitude(x)
    above, below = Pair.of_sum(x.like(1), size), Pair.of_sum(x.like(1), -size)
    inverse = x.like(1) / below.high
    ratio = above.high * inverse
    log = _log_of_pair(Pair(ratio, above.remainder(ratio, below) * inverse))
    return Guarded(_odd(x, log * 0.5), size < 1)
