"""The singular value decomposition, and the parts of `numpy.linalg` that rest on it.

Reflections make the matrix bidiagonal, and Demmel and Kahan's sweeps make that diagonal. These are
the steps of LAPACK's `gesdd` up to size 25, so each vector comes out with NumPy's sign.
"""

import math

import numpy as np
from numpy.linalg._linalg import SVDResult

from ....frontend.registry import Trait, declare_trait, replaces
from ...python.routines.compile_time import known
from .kernels import (
    EPSILON,
    adjoint,
    for_each_matrix,
    gaps_between,
    hermitian_from,
    in_double,
    inexact,
    kernel,
    require_apart,
    square,
    squared,
    stop_gradient,
    unit_of,
    with_slope,
    with_value,
)
from .orthogonal import (
    factor_qr,
    is_on_axis,
    mirror_for,
    reflect,
    rotate,
    rotation,
    sort_rows,
)

declare_trait(__name__, Trait.STORES_BY_ROWS)

_TOLERANCE = EPSILON**0.875


@kernel
def _decompose(a, is_full):
    """`u`, `s` and `vh`. Only if `is_full` are both matrices square."""
    height, width = a.shape
    count, is_wide = min(height, width), height < width
    tall = np.conj(a.T).copy() if is_wide else a.copy()
    kept = len(tall) if is_full else count
    is_thin = len(tall) >= (count * 17 // 9 if a.dtype.kind == "c" else count * 11 // 6)
    if is_thin:
        basis = factor_qr(tall, kept)
        tall = np.conj(tall[:count].T).copy() if is_wide else tall[:count].copy()
    else:
        basis = np.eye(len(tall), dtype=a.dtype)
    left, right = np.eye(len(tall), dtype=a.dtype), np.eye(count, dtype=a.dtype)
    d, e = _make_bidiagonal(tall, left, right)
    long, short = (right, left) if is_wide and is_thin else (left, right)
    if is_wide and not is_thin:
        _move_above_diagonal(d, e, short)
    uh, vh = (short, long) if is_wide else (long, short)
    _make_diagonal(d, e, uh, vh)
    basis[:, : len(long)] = basis[:, : len(long)] @ adjoint(long)
    if is_wide:
        return adjoint(short).copy(), d, adjoint(basis[:, :kept]).copy()
    return basis[:, :kept].copy(), d, short


def _make_bidiagonal(a, left, right):
    for k in range(a.shape[1]):
        if not is_on_axis(a[k:, k]):
            v, scale = mirror_for(a[k:, k])
            reflect(a[k:, k:], v, scale)
            reflect(left[k:], v, scale)
        if k + 1 < a.shape[1] and not is_on_axis(a.T[k + 1 :, k]):
            v, scale = mirror_for(a.T[k + 1 :, k])
            reflect(a.T[k + 1 :, k:], v, scale)
            reflect(right[k + 1 :], np.conj(v), scale.conjugate())
    return np.diagonal(a).real.copy(), np.diagonal(a, 1).real.copy()


def _move_above_diagonal(d, e, uh):
    for i in range(len(e)):
        cosine, sine, d[i] = rotation(d[i], e[i])
        e[i], d[i + 1] = sine * d[i + 1], cosine * d[i + 1]
        rotate(uh, i, cosine, sine)


@kernel
def _make_diagonal(d, e, uh, vh):
    """`d` is the diagonal and `e` lies above it. The singular values appear from the bottom."""
    if len(d) == 0:
        return
    least = max(_TOLERANCE * _least_value(d, e, 0.0) / math.sqrt(len(d)), 1e-150)
    end, step, old_top, old_end = len(e), 1, -1, -1
    while end > 0:
        top = end
        while top > 0 and abs(e[top - 1]) > least:
            top -= 1
        if top > 0:
            e[top - 1] = 0
        if top + 1 == end:
            _two_by_two(d, e[top], uh, vh, top)
        if top + 1 >= end:
            end = top - 1
            continue
        if top > old_end or end < old_top:
            step = 1 if abs(d[top]) >= abs(d[end]) else -1
        block, (left, right) = slice(top, end + 1), (uh, vh) if step > 0 else (vh, uh)
        if _sweep(
            d[block][::step], e[top:end][::step], left[block][::step], right[block][::step], len(d)
        ):
            old_top, old_end = top, end
    signed = vh if len(d) > 1 else uh
    for i in range(len(d)):
        for j in range(signed.shape[1]):
            signed[i, j] *= math.copysign(1.0, d[i])
        d[i] = -abs(d[i])
    sort_rows(d, uh, vh)
    d[:] = -d


@kernel
def _least_value(d, e, tolerance):
    """An estimate of the least singular value, or -1 once it has dropped a negligible `e[i]`."""
    least = bound = abs(d[0])
    for i in range(len(e)):
        if e[i] != 0 and abs(e[i]) <= tolerance * bound:
            e[i] = 0
            return -1.0
        bound = abs(d[i + 1]) * (bound / (bound + abs(e[i])) if e[i] != 0 else 1.0)
        least = min(least, bound)
    return least


def _two_by_two(d, g, uh, vh, i):
    f, h = d[i], d[i + 1]
    angle = math.atan2(2 * g * h, f * f + g * g - h * h) / 2
    sign = -1.0 if abs(h) > abs(f) and angle < 0 else 1.0
    cosine, sine = sign * math.cos(angle), sign * math.sin(angle)
    rotate(uh, i, cosine, sine)
    cosine, sine, d[i] = rotation(cosine * f, cosine * g + sine * h)
    rotate(vh, i, cosine, sine)
    d[i + 1] = f * h / d[i]


@kernel
def _sweep(d, e, uh, vh, size):
    """Chase a bulge down one block. Give false if the block has split instead."""
    last = len(e)
    if abs(e[last - 1]) <= _TOLERANCE * abs(d[last]):
        e[last - 1] = 0
        return False
    if (least := _least_value(d, e, _TOLERANCE)) < 0:
        return False
    f, g, h = abs(d[last - 1]), e[last - 1], abs(d[last])
    shift = 2 * f * h / (math.sqrt((f + h) ** 2 + g * g) + math.sqrt((f - h) ** 2 + g * g))
    largest = max(np.max(abs(d)), np.max(abs(e)))
    if size * _TOLERANCE * least <= EPSILON * largest or shift**2 < EPSILON * d[0] ** 2:
        _sweep_unshifted(d, e, uh, vh)
        return True
    f, g = (abs(d[0]) - shift) * (math.copysign(1.0, d[0]) + shift / d[0]), e[0]
    for i in range(last):
        cosine, sine, length = rotation(f, g)
        rotate(vh, i, cosine, sine)
        if i > 0:
            e[i - 1] = length
        above, below = cosine * e[i] - sine * d[i], cosine * d[i + 1]
        cosine, sine, d[i] = rotation(cosine * d[i] + sine * e[i], sine * d[i + 1])
        rotate(uh, i, cosine, sine)
        f, d[i + 1] = cosine * above + sine * below, cosine * below - sine * above
        if i + 1 < last:
            g, e[i + 1] = sine * e[i + 1], cosine * e[i + 1]
    e[last - 1] = f
    return True


@kernel
def _sweep_unshifted(d, e, uh, vh):
    """With no subtraction, so that small singular values keep their digits."""
    cosine, left_cosine, left_sine = 1.0, 1.0, 0.0
    for i in range(len(e)):
        cosine, sine, length = rotation(d[i] * cosine, e[i])
        rotate(vh, i, cosine, sine)
        if i > 0:
            e[i - 1] = left_sine * length
        left_cosine, left_sine, d[i] = rotation(left_cosine * length, d[i + 1] * sine)
        rotate(uh, i, left_cosine, left_sine)
    rest = d[len(e)] * cosine
    d[len(e)], e[len(e) - 1] = rest * left_cosine, rest * left_sine


def _decomposed(a, is_full=False):
    unit = unit_of(a)
    u, s, vh = _decompose(stop_gradient(a) / unit, is_full)
    return u, s * unit, adjoint(vh).copy()


# Derivatives


def _values_slope(a, da, found):
    u, v = with_slope(_left_slope, 0, a, found), with_slope(_right_slope, 2, a, found)
    return np.sum((np.conj(u[:, : min(a.shape)]) * (da @ v[:, : min(a.shape)])).real, 0)


def _left_slope(a, da, found):
    u, s, v = _factors(a, found)
    return _vectors_slope(u, s, da @ v[:, : len(s)])


def _right_slope(a, da, found):
    u, s, v = _factors(a, found)
    return _vectors_slope(v, s, adjoint(da) @ u[:, : len(s)])


@kernel
def _vectors_slope(u, s, moved):
    """The tangent of `u`. Columns that only complete a basis move as little as they can."""
    own = u[:, : len(s)]
    inner = adjoint(own) @ moved
    sums = np.where(np.eye(len(s), dtype=bool) & (s == 0), np.inf, s + s[:, None])
    turns = (inner + adjoint(inner)) / gaps_between(s) + (inner - adjoint(inner)) / sums
    du = own @ turns / 2
    if len(u) > len(s):
        require_apart(s, s)
        du = du + (moved - own @ inner) / s
    return np.concatenate((du, -own @ (adjoint(du) @ u[:, len(s) :])), 1)


def _factors(a, found):
    return (
        with_slope(_left_slope, 0, a, found),
        with_slope(_values_slope, 1, a, found),
        with_slope(_right_slope, 2, a, found),
    )


def _inverse_slope(a, da, found):
    """At a constant rank. It needs no vectors, so equal singular values are harmless."""
    p = with_slope(_inverse_slope, 0, a, found)
    before, after = p @ adjoint(p) @ adjoint(da), adjoint(p @ da) @ p
    return before + after - p @ (a @ after) - (before @ a + p @ da) @ p


# NumPy's functions


@replaces(np.linalg.svdvals)
def _svdvals(x):
    def values(matrix):
        a = in_double(matrix)
        return with_slope(_values_slope, 1, a, _decomposed(a)).astype(inexact(matrix.real))

    return for_each_matrix(values, np.asarray(x))


@replaces(np.linalg.svd)
def _svd(a, full_matrices=True, compute_uv=True):
    def factors(matrix):
        a, dtype = in_double(matrix), inexact(matrix)
        u, s, v = _factors(a, _decomposed(a, bool(full_matrices)))
        return u.astype(dtype), s.astype(inexact(matrix.real)), adjoint(v).astype(dtype)

    if not known(compute_uv):
        return np.linalg.svdvals(a)
    return SVDResult(*for_each_matrix(factors, np.asarray(a)))


@replaces(np.linalg.cond)
def _cond(x, p=None):
    if p is None or p == 2 or p == -2:
        values = np.linalg.svdvals(x)
        ratio = (values[..., 0] / values[..., -1]) ** (-1 if p == -2 else 1)
        return np.where(np.isnan(ratio), np.inf, ratio)

    def of_one(matrix):
        size = np.linalg.norm(matrix, p)
        if np.linalg.slogdet(matrix).sign == 0:
            return size.dtype.type(np.inf)
        return size * np.linalg.norm(np.linalg.inv(matrix), p)

    return for_each_matrix(of_one, square(x))


def _usual_cutoff(a):
    return max(a.shape[-2:]) * np.finfo(inexact(a)).eps


@replaces(np.linalg.matrix_rank)
def _matrix_rank(A, tol=None):
    def rank(matrix):
        _, values, _ = _decomposed(in_double(matrix))
        return np.sum(values > (values[:1] * _usual_cutoff(matrix) if tol is None else float(tol)))

    return int(np.any(A)) if np.ndim(A) < 2 else for_each_matrix(rank, np.asarray(A))


def _reciprocals(s, cutoff):
    return np.where(s > cutoff * np.max(s, initial=0), 1 / s, 0)


def _pseudo_inverse(a, found, cutoff):
    u, s, v = found
    return with_slope(_inverse_slope, 0, a, (v * _reciprocals(s, cutoff) @ adjoint(u),))


def _least_squares(a, b, found, cutoff):
    """A large inverse loses digits that its factors keep, so it serves only for derivatives."""
    (u, s, v), inverse = found, _pseudo_inverse(a, found, cutoff)
    rough = inverse @ b
    x = v * _reciprocals(s, cutoff) @ (adjoint(u) @ b)
    return with_value(x, rough + inverse @ (b - a @ rough))


@replaces(np.linalg.pinv)
def _pinv(a, rcond=1e-15, hermitian=False):
    def inverse(matrix):
        a = in_double(hermitian_from(square(matrix), True) if known(hermitian) else matrix)
        return _pseudo_inverse(a, _decomposed(a), float(rcond)).astype(inexact(matrix))

    return for_each_matrix(inverse, np.asarray(a))


@replaces(np.linalg.lstsq)
def _lstsq(a, b, rcond=None):
    dtype = inexact(a := np.asarray(a), b := np.asarray(b))
    if len(a) != len(b):
        raise np.linalg.LinAlgError("Incompatible dimensions")
    given = max(a.shape) * np.finfo(dtype).eps if rcond is None else rcond
    cutoff, found = given if given >= 0 else EPSILON, _decomposed(a := in_double(a))
    x = _least_squares(a, b, found, cutoff)
    values = with_slope(_values_slope, 1, a, found)
    rank, real = np.sum(values > cutoff * np.max(values, initial=0)), np.finfo(dtype).dtype
    residuals = np.atleast_1d(np.sum(squared(b - a @ x), 0)).astype(real)
    count = len(residuals) if len(a) > rank == a.shape[1] else 0
    return x.astype(dtype), residuals[:count], np.int32(rank), values.astype(real)
