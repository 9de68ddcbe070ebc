"""Rules that reuse what their function has computed, such as the factors of a matrix.

A routine first computes its value from `constant` inputs, by any means. Then `with_derivative`
attaches a rule to that value. The rule's functions get the routine's *residuals*, so they repeat
none of its work. They may call `with_derivative` in turn, which gives derivatives of every order.
"""

from ...python.routines.numbers import stop


def derivative_order():
    """How often this code may be differentiated: 0, 1, or 2 for any more. It is a constant."""


def with_derivative(jvp, vjp, value, residuals, *inputs):
    """`value`, as a function of `inputs`, which are floats, arrays, or tuples of those.

    `jvp(value, residuals, *inputs, *tangents)` gives the tangent of `value`, and
    `vjp(value, residuals, *inputs, seed)` the cotangent of the input, or a tuple if there are more.

    No array is copied unless it is a view. So the two must write to no argument, and `value` and
    its tangent must be arrays that the caller has no other way to reach.
    """


def constant(x):
    """`x` with no derivative, and no copy."""
    return stop(x) if derivative_order() else x


def constant_call(function):
    """`function()`, as a constant. A derivative that it takes is not nested in those around it."""


def with_value(value, smooth):
    """`value`, with the derivatives of `smooth`, which is another way to compute it."""
    return with_derivative(_unchanged, _unchanged, value, None, smooth)


def _unchanged(value, residuals, smooth, vector):
    return vector
