"""What the solvers share: giving a value the derivatives of its surrogate, or refusing them."""

import numpy as np

from .....frontend.markers import Unsupported
from ....derivatives.routines.residuals import derivative_order, with_derivative, with_value
from ....derivatives.routines.undefined import is_structural_zero, movement_of
from ....numpy.routines.arrays import tabulate

MOST_ORDERS = 2
"""How many derivatives of a surrogate are those of the solution."""

NUDGE = 1e-4
"""How far a *neighbour* is from its problem. Their difference stands for the derivatives, so that a
mesh can be made to suit those too: the solution alone may be flat where they are not."""


def in_scipy(example, solver, /, *arguments, **options):
    """A constant from a function of `scipy/solving.py`. Its likely type is `example`'s."""


def nudged(function, size):
    """A copy of `function` in which each captured float has moved, by about `size` of itself."""


def nudged_floats(x, size, phase):
    if np.ndim(x) == 0:
        return x + size * share(phase, 0) * (x if x != 0 else 1)
    shares = tabulate(x.size, lambda i: share(phase, i)).reshape(x.shape)
    return x + size * shares * np.where(x != 0, x, 1)


def share(phase, index):
    """Elements move by different shares, but so smoothly that a long grid stays in order."""
    return 0.75 + 0.25 * np.sin(phase + 3 * np.log(1.0 + index))


def spread(args):
    """Most solvers take a lone argument that is not in a tuple."""
    return args if isinstance(args, tuple) else (args,)


def attached(value, surrogate, is_sound, complain):
    """`value`, with the derivatives of `surrogate`. Unless it `is_sound`, they call `complain`."""
    zero = 0.0
    if derivative_order() > 1 or not is_sound:
        orders = MOST_ORDERS if is_sound else -1
        zero = _limit(orders, complain, movement_of(np.atleast_1d(surrogate)))
    return with_value(value, surrogate + zero)


class Result:
    """SciPy's results are also dicts of their attributes."""

    def __getitem__(self, name):
        return getattr(self, name)


def _limit(orders, complain, movement):
    """A zero that can be differentiated `orders` times."""
    return with_derivative(_limit_slope, _limit_slope, -0.0, (orders, complain), movement)


def _limit_slope(zero, residuals, movement, vector):
    orders, complain = residuals
    if orders < 0 and not is_structural_zero(vector):
        complain()
    if orders == 0:
        raise Unsupported("SciPy's solvers have first and second derivatives, and no higher ones")
    return _limit(orders - 1, complain, movement)
