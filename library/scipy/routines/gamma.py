"""The gamma and zeta functions, and their ratios."""

import math

import numpy as np

from ....frontend.registry import shared
from ...numpy.routines.kernels import as_floats, inexact
from ...numpy.routines.ufuncs import at_each
from ...python.routines.compile_time import refuse
from .special import public
from .table import special

gamma = special("gamma", lambda x, y: y * psi(x))
gammaln = special("gammaln", lambda x: psi(x))
loggamma = special("loggamma", lambda x: psi(x))
rgamma = special("rgamma", lambda x, y: _rgamma_slope(x, y))
psi = special("psi", lambda x: _trigamma(x))
special("gammasgn", lambda x: 0.0)
special("beta", lambda a, b, y: -y * psi_gap(a, b), lambda a, b, y: -y * psi_gap(b, a))
special("betaln", lambda a, b: -psi_gap(a, b), lambda a, b: -psi_gap(b, a))
poch = special(
    "poch",
    lambda a, m, y: y * psi(a + m) + gamma(a + m) * _at_pole(a) if y == 0 else y * psi_gap(a, m),
    lambda a, m, y: y * psi(a + m),
)
binom = special(
    "binom",
    lambda n, k, y: (
        y * psi(n + 1) + _binom_slope(n, k, n - k) if y == 0 else y * psi_gap(n - k + 1, k)
    ),
    lambda n, k, y: (
        _binom_slope(n, n - k, k) - _binom_slope(n, k, n - k)
        if y == 0
        else y * psi_gap(k + 1, n - 2 * k)
    ),
)
sindg = special("sindg", lambda x: np.radians(cosdg(x)))
cosdg = special("cosdg", lambda x: -np.radians(sindg(x)))
special("zetac", inline=lambda s: _hurwitz(s, 2.0) if s > 1 else _riemann(s) - 1)


def _rgamma_slope(x, y):
    """On the left, `psi` has a pole wherever `y` is zero, so the reflection formula serves."""
    if x.real > 0.5:
        return -y * psi(x)
    return gamma(1 - x) * np.cos(math.pi * x) - y * psi(1 - x)


def _at_pole(x):
    return _rgamma_slope(x, rgamma(x))


def _binom_slope(n, other, k):
    """The slope of `n! / (other! k!)` by `k` alone."""
    return gamma(n + 1) * rgamma(other + 1) * _at_pole(k + 1)


def psi_gap(a, b):
    """`psi(a + b) - psi(a)`, which would cancel for a large `a`."""
    if not (a > 100 and a + b > 100):
        return psi(a + b) - psi(a)
    u, v = 1 / a, 1 / (a + b)
    rest = 1 / 12 - (u * u + v * v) / 120 + (u**4 + (u * v) ** 2 + v**4) / 252
    return np.log1p(b / a) + b * u * v * (0.5 + (u + v) * rest)


def stirling_rest(x):
    """What Stirling's formula leaves of `gammaln(x)`, for `x` over 100."""
    return (1 / 12 - (1 / 360 - 1 / (1260 * x * x)) / (x * x)) / x


@shared
def log_beta(a, b):
    """For densities. SciPy's `betaln` loses digits where one operand is large."""
    small, large = (a, b) if a < b else (b, a)
    total = small + large
    if not (large > 100 and total > 100):
        return gammaln(small) + gammaln(large) - gammaln(total)
    growth = (large - 0.5) * np.log1p(small / large) + small * (np.log(total) - 1)
    return gammaln(small) - growth - stirling_rest(total) + stirling_rest(large)


@public
def multigammaln(a, d):
    floats = as_floats(a)
    if np.any(floats <= (d - 1) / 2):
        raise ValueError("multigammaln() needs a > (d - 1) / 2")
    return d * (d - 1) / 4 * math.log(math.pi) + sum(gammaln(floats - j / 2) for j in range(d))


@public
def _factorial(n):
    return at_each(lambda k: 0.0 if k < 0 else gamma(k + 1), as_floats(n))


@public
def _comb(N, k):
    return at_each(lambda n, k: binom(float(n), float(k)) if 0 <= k <= n else 0.0, N, k)


@public
def _perm(N, k):
    return at_each(lambda n, k: poch(float(n) - k + 1, float(k)) if 0 <= k <= n else 0.0, N, k)


# `cython_special` has no Hurwitz zeta function, and so no polygamma either.


def _euler_maclaurin(s, q):
    """The sum of `(q + k) ** -s` over all whole `k`."""
    reach = max(-q.real, 0.0) + abs(s.imag)
    if not reach < 1e9:
        return (s + q) * math.nan
    count = 10 + int(reach)
    edge = q + count
    power = 1 / edge ** (s - 1)
    total = sum(1 / (q + k) ** s for k in range(count)) + power * (1 / (s - 1) + 0.5 / edge)
    term, k = power / edge * s / edge, 2
    for bernoulli in (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510):
        term = term / (k * (k - 1))
        total += bernoulli * term
        term, k = term * (s + k - 1) / edge * (s + k) / edge, k + 2
    return total


def _trigamma(x):
    if x.real >= 0:
        return _euler_maclaurin(2, x)
    sine = np.sin(math.pi * (x - np.rint(x.real)))
    return math.pi**2 / (sine * sine) - _euler_maclaurin(2, 1 - x)


@shared
def _hurwitz(s, q):
    if s == 1 or (s > 1 and q <= 0 and q == np.floor(q)):
        return math.inf
    if not s > 1 or s == math.inf or q == math.inf:
        return np.power(q, -s) if s > 1 else math.nan
    return _euler_maclaurin(s, q)


@shared
def _riemann(s):
    if s.real >= -1:
        return _euler_maclaurin(s, 1.0) if s.real < 100 else 1 + np.power(2.0, -s)
    sine = np.sin(math.pi / 2 * s) if isinstance(s, complex) else sindg(90 * s)
    growth = np.exp(loggamma(1 - s) + (s - 1) * math.log(2 * math.pi))
    if sine == 0 and np.isinf(growth):
        return 0.0
    return 2 * sine * growth * _euler_maclaurin(1 - s, 1.0)


@public
def zeta(x, q=None):
    def at(s, *shift):
        if len(shift) == 0:
            return inexact(s).type(_riemann(s * np.float64(1)))
        if isinstance(s, complex):
            refuse("compiled code has the Hurwitz zeta function only for reals")
        return inexact(s, *shift).type(_hurwitz(np.float64(s), np.float64(shift[0])))

    return at_each(at, x) if q is None else at_each(at, x, q)


@public
def _polygamma(n, x):
    def at(n, x):
        order = np.float64(n) + 1
        return psi(x) if n == 0 else np.power(-1.0, order) * gamma(order) * _hurwitz(order, x)

    return at_each(lambda n, x: at(n, np.float64(x)), n, x)
