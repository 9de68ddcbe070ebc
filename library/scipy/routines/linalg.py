"""`scipy.linalg`, which computes in the precision of its arguments. No argument is overwritten."""

import numpy as np
from numpy.linalg import LinAlgError

from ....frontend.registry import Trait, declare_trait, replaces
from ...derivatives.routines.residuals import constant
from ...numpy.routines.arrays import as_vector, tabulate
from ...numpy.routines.linalg import factorizations, functions, lapack, solves, spectra
from ...numpy.routines.linalg.matrices import adjoint, for_each_matrix, hermitian_from, identity
from ...python.routines.compile_time import known, refuse

declare_trait(__name__, Trait.STORES_BY_ROWS)

_FEW_AXES = "The input array must be at least two-dimensional"


def _in_scipy(function):
    return replaces(f"scipy.linalg.{function.__name__.strip('_')}")(function)


def _finite(a, check_finite):
    if check_finite and not np.all(np.isfinite(a)):
        raise ValueError("array must not contain infs or NaNs")
    return np.asarray(a)


def _floats(check_finite, *given):
    """Arrays of the one dtype that LAPACK will see."""
    arrays = tuple(_finite(each, check_finite) for each in given)
    return tuple(np.asarray(each, np.result_type(np.float32, *arrays)) for each in arrays)


def _matrices(a, check_finite=True, message="expected matrix"):
    if np.ndim(a) < 2:
        raise ValueError(message)
    return _floats(check_finite, a)[0]


def _is_square(a):
    return a.ndim >= 2 and a.shape[-1] == a.shape[-2]


def _square(a, check_finite=True):
    if not _is_square(np.asarray(a)):
        raise ValueError("expected square matrix")
    return _floats(check_finite, a)[0]


def _as_trans_says(trans, solve, b):
    """`solve(b, op)`, made to solve with the matrix, its transpose or its adjoint."""
    how = ("N", "T", "C").index(trans) if isinstance(trans, str) else trans
    if how == 0:
        return solve(b, identity)
    return (
        solve(b.conj(), adjoint).conj() if b.dtype.kind == "c" and how == 1 else solve(b, adjoint)
    )


@_in_scipy
def _norm(a, ord=None, axis=None, keepdims=False, check_finite=True):
    a = _finite(a, check_finite)
    norm = np.linalg.norm(a, ord, axis, keepdims)
    if a.ndim != 1 or a.dtype.kind not in "fc" or axis is not None or known(keepdims):
        return norm
    if not (ord is None or ord == 2):
        return norm
    if not np.finfo(a.dtype).tiny ** 0.5 / np.finfo(a.dtype).eps < norm < np.inf:
        scale = constant(np.max(abs(a), initial=0))  # As in BLAS, the squares must stay in range.
        if 0 < scale < np.inf:
            return float(scale * np.linalg.norm(a / scale))
    return float(norm)


# Solving


def _assumed(a, assume_a, lower):
    """The matrix that SciPy takes `a` for."""
    kind = known(assume_a)
    if kind in (None, "gen", "general", "banded"):
        return a
    if kind in ("pos", "positive definite", "her", "hermitian"):
        return hermitian_from(a if lower else adjoint(a))
    if kind in ("sym", "symmetric"):
        return np.where(np.tri(len(a), dtype=bool) == lower, a, a.T)
    if kind in ("diagonal", "tridiagonal"):
        return np.triu(np.tril(a, int(kind != "diagonal")), -int(kind != "diagonal"))
    if kind in ("lower triangular", "upper triangular"):
        return np.tril(a) if kind == "lower triangular" else np.triu(a)
    raise ValueError(f"{kind} is not a recognized matrix structure")


def _if_regular(function, assume_a, lower, a, *rest):
    """`function(system, a, *rest)` for each matrix."""
    if not _is_square(a):
        raise ValueError(f"Expected square matrix, got a1.shape={a.shape}")

    def attempt(a, *rest):
        a = _assumed(a, assume_a, lower)
        is_positive = known(assume_a) in ("pos", "positive definite")
        system, fails = solves.positive(a) if is_positive else solves.general(a)
        return function(system, a, *rest), fails

    results, failures = for_each_matrix(attempt, a, *rest)
    if np.any(failures):
        first = np.argmax(np.ravel(failures))
        raise LinAlgError(f"A singular matrix detected: slice(s) [{first}] are singular.")
    return results


