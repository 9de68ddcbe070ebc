"""The NumPy functions that sort, search and treat arrays as sets."""

import math

import numpy as np

from ....frontend.registry import replaces_method
from ...python.routines.compile_time import known
from ...python.routines.iterables import first_where, sorting_order
from .arrays import (
    as_vector,
    by_rows,
    fill_in_python,
    function_and_method,
    laid_out_like,
    numpy_function,
    tabulate,
)
from .kernels import rule
from .ufuncs import at_each

_FEW = 128
"""Up to this many elements, the merge sort of `sorted` is done before NumPy's could be called."""


def _is_before(x, y):
    """NumPy's order, in which NaN comes last."""
    return x < y or (y != y and x == x)


def _for_each_line(function, a, axis, dtype):
    rows = np.moveaxis(a, axis, -1)
    if rows.ndim == 1:
        return function(rows)
    result = np.empty(a.shape, dtype)
    for into, each in zip(np.moveaxis(result, axis, -1), rows, strict=True):
        into[...] = _for_each_line(function, each, -1, dtype)
    return result


def _lines(a, axis):
    return (np.ravel(a), 0) if axis is None else (np.asarray(a), axis)


def _stable_order(a, axis):
    return _for_each_line(lambda row: sorting_order(row, _is_before), a, axis, int)


def _order_by_numpy(name, a, *options):
    order = np.empty(a.shape, int)
    fill_in_python(name, order, a, *options)
    return order


@function_and_method
def _argsort(a, axis=-1, kind=None, *, stable=None):
    a, axis = _lines(a, axis)
    if a.size <= _FEW:
        return _stable_order(a, axis)
    is_stable = bool(stable) or (kind is not None and kind[0] in "smSM")
    return _order_by_numpy("argsort", a, int(axis), a.dtype.kind == "u", is_stable)


@numpy_function
def _sort(a, axis=-1, kind=None, *, stable=None):
    a, axis = _lines(a, axis)
    return laid_out_like(sorted_at(a, axis, lambda: np.zeros(0, int)), a)


def sorted_at(a, axis, find_ranks):
    """`np.sort`, of which only some ranks may be read. If none are given, all may."""
    if a.size <= _FEW:
        return _for_each_line(lambda row: row[_stable_order(row, 0)], a, axis, a.dtype)
    return rule(jvp=_sorted_jvp, vjp=_sorted_vjp)(_sorted)(a, axis % a.ndim, find_ranks())


def _sorted(a, axis, ranks):
    ordered = a.copy()
    fill_in_python("sort", ordered, ranks, axis, a.dtype.kind == "u")
    return ordered


def _places(a, axis):
    """Where each element of the sorted array lies in the flattened `a`. Ties keep their order."""
    order = _order_by_numpy("argsort", a, axis, False, True)
    step = math.prod(size if k > axis else 1 for k, size in enumerate(a.shape))
    here = np.arange(a.size).reshape(a.shape)
    return order if a.ndim == 1 else here + (order - here // step % a.shape[axis]) * step


def _sorted_jvp(a, axis, _ranks, da):
    places = _places(a, axis)
    return np.ravel(a)[places], np.ravel(da)[places]


def _sorted_vjp(a, axis, _ranks, seed):
    da = np.zeros(a.size, seed.dtype)
    da[_places(a, axis)] = seed
    return da.reshape(a.shape)


@numpy_function
def _partition(a, kth, axis=-1):
    """NumPy leaves the order on each side of `kth` open."""
    a, axis = _lines(a, axis)
    return laid_out_like(np.take_along_axis(a, np.argpartition(a, kth, axis), axis), a)


@function_and_method
def _argpartition(a, kth, axis=-1):
    a, axis = _lines(a, axis)
    kth, size = np.atleast_1d(kth).astype(int), a.shape[known(axis)]
    if np.any((kth < -size) | (kth >= size)):
        raise ValueError("kth is out of bounds")
    if a.size <= _FEW:
        return _stable_order(a, axis)
    return _order_by_numpy("argpartition", a, kth, int(axis), a.dtype.kind == "u")


@numpy_function
def _lexsort(keys):
    order = np.arange(len(keys[0]))
    for key in keys:
        order = order[np.argsort(as_vector(key)[order], stable=True)]
    return order


@replaces_method(np.ndarray, "sort")
def _sort_in_place(a, axis=-1, kind=None, *, stable=None):
    a[...] = np.sort(a, axis)


@function_and_method
def _searchsorted(a, v, side="left"):
    if side not in ("left", "right"):
        raise ValueError("side must be 'left' or 'right'")
    a = as_vector(a)

    def place(x):
        return first_where(
            lambda i: _is_before(x, a[i]) if side == "right" else not _is_before(a[i], x), 0, len(a)
        )

    return by_rows(at_each(place, np.asarray(v)))


@numpy_function
def _digitize(x, bins, right=False):
    if np.asarray(x).dtype.kind == "c":
        raise TypeError("x may not be complex")
    bins = as_vector(bins)
    if np.any(bins[:-1] < bins[1:]) and np.any(bins[:-1] > bins[1:]):
        raise ValueError("the bins must only increase or only decrease")
    if len(bins) > 1 and bins[0] > bins[-1]:
        return len(bins) - np.searchsorted(bins[::-1], x, "left" if right else "right")
    return np.searchsorted(bins, x, "left" if right else "right")


@numpy_function
def _unique(ar, return_index=False, return_inverse=False, return_counts=False):
    flat = np.ravel(ar)
    ordered = np.sort(flat)
    is_new = tabulate(len(flat), lambda i: i == 0 or _is_before(ordered[i - 1], ordered[i]))
    values, extras = ordered[is_new], ()
    if known(return_index):
        extras = (np.argsort(flat, stable=True)[is_new],)
    if known(return_inverse):
        extras = (*extras, np.searchsorted(values, ar))
    if known(return_counts):
        extras = (*extras, np.diff(np.flatnonzero(is_new), append=len(flat)))
    return (values, *extras) if len(extras) > 0 else values


@numpy_function
def _isin(element, test_elements, *, invert=False):
    ordered = np.sort(np.ravel(test_elements))

    def is_present(x):
        place = first_where(lambda i: not _is_before(ordered[i], x), 0, len(ordered))
        return place < len(ordered) and bool(ordered[place] == x)

    return by_rows(at_each(is_present, np.asarray(element)) != invert)


@numpy_function
def _setdiff1d(ar1, ar2):
    values = np.unique(ar1)
    return values[~np.isin(values, ar2)]


@numpy_function
def _union1d(ar1, ar2):
    return np.unique(np.concatenate((ar1, ar2), None))


@numpy_function
def _intersect1d(ar1, ar2):
    values = np.union1d(ar1, ar2)
    return values[np.isin(values, ar1) & np.isin(values, ar2)]
