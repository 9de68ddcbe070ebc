"""The NumPy functions that lay out matrices and grids."""

import itertools
from numbers import Integral

import numpy as np

from ....frontend.markers import Unsupported
from ....frontend.registry import replaces
from ...python.routines.compile_time import known, refuse
from .arrays import (
    all_axes,
    along,
    as_positions,
    by_columns_if,
    by_rows,
    each_piece,
    function_and_method,
    has_widest_dtype,
    open_grid,
    run_along,
    tabulate,
)
from .kernels import as_floats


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
def _ix(*args):
    chosen = tuple(np.asarray(each) for each in args)
    return open_grid(*(np.flatnonzero(each) if each.dtype.kind == "b" else each for each in chosen))


@replaces(np.broadcast_arrays)
def _broadcast_arrays(*args):
    shape = _common_shape(*args)
    return tuple(np.broadcast_to(each, shape) for each in args)


def _common_shape(first, *rest):
    return np.shape(np.where(np.zeros(_common_shape(*rest), bool), first, 0) if rest else first)


@replaces(np.indices)
def _indices(dimensions, dtype=int):
    return np.stack(np.meshgrid(*(np.arange(n, dtype=dtype) for n in dimensions), indexing="ij"))


@replaces(np.take_along_axis)
def _take_along_axis(arr, indices, axis=-1):
    return np.ravel(arr)[indices] if axis is None else arr[_key_along(arr, indices, axis)]


@replaces(np.put_along_axis)
def _put_along_axis(arr, indices, values, axis):
    arr[_key_along(arr, indices, axis)] = values


@function_and_method
def _put(a, ind, v):
    if np.size(v) > 0:
        positions = np.arange(a.size)[as_positions(np.ravel(ind))]
        a[np.unravel_index(positions, a.shape)] = np.resize(np.asarray(v, a.dtype), len(positions))


def flat_index(a, position):
    if not -a.size <= position < a.size:
        raise IndexError(f"index {position} is out of bounds for size {a.size}")
    return np.unravel_index(int(position) % a.size, a.shape)


def put_flat(a, key, values):
    """`a.flat[key] = values`, which repeats or cuts the values to fit."""
    if isinstance(key, Integral):
        a[flat_index(a, key)] = values
    else:
        np.put(a, np.arange(a.size)[key], values)


@replaces(np.putmask)
def _putmask(a, mask, values):
    if np.size(mask) != a.size:
        raise ValueError("the mask must have the array's size")
    if np.size(values) > 0:
        repeated = np.resize(np.asarray(values, a.dtype), a.shape)
        a[...] = np.where(np.reshape(mask, a.shape), repeated, a)


@replaces(np.extract)
def _extract(condition, arr):
    return np.ravel(arr)[np.flatnonzero(condition)]


@replaces(np.compress)
def _compress(condition, a, axis=None):
    return np.take(np.asarray(a), np.flatnonzero(condition), axis)


@replaces(np.choose)
def _choose(a, choices):
    options = each_piece(choices, lambda x: x)
    if np.any((np.asarray(a) < 0) | (np.asarray(a) >= len(options))):
        raise ValueError("invalid entry in choice array")
    chosen = options[0]
    for k, option in enumerate(options):
        chosen = np.where(np.equal(a, k), option, chosen)
    return by_rows(chosen)


@replaces(np.piecewise)
def _piecewise(x, condlist, funclist):
    if not isinstance(condlist, list | tuple) and np.ndim(condlist) == 1 == np.ndim(x):
        return np.piecewise(x, (condlist,), funclist)
    if np.ndim(x) == 0:
        return np.piecewise(np.atleast_1d(x), each_piece(condlist, np.atleast_1d), funclist)[0]
    x, conditions = np.asarray(x), each_piece(condlist, np.asarray)
    functions, result = each_piece(funclist, lambda f: f), np.zeros_like(x)
    if len(functions) == len(conditions) + 1:
        conditions = (*conditions, ~np.any(np.array(conditions), 0))
    for condition, function in zip(conditions, functions, strict=True):
        if np.any(condition):
            result[condition] = function(x[condition]) if callable(function) else function
    return result


def _key_along(arr, indices, axis):
    if indices.ndim != arr.ndim or indices.dtype.kind == "b":
        raise ValueError("the indices must be integers, in as many dimensions as the array has")
    lines = open_grid(*(np.arange(size) for size in arr.shape))
    position = known(axis) % arr.ndim
    return (*lines[:position], indices, *lines[position + 1 :])


@replaces(np.rot90)
def _rot90(m, k=1):
    for _ in range(k % 4):
        m = np.swapaxes(np.flip(m, 1), 0, 1)
    return m


@replaces(np.diagflat)
def _diagflat(v, k=0):
    return np.diag(np.ravel(v), k)


@replaces(np.fromfunction)
def _fromfunction(function, shape, *, dtype=float):
    return function(*np.meshgrid(*(np.arange(n, dtype=dtype) for n in shape), indexing="ij"))


@replaces(np.apply_along_axis)
def _apply_along_axis(func1d, axis, arr, *args):
    return _applied_along(func1d, axis, arr, args, True)


