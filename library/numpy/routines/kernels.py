"""What the larger numerical routines have in common.

Such a routine is a thin wrapper, which is inlined and so raises its errors at the user's line,
around kernels, which are compiled once per program.
"""

import numpy as np

from ....frontend.markers import intrinsic
from ....frontend.registry import shared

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
    """The API's `rule`, which is known by its name."""


@intrinsic
def jvp(f, primals, tangents):
    """The API's `jvp`, which is known by its name."""


def inexact(*arrays):
    """The dtype of a routine's result."""
    return np.result_type(1.0, *arrays)


def squared(x):
    """`abs(x) ** 2`, which is smooth at zero."""
    return (x * np.conj(x)).real


def as_floats(x):
    """A number or an array, of a type in which sums and differences do not wrap."""
    x = np.asarray(x) if isinstance(x, list | tuple | range) else x
    return x * 1.0 if np.asarray(x).dtype.kind in "biu" else x
