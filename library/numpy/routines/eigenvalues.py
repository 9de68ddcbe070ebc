"""Eigenvalues and eigenvectors of real matrices that need not be symmetric.

The matrix is balanced, reflected to Hessenberg form, and swept by Francis's double shifts until it
is triangular but for a block per complex pair. These are the steps of LAPACK's `geev` up to size
75, so the eigenvalues come in NumPy's order.
"""

import math

import numpy as np
from numpy.linalg._linalg import EigResult

from ....frontend.markers import Unsupported
from ....frontend.registry import Trait, declare_trait, replaces
from ...python.routines.compile_time import refuse
from .kernels import (
    EPSILON,
    gaps_between,
    in_double,
    kernel,
    square,
    squared,
    stop_gradient,
    unit_of,
    with_slope,
)
from .orthogonal import is_on_axis, mirror_for, reflect, rotate, rotation, swap_rows

declare_trait(__name__, Trait.STORES_BY_ROWS)

_MOST_SWEEPS = 300
_STAYS_COMPLEX = np.lib.NumpyVersion(np.__version__) >= "2.5.0"
"""Before that release, the results are real if they all can be."""


@kernel
def _schur(a):
    """Make `a` nearly triangular in place. Give the basis as rows, and whether that succeeded."""
    rows = np.eye(len(a))
    first, last = _isolate(a, rows)
    _balance(a, rows, first, last)
    for k in range(first + 1, last):
        _clear(a, rows, a[k : last + 1, k - 1], k)
        a[k + 1 :, k - 1] = 0
    end, sweeps = last, 0
    while end > first and sweeps < _MOST_SWEEPS:
        top, sweeps = end, sweeps + 1
        while top > first and not _is_negligible(a, top):
            top -= 1
        if top > first:
            a[top, top - 1] = 0
        if top + 1 < end:
            _sweep(a, rows, top, end, sweeps)
            continue
        if top < end:
            _split_if_real(a, rows, top)
        end, sweeps = top - 1, 0
    return rows, end <= first


@kernel
def _isolate(a, rows):
    """Move aside each row or column that is zero off the diagonal. Give the ends of the rest."""
    first, last, i, is_done = 0, len(a) - 1, len(a) - 1, True
    while last > 0 and (i >= 0 or not is_done):
        if i < 0:
            i, is_done = last, True
        if np.count_nonzero(a[i, : last + 1]) == (a[i, i] != 0):
            _exchange(a, rows, i, last)
            last, is_done = last - 1, False
        i -= 1
    i, is_done = 0, True
    while first < last and (i <= last or not is_done):
        if i > last:
            i, is_done = first, True
        if np.count_nonzero(a[first : last + 1, i]) == (a[i, i] != 0):
            _exchange(a, rows, i, first)
            first, is_done = first + 1, False
        i += 1
    return first, last


@kernel
def _exchange(a, rows, i, k):
    swap_rows(a, i, k)
    swap_rows(a.T, i, k)
    swap_rows(rows, i, k)


@kernel
def _balance(a, rows, first, last):
    """Scale by powers of two, until each row is about as long as its column."""
    is_done = False
    while not is_done:
        is_done = True
        for i in range(first, last + 1):
            column = math.sqrt(np.sum(a[first : last + 1, i] ** 2))
            row, factor = math.sqrt(np.sum(a[i, first : last + 1] ** 2)), 1.0
            while 0 < 2 * column * factor < row / factor:
                factor *= 2
            while 0 < 2 * row / factor <= column * factor:
                factor /= 2
            if column * factor + row / factor < 0.95 * (column + row):
                is_done = False
                for j in range(len(a)):
                    a[i, j] /= factor
                    a[j, i] *= factor
                    rows[i, j] *= factor


@kernel
def _clear(a, rows, x, k):
    """Change the axes from `k` on, so that `x` lies along the first of them."""
    if not is_on_axis(x):
        v, scale = mirror_for(x)
        reflect(a[k : k + len(v)], v, scale)
        reflect(a.T[k : k + len(v)], v, scale)
        reflect(rows[k : k + len(v)], v, scale)


@kernel
def _is_negligible(a, k):
    """Ahues and Tisseur's test of the element left of the diagonal."""
    below, above, gap = abs(a[k, k - 1]), abs(a[k - 1, k]), abs(a[k - 1, k - 1] - a[k, k])
    scale = abs(a[k - 1, k - 1]) + abs(a[k, k])
    if scale == 0:
        scale = (abs(a[k - 1, k - 2]) if k > 1 else 0) + (abs(a[k + 1, k]) if k + 1 < len(a) else 0)
    is_small = below <= 2 * EPSILON * scale
    return bool(is_small and below * above <= 2 * EPSILON * abs(a[k, k]) * gap + 1e-290)


@kernel
def _sweep(a, rows, top, end, sweeps):
    centre, half_gap = (
        (a[end - 1, end - 1] + a[end, end]) / 2,
        (a[end - 1, end - 1] - a[end, end]) / 2,
    )
    spread = -(half_gap**2) - a[end, end - 1] * a[end - 1, end]
    if sweeps % 10 == 0:  # An arbitrary shift, to break a cycle.
        i, k = (end, end - 1) if sweeps % 20 == 0 else (top, top + 1)
        size = abs(a[k + 1, k]) + abs(a[k, k - 1])
        centre, spread = 0.75 * size + a[i, i], 0.4375 * size**2
    elif spread < 0:  # Both shifts are real, so take the nearer one twice.
        centre, spread = centre - math.copysign(math.sqrt(-spread), half_gap or 1.0), 0.0
    lead, below = a[top, top] - centre, a[top + 1, top]
    bulge = np.zeros(3)
    bulge[0] = below * a[top, top + 1] + lead**2 + spread
    bulge[1] = below * (lead + a[top + 1, top + 1] - centre)
    bulge[2] = below * a[top + 2, top + 1]
    _clear(a, rows, bulge, top)
    for k in range(top + 1, end):
        _clear(a, rows, a[k : min(k + 2, end) + 1, k - 1], k)
        a[k + 1 :, k - 1] = 0


