"""`cmath`."""

import cmath
import math

from ..library.registry import replaces, shared


@replaces(cmath.phase)
def _phase(z):
    return math.atan2(z.imag, z.real)


@replaces(cmath.polar)
def _polar(z):
    return abs(complex(z)), cmath.phase(z)


@replaces(cmath.rect)
def _rect(r, phi):
    return complex(r * math.cos(phi), r * math.sin(phi))


@replaces(cmath.exp)
def _exp(z):
    return cmath.rect(math.exp(z.real), z.imag)


@replaces(cmath.log)
def _log(z, base=None):
    log = complex(math.log(abs(z)), cmath.phase(z))
    return log if base is None else log / cmath.log(base)


@replaces(cmath.log10)
def _log10(z):
    return cmath.log(z) / math.log(10)


@replaces(cmath.sqrt)
@shared
def _sqrt(z):
    z = complex(z)
    if z == 0:  # The roots of its parts keep the slope infinite.
        return complex(math.sqrt(z.real + 0.0), math.sqrt(z.imag))
    if z.real >= 0:
        large = math.sqrt((abs(z) + z.real) / 2)
        return complex(large, z.imag / (2 * large))
    large = math.copysign(math.sqrt((abs(z) - z.real) / 2), z.imag)
    return complex(z.imag / (2 * large), large)


@replaces(cmath.sin)
def _sin(z):
    return complex(math.sin(z.real) * math.cosh(z.imag), math.cos(z.real) * math.sinh(z.imag))


@replaces(cmath.cos)
def _cos(z):
    return complex(math.cos(z.real) * math.cosh(z.imag), -math.sin(z.real) * math.sinh(z.imag))


@replaces(cmath.sinh)
def _sinh(z):
    return complex(math.sinh(z.real) * math.cos(z.imag), math.cosh(z.real) * math.sin(z.imag))


@replaces(cmath.cosh)
def _cosh(z):
    return complex(math.cosh(z.real) * math.cos(z.imag), math.sinh(z.real) * math.sin(z.imag))


@replaces(cmath.tanh)
def _tanh(z):
    real, imag = math.tanh(z.real), math.tan(z.imag)
    scale, secant = 1 + (real * imag) ** 2, 1 / math.cosh(z.real)
    return complex(real * (1 + imag * imag) / scale, imag / scale * secant * secant)


@replaces(cmath.tan)
def _tan(z):
    turned = cmath.tanh(complex(-z.imag, z.real))
    return complex(turned.imag, -turned.real)


# The inverse functions follow Kahan, "Branch cuts for complex elementary functions".


@replaces(cmath.asinh)
def _asinh(z):
    p, q = cmath.sqrt(complex(1 + z.imag, -z.real)), cmath.sqrt(complex(1 - z.imag, z.real))
    return complex(
        math.asinh(p.real * q.imag - q.real * p.imag),
        math.atan2(z.imag, p.real * q.real - p.imag * q.imag),
    )


@replaces(cmath.asin)
def _asin(z):
    turned = cmath.asinh(complex(-float(z.imag), z.real))
    return complex(turned.imag, -turned.real)


@replaces(cmath.acos)
def _acos(z):
    p, q = cmath.sqrt(complex(1 - z.real, -float(z.imag))), cmath.sqrt(complex(1 + z.real, z.imag))
    return complex(2 * math.atan2(p.real, q.real), math.asinh(q.real * p.imag - q.imag * p.real))


@replaces(cmath.acosh)
def _acosh(z):
    p, q = cmath.sqrt(complex(z.real - 1, z.imag)), cmath.sqrt(complex(z.real + 1, z.imag))
    return complex(math.asinh(p.real * q.real + p.imag * q.imag), 2 * math.atan2(p.imag, q.real))


@replaces(cmath.atanh)
def _atanh(z):
    sign = math.copysign(1.0, z.real)  # Near -1, the logarithm's argument would cancel.
    x, y = sign * z.real, float(z.imag)
    return complex(
        sign * math.log1p(4 * x / ((1 - x) ** 2 + y * y)) / 4,
        math.atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2,
    )


@replaces(cmath.atan)
def _atan(z):
    turned = cmath.atanh(complex(-float(z.imag), z.real))
    return complex(turned.imag, -turned.real)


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
