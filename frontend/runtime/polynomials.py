"""Polynomials, as vectors of coefficients."""

import numpy as np
from numpy.polynomial import chebyshev, legendre, polynomial

from ..library.registry import replaces
from .arrays import numpy_function, tabulate
from .containers import refuse
from .kernels import refined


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
def _polyfit(x, y, deg, *, w=None):
    powers, y = np.vander(np.asarray(x, float), deg + 1), np.asarray(y)
    if w is not None:
        powers, y = powers * np.asarray(w)[:, None], (y.T * w).T
    scales = np.linalg.norm(powers, axis=0)
    inverse = np.linalg.pinv(powers / scales, len(x) * np.finfo(float).eps) / scales[:, None]
    return refined(powers, inverse, y)


@numpy_function
def _polyadd(a1, a2):
    a1, a2 = np.atleast_1d(a1), np.atleast_1d(a2)
    total = np.zeros(max(len(a1), len(a2)), np.result_type(a1, a2))
    total[len(total) - len(a1) :] = a1
    total[len(total) - len(a2) :] += a2
    return total


@numpy_function
def _polysub(a1, a2):
    return np.polyadd(a1, -np.asarray(a2, np.result_type(np.asarray(a1), np.asarray(a2))))


@numpy_function
def _polymul(a1, a2):
    return np.convolve(_trimmed(np.atleast_1d(a1)), _trimmed(np.atleast_1d(a2)))


def _trimmed(p):
    return p[np.argmax(p != 0) if np.any(p) else -1 :]


@replaces(polynomial.polyfit)
def _rising_fit(x, y, deg, *, w=None):
    return np.polyfit(x, y, deg, w=w)[::-1]


@replaces(polynomial.polyder)
def _rising_derivative(c, m=1):
    return np.polyder(np.asarray(c)[::-1] * 1.0, m)[::-1] if m < len(c) else np.asarray(c)[:1] * 0.0


@replaces(polynomial.polyvander)
def _rising_powers(x, deg):
    return np.vander(np.asarray(x) * 1.0, deg + 1, True)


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
