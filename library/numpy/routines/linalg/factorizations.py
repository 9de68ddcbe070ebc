"""The Cholesky, LU and QR factorisations, and determinants, each with its rule."""

import numpy as np

from .....frontend.markers import Unsupported
from .....frontend.registry import Trait, declare_trait
from ....derivatives.routines.residuals import (
    constant,
    derivative_order,
    with_derivative,
    with_value,
)
from ..kernels import squared
from . import lapack
from .matrices import adjoint, hermitian_from, identity, lower_half
from .solves import General, divide_by_upper, general, inverse, solve, solve_triangular

declare_trait(__name__, Trait.STORES_BY_ROWS)

_SMALL_PIVOT = 1e-4
"""Relative to the largest. A smaller one costs a determinant's higher derivatives digits."""
_HIGHEST_ORDER = 32
"""Of a derivative. The determinant of a larger block of zeros has none but 0 up to that order."""


# Cholesky: with A = L L*, dL = L lower_half(inv(L) dA inv(L)*).


def cholesky(a, is_lower):
    """The factor of one triangle, and the order of the first minor that is not positive, or 0."""
    a = a if is_lower else a.T
    lower, info = lapack.potrf(constant(a))
    lower = with_derivative(_cholesky_jvp, _cholesky_vjp, lower, None, a)
    return lower if is_lower else lower.T.copy(), info


def divide_both_sides(lower, a, op=identity):
    """`inv(op(lower)) @ a @ inv(op(lower))*`, with `a` Hermitian from its lower triangle."""
    half = solve_triangular(lower, hermitian_from(a), True, op)
    return solve_triangular(lower, adjoint(half), True, op)


def _cholesky_jvp(lower, residuals, a, da):
    return lower @ lower_half(divide_both_sides(lower, da))


def _cholesky_vjp(lower, residuals, a, seed):
    return lower_half(divide_both_sides(lower, adjoint(lower) @ seed, adjoint))


# LU: with P A = L U and X = inv(L) P dA inv(U), dL = L tril(X, -1) and dU = triu(X) U.


def lu(a):
    """L and U in one matrix, and the row that each step swapped with."""
    factors, pivots, _ = lapack.getrf(constant(a))
    packed, pivots, k = factors.T.copy(), pivots - 1, len(pivots)
    if not derivative_order():
        return packed, pivots
    a = a[row_order(pivots, len(a))]
    corner = with_derivative(_lu_jvp, _lu_vjp, packed[:k, :k], None, a[:k, :k])
    if len(a) > k:
        return with_value(packed, np.vstack((corner, divide_by_upper(a[k:], corner)))), pivots
    if a.shape[1] > k:
        rest = solve_triangular(corner, a[:, k:], True, identity, True)
        return with_value(packed, np.hstack((corner, rest))), pivots
    return corner, pivots


def row_order(pivots, size):
    """For each row of L U, the row of the matrix that it equals."""
    order = np.arange(size)
    for k in range(len(pivots)):
        order[k], order[pivots[k]] = order[pivots[k]], order[k]
    return order


def _lu_jvp(packed, residuals, a, da):
    x = divide_by_upper(solve_triangular(packed, da, True, identity, True), packed)
    below = np.tril(x, -1)
    return below + np.tril(packed, -1) @ below + np.triu(x) @ np.triu(packed)


def _lu_vjp(packed, residuals, a, seed):
    below = np.tril(seed + adjoint(np.tril(packed, -1)) @ seed, -1)
    x = below + np.triu(seed @ adjoint(np.triu(packed)))
    return solve_triangular(packed, divide_by_upper(x, packed, adjoint), True, adjoint, True)


# QR: with X = dA inv(R) and T the upper half of Q* X + X* Q, dQ = X - Q T and dR = T R.


def qr(a, is_complete, has_q):
    """Unless it `has_q`, Q may have no columns."""
    count = len(a) if is_complete else min(a.shape)
    wanted = count if has_q or derivative_order() else 0
    q_value, r_value, scales = lapack.geqrf(constant(a), wanted, count)
    if not derivative_order():
        return q_value, r_value
    k = len(scales)
    if a.dtype.kind != "c" and k == len(a) > 0 and _is_dependent(r_value, k - 1):
        k -= 1  # The other columns of Q settle its last one.
    corner = q_value[:, :k], r_value[:k, :k]
    q, r = with_derivative(_qr_jvp, _qr_vjp, corner, None, a[:, :k])
    if count > k:
        rest = _completion(q, scales[:k]) if is_complete else _last_column(q, q_value[:, k:])
        q = with_value(q_value, np.hstack((q, rest)))
    if r_value.shape != r.shape:
        smooth = np.zeros_like(r_value)
        smooth[:k, :k], smooth[:, k:] = r, adjoint(q) @ a[:, k:]
        r = with_value(r_value, smooth)
    return q, r


