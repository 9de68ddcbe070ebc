"""Branch-free approximations of elementary functions, which LLVM inlines and vectorises.

They follow the usual plan: reduce the argument by a power of two, evaluate a polynomial, scale
back. Each polynomial interpolates a Taylor series at Chebyshev nodes, in exact arithmetic.
`docs/runtime.md` states their errors.
"""

import math
from collections.abc import Callable, Sequence
from decimal import Context
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from ..assembler import Routine, Value, mangle, routine

_LN2 = Fraction(Context(prec=40).ln(2))


class _Format(NamedTuple):
    integer: str
    fraction_bits: int
    bias: int
    exp_terms: int
    log_terms: int

    @property
    def ln2(self) -> tuple[float, float]:
        """Two parts, the first so short that its product with any exponent is exact."""
        unit = 1 << self.fraction_bits - self.bias.bit_length() - 1
        high = Fraction(round(_LN2 * unit), unit)
        return float(high), float(_LN2 - high)


FORMATS = {"float": _Format("i32", 23, 127, 5, 3), "double": _Format("i64", 52, 1023, 10, 7)}


def interpolate(series: Sequence[Fraction], low: float, high: float, terms: int) -> list[float]:
    """The coefficients, lowest first, of a short polynomial that is near `series` on a range."""
    cosines = (math.cos(math.pi * (n + 0.5) / terms) for n in range(terms))
    nodes = [Fraction(round((low + high + (high - low) * c) * 2**19), 2**20) for c in cosines]
    # It is the remainder of the series by the polynomial that is zero at the nodes.
    divisor = [Fraction(1)]
    for node in nodes:
        divisor = [a - node * b for a, b in zip([0, *divisor], [*divisor, 0], strict=True)]
    remainder = list(series)
    while len(remainder) > terms:
        leading = remainder.pop()
        for position in range(terms):
            remainder[position - terms] -= leading * divisor[position]
    return [float(each) for each in remainder]


def fma(a: Value, b: Value | float, c: Value | float) -> Value:
    return a.intrinsic("fmuladd", b, c)


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """Estrin's scheme, whose chain of dependent operations is short."""
    terms = [x.like(each) for each in coefficients]
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        terms = [fma(high, x, low) for low, high in pairs] + terms[len(terms) & ~1 :]
        x = x * x
    return terms[0]


def _clamp(x: Value, low: float, high: float) -> Value:
    """Limit a float to a range. NaN stays NaN."""
    x = (x > high).select(x.like(high), x)
    return (x < low).select(x.like(low), x)


def _reduce(x: Value, format: _Format) -> tuple[Value, Value]:
    """An integer n and a float e for which exp(x) is 2 ** n * (1 + e)."""
    rounder = x.like(1.5 * 2**format.fraction_bits)  # Adding it leaves an integer in the low bits.
    shifted = fma(x, 1 / math.log(2), rounder)
    n, (high, low) = shifted - rounder, format.ln2
    r = fma(n, -low, fma(n, -high, x))
    series = [Fraction(1, math.factorial(power + 2)) for power in range(18)]
    tail = polynomial(r, interpolate(series, -0.3466, 0.3466, format.exp_terms))
    exponent = shifted.cast("bitcast", format.integer) - rounder.cast("bitcast", format.integer)
    return exponent, fma(r * r, tail, r)


def _power_of_two(biased: Value, like: Value, format: _Format) -> Value:
    return (biased << format.fraction_bits).cast("bitcast", like.type)


def _exp(x: Value, format: _Format) -> Value:
    reach = (format.bias + format.fraction_bits + 2) * math.log(2)
    n, e = _reduce(_clamp(x, -reach, reach), format)
    # Scaling in two steps reaches the subnormals and infinity.
    both = n + 2 * format.bias
    half = both.binary("lshr", 1)
    first, second = (_power_of_two(each, x, format) for each in (half, both - half))
    return fma(e, first, first) * second


def _expm1(x: Value, format: _Format) -> Value:
    n, e = _reduce(_clamp(x, -40, (format.bias + 1.25) * math.log(2)), format)
    half = _power_of_two(n + (format.bias - 1), x, format)
    return (x.intrinsic("fabs") < 2.0**-60).select(x, fma(e, half, half - 0.5) * 2)


def _tanh(x: Value, format: _Format) -> Value:
    size = x.intrinsic("fabs")
    n, e = _reduce((size > 20).select(x.like(20), size) * 2, format)
    power = _power_of_two(n + format.bias, x, format)
    grown = fma(e, power, power - 1)
    return (grown / (grown + 2)).intrinsic("copysign", x)


def _log(x: Value, format: _Format, correction: Value | None = None) -> Value:
    """With x = 2 ** n * (1 + f) and s = f / (2 + f), log(1 + f) is 2 * atanh(s)."""
    is_subnormal = x < 2.0 ** (1 - format.bias)
    bits = is_subnormal.select(x * 2.0**format.fraction_bits, x).cast("bitcast", format.integer)
    above = bits - x.like(math.sqrt(0.5)).cast("bitcast", format.integer)
    n = (above >> format.fraction_bits).resize("i32").cast("sitofp", x.type)
    n -= is_subnormal.select(x.like(format.fraction_bits), 0)
    f = (bits - (above & -(1 << format.fraction_bits))).cast("bitcast", x.type) - 1
    s = f / (f + 2)
    series = [Fraction(2, 2 * power + 3) for power in range(14)]
    tail = s * s * polynomial(s * s, interpolate(series, 0, 0.02944, format.log_terms))
    high, low = format.ln2
    small = fma(n, low, correction) if correction else n * low
    result = fma(n, high, f + fma(s, tail - f, small))
    special = x.equals(0).select(x.like(-math.inf), (x > 0).select(x, math.nan))
    return ((x > 0) & (x < math.inf)).select(result, special)


def _log1p(x: Value, format: _Format) -> Value:
    rounded = x + 1
    return rounded.equals(1).select(x, _log(rounded, format, (x - (rounded - 1)) / rounded))


_FUNCTIONS: dict[str, Callable[[Value, _Format], Value]] = {
    "math.exp": _exp,
    "math.expm1": _expm1,
    "math.log": _log,
    "math.log1p": _log1p,
    "math.tanh": _tanh,
}


@cache
def approximation(op_name: str, type: str) -> Routine | None:
    """The routine that may stand for an op under fast math, if there is one."""
    if op_name not in _FUNCTIONS or type not in FORMATS:
        return None
    define = routine(f"{type} -> {type}", None, "alwaysinline", f"{op_name}.{mangle(type)}")
    return define(lambda code, x: _FUNCTIONS[op_name](x, FORMATS[type]))
