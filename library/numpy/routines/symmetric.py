"""Eigenvalues and eigenvectors of symmetric and Hermitian matrices.

Reflections make the matrix tridiagonal, and shifted QL sweeps make that diagonal. These are the
steps of LAPACK's `syevd` up to size 25, so each vector comes out with NumPy's sign.
"""

import math

import numpy as np
from numpy.linalg._linalg import EighResult

from ....frontend.registry import Trait, declare_trait, replaces
from .kernels import (
    EPSILON,
    adjoint,
    for_each_matrix,
    gaps_between,
    hermitian_from,
    in_double,
    inexact,
    kernel,
    square,
    stop_gradient,
    unit_of,
    with_slope,
)
from .orthogonal import (
    is_on_axis,
    mirror_for,
    reflect,
    reflect_columns,
    rotate,
    rotation,
    sort_rows,
)

declare_trait(__name__, Trait.STORES_BY_ROWS)


@kernel
def _decompose(a, from_below):
    """The eigenvalues in order, and the eigenvectors as columns. It overwrites `a`."""
    size, step = len(a), 1 if from_below else -1
    rows = np.eye(size, dtype=a.dtype)
    _make_tridiagonal(a[::step, ::step], rows[::step, ::step])
    d, e = np.diagonal(a).real.copy(), np.diagonal(a, -step).real.copy()
    start = 0
    while start < size:
        end = _end_of_block(d, e, start, size - 1)
        step = -1 if abs(d[end]) < abs(d[start]) else 1
        block = slice(start, end + 1)
        _make_diagonal(d[block][::step], e[start:end][::step], rows[block][::step], step < 0)
        start = end + 1
    sort_rows(d, rows, rows[:, :0].copy())
    return d, adjoint(rows).copy()


@kernel
def _make_tridiagonal(a, rows):
    for k in range(1, len(a)):
        if not is_on_axis(a[k:, k - 1]):
            v, scale = mirror_for(a[k:, k - 1])
            reflect(a[k:, k - 1 :], v, scale)
            reflect_columns(a[k - 1 :, k:], v, scale)
            reflect(rows[k:], v, scale)


@kernel
def _end_of_block(d, e, start, last):
    while start < last and e[start] ** 2 > EPSILON**2 * abs(d[start] * d[start + 1]) + 1e-300:
        start += 1
    return start


@kernel
def _make_diagonal(d, e, rows, is_reversed):
    """`d` is the diagonal and `e` lies beside it. The eigenvalues appear from the top."""
    top = 0
    while top < len(e):
        end = _end_of_block(d, e, top, len(e))
        if end < len(e):
            e[end] = 0
        if end > top + 1:
            _sweep(d, e, rows, top, end)
            continue
        if end > top:
            first, second = (end, top) if is_reversed else (top, end)
            d[first], d[second], cosine, sine = _two_by_two(d[first], e[top], d[second])
            rotate(rows, top, cosine, -sine if is_reversed else sine)
        top = end + 1


def _two_by_two(a, b, c):
    """The eigenvalue of larger size, the other, and the vector of the first."""
    root = math.sqrt((a - c) ** 2 + 4 * b * b)
    large = (a + c + (root if a + c >= 0 else -root)) / 2
    x, y = -2 * b, a - c + (root if a >= c else -root)
    length = math.copysign(math.sqrt(x * x + y * y), y if abs(y) > abs(x) else x)
    cosine, sine = (-y, x) if (a + c >= 0) == (a >= c) else (x, y)
    return large, (a * c - b * b) / large, cosine / length, sine / length


def _sweep(d, e, rows, top, end):
    g = (d[top + 1] - d[top]) / (2 * e[top])
    g = d[end] - d[top] + e[top] / (g + math.copysign(math.sqrt(g * g + 1), g))
    cosine, sine, change = 1.0, 1.0, 0.0
    for i in range(end - 1, top - 1, -1):
        kept = cosine * e[i]
        cosine, sine, length = rotation(g, sine * e[i])
        if i + 1 < end:
            e[i + 1] = length
        g = d[i + 1] - change
        r = (d[i] - g) * sine + 2 * cosine * kept
        change = sine * r
        d[i + 1], g = g + change, cosine * r - kept
        rotate(rows, i, cosine, -sine)
    d[top] -= change
    e[top] = g


def _values_slope(a, da, found):
    v = with_slope(_vectors_slope, 1, a, found)
    return np.sum((np.conj(v) * (da @ v)).real, 0)


def _vectors_slope(a, da, found):
    w, v = with_slope(_values_slope, 0, a, found), with_slope(_vectors_slope, 1, a, found)
    turns = adjoint(v) @ da @ v / gaps_between(w)
    dv = v @ turns
    if v.dtype.kind != "c":
        return dv
    # LAPACK leaves the first row real.
    return dv - 1j * v * np.where(v[0] == 0, 0, dv[0].imag / v[0].real)


def _decomposed(matrix, triangle):
    if triangle not in ("L", "U", "l", "u"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    from_below = triangle in ("L", "l")
    a = hermitian_from(in_double(matrix), from_below)
    unit = unit_of(a)
    w, v = _decompose(stop_gradient(a) / unit, from_below)
    return a, (w * unit, v)


@replaces(np.linalg.eigvalsh)
def _eigvalsh(a, UPLO="L"):
    def values(matrix):
        return with_slope(_values_slope, 0, *_decomposed(matrix, UPLO)).astype(inexact(matrix.real))

    return for_each_matrix(values, square(a))


@replaces(np.linalg.eigh)
def _eigh(a, UPLO="L"):
    def pairs(matrix):
        full, found = _decomposed(matrix, UPLO)
        w, v = with_slope(_values_slope, 0, full, found), with_slope(_vectors_slope, 1, full, found)
        return w.astype(inexact(matrix.real)), v.astype(inexact(matrix))

    return EighResult(*for_each_matrix(pairs, square(a)))
