"""Algebraic Riccati equations. SciPy gives the solution, and Newton's method its derivatives."""

import numpy as np

from ....frontend.registry import Trait, declare_trait, replaces
from ...derivatives.routines.residuals import constant, derivative_order, with_value
from ...numpy.routines.arrays import fill_in_python
from ...numpy.routines.linalg.matrices import adjoint
from .linalg import _solve_continuous_lyapunov, _solve_discrete_lyapunov

declare_trait(__name__, Trait.STORES_BY_ROWS)


@replaces("scipy.linalg.solve_continuous_are")
def _continuous(a, b, q, r, e=None, s=None, balanced=True):
    return _solved(False, a, b, q, r, e, s, balanced)


@replaces("scipy.linalg.solve_discrete_are")
def _discrete(a, b, q, r, e=None, s=None, balanced=True):
    return _solved(True, a, b, q, r, e, s, balanced)


def _solved(is_discrete, a, b, q, r, e, s, balanced):
    has_e, has_s = e is not None, s is not None
    a, b = np.atleast_2d(a), np.atleast_2d(b)
    e = np.eye(len(a), dtype=bool) if e is None else e
    s = np.zeros(b.shape, bool) if s is None else s
    given = a, b, np.atleast_2d(q), np.atleast_2d(r), np.atleast_2d(e), np.atleast_2d(s)
    matrices = tuple(np.asarray(each, np.result_type(np.float64, *given)) for each in given)
    solution = np.zeros(a.shape, matrices[0].dtype)
    flags = is_discrete, has_e, has_s, bool(balanced)
    fill_in_python("riccati", solution, *tuple(constant(each) for each in matrices), *flags)
    if not derivative_order():
        return solution
    # From the solution, n steps have its first 2**n - 1 derivatives.
    x = solution.copy()
    for _ in range(2 * derivative_order() - 1):
        x = _newton_step(is_discrete, x, *matrices)
    return with_value(solution, x)


def _newton_step(is_discrete, x, a, b, q, r, e, s):
    """The cost of the feedback that is best for the cost `x`."""
    if is_discrete:
        gain = np.linalg.solve(r + adjoint(b) @ x @ b, adjoint(b) @ x @ a + adjoint(s))
    else:
        gain = np.linalg.solve(r, adjoint(b) @ x @ e + adjoint(s))
    inverse = np.linalg.inv(e)
    closed = adjoint((a - b @ gain) @ inverse)
    cost = q + adjoint(gain) @ r @ gain - s @ gain - adjoint(s @ gain)
    cost = adjoint(inverse) @ cost @ inverse
    x = (
        _solve_discrete_lyapunov(closed, cost)
        if is_discrete
        else _solve_continuous_lyapunov(closed, -cost)
    )
    return (x + adjoint(x)) / 2
