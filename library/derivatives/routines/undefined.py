"""Derivatives that do not exist for some elements of a result, and are an error only if read.

Such an element gets a zero added, whose slope is a *marked* NaN. That is a pole, so it is cancelled
where the element is not read, and only there: see `passes/differentiate/zeros.py`. Otherwise the
NaN reaches the result of the derivative call, where `require_defined` finds its mark.
"""

import numpy as np

from ....frontend.markers import Unsupported
from ....frontend.registry import shared
from ...numpy.routines.arrays import tabulate
from .residuals import derivative_order, with_derivative


def marked_nan():
    """A float that stands for a derivative that does not exist."""


def is_marked(x):
    """Whether a real number was computed from `marked_nan`."""


def is_structural_zero(derivative):
    """Whether a tangent or a cotangent is zero because nothing depends on anything."""


def require_defined(derivative):
    parts = np.asarray(derivative).ravel()
    if np.any(np.isnan(parts)) and any(is_marked(x.real) or is_marked(x.imag) for x in parts):
        raise Unsupported(
            "the derivative reads eigenvalues or singular values that are equal, or nearly so; "
            "their vectors have no derivative, and they have no second one, nor a first if they "
            "share one eigenvector"
        )


def with_limits(x, margins, factors, a):
    """`x`, whose column has no k-th derivative by `a` where `margins * factors**(k - 1) <= 1`."""
    if derivative_order() < 2 and not np.any(margins <= 1):
        return x
    return _with_poles(x, margins, factors, movement_of(a))


@shared
def _with_poles(x, margins, factors, movement):
    zeros = tabulate(len(margins), lambda j: _pole(float(margins[j]), float(factors[j]), movement))
    zeros = zeros.astype(np.finfo(x.dtype).dtype)
    return x + (zeros + 1j * zeros if x.dtype.kind == "c" else zeros)


def without_slope(x):
    """A zero that has no derivative by the number or the array `x`."""
    if np.ndim(x) > 0:
        return _pole(0.0, 1.0, movement_of(x))
    if np.iscomplexobj(x):
        return _pole(0.0, 1.0, float(x.real)) + _pole(0.0, 1.0, float(x.imag))
    return _pole(0.0, 1.0, float(x))


def with_zero_added(a, zero):
    """A copy, since the array that CPython fills must not seem to vary."""
    a = a.copy()
    for index in np.ndindex(a.shape):
        x = a[index]
        a[index] = complex(x.real + zero, x.imag + zero) if np.iscomplexobj(a) else x + zero
    return a


def movement_of(a):
    """A float that depends on every element of `a`."""
    return with_derivative(_movement_jvp, _movement_vjp, 0.0, None, a)


def _movement_jvp(movement, residuals, a, da):
    return 1.0


def _movement_vjp(movement, residuals, a, seed):
    return np.full(a.shape, complex(seed, seed) if a.dtype.kind == "c" else seed, a.dtype)


def _pole(margin, factor, movement):
    return with_derivative(_pole_slope, _pole_slope, -0.0, (margin, factor), movement)


def _pole_slope(zero, limits, movement, vector):
    margin, factor = limits
    if is_structural_zero(vector):
        return 0.0
    return marked_nan() if margin <= 1 else _pole(margin * factor, factor, movement)
