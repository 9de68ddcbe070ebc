"""`scipy.linalg`."""

import math

import numpy as np

from ....frontend.registry import Trait, declare_trait, replaces
from ...numpy.routines.arrays import as_vector, tabulate
from ...numpy.routines.kernels import (
    adjoint,
    for_each_matrix,
    hermitian_from,
    inexact,
    kernel,
    square,
)
from ...numpy.routines.linear_algebra import factor_lu, right_side, solve_factored, substitute
from ...numpy.routines.orthogonal import swap_rows
from ...python.routines.compile_time import known, refuse

declare_trait(__name__, Trait.STORES_BY_ROWS)


def _in_scipy(function):
    return replaces(f"scipy.linalg.{function.__name__.strip('_')}")(function)


def _checked(a, check_finite):
    if check_finite and not np.isfinite(a).all():
        raise ValueError("array must not contain infs or NaNs")
    return np.asarray(a)


def _one_matrix(a, check_finite):
    if np.ndim(a) > 2:
        refuse("compiled code needs one matrix here; loop over the stack")
    return square(_checked(a, check_finite))


def _like_numpy(function):
    @replaces(f"scipy.linalg.{function.__name__}")
    def call(a, *, overwrite_a=False, check_finite=True):
        return function(_checked(a, check_finite))


for _function in (np.linalg.inv, np.linalg.svdvals):
    _like_numpy(_function)


@_in_scipy
def _det(a, *, overwrite_a=False, check_finite=True):
    return np.linalg.det(_checked(a, check_finite)) * np.float64(1)


@_in_scipy
def _norm(a, ord=None, axis=None, keepdims=False, check_finite=True):
    return np.linalg.norm(_checked(a, check_finite), ord, axis, keepdims)


@_in_scipy
def _pinv(a, *, check_finite=True):
    return np.linalg.pinv(
        a := _checked(a, check_finite), max(a.shape[-2:]) * np.finfo(inexact(a)).eps
    )


@_in_scipy
def _svd(a, full_matrices=True, compute_uv=True, *, check_finite=True):
    result = np.linalg.svd(_checked(a, check_finite), full_matrices, compute_uv)
    return tuple(result) if known(compute_uv) else result


@_in_scipy
def _qr(a, *, mode="full", check_finite=True):
    if known(mode) not in ("full", "economic", "r"):
        refuse("compiled code has the modes 'full', 'economic' and 'r'")
    q, r = np.linalg.qr(_checked(a, check_finite), "reduced" if mode == "economic" else "complete")
    return (r,) if known(mode) == "r" else (q, r)


@_in_scipy
def _eigvals(a, *, check_finite=True):
    return np.linalg.eigvals(_checked(a, check_finite)).astype(complex)


@_in_scipy
def _eigh(a, b=None, *, lower=True, eigvals_only=False, check_finite=True):
    a = _one_matrix(a, check_finite)
    a = a if lower else adjoint(a)
    if b is not None:
        root = np.linalg.inv(np.linalg.cholesky(b if lower else adjoint(b)))
        a = root @ hermitian_from(a, True) @ adjoint(root)
    if known(eigvals_only):
        return np.linalg.eigvalsh(a)
    w, v = np.linalg.eigh(a)
    return w, v if b is None else adjoint(root) @ v


@_in_scipy
def _eigvalsh(a, b=None, *, lower=True, check_finite=True):
    return _eigh(a, b, lower=lower, eigvals_only=True, check_finite=check_finite)


# Solving


@_in_scipy
def _solve(a, b, lower=False, *, check_finite=True, assume_a=None):
    a, b = square(_checked(a, check_finite)), _checked(b, check_finite)
    if known(assume_a) in ("pos", "positive definite"):
        return _cho_solve(_cho_factor(a, lower), b)
    if known(assume_a) in ("sym", "symmetric"):
        a = np.where(np.tri(a.shape[-1], dtype=bool) == lower, a, a.mT)
    elif known(assume_a) not in (None, "gen", "general"):
        refuse("compiled code can assume only 'gen', 'sym' or 'pos'; leave assume_a out")
    return np.linalg.solve(a, b)


@_in_scipy
def _solve_triangular(a, b, trans=0, lower=False, unit_diagonal=False, *, check_finite=True):
    a = square(_checked(a, check_finite))
    x = right_side(_checked(b, check_finite), a)
    if not (unit_diagonal or np.all(np.diagonal(a))):
        raise np.linalg.LinAlgError("singular matrix")
    how = ("N", "T", "C").index(trans) if isinstance(trans, str) else trans
    matrix = a if how == 0 else a.T if how == 1 else adjoint(a)
    substitute(matrix, x, bool(lower) == (how == 0), bool(unit_diagonal))
    return x