def _applied_along(func1d, axis, arr, args, is_first):
    rows = np.moveaxis(np.asarray(arr), axis, -1)
    if rows.ndim == 1:
        result = func1d(rows, *args)
        if is_first and not has_widest_dtype(result):
            raise Unsupported(
                "NumPy would cut later results to the first one's dtype; return floats"
            )
        return np.array(result)
    if len(rows) == 0:
        raise ValueError("np.apply_along_axis needs at least one line to apply the function to")
    results = np.array(
        [_applied_along(func1d, -1, row, args, is_first and i == 0) for i, row in enumerate(rows)]
    )
    if results.ndim > rows.ndim:
        refuse("np.apply_along_axis needs a function that gives a number or a vector")
    return results if results.ndim < rows.ndim else np.moveaxis(results, -1, axis)


@replaces(np.copyto)
def _copyto(dst, src, *, where=True):
    if dst.dtype.kind in "biu" and np.asarray(src).dtype.kind in "fc":
        raise TypeError("np.copyto cannot cast floats to integers; use astype")
    source = np.asarray(src, dst.dtype)
    dst[...] = source if where is True else np.where(where, source, dst)


@replaces(np.fliplr)
def _fliplr(m):
    return np.flip(m, 1)


@replaces(np.flipud)
def _flipud(m):
    return np.flip(m, 0)


@replaces(np.dstack)
def _dstack(tup):
    return np.concatenate(each_piece(tup, np.atleast_3d), 2)


@replaces(np.hsplit)
def _hsplit(ary, indices_or_sections):
    return np.split(ary, indices_or_sections, 1 if ary.ndim > 1 else 0)


@replaces(np.vsplit)
def _vsplit(ary, indices_or_sections):
    if ary.ndim < 2:
        raise ValueError("vsplit() needs at least two dimensions")
    return np.split(ary, indices_or_sections)


@replaces(np.array_split)
def _array_split(ary, indices_or_sections, axis=0):
    if np.ndim(indices_or_sections) > 0:
        return np.split(ary, indices_or_sections, axis)
    if indices_or_sections <= 0:
        raise ValueError("the number of sections must be larger than 0")
    width, spare = divmod(ary.shape[known(axis)], indices_or_sections)
    return np.split(ary, [k * width + min(k, spare) for k in range(1, indices_or_sections)], axis)


@replaces(np.delete)
def _delete(arr, obj, axis=None):
    if axis is None:
        return np.delete(np.ravel(arr), obj, 0)
    is_kept = np.ones(np.shape(arr)[known(axis)], bool)
    is_kept[obj,] = False
    arr = np.asarray(arr)
    kept = along(arr, axis, is_kept)
    return by_columns_if(by_rows(kept), arr) if isinstance(obj, Integral | slice) else kept


@replaces(np.insert)
def _insert(arr, obj, values, axis=None):
    if axis is None:
        return np.insert(np.ravel(arr), obj, values, 0)
    if not isinstance(obj, int | np.integer):
        refuse("np.insert at several places cannot be compiled; use np.concatenate")
    arr = np.asarray(arr)
    rows, values = np.moveaxis(arr, axis, 0), np.asarray(values, arr.dtype)
    if not -len(rows) <= obj <= len(rows):
        raise IndexError(f"index {obj} is out of bounds for an axis of size {len(rows)}")
    new = np.reshape(values, (1,) * (rows.ndim - np.ndim(values)) + np.shape(values))
    new = np.broadcast_to(new, (len(new), *rows.shape[1:]))
    joined = np.moveaxis(np.concatenate((rows[:obj], new, rows[obj:])), 0, axis)
    return by_columns_if(by_rows(joined), arr)


@replaces(np.block)
def _block(arrays):
    return _assembled(arrays, _list_depth(arrays))


def _list_depth(blocks):
    return 1 + _list_depth(blocks[0]) if isinstance(blocks, list) else 0


def _assembled(blocks, rank):
    if not isinstance(blocks, list):
        return np.reshape(blocks, (1,) * max(rank - np.ndim(blocks), 0) + np.shape(blocks))
    pieces = each_piece(blocks, lambda each: _assembled(each, rank))
    return np.concatenate(pieces, -_list_depth(blocks))


@replaces(np.pad)
def _pad(array, pad_width, mode="constant", constant_values=0):
    padded = np.asarray(array)
    widths = np.broadcast_to(np.asarray(pad_width), (padded.ndim, 2))
    fillers = np.broadcast_to(np.asarray(constant_values), (padded.ndim, 2))
    if np.any(widths < 0):
        raise ValueError("the widths of a padding cannot be negative")
    if known(mode) == "constant" and np.ndim(constant_values) == 0 and padded.ndim > 0:
        return by_columns_if(_framed(padded, widths, fillers[0, 0]), padded)
    result = _pad_from(0, padded, widths, known(mode), fillers)
    return by_columns_if(result if known(mode) == "constant" else by_rows(result), padded)


def _framed(array, widths, filler):
    """`array` in the middle of one new array, where a pass over each axis would make several."""
    framed = np.empty(_padded_shape(0, array, widths), array.dtype)
    framed[...] = filler
    _interior(0, framed, array, widths)[...] = array
    return framed


