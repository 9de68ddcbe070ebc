"""The parts of `numpy.linalg` that rest on singular values.

One-sided Jacobi rotations make a matrix's rows orthogonal, and their lengths are then its singular
values. Derivatives pass through the rotations, so a pair that is already orthogonal is still
rotated, by zero. Singular vectors and eigenvectors are refused: their signs would not be LAPACK's.
"""

import math

import numpy as np

from ..library.registry import replaces
from ..markers import intrinsic
from .arrays import refuse
from .containers import known

_ROUNDING = 1e-15
_MOST_SWEEPS = 40


@intrinsic
def stop_gradient(x):
    """The API's, which is known by its name."""


def _orthogonal_rows(a):
    """Orthogonal rows that span those of `a`, in double precision."""
    rows, quiet_sweeps = a * np.float64(1), 0
    for _ in range(_MOST_SWEEPS):
        quiet_sweeps += 1
        for p in range(len(rows)):
            for q in range(p + 1, len(rows)):
                if _rotate(rows[p], rows[q]):
                    quiet_sweeps = 0
        if quiet_sweeps == 2:  # Derivatives settle one sweep after the values.
            break
    return rows


def _rotate(u, v):
    """Make two vectors orthogonal, in place. Give whether they were not."""
    uu, vv, uv = np.vdot(u, u).real, np.vdot(v, v).real, np.vdot(u, v)
    gap, overlap = vv - uu, (uv * np.conj(uv)).real
    if gap * gap + 4 * overlap <= (_ROUNDING * (uu + vv)) ** 2:
        return False
    root = math.sqrt(gap * gap + 4 * overlap)
    tangent = 2 * uv / (gap + root if gap >= 0 else gap - root)
    cosine = 1 / math.sqrt(1 + (tangent * np.conj(tangent)).real)
    for k in range(len(u)):
        u[k], v[k] = cosine * (u[k] - np.conj(tangent) * v[k]), cosine * (tangent * u[k] + v[k])
    return bool(overlap > len(u) * _ROUNDING**2 * uu * vv)


def _inexact(a):
    return np.result_type(a, 1.0)


@replaces(np.linalg.svdvals)
def _svdvals(x):
    x = np.asarray(x)
    if x.ndim > 2:
        return np.array([np.linalg.svdvals(each) for each in x])
    unit = _unit(x)
    rows = _orthogonal_rows((x.T if x.shape[0] > x.shape[1] else x) / unit)
    return (np.sort(np.linalg.norm(rows, axis=1))[::-1] * unit).astype(_inexact(x.real))


def _unit(a):
    """A power of two to divide by, so that fourth powers neither overflow nor vanish."""
    largest = float(np.max(abs(a))) if a.size > 0 else 0.0
    if not math.isfinite(largest):
        raise np.linalg.LinAlgError("SVD did not converge")
    return np.float64(2.0 ** (math.floor(math.log2(largest)) if largest > 0 else 0))


@replaces(np.linalg.svd)
def _svd(a, full_matrices=True, compute_uv=True):
    if known(compute_uv):
        refuse("singular vectors cannot be compiled; use np.linalg.svdvals, pinv or lstsq")
    return np.linalg.svdvals(a)


@replaces(np.linalg.eigh)
def _eigh(a, UPLO="L"):
    refuse("eigenvectors cannot be compiled; use np.linalg.eigvalsh, or pass them in")


@replaces(np.linalg.eigvalsh)
def _eigvalsh(a, UPLO="L"):
    a = np.asarray(a)
    if a.ndim > 2:
        return np.array([np.linalg.eigvalsh(each, UPLO) for each in a])
    if a.shape[0] != a.shape[1]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    below = np.tril(a if UPLO in "Ll" else a.T, -1)
    shift = 4 * len(a) * _unit(a)  # The eigenvalues of a positive matrix are its singular values.
    positive = below + np.conj(below).T + np.diag(np.diagonal(a).real + shift)
    return (np.linalg.svdvals(positive)[::-1] - shift).astype(_inexact(a.real))


@replaces(np.linalg.cond)
def _cond(x, p=None):
    if p is not None:
        return np.linalg.norm(x, p, (-2, -1)) * np.linalg.norm(np.linalg.inv(x), p, (-2, -1))
    values = np.linalg.svdvals(x)
    return np.max(values, -1) / np.min(values, -1)


def _usual_cutoff(a):
    return max(a.shape) * np.finfo(_inexact(a)).eps


@replaces(np.linalg.matrix_rank)
def _matrix_rank(A, tol=None):
    values = np.linalg.svdvals(A)
    return np.sum(values > (values[0] * _usual_cutoff(A) if tol is None else tol))


@replaces(np.linalg.pinv)
def _pinv(a, rcond=1e-15):
    """From bases of the rows and columns. Any would do, so equal singular values are harmless."""
    a = np.asarray(a)
    if a.ndim > 2:
        return np.array([np.linalg.pinv(each, rcond) for each in a])
    is_tall, unit = a.shape[0] > a.shape[1], _unit(a)
    wide = (a.T if is_tall else a) / unit
    rows = stop_gradient(_orthogonal_rows(stop_gradient(wide)))
    lengths = np.linalg.norm(rows, axis=1)
    is_kept = lengths > rcond * np.max(lengths)
    basis = np.conj(rows[is_kept]).T / lengths[is_kept]
    left = np.conj(wide @ basis / lengths[is_kept]).T
    moving = np.conj(left @ wide).T / lengths[is_kept]  # `basis` again, less exact but not fixed.
    right = basis + (moving - stop_gradient(moving))
    inverse = right @ np.linalg.solve(left @ wide @ right, left) / unit
    return (inverse.T if is_tall else inverse).astype(_inexact(a))


@replaces(np.linalg.lstsq)
def _lstsq(a, b, rcond=None):
    a, b = np.asarray(a), np.asarray(b)
    given = _usual_cutoff(a) if rcond is None else rcond
    cutoff = given if given >= 0 else np.finfo(float).eps
    x, values = np.linalg.pinv(a, cutoff) @ b, np.linalg.svdvals(a)
    rank = np.sum(values > cutoff * values[0])
    gaps = b - a @ x
    residuals = np.atleast_1d(np.sum((gaps * np.conj(gaps)).real, 0))
    return x, residuals if len(a) > rank == a.shape[1] else residuals[:0], np.int32(rank), values