@_in_scipy
def _cholesky(a, lower=False, *, check_finite=True):
    a = _checked(a, check_finite)
    return np.linalg.cholesky(a) if lower else np.linalg.cholesky(a, upper=True)


@_in_scipy
def _cho_factor(a, lower=False, *, check_finite=True):
    """SciPy leaves the other triangle unspecified."""
    return _cholesky(a, lower, check_finite=check_finite), lower


@_in_scipy
def _cho_solve(c_and_lower, b, *, check_finite=True):
    factor, lower = c_and_lower
    triangle = factor if lower else adjoint(factor)
    x = right_side(_checked(b, check_finite), square(triangle))
    substitute(triangle, x, True, False)
    substitute(adjoint(triangle), x, False, False)
    return x


@_in_scipy
def _lu_factor(a, *, check_finite=True):
    lu = (a := _one_matrix(a, check_finite)).astype(inexact(a))
    return lu, factor_lu(lu)[0].astype(np.int32)


@_in_scipy
def _lu_solve(lu_and_piv, b, *, check_finite=True):
    return solve_factored(square(lu_and_piv[0]), lu_and_piv[1], _checked(b, check_finite))


@_in_scipy
def _solve_banded(l_and_u, ab, b, *, check_finite=True):
    (below, above), ab = l_and_u, _checked(ab, check_finite)
    if below < 0 or above < 0 or below + above + 1 != len(ab):
        raise ValueError("the numbers of lower and upper diagonals do not fit the bands")
    x = right_side(_checked(b, check_finite), ab.T)
    bands = np.zeros((below + len(ab), len(x)), x.dtype)
    bands[below:] = ab
    if not _eliminate_in_bands(bands, int(below), x[:, None] if x.ndim == 1 else x):
        raise np.linalg.LinAlgError("singular matrix")
    return x


@kernel
def _eliminate_in_bands(bands, below, x):
    """The element `i, j` is at `bands[middle + i - j, j]`. Give whether there is a solution."""
    middle, size = len(bands) - 1 - below, len(x)
    for k in range(size):
        depth = min(below, size - 1 - k)
        pivot = int(np.argmax(abs(bands[middle : middle + depth + 1, k])))
        if bands[middle + pivot, k] == 0:
            return False
        columns = range(k, min(k + middle + 1, size))
        for j in columns:
            i = middle + k - j
            bands[i, j], bands[i + pivot, j] = bands[i + pivot, j], bands[i, j]
        swap_rows(x, k, k + pivot)
        for step in range(1, depth + 1):
            factor = bands[middle + step, k] / bands[middle, k]
            for j in columns:
                bands[middle + k - j + step, j] -= factor * bands[middle + k - j, j]
            for j in range(x.shape[1]):
                x[k + step, j] -= factor * x[k, j]
    for k in range(size - 1, -1, -1):
        for j in range(x.shape[1]):
            x[k, j] /= bands[middle, k]
            for i in range(max(k - middle, 0), k):
                x[i, j] -= bands[middle + i - k, k] * x[k, j]
    return True


# Matrices


@_in_scipy
def _expm(A):
    return for_each_matrix(lambda a: _exponential(a * np.float64(1)).astype(inexact(a)), square(A))


@kernel
def _exponential(a):
    """Taylor's series for a small multiple of `a`, squared again and again."""
    norm = float(np.max(np.sum(abs(a), 0), initial=0))
    squarings = math.ceil(math.log2(norm)) if 1 < norm < math.inf else 0
    # Without its leading 1, the result keeps the digits of slow modes beside fast ones.
    small, excess = a / 2.0**squarings, np.zeros_like(a)
    for term in range(18, 0, -1):
        excess = (small + small @ excess) / term
    while squarings > 0 and np.max(abs(excess + np.eye(len(a)))) > 0.5:
        excess, squarings = 2 * excess + excess @ excess, squarings - 1
    result = excess + np.eye(len(a))
    for _ in range(squarings):
        result = result @ result
    return result


@_in_scipy
def _block_diag(*arrs):
    blocks = tuple(np.atleast_2d(each) for each in arrs)
    shape = sum(len(each) for each in blocks), sum(each.shape[1] for each in blocks)
    result, i, j = np.zeros(shape, np.result_type(*blocks)), 0, 0
    for each in blocks:
        result[i : i + len(each), j : j + each.shape[1]] = each
        i, j = i + len(each), j + each.shape[1]
    return result


@_in_scipy
def _toeplitz(c, r=None):
    column, row = as_vector(c), np.conj(c) if r is None else as_vector(r)
    return tabulate((len(column), len(row)), lambda i, j: column[i - j] if i >= j else row[j - i])


@_in_scipy
def _circulant(c):
    column = as_vector(c)
    return tabulate((len(column), len(column)), lambda i, j: column[i - j])