def _padded_shape(axis, array, widths):
    if axis == array.ndim:
        return ()
    size = widths[axis, 0] + array.shape[axis] + widths[axis, 1]
    return (size, *_padded_shape(axis + 1, array, widths))


def _interior(axis, framed, array, widths):
    if axis == array.ndim:
        return framed
    inner = run_along(framed, axis, widths[axis, 0], array.shape[axis])
    return _interior(axis + 1, inner, array, widths)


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
    return refuse("compiled code pads by constant, edge, wrap, reflect and symmetric only")


def _dense_grid(key):
    """`np.mgrid[key]`."""
    if isinstance(key, slice):
        return _ticks(key)
    return np.stack(np.broadcast_arrays(*_sparse_grid(key)))


def _sparse_grid(key):
    """`np.ogrid[key]`."""
    if isinstance(key, slice):
        return _ticks(key)
    lines = tuple(_ticks(each) for each in key)
    return open_grid(*(each.astype(np.result_type(*lines)) for each in lines))


def _ticks(span):
    start = 0 if span.start is None else span.start
    if isinstance(span.step, complex):
        return np.linspace(start, span.stop, int(abs(span.step)))
    return np.arange(start, span.stop, 1 if span.step is None else span.step)


@replaces(np.ndindex)
def _ndindex(first, *rest):
    sizes = first if isinstance(first, tuple) else (first, *rest)
    return itertools.product(*tuple(range(size) for size in sizes))


@replaces(np.ndenumerate)
def _ndenumerate(arr):
    array = np.asarray(arr)
    return ((index, array[index]) for index in np.ndindex(array.shape))


@replaces(np.gradient)
def _gradient(f, *spacings, axis=None, edge_order=1):
    if np.asarray(f).dtype.kind == "b":
        raise TypeError("bools cannot be subtracted; convert them with astype(float)")
    f = np.asarray(f) * 1.0
    axes = all_axes(f) if axis is None else axis if isinstance(axis, tuple) else (axis,)
    each = spacings if len(spacings) > 1 else (spacings or (1.0,)) * len(axes)
    slopes = tuple(_differences(f, h, k, edge_order) for k, h in zip(axes, each, strict=True))
    return slopes[0] if len(axes) == 1 else slopes


def _differences(f, spacing, axis, edge_order):
    """`np.gradient` on one axis, of second order inside. `spacing` is a step or coordinates."""
    result = np.empty_like(f)
    y, slopes = np.moveaxis(f, axis, -1), np.moveaxis(result, axis, -1)
    if y.shape[-1] <= edge_order or edge_order > 2:
        raise ValueError("a numerical gradient needs more elements than edge_order, 1 or 2")
    h = np.full(y.shape[-1] - 1, spacing) if np.ndim(spacing) == 0 else np.diff(as_floats(spacing))
    secants = np.diff(y) / h
    slopes[..., 0], slopes[..., -1] = secants[..., 0], secants[..., -1]
    if np.ndim(spacing) == 0:  # A NaN in the middle must not be read.
        slopes[..., 1:-1] = (y[..., 2:] - y[..., :-2]) / (2 * h[0])
    else:
        before, after = secants[..., :-1], secants[..., 1:]
        slopes[..., 1:-1] = (h[1:] * before + h[:-1] * after) / (h[1:] + h[:-1])
    if edge_order == 2:
        slopes[..., 0] = 2 * secants[..., 0] - slopes[..., 1]
        slopes[..., -1] = 2 * secants[..., -1] - slopes[..., -2]
    return result


@replaces(np.ediff1d)
def _ediff1d(ary):
    return np.diff(np.ravel(ary))


def _joined(key):
    """`np.r_[key]`."""
    return np.concatenate(_indexed_pieces(key))


def _as_columns(key):
    """`np.c_[key]`."""
    return np.concatenate(tuple(a[:, None] if a.ndim < 2 else a for a in _indexed_pieces(key)), -1)


def _indexed_pieces(key):
    pieces = key if isinstance(key, tuple) else (key,)
    arrays = tuple(_ticks(each) if isinstance(each, slice) else each for each in pieces)
    dtype = np.result_type(*(np.asarray(a) if isinstance(a, list) else a for a in arrays))
    return tuple(np.atleast_1d(np.asarray(each, dtype)) for each in arrays)


def _as_key(key):
    """`np.s_[key]`."""
    return key


SUBSCRIPTS = {
    id(np.s_): _as_key,
    id(np.mgrid): _dense_grid,
    id(np.ogrid): _sparse_grid,
    id(np.r_): _joined,
    id(np.c_): _as_columns,
}


@replaces(np.select)
def _select(condlist, choicelist, default=0):
    conditions, choices = each_piece(condlist, np.asarray), each_piece(choicelist, lambda x: x)
    chosen = default
    for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
        chosen = np.where(condition, choice, chosen)
    return by_rows(chosen)


@replaces(np.broadcast_shapes)
def _broadcast_shapes(*args):
    return _common_shape(*(np.broadcast_to(False, shape) for shape in args))
