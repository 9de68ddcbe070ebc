"""Determinants of stacks of 2 by 2 and 3 by 3 matrices, as formulas on whole arrays.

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
    stack = np.ascontiguousarray(a).reshape((a.size // size**2, size, size))
    if size == 2:
        return _of_two(stack).reshape(a.shape[:-2])
    values = _by_pivoting(constant(stack))
    values = with_value(values, _by_cofactors(stack)) if derivative_order() else values
    return values.reshape(a.shape[:-2])


@kernel
def _of_two(a):
    return a[:, 0, 0] * a[:, 1, 1] - a[:, 0, 1] * a[:, 1, 0]


@kernel
def _by_cofactors(a):
    def minor(j, k):
        return a[:, 1, j] * a[:, 2, k] - a[:, 1, k] * a[:, 2, j]

    return a[:, 0, 0] * minor(1, 2) + a[:, 0, 1] * minor(2, 0) + a[:, 0, 2] * minor(0, 1)


@kernel
def _by_pivoting(a):
    def one(n):
        x, y, z = abs(a[n, 0, 0]), abs(a[n, 1, 0]), abs(a[n, 2, 0])
        top = choose(z > np.maximum(x, y), 2, choose(y > x, 1, 0))
        pivot = a[n, top, 0]

        def eliminated(i):
            factor = a[n, i, 0] / choose(pivot == 0, np.float64(1), pivot)
            return a[n, i, 1] - factor * a[n, top, 1], a[n, i, 2] - factor * a[n, top, 2]

        # To rotate three rows keeps the sign.
        (p, q), (r, s) = eliminated((top + 1) % 3), eliminated((top + 2) % 3)
        return pivot * (p * s - q * r)

    return tabulate(len(a), one)
