"""The NumPy functions that scan, count and locate."""

import math

import numpy as np

from ....frontend.registry import replaces
from ...python.routines.compile_time import known
from ...scipy.routines.special import logsumexp
from .arrays import (
    as_positions,
    as_vector,
    by_rows,
    each_piece,
    function_and_method,
    laid_out_like,
    numpy_function,
)
from .kernels import kernel

_SHORT_LINE = 2048
_BLOCK = 32
"""The true elements of a block are counted in one byte."""


@numpy_function
def _count_nonzero(a, axis=None, *, keepdims=False):
    return np.sum(np.not_equal(a, 0), axis, keepdims=keepdims)


def trapezoids(y, x, dx, axis):
    """The area of each trapezoid, along the last axis."""
    y = np.moveaxis(np.asarray(y), axis, -1)
    widths = (
        dx if x is None else np.diff(x) if np.ndim(x) == 1 else np.diff(np.moveaxis(x, axis, -1))
    )
    return widths * (y[..., 1:] + y[..., :-1]) / 2.0


@replaces(np.trapezoid, "scipy.integrate.trapezoid")
def _trapezoid(y, x=None, dx=1.0, axis=-1):
    return np.sum(trapezoids(y, x, dx, axis), -1)


def _result_dtype(combine, a):
    widens = combine is np.add or combine is np.multiply
    return np.sum(a[:0]).dtype if widens else combine(a, a).dtype


def _scanned(combine, a, axis, dtype=None):
    source = np.ravel(a) if axis is None else np.asarray(a)
    source = np.asarray(source, _result_dtype(combine, source) if dtype is None else dtype)
    result, along = np.empty_like(source), 0 if axis is None else known(axis)
    # A derivative splits ties evenly, and sums widely, only in a total that a variable carries.
    may_tie = source.dtype.kind == "f" and (combine is np.minimum or combine is np.maximum)
    is_narrow_sum = source.dtype == np.float32 and combine is np.add
    is_last = along == -1 or along == source.ndim - 1
    if is_last or may_tie or (is_narrow_sum and source.shape[along] > _SHORT_LINE):
        _scan_each_line(combine, np.moveaxis(source, along, -1), np.moveaxis(result, along, -1))
    else:
        _scan_rows(combine, np.moveaxis(source, along, 0), np.moveaxis(result, along, 0))
    return result


def _scan_rows(combine, rows, totals):
    totals[:1] = rows[:1]
    for i in range(1, len(rows)):
        totals[i] = combine(totals[i - 1], rows[i])


def _scan_each_line(combine, lines, totals):
    if lines.ndim > 1:
        for k in range(len(lines)):
            _scan_each_line(combine, lines[k], totals[k])
    elif len(lines) > 0:
        total = totals[0] = lines[0]
        for i in range(1, len(lines)):
            total = totals[i] = combine(total, lines[i])


@function_and_method
def _cumsum(a, axis=None, dtype=None):
    return _scanned(np.add, a, axis, dtype)


@numpy_function
def _cumulative_sum(x, *, axis=None, include_initial=False):
    if axis is None and np.ndim(x) > 1:
        raise ValueError("cumulative_sum() of more than one dimension needs an axis")
    sums = np.cumsum(x, 0 if axis is None else axis)
    return np.insert(sums, 0, 0, axis) if known(include_initial) else sums


@function_and_method
def _cumprod(a, axis=None, dtype=None):
    return _scanned(np.multiply, a, axis, dtype)


def _reduced_between(combine, reduction, array, indices, axis):
    array = np.asarray(array)
    rows, starts = np.moveaxis(array, axis, 0), as_positions(as_vector(indices))
    if np.any((starts < 0) | (starts >= len(rows))):
        raise IndexError("an index is out of bounds in reduceat")
    result = np.empty((len(starts), *rows.shape[1:]), _result_dtype(combine, rows))
    for k, start in enumerate(starts):
        end = int(starts[k + 1]) if k + 1 < len(starts) else len(rows)
        result[k] = reduction(rows[start : max(end, int(start) + 1)], 0)
    return laid_out_like(by_rows(np.moveaxis(result, 0, axis)), array)


def _ufunc_methods(ufunc, reduction):
    replaces(ufunc.reduce)(lambda a, axis=0, **options: reduction(a, axis, **options))
    replaces(ufunc.accumulate)(lambda a, axis=0: _scanned(ufunc, a, axis))
    replaces(ufunc.reduceat)(
        lambda array, indices, axis=0: _reduced_between(ufunc, reduction, array, indices, axis)
    )


