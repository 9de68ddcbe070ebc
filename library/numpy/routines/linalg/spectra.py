"""Eigenvalues, singular values, their vectors, and the pseudo-inverse.

All three kinds of decomposition have one rule. Each column `x` and value `w` with `A x = x w` is
differentiated on its own, by the *bordered* system

    (w - A) dx + x dw = dA x,    with dx orthogonal to the constant left vector of w.

The other vectors only serve to solve that system, and are constants there. So a simple value and
its vector have derivatives of every order, whatever else repeats. The singular vectors of `a`,
stacked, are the eigenvectors of `A = [[0, a], [a*, 0]]`.

Each order of derivative divides by the gap to the nearest other value once more. `_within_gaps`
makes it an error to read one that rounding would spoil.
"""

from dataclasses import dataclass

import numpy as np

from .....frontend.registry import Trait, declare_trait
from ....derivatives.routines.residuals import (
    constant,
    derivative_order,
    with_derivative,
    with_value,
)
from ....derivatives.routines.undefined import marked_nan, movement_of, with_limits
from ..arrays import tabulate
from ..kernels import squared
from . import lapack
from .matrices import adjoint, hermitian_from, identity, in_field_of, outer, tolerance
from .solves import general, solve

declare_trait(__name__, Trait.STORES_BY_ROWS)


def _eigenpairs(system, a, x, w):
    return with_derivative(_eigenpairs_jvp, _eigenpairs_vjp, (x, w), system, a)


def _eigenpairs_jvp(pairs, system, a, da):
    return solve(system, (a, *pairs), system.times(da, pairs[0], identity))


def _eigenpairs_vjp(pairs, system, a, seeds):
    return system.outer(a, solve(system, (a, *pairs), seeds, adjoint), pairs[0])


class _Bordered:
    """Its parameters are `(a, x, w)`, and its unknowns the pair `(dx, dw)`.

    A subclass has the `values`, and their `left` vectors. Its `resolve(b, shares, op)` inverts
    `w - A` on each column, apart from the column's own vector, of which it adds that share instead.
    """

    def solve(self, b, op):
        if op is identity:
            dw = in_field_of(self.values, _dots(self.left(), b))
            return self.resolve(b, np.zeros_like(dw), op), dw
        return self.resolve(*b, op) if np.any(b[0]) else self.left() * b[1]

    def residual(self, parameters, unknowns, b, op):
        a, x, w = parameters
        if op is identity:
            dx, dw = unknowns
            return b - dx * w + self.times(a, dx, op) - x * dw
        y = unknowns
        return b[0] - y * w.conj() + self.times(a, y, op), b[1] - in_field_of(w, _dots(x, y))

    def pull_back(self, parameters, y, unknowns):
        (a, _, w), (dx, dw) = parameters, unknowns
        return self.outer(a, y, dx), -y * dw.conj(), -in_field_of(w, _dots(dx, y))

    def times(self, a, x, op):
        return op(a) @ x

    def outer(self, a, y, x):
        if a.dtype.kind == x.dtype.kind:
            return outer(y, x)
        return outer(y.real, x.real) + outer(y.imag, x.imag)


def _dots(x, y):
    return np.sum(x.conj() * y, 0)


def _scale(values):
    return max(np.max(abs(values), initial=0), np.finfo(values.dtype).tiny)


def _reciprocal(values):
    """A function that gives `1 / gap`, but zero if the gap is negligible beside the values."""
    least = tolerance(values.dtype) * _scale(values)
    return lambda gap: np.where(abs(gap) <= least, 0, 1 / gap)


def _over_gaps(coordinates, w, diagonal):
    over = _reciprocal(w)
    return tabulate(
        coordinates.shape,
        lambda i, j: diagonal[j] if i == j else coordinates[i, j] * over(w[j] - w[i]),
        coordinates.dtype,
    )


def _gaps(w):
    """The relative distance from each value to the nearest other one, or 1 if that is less."""
    distances = tabulate((len(w), len(w)), lambda i, j: np.inf if i == j else abs(w[i] - w[j]))
    return np.minimum(np.min(distances, 0, initial=np.inf) / _scale(w), 1)


def _within_gaps(x, first, gaps, a, dtype):
    """The first derivative of `x` divides by `first`, and each later one by `gaps`.

    `dtype` is that of the user's results, and so of the cotangents.
    """
    return with_limits(x, first / tolerance(dtype), gaps, a)


