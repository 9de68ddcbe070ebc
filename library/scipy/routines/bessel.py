"""The Bessel and Airy functions. Recurrences that do not divide by `x` hold at 0 at every order."""

import numpy as np

from ....frontend.registry import replaces
from ...numpy.routines.kernels import as_floats
from ...numpy.routines.ufuncs import at_each
from .gamma import binom
from .special import public
from .table import special

# fmt: off
jv = special("jv", None, lambda v, x: _gap(jv, v, x))
yv = special("yv", None, lambda v, x: _gap(yv, v, x))
iv = special("iv", None, lambda v, x: _mean(iv, v, x))
kv = special("kv", None, lambda v, x: -_mean(kv, v, x))
yn = special("yn", None, lambda n, x: _gap(yn, np.trunc(n), x))
kn = special("kn", None, lambda n, x: -_mean(kn, np.trunc(n), x))
hankel1 = special("hankel1", None, lambda v, x: _gap(hankel1, v, x))
hankel2 = special("hankel2", None, lambda v, x: _gap(hankel2, v, x))
j0 = special("j0", lambda x: -j1(x))
j1 = special("j1", lambda x, y: j0(x) - y / x if abs(x) > 1 else _gap(jv, 1.0, x))
i0 = special("i0", lambda x: i1(x))
i1 = special("i1", lambda x, y: i0(x) - y / x if 1 < abs(x) < 700 else _mean(iv, 1.0, x))
y0 = special("y0", lambda x: -y1(x))
y1 = special("y1", lambda x, y: y0(x) - y / x)
k0 = special("k0", lambda x: -k1(x))
k1 = special("k1", lambda x, y: -k0(x) - y / x)

jve = special("jve", None, lambda v, x, y: _scaled(_gap(jve, v, x), y, 0, x.imag))
yve = special("yve", None, lambda v, x, y: _scaled(_gap(yve, v, x), y, 0, x.imag))
ive = special("ive", None, lambda v, x, y: _ive_slope(v, x, y))
kve = special("kve", None, lambda v, x, y: _kve_slope(v, x, y))
hankel1e = special("hankel1e", None, lambda v, x, y: _gap(hankel1e, v, x) - 1j * y)
hankel2e = special("hankel2e", None, lambda v, x, y: _gap(hankel2e, v, x) + 1j * y)
i0e = special("i0e", lambda x, y: _far(0, x, y, -1) if _is_far(0, x) else i1e(x) - np.sign(x) * y)
i1e = special("i1e", lambda x, y: _ive_slope(1.0, x, y))
special("k0e", lambda x, y: _far(0, x, y, 1) if _is_far(0, x) else y - k1e(x))
k1e = special("k1e", lambda x, y: _kve_slope(1.0, x, y))

_jn = special("spherical_jn", None, lambda n, x: _spherical_slope(_jn, n, x, -1), is_ufunc=False)
_yn = special("spherical_yn", None, lambda n, x: _spherical_slope(_yn, n, x, -1), is_ufunc=False)
_in = special("spherical_in", None, lambda n, x: _spherical_slope(_in, n, x, 1), is_ufunc=False)
_kn = special("spherical_kn", None, lambda n, x: -_spherical_slope(_kn, n, x, 1), is_ufunc=False)

special("airy", lambda x, ai, aip, bi, bip: (aip, x * ai, bip, x * bi), outputs=4)
# fmt: on


def _gap(function, v, x):
    return (function(v - 1, x) - function(v + 1, x)) / 2


def _mean(function, v, x):
    return (function(v - 1, x) + function(v + 1, x)) / 2


def _scaled(slope, y, real, imag):
    """The slope of `y`, which has the factor `exp(-abs(real) - abs(imag))`."""
    by_real = slope - np.sign(real) * y
    return (by_real, 1j * slope - np.sign(imag) * y) if isinstance(y, complex) else by_real


def _ive_slope(v, x, y):
    return _far(v, x, y, -1) if _is_far(v, x) else _scaled(_mean(ive, v, x), y, x.real, 0)


def _kve_slope(v, x, y):
    return _far(v, x, y, 1) if _is_far(v, x) else y - _mean(kve, v, x)


def _is_far(v, x):
    return not isinstance(x, complex) and abs(x) > 50 + v * v


def _far(v, x, y, sign):
    """The slope of a scaled function by Hankel's expansion, where the recurrence would cancel."""
    term, total, weighted = 1.0, 1.0, 0.5
    for k in range(1, 15):
        term *= sign * (4 * v * v - (2 * k - 1) ** 2) / (8 * k * abs(x))
        total, weighted = total + term, weighted + (k + 0.5) * term
    return -y * weighted / (x * total)


@replaces(np.i0)
def _i0(x):
    return i0(as_floats(x))


def _derivative(function, v, z, n, sign):
    """The derivative of order `n`. `sign` is that of the higher order in the recurrence."""
    if n < 0:
        raise ValueError("n must be non-negative")
    terms = (sign**k * binom(n, k) * function(as_floats(v) - n + 2 * k, z) for k in range(1, n + 1))
    return sum(terms, np.float64(1) * function(as_floats(v) - n, z)) / 2**n


replaces("scipy.special.jvp")(lambda v, z, n=1: _derivative(jv, v, z, n, -1))
replaces("scipy.special.yvp")(lambda v, z, n=1: _derivative(yv, v, z, n, -1))
replaces("scipy.special.ivp")(lambda v, z, n=1: _derivative(iv, v, z, n, 1))
replaces("scipy.special.kvp")(lambda v, z, n=1: _derivative(kv, v, z, n, 1) * (-1) ** n)
replaces("scipy.special.h1vp")(lambda v, z, n=1: _derivative(hankel1, v, z, n, -1))
replaces("scipy.special.h2vp")(lambda v, z, n=1: _derivative(hankel2, v, z, n, -1))


def _spherical_slope(function, n, x, sign):
    higher = sign * (n + 1) * function(n + 1, x)
    return higher if n == 0 else (n * function(n - 1, x) + higher) / (2 * n + 1)


def _spherical(function, n, z, derivative, sign, parity):
    """The C functions take no negative reals. `parity` is that of order 0, or None for none."""

    def reflected(n, x):
        if isinstance(x, complex) or not x < 0:
            return function(n, x)
        if parity is None:
            return function(n, complex(x)).real
        return function(n, -x) * (parity if n % 2 == 0 else -parity)

    def at(n, x):
        if not derivative:
            return reflected(n, x)
        return _spherical_slope(reflected, n, x, sign) * (-1 if parity is None else 1)

    return at_each(lambda n, x: at(int(n), x * np.float64(1)), n, z)


@public
def spherical_jn(n, z, derivative=False):
    return _spherical(_jn, n, z, derivative, -1, 1)


@public
def _spherical_yn(n, z, derivative=False):
    return _spherical(_yn, n, z, derivative, -1, -1)


@public
def spherical_in(n, z, derivative=False):
    return _spherical(_in, n, z, derivative, 1, 1)


@public
def _spherical_kn(n, z, derivative=False):
    return _spherical(_kn, n, z, derivative, 1, None)
