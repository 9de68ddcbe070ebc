"""Arithmetic, and the functions of `math`, that are more than one op."""

import cmath
import math

import numpy as np

from ....frontend.callables import Starred
from ....frontend.markers import TooLarge, Unsupported
from ....frontend.registry import exact, replaces, replaces_method, shared

_EXPONENT_BITS = 0x7FF << 52


def elementary_op(name, x):
    """An op such as `math.erf`, which for NumPy's floats takes its vector form."""


def raw_op(name, *operands):
    """The op `name`, whose result has the type of its first operand."""


def cast_like(x, like):
    """`x` in the type of `like`."""


def float_bits(x):
    """The bits of a float as an integer, or the reverse."""


def choose(condition, x, y):
    """`x if condition else y`, with no branch."""


@exact
def float_remainder(x, y):
    rest = raw_op("arith.remf", x, y)
    is_opposed = (rest < 0) != (y < 0)
    # A zero takes the sign of the divisor, in a way that keeps its slope.
    signed = choose(y < 0, -(0 - rest), rest + 0.0)
    return choose(rest == 0, signed, choose(is_opposed, rest + y, rest))


@exact
def float_quotient(x, y):
    rest = raw_op("arith.remf", x, y)
    exact = (x - rest) / y - choose((rest != 0) & ((rest < 0) != (y < 0)), 1, 0)
    whole = raw_op("math.floor", exact)
    whole = choose(exact - whole > 0.5, whole + 1, whole)
    return choose(y == 0, x / y, choose(exact == 0, raw_op("math.copysign", whole, x / y), whole))


def shift_left(x, count):
    if count < 0:
        raise ValueError("negative shift count")
    return x if x == 0 else x * whole_power(cast_like(2, x), count)


def whole_power(x, exponent):
    if exponent < 0 and not isinstance(x, complex | np.complexfloating):
        raise Unsupported("an integer to a negative power is a float; write float(x) ** n")
    result, left = cast_like(1, x), abs(exponent)
    while left > 0:
        if left % 2 == 1:
            result *= x
        left //= 2
        if left > 0:
            x *= x
    return 1 / result if isinstance(x, complex | np.complexfloating) and exponent < 0 else result


@exact
def exact_gap(whole, x):
    """A float with the sign of `whole - x`, even if no float is equal to `whole`."""
    near = raw_op("arith.minimumf", float(whole), 2.0**63 - 1024)
    return (near - x) + float(raw_op("arith.subi", whole, cast_like(near, whole)))


def require_integer_range(x):
    if x != x:
        raise ValueError("cannot convert float NaN to integer")
    if math.isinf(x):
        raise OverflowError("cannot convert float infinity to integer")
    if (x < -(2.0**63)) | (x >= 2.0**63):
        raise TooLarge(f"{x} does not fit in a 64-bit integer")


@exact
def round_to_digits(x, digits):
    if isinstance(x, np.floating):
        return np.round(x, digits)
    if not isinstance(x, float):
        scale = 10 ** max(-digits, 0)
        whole, rest = divmod(x, scale)
        return (whole + (2 * rest > scale or (2 * rest == scale and whole % 2 == 1))) * scale
    if digits < -308:
        return x * 0 if math.isfinite(x) else x
    scale = 10.0 ** abs(digits)
    scaled = x * scale if digits >= 0 else x / scale
    if not abs(scaled) < 2.0**52:
        return x
    whole = raw_op("math.roundeven", scaled)
    # What looks like a tie may only have been rounded to one.
    lost = (
        raw_op("math.fma", x, scale, -scaled)
        if digits >= 0
        else raw_op("math.fma", -scaled, scale, x)
    )
    if abs(scaled - whole) == 0.5 and lost != 0:
        whole = raw_op("math.floor", scaled) + (lost > 0)
    if digits < 0 and math.isinf(whole * scale):
        raise OverflowError("rounded value too large to represent")
    return whole / scale if digits >= 0 else whole * scale


# Complex arithmetic


def complex_sum(x, y):
    return complex(x.real + y.real, x.imag + y.imag)


def complex_difference(x, y):
    return complex(x.real - y.real, x.imag - y.imag)


def complex_product(x, y):
    return complex(x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real)


