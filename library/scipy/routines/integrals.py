"""The error functions, and the exponential and elliptic integrals."""

import math

import numpy as np

from ...python.routines.numbers import elementary_op
from .bessel import spherical_in, spherical_jn
from .hypergeometric import hyp2f1
from .table import special

_TWO_OVER_ROOT_PI = 2 / math.sqrt(math.pi)

# fmt: off
erf = special("erf", lambda x: _gaussian(x), inline=lambda x: elementary_op("math.erf", x))
special("erfc", lambda x: -_gaussian(x), inline=lambda x: elementary_op("math.erfc", x))
ndtr = special("ndtr", lambda x: _normal(x),
    inline=lambda x: elementary_op("math.erfc", -np.float64(x) / math.sqrt(2)) / 2)
log_ndtr = special("log_ndtr", lambda x, y: _log_ndtr_slope(x, y))
erfcx = special("erfcx", lambda x, y: _erfcx_slope(x, y))
wofz = special("wofz", lambda z, w: -1j * _erfcx_slope(-1j * z, w))
special("erfi", lambda x: _TWO_OVER_ROOT_PI * np.exp(x * x))
special("dawsn", lambda x, y: -_tail(0.5 / (x * x)) if (x * x).real > 64 else 1 - 2 * x * y)
erfinv = special("erfinv", lambda p, x: np.exp(x * x) / _TWO_OVER_ROOT_PI)
erfcinv = special("erfcinv", lambda p, x: -np.exp(x * x) / _TWO_OVER_ROOT_PI)
ndtri = special("ndtri", lambda p, x: np.exp(x * x / 2) * math.sqrt(2 * math.pi))
ndtri_exp = special("ndtri_exp", lambda y, x: 1 / _log_ndtr_slope(x, y))
owens_t = special("owens_t",
    lambda h, a: -_normal(h) * erf(a * h / math.sqrt(2)) / 2,
    lambda h, a: _normal(h) * _normal(a * h) / (1 + a * a))
special("voigt_profile",
    lambda x, s, g: _voigt_slope(x, s, g).real,
    lambda x, s, g, y: -(y + (complex(x, g) * _voigt_slope(x, s, g)).real) / s,
    lambda x, s, g: -_voigt_slope(x, s, g).imag)
special("fresnel", lambda x: (np.sin(math.pi / 2 * x * x), np.cos(math.pi / 2 * x * x)), outputs=2)

special("exp1", lambda x: -np.exp(-x) / x)
special("expi", lambda x: np.exp(x) / x)
expn = special("expn", None,
    lambda n, x, y: -expn(np.trunc(n) - 1, x) if n >= 1 else -y * (1 + 1 / x))
special("sici", lambda x: (spherical_jn(0, x), np.cos(x) / x), outputs=2)
special("shichi", lambda x: (spherical_in(0, x), np.cosh(x) / x), outputs=2)
special("spence",
    lambda x: -hyp2f1(1.0, 1.0, 2.0, 1 - x) if abs(1 - x) < 0.5 else np.log(x) / (1 - x))

ellipk = special("ellipk", lambda m, y: _ellipk_slope(m, 1 - m, y))
special("ellipkm1", lambda p, y: -_ellipk_slope(1 - p, p, y))
ellipe = special("ellipe", lambda m, y: _ellipe_slope(m, y))
special("ellipkinc",
    lambda phi, m: 1 / np.sqrt(1 - m * np.sin(phi) ** 2), lambda phi, m: _by_m(phi, m, True))
special("ellipeinc",
    lambda phi, m: np.sqrt(1 - m * np.sin(phi) ** 2), lambda phi, m: -_by_m(phi, m, False))
special("ellipj",
    lambda u, m, sn, cn, dn, phi: (cn * dn, -sn * dn, -m * sn * cn, dn),
    lambda u, m, sn, cn, dn, phi: _ellipj_by_m(m, sn, cn, dn, -dn * _by_m(phi, m, True)),
    outputs=4)
elliprd = special("elliprd", None, None, None)
special("elliprf",
    lambda x, y, z: -elliprd(y, z, x) / 6,
    lambda x, y, z: -elliprd(z, x, y) / 6,
    lambda x, y, z: -elliprd(x, y, z) / 6)
special("elliprc", None, None)
special("elliprg", None, None, None)
special("elliprj", None, None, None, None)
# fmt: on


def _gaussian(x):
    return _TWO_OVER_ROOT_PI * np.exp(-x * x)


def _normal(x):
    return np.exp(-x * x / 2) / math.sqrt(2 * math.pi)


def _log_ndtr_slope(x, y):
    if x.real > 0:
        return _normal(x) * np.exp(-y)
    return math.sqrt(2 / math.pi) / erfcx(-x / math.sqrt(2))


def _tail(r):
    """The asymptotic series `r + 3 r² + 15 r³ + ...`, for where a closed form would cancel."""
    total = 0 * r
    for k in range(39, 0, -2):
        total = k * r * (1 + total)
    return total


def _erfcx_slope(x, y):
    if x.real >= 0 and abs(x) > 8:
        return _TWO_OVER_ROOT_PI * _tail(-0.5 / (x * x))
    return 2 * x * y - _TWO_OVER_ROOT_PI


def _voigt_slope(x, sigma, gamma):
    """By `x + 1j * gamma`, of the holomorphic function whose real part is the profile."""
    if sigma == 0:
        return -1j / (math.pi * complex(x, gamma) ** 2)
    z = complex(x, gamma) / (sigma * math.sqrt(2))
    return -1j * _erfcx_slope(-1j * z, wofz(z)) / (2 * sigma * sigma * math.sqrt(math.pi))


def _ellipk_slope(m, rest, y):
    if abs(m) < 0.5:
        return math.pi / 8 * hyp2f1(1.5, 1.5, 2.0, m)
    return y if rest == 0 else (ellipe(m) / rest - y) / (2 * m)


def _ellipe_slope(m, y):
    return -math.pi / 8 * hyp2f1(0.5, 1.5, 2.0, m) if abs(m) < 0.5 else (y - ellipk(m)) / (2 * m)


def _by_m(phi, m, is_first_kind):
    """The size of an incomplete integral's slope by `m`, in Carlson's form, which holds at 0."""

    def up_to(sine, squared_cosine):
        root = 1 - m * sine * sine
        others = (1.0, root) if is_first_kind else (root, 1.0)
        return sine**3 * elliprd(squared_cosine, *others) / 6

    turns = np.rint(phi / math.pi)
    rest = up_to(np.sin(phi - turns * math.pi), np.cos(phi) ** 2)
    return rest if turns == 0 else rest + 2 * turns * up_to(1.0, 0.0)


def _ellipj_by_m(m, sn, cn, dn, turn):
    return cn * turn, -sn * turn, -sn * (sn / 2 + m * cn * turn) / dn, turn
