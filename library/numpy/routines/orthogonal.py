"""Reflections and rotations, with LAPACK's choices of sign, and the QR factorisation."""

import math

import numpy as np
from numpy.linalg._linalg import QRResult

from ....frontend.registry import replaces
from ...python.routines.compile_time import known, refuse
from .kernels import for_each_matrix, in_double, inexact, kernel, squared, unit_of


@kernel
def rotation(x, y):
    """The cosine and sine that turn `(x, y)` into `(length, 0)`, and that length."""
    length = math.sqrt(x * x + y * y)
    if length == 0:
        return 1.0, 0.0, 0.0
    length = -length if x < 0 else length
    return x / length, y / length, length


@kernel
def rotate(rows, i, cosine, sine):
    """Mix the rows `i` and `i + 1`."""
    for k in range(rows.shape[1]):
        x, y = rows[i, k], rows[i + 1, k]
        rows[i, k], rows[i + 1, k] = cosine * x + sine * y, cosine * y - sine * x


@kernel
def sort_rows(keys, rows, others):
    """Sort by selection, and move the rows of two matrices along with `keys`."""
    for i in range(len(keys)):
        k = i + int(np.argmin(keys[i:]))
        keys[i], keys[k] = keys[k], keys[i]
        swap_rows(rows, i, k)
        swap_rows(others, i, k)


@kernel
def swap_rows(rows, i, k):
    for j in range(rows.shape[1]):
        rows[i, j], rows[k, j] = rows[k, j], rows[i, j]


@kernel
def mirror_for(x):
    """The `v` and `scale` with which `reflect` turns `x` into a real multiple of the first axis."""
    v, length = x.copy(), math.copysign(math.sqrt(np.sum(squared(x))), x[0].real)
    if length == 0:
        return v, v[0]
    v[0] += length
    return v, 1 / (length * v[0])


@kernel
def reflect(rows, v, scale):
    """Multiply by `I - scale v v*` on the left."""
    shares = np.zeros(rows.shape[1], rows.dtype)
    for i in range(len(v)):
        for j in range(len(shares)):
            shares[j] += v[i].conjugate() * rows[i, j]
    for i in range(len(v)):
        for j in range(len(shares)):
            rows[i, j] -= scale * v[i] * shares[j]


@kernel
def is_on_axis(x):
    """Whether LAPACK would leave `x` as it is."""
    return bool(x[0].imag == 0 and not np.any(x[1:]))


def reflect_columns(columns, v, scale):
    """Multiply on the right by the inverse of what `reflect` multiplies by."""
    reflect(columns.T, np.conj(v), scale.conjugate())


@kernel
def factor_qr(r, count):
    """Make `r` triangular in place. Give the first `count` columns of Q."""
    steps = min(r.shape[0], r.shape[1])
    mirrors, scales = np.zeros((steps, len(r)), r.dtype), np.zeros(steps, r.dtype)
    q = np.eye(len(r), count, dtype=r.dtype)
    for k in range(steps):
        # Reflecting and then flipping the sign back keeps the derivative.
        flips = is_on_axis(r[k:, k]) and bool(r[k, k] != 0)
        v, scales[k] = mirror_for(r[k:, k])
        reflect(r[k:, k:], v, scales[k])
        mirrors[k, k:], r[k, k], r[k + 1 :, k] = v, r[k, k].real, 0
        if flips:
            r[k], q[k, k] = -r[k], -1
    for k in range(steps - 1, -1, -1):
        reflect(q[k:, k:], mirrors[k, k:].copy(), scales[k].conjugate())
    return q


@replaces(np.linalg.qr)
def _qr(a, mode="reduced"):
    if known(mode) not in ("reduced", "complete", "r"):
        refuse("compiled code has the modes 'reduced', 'complete' and 'r'")

    def factors(matrix):
        unit, count = unit_of(matrix), len(matrix) if mode == "complete" else min(matrix.shape)
        r = in_double(matrix) / unit
        q = factor_qr(r, count)
        return q.astype(inexact(matrix)), (r[:count] * unit).astype(inexact(matrix))

    q, r = for_each_matrix(factors, np.asarray(a))
    return r if known(mode) == "r" else QRResult(q, r)
