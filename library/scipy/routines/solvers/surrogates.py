"""What the solvers share: giving a value the derivatives of its surrogate, or refusing them."""

import numpy as np

from .....frontend.markers import Unsupported
from ....derivatives.routines.residuals import derivative_order, with_derivative, with_value
from ....derivatives.routines.undefined import is_structural_zero, movement_of

MOST_ORDERS = 2
"""How many derivatives of a surrogate are those of the solution."""


def in_scipy(example, solver, /, *arguments, **options):
    """A constant from a function of `scipy/solving.py`. Its likely type is `example`'s.

    With `...` for an example, what follows the call is compiled only once a run has reached it.
    """


def may_vary(*values):
    """Whether the program takes derivatives, and the values hold or capture a float."""


def call_method(name, owner, x):
    return getattr(owner, name)(x)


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
