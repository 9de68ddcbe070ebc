"""The products that are built from others."""

import numpy as np

from ..library.registry import replaces, replaces_method
from .arrays import each_piece, tabulate


@replaces(np.outer)
def _outer(a, b):
    return np.ravel(a)[:, None] * np.ravel(b)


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
    return np.conj(np.ravel(a)) @ np.ravel(b)


@replaces(np.kron)
def _kron(a, b):
    if a.ndim == 1 and b.ndim == 1:
        return np.outer(a, b).ravel()
    (rows, columns), (height, width) = np.atleast_2d(a).shape, np.atleast_2d(b).shape
    blocks = np.atleast_2d(a)[:, None, :, None] * np.atleast_2d(b)[None, :, None, :]
    return blocks.reshape(rows * height, columns * width)


@replaces(np.trace)
@replaces_method(np.ndarray, "trace")
def _trace(a, offset=0, axis1=0, axis2=1):
    return np.sum(np.diagonal(a, offset, axis1, axis2), -1)


@replaces(np.cross)
def _cross(a, b):
    a, b = np.asarray(a), np.asarray(b)
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ValueError("cross() needs vectors of three elements")
    (x, y, z), (u, v, w) = np.moveaxis(a, -1, 0), np.moveaxis(b, -1, 0)
    return np.stack((y * w - z * v, z * u - x * w, x * v - y * u), -1)


@replaces(np.convolve)
def _convolve(a, v, mode="full"):
    a, v = np.asarray(a), np.asarray(v)
    short, long = min(len(a), len(v)), max(len(a), len(v))
    skipped = 0 if mode == "full" else (short - 1) // 2 if mode == "same" else short - 1
    count = long + short - 1 if mode == "full" else long if mode == "same" else long - short + 1

    def element(k):
        first, last = max(k - len(v) + 1, 0), min(k, len(a) - 1)
        return a[first : last + 1] @ v[k - last : k - first + 1][::-1]

    return tabulate(count, lambda i: element(i + skipped))


@replaces(np.correlate)
def _correlate(a, v, mode="valid"):
    if len(a) < len(v):
        return np.convolve(np.asarray(a)[::-1], np.conj(v), mode)[::-1]
    return np.convolve(a, np.conj(v)[::-1], mode)