@shared
@exact
def complex_quotient(x, y):
    """Smith's method, which keeps the intermediate results in range. It has no branches."""
    is_zero, is_wide = complex_equal(y, 0), abs(y.real) >= abs(y.imag)
    a, b = choose(is_wide, x.real, x.imag), choose(is_wide, x.imag, x.real)
    large, small = choose(is_wide, y.real, y.imag), choose(is_wide, y.imag, y.real)
    ratio = small / choose(is_zero, 1, large)
    scale = choose(is_zero, abs(large), large + small * ratio)
    real, imag = a + b * ratio, choose(is_wide, b - a * ratio, a * ratio - b)
    return complex(choose(is_zero, a, real) / scale, choose(is_zero, b, imag) / scale)


@shared
def complex_power(x, y):
    if x == 0:
        if y.imag == 0 and 0 <= y.real <= 100 and y.real % 1 == 0:
            return whole_power(x, int(y.real))
        # Below 1, the slope is infinite, as that of a root is.
        return 0j if y.real >= 1 else cmath.sqrt(x) if y.real > 0 else complex(math.nan, math.nan)
    size, angle = math.log(abs(x)), math.atan2(x.imag, x.real)
    length, turn = math.exp(y.real * size - y.imag * angle), y.imag * size + y.real * angle
    return complex(length * math.cos(turn), length * math.sin(turn))


def complex_equal(x, y):
    return (x.real == y.real) & (x.imag == y.imag)


def complex_order(compare, x, y):
    """Compare as NumPy does: by the real parts, and then by the imaginary ones."""
    by_real = compare(x.real, y.real) & (x.imag == x.imag) & (y.imag == y.imag)
    return choose(x.real == y.real, compare(x.imag, y.imag), by_real)


def complex_unequal(x, y):
    return not complex_equal(x, y)


# math


@exact
def hypot(x, y):
    """`sqrt(x * x + y * y)`. A power of two, which is exact, brings the squares into range."""
    large = float(raw_op("arith.maximumf", abs(stop(x)), abs(stop(y))))
    least = 2.0**-126 if isinstance(x, np.float32) else 2.0**-1022
    large = choose((large > 0) & (large < math.inf), choose(large < least, least, large), 1.0)
    exponent = float_bits(large) & _EXPONENT_BITS
    # To invert the exponent's bits gives twice the reciprocal.
    factor = cast_like(float_bits(exponent ^ _EXPONENT_BITS), x)
    scale = cast_like(float_bits(exponent), x)
    length = raw_op("math.sqrt", (x * factor) ** 2 + (y * factor) ** 2) / 2 * scale
    return choose((abs(x) == math.inf) | (abs(y) == math.inf), math.inf, length)


def stop(x):
    return raw_op("ad.stop_gradient", x)


@replaces(math.hypot)
def _hypot(*coordinates):
    if len(coordinates) == 2:
        return hypot(float(coordinates[0]), float(coordinates[1]))
    return _length(coordinates)


@replaces(Starred(math.hypot))
def _length(coordinates):
    length = 0.0
    for x in coordinates:
        length = hypot(length, float(x))
    return length


@replaces(math.dist)
def _dist(p, q):
    return _length(x - y for x, y in zip(p, q, strict=True))


@replaces(math.degrees)
def _degrees(x):
    return float(x) * (180 / math.pi)


@replaces(math.radians)
def _radians(x):
    return float(x) * (math.pi / 180)


@replaces(math.isclose)
def _isclose(a, b, *, rel_tol=1e-9, abs_tol=0.0):
    if rel_tol < 0 or abs_tol < 0:
        raise ValueError("tolerances must be non-negative")
    gap = abs(a - b)
    return bool(a == b or (gap < math.inf and gap <= max(rel_tol * max(abs(a), abs(b)), abs_tol)))


@replaces(math.fsum)
@exact
def _fsum(iterable):
    """Shewchuk's algorithm: the partial sums do not overlap, and together they are exact."""
    partials, special, infinite = [0.0], 0.0, 0.0
    for item in iterable:
        x, kept = float(item), 0
        if not math.isfinite(x):
            special, infinite = special + x, infinite + (x if math.isinf(x) else 0.0)
            partials[:] = [0.0]
            continue
        for i in range(len(partials)):
            y = partials[i]
            if abs(x) < abs(y):
                x, y = y, x
            high = x + y
            low = y - (high - x)
            if low != 0:
                partials[kept] = low
                kept += 1
            x = high
        if not math.isfinite(x):
            raise OverflowError("intermediate overflow in fsum")
        partials[kept:] = [x]
    if math.isnan(infinite):
        raise ValueError("-inf + inf in fsum")
    return _rounded_sum(partials) if special == 0 else special