_OUTER_KEEPS_NUMBERS = np.add.outer(np.ones(1, np.float32), 1.0).dtype == np.float32
"""Older versions of NumPy make an array of a Python number, which then widens the other operand."""


def _outer_method(ufunc):
    @replaces(ufunc.outer)
    def _(a, b):
        if _OUTER_KEEPS_NUMBERS and (np.ndim(a) == 0 or np.ndim(b) == 0):
            return ufunc(a, b)
        return ufunc(np.reshape(np.asarray(a), np.shape(a) + (1,) * np.ndim(b)), np.asarray(b))


_ufunc_methods(np.add, np.sum)
_ufunc_methods(np.multiply, np.prod)
_ufunc_methods(np.minimum, np.min)
_ufunc_methods(np.maximum, np.max)
_ufunc_methods(np.logaddexp, logsumexp)
_ufunc_methods(np.logical_and, np.all)
_ufunc_methods(np.logical_or, np.any)
for _ufunc in (
    np.add, np.subtract, np.multiply, np.divide, np.power, np.minimum, np.maximum, np.logaddexp,
    np.hypot, np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal,
    np.logical_and, np.logical_or,
):  # fmt: skip
    _outer_method(_ufunc)


@numpy_function
def _flatnonzero(a):
    return _true_positions(np.ravel(a))


@kernel
def _true_positions(flat):
    """A block that is all false is skipped, and one that is all true is a vector loop."""
    trues = np.empty(len(flat) // _BLOCK, np.uint8)
    for block in range(len(trues)):
        trues[block] = _count_block(flat, block * _BLOCK)
    rest = len(trues) * _BLOCK
    found, count = np.empty(int(trues.sum()) + np.count_nonzero(flat[rest:]), int), 0
    for block in range(len(trues)):
        start, end = block * _BLOCK, count + int(trues[block])
        if trues[block] == _BLOCK:
            for i in range(_BLOCK):
                found[count + i] = start + i
        else:
            _list_trues(flat, start, found, count, end)
        count = end
    _list_trues(flat, rest, found, count, len(found))
    return found


def _count_block(flat, start):
    count = np.uint8(0)
    for i in range(_BLOCK):
        count += np.uint8(flat[start + i] != 0)
    return count


def _list_trues(flat, position, found, count, end):
    """Each position is written, and kept only if it is true, so that no branch is mispredicted."""
    while count < end:
        found[count] = position
        count += int(flat[position] != 0)
        position += 1


@function_and_method
def _nonzero(a):
    return unravelled(np.flatnonzero(a), np.shape(a))


@numpy_function
def _argwhere(a):
    return np.array(np.nonzero(a)).T


@numpy_function
def _unravel_index(indices, shape):
    flat, sizes = np.asarray(indices), each_piece(shape, int)
    if flat.dtype.kind not in "biu":
        raise TypeError("unravel_index() needs integers")
    if np.any((flat < 0) | (flat >= math.prod(sizes))):
        raise ValueError("an index is out of bounds for the shape")
    return unravelled(flat.astype(int), sizes)


@numpy_function
def _ravel_multi_index(multi_index, dims):
    flat = np.int64(0)
    for index, size in zip(multi_index, dims, strict=True):
        if np.any((index < 0) | (index >= size)):
            raise ValueError("invalid entry in coordinates array")
        flat = flat * size + index
    return flat


@numpy_function
def _trim_zeros(filt, trim="fb"):
    used, trim = np.flatnonzero(as_vector(filt)), trim.lower()
    if trim not in ("fb", "bf", "f", "b"):
        raise ValueError("trim must be 'f', 'b' or both")
    if len(used) == 0:
        return filt[:0]
    return filt[used[0] if "f" in trim else 0 : used[-1] + 1 if "b" in trim else len(filt)]


def unravelled(flat, shape):
    return (
        (flat,)
        if len(shape) == 1
        else (*unravelled(flat // shape[-1], shape[:-1]), flat % shape[-1])
    )


@numpy_function
def _bincount(x, weights=None, minlength=0):
    if np.any((x := as_positions(as_vector(x))) < 0) or minlength < 0:
        raise ValueError("bincount() needs numbers that are not negative")
    if weights is not None and len(weights) != len(x):
        raise ValueError("bincount() needs a weight for each number")
    counts = np.zeros(
        max(int(x.max()) + 1 if len(x) else 0, minlength), int if weights is None else float
    )
    np.add.at(counts, x, 1 if weights is None else weights)
    return counts
