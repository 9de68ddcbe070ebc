"""The NumPy functions that are built from others."""

import itertools
import math

import numpy as np

from ..library.registry import replaces, replaces_method
from .containers import generated, known
from .iterables import first_where, sorting_order
from .numbers import choose
from .special import logsumexp


def tabulate(shape, element, dtype=None):
    """The array with `element(i, j, ...)` at each index."""


def along(array, axis, key):
    """`array[:, ..., key]`, with `key` at `axis`."""


def each_piece(pieces, convert):
    """The tuple of `convert(piece)`. Those in a list display keep their own types."""


def _both(function):
    """Register a function under NumPy's name for it, and as a method of arrays."""
    name = function.__name__.strip("_")
    return replaces(getattr(np, name))(replaces_method(np.ndarray, name)(function))


def _numpy(function):
    return replaces(getattr(np, function.__name__.strip("_")))(function)


# Making


@_numpy
def _arange(start, stop=None, step=1, dtype=None):
    if stop is None:
        start, stop = 0, start
    first = start + 0 * stop + 0 * step
    if isinstance(first, int | np.integer):
        return tabulate(len(range(start, stop, step)), lambda i: first + i * step, dtype)
    return tabulate(
        max(math.ceil((stop - start) / step), 0), lambda i: float(first) + i * float(step), dtype
    )


@_numpy
def _linspace(start, stop, num=50, endpoint=True, dtype=None):
    step = (stop - start) / max(num - bool(endpoint), 1)
    return tabulate(
        num, lambda i: choose(endpoint and 0 < i == num - 1, stop, start + i * step), dtype
    )


@_numpy
def _logspace(start, stop, num=50, endpoint=True, base=10.0):
    return base ** np.linspace(start, stop, num, endpoint)


@_numpy
def _eye(N, M=None, k=0, dtype=float):
    return tabulate((N, N if M is None else M), lambda i, j: j - i == k, dtype)


@_numpy
def _identity(n, dtype=float):
    return np.eye(n, dtype=dtype)


@_numpy
def _diag(v, k=0):
    v = np.asarray(v)
    if v.ndim == 2:
        return np.diagonal(v[max(-k, 0) :, max(k, 0) :])
    size = len(v) + abs(k)
    return tabulate((size, size), lambda i, j: v[min(i, j)] if j - i == k else 0, v.dtype)


@_numpy
def _tril(m, k=0):
    return np.where(tabulate(m.shape[-2:], lambda i, j: j - i <= k), m, m.dtype.type(0))


@_numpy
def _triu(m, k=0):
    return np.where(tabulate(m.shape[-2:], lambda i, j: j - i >= k), m, m.dtype.type(0))


@_numpy
def _tril_indices(n, k=0):
    return np.nonzero(tabulate((n, n), lambda i, j: j - i <= k))


@_numpy
def _triu_indices(n, k=0):
    return np.nonzero(tabulate((n, n), lambda i, j: j - i >= k))


@_numpy
def _fill_diagonal(a, val):
    np.diagonal(a)[:] = val


@_numpy
def _meshgrid(x, y, indexing="xy"):
    if known(indexing) == "ij":
        return tabulate((len(x), len(y)), lambda i, j: x[i]), tabulate(
            (len(x), len(y)), lambda i, j: y[j]
        )
    return np.meshgrid(y, x, indexing="ij")[::-1]


@_numpy
def _fromiter(iter, dtype, count=None):
    if count is None:
        return np.asarray(tuple(iter), dtype)
    items = tuple(itertools.islice(iter, count if count >= 0 else 2**62))
    if len(items) < count:
        raise ValueError("iterator too short")
    return np.asarray(items, dtype)


@replaces_method(np.ndarray, "tolist")
def _tolist(a):
    return a.item() if a.ndim == 0 else [row.tolist() for row in a]


# Joining and cutting


@_numpy
def _atleast_1d(a):
    return np.reshape(a, 1) if np.ndim(a) == 0 else np.asarray(a)


@_numpy
def _atleast_2d(a):
    return np.atleast_1d(a)[None] if np.ndim(a) < 2 else np.asarray(a)


@_numpy
def _stack(arrays, axis=0):
    stacked = np.array(arrays)
    if len(stacked) == 0:
        raise ValueError("need at least one array to stack")
    return stacked if known(axis) == 0 else np.moveaxis(stacked, 0, axis).copy()


@_numpy
def _vstack(tup):
    return np.concatenate(each_piece(tup, np.atleast_2d))


@_numpy
def _hstack(tup):
    pieces = each_piece(tup, np.atleast_1d)
    return np.concatenate(pieces, 0 if pieces[0].ndim == 1 else 1)


@_numpy
def _column_stack(tup):
    return np.concatenate(
        each_piece(tup, lambda a: np.reshape(a, (-1, 1)) if np.ndim(a) < 2 else a), 1
    )


