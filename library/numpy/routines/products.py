"""The products that are built from others."""

import numpy as np

from ....frontend.markers import Unsupported
from ....frontend.registry import replaces, replaces_method
from ...python.routines.compile_time import refuse
from .arrays import as_vector, each_piece, tabulate
from .kernels import kernel

_FEW_TERMS = 2048
"""A complex product with more is worth splitting for the real kernel."""
_SHORT_DEPTH = 4
"""To add this many outer products takes fewer passes over memory than to split and join."""


def complex_product(x, y):
    """Of two matrices whose inner sizes agree."""
    if len(x) * y.size <= _FEW_TERMS:
        return tabulate((len(x), y.shape[1]), lambda i, j: x[i] @ y[:, j])
    dtype = np.result_type(x, y)
    return _large_product(np.asarray(x, dtype), np.asarray(y, dtype))


@kernel
def _large_product(x, y):
    if 0 < len(y) <= _SHORT_DEPTH:
        total = x[:, 0, None] * y[0]
        for k in range(1, len(y)):
            total += x[:, k, None] * y[k]
        return total
    a, b, c, d = x.real.copy(), x.imag.copy(), y.real.copy(), y.imag.copy()
    real, imag = a @ c - b @ d, a @ d + b @ c
    return tabulate(real.shape, lambda i, j: complex(real[i, j], imag[i, j]), x.dtype)


@replaces(np.outer)
def _outer(a, b):
    return np.ravel(a)[:, None] * np.ravel(b)


replaces(np.linalg.outer)(lambda x1, x2: np.outer(as_vector(x1), as_vector(x2)))


@replaces(np.inner)
def _inner(a, b):
    return np.dot(a, np.swapaxes(np.asarray(b), -1, -2) if np.ndim(b) > 1 else b)


@replaces(np.linalg.multi_dot)
def _multi_dot(arrays):
    return _chained(*each_piece(arrays, np.asarray))


def _chained(first, *rest):
    return np.dot(first, _chained(*rest)) if rest else first


@replaces(np.vdot)
def _vdot(a, b):
    return np.ravel(a).conj() @ np.ravel(b)


@replaces(np.vecdot, np.linalg.vecdot)
def _vecdot(x1, x2, *, axis=-1):
    left, right = np.moveaxis(np.asarray(x1), axis, -1), np.moveaxis(np.asarray(x2), axis, -1)
    return (left.conj()[..., None, :] @ right[..., None])[..., 0, 0]


if hasattr(np, "matvec"):  # Since NumPy 2.2.
    replaces(np.matvec)(lambda x1, x2: (x1 @ x2[..., None])[..., 0])
    replaces(np.vecmat)(lambda x1, x2: (np.asarray(x1).conj()[..., None, :] @ x2)[..., 0, :])
replaces(np.matrix_transpose, np.linalg.matrix_transpose)(lambda x: np.asarray(x).mT)


@replaces(np.kron)
def _kron(a, b):
    a, b = np.asarray(a), np.asarray(b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    if a.ndim == 1 and b.ndim == 1:
        return np.outer(a, b).ravel()
    if a.ndim > 2 or b.ndim > 2:
        refuse("np.kron compiles only for vectors and matrices; use np.einsum and reshape")
    (rows, columns), (height, width) = np.atleast_2d(a).shape, np.atleast_2d(b).shape
    blocks = np.atleast_2d(a)[:, None, :, None] * np.atleast_2d(b)[None, :, None, :]
    return blocks.reshape(rows * height, columns * width)


@replaces(np.trace)
@replaces_method(np.ndarray, "trace")
def _trace(a, offset=0, axis1=0, axis2=1):
    return np.sum(np.diagonal(a, offset, axis1, axis2), -1)


@replaces(np.cross, np.linalg.cross)
def _cross(a, b, *, axis=-1):
    a, b = np.moveaxis(np.asarray(a), axis, 0), np.moveaxis(np.asarray(b), axis, 0)
    if len(a) != 3 or len(b) != 3:
        raise Unsupported("cross() needs vectors of three elements")
    (x, y, z), (u, v, w) = a, b
    return np.moveaxis(np.stack((y * w - z * v, z * u - x * w, x * v - y * u), -1), -1, axis)


@replaces(np.convolve)
def _convolve(a, v, mode="full"):
    a, v = as_vector(a), as_vector(v)
    if len(a) == 0 or len(v) == 0 or mode not in ("full", "same", "valid"):
        raise ValueError("convolve() needs items, and the mode 'full', 'same' or 'valid'")
    whole = _slid_along(a, v) if len(a) >= len(v) else _slid_along(v, a)
    if mode == "valid":
        return whole

    def element(k):
        """Where the two overlap in part. Padding with zeros would make NaN of an infinity."""
        first, last = max(k - len(v) + 1, 0), min(k, len(a) - 1)
        return a[first : last + 1] @ v[k - last : k - first + 1][::-1]

    edge, long = min(len(a), len(v)) - 1, max(len(a), len(v))
    before, after = (edge, edge) if mode == "full" else (edge - edge // 2, edge // 2)
    head = tabulate(before, lambda i: element(edge - before + i))
    return np.concatenate((head, whole, tabulate(after, lambda i: element(long + i))))


def _slid_along(signal, taps):
    dense = np.ascontiguousarray(signal, np.result_type(signal, taps))
    return np.lib.stride_tricks.sliding_window_view(dense, len(taps)) @ taps[::-1].copy()


@replaces(np.correlate)
def _correlate(a, v, mode="valid"):
    if len(a) < len(v):
        return np.convolve(np.asarray(a)[::-1], np.asarray(v).conj(), mode)[::-1]
    return np.convolve(a, np.asarray(v).conj()[::-1], mode)
