"""What the formulas share: float formats, polynomials, and numbers that are held in two parts.

All of it works alike on a scalar and on a vector.
"""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from ...assembler import Value, shaped_like

LN2 = Fraction("0.69314718055994530941723212145817656807550013436025525412068")
LN10 = Fraction("2.30258509299404568401799145468436420760110148862877297603333")
PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494")

_PRECISE = Context(prec=60)


class Format(NamedTuple):
    bits: int
    fraction_bits: int
    bias: int

    @property
    def ln2(self) -> tuple[float, float]:
        """Two parts, the first so short that its product with any exponent is exact."""
        unit = 1 << self.fraction_bits - self.bias.bit_length() - 1
        high = Fraction(round(LN2 * unit), unit)
        return float(high), float(LN2 - high)

    @property
    def rounder(self) -> float:
        """Adding this rounds a float to an integer, which it leaves in the lowest bits."""
        return 1.5 * 2**self.fraction_bits

    def parts(self, number: Fraction, count: int = 2) -> list[float]:
        """Floats of this format, largest first, whose sum is nearest to `number`."""
        code, parts = "f" if self.bits == 32 else "d", []
        for _ in range(count):
            parts += struct.unpack(code, struct.pack(code, float(number)))
            number -= Fraction(parts[-1])
        return parts


FORMATS = {"float": Format(32, 23, 127), "double": Format(64, 52, 1023)}


class Guarded(NamedTuple):
    """The result of a formula that is right only in the lanes where a condition holds."""

    value: Value
    holds: Value


def element_type(x: Value) -> str:
    return x.type.rstrip(">").split()[-1]


def format_of(x: Value) -> Format:
    return FORMATS[element_type(x)]


def bits_of(x: Value) -> Value:
    return x.cast("bitcast", shaped_like(x.type, f"i{format_of(x).bits}"))


def magnitude(x: Value) -> Value:
    return x.intrinsic("fabs")


def with_sign_flipped(x: Value, bits: Value) -> Value:
    """`-x` where the highest of `bits` is set."""
    sign = bits & -(1 << format_of(x).bits - 1)
    return bits_of(x).binary("xor", sign).cast("bitcast", x.type)


def fma(a: Value, b: Value | float, c: Value | float) -> Value:
    return a.intrinsic("fmuladd", b, c)


class Pair(NamedTuple):
    """A number as a sum that has not been rounded. The second part is the smaller."""

    high: Value
    low: Value

    @classmethod
    def of_sum(cls, larger: Value, smaller: Value) -> "Pair":
        total = larger + smaller
        return cls(total, larger - total + smaller)

    @classmethod
    def of_product(cls, a: Value, b: Value | float) -> "Pair":
        product = a * b
        return cls(product, fma(a, b, -product))

    def rounded(self) -> Value:
        return self.high + self.low

    def times(self, factor: "Pair | Value") -> "Pair":
        if isinstance(factor, Value):
            high, low = Pair.of_product(self.high, factor)
            return Pair(high, fma(self.low, factor, low))
        high, low = self.times(factor.high)
        return Pair(high, fma(self.high, factor.low, low))

    def remainder(self, quotient: Value, divisor: "Pair") -> Value:
        """This number less `quotient * divisor`, which is near it."""
        return fma(-quotient, divisor.low, fma(-quotient, divisor.high, self.high) + self.low)

    def over(self, divisor: "Pair", rounded_divisor: Value) -> Value:
        """A quotient, whose roundings a step of Newton's method mends."""
        inverse = rounded_divisor.like(1) / rounded_divisor
        quotient = self.rounded() * inverse
        return fma(self.remainder(quotient, divisor), inverse, quotient)


@dataclass(frozen=True)
class Polynomial:
    """One that interpolates `function` at the Chebyshev nodes of a range."""

    function: Callable[[Decimal], Decimal]
    low: float
    high: float
    f32_terms: int
    f64_terms: int

    def __call__(self, x: Value) -> Value:
        """Estrin's scheme, whose chain of dependent operations is short.

        The constant is added last, so that only one rounding is as large as the result's.
        """
        count = self.f32_terms if format_of(x).bits == 32 else self.f64_terms
        constant, *terms = map(x.like, _coefficients(self, count))
        power = x
        while len(terms) > 1:
            pairs = zip(terms[::2], terms[1::2], strict=False)
            terms = [fma(high, power, low) for low, high in pairs] + terms[len(terms) & ~1 :]
            power = power * power
        return fma(terms[0], x, constant)


@cache
def _coefficients(polynomial: Polynomial, count: int) -> list[float]:
    """By Newton's divided differences. The lowest power comes first."""
    low, high = polynomial.low, polynomial.high
    cosines = (math.cos(math.pi * (n + 0.5) / count) for n in range(count))
    nodes = [Decimal(round((low + high + (high - low) * c) * 2**19) / 2**20) for c in cosines]
    with localcontext(_PRECISE):
        differences = list(map(polynomial.function, nodes))
        for order in range(1, count):
            for n in reversed(range(order, count)):
                step = nodes[n] - nodes[n - order]
                differences[n] = (differences[n] - differences[n - 1]) / step
        terms: list[Decimal] = []
        for node, difference in zip(reversed(nodes), reversed(differences), strict=True):
            terms = [a - node * b for a, b in zip([difference, *terms], [*terms, 0], strict=True)]
    return list(map(float, terms))


def series(coefficient: Callable[[int], tuple[int, int]]) -> Callable[[Decimal], Decimal]:
    """The sum of a power series, from the numerator and denominator of each coefficient."""

    def total(x: Decimal) -> Decimal:
        result = Decimal(0)
        for numerator, denominator in map(coefficient, reversed(range(40))):
            result = result * x + Decimal(numerator) / denominator
        return result

    return total


def decimal(number: Fraction) -> Decimal:
    return Decimal(number.numerator) / number.denominator