@_in_scipy
def _solve(
    a, b, lower=False, overwrite_a=False, overwrite_b=False, check_finite=True, assume_a=None,
    transposed=False,
):  # fmt: skip
    a, b = _floats(check_finite, np.atleast_2d(a), np.atleast_1d(b))
    shape = (len(b), 1) if b.ndim == 1 else b.shape
    if _is_square(a) and shape[-2] != a.shape[-1]:
        raise ValueError(f"incompatible shapes: a1.shape={a.shape} and b1.shape={shape}")

    def solve(system, a, b):
        return _as_trans_says(int(transposed), lambda b, op: solves.solve(system, a, b, op), b)

    return _if_regular(solve, assume_a, lower, a, b)


@_in_scipy
def _inv(a, overwrite_a=False, check_finite=True, *, assume_a=None, lower=False):
    return _if_regular(solves.inverse, assume_a, lower, *_floats(check_finite, a))


@_in_scipy
def _det(a, overwrite_a=False, check_finite=True):
    a = _matrices(a, check_finite, _FEW_AXES + ".")
    if not _is_square(a):
        raise ValueError(
            f"Last 2 dimensions of the array must be square but received shape {a.shape}."
        )
    return np.linalg.det(np.asarray(a, np.result_type(a, np.float64)))


@_in_scipy
def _solve_triangular(
    a, b, trans=0, lower=False, unit_diagonal=False, overwrite_b=False, check_finite=True
):
    def solve(a, b):
        if len(a) != len(b):
            raise ValueError(f"shapes of a {a.shape} and b {b.shape} are incompatible")
        if b.size and not (unit_diagonal or np.all(np.diagonal(a))):
            first = np.argmax(np.diagonal(a) == 0)
            raise LinAlgError(f"singular matrix: resolution failed at diagonal {first}")
        is_lower, is_unit = bool(lower), bool(unit_diagonal)
        return _as_trans_says(
            trans, lambda b, op: solves.solve_triangular(a, b, is_lower, op, is_unit), b
        )

    return for_each_matrix(solve, *_floats(check_finite, _square(a, False), b))


@_in_scipy
def _solve_banded(l_and_u, ab, b, overwrite_ab=False, overwrite_b=False, check_finite=True):
    below, above = int(l_and_u[0]), int(l_and_u[1])

    def attempt(bands, b):
        if bands.shape[1] != len(b):
            raise ValueError("shapes of ab and b are not compatible.")
        if below < 0 or above < 0 or below + above + 1 != len(bands):
            raise ValueError(
                "invalid values for the number of lower and upper diagonals: "
                f"l+u+1 ({below + above + 1}) does not equal ab.shape[0] ({len(bands)})"
            )
        lu, pivots, info = lapack.gbtrf(constant(bands), below, above)
        return solves.solve(solves.Banded(lu, pivots, below, above), bands, b), info

    x, info = for_each_matrix(attempt, *_floats(check_finite, ab, b))
    if np.any(info):
        raise LinAlgError("singular matrix")
    return x


@_in_scipy
def _solve_sylvester(a, b, q):
    def solve(a, b, q):
        if q.shape != (len(a), len(b)):
            raise ValueError(f"q has the shape {q.shape}, which does not fit a and b")
        return solves.solve_sylvester(a, b, q)

    return for_each_matrix(solve, *_floats(False, _square(a), _square(b), q))


@_in_scipy
def _solve_continuous_lyapunov(a, q):
    return _solve_sylvester(a, np.asarray(a).mT.conj(), q)


@_in_scipy
def _solve_discrete_lyapunov(a, q, method=None):
    """The bilinear method. Its pole is at the eigenvalue 1, where there is no solution anyway."""
    a, q = _floats(True, _square(a, False), q)
    eye = np.eye(a.shape[-1], dtype=a.dtype)
    inverse = np.linalg.inv(a - eye)
    return _solve_continuous_lyapunov(eye + 2 * inverse, -2 * inverse @ q @ inverse.mT.conj())


# Triangular and orthogonal factors


