"""Polynomials, as vectors of coefficients."""

import numpy as np
from numpy.polynomial import chebyshev, hermite, hermite_e, legendre, polynomial

from ....frontend.markers import Unsupported
from ....frontend.registry import replaces
from ...derivatives.routines.residuals import with_derivative
from ...python.routines.compile_time import refuse
from .arrays import as_vector, numpy_function, tabulate
from .kernels import EPSILON, as_floats, rule
from .linalg.spectra import constant_eig


@numpy_function
def _polyval(p, x):
    total = np.zeros_like(x) * np.asarray(p).dtype.type(0)
    for coefficient in p:
        total = total * x + coefficient
    return total


@numpy_function
def _polyder(p, m=1):
    if m < 0:
        raise ValueError("the order of a derivative cannot be negative")
    if m == 0:
        return as_vector(p)
    p = as_vector(p) * np.int64(1)
    for _ in range(m):
        p = p[:-1] * np.arange(len(p) - 1, 0, -1)
    return p


@numpy_function
def _polyint(p):
    return np.append(as_vector(p) / np.arange(len(p), 0, -1), 0.0)


@numpy_function
def _vander(x, N=None, increasing=False):
    x, count = as_vector(x) * np.int64(1), len(x) if N is None else N
    return tabulate((len(x), count), lambda i, j: x[i] ** (j if increasing else count - 1 - j))


@numpy_function
def _polyfit(x, y, deg, *, w=None):
    powers, y = np.vander(np.asarray(x, float), deg + 1), np.asarray(y)
    if w is not None:
        powers, y = powers * np.asarray(w)[:, None], (y.T * w).T
    scales = np.linalg.norm(powers, axis=0)
    solution = np.linalg.lstsq(powers / scales, y, len(x) * np.finfo(float).eps)[0]
    return (solution.T / scales).T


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
    (zeros1, p1), (zeros2, p2) = _trimmed(np.atleast_1d(a1)), _trimmed(np.atleast_1d(a2))
    return _without_slope_by(zeros1, _without_slope_by(zeros2, np.convolve(p1, p2)))


def _trimmed(p):
    """The leading zeros that NumPy drops, and the rest."""
    start = np.argmax(p != 0) if np.any(p) else len(p) - 1
    return p[:start], p[start:]


def _without_slope_by(leading_zeros, result):
    """`result`, refusing a derivative by the leading zeros, which would lengthen it."""
    if result.dtype.kind in "fc" and len(leading_zeros) > 0:
        result -= _pinned_zeros(_no_slope_by_leading_zero, leading_zeros, len(result))
    return result


def _no_slope_by_leading_zero():
    raise Unsupported(
        "NumPy drops a polynomial's leading zeros, so there is no derivative by them; "
        "leave them out, or multiply with np.convolve"
    )


@numpy_function
def _roots(p):
    if np.asarray(p).dtype.kind == "c":
        refuse("compiled code finds the roots of real polynomials only")
    leading_zeros, p = _trimmed(as_vector(p) * np.float64(1))
    if not np.any(p):
        return np.zeros(0)
    degree = np.flatnonzero(p)[-1]
    companion = np.eye(degree, k=-1)
    companion[:1] = -p[1 : degree + 1] / p[0]
    trailing_zeros = p[degree + 1 :]
    count = len(trailing_zeros)
    found = np.append(constant_eig(companion, False)[0], np.zeros(int(count == 1)))
    roots = with_derivative(_roots_jvp, _roots_vjp, found, None, p)
    if count > 1:
        roots = np.append(roots, _pinned_zeros(_no_slope_of_repeated_root, trailing_zeros, count))
    roots = _without_slope_by(leading_zeros, roots)
    return roots if np.any(roots.imag) else roots.real.copy()


def _roots_jvp(roots, residuals, p, dp):
    return -np.polyval(dp, roots) / _steepness(p, roots)


