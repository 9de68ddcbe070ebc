"""The elementary functions of complex numbers, as formulas in their real and imaginary parts.

Derivatives are those of these formulas. So a formula has no kink where its function is smooth:
each test chooses between expressions that are equal around the point, and `abs` does not occur.
"""

from collections.abc import Callable
from math import inf, log
from typing import NamedTuple

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from ...dialects.numbers import width_of
from .emitter import Values
from .terms import Term

_MAX_EXPONENTS = {32: 127, 64: 1023, 80: 1023}
"""By width. The constants of an `f80` must fit an `f64`."""

_HIGHEST_ORDER = 16
"""At zero, all derivatives below this order are alike for any higher power."""


class Complex(NamedTuple):
    re: Term
    im: Term

    @property
    def values(self) -> Values:
        return [self.re.value, self.im.value]

    def like(self, re: float) -> "Complex":
        return Complex(self.re.lift(re), self.re.lift(0))

    def of(self, values: Values) -> "Complex":
        return Complex(*map(self.re.of, values))

    def where(self, condition: Term, other: "Complex") -> "Complex":
        return Complex(self.re.where(condition, other.re), self.im.where(condition, other.im))


def _branch(condition: Term, then: Callable[[], Complex], other: Callable[[], Complex]) -> Complex:
    values = condition.emit.if_(condition.value, lambda: then().values, lambda: other().values)
    return Complex(*map(condition.of, values))


def _has_sign_bit(x: Term) -> Term:
    return x.lift(1).apply(math.CopySignOp, x).compare("olt", 0)


def _sign(x: Term) -> Term:
    """1 or -1, also at zero, where a product with a bare `copysign` would get the mean slope."""
    return x.lift(-1).where(_has_sign_bit(x), 1)


def _size(x: Term) -> Term:
    """Only for tests."""
    return x.apply(math.AbsFOp)


def _is_zero(z: Complex) -> Term:
    return z.re.compare("oeq", 0) & z.im.compare("oeq", 0)


# Arithmetic


def add(z: Complex, w: Complex) -> Complex:
    return Complex(z.re + w.re, z.im + w.im)


def subtract(z: Complex, w: Complex) -> Complex:
    return Complex(z.re - w.re, z.im - w.im)


def multiply(z: Complex, w: Complex) -> Complex:
    return Complex(z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re)


def conjugate(z: Complex) -> Complex:
    return Complex(z.re, -z.im)


def _times_i(z: Complex) -> Complex:
    return Complex(-z.im, z.re)


def _over_i(z: Complex) -> Complex:
    return Complex(z.im, -z.re)


def divide(z: Complex, w: Complex) -> Complex:
    """Smith's algorithm, which squares nothing. It turns both so that `w` is mostly real."""
    is_mostly_real = _size(w.re).compare("oge", _size(w.im))
    (a, b), (c, d) = (each.where(is_mostly_real, _over_i(each)) for each in (z, w))
    ratio = d / c.where(c.compare("une", 0), 1)
    scale = c + d * ratio
    return Complex((a + b * ratio) / scale, (b - a * ratio) / scale)


