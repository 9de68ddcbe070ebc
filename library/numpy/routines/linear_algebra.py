"""Norms, and the parts of `numpy.linalg` that rest on triangular factors."""

import math

import numpy as np
from numpy.linalg._linalg import SlogdetResult

from ....frontend.markers import Unsupported
from ....frontend.registry import Trait, declare_trait, replaces
from ...python.routines.compile_time import known, refuse
from .kernels import as_floats, for_each_matrix, inexact, kernel, square, squared, with_value
from .orthogonal import swap_rows

declare_trait(__name__, Trait.STORES_BY_ROWS)

_SMALL_PIVOT = 1e-4
"""Relative to the largest. Dividing by a smaller one costs the determinant's derivatives digits."""
_HIGHEST_ORDER = 32
"""Of a derivative. The determinant of a larger block of zeros has none but 0 up to that order."""


@replaces(np.linalg.norm)
def _norm(x, ord=None, axis=None, keepdims=False):
    x = as_floats(np.asarray(x))
    count = x.ndim if axis is None else len(axis) if isinstance(axis, tuple) else 1
    if ord is None and (axis is None or count <= 2):
        return _length(x, axis, keepdims)
    if count == 1 and not isinstance(ord, str):
        return _vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)
    if count != 2:
        raise ValueError("a norm needs one axis and an order that is a number, or else two axes")
    if ord == "fro":
        return _length(x, axis, keepdims)
    rows, columns = (0, 1) if axis is None else axis
    norms = _matrix_norm(np.moveaxis(x, (rows, columns), (-2, -1)), ord)
    return np.expand_dims(norms, (rows, columns)) if known(keepdims) else norms


def _length(x, axis, keepdims):
    return np.sqrt(np.sum(squared(x), axis, keepdims=keepdims))


@replaces(np.linalg.vector_norm)
def _vector_norm(x, *, axis=None, keepdims=False, ord=2):
    x = as_floats(np.asarray(x))
    if ord == 2:
        return _length(x, axis, keepdims)
    if abs(ord) == math.inf:
        return (
            np.max(abs(x), axis, keepdims=keepdims, initial=0)
            if ord > 0
            else np.min(abs(x), axis, keepdims=keepdims)
        )
    if ord == 0:
        return np.sum(x != 0, axis, abs(x).dtype, keepdims=keepdims)
    return np.sum(abs(x) ** ord, axis, keepdims=keepdims) ** (1 / ord)


replaces(np.linalg.matrix_norm)(lambda x, *, ord="fro": _norm(x, ord, (-2, -1)))


def _matrix_norm(x, ord):
    if isinstance(ord, str):
        if ord != "nuc":
            raise ValueError("Invalid norm order for matrices.")
        return np.sum(np.linalg.svdvals(x), -1)
    if ord == 2 or ord == -2:
        sizes = np.linalg.svdvals(x)
    elif ord == 1 or ord == -1:
        sizes = np.sum(abs(x), -2)
    elif ord == math.inf or ord == -math.inf:
        sizes = np.sum(abs(x), -1)
    else:
        raise ValueError("Invalid norm order for matrices.")
    return np.max(sizes, -1) if ord > 0 else np.min(sizes, -1)


@kernel
def factor_lu(lu):
    """Gaussian elimination in place. Give the row that each step swapped with, and their sign."""
    pivots, sign = np.empty(len(lu), int), 1
    for k in range(len(lu)):
        pivot = pivots[k] = k + int(np.argmax(abs(lu[k:, k].real) + abs(lu[k:, k].imag)))
        swap_rows(lu, k, pivot)
        sign = sign if pivot == k else -sign
        if lu[k, k] != 0:
            for i in range(k + 1, len(lu)):
                factor = lu[i, k] = lu[i, k] / lu[k, k]
                for j in range(k + 1, len(lu)):
                    lu[i, j] -= factor * lu[k, j]
    return pivots, sign


@kernel
def substitute(triangle, x, is_lower, has_unit_diagonal):
    """Solve in place, reading only one triangle."""
    for step in range(len(x)):
        i = step if is_lower else len(x) - 1 - step
        first = 0 if is_lower else i + 1
        rest = x[i] - triangle[i][first : first + step] @ x[first : first + step]
        x[i] = rest if has_unit_diagonal else rest / triangle[i, i]


def right_side(b, a):
    """A copy of `b` to solve in."""
    if a.ndim > 2 or b.ndim > 2:
        refuse("compiled code needs one matrix here; np.linalg.solve takes a stack")
    if len(b) != len(a):
        raise ValueError(f"solve: a matrix of size {len(a)} cannot meet {len(b)} rows")
    return b.astype(inexact(a, b))


