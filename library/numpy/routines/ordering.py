"""The NumPy functions that sort, search and treat arrays as sets."""

import numpy as np

from ....frontend.registry import replaces_method
from ...python.routines.compile_time import known
from ...python.routines.iterables import first_where, sorting_order
from .arrays import as_vector, by_rows, function_and_method, laid_out_like, numpy_function, tabulate
from .ufuncs import at_each


def _is_before(x, y):
    """NumPy's order, in which NaN comes last."""
    return x < y or (y != y and x == x)


def _for_each_line(function, a, axis, dtype):
    rows = np.ravel(a) if axis is None else np.moveaxis(np.asarray(a), axis, -1)
    if rows.ndim == 1:
        return function(rows)
    result = np.empty(np.shape(a), dtype)
    for into, each in zip(np.moveaxis(result, axis, -1), rows, strict=True):
        into[...] = _for_each_line(function, each, -1, dtype)
    return result


@function_and_method
def _argsort(a, axis=-1, kind=None):
    return _for_each_line(lambda row: sorting_order(row, _is_before), a, axis, int)


@numpy_function
def _sort(a, axis=-1, kind=None):
    a = np.asarray(a)
    return laid_out_like(_for_each_line(lambda row: row[np.argsort(row)], a, axis, a.dtype), a)


@numpy_function
def _partition(a, kth, axis=-1):
    """NumPy leaves the order on each side of `kth` open."""
    a = np.asarray(a)
    return laid_out_like(np.take_along_axis(a, np.argpartition(a, kth, axis), axis), a)


@function_and_method
def _argpartition(a, kth, axis=-1):
    size = np.size(a) if axis is None else np.shape(a)[known(axis)]
    if np.any((np.asarray(kth) < -size) | (np.asarray(kth) >= size)):
        raise ValueError("kth is out of bounds")
    return np.argsort(a, axis)


@numpy_function
def _lexsort(keys):
    order = np.arange(len(keys[0]))
    for key in keys:
        order = order[np.argsort(as_vector(key)[order])]
    return order


@replaces_method(np.ndarray, "sort")
def _sort_in_place(a, axis=-1, kind=None):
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
    order = np.argsort(flat)
    is_new = tabulate(len(flat), lambda i: i == 0 or _is_before(flat[order[i - 1]], flat[order[i]]))
    values, extras = flat[order[is_new]], ()
    if known(return_index):
        extras = (order[is_new],)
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