@_numpy
def _append(arr, values, axis=None):
    return np.concatenate((arr, values), axis)


def pieces_of(array, sections, axis):
    size = array.shape[known(axis)]
    if isinstance(sections, int | np.integer):
        if sections <= 0 or size % sections != 0:
            raise ValueError("array split does not result in an equal division")
        width = size // sections
        return generated(sections, lambda i: along(array, axis, slice(i * width, (i + 1) * width)))
    cuts = (0, *sections, size)
    return generated(len(cuts) - 1, lambda i: along(array, axis, slice(cuts[i], cuts[i + 1])))


@_both
def _take(a, indices, axis=None):
    return (
        np.ravel(a)[np.asarray(indices)]
        if axis is None
        else along(a, axis, np.asarray(indices)).copy()
    )


@_numpy
def _roll(a, shift, axis=None):
    if axis is None:
        return np.roll(np.ravel(a), shift, 0).reshape(np.shape(a))
    size = a.shape[known(axis)]
    return along(a, axis, tabulate(size, lambda i: (i - shift) % size))


@_both
def _repeat(a, repeats, axis=None):
    if axis is None:
        return np.repeat(np.ravel(a), repeats, 0)
    counts = np.broadcast_to(repeats, a.shape[known(axis)])
    return along(
        a, axis, np.array([i for i, count in enumerate(counts) for _ in range(count)], int)
    )


@_numpy
def _tile(A, reps):
    times, tiled = (reps if isinstance(reps, tuple) else (reps,)), np.atleast_1d(A)
    if tiled.ndim < len(times):
        return np.tile(tiled[None], times)
    for axis, count in zip(range(-len(times), 0), times, strict=True):
        tiled = along(tiled, axis, np.arange(tiled.shape[axis] * count) % max(tiled.shape[axis], 1))
    return tiled


@_numpy
def _diff(a, n=1, axis=-1):
    a = np.asarray(a)
    if n != 1:
        for _ in range(n):
            a = np.diff(a, 1, axis)
        return a
    later, earlier = along(a, axis, slice(1, None)), along(a, axis, slice(None, -1))
    return later != earlier if a.dtype.kind == "b" else later - earlier


# Elementwise


@_both
def _clip(a, a_min=None, a_max=None, *, min=None, max=None):
    low, high = (a_min if min is None else min), (a_max if max is None else max)
    if low is None:
        return np.array(a) if high is None else np.minimum(a, high)
    return np.maximum(a, low) if high is None else np.minimum(np.maximum(a, low), high)


@_both
def _round(a, decimals=0):
    if np.asarray(a).dtype.kind in "iu":
        scale = 10 ** -known(decimals) if known(decimals) < 0 else 1
        return (
            np.copy(a) if scale == 1 else (np.rint(a / scale) * scale).astype(np.asarray(a).dtype)
        )
    if known(decimals) == 0:
        return np.rint(a)
    return np.rint(a * 10.0**decimals) / 10.0**decimals


@_numpy
def _isclose(a, b, rtol=1e-5, atol=1e-8):
    return ((np.abs(np.subtract(a, b)) <= atol + rtol * np.abs(b)) & np.isfinite(b)) | np.equal(
        a, b
    )


@_numpy
def _allclose(a, b, rtol=1e-5, atol=1e-8):
    return bool(np.all(np.isclose(a, b, rtol, atol)))


@_numpy
def _array_equal(a1, a2):
    return np.shape(a1) == np.shape(a2) and bool(np.all(np.equal(a1, a2)))


@_numpy
def _polyval(p, x):
    total = np.zeros_like(x) * np.asarray(p).dtype.type(0)
    for coefficient in p:
        total = total * x + coefficient
    return total


def at_each(function, x):
    flat = np.ravel(x)
    return tabulate(len(flat), lambda i: function(flat[i])).reshape(np.shape(x))


@_both
def _searchsorted(a, v, side="left"):
    return at_each(
        lambda x: first_where(
            lambda i: _is_before(x, a[i]) if side == "right" else not _is_before(a[i], x), 0, len(a)
        ),
        v,
    )


@_numpy
def _interp(x, xp, fp):
    def at(point):
        i = first_where(lambda k: point < xp[k], 0, len(xp))
        if i == 0 or i == len(xp):
            return float(fp[max(i - 1, 0)]) if point == point else float(point)
        return float(fp[i - 1] + (fp[i] - fp[i - 1]) / (xp[i] - xp[i - 1]) * (point - xp[i - 1]))

    return at_each(at, x)


# Reducing and scanning