def hypot(a: Term, b: Term) -> Term:
    """A power of two brings the squares into range."""
    limit = 2.0 ** (_MAX_EXPONENTS[width_of(a.value.type)] * 3 // 8)
    step = 2.0 ** (_MAX_EXPONENTS[width_of(a.value.type)] * 11 // 16)
    larger = _size(a).apply(arith.MaxnumfOp, _size(b))
    is_large, is_small = larger.compare("ogt", limit), larger.compare("olt", 1 / limit)
    scale = a.lift(1 / step).where(is_large, a.lift(step).where(is_small, 1))
    a, b = a * scale, b * scale
    return (a * a + b * b).where(larger.compare("une", inf), inf).apply(math.SqrtOp) / scale


def absolute(z: Complex) -> Term:
    return hypot(*z)


def angle(z: Complex) -> Term:
    return z.im.apply(math.Atan2Op, z.re)


def sign(z: Complex) -> Complex:
    size = absolute(z)
    return z.like(0).where(_is_zero(z), Complex(z.re / size, z.im / size))


# Exponentials and logarithms


def exp(z: Complex) -> Complex:
    """Where `exp(re)` alone would overflow, it is applied in two halves."""
    is_large = z.re.compare("ogt", _MAX_EXPONENTS[width_of(z.re.value.type)] * log(2))
    first = (z.re * 0.5).where(is_large, z.re).apply(math.ExpOp)
    second = first.where(is_large, 1)
    is_real = z.im.compare("oeq", 0) & first.compare("oeq", inf)
    im = z.im.where(is_real, first * z.im.apply(math.SinOp) * second)
    return Complex(first * z.im.apply(math.CosOp) * second, im)


def expm1(z: Complex) -> Complex:
    half_sine = (z.im * 0.5).apply(math.SinOp)
    re = z.re.apply(math.ExpM1Op) * z.im.apply(math.CosOp) - 2 * half_sine * half_sine
    return Complex(re, exp(z).im)


def _log_of(z: Complex, less_one: Term) -> Complex:
    """Near 1, the digits of the result are in `less_one`, which is `z.re - 1`."""
    is_near_one = _size(less_one).compare("olt", 0.5) & _size(z.im).compare("olt", 0.5)
    (re,) = z.re.emit.if_(
        is_near_one.value,
        lambda: [((less_one * (2 + less_one) + z.im * z.im).apply(math.Log1pOp) * 0.5).value],
        lambda: [absolute(z).apply(math.LogOp).value],
    )
    return Complex(z.re.of(re), angle(z))


def logarithm(z: Complex) -> Complex:
    return _log_of(z, z.re - 1)


def log1p(z: Complex) -> Complex:
    return _log_of(Complex(1 + z.re, z.im), z.re)


# Powers


def sqrt(z: Complex) -> Complex:
    """The larger part of the root is found with no cancellation, and the smaller from it."""
    mean = (absolute(z) * 0.5 + z.re * _sign(z.re) * 0.5).where(
        _size(z.im).compare("une", inf), inf
    )
    larger = mean.apply(math.SqrtOp)
    is_regular = larger.compare("une", 0) & _size(z.im).compare("une", inf)
    smaller = (z.im / (2 * larger)).where(is_regular, larger * _sign(z.im))
    turned = Complex(smaller * _sign(z.im), larger * _sign(z.im))
    return turned.where(_has_sign_bit(z.re), Complex(larger, smaller))


def rsqrt(z: Complex) -> Complex:
    return divide(z.like(1), sqrt(z))


def integer_power(z: Complex, n: Term) -> Complex:
    """By repeated squaring."""
    emit, is_negative = n.emit, n.compare("slt", 0)

    def square_and_multiply(*carried: SSAValue) -> Values:
        bits, product, square = n.of(carried[0]), z.of(carried[1:3]), z.of(carried[3:])
        is_odd = bits.apply(arith.AndIOp, 1).compare("ne", 0)
        product = multiply(product, square).where(is_odd, product)
        bits = bits.apply(arith.ShRUIOp, 1)
        goes_on = bits.compare("ne", 0)
        return [goes_on.value, bits.value, *product.values, *multiply(square, square).values]

    initial = [n.apply(math.AbsIOp).value, *z.like(1).values, *z.values]
    power = z.of(emit.do_while(initial, square_and_multiply)[1:3])
    return _branch(is_negative, lambda: divide(z.like(1), power), lambda: power)


def power(z: Complex, w: Complex) -> Complex:
    """Zero has no logarithm, so its powers are products, or as steep as a real power."""

    def of_zero_to_a_natural() -> Complex:
        count = w.re.apply(arith.MinimumfOp, _HIGHEST_ORDER).value
        return integer_power(z, w.re.of(w.re.emit.convert(arith.FPToSIOp, count, i64)))

    def of_zero() -> Complex:
        is_whole = w.re.compare("oeq", w.re.apply(math.FloorOp)) & w.im.compare("oeq", 0)
        size = absolute(z).apply(math.PowFOp, w.re)
        is_natural = is_whole & w.re.compare("oge", 0)
        return _branch(is_natural, of_zero_to_a_natural, lambda: Complex(size, size))

    return _branch(_is_zero(z), of_zero, lambda: exp(multiply(w, logarithm(z))))


# Trigonometry


def sin(z: Complex) -> Complex:
    a, b = z
    return Complex(
        a.apply(math.SinOp) * b.apply(math.CoshOp), a.apply(math.CosOp) * b.apply(math.SinhOp)
    )


def cos(z: Complex) -> Complex:
    a, b = z
    return Complex(
        a.apply(math.CosOp) * b.apply(math.CoshOp), -a.apply(math.SinOp) * b.apply(math.SinhOp)
    )


def tanh(z: Complex) -> Complex:
    """In terms of `exp(-2 |re|)`, which cannot overflow."""
    side = _sign(z.re)
    exponent = z.re * side * -2
    decay, rise = exponent.apply(math.ExpOp), -exponent.apply(math.ExpM1Op)
    cosine = z.im.apply(math.CosOp)
    weight = 4 * decay * cosine
    divisor = rise * rise + weight * cosine
    return Complex(side * rise * (1 + decay) / divisor, weight * z.im.apply(math.SinOp) / divisor)


def tan(z: Complex) -> Complex:
    return _over_i(tanh(_times_i(z)))


def atan2(y: Complex, x: Complex) -> Complex:
    radius = sqrt(add(multiply(x, x), multiply(y, y)))
    return _over_i(logarithm(divide(add(x, _times_i(y)), radius)))
