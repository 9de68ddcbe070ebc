"""`np.poly1d`. What this stand-in lacks runs in CPython, on the real object."""

from dataclasses import dataclass

import numpy as np

from ....frontend.registry import replaces
from ...callees import taylor_series
from ...derivatives.routines.residuals import constant, derivative_order, with_value
from ...python.routines.callbacks import in_python
from ...python.routines.compile_time import has_floats, refuse
from .arrays import as_vector


@dataclass(frozen=True, eq=False)
class Poly1d:
    """It keeps the leading zeros that NumPy drops, since they may have slopes."""

    __stands_for__ = np.poly1d
    _all: object

    def __call__(self, val):
        if isinstance(val, np.poly1d):
            refuse("compiled code cannot compose polynomials")
        return np.polyval(self._all, val)

    @property
    def coeffs(self):
        return np.polymul(self._all, np.ones(1))

    @property
    def roots(self):
        return np.roots(self._all)

    def __array__(self):
        return self.coeffs

    def deriv(self, m=1):
        return Poly1d(np.polyder(np.concatenate((np.zeros(m), self._all)), m).copy())

    def integ(self):
        return Poly1d(np.polyint(self._all))

    def __add__(self, other):
        return Poly1d(np.polyadd(self._all, _coefficients(other)))

    def __sub__(self, other):
        return Poly1d(np.polysub(self._all, _coefficients(other)))

    def __rsub__(self, other):
        return Poly1d(np.polysub(_coefficients(other), self._all))

    def __mul__(self, other):
        return Poly1d(np.convolve(self._all, _coefficients(other)))

    def __neg__(self):
        return Poly1d(-self._all)

    def __eq__(self, other):
        refuse("a poly1d cannot be compared in compiled code; compare its .coeffs")

    __radd__, __rmul__, c, coef, coefficients, r = __add__, __mul__, coeffs, coeffs, coeffs, roots


def _coefficients(other):
    return other._all if isinstance(other, np.poly1d) else np.atleast_1d(other)


@replaces(np.poly1d)
def _poly1d(c_or_r):
    if not (derivative_order() and has_floats(c_or_r)):
        refuse("no derivative flows through this call")
    given = as_vector(c_or_r)
    return Poly1d(np.concatenate((np.zeros(int(len(given) == 0), given.dtype), given)))


def called_in_python(polynomial, x):
    """A polynomial that CPython holds, of any basis. Its Taylor series gives the derivatives."""
    value = in_python(polynomial, constant(x))
    series, step = in_python(taylor_series, polynomial, constant(x)), x - constant(x)
    total = series[-1] * np.ones_like(step)
    for coefficient in series[-2::-1]:
        total = total * step + coefficient
    return with_value(value, total)
