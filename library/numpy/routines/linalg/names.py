"""`numpy.linalg`, which computes in double precision whatever the dtype of its results."""

import numpy as np
from numpy.linalg import LinAlgError
from numpy.linalg._linalg import EighResult, EigResult, QRResult, SlogdetResult, SVDResult

from .....frontend.markers import Unsupported
from .....frontend.registry import Trait, declare_trait, replaces
from ....python.routines.compile_time import known, refuse
from ..kernels import inexact
from . import factorizations, small_matrices, solves, spectra
from .matrices import for_each_matrix, hermitian_from

declare_trait(__name__, Trait.STORES_BY_ROWS)

_STAYS_COMPLEX = np.lib.NumpyVersion(np.__version__) >= "2.5.0"
"""Before that release, the eigenvalues of a real matrix are real if they all can be."""


def _matrices(a):
    a = np.asarray(a)
    if a.ndim < 2:
        raise LinAlgError(
            f"{a.ndim}-dimensional array given. Array must be at least two-dimensional"
        )
    return a


def _square(a):
    a = _matrices(a)
    if a.shape[-1] != a.shape[-2]:
        raise LinAlgError("Last 2 dimensions of the array must be square")
    return a


def _result_type(*arrays):
    return np.result_type(*tuple(inexact(each) for each in arrays))


def _in_double(function, *arrays):
    """`function` of each matrix. The floats that it gives get the precision of the arguments."""
    dtype = _result_type(*arrays)
    double = np.result_type(dtype, np.float64)
    results = for_each_matrix(function, *tuple(np.asarray(each, double) for each in arrays))
    return results if dtype == double else _in_single(results)


def _in_single(x):
    if isinstance(x, tuple):
        return tuple(_in_single(each) for each in x)
    return x if isinstance(x, int) else np.complex64(x) if np.iscomplexobj(x) else np.float32(x)


def _regular(a):
    system, is_singular = solves.general(a)
    if is_singular:
        raise LinAlgError("Singular matrix")
    return system


@replaces(np.linalg.solve)
def _solve(a, b):
    a, b = _square(a), np.asarray(b)
    rows = len(b) if b.ndim == 1 else b.shape[-2]
    if rows != a.shape[-1]:
        name, x = ("solve1", "(m)") if b.ndim == 1 else ("solve", "(m,n)")
        raise ValueError(
            f"{name}: Input operand 1 has a mismatch in its core dimension 0, with gufunc "
            f"signature (m,m),{x}->{x} (size {rows} is different from {a.shape[-1]})"
        )
    return _in_double(lambda a, b: solves.solve(_regular(a), a, b), a, b)


replaces(np.linalg.inv)(lambda a: _in_double(lambda a: solves.inverse(_regular(a), a), _square(a)))


@replaces(np.linalg.det)
def _det(a):
    a = _square(a)
    if a.dtype.kind == "f" and small_matrices.suit(a):
        return small_matrices.det(np.asarray(a, np.float64)).astype(a.dtype)
    return _in_double(factorizations.det, a)


@replaces(np.linalg.slogdet)
def _slogdet(a):
    return SlogdetResult(*_in_double(factorizations.slogdet, _square(a)))


@replaces(np.linalg.cholesky)
def _cholesky(a, /, *, upper=False):
    def factor(a):
        triangle, info = factorizations.cholesky(a, not upper)
        if info:
            raise LinAlgError("Matrix is not positive definite")
        return triangle

    return _in_double(factor, _square(a))


@replaces(np.linalg.qr)
def _qr(a, mode="reduced"):
    if known(mode) not in ("reduced", "complete", "r"):
        refuse("compiled code has the modes 'reduced', 'complete' and 'r'")
    a, has_q = _matrices(a), known(mode) != "r"
    q, r = _in_double(lambda a: factorizations.qr(a, known(mode) == "complete", has_q), a)
    return QRResult(q, r) if has_q else r