def _completion(q, scales):
    """The other columns of the product of reflections whose first columns are `q`.

    That product, less the identity, has the rank of `q`. Where LAPACK skipped a reflection, one
    that only turns a sign takes its place.
    """
    height, k = q.shape
    shift = q * np.where(scales == 0, -1, 1).astype(q.dtype) - np.eye(height, k, dtype=q.dtype)
    rest = solve(general(shift[:k])[0], shift[:k], adjoint(shift[k:]), adjoint)
    return np.eye(height, height - k, -k, dtype=q.dtype) + shift @ rest


def _last_column(q, near):
    rest = near - q @ (adjoint(q) @ near)
    return rest / np.sqrt(np.sum(squared(rest)))


def _is_dependent(r, k):
    """Whether a column lies so near the span of those before it that rounding hides the rest."""
    return abs(r[k, k]) <= np.finfo(r.dtype).eps ** 0.75 * np.sum(abs(r[: k + 1, k]))


def _require_independent(r):
    for k in range(len(r)):
        if _is_dependent(r, k):
            raise Unsupported("the QR factors of linearly dependent columns have no derivative")


def _qr_jvp(factors, residuals, a, da):
    q, r = factors
    _require_independent(r)
    x = divide_by_upper(da, r)
    inner = adjoint(q) @ x
    t = adjoint(lower_half(inner + adjoint(inner)))
    return x - q @ t, t @ r


def _qr_vjp(factors, residuals, a, seeds):
    (q, r), (by_q, by_r) = factors, seeds
    _require_independent(r)
    inner = hermitian_from(r @ adjoint(by_r) - adjoint(by_q) @ q)
    return divide_by_upper(by_q + q @ inner, r, adjoint)


# Determinants: d log det(A) = trace(inv(A) dA).


def slogdet(a):
    system, _ = general(a)
    (sign, log), change = _sign_and_log(system), _change_of_log(system, a)
    return sign * np.exp(1j * change.imag) if a.dtype.kind == "c" else sign, log + change.real


def log_det_of_positive(system, a):
    """`system` is that which `solves.positive` gives for `a`."""
    return 2 * np.sum(np.log(np.diagonal(system.lower))) + _change_of_log(system, a)


def det(a):
    system, _ = general(a)
    sign, log = _sign_and_log(system)
    value = sign * np.exp(log)
    if not derivative_order():
        return value
    sizes = abs(np.diagonal(system.lu))
    is_nearly_singular = np.any(sizes <= _SMALL_PIVOT * np.max(sizes, initial=0))
    if abs(value) < np.finfo(a.dtype).tiny or (derivative_order() > 1 and is_nearly_singular):
        return with_value(value, _singular_determinant(a))
    return value * np.exp(_change_of_log(system, a))


def _sign_and_log(system):
    lu, pivots = system.lu, system.pivots
    sign, log = lu.dtype.type(1), np.finfo(lu.dtype).dtype.type(0)
    for k in range(len(lu)):
        size = abs(lu[k, k])
        if size == 0:
            return lu.dtype.type(0), np.log(size)
        unit = lu[k, k] / size if lu.dtype.kind == "c" else -1 if lu[k, k] < 0 else 1
        sign, log = (
            lu.dtype.type(sign * (unit if pivots[k] == k + 1 else -unit)),
            log + np.log(size),
        )
    return sign, log


def _change_of_log(system, a):
    """A zero that has the derivatives of the logarithm of the determinant."""
    return with_derivative(_log_det_jvp, _log_det_vjp, a.dtype.type(0), system, a)


def _log_det_jvp(zero, system, a, da):
    return np.sum(_times(da, inverse(system, a, adjoint).conj()))


def _log_det_vjp(zero, system, a, seed):
    return _times(seed, inverse(system, a, adjoint))


def _times(derivative, partial):
    """A derivative of zero stays so, though the matrix is singular."""
    return derivative * np.where((derivative != 0) | np.isfinite(partial), partial, 0)


def _singular_determinant(a):
    """The determinant of a regular block times that of its Schur complement, which is small."""
    factors, rows, columns, sign = lapack.getrf_completely(constant(a))
    k, a = len(factors), a[rows[:, None], columns]
    if len(a) - k > _HIGHEST_ORDER:
        return a.dtype.type(0)
    system, block = General(factors, np.arange(1, k + 1, dtype=np.int32)), a[:k, :k].copy()
    rest = a[k:, k:] - a[k:, :k] @ solve(system, block, a[:k, k:].copy())
    regular = sign * np.prod(np.diagonal(factors)) * np.exp(_change_of_log(system, block))
    return regular * _determinant_without_division(rest)


def _determinant_without_division(a):
    """Bird's algorithm."""
    x = a
    for _ in range(len(a) - 1):
        upper, later = -np.triu(x, 1), a.dtype.type(0)
        for i in range(len(a) - 1, -1, -1):
            upper[i, i] = later
            later += x[i, i]
        x = upper @ a
    return x[0, 0]
