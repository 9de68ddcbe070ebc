"""Determinants of 2 by 2 and 3 by 3 matrices by formulas, which take a whole stack at once.

Meshes have thousands of them, each too small to repay a factorisation of its own.
"""

import numpy as np

from .....frontend.registry import Trait, declare_trait
from ....derivatives.routines.residuals import constant, derivative_order, with_value
from ....python.routines.numbers import choose
from ..arrays import tabulate
from ..kernels import kernel

declare_trait(__name__, Trait.STORES_BY_ROWS)

_LARGEST = 1e100
"""No product of three such elements overflows."""


def suit(a):
    return 2 <= a.shape[-1] <= 3 and bool(np.all(abs(constant(a)) < _LARGEST))


def det(a):
    """The expansion in cofactors has every derivative, but only pivoting keeps a value's digits."""
    size = a.shape[-1]
    if a.ndim == 2:
        if size == 2:
            return _of_two(a)
        value = _by_pivoting(constant(a))
        return with_value(value, _by_cofactors(a)) if derivative_order() else value
    stack = np.ascontiguousarray(a).reshape((a.size // size**2, size, size))
    if size == 2:
        return _of_two(stack).reshape(a.shape[:-2])
    values = _each_by_pivoting(constant(stack))
    values = with_value(values, _by_cofactors(stack)) if derivative_order() else values
    return values.reshape(a.shape[:-2])


def _at(a, i, j):
    return a[i, j] if a.ndim == 2 else a[:, i, j]


@kernel
def _of_two(a):
    return _at(a, 0, 0) * _at(a, 1, 1) - _at(a, 0, 1) * _at(a, 1, 0)


@kernel
def _by_cofactors(a):
    def term(i, j, k):
        return _at(a, 0, i) * (_at(a, 1, j) * _at(a, 2, k) - _at(a, 1, k) * _at(a, 2, j))

    return term(0, 1, 2) + term(1, 2, 0) + term(2, 0, 1)


@kernel
def _each_by_pivoting(stack):
    return tabulate(len(stack), lambda n: _by_pivoting(stack[n]))


def _by_pivoting(a):
    x, y, z = abs(a[0, 0]), abs(a[1, 0]), abs(a[2, 0])
    top = choose(z > np.maximum(x, y), 2, choose(y > x, 1, 0))
    pivot = a[top, 0]

    def eliminated(i):
        factor = a[i, 0] / choose(pivot == 0, np.float64(1), pivot)
        return a[i, 1] - factor * a[top, 1], a[i, 2] - factor * a[top, 2]

    # To rotate three rows keeps the sign.
    (p, q), (r, s) = eliminated((top + 1) % 3), eliminated((top + 2) % 3)
    return pivot * (p * s - q * r)
