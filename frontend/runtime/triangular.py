"""The solvers of `scipy.linalg`."""

import numpy as np

from ..library.registry import replaces


@replaces("scipy.linalg.solve_triangular")
def _solve_triangular(a, b, *, trans=0, lower=False, check_finite=True):
    if check_finite and not (np.isfinite(a).all() and np.isfinite(b).all()):
        raise ValueError("array must not contain infs or NaNs")
    if a.shape[0] != a.shape[1] or len(b) != len(a):
        raise ValueError("solve_triangular() needs a square matrix and as many rows on the right")
    if np.any(np.diagonal(a) == 0):
        raise np.linalg.LinAlgError("singular matrix")
    how = "NTC".index(trans) if isinstance(trans, str) else trans
    matrix = a if how == 0 else a.T if how == 1 else np.conj(a).T
    x = np.array(b, np.result_type(a, b, 1.0))
    _substitute(matrix, x, bool(lower) == (how == 0))
    return x


def _substitute(triangle, x, is_lower):
    """Solve in place, reading only one triangle."""
    if not is_lower:
        triangle, x = triangle[::-1, ::-1], x[::-1]
    for i in range(len(x)):
        x[i] = (x[i] - triangle[i, :i] @ x[:i]) / triangle[i, i]


@replaces("scipy.linalg.cholesky")
def _cholesky(a, lower=False):
    return np.linalg.cholesky(a) if lower else np.linalg.cholesky(a.T).T


@replaces("scipy.linalg.cho_factor")
def _cho_factor(a, lower=False):
    """SciPy leaves the other triangle unspecified."""
    return _cholesky(a, lower), lower


@replaces("scipy.linalg.cho_solve")
def _cho_solve(c_and_lower, b):
    factor, lower = c_and_lower
    half = _solve_triangular(factor, b, trans=0 if lower else 2, lower=lower)
    return _solve_triangular(factor, half, trans=2 if lower else 0, lower=lower)