@_in_scipy
def _cholesky(a, lower=False, overwrite_a=False, check_finite=True):
    def factor(a):
        if not _is_square(a):
            raise ValueError(f"Input array is expected to be square but has the shape: {a.shape}.")
        triangle, info = factorizations.cholesky(a, lower)
        if info:
            raise LinAlgError(f"{info}-th leading minor of the array is not positive definite")
        return triangle

    return for_each_matrix(factor, *_floats(check_finite, np.atleast_2d(a)))


@_in_scipy
def _cho_factor(a, lower=False, overwrite_a=False, check_finite=True):
    """SciPy leaves the other triangle unspecified."""
    return _cholesky(a, lower, False, check_finite), lower


@_in_scipy
def _cho_solve(c_and_lower, b, overwrite_b=False, check_finite=True):
    def solve(c, b):
        if not _is_square(c):
            raise ValueError("The factored matrix c is not square.")
        if len(c) != len(b):
            raise ValueError(f"incompatible dimensions ({c.shape} and {b.shape})")
        if c_and_lower[1]:
            return solves.solve_triangular(c, solves.solve_triangular(c, b, True), True, adjoint)
        return solves.solve_triangular(c, solves.solve_triangular(c, b, False, adjoint), False)

    return for_each_matrix(solve, *_floats(check_finite, c_and_lower[0], b))


@_in_scipy
def _lu_factor(a, overwrite_a=False, check_finite=True):
    return for_each_matrix(factorizations.lu, _matrices(a, check_finite))


@_in_scipy
def _lu_solve(lu_and_piv, b, trans=0, overwrite_b=False, check_finite=True):
    def solve(lu, pivots, b):
        if not len(lu) == lu.shape[1] == len(pivots) == len(b):
            raise ValueError(f"Shapes of lu {lu.shape} and b {b.shape} are incompatible")
        order = factorizations.row_order(pivots[:, 0], len(b))

        def substitute(b, op):
            if op is identity:
                b = solves.solve_triangular(lu, b[order], True, op, True)
                return solves.solve_triangular(lu, b, False)
            x, b = np.empty_like(b), solves.solve_triangular(lu, b, False, op)
            x[order] = solves.solve_triangular(lu, b, True, op, True)
            return x

        return _as_trans_says(trans, substitute, b)

    lu, b = _floats(False, lu_and_piv[0], _finite(b, check_finite))
    return for_each_matrix(solve, lu, np.asarray(lu_and_piv[1])[..., None], b)


@_in_scipy
def _lu(a, permute_l=False, overwrite_a=False, check_finite=True, p_indices=False):
    def factors(a):
        (packed, pivots), k = factorizations.lu(a), min(a.shape)
        lower = np.tril(packed[:, :k], -1) + np.eye(len(a), k, dtype=a.dtype)
        rows = np.empty(len(a), np.int32)
        rows[factorizations.row_order(pivots, len(a))] = np.arange(len(a))
        if known(permute_l):
            return lower[rows], np.triu(packed[:k])
        p = rows if known(p_indices) else np.eye(len(a), dtype=np.finfo(a.dtype).dtype)[rows]
        return p, lower, np.triu(packed[:k])

    return for_each_matrix(factors, _matrices(a, check_finite, _FEW_AXES + "."))


@_in_scipy
def _qr(a, overwrite_a=False, lwork=None, mode="full", pivoting=False, check_finite=True):
    if known(mode) not in ("full", "economic", "r"):
        refuse("compiled code has the modes 'full', 'economic' and 'r'")

    def factors(a):
        order = (lapack.geqp3(constant(a)),) if known(pivoting) else ()
        a, k = a[:, order[0]] if order else a, min(a.shape)
        q, r = factorizations.qr(a, known(mode) == "full", known(mode) != "r")
        if known(mode) == "r":
            return (np.vstack((r, np.zeros((len(a) - k, a.shape[1]), a.dtype))), *order)
        return (q, r, *order)

    return for_each_matrix(factors, _matrices(a, check_finite, "expected a 2-D array"))


@_in_scipy
def _rq(a, overwrite_a=False, lwork=None, mode="full", check_finite=True):
    """LAPACK makes the reflections of QR, from the last row and column."""

    def factors(a):
        found = _qr(adjoint(a)[::-1, ::-1], mode=mode, check_finite=False)
        r = adjoint(found[-1])[::-1, ::-1].copy()
        return r if known(mode) == "r" else (r, adjoint(found[0])[::-1, ::-1].copy())

    return for_each_matrix(factors, _matrices(a, check_finite))


