"""The surrogate of a root, which gives the derivatives of the implicit function theorem.

With the Jacobian J held constant, each *chord step* `x -= inv(J) @ (f(x) - constant(f(x)))` leaves
the value of x alone, and makes one more order of its derivatives right.
"""

import numpy as np

from .....frontend.markers import Unsupported, intrinsic
from ....derivatives.routines.residuals import constant, constant_call, derivative_order
from ....numpy.routines.kernels import jvp, kernel
from ....numpy.routines.linalg.matrices import identity
from ....numpy.routines.linalg.solves import general
from .neighbours import share
from .surrogates import attached

_MOST_CONDITION = 1e13


@intrinsic
def jacobian(f, mode):
    """The API's, which is known by its name."""


def _complain():
    raise Unsupported(
        "this root has no derivative: the solver did not converge to a zero of the function, "
        "or the Jacobian there is singular"
    )


def as_root(f, x, tolerance, is_elementwise=False):
    """`x`, with the derivatives of the zero of `f` that it is within about `tolerance` of."""
    if not derivative_order():
        return x
    if np.ndim(x) == 0:
        return _with_chords(_Separate(lambda z: _one(f(z)) + 0 * z), x, tolerance)
    shape, kind = x.shape, _Separate if is_elementwise else _Coupled
    equations = kind(lambda z: np.ravel(np.asarray(f(z.reshape(shape).copy()), x.dtype)).copy())
    return _with_chords(equations, x.flatten(), tolerance).reshape(shape)


def _one(value):
    return value if np.ndim(value) == 0 else np.asarray(value).item()


def _with_chords(equations, found, tolerance):
    """The Jacobian is taken one Newton step on. If that changes it much, the root is not simple."""
    x, inverse, is_sound = constant_call(lambda: _polished(equations, found, tolerance))
    for _ in range(derivative_order() if is_sound else 1):
        residual = equations.f(x)
        x = x - equations.step(inverse, residual - constant(residual))
    return attached(found, x, is_sound, _complain)


def _polished(equations, found, tolerance):
    x, first, is_sound = found, equations.nothing(found), True
    for attempt in range(2):
        residual, inverse, is_regular = equations.inverted(x)
        if attempt == 0:
            step, first = equations.step(inverse, residual), inverse
            is_sound = is_regular and bool(
                np.all(np.abs(step) <= 1e-4 * np.abs(x) + 10 * tolerance)
            )
            if not is_sound:
                break
            x = x - step
        else:
            is_sound = is_regular and equations.are_close(first, inverse)
    return x, inverse if is_sound else equations.nothing(found), is_sound


class _Separate:
    """One equation, or an array of them in which each has its own unknown."""

    def __init__(self, f):
        self.f = f

    def nothing(self, x):
        return np.ones_like(x)

    def inverted(self, x):
        residual, slope = jvp(self.f, (x,), (np.ones_like(x),))
        is_regular = bool(np.all(np.isfinite(slope) & (slope != 0)))
        if np.ndim(x) or np.iscomplexobj(x):  # Another direction shows whether they are separate.
            turn = share(0.0, np.arange(len(x))) if np.ndim(x) else 1.0
            turn = turn * 1j if np.iscomplexobj(x) else turn
            is_regular &= self.are_close(slope * turn, jvp(self.f, (x,), (turn,))[1], 1e-9)
        return residual, 1 / slope, is_regular

    def step(self, inverse, residual):
        return inverse * residual

    def are_close(self, first, second, tolerance=0.1):
        return bool(np.all(np.abs(first - second) <= tolerance * np.abs(second)))


class _Coupled:
    def __init__(self, f):
        self.f = f

    def nothing(self, x):
        return np.ones((len(x), len(self.f(x))))

    def inverted(self, x):
        matrix = jacobian(self.f, mode="forward")(x)
        if len(matrix) != len(x):
            return self.f(x), self.nothing(x), False
        return self.f(x), *_inverse(matrix)

    def step(self, inverse, residual):
        return inverse @ residual

    def are_close(self, first, second):
        """Their ratio is near the identity, by a measure that ignores the units of the unknowns."""
        change = first @ _inverse(second)[0] - np.eye(len(first))
        return bool(np.sum(np.abs(change * change.T)) <= 0.01)


@kernel
def _inverse(matrix):
    """It, and whether it is regular. This condition number ignores how either side is scaled."""
    system, is_singular = general(matrix)
    inverse = constant(np.ascontiguousarray(system.solve(np.eye(len(matrix)), identity)))
    return inverse, bool(not is_singular and np.sum(np.abs(inverse * matrix.T)) < _MOST_CONDITION)