def _values_within_gaps(w, gaps, a, dtype):
    """At a tie they have the slope of one side, as a sort has, but no curvature."""
    return w if derivative_order() < 2 else _within_gaps(w, np.ones(len(w)), gaps, a, dtype)


def _normalized(x, real_elements):
    """The same `x`, whose columns keep their lengths, and the phases of one element each."""
    factors = 1 / np.sqrt(np.sum(squared(x), 0))
    if x.dtype.kind == "c":
        pivots = np.where(abs(real_elements) > tolerance(x.dtype), real_elements, 1)
        factors = factors * abs(pivots) / pivots
    return x * (1 + (factors - constant(factors)) / constant(factors))


def _needs_normalizing(x):
    """A real vector that moves at right angles to itself keeps its length, to the first order."""
    return x.dtype.kind == "c" or derivative_order() > 1


# Hermitian matrices


@dataclass(frozen=True)
class _Hermitian(_Bordered):
    values: object
    vectors: object

    def left(self):
        return self.vectors

    def resolve(self, b, shares, op):
        return self.vectors @ _over_gaps(adjoint(self.vectors) @ b, self.values, shares)


def eigh(a, is_lower, has_vectors, dtype, driver=lapack.syevd):
    w, v, info = driver(constant(a), is_lower, has_vectors or derivative_order() > 0)
    if info:
        raise np.linalg.LinAlgError("Eigenvalues did not converge")
    if not derivative_order():
        return w, v
    system, gaps, a = _Hermitian(w, v), _gaps(w), hermitian_from(a if is_lower else adjoint(a))
    v, w = _eigenpairs(system, a, v, w)
    if has_vectors:
        if _needs_normalizing(v):  # LAPACK leaves the first or the last row real.
            v = _normalized(v, np.sum(v[:1] if is_lower else v[-1:], 0))
        v = _within_gaps(v, gaps, gaps, a, dtype)
    return _values_within_gaps(w, gaps, a, dtype), v


# Any square matrix


@dataclass(frozen=True)
class _Diagonalizable(_Bordered):
    values: object
    vectors: object
    inverse: object
    matrix: object
    is_defective: bool
    """If so, the vectors are no basis, and each column's system is factorised instead."""

    def left(self):
        return adjoint(self.inverse)

    def resolve(self, b, shares, op):
        first, last = (
            (self.inverse, self.vectors) if op is identity else (self.vectors, self.inverse)
        )
        return op(last) @ _over_gaps(op(first) @ b, op(self.values), shares)

    def solve(self, b, op):
        if not self.is_defective:
            return super().solve(b, op)
        w, v, size = self.values, self.vectors, len(self.values)
        x = np.vstack((b, np.zeros_like(w)) if op is identity else b)
        for k in range(size):
            bordered = np.zeros((size + 1, size + 1), v.dtype)
            bordered[:size, :size] = w[k] * np.eye(size) - self.matrix
            bordered[:size, size], bordered[size, :size] = v[:, k], v[:, k].conj()
            system, is_singular = general(bordered)
            x[:, k] = (
                system.solve(x[:, k].copy(), op) if not is_singular else np.zeros_like(x[:, k])
            )
        return (x[:size].copy(), x[size].copy()) if op is identity else x[:size].copy()


def _eigenvalues_jvp(w, system, a, da):
    """With `_eigenvalues_vjp`, a first derivative that holds no matrix for that of the vectors."""
    moved = da @ system.vectors
    return system.solve(moved, identity)[1] if system.is_defective else _dots(system.left(), moved)


def _eigenvalues_vjp(w, system, a, seed):
    v = system.vectors
    if system.is_defective:
        return system.outer(a, system.solve((np.zeros_like(v), seed), adjoint), v)

    def term(part):
        left = tabulate(v.shape, lambda i, j: part(system.inverse[j, i].conjugate() * seed[j]))
        return outer(left, part(v))

    return term(identity) if a.dtype.kind == "c" else term(np.real) + term(np.imag)


def constant_eig(a, has_vectors):
    """The values and vectors are complex, even if they could be real."""
    if not np.all(np.isfinite(a)):
        raise np.linalg.LinAlgError("Array must not contain infs or NaNs")
    w, v, info = lapack.geev(constant(a), has_vectors)
    if info:
        raise np.linalg.LinAlgError("Eigenvalues did not converge")
    return w, v


