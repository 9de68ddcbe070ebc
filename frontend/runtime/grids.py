"""The NumPy functions that lay out matrices and grids."""

import itertools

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


def _dense_grid(key):
    """`np.mgrid[key]`."""
    if isinstance(key, slice):
        return _ticks(key)
    ticks = np.ix_(*(_ticks(each) for each in key))
    shape = tuple(each.size for each in ticks)
    return np.stack([np.broadcast_to(each, shape) for each in ticks])


def _ticks(span):
    start = 0 if span.start is None else span.start
    if isinstance(span.step, complex):
        return np.linspace(start, span.stop, int(abs(span.step)))
    return np.arange(start, span.stop, 1 if span.step is None else span.step)


@replaces(np.ndindex)
def _ndindex(first, *rest):
    sizes = first if isinstance(first, tuple) else (first, *rest)
    return itertools.product(*(range(size) for size in sizes))


@replaces(np.ndenumerate)
def _ndenumerate(arr):
    array = np.asarray(arr)
    return ((index, array[index]) for index in np.ndindex(array.shape))


@replaces(np.gradient)
def _gradient(f, *spacings, axis=None):
    f = np.asarray(f) * 1.0
    if axis is not None or f.ndim == 1:
        (spacing,) = spacings or (1.0,)
        return _differences(f, spacing, 0 if axis is None else axis)
    each = spacings if len(spacings) > 1 else (spacings or (1.0,)) * f.ndim
    return tuple(_differences(f, h, k) for k, h in zip(range(f.ndim), each, strict=True))


def _differences(f, spacing, axis):
    """Of second order inside, and of first at the ends. `spacing` is a step or the coordinates."""
    result = np.empty(f.shape, f.dtype)
    y, slopes = np.moveaxis(f, axis, -1), np.moveaxis(result, axis, -1)
    if y.shape[-1] < 2:
        raise ValueError("a numerical gradient needs at least two elements")
    h = np.full(y.shape[-1] - 1, spacing) if np.ndim(spacing) == 0 else np.diff(spacing)
    secants = np.diff(y) / h
    slopes[..., 0], slopes[..., -1] = secants[..., 0], secants[..., -1]
    slopes[..., 1:-1] = (h[1:] * secants[..., :-1] + h[:-1] * secants[..., 1:]) / (h[1:] + h[:-1])
    return result


@replaces(np.ediff1d)
def _ediff1d(ary):
    return np.diff(np.ravel(ary))


def _joined(key):
    """`np.r_[key]`."""
    return np.concatenate(_indexed_pieces(key))


def _as_columns(key):
    """`np.c_[key]`."""
    return np.column_stack(_indexed_pieces(key))


def _indexed_pieces(key):
    pieces = key if isinstance(key, tuple) else (key,)
    arrays = tuple(_ticks(each) if isinstance(each, slice) else each for each in pieces)
    dtype = np.result_type(*(np.asarray(a) if isinstance(a, list) else a for a in arrays))
    return tuple(np.atleast_1d(np.asarray(each, dtype)) for each in arrays)


SUBSCRIPTS = {type(np.mgrid): _dense_grid, type(np.r_): _joined, type(np.c_): _as_columns}


@replaces(np.select)
def _select(condlist, choicelist, default=0):
    conditions, choices = each_piece(condlist, np.asarray), each_piece(choicelist, lambda x: x)
    chosen = default
    for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
        chosen = np.where(condition, choice, chosen)
    return chosen