@exact
def _rounded_sum(partials):
    """The correctly rounded sum of floats that do not overlap, given in rising order."""
    total = partials[-1]
    for i in range(len(partials) - 2, -1, -1):
        high = total + partials[i]
        low = partials[i] - (high - total)
        if low != 0:
            is_past_tie = i > 0 and (partials[i - 1] < 0) == (low < 0)
            return high + 2 * low if is_past_tie and (high + 2 * low) - high == 2 * low else high
        total = high
    return total


@replaces(math.modf)
@exact
def _modf(x):
    whole = raw_op("math.trunc", float(x))
    return (math.copysign(0.0, x) if math.isinf(x) else x - whole), whole


@replaces(math.remainder)
@exact
def _remainder(x, y):
    size = abs(float(y))
    rest = math.fmod(abs(x), size + size)
    if rest + rest > size:
        rest -= size
        if rest + rest >= size:
            rest -= size
    return rest if x >= 0 else -rest


@replaces(math.frexp)
@exact
def _frexp(x):
    if x == 0 or not math.isfinite(x):
        return float(x), 0
    shift = 64 if abs(x) < 1e-300 else 0
    exponent = (float_bits(abs(float(x)) * 2.0**shift) >> 52) - 1022 - shift
    return math.ldexp(x, -exponent), exponent


@replaces(math.ldexp)
@exact
def _ldexp(x, i):
    i = max(min(i, 2200), -2200)
    third = i // 3
    return x * 2.0**third * 2.0**third * 2.0 ** (i - 2 * third)


@replaces(math.nextafter)
def _nextafter(x, y):
    x, y = float(x), float(y)
    if x == y or x != x or y != y:
        return y if x == x else x
    if x == 0:
        return math.copysign(5e-324, y)
    return float_bits(float_bits(x) + (1 if (y > x) == (x > 0) else -1))


@replaces(math.ulp)
@exact
def _ulp(x):
    x = abs(float(x))
    above = math.nextafter(x, math.inf)
    return (
        x
        if not math.isfinite(x)
        else x - math.nextafter(x, 0.0)
        if math.isinf(above)
        else above - x
    )


@shared
def _log_gamma_above_half(x):
    """Stirling's series, after stepping up to where it is accurate."""
    product = 1.0
    while x < 12:
        product *= x
        x += 1
    r = 1 / (x * x)
    series = 1 / 12 - r * (
        1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r * (1 / 1188 - r * (691 / 360360 - r / 156))))
    )
    return (x - 0.5) * math.log(x) - x + math.log(2 * math.pi) / 2 + series / x - math.log(product)


def _sine_of_pi_times(x):
    whole = raw_op("math.roundeven", x)
    return math.sin(math.pi * (x - whole)) * (1 - 2 * (whole % 2))


@replaces(math.lgamma)
@shared
def _lgamma(x: float):
    if math.isinf(x):
        return math.inf
    if x >= 0.5:
        log = _log_gamma_above_half(float(x))
        return log - stop(log) if x == 1 or x == 2 else log
    reflection = math.log(math.pi) - math.log(abs(_sine_of_pi_times(float(x))))
    return reflection - _log_gamma_above_half(1.0 - x)


@replaces(math.gamma)
@shared
@exact
def _gamma(x: float):
    size = math.exp(_lgamma(x))
    if x == 0:
        return math.copysign(size, x)
    if 1 <= x <= 23 and x % 1 == 0:  # A factorial, which is expected to be exact.
        return size + stop(math.prod(range(1, int(x)), start=1.0) - size)
    return size if x >= 0.5 else math.copysign(size, _sine_of_pi_times(float(x)))


@replaces(math.gcd)
def _gcd(*integers):
    divisor = 0
    for n in integers:
        while n != 0:
            divisor, n = n, divisor % n
    return abs(divisor)


@replaces(math.lcm)
def _lcm(*integers):
    multiple = 1
    for n in integers:
        multiple = abs(multiple // max(math.gcd(multiple, n), 1) * n)
    return multiple


@replaces(math.isqrt)
def _isqrt(n):
    if n < 0:
        raise ValueError("isqrt() argument must be nonnegative")
    root = int(math.sqrt(n))
    return root - (root > 0 and root > n // root)


@replaces_method(int, "bit_count")
def _bit_count(number):
    return sum(abs(number) >> position & 1 for position in range(63))


@replaces_method(int, "bit_length")
def _bit_length(number):
    return sum(abs(number) >> position > 0 for position in range(63))