def eig(a, has_vectors, dtype):
    w, v = constant_eig(a, has_vectors or derivative_order() > 0)
    if not derivative_order():
        return w, v
    inverse, gaps = general(v)[0].solve(np.eye(len(v), dtype=v.dtype), identity), _gaps(w)
    conditions = np.sqrt(np.sum(squared(inverse), 1))
    # Rounding splits a value that lacks a vector, and leaves the vectors nearly parallel.
    is_split = (gaps < 1e-2) & ~(conditions <= 1e3) & ~(gaps > tolerance(dtype) * conditions)
    is_defective = bool(np.any(is_split))
    first = np.where(is_split | (is_defective & (gaps <= tolerance(dtype))), 0.0, 1.0)
    system = _Diagonalizable(w, v, inverse, constant(a), is_defective)
    if has_vectors or derivative_order() > 1:
        v, w = _eigenpairs(system, a, v, w)
    else:
        w = with_derivative(_eigenvalues_jvp, _eigenvalues_vjp, w, system, a)
    if has_vectors:
        largest = tabulate(len(v), lambda j: v[np.argmax(abs(v[:, j].real)), j], v.dtype)
        v = _within_gaps(_normalized(v, largest), first * gaps, gaps, a, dtype)
    return _within_gaps(w, first, gaps, a, dtype), v


# Singular values


@dataclass(frozen=True)
class _Singular(_Bordered):
    values: object
    vectors: object
    height: int

    def left(self):
        return self.vectors / 2

    def resolve(self, b, shares, op):
        """Each value `s` stands for two eigenvalues, `s` and `-s`. Any others are zero."""
        s, m, over = self.values, self.height, _reciprocal(self.values)
        u, v = self.vectors[:m], self.vectors[m:]
        p, q = adjoint(u) @ b[:m], adjoint(v) @ b[m:]
        below, beside = (len(u) > len(s)) * over(s), (len(v) > len(s)) * over(s)
        for i in range(len(s)):
            for j in range(len(s)):
                plus = (shares[j] if i == j else (p[i, j] + q[i, j]) * over(s[j] - s[i])) / 2
                minus = (p[i, j] - q[i, j]) * over(s[j] + s[i]) / 2
                p[i, j] = plus + minus - p[i, j] * below[j]
                q[i, j] = plus - minus - q[i, j] * beside[j]
        p = u @ p + b[:m] * below
        return np.vstack((p, v @ q + b[m:] * beside))

    def times(self, a, x, op):
        return np.vstack((a @ x[len(a) :], adjoint(a) @ x[: len(a)]))

    def outer(self, a, y, x):
        return outer(y[: len(a)], x[len(a) :]) + outer(x[: len(a)], y[len(a) :])


def constant_svd(a, has_vectors=True, is_full=False):
    u, s, vh, info = lapack.gesdd(constant(a), has_vectors, is_full)
    if info:
        raise np.linalg.LinAlgError("SVD did not converge")
    return u, s, vh


def svd(a, has_vectors, is_full, dtype):
    factors = constant_svd(a, has_vectors or derivative_order() > 0, is_full)
    return with_svd_rule(a, factors, has_vectors, is_full, dtype)


def with_svd_rule(a, factors, has_vectors, is_full, dtype):
    if not derivative_order():
        return factors
    (full_u, values, full_vh), (m, n), k = factors, a.shape, min(a.shape)
    stacked = np.vstack((full_u[:, :k], adjoint(full_vh[:k])))
    x, s = _eigenpairs(_Singular(values, stacked, m), a, stacked, values)
    apart, sizes = _gaps(values), values / _scale(values)
    gaps = np.minimum(apart, sizes)
    s = _values_within_gaps(s, gaps, a, dtype)
    if not has_vectors:
        return full_u, s, full_vh
    if _needs_normalizing(x):  # LAPACK leaves the first row of the shorter vectors real.
        x = _normalized(x, np.sum(x[m : m + 1] if m >= n else x[:1], 0))
    long, short = (x[:m], x[m:]) if m >= n else (x[m:], x[:m])
    short = _within_gaps(short, apart, gaps, a, dtype)
    # At a value of zero, a longer vector is arbitrary, and so is the phase of a complex one.
    first = gaps if m != n or a.dtype.kind == "c" else apart
    if is_full and m != n:
        long = np.hstack((long, _complement(a, factors, dtype)))
        first = gaps = np.append(gaps, np.full(abs(m - n), np.min(sizes, initial=1), gaps.dtype))
    long = _within_gaps(long, first, gaps, a, dtype)
    return long if m >= n else short, s, adjoint(short if m >= n else long).copy()


