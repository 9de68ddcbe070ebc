"""`numpy.linalg`, and the products that are built from others."""

import math
from typing import NamedTuple

import numpy as np

from ..library.registry import replaces, replaces_method
from .arrays import each_piece, tabulate
from .containers import known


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


@replaces(np.linalg.norm)
def _norm(x, ord=None, axis=None, keepdims=False):
    x = np.asarray(x) * 1.0 if np.asarray(x).dtype.kind in "biu" else np.asarray(x)
    if ord is None or ord == "fro" or (ord == 2 and _is_vector_norm(x, axis)):
        squares = np.sum(
            (x * np.conj(x)).real if x.dtype.kind == "c" else x * x, axis, keepdims=keepdims
        )
        return np.where(squares == 0, 0, np.sqrt(squares))  # The slope at zero is zero.
    if not _is_vector_norm(x, axis):
        rows, columns = (0, 1) if axis is None else axis
        norms = _matrix_norm(np.moveaxis(x, (rows, columns), (-2, -1)), ord)
        return np.expand_dims(norms, (rows, columns)) if known(keepdims) else norms
    if abs(ord) == math.inf:
        return (
            np.max(abs(x), axis, keepdims=keepdims)
            if ord > 0
            else np.min(abs(x), axis, keepdims=keepdims)
        )
    if ord == 0:
        return np.sum(x != 0, axis, abs(x).dtype, keepdims=keepdims)
    return np.sum(abs(x) ** ord, axis, keepdims=keepdims) ** (1 / ord)


def _matrix_norm(x, ord):
    if isinstance(ord, str):
        if ord != "nuc":
            raise ValueError("Invalid norm order for matrices.")
        return np.sum(np.linalg.svdvals(x), -1)
    if ord == 2 or ord == -2:
        sizes = np.linalg.svdvals(x)
    elif ord == 1 or ord == -1:
        sizes = np.sum(abs(x), -2)
    elif ord == math.inf or ord == -math.inf:
        sizes = np.sum(abs(x), -1)
    else:
        raise ValueError("Invalid norm order for matrices.")
    return np.max(sizes, -1) if ord > 0 else np.min(sizes, -1)


def _is_vector_norm(x, axis):
    return x.ndim == 1 or isinstance(axis, int)


def _square_copy(a, *others):
    """A copy to work in, with the precision of the result."""
    if a.shape[0] != a.shape[1]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    return a.astype(np.result_type(a, 1.0, *others))


def _factor(lu):
    """Gaussian elimination in place, with partial pivoting. Give the rows' order and its sign."""
    size = len(lu)
    order, sign = np.arange(size), 1
    for k in range(size):
        pivot = k + np.argmax(np.abs(lu[k:, k]))
        if pivot != k:
            order[k], order[pivot], sign = order[pivot], order[k], -sign
            for j in range(size):
                lu[k, j], lu[pivot, j] = lu[pivot, j], lu[k, j]
        if lu[k, k] != 0:
            for i in range(k + 1, size):
                factor = lu[i, k] = lu[i, k] / lu[k, k]
                for j in range(k + 1, size):
                    lu[i, j] -= factor * lu[k, j]
    return order, sign


@replaces(np.linalg.solve)
def _solve(a, b):
    a, b = np.asarray(a), np.asarray(b)
    if a.ndim > 2:
        return np.array(
            [np.linalg.solve(a[i], b[i] if b.ndim == a.ndim else b) for i in range(len(a))]
        )
    lu = _square_copy(a, b)
    if len(b) != len(a):
        raise ValueError(f"solve: a matrix of size {len(a)} cannot meet {len(b)} rows")
    order, _ = _factor(lu)
    if np.any(np.diagonal(lu) == 0):
        raise np.linalg.LinAlgError("Singular matrix")
    x = b[order].astype(lu.dtype)
    for i in range(len(x)):
        x[i] = x[i] - lu[i, :i] @ x[:i]
    for i in reversed(range(len(x))):
        x[i] = (x[i] - lu[i, i + 1 :] @ x[i + 1 :]) / lu[i, i]
    return x


@replaces(np.linalg.inv)
def _inv(a):
    a = np.asarray(a)
    return np.linalg.solve(a, np.eye(a.shape[-1], dtype=a.dtype))


@replaces(np.linalg.det)
def _det(a):
    if np.ndim(a) > 2:
        return np.array([np.linalg.det(each) for each in a])
    lu = _square_copy(np.asarray(a))
    _, sign = _factor(lu)
    return sign * np.prod(np.diagonal(lu))


class SlogdetResult(NamedTuple):
    sign: np.generic | np.ndarray
    logabsdet: np.generic | np.ndarray


@replaces(np.linalg.slogdet)
def _slogdet(a):
    if np.ndim(a) > 2:
        each = [np.linalg.slogdet(matrix) for matrix in a]
        return SlogdetResult(np.array([s for s, _ in each]), np.array([log for _, log in each]))
    lu = _square_copy(np.asarray(a))
    _, sign = _factor(lu)
    return SlogdetResult(
        sign * np.prod(np.sign(np.diagonal(lu))), np.sum(np.log(np.abs(np.diagonal(lu))))
    )


@replaces(np.linalg.cholesky)
def _cholesky(a):
    if np.ndim(a) > 2:
        return np.array([np.linalg.cholesky(each) for each in a])
    lower = np.tril(_square_copy(np.asarray(a)))
    for j in range(len(lower)):
        square = (lower[j, j] - lower[j, :j] @ np.conj(lower[j, :j])).real
        if square <= 0:
            raise np.linalg.LinAlgError("Matrix is not positive definite")
        root = lower[j, j] = np.sqrt(square)
        for i in range(j + 1, len(lower)):
            lower[i, j] = (lower[i, j] - lower[i, :j] @ np.conj(lower[j, :j])) / root
    return lower


@replaces(np.linalg.matrix_power)
def _matrix_power(a, n):
    if a.dtype.kind in "fc":
        factor = np.linalg.inv(a) if n < 0 else a
    elif n < 0:
        raise ValueError("compiled code needs a matrix of floats for a negative power")
    else:
        factor = a
    result = np.broadcast_to(np.eye(a.shape[-1], dtype=a.dtype), a.shape).copy()
    for _ in range(abs(n)):
        result = result @ factor
    return result