# Eigenvalues and singular values


@_in_scipy
def _eigh(
    a, b=None, *, lower=True, eigvals_only=False, overwrite_a=False, overwrite_b=False,
    check_finite=True, subset_by_index=None, driver=None,
):  # fmt: skip
    if known(driver) not in ((None, "evr", "evd") if b is None else (None, "gvd")):
        refuse("compiled code has the drivers 'evr' and 'evd', and 'gvd' for a pair of matrices")
    has_vectors = not known(eigvals_only)
    lapack_driver = lapack.syevr if b is None and known(driver) != "evd" else lapack.syevd

    def pairs(a, b=None):
        if not _is_square(a):
            raise ValueError('expected square "a" matrix')
        if b is not None:
            if b.shape != a.shape:
                raise ValueError(f"wrong b dimensions {b.shape}, should be {a.shape}")
            root, info = factorizations.cholesky(b if lower else adjoint(b), True)
            if info:
                raise LinAlgError(
                    f"The leading minor of order {info} of B is not positive definite. The "
                    "factorization of B could not be completed and no eigenvalues or eigenvectors "
                    "were computed."
                )
            a = factorizations.divide_both_sides(root, a if lower else adjoint(a))
        w, v = spectra.eigh(a, bool(lower), has_vectors, a.dtype, lapack_driver)
        if subset_by_index is not None:
            first, last = subset_by_index
            if not 0 <= first <= last < len(a):
                raise ValueError(
                    f"Requested eigenvalue indices are not valid. Valid range is [0, {len(a) - 1}] "
                    f"and start <= end, but start={first}, end={last} is given"
                )
            w, v = w[first : last + 1], v[:, first : last + 1]
        if not has_vectors:
            return w
        return w, v if b is None else solves.solve_triangular(root, v, True, adjoint)

    return for_each_matrix(pairs, *_floats(check_finite, *((a,) if b is None else (a, b))))


@_in_scipy
def _eigvalsh(a, b=None, **options):
    return _eigh(a, b, eigvals_only=True, **options)


@_in_scipy
def _eig(a, *, right=True, overwrite_a=False, check_finite=True):
    a, has_vectors = _square(a, check_finite), bool(known(right))
    w, v = for_each_matrix(lambda a: spectra.eig(a, has_vectors, a.dtype), a)
    if not has_vectors:
        return w
    return w, v if a.dtype.kind == "c" or np.any(w.imag) else v.real.copy()


@_in_scipy
def _eigvals(a, *, overwrite_a=False, check_finite=True):
    return _eig(a, right=False, check_finite=check_finite)


@_in_scipy
def _svd(
    a, full_matrices=True, compute_uv=True, overwrite_a=False, check_finite=True,
    lapack_driver="gesdd",
):  # fmt: skip
    if known(lapack_driver) != "gesdd":
        refuse("compiled code has only the driver 'gesdd'")
    a, has_vectors = _matrices(a, check_finite), bool(known(compute_uv))
    is_full = has_vectors and bool(full_matrices)
    factors = for_each_matrix(lambda a: spectra.svd(a, has_vectors, is_full, a.dtype), a)
    return factors if has_vectors else factors[1]


@_in_scipy
def _svdvals(a, overwrite_a=False, check_finite=True):
    return _svd(a, False, False, False, check_finite)


def _rank(a, s, rtol, atol=0.0):
    return spectra.rank(s, max(a.shape) * np.finfo(a.dtype).eps if rtol is None else rtol, atol)


@_in_scipy
def _orth(A, rcond=None):
    u, s, _ = _svd(a := _matrices(A), False, check_finite=False)
    return u[:, : _rank(a, s, rcond)]


@_in_scipy
def _null_space(A, rcond=None, *, overwrite_a=False, check_finite=True):
    _, s, vh = _svd(a := _matrices(A, check_finite), check_finite=False)
    return adjoint(vh[_rank(a, s, rcond) :])