def _roots_vjp(roots, residuals, p, seed):
    return -(seed.conj() / _steepness(p, roots) @ np.vander(roots, len(p))).real


def _steepness(p, roots):
    steepness = np.polyval(np.polyder(p), roots)
    # Rounding splits a repeated root, by about as much as it blurs each of the parts.
    blur = EPSILON * np.polyval(abs(p), abs(roots)) / abs(steepness)
    if np.any((abs(roots[:, None] - roots) <= 100 * blur) & ~np.eye(len(roots), dtype=bool)):
        _no_slope_of_repeated_root()
    return steepness


def _no_slope_of_repeated_root():
    raise Unsupported("a repeated root has no derivative")


def _pinned_zeros(complain, zeros, count):
    """`count` zeros, which call `complain` if their derivative by any of `zeros` is needed."""
    parts = np.append(zeros.real, zeros.imag) * np.float64(1)
    return tabulate(count, lambda _: sum(_pinned(complain, float(x)) for x in parts), float)


def _pinned(complain, zero):
    """It is linear, and so is its own rule."""
    if zero != 0:
        complain()
    return rule(jvp=_pinned_tangent, vjp=_pinned_cotangent)(_zero)(complain, zero)


def _zero(complain, zero):
    return 0.0


def _pinned_tangent(complain, zero, tangent):
    return _pinned(complain, zero), _pinned(complain, tangent)


def _pinned_cotangent(complain, zero, seed):
    return _pinned(complain, seed)


@replaces(polynomial.polyfit)
def _rising_fit(x, y, deg, *, w=None):
    return np.polyfit(x, y, deg, w=w)[::-1]


@replaces(polynomial.polyder)
def _rising_derivative(c, m=1):
    c = as_floats(as_vector(c))
    return np.polyder(c[::-1], m)[::-1].astype(c.dtype) if m < len(c) else c[:1] * 0


@replaces(polynomial.polyvander)
def _rising_powers(x, deg):
    x = as_floats(as_vector(x))
    return tabulate((deg + 1, len(x)), lambda j, i: x[i] ** j if j > 0 else x[i] * 0 + 1).T


# The series are summed as NumPy sums them, by the recurrences of Horner and Clenshaw.


def _points_and_coefficients(x, c):
    return np.asarray(x) if isinstance(x, list | tuple | range) else x, as_floats(as_vector(c))


@replaces(polynomial.polyval)
def _power_series(x, c):
    x, c = _points_and_coefficients(x, c)
    total = c[-1] + x * 0
    for coefficient in c[-2::-1]:
        total = coefficient + total * x
    return total


@replaces(chebyshev.chebval)
def _chebyshev_series(x, c):
    return _clenshaw(x, c, lambda n, x, high: (high, high * (2 * x)))


@replaces(legendre.legval)
def _legendre_series(x, c):
    return _clenshaw(x, c, lambda n, x, high: (high * ((n - 1) / n), high * x * ((2 * n - 1) / n)))


@replaces(hermite_e.hermeval)
def _hermite_e_series(x, c):
    return _clenshaw(x, c, lambda n, x, high: (high * (n - 1), high * x))


@replaces(hermite.hermval)
def _hermite_series(x, c):
    x, c = _points_and_coefficients(x, c)
    return _clenshaw(2 * x, c, lambda n, twice, high: (high * (2 * (n - 1)), high * twice))


def _clenshaw(x, c, lowered):
    """`lowered` gives what the nth polynomial's coefficient takes from and adds to those below."""
    x, c = _points_and_coefficients(x, c)
    zero = np.zeros_like(c[0] * x)
    low, high = (c[-2] + zero, c[-1] + zero) if len(c) > 1 else (c[0] + zero, zero)
    for n in range(len(c) - 1, 1, -1):
        taken, added = lowered(n, x, high)
        low, high = c[n - 2] - taken, low + added
    return low + high * x