@_both
def _var(a, axis=None, *, ddof=0, keepdims=False):
    mean = np.mean(a, axis, keepdims=True)
    gaps = a - mean
    squares = np.sum((gaps * np.conj(gaps)).real, axis, keepdims=keepdims)
    return squares / max(np.size(a) // max(mean.size, 1) - ddof, 0)


@_both
def _std(a, axis=None, *, ddof=0, keepdims=False):
    return np.sqrt(np.var(a, axis, ddof=ddof, keepdims=keepdims))


@_numpy
def _average(a, axis=None, weights=None):
    if weights is None:
        return np.mean(a, axis)
    if np.ndim(weights) == np.ndim(a):
        return np.sum(np.multiply(a, weights), axis) / np.sum(weights, axis)
    return np.moveaxis(a, axis, -1) @ np.asarray(weights) / np.sum(weights)


@_numpy
def _count_nonzero(a, axis=None):
    return np.sum(np.not_equal(a, 0), axis)


@_numpy
def _trapezoid(y, x=None, dx=1.0, axis=-1):
    y = np.moveaxis(np.asarray(y), axis, -1)
    widths = (
        dx if x is None else np.diff(x) if np.ndim(x) == 1 else np.diff(np.moveaxis(x, axis, -1))
    )
    return np.sum(widths * (y[..., 1:] + y[..., :-1]) / 2.0, -1)


def _scanned(combine, a, axis):
    source = np.ravel(a) if axis is None else np.asarray(a)
    result = source.astype(np.sum(source[:0]).dtype)
    rows = result if axis is None else np.moveaxis(result, axis, 0)
    for i in range(1, len(rows)):
        rows[i] = combine(rows[i - 1], rows[i])
    return result


@_both
def _cumsum(a, axis=None):
    return _scanned(np.add, a, axis)


@_both
def _cumprod(a, axis=None):
    return _scanned(np.multiply, a, axis)


def _ufunc_methods(ufunc, reduction):
    replaces(ufunc.reduce)(lambda a, axis=0: reduction(a, axis))
    replaces(ufunc.accumulate)(lambda a, axis=0: _scanned(ufunc, a, axis))
    replaces(ufunc.outer)(lambda a, b: ufunc(np.reshape(a, np.shape(a) + (1,) * np.ndim(b)), b))


_ufunc_methods(np.add, np.sum)
_ufunc_methods(np.multiply, np.prod)
_ufunc_methods(np.minimum, np.min)
_ufunc_methods(np.maximum, np.max)
_ufunc_methods(np.logaddexp, logsumexp)
replaces(np.subtract.outer)(lambda a, b: np.add.outer(a, np.negative(b)))


@_numpy
def _flatnonzero(a):
    flat = np.ravel(a)
    found, count = np.empty(np.count_nonzero(flat), int), 0
    for i in range(len(flat)):
        if flat[i]:
            found[count] = i
            count += 1
    return found


@_both
def _nonzero(a):
    return _unravelled(np.flatnonzero(a), np.shape(a))


def _unravelled(flat, shape):
    return (
        (flat,)
        if len(shape) == 1
        else (*_unravelled(flat // shape[-1], shape[:-1]), flat % shape[-1])
    )


def _is_before(x, y):
    """NumPy's order, in which NaN comes last."""
    return x < y or (y != y and x == x)


def _by_rows(function, a, axis):
    rows = np.moveaxis(np.asarray(a), axis, -1)
    return (
        function(rows)
        if rows.ndim == 1
        else np.moveaxis(np.array([_by_rows(function, r, -1) for r in rows]), -1, axis)
    )


@_both
def _argsort(a, axis=-1, kind=None):
    return _by_rows(lambda row: sorting_order(row, _is_before), a, axis)


@_numpy
def _sort(a, axis=-1, kind=None):
    return _by_rows(lambda row: row[np.argsort(row)], a, axis)


@replaces_method(np.ndarray, "sort")
def _sort_in_place(a, axis=-1, kind=None):
    a[...] = np.sort(a, axis)


@_numpy
def _unique(ar):
    ordered = np.sort(np.ravel(ar))
    return ordered[
        tabulate(len(ordered), lambda i: i == 0 or _is_before(ordered[i - 1], ordered[i]))
    ]


@_numpy
def _median(a):
    ordered = np.sort(np.ravel(a))
    return (
        np.mean(ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1])
        if not np.isnan(ordered).any()
        else np.mean(ordered)
    )


@replaces(np.add.at)
def _add_at(a, indices, b):
    amounts = np.broadcast_to(b, a[indices].shape).copy()
    for k in range(len(amounts)):
        a[tuple(each[k] for each in indices) if isinstance(indices, tuple) else indices[k]] += (
            amounts[k]
        )


@_numpy
def _bincount(x, weights=None, minlength=0):
    if np.any(x < 0):
        raise ValueError("bincount() needs numbers that are not negative")
    counts = np.zeros(
        max(x.max() + 1 if len(x) else 0, minlength), int if weights is None else float
    )
    np.add.at(counts, x, 1 if weights is None else weights)
    return counts
