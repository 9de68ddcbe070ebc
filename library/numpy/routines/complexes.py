"""`cmath`, and NumPy's functions of complex numbers.

Infinities, NaNs and signed zeros give what Annex G of the C standard asks for. Nothing overflows
or underflows on the way to a result that is in range.
"""

import cmath
import math
import sys

from ....frontend.registry import exact, replaces, shared

_HUGE = 1e150
"""Past this a square overflows, and the inverse functions equal their asymptotes."""
_TINY = 1e-150
_LARGEST_EXPONENT = 700
_FOLLOWS_C23 = sys.version_info >= (3, 14)
"""If so, `tanh` and `acosh` of 0 + NaN j each have a part that is a number."""


def _times_i(z):
    return complex(-z.imag, z.real)


def _over_i(z):
    return complex(z.imag, -z.real)


def _is_huge(z):
    return (abs(z.real) > _HUGE) | (abs(z.imag) > _HUGE)


@replaces(cmath.phase)
def _phase(z):
    return math.atan2(z.imag, z.real)


@replaces(cmath.polar)
def _polar(z):
    return abs(complex(z)), cmath.phase(z)


@replaces(cmath.rect)
def _rect(r, phi):
    if math.isfinite(r) & math.isfinite(phi):
        return complex(r * math.cos(phi), r * math.sin(phi))
    return _rect_at_infinity(float(r), float(phi))


@shared
@exact
def _rect_at_infinity(r, phi):
    if r == 0:
        return 0j
    if phi == 0:
        return complex(r, phi * math.copysign(1.0, r))
    if math.isinf(r) and not math.isfinite(phi):
        return complex(math.inf, math.nan)
    return complex(r * math.cos(phi), r * math.sin(phi))


@replaces(cmath.exp)
def _exp(z):
    x, y = float(z.real), float(z.imag)
    if (x < _LARGEST_EXPONENT) & math.isfinite(y):
        return complex(math.exp(x) * math.cos(y), math.exp(x) * math.sin(y))
    return _far_exp(x, y, 1.0)


@shared
@exact
def _far_exp(x, y, factor):
    """`factor * exp(x + iy)`, where `exp(x)` alone may overflow or `y` is not finite."""
    if not math.isfinite(y):
        return cmath.rect(math.exp(x), y) if math.isinf(x) else complex(math.nan, math.nan)
    root = math.exp(x / 2)
    imag = y if y == 0 and not math.isfinite(root) else factor * root * math.sin(y) * root
    return complex(factor * root * math.cos(y) * root, imag)


@replaces(cmath.log)
def _log(z, base=None):
    log = complex(_log_of_size(complex(z)), cmath.phase(z))
    return log if base is None else log / cmath.log(base)


@shared
@exact
def _log_of_size(z):
    size = abs(z)
    if 0.7 < size < 1.7:  # Rounding the size would lose the logarithm's digits.
        large, small = (z.real, z.imag) if abs(z.real) > abs(z.imag) else (z.imag, z.real)
        return math.log1p((large - 1) * (large + 1) + small * small) / 2
    scale = 0.5 if size > _HUGE else 2.0**60 if size < _TINY else 1.0
    return math.log(abs(complex(z.real * scale, z.imag * scale))) - math.log(scale)


@replaces(cmath.log10)
def _log10(z):
    log = cmath.log(z)
    return complex(log.real / math.log(10), log.imag / math.log(10))


@replaces(cmath.sqrt)
@shared
@exact
def _sqrt(z):
    x, y = float(z.real), float(z.imag)
    if x == 0 and y == 0:  # The roots of its parts keep the slope infinite.
        return complex(math.sqrt(x + 0.0), math.sqrt(y))
    if math.isinf(y):
        return complex(math.inf, y)
    root = 0.5 if _is_huge(z) else 2.0**60 if abs(x) + abs(y) < _TINY else 1.0
    scaled = complex(x * root * root, y * root * root)
    if x >= 0:
        large = math.sqrt((abs(scaled) + scaled.real) / 2) / root
        return complex(large, y / (2 * large))
    large = math.copysign(math.sqrt((abs(scaled) - scaled.real) / 2) / root, y)
    return complex(y / (2 * large), large)


def _is_moderate(z):
    return (abs(z.real) < _LARGEST_EXPONENT) & math.isfinite(z.imag)


@replaces(cmath.sinh)
def _sinh(z):
    x, y = float(z.real), float(z.imag)
    if _is_moderate(z):
        return complex(math.sinh(x) * math.cos(y), math.cosh(x) * math.sin(y))
    far = _far_exp(abs(x), y, 0.5)
    return complex(x if x == 0 else math.copysign(1.0, x) * far.real, far.imag)


