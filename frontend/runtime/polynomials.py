"""Polynomials, as vectors of coefficients."""

import numpy as np
from numpy.polynomial import chebyshev, legendre, polynomial

from ..library.registry import replaces
from .arrays import numpy_function, tabulate
from .containers import refuse


@numpy_function
def _polyval(p, x):
    total = np.zeros_like(x) * np.asarray(p).dtype.type(0)
    for coefficient in p:
        total = total * x + coefficient
    return total


@numpy_function
def _polyder(p, m=1):
    p = np.asarray(p) * np.int64(1)
    for _ in range(m):
        p = p[:-1] * np.arange(len(p) - 1, 0, -1)
    return p


@numpy_function
def _polyint(p):
    return np.append(np.asarray(p) / np.arange(len(p), 0, -1), 0.0)


@numpy_function
def _vander(x, N=None, increasing=False):
    x, count = np.asarray(x) * np.int64(1), len(x) if N is None else N
    return tabulate((len(x), count), lambda i, j: x[i] ** (j if increasing else count - 1 - j))


@numpy_function
def _polyfit(x, y, deg):
    powers = np.vander(np.asarray(x, float), deg + 1)
    scales = np.linalg.norm(powers, axis=0)
    return np.linalg.pinv(powers / scales, len(x) * np.finfo(float).eps) / scales[:, None] @ y


@replaces(polynomial.polyval)
def _power_series(x, c):
    return _series(x, c, lambda n, x, last, _: x * last)


@replaces(chebyshev.chebval)
def _chebyshev_series(x, c):
    return _series(x, c, lambda n, x, last, before: min(n, 2) * x * last - before)


@replaces(legendre.legval)
def _legendre_series(x, c):
    return _series(x, c, lambda n, x, last, before: ((2 * n - 1) * x * last - (n - 1) * before) / n)


def _series(x, c, recurrence):
    """The sum of `c[n]` times the nth polynomial, which `recurrence` makes from the last two."""
    if np.ndim(c) != 1:
        refuse("a series needs its coefficients in one vector; loop over the others")
    x, c = np.asarray(x) * 1.0, np.asarray(c)
    before, last = np.zeros_like(x), np.ones_like(x)
    total = c[0] * last
    for n in range(1, len(c)):
        before, last = last, recurrence(n, x, last, before)
        total = total + c[n] * last
    return total