def _complement(a, factors, dtype):
    """The vectors that only complete a basis. They move as little as they can.

    Unless there is just one, which is real, LAPACK's would also turn within their span. So only
    functions of the span have a derivative, and only reverse mode can tell those from others.
    """
    u, s, vh = factors
    tall, u, vh = (a, u, vh) if len(u) > len(vh) else (adjoint(a), adjoint(vh), adjoint(u))
    basis, thin = u[:, len(s) :], (u[:, : len(s)], s, vh)
    moving = with_derivative(_complement_jvp, _complement_vjp, basis, thin, tall)
    if basis.shape[1] == 1 and a.dtype.kind != "c":
        return moving
    return with_derivative(_span_jvp, _span_vjp, basis, tolerance(dtype), moving, movement_of(a))


def _complement_jvp(basis, factors, a, da):
    return -(adjoint(_pseudo_inverse(a, factors, rank(factors[1], 0.0))) @ (adjoint(da) @ basis))


def _complement_vjp(basis, factors, a, seed):
    return -outer(basis, _pseudo_inverse(a, factors, rank(factors[1], 0.0)) @ seed)


def _span_jvp(basis, least, moving, movement, tangent, _):
    return np.ones_like(basis) * marked_nan()


def _span_vjp(basis, least, moving, movement, seed):
    if np.any(seed):
        turn = adjoint(basis) @ seed
        if np.max(abs(turn - adjoint(turn))) > least * np.max(abs(seed)):
            return seed, marked_nan()
    return seed, 0.0


# The pseudo-inverse. Its rule needs no vectors, so that equal singular values are harmless.


def rank(s, rtol, atol=0.0):
    return int(np.sum(s > atol + rtol * np.max(s, initial=0)))


def pinv(a, factors, rank, may_truncate):
    """From the first `rank` singular values. Unless it `may_truncate`, the others are noise."""
    s = factors[1]
    is_cut = derivative_order() > 0 and may_truncate and 0 < rank < len(s)
    if is_cut and s[rank] > tolerance(s.dtype) * s[rank - 1]:
        return _inverted(with_svd_rule(a, factors, True, False, a.dtype), rank)
    return _pseudo_inverse(a, factors, rank)


def _inverted(factors, rank):
    u, s, vh = factors
    return adjoint(vh[:rank]) @ adjoint(u[:, :rank] / s[:rank])


def _pseudo_inverse(a, factors, rank):
    return with_derivative(_pinv_jvp, _pinv_vjp, _inverted(factors, rank), rank, a)


def _pinv_jvp(inverse, rank, a, da):
    """Golub and Pereyra's, at a constant rank. No product is larger than `a`."""
    is_tall = len(a) >= a.shape[1]
    a, p, da = (a, inverse, da) if is_tall else (adjoint(a), adjoint(inverse), adjoint(da))
    inner = p @ da
    dp = -(inner @ p)
    if rank < len(a):
        term = outer(p, p) @ adjoint(da)
        dp = dp + term - term @ a @ p
    if rank < a.shape[1]:
        term = adjoint(inner) @ p
        dp = dp + term - p @ a @ term
    return dp if is_tall else adjoint(dp)


def _pinv_vjp(inverse, rank, a, seed):
    return adjoint(_pinv_jvp(inverse, rank, a, adjoint(seed)))


def lstsq(a, b, cutoff, may_truncate, dtype):
    """The solution, the squared residuals if it is the only one, the rank and the values."""
    u, values, vh, info = lapack.gesdd(constant(a), True, False)
    if info:
        raise np.linalg.LinAlgError("SVD did not converge in Linear Least Squares")
    kept = rank(values, cutoff)
    x = adjoint(vh[:kept]) @ ((adjoint(u[:, :kept]) @ constant(b)).T / values[:kept]).T
    if derivative_order():  # A large inverse loses digits that its factors keep.
        inverse = pinv(a, (u, values, vh), kept, may_truncate)
        rough = inverse @ b
        x = with_value(x, rough + inverse @ (b - a @ rough))
    squares = np.atleast_1d(np.sum(squared(b - a @ x), 0))
    count = len(squares) if len(a) > kept == a.shape[1] else 0
    return x, squares[:count], kept, with_svd_rule(a, (u, values, vh), False, False, dtype)[1]