@replaces(cmath.cosh)
def _cosh(z):
    x, y = float(z.real), float(z.imag)
    if _is_moderate(z):
        return complex(math.cosh(x) * math.cos(y), math.sinh(x) * math.sin(y))
    far = _far_exp(abs(x), y, 0.5)
    return complex(far.real, 0.0 if x == 0 else math.copysign(1.0, x) * far.imag)


@replaces(cmath.tanh)
@shared
@exact
def _tanh(z):
    x, y = float(z.real), float(z.imag)
    if math.isinf(x):
        return complex(math.copysign(1.0, x), 0 * math.tan(y) if math.isfinite(y) else 0.0)
    if (math.isnan(x) and y == 0) or (_FOLLOWS_C23 and x == 0 and math.isnan(y)):
        return complex(x, y)
    real, imag = math.tanh(x), math.tan(y)
    scale, secant = 1 + (real * imag) ** 2, 1 / math.cosh(x)
    tail = imag / scale * secant * secant
    return complex(real + real * imag * tail, tail)


replaces(cmath.sin)(lambda z: _over_i(cmath.sinh(_times_i(complex(z)))))
replaces(cmath.cos)(lambda z: cmath.cosh(_times_i(complex(z))))
replaces(cmath.tan)(lambda z: _over_i(cmath.tanh(_times_i(complex(z)))))
replaces(cmath.asin)(lambda z: _over_i(cmath.asinh(_times_i(complex(z)))))
replaces(cmath.atan)(lambda z: _over_i(cmath.atanh(_times_i(complex(z)))))


# The inverse functions follow Kahan, "Branch cuts for complex elementary functions".


def _log_of_twice(z):
    return _log_of_size(complex(z)) + math.log(2)


@replaces(cmath.asinh)
@shared
@exact
def _asinh(z):
    x, y = float(z.real), float(z.imag)
    if _is_huge(z):
        sign = math.copysign(1.0, x)
        return complex(sign * _log_of_twice(z), math.atan2(y, sign * x))
    if math.isnan(x) and y == 0:
        return complex(x, y)
    p, q = cmath.sqrt(complex(1 + y, -x)), cmath.sqrt(complex(1 - y, x))
    return complex(
        math.asinh(p.real * q.imag - q.real * p.imag),
        math.atan2(y, p.real * q.real - p.imag * q.imag),
    )


@replaces(cmath.acos)
@shared
@exact
def _acos(z):
    x, y = float(z.real), float(z.imag)
    if _is_huge(z):
        sign = math.copysign(1.0, y)
        return complex(math.atan2(sign * y, x), -sign * _log_of_twice(z))
    if x == 0 and math.isnan(y):
        return complex(math.pi / 2, y)
    p, q = cmath.sqrt(complex(1 - x, -y)), cmath.sqrt(complex(1 + x, y))
    return complex(2 * math.atan2(p.real, q.real), math.asinh(q.real * p.imag - q.imag * p.real))


@replaces(cmath.acosh)
@shared
@exact
def _acosh(z):
    x, y = float(z.real), float(z.imag)
    if _is_huge(z):
        return complex(_log_of_twice(z), math.atan2(y, x))
    if _FOLLOWS_C23 and x == 0 and math.isnan(y):
        return complex(y, math.pi / 2)
    p, q = cmath.sqrt(complex(x - 1, y)), cmath.sqrt(complex(x + 1, y))
    return complex(math.asinh(p.real * q.real + p.imag * q.imag), 2 * math.atan2(p.imag, q.real))


@replaces(cmath.atanh)
@shared
@exact
def _atanh(z):
    sign = math.copysign(1.0, z.real)  # Near -1, the logarithm's argument would cancel.
    x, y = sign * z.real, float(z.imag)
    if _is_huge(z) and (cmath.isinf(z) or not cmath.isnan(z)):
        half = abs(complex(x / 2, y / 2))
        real = 0.0 if math.isinf(half) else x / 4 / half / half
        return complex(sign * real, y if math.isnan(y) else math.copysign(math.pi / 2, y))
    if x == 0 and math.isnan(y):
        return complex(z.real, y)
    if x == 1 and abs(y) < _TINY:
        imag = y if y == 0 else math.copysign(math.pi / 4, y)
        return complex(sign * (math.log(2) - math.log(abs(y))) / 2, imag)
    return complex(
        sign * math.log1p(4 * x / ((1 - x) ** 2 + y * y)) / 4,
        math.atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2,
    )


@replaces(cmath.isnan)
def _isnan(z):
    return math.isnan(z.real) or math.isnan(z.imag)


@replaces(cmath.isinf)
def _isinf(z):
    return math.isinf(z.real) or math.isinf(z.imag)


@replaces(cmath.isfinite)
def _isfinite(z):
    return math.isfinite(z.real) and math.isfinite(z.imag)


@replaces(cmath.isclose)
def _isclose(a, b, *, rel_tol=1e-9, abs_tol=0.0):
    return math.isclose(a, b, rel_tol=rel_tol, abs_tol=abs_tol)