@_in_scipy
def _pinv(a, *, atol=None, rtol=None, return_rank=False, check_finite=True):
    if (atol or 0.0) < 0 or (rtol or 0.0) < 0:
        raise ValueError("atol and rtol values must be positive.")

    def inverse(a):
        factors = spectra.constant_svd(a)
        rank = _rank(a, factors[1], rtol, atol or 0.0)
        return spectra.pinv(a, factors, rank, atol is not None or rtol is not None), np.int64(rank)

    results = for_each_matrix(inverse, _matrices(a, check_finite))
    return results if known(return_rank) else results[0]


@_in_scipy
def _pinvh(a, atol=None, rtol=None, lower=True, return_rank=False, check_finite=True):
    whole = for_each_matrix(lambda a: _assumed(a, "her", lower), _square(a, check_finite))
    return _pinv(whole, atol=atol, rtol=rtol, return_rank=return_rank, check_finite=False)


@_in_scipy
def _lstsq(
    a, b, cond=None, overwrite_a=False, overwrite_b=False, check_finite=True, lapack_driver=None
):
    if known(lapack_driver) not in (None, "gelsd", "gelss"):
        refuse("compiled code has the drivers 'gelsd' and 'gelss'")
    a, b = _floats(check_finite, a, b)
    if a.ndim != 2 or b.ndim > 2:
        refuse("compiled code needs one matrix here; loop over the stack")
    if len(a) != len(b):
        raise ValueError(
            f"Shape mismatch: a and b should have the same number of rows ({len(a)} != {len(b)})."
        )
    cutoff = np.finfo(a.dtype).eps if cond is None else cond
    x, squares, rank, s = spectra.lstsq(a, b, cutoff, cond is not None, a.dtype)
    return x, squares[0] if b.ndim == 1 and len(squares) else squares, rank, s


# Functions of matrices


def _argument(a):
    a = np.asarray(a)
    if a.ndim < 2:
        raise LinAlgError(_FEW_AXES)
    if not _is_square(a):
        raise LinAlgError("Last 2 dimensions of the array must be square")
    return np.asarray(a, np.result_type(1.0, a))


@_in_scipy
def _expm(A):
    a = _argument(A)
    double = np.asarray(a, np.result_type(a, np.float64))
    return np.asarray(for_each_matrix(functions.expm, double), a.dtype)


def _real_if_possible(function, a):
    value = for_each_matrix(function, a)
    return value if a.dtype.kind == "c" or np.any(value.imag) else value.real.copy()


@_in_scipy
def _sqrtm(A, disp=True, blocksize=None):
    root = _real_if_possible(functions.sqrtm, a := _argument(A))
    if known(disp) is not False:
        return root
    return root, np.linalg.norm(root @ root - a, "fro") ** 2 / np.linalg.norm(a, "fro")


@_in_scipy
def _logm(A, disp=True):
    if not _is_square(np.asarray(A)):
        raise ValueError("expected a square matrix")
    log = _real_if_possible(functions.logm, a := _argument(_finite(A, True)))
    if known(disp):
        return log
    return log, np.linalg.norm(_expm(log) - a, 1, (-2, -1)) / np.linalg.norm(a, 1, (-2, -1))


@_in_scipy
def _polar(a, side="right"):
    if side not in ("right", "left"):
        raise ValueError("`side` must be either 'right' or 'left'")
    a = _matrices(a, True, "`a` must be a 2-D array.")
    return for_each_matrix(lambda a: functions.polar(a, side == "right"), a)


@_in_scipy
def _orthogonal_procrustes(A, B, check_finite=True):
    def fit(a, b):
        if a.shape != b.shape:
            raise ValueError(f"the shapes of A and B differ ({a.shape} vs {b.shape})")
        rotation, stretch = functions.polar(adjoint(a) @ b, True)
        return rotation, np.trace(stretch).real

    return for_each_matrix(fit, *_floats(check_finite, _matrices(A, False), _matrices(B, False)))


# Special matrices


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
def _hankel(c, r=None):
    column = as_vector(c)
    row = np.zeros_like(column) if r is None else as_vector(r)
    values = np.concatenate((column, row[1:]))
    return tabulate((len(column), len(row)), lambda i, j: values[i + j])


@_in_scipy
def _circulant(c):
    column = as_vector(c)
    return tabulate((len(column), len(column)), lambda i, j: column[i - j])
