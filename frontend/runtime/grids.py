"""The NumPy functions that lay out matrices and grids."""

import numpy as np

from ..library.registry import replaces
from .arrays import along, each_piece, tabulate
from .containers import known


@replaces(np.tri)
def _tri(N, M=None, k=0, dtype=float):
    return tabulate((N, N if M is None else M), lambda i, j: j - i <= k, dtype)


@replaces(np.diag_indices)
def _diag_indices(n, ndim=2):
    return (np.arange(n),) * known(ndim)


@replaces(np.diag_indices_from)
def _diag_indices_from(arr):
    if min(arr.shape) != max(arr.shape):
        raise ValueError("all dimensions of the array must be of equal length")
    return np.diag_indices(len(arr), arr.ndim)


@replaces(np.ix_)
def _ix(first, *rest):
    chosen = np.asarray(first)
    positions = np.flatnonzero(chosen) if chosen.dtype.kind == "b" else chosen
    column = positions.reshape((len(positions),) + (1,) * len(rest))
    return (column, *(later[None] for later in np.ix_(*rest))) if rest else (column,)


@replaces(np.block)
def _block(arrays):
    if not isinstance(arrays[0], list):
        return np.concatenate(each_piece(arrays, np.atleast_1d), -1)
    return np.concatenate(
        each_piece(arrays, lambda row: np.concatenate(each_piece(row, np.atleast_2d), -1)), -2
    )


@replaces(np.pad)
def _pad(array, pad_width, mode="constant", constant_values=0):
    padded = np.asarray(array)
    widths = np.broadcast_to(np.asarray(pad_width), (padded.ndim, 2))
    fillers = np.broadcast_to(np.asarray(constant_values), (padded.ndim, 2))
    if np.any(widths < 0):
        raise ValueError("the widths of a padding cannot be negative")
    return _pad_from(0, padded, widths, known(mode), fillers)


def _pad_from(axis, array, widths, mode, fillers):
    if axis == array.ndim:
        return array
    size, before, after = array.shape[axis], widths[axis, 0], widths[axis, 1]
    if mode == "constant":
        shape = (*array.shape[:axis], before + size + after, *array.shape[axis + 1 :])
        padded = np.empty(shape, array.dtype)
        along(padded, axis, slice(before))[...] = fillers[axis, 0]
        along(padded, axis, slice(before, before + size))[...] = array
        along(padded, axis, slice(before + size, None))[...] = fillers[axis, 1]
    else:
        padded = along(array, axis, _folded(np.arange(-before, size + after), size, mode))
    return _pad_from(axis + 1, padded, widths, mode, fillers)


def _folded(positions, size, mode):
    """The positions within `size` whose elements a padding repeats."""
    if size == 0 and len(positions) > 0:
        raise ValueError("an empty axis can be padded only with a constant")
    if mode == "edge":
        return np.clip(positions, 0, size - 1)
    if mode == "wrap":
        return positions % max(size, 1)
    if mode == "reflect":
        return size - 1 - abs(positions % max(2 * size - 2, 1) - (size - 1))
    if mode == "symmetric":
        return np.minimum(positions % (2 * size), (-1 - positions) % (2 * size))
    raise ValueError("compiled code pads by constant, edge, wrap, reflect and symmetric only")
