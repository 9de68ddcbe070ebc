"""The ufuncs that are more than one op, each on single numbers of one type."""

import math

import numpy as np

from ....frontend.registry import replaces
from ...python.routines.extremes import choose_extreme
from ...python.routines.numbers import cast_like, choose, hypot, raw_op, stop
from .kernels import as_floats


def at_each(function, *operands):
    """`function` of the elements of `operands`, broadcast together."""


def complex_extreme(x, y, is_largest):
    return x if x != x or (x >= y if is_largest else x <= y) else y


def complex_exp(z):
    """`cmath.exp` with no branches, in the real functions that have vector forms.

    Where `exp(x)` alone may overflow, it is applied in two halves.
    """
    x, y = z.real, z.imag
    is_large = x > (88 if isinstance(z, np.complex64) else 709)
    first = np.exp(choose(is_large, x * 0.5, x))
    second = choose(is_large, first, 1)
    real, imag = first * np.cos(y) * second, first * np.sin(y) * second
    has_no_angle = np.isinf(x) & ~np.isfinite(y)
    imag = choose(has_no_angle & (x < 0), 0, choose((y == 0) & ~np.isfinite(first), y, imag))
    return complex(choose(has_no_angle, first, real), imag)


def _sign(x):
    if isinstance(x, complex | np.complexfloating):
        if math.isinf(x.real) != math.isinf(x.imag):
            unit = math.copysign(1.0, x.real if math.isinf(x.real) else x.imag)
            return cast_like(complex(unit, 0) if math.isinf(x.real) else complex(0, unit), x)
        return x / abs(x) if x != 0 else x
    if isinstance(x, np.floating):  # `differentiate/sides.py` knows this form.
        return choose(x > 0, cast_like(1, x), choose(x < 0, cast_like(-1, x), stop(x) + 0))
    return cast_like(int(x > 0) - int(x < 0), x)


def _logaddexp(x, y):
    """A tie must go wholly to one side: were it split, the curvature there would be lost."""
    greater = np.maximum(x, y)
    is_first = greater == x  # `x >= y` would choose a side for the caller's own ties too.
    large, gap = choose(is_first, x, y), choose(is_first, y - x, x - y)
    return choose(np.isinf(large), greater, large + np.log1p(np.exp(gap)))


def _logaddexp2(x, y):
    return _logaddexp(x * math.log(2), y * math.log(2)) / math.log(2)


def _fmod(x, y):
    if isinstance(x, np.floating):
        return raw_op("arith.remf", x, y)
    rest = x % y
    return choose((rest != 0) & ((x < 0) != (y < 0)), rest - y, rest)


def _gcd(x, y):
    return cast_like(math.gcd(x, y), x)


def _lcm(x, y):
    return cast_like(math.lcm(x, y), x)


def _heaviside(x, at_zero):
    return choose(x == 0, at_zero, choose(x == x, cast_like(x > 0, x), x))


def _sinc(x):
    """Near zero, the quotient's derivatives would cancel to nothing."""
    angle = math.pi * x
    square = angle * angle
    series = 1 - square * (1 / (16 * 17))
    for k in (14, 12, 10, 8, 6, 4, 2):
        series = 1 - square * (1 / (k * (k + 1))) * series
    return choose(abs(angle) < 0.5, series, np.sin(angle) / angle)


replaces(np.sinc)(lambda x: at_each(_sinc, as_floats(x)))


def _square(x):
    return np.int8(x) if isinstance(x, np.bool_) else x * x


def _reciprocal(x):
    return np.int8(1 / x) if isinstance(x, np.bool_) else cast_like(1 / x, x)


def _fmin(x, y):
    return choose_extreme("min", (y < x) | (x != x), y, x)


def _fmax(x, y):
    return choose_extreme("max", (y > x) | (x != x), y, x)


def _radians(x):
    return x * (math.pi / 180)


def _degrees(x):
    return x * (180 / math.pi)


@replaces(np.angle)
def _angle(z, deg=False):
    z = np.asarray(z)
    return np.arctan2(z.imag if z.dtype.kind == "c" else 0, z.real) * (
        180 / math.pi if deg else 1.0
    )


def _float_power(x, y):
    return (x * np.float64(1)) ** y


def _signbit(x):
    return np.copysign(1.0, x) < 0


def _isposinf(x):
    return x == math.inf


def _isneginf(x):
    return x == -math.inf


IN_PYTHON = {
    np.float_power: (_float_power, True),
    np.signbit: (_signbit, True),
    np.isposinf: (_isposinf, False),
    np.isneginf: (_isneginf, False),
    np.sign: (_sign, False),
    np.square: (_square, False),
    np.reciprocal: (_reciprocal, False),
    np.fmod: (_fmod, False),
    np.fmin: (_fmin, False),
    np.fmax: (_fmax, False),
    np.hypot: (hypot, True),
    np.logaddexp: (_logaddexp, True),
    np.logaddexp2: (_logaddexp2, True),
    np.gcd: (_gcd, False),
    np.lcm: (_lcm, False),
    np.heaviside: (_heaviside, True),
    np.radians: (_radians, True),
    np.deg2rad: (_radians, True),
    np.degrees: (_degrees, True),
    np.rad2deg: (_degrees, True),
}
"""Each with whether integers are first made floats."""