@kernel
def _split_if_real(a, rows, k):
    half_gap = (a[k, k] - a[k + 1, k + 1]) / 2
    if (discriminant := half_gap**2 + a[k, k + 1] * a[k + 1, k]) >= 0:
        x = half_gap + math.copysign(math.sqrt(discriminant), half_gap)
        cosine, sine, length = rotation(x, a[k + 1, k]) if a[k, k + 1] != 0 else (0.0, 1.0, 1.0)
        sign = math.copysign(1.0, length)
        for each in (a, a.T, rows):
            rotate(each, k, sign * cosine, sign * sine)
        a[k + 1, k] = 0


@kernel
def _eigenvalues(t):
    w = np.diagonal(t).astype(complex)
    for k in range(len(t) - 1):
        if t[k + 1, k] != 0:
            half_gap = (t[k, k] - t[k + 1, k + 1]) / 2
            imag = math.sqrt(-(half_gap**2) - t[k, k + 1] * t[k + 1, k])
            w[k], w[k + 1] = complex(t[k, k] - half_gap, imag), complex(t[k, k] - half_gap, -imag)
    return w


@kernel
def _eigenvectors(t, rows, w):
    """By substitution in `t`. Each has length one, and a complex one's largest element is real."""
    vectors = np.zeros((len(w), len(w)), np.complex128)
    for k in range(len(w)):
        x, i = np.zeros(len(w), np.complex128), k - 1 if w[k].imag >= 0 else k - 2
        if w[k].imag == 0:
            x[k] = 1
        else:
            x[i + 1], x[i + 2] = t[i + 1, i + 2], w[k] - t[i + 1, i + 1]
        least = max(2 * EPSILON * abs(w[k]), 1e-100)
        while i >= 0:
            lower, pivot = -(t[i] @ x), t[i, i] - w[k]
            if w[i].imag == 0:
                x[i] = lower / (pivot if abs(pivot) > least else least)
            else:
                i -= 1
                upper, other = -(t[i] @ x), t[i, i] - w[k]
                det = other * pivot - t[i, i + 1] * t[i + 1, i]
                det = det if abs(det) > least**2 else least**2
                x[i] = (upper * pivot - t[i, i + 1] * lower) / det
                x[i + 1] = (other * lower - t[i + 1, i] * upper) / det
            x /= np.max(abs(x))
            i -= 1
        v = x @ rows
        largest = v[np.argmax(squared(v))] if w[k].imag != 0 else np.complex128(1)
        vectors[:, k] = v * (largest.conjugate() / (abs(largest) * np.linalg.norm(v)))
    return vectors


def _in_own_basis(v, da):
    return np.linalg.solve(v, da @ v)


def _values_slope(a, da, found):
    w, v = found
    overlaps = abs(np.conj(v.T) @ v) - np.eye(len(w))
    if np.any((overlaps > 1 - 1e-14) & (abs(w[:, None] - w) <= 1e-7 * np.max(abs(w), initial=0))):
        raise Unsupported("a repeated eigenvalue with one eigenvector has no derivative")
    return np.diagonal(_in_own_basis(with_slope(_vectors_slope, 1, a, found), da)).copy()


def _vectors_slope(a, da, found):
    w, v = with_slope(_values_slope, 0, a, found), with_slope(_vectors_slope, 1, a, found)
    dv, largest = (
        v @ (_in_own_basis(v, da) / gaps_between(w)),
        (np.argmax(squared(v), 0), np.arange(len(v))),
    )
    return dv - v * (np.sum((np.conj(v) * dv).real, 0) + 1j * dv[largest].imag / v[largest].real)


def _triangular(a):
    t = stop_gradient(a) / (unit := unit_of(a))
    rows, has_converged = _schur(t)
    if not has_converged:
        raise np.linalg.LinAlgError("Eigenvalues did not converge")
    return unit, t, rows


def _decomposed(matrix):
    if matrix.ndim > 2 or matrix.dtype.kind == "c" or matrix.dtype == np.float32:
        refuse("compiled code needs one matrix of float64 here; eigh takes any that is Hermitian")
    unit, t, rows = _triangular(a := in_double(matrix))
    w = _eigenvalues(t)
    return a, (w * unit, _eigenvectors(t, rows, w))


@replaces(np.linalg.eigvals)
def _eigvals(a):
    w = with_slope(_values_slope, 0, *_decomposed(square(a)))
    return w if _STAYS_COMPLEX else real_if_possible(w)


def real_if_possible(w):
    return w if np.any(w.imag) else w.real.copy()


def constant_eigenvalues(a):
    """They are complex, and have no derivative."""
    unit, t, _ = _triangular(a)
    return _eigenvalues(t) * unit


@replaces(np.linalg.eig)
def _eig(a):
    a, found = _decomposed(square(a))
    w, v = with_slope(_values_slope, 0, a, found), with_slope(_vectors_slope, 1, a, found)
    return EigResult(
        *((w, v) if _STAYS_COMPLEX or np.any(w.imag) else (w.real.copy(), v.real.copy()))
    )
