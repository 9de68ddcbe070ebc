"""`np.polynomial.Polynomial`, on its default domain."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Polynomial, polynomial

from ....frontend.registry import replaces
from ...python.routines.compile_time import refuse


@dataclass(frozen=True, eq=False)
class _Polynomial:
    __stands_for__ = Polynomial
    coef: np.ndarray

    def __call__(self, arg):
        return polynomial.polyval(arg, self.coef)

    def __eq__(self, other):
        refuse("a Polynomial cannot be compared in compiled code; compare its .coef")

    def __len__(self):
        return len(self.coef)

    def __iter__(self):
        return iter(self.coef)

    def degree(self):
        return len(self.coef) - 1

    def deriv(self, m=1):
        return _Polynomial(polynomial.polyder(self.coef, m).copy())

    def integ(self):
        is_zero = len(self.coef) == 1 and self.coef[0] == 0
        return _Polynomial(np.polyint(self.coef[::-1])[::-1][int(is_zero) :].copy())


@replaces(Polynomial)
def _polynomial(coef):
    held = np.atleast_1d(np.array(coef)) * 1.0
    if held.ndim != 1 or held.dtype == np.float32:
        refuse("a Polynomial needs one vector of coefficients, in double precision")
    if len(held) == 0:
        raise ValueError("Coefficient array is empty")
    return _Polynomial(held)
