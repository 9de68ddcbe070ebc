"""What the larger numerical routines have in common.

Such a routine is a thin wrapper, which is inlined and so raises its errors at the user's line,
around kernels, which are compiled once per program.
"""

import math

import numpy as np

from ....frontend.markers import Unsupported, intrinsic
from ....frontend.registry import exact, shared

EPSILON = 2.0**-53
"""The largest relative error of rounding a double."""


def kernel(function):
    """Like `shared`, and unchecked, as are the helpers in its module that it calls.

    Subscripts and the ends of slices must be in bounds, in order and not negative. Sizes that are
    broadcast together must be equal, and integers must not overflow.
    """
    function.__dict__["is_kernel"] = True
    return shared(function)


@intrinsic
def stop_gradient(x):
    """The API's, which is known by its name."""


@intrinsic
def rule(jvp, vjp=None):
    """Likewise."""


def with_slope(slope, position, a, found):
    """`found[position]`, where `found` was computed from `a` with no derivative.

    Its tangent is `slope(a, da, found)`. That may use `with_slope` too, for higher derivatives.
    """
    return rule(jvp=_value_and_slope)(_value)(slope, a, found[position], found)


def _value(slope, a, value, found):
    return value.copy()


def _value_and_slope(slope, a, value, found, da, _dvalue, _dfound):
    return rule(jvp=_value_and_slope)(_value)(slope, a, value, found), slope(a, da, found)


@exact
def with_value(value, smooth):
    """`value`, with the derivatives of `smooth`, which is a less accurate way to compute it."""
    return stop_gradient(value) + (smooth - stop_gradient(smooth))


def for_each_matrix(function, stack):
    """`function` of each matrix in a stack. If it gives a tuple, each item is stacked."""
    if stack.ndim < 2:
        raise np.linalg.LinAlgError("Array must be at least two-dimensional")
    if stack.ndim == 2:
        return function(stack)
    results = [for_each_matrix(function, each) for each in stack]
    if len(results) == 0:
        raise Unsupported("compiled code needs at least one matrix in a stack")
    if isinstance(results[0], tuple):
        return tuple(np.array([each[k] for each in results]) for k in range(len(results[0])))
    return np.array(results)


def square(a):
    a = np.asarray(a)
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    return a


def inexact(*arrays):
    """The dtype of a routine's result."""
    return np.result_type(1.0, *arrays)


def in_double(a):
    """A contiguous copy, of `float64` or `complex128`."""
    return a * np.float64(1)


def adjoint(a):
    return np.conj(a).T if a.dtype.kind == "c" else a.T


def hermitian_from(a, is_lower):
    """The Hermitian matrix that one triangle of `a` stands for."""
    is_read = np.tri(len(a), dtype=bool) == is_lower
    return np.where(np.eye(len(a), dtype=bool), a.real, np.where(is_read, a, adjoint(a)))


def squared(x):
    """`abs(x) ** 2`, which is smooth at zero."""
    return (x * np.conj(x)).real


def unit_of(a):
    """A power of two to divide by, so that squares neither overflow nor vanish."""
    largest = float(np.max(abs(stop_gradient(a)), initial=0))
    if not math.isfinite(largest):
        raise np.linalg.LinAlgError("Array must not contain infs or NaNs")
    return np.exp2(np.floor(np.log2(largest if largest > 0 else 1.0)))


def require_apart(gaps, values):
    """The vectors that belong to equal values are arbitrary, and so have no derivative."""
    if np.any(abs(gaps) <= 1e-13 * np.max(abs(values), initial=0)):
        raise Unsupported(
            "two eigenvalues or singular values are equal, so their vectors cannot be "
            "differentiated, nor the values twice"
        )


def gaps_between(values):
    """`values[j] - values[i]` at each `i, j`, but infinity on the diagonal."""
    gaps = np.where(np.eye(len(values), dtype=bool), np.inf, values - values[:, None])
    require_apart(gaps, values)
    return gaps


def as_floats(x):
    """A number or an array, of a type in which sums and differences do not wrap."""
    x = np.asarray(x) if isinstance(x, list | tuple | range) else x
    return x * 1.0 if np.asarray(x).dtype.kind in "biu" else x