def _eigh(a, triangle, has_vectors):
    if triangle not in ("L", "U", "l", "u"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    is_lower, dtype = triangle in ("L", "l"), inexact(a := _square(a))
    return _in_double(lambda a: spectra.eigh(a, is_lower, has_vectors, dtype), a)


replaces(np.linalg.eigh)(lambda a, UPLO="L": EighResult(*_eigh(a, UPLO, True)))
replaces(np.linalg.eigvalsh)(lambda a, UPLO="L": _eigh(a, UPLO, False)[0])


def _eig(a, has_vectors):
    dtype = inexact(a := _square(a))
    w, v = _in_double(lambda a: spectra.eig(a, has_vectors, dtype), a)
    if _STAYS_COMPLEX or a.dtype.kind == "c" or np.any(w.imag):
        return EigResult(w, v) if has_vectors else w
    return EigResult(w.real.copy(), v.real.copy()) if has_vectors else w.real.copy()


replaces(np.linalg.eig)(lambda a: _eig(a, True))
replaces(np.linalg.eigvals)(lambda a: _eig(a, False))


@replaces(np.linalg.svd)
def _svd(a, full_matrices=True, compute_uv=True, hermitian=False):
    has_vectors, dtype = bool(known(compute_uv)), inexact(a := _matrices(a))
    if known(hermitian):
        w, v = _eigh(a, "L", has_vectors)
        order = np.argsort(abs(w))[..., ::-1]
        w = np.take_along_axis(w, order, -1)
        if not has_vectors:
            return abs(w)
        u = np.take_along_axis(v, np.broadcast_to(order[..., None, :], v.shape), -1)
        return SVDResult(u, abs(w), (u * np.copysign(1.0, w)[..., None, :]).mT.conj())
    is_full = has_vectors and bool(full_matrices)
    u, s, vh = _in_double(lambda a: spectra.svd(a, has_vectors, is_full, dtype), a)
    return SVDResult(u, s, vh) if has_vectors else s


replaces(np.linalg.svdvals)(lambda x, /: _svd(x, False, False))


@replaces(np.linalg.cond)
def _cond(x, p=None):
    x = _matrices(x)
    if x.shape[-1] * x.shape[-2] == 0:
        raise LinAlgError("cond is not defined on empty arrays")

    def of_one(a):
        if p is None or p == 2 or p == -2:
            s = spectra.svd(a, False, False, inexact(x))[1]
            ratio = s[-1] / s[0] if p == -2 else s[0] / s[-1]
        else:
            (system, is_singular), ratio = solves.general(_square(a)), np.float64(np.nan)
            if not is_singular:
                ratio = np.linalg.norm(a, p) * np.linalg.norm(solves.inverse(system, a), p)
        return np.float64(np.inf) if np.isnan(ratio) and not np.any(np.isnan(a)) else ratio

    return _in_double(of_one, x)


def _usual_cutoff(a):
    return max(a.shape[-2:]) * np.finfo(inexact(a)).eps


def _assumed(a, hermitian):
    return hermitian_from(_square(a)) if known(hermitian) else a


@replaces(np.linalg.matrix_rank)
def _matrix_rank(A, tol=None, hermitian=False, *, rtol=None):
    if tol is not None and rtol is not None:
        raise ValueError("`tol` and `rtol` can't be both set.")
    if np.ndim(A) < 2:
        return int(np.any(A))
    a = np.asarray(A)
    s = _in_double(lambda a: spectra.constant_svd(_assumed(a, hermitian), False)[1], a)
    if tol is None:
        tol = np.max(s, -1, initial=0) * (_usual_cutoff(a) if rtol is None else np.asarray(rtol))
    return np.sum(s > np.expand_dims(tol, -1), -1)


@replaces(np.linalg.pinv)
def _pinv(a, rcond=None, hermitian=False, *, rtol=...):
    if rcond is not None and rtol is not ...:
        raise ValueError("`rtol` and `rcond` can't be both set.")
    a, given = _matrices(a), rcond if rtol is ... else rtol
    cutoff = float(given) if given is not None else 1e-15 if rtol is ... else _usual_cutoff(a)

    def inverse(a):
        factors = spectra.constant_svd(a := _assumed(a, hermitian))
        return spectra.pinv(a, factors, spectra.rank(factors[1], cutoff), given is not None)

    return _in_double(inverse, a)


@replaces(np.linalg.lstsq)
def _lstsq(a, b, rcond=None):
    a, b = np.asarray(a), np.asarray(b)
    if a.ndim != 2 or b.ndim not in (1, 2):
        rank = a.ndim if a.ndim != 2 else b.ndim
        raise LinAlgError(f"{rank}-dimensional array given. Array must be two-dimensional")
    if len(a) != len(b):
        raise LinAlgError("Incompatible dimensions")
    epsilon, dtype = np.finfo(np.float64).eps, _result_type(a, b)
    cutoff = epsilon * max(a.shape) if rcond is None else rcond if 0 < rcond < 1 else epsilon / 2
    x, squares, rank, s = _in_double(
        lambda a, b: spectra.lstsq(a, b, cutoff, rcond is not None, dtype), a, b
    )
    return x, squares, np.int32(rank), s


@replaces(np.linalg.matrix_power)
def _matrix_power(a, n):
    a = _square(a)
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