def solve_factored(lu, pivots, b):
    x = right_side(b, lu)
    for k in range(len(x)):
        swap_rows(x[:, None] if x.ndim == 1 else x, k, range(len(x))[pivots[k]])
    substitute(lu, x, True, True)
    substitute(lu, x, False, False)
    return x


@replaces(np.linalg.solve)
def _solve(a, b):
    a, b = square(a), np.asarray(b)
    if a.ndim > 2 or b.ndim > 2:
        if b.ndim == 1:
            return np.linalg.solve(a, b[:, None])[..., 0]
        stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        matrices, sides = (np.broadcast_to(each, stack + each.shape[-2:]) for each in (a, b))
        solutions = np.empty(sides.shape, inexact(a, b))
        for i in range(len(solutions)):
            solutions[i] = np.linalg.solve(matrices[i], sides[i])
        return solutions
    lu = a.astype(inexact(a, b))
    pivots, _ = factor_lu(lu)
    if not np.all(np.diagonal(lu)):
        raise np.linalg.LinAlgError("Singular matrix")
    return solve_factored(lu, pivots, b)


@replaces(np.linalg.inv)
def _inv(a):
    return for_each_matrix(lambda m: np.linalg.solve(m, np.eye(len(m), dtype=m.dtype)), square(a))


def _signed_pivots(matrix):
    lu = matrix.astype(inexact(matrix))
    _, sign = factor_lu(lu)
    return sign, np.diagonal(lu)


@replaces(np.linalg.det)
def _det(a):
    def determinant(matrix):
        sign, pivots = _signed_pivots(matrix)
        value, sizes = sign * np.prod(pivots), abs(pivots)
        if np.isfinite(value) and np.any(sizes[:-1] <= _SMALL_PIVOT * np.max(sizes, initial=0)):
            smooth = _smooth_determinant(matrix.astype(inexact(matrix)))
            if np.isfinite(smooth):
                return with_value(value, smooth)
        return value

    return for_each_matrix(determinant, square(a))


@kernel
def _smooth_determinant(a):
    """In place. Each pivot is the largest element left, and the last few are not divided by."""
    product, k = a.dtype.type(1), 0
    while k + 2 < len(a) and np.any(a[k:, k:]):
        i, j = divmod(int(np.argmax(abs(a[k:, k:]))), len(a) - k)
        swap_rows(a, k, k + i)
        swap_rows(a.T, k, k + j)
        product *= a[k, k] if (i == 0) == (j == 0) else -a[k, k]
        for i in range(k + 1, len(a)):
            factor = a[i, k] / a[k, k]
            for j in range(k + 1, len(a)):
                a[i, j] -= factor * a[k, j]
        k += 1
    if len(a) - k > _HIGHEST_ORDER:
        return a.dtype.type(0)
    return product * _determinant_without_division(a[k:, k:].copy())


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


@replaces(np.linalg.slogdet)
def _slogdet(a):
    def sign_and_log(matrix):
        sign, pivots = _signed_pivots(matrix)
        return sign * np.prod(np.sign(pivots)), np.sum(np.log(abs(pivots)))

    return SlogdetResult(*for_each_matrix(sign_and_log, square(a)))


@kernel
def _factor_cholesky(lower):
    """In place. Give whether the matrix is positive definite."""
    for i in range(len(lower)):
        for j in range(i + 1):
            rest = lower[i, j] - lower[i][:j] @ np.conj(lower[j][:j])
            if j == i and rest.real <= 0:
                return False
            lower[i, j] = np.sqrt(rest.real) if j == i else rest / lower[j, j]
    return True


@replaces(np.linalg.cholesky)
def _cholesky(a, *, upper=False):
    def factor(matrix):
        lower = np.tril(matrix).astype(inexact(matrix))
        if not _factor_cholesky(lower):
            raise np.linalg.LinAlgError("Matrix is not positive definite")
        return lower

    a = square(a)
    return for_each_matrix(factor, a.mT).mT if known(upper) else for_each_matrix(factor, a)


@replaces(np.linalg.matrix_power)
def _matrix_power(a, n):
    a = square(a)
    if n == 1:
        return a
    if a.dtype.kind in "fc":
        factor = np.linalg.inv(a) if n < 0 else a
    elif n < 0:
        raise Unsupported("compiled code needs a matrix of floats for a negative power")
    else:
        factor = a
    result = np.broadcast_to(np.eye(a.shape[-1], dtype=a.dtype), a.shape).copy()
    left = abs(n)
    while left > 0:
        result = result @ factor if left % 2 else result
        left //= 2
        factor = factor @ factor if left > 0 else factor
    return result
