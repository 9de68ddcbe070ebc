"""Linear systems, which share one rule: differentiate the equation, and solve it again.

A *system* holds the constant factors of a matrix `A(a)` that is linear in some parameters `a`.
With `op` either `identity` or `adjoint`, it has three methods:

    solve(b, op)             the x with op(A) x = b
    residual(a, x, b, op)    b - op(A(a)) x
    pull_back(a, y, x)       the gradient by a of -<y, A(a) x>
"""

from dataclasses import dataclass

import numpy as np

from .....frontend.registry import Trait, declare_trait
from ....derivatives.routines.residuals import constant, with_derivative
from ..arrays import tabulate
from . import lapack
from .matrices import adjoint, identity, outer

declare_trait(__name__, Trait.STORES_BY_ROWS)


def solve(system, a, b, op=identity):
    """The solution, as a function of the parameters `a` and the right side `b`."""
    x = system.solve(constant(b), op)
    return with_derivative(_solve_jvp, _solve_vjp, x, (system, op), a, b)


def _solve_jvp(x, residuals, a, b, da, db):
    system, op = residuals
    return solve(system, a, system.residual(da, x, db, op), op)


def _solve_vjp(x, residuals, a, b, seed):
    system, op = residuals
    y = solve(system, a, seed, adjoint if op is identity else identity)
    return system.pull_back(a, y, x) if op is identity else system.pull_back(a, x, y), y


def _conjugated(x, op):
    """BLAS can transpose a transpose, but not conjugate it. So the vectors are conjugated."""
    return x if op is identity else x.conj()


class _Dense:
    def residual(self, a, x, b, op):
        return b - op(a) @ x

    def pull_back(self, a, y, x):
        return outer(-y, x)


@dataclass(frozen=True)
class General(_Dense):
    """A square matrix, with the factors that `lapack.getrf` gives."""

    lu: object
    pivots: object

    def solve(self, b, op):
        return _conjugated(
            lapack.getrs(self.lu, self.pivots, _conjugated(b, op), op is adjoint), op
        )


def general(a):
    """The system of a square matrix, and whether that is singular."""
    lu, pivots, info = lapack.getrf(constant(a))
    return General(lu, pivots), info != 0


@dataclass(frozen=True)
class _Positive(_Dense):
    lower: object

    def solve(self, b, op):
        half = _Triangular(self.lower, True, False)
        return half.solve(half.solve(b, identity), adjoint)


def positive(a):
    """The system of a Hermitian matrix, and whether that fails to be positive definite."""
    lower, info = lapack.potrf(constant(a))
    return _Positive(lower), info != 0


def inverse(system, a, op=identity):
    """That of `op(a)`, where `system` is that of `a`."""
    return with_inverse_rule(system.solve(np.eye(len(a), dtype=a.dtype), op), op(a))


def with_inverse_rule(inverse, a):
    return with_derivative(_inverse_jvp, _inverse_vjp, inverse, None, a)


def _inverse_jvp(inverse, residuals, a, da):
    return -(inverse @ da @ inverse)


def _inverse_vjp(inverse, residuals, a, seed):
    return -(adjoint(inverse) @ seed @ adjoint(inverse))


@dataclass(frozen=True)
class _Triangular:
    matrix: object
    is_lower: bool
    is_unit: bool

    def solve(self, b, op):
        x = lapack.trsm(self.matrix, _conjugated(b, op), self.is_lower, op is adjoint, self.is_unit)
        return _conjugated(x, op)

    def residual(self, a, x, b, op):
        return b - op(self._part(a)) @ x

    def pull_back(self, a, y, x):
        return self._part(outer(-y, x))

    def _part(self, a):
        sign, least = 1 if self.is_lower else -1, int(self.is_unit)
        return np.where(tabulate(a.shape, lambda i, j: sign * (i - j) >= least), a, 0)


def solve_triangular(a, b, is_lower, op=identity, is_unit=False):
    """It reads one triangle of `a`, and takes the diagonal for ones if that `is_unit`."""
    return solve(_Triangular(np.ascontiguousarray(constant(a)), is_lower, is_unit), a, b, op)


def divide_by_upper(b, upper, op=identity):
    """`b` times the inverse of `op(upper)`."""
    return adjoint(
        solve_triangular(upper, adjoint(b), False, adjoint if op is identity else identity)
    )


@dataclass(frozen=True)
class Banded:
    """Its element `i, j` is `bands[above + i - j, j]`."""

    lu: object
    pivots: object
    below: int
    above: int

    def solve(self, b, op):
        how = "N" if op is identity else "C"
        return lapack.gbtrs(self.lu, self.pivots, self.below, self.above, b, how)

    def residual(self, bands, x, b, op):
        rest = b.copy()
        for k, i, j in self._elements(bands):
            rest[i if op is identity else j] -= op(bands[k, j]) * x[j if op is identity else i]
        return rest

    def pull_back(self, bands, y, x):
        slopes = np.zeros_like(bands)
        for k, i, j in self._elements(bands):
            slopes[k, j] = -np.sum(y[i] * x[j].conjugate())
        return slopes

    def _elements(self, bands):
        for k in range(len(bands)):
            shift, size = k - self.above, bands.shape[1]
            for j in range(max(-shift, 0), min(size - shift, size)):
                yield k, j + shift, j


class Sylvester:
    """The equation `a @ x + x @ b == c`, whose parameters are the pair `(a, b)`."""

    def residual(self, pair, x, c, op):
        return c - op(pair[0]) @ x - x @ op(pair[1])

    def pull_back(self, pair, y, x):
        return outer(-y, x), -(adjoint(x) @ y)


@dataclass(frozen=True)
class _InSchurBases(Sylvester):
    left: object
    right: object

    def solve(self, c, op):
        (s, u, _), (t, v, _) = self.left, self.right
        x = lapack.trsyl(s, t, adjoint(u) @ c @ v, "N" if op is identity else "C")
        return u @ x @ adjoint(v)


def solve_sylvester(a, b, c, op=identity):
    left = lapack.gees(constant(a))
    right = left if np.array_equal(a, b) else lapack.gees(constant(b))
    if left[2] or right[2]:
        raise np.linalg.LinAlgError("Schur form not found. Possibly ill-conditioned.")
    return solve(_InSchurBases(left, right), (a, b), c, op)
