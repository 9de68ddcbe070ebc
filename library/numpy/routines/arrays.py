"""The NumPy functions that are built from others."""

import itertools
import math
from numbers import Integral

import numpy as np

from ....frontend.registry import exact, replaces, replaces_method
from ...python.routines.compile_time import known, refuse
from ...python.routines.containers import generated
from ...python.routines.iterables import first_where
from ...python.routines.numbers import choose
from .kernels import as_floats
from .ufuncs import at_each


def tabulate(shape, element, dtype=None):
    """The array with `element(i, j, ...)` at each index."""


def uninitialized(shape, dtype):
    """Like `np.empty`, which gives zeros here, for an array that is filled before it is read."""


def fill_in_python(name, out, *arguments):
    """Call the function `name` of `library/callees.py`, which writes the new array `out`."""


def along(array, axis, key):
    """`array[:, ..., key]`, with `key` at `axis`."""


def run_along(array, axis, start, count):
    """`along` for a slice that is known to be in bounds."""


def each_piece(pieces, convert):
    """The tuple of `convert(piece)`. Those in a list display keep their own types."""


def laid_out_like(result, *operands):
    """`result`, a new array, with its axes ordered in memory as in a copy of the `operands`."""


def by_columns_if(result, operand):
    """`result`, a new array, stored by columns if `operand` is, and otherwise by rows."""


def by_rows(result):
    """`result`, stored by rows whatever the layout of the operands that made it."""
    return result.copy() if np.ndim(result) > 1 else result


def all_axes(array):
    """`(0, 1, ...)`, known at compile time."""


def is_one(size):
    """`size == 1`, which is taken to be false at compile time until a run finds otherwise."""


def has_widest_dtype(value):
    """Whether a number or array has the dtype that holds all that it might have been."""


def require_one_class(number):
    """Refuse a number that CPython may hold as an int at one time and as a float at another."""


def function_and_method(function):
    """Register a function under NumPy's name for it, and as a method of arrays."""
    name = function.__name__.strip("_")
    return replaces(getattr(np, name))(replaces_method(np.ndarray, name)(function))


def numpy_function(function):
    """Register a function under NumPy's name for it, unless this NumPy is too old to have it."""
    name = function.__name__.strip("_")
    return replaces(getattr(np, name))(function) if hasattr(np, name) else function


def as_vector(a):
    if np.ndim(a) != 1:
        refuse("compiled code needs one dimension here; loop over the others")
    return np.asarray(a)


def as_positions(indices):
    """`indices` as integers, for functions that take bools as 0 and 1 and not as a mask."""
    indices = np.asarray(indices)
    return indices.astype(int) if indices.dtype.kind == "b" else indices


# Making


@numpy_function
@exact
def _arange(start, stop=None, step=1, dtype=None):
    if stop is None:
        start, stop = 0, start
    if isinstance(start, Integral) and isinstance(stop, Integral) and isinstance(step, Integral):
        return tabulate(len(range(start, stop, step)), lambda i: int(start) + i * int(step), dtype)
    if step == 0:
        raise ZeroDivisionError("the step of arange() cannot be zero")
    count = max(math.ceil((stop - start) / step), 0)
    if np.zeros(0, dtype).dtype.kind in "iu":  # NumPy truncates the first two, and goes on evenly.
        return tabulate(count, lambda i: int(start) + i * (int(start + step) - int(start)), dtype)
    first = float(start)
    rounded_step = (first + float(step)) - first if count > 1 else 0.0
    return tabulate(count, lambda i: first + i * rounded_step, dtype)


@numpy_function
@exact
def _linspace(start, stop, num=50, endpoint=True, retstep=False, dtype=None):
    if num < 0:
        raise ValueError("the number of samples cannot be negative")
    gaps = num - bool(endpoint)
    start, stop = as_floats(start), as_floats(stop)
    step = np.subtract(stop, start) / max(gaps, 1)
    if np.ndim(step) > 0:
        points = np.asarray(start + np.multiply.outer(np.arange(num), step), step.dtype)
        if endpoint and num > 1:
            points[-1] = stop
    else:
        points = tabulate(
            num, lambda i: choose(endpoint and 0 < i == num - 1, stop, start + i * step)
        )
    if dtype is not None:
        is_whole = np.zeros(0, dtype).dtype.kind in "iu"
        points = np.asarray(np.floor(points) if is_whole else points, dtype)
    return (points, step if gaps > 0 else step * np.nan) if known(retstep) else points


@numpy_function
def _geomspace(start, stop, num=50, endpoint=True):
    if np.any(np.equal(start, 0)) or np.any(np.equal(stop, 0)):
        raise ValueError("a geometric sequence cannot include zero")
    sign = np.sign(_in_double_precision(start))
    first, last = start / sign, stop / sign
    points = np.logspace(np.log10(first), np.log10(last), num, endpoint)
    if num > 0:
        points[0] = first
    if endpoint and num > 1:
        points[-1] = last
    return points * sign


@numpy_function
def _logspace(start, stop, num=50, endpoint=True, base=10.0):
    if np.ndim(base) > 0:
        refuse("compiled code needs a single base; write the power of np.linspace yourself")
    return base ** np.linspace(start, stop, num, endpoint)


@numpy_function
def _eye(N, M=None, k=0, dtype=float):
    return tabulate((N, N if M is None else M), lambda i, j: j - i == k, dtype)


@numpy_function
def _identity(n, dtype=float):
    return np.eye(n, dtype=dtype)


@numpy_function
def _diag(v, k=0):
    v = np.asarray(v)
    if v.ndim == 2:
        return np.diagonal(v, k)
    size = len(v) + abs(k)
    return tabulate((size, size), lambda i, j: v[min(i, j)] if j - i == k else 0, v.dtype)


@numpy_function
def _tril(m, k=0):
    m = np.asarray(m)
    return np.where(np.tri(*m.shape[-2:], k=k, dtype=bool), m, m.dtype.type(0))


@numpy_function
def _triu(m, k=0):
    m = np.asarray(m)
    return np.where(np.tri(*m.shape[-2:], k=k - 1, dtype=bool), m.dtype.type(0), m)


@numpy_function
def _tril_indices(n, k=0, m=None):
    return np.nonzero(np.tri(n, m, k, bool))


@numpy_function
def _triu_indices(n, k=0, m=None):
    return np.nonzero(~np.tri(n, m, k - 1, bool))


replaces(np.tril_indices_from)(lambda arr, k=0: np.tril_indices(len(arr), k, arr.shape[1]))
replaces(np.triu_indices_from)(lambda arr, k=0: np.triu_indices(len(arr), k, arr.shape[1]))


def _diagonal_reads_its_own_writes():
    square = np.array([[0, 1], [2, 3]])
    np.fill_diagonal(square, square[::-1, 0])
    return bool(square[1, 1] == 2)


_FILLS_IN_TURN = _diagonal_reads_its_own_writes()


@numpy_function
def _fill_diagonal(a, val):
    if a.ndim < 2 or (a.ndim > 2 and min(a.shape) != max(a.shape)):
        raise ValueError("a diagonal needs two dimensions, or more that are of equal length")
    positions = np.arange(min(a.shape) if np.size(val) else 0)
    if _FILLS_IN_TURN and isinstance(val, np.ndarray) and val.ndim > 0 and val.dtype == a.dtype:
        for i in range(len(positions)):
            a[(i,) * a.ndim] = val[np.unravel_index(i % val.size, val.shape)]
        return
    values = val if np.ndim(val) == 0 else np.resize(val, len(positions))
    a[(positions,) * a.ndim] = values


@numpy_function
def _meshgrid(*xi, indexing="xy", sparse=False):
    if indexing not in ("xy", "ij"):
        raise ValueError("indexing must be 'xy' or 'ij'")
    if known(indexing) == "xy" and len(xi) > 1:
        grids = np.meshgrid(*xi, indexing="ij", sparse=sparse)
        return tuple(np.swapaxes(each, 0, 1).copy() for each in grids)
    lines = open_grid(*(np.ravel(each) for each in xi))
    return tuple(each.copy() for each in (lines if known(sparse) else np.broadcast_arrays(*lines)))


def open_grid(first, *rest):
    """Each vector, laid along an axis of its own."""
    column = first.reshape((len(first),) + (1,) * len(rest))
    return (column, *(later[None] for later in open_grid(*rest))) if rest else (column,)


@numpy_function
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


@numpy_function
def _atleast_1d(a, *others):
    if len(others) > 0:
        return tuple(np.atleast_1d(each) for each in (a, *others))
    return np.reshape(a, 1) if np.ndim(a) == 0 else np.asarray(a)


@numpy_function
def _asfortranarray(a, dtype=None):
    return np.ascontiguousarray(np.asarray(a).T, dtype).T


@numpy_function
def _atleast_2d(a, *others):
    if len(others) > 0:
        return tuple(np.atleast_2d(each) for each in (a, *others))
    return np.atleast_1d(a)[None] if np.ndim(a) < 2 else np.asarray(a)


@numpy_function
def _atleast_3d(a):
    return np.atleast_2d(a)[..., None] if np.ndim(a) < 3 else np.asarray(a)


@numpy_function
def _unstack(x, *, axis=0):
    return tuple(np.moveaxis(x, axis, 0))


@numpy_function
def _stack(arrays, axis=0):
    stacked = np.array(arrays)
    if len(stacked) == 0:
        raise ValueError("need at least one array to stack")
    stacked = stacked if known(axis) == 0 else np.moveaxis(stacked, 0, axis).copy()
    if stacked.ndim < 3:
        return stacked
    return laid_out_like(stacked, np.expand_dims(arrays[0], axis), np.expand_dims(arrays[-1], axis))


@numpy_function
def _vstack(tup):
    return np.concatenate(each_piece(tup, np.atleast_2d))


@numpy_function
def _hstack(tup):
    pieces = each_piece(tup, np.atleast_1d)
    return np.concatenate(pieces, 0 if pieces[0].ndim == 1 else 1)


@numpy_function
def _column_stack(tup):
    return np.concatenate(
        each_piece(tup, lambda a: np.reshape(a, (-1, 1)) if np.ndim(a) < 2 else a), 1
    )


@numpy_function
def _append(arr, values, axis=None):
    return np.concatenate((arr, values), axis)


def pieces_of(array, sections, axis):
    size = array.shape[known(axis)]
    if isinstance(sections, int | np.integer):
        if sections <= 0 or size % sections:
            raise ValueError("array split does not result in an equal division")
        width = size // sections
        return generated(sections, lambda i: run_along(array, axis, i * width, width))
    cuts = (0, *sections, size)
    return generated(len(cuts) - 1, lambda i: along(array, axis, slice(cuts[i], cuts[i + 1])))


@function_and_method
def _take(a, indices, axis=None):
    positions = as_positions(indices)
    return np.ravel(a)[positions] if axis is None else along(np.asarray(a), axis, positions).copy()


@numpy_function
def _roll(a, shift, axis=None):
    if axis is None:
        return np.roll(np.ravel(a), shift, 0).reshape(np.shape(a))
    if isinstance(axis, tuple):
        shifts, rolled = np.broadcast_to(shift, len(axis)), np.array(a)
        for k, each in enumerate(axis):
            rolled = np.roll(rolled, shifts[k], each)
        return rolled
    shift = shift if np.ndim(shift) == 0 else np.sum(shift)
    size = np.shape(a)[known(axis)]
    a = np.asarray(a)
    moved = int(shift) % max(size, 1)
    pieces = run_along(a, axis, size - moved, moved), run_along(a, axis, 0, size - moved)
    return laid_out_like(by_rows(np.concatenate(pieces, axis)), a)


@function_and_method
def _repeat(a, repeats, axis=None):
    if axis is None:
        return np.repeat(np.ravel(a), repeats, 0)
    a = np.asarray(a)
    counts = np.broadcast_to(repeats, a.shape[known(axis)])
    if np.any(counts < 0):
        raise ValueError("repeats may not contain negative values")
    if np.ndim(repeats) == 0:
        return _repeat_evenly(a, int(repeats), known(axis) % a.ndim)
    positions, end = np.empty(sum(int(count) for count in counts), int), 0
    for i, count in enumerate(counts):
        for _ in range(count):
            positions[end] = i
            end += 1
    return by_rows(along(a, axis, positions))


def _repeat_evenly(a, count, axis):
    before, after = a.shape[: axis + 1], a.shape[axis + 1 :]
    spread = np.broadcast_to(np.expand_dims(a, axis + 1), (*before, max(count, 0), *after))
    return spread.copy().reshape(*before[:-1], before[-1] * count, *after)


@numpy_function
def _tile(A, reps):
    times, tiled = each_piece((reps,) if np.ndim(reps) == 0 else reps, int), np.atleast_1d(A)
    if tiled.ndim < len(times):
        return np.tile(tiled[None], times)
    if all(count == 1 for count in times):
        return np.array(tiled)
    for axis, count in zip(range(-len(times), 0), times, strict=True):
        if count < 0:
            raise ValueError("negative dimensions are not allowed")
        tiled = along(tiled, axis, np.arange(tiled.shape[axis] * count) % max(tiled.shape[axis], 1))
    return by_rows(tiled)


@numpy_function
def _resize(a, new_shape):
    flat, count = np.ravel(a), math.prod(new_shape) if np.ndim(new_shape) else new_shape
    items = tabulate(count, lambda i: flat[i % len(flat)] if len(flat) else 0, flat.dtype)
    return items.reshape(new_shape)


@numpy_function
def _diff(a, n=1, axis=-1, prepend=None, append=None):
    if n < 0:
        raise ValueError("the order of a difference cannot be negative")
    a = np.asarray(a)
    if n == 0:
        return a
    if prepend is not None:
        a = np.concatenate((_as_border(prepend, a, axis), a), axis)
    if append is not None:
        a = np.concatenate((a, _as_border(append, a, axis)), axis)
    if n != 1:
        for _ in range(n):
            a = np.diff(a, 1, axis)
        return a
    later, earlier = along(a, axis, slice(1, None)), along(a, axis, slice(None, -1))
    return later != earlier if a.dtype.kind == "b" else later - earlier


def _as_border(values, a, axis):
    return values if np.ndim(values) > 0 else np.full(along(a, axis, slice(1)).shape, values)


# Elementwise


@numpy_function
def _nan_to_num(x, copy=True, nan=0.0, posinf=None, neginf=None):
    if not known(copy):
        refuse("np.nan_to_num cannot work in place in compiled code; assign its result")
    x = np.asarray(x)
    if x.dtype.kind == "c":
        refuse("np.nan_to_num of complex numbers cannot be compiled; use their parts")
    if x.dtype.kind != "f":
        return x.copy()
    high = np.finfo(x.dtype).max if posinf is None else posinf
    low = np.finfo(x.dtype).min if neginf is None else neginf
    finite = np.where(x == np.inf, high, np.where(x == -np.inf, low, x))
    return np.where(np.isnan(x), nan, finite).astype(x.dtype)


@numpy_function
def _around(a, decimals=0):
    return np.round(a, decimals)


@function_and_method
def _clip(a, a_min=None, a_max=None, out=None, *, min=None, max=None):
    if out is not None:
        return np.positive(np.clip(a, a_min, a_max, min=min, max=max), out=out)
    a = np.asarray(a)
    low, high = (a_min if min is None else min), (a_max if max is None else max)
    if a.dtype.kind in "iu":  # A Python int beyond the dtype is no bound at all.
        limits = np.iinfo(a.dtype)
        if isinstance(low, int):
            low = choose(low < limits.min, limits.min, low)
        if isinstance(high, int) and limits.bits < 64:
            high = choose(high > limits.max, limits.max, high)
    if low is None:
        return np.array(a) if high is None else np.minimum(a, high)
    return np.maximum(a, low) if high is None else np.minimum(np.maximum(a, low), high)


_ROUND_COPIES = np.round(_integers := np.arange(1)) is not _integers
"""Older versions of NumPy give an array of integers itself."""


@function_and_method
@exact
def _round(a, decimals=0):
    a = np.asarray(a) if isinstance(a, list | tuple) else a
    if np.asarray(a).dtype.kind in "iu":
        scale = 10 ** -known(decimals) if known(decimals) < 0 else 1
        if scale == 1:
            return np.copy(a) if _ROUND_COPIES else a
        return (np.rint(a / scale) * scale).astype(np.asarray(a).dtype)
    if known(decimals) == 0:
        return np.rint(a)
    scale = 10.0 ** abs(known(decimals))
    return np.rint(a * scale) / scale if known(decimals) > 0 else np.rint(a / scale) * scale


@numpy_function
def _isclose(a, b, rtol=1e-5, atol=1e-8, equal_nan=False):
    def is_close(x, y, rtol, atol):
        is_near = (abs(x - y) <= atol + rtol * abs(y)) & np.isfinite(y)
        return is_near | (x == y) | (equal_nan and (x != x) & (y != y))

    x = a * 1 if np.isscalar(a) else np.multiply(a, 1)  # A Python number stays one.
    y = b * 1.0 if np.isscalar(b) else np.multiply(b, 1.0)
    return at_each(is_close, x, y, rtol, atol)


@numpy_function
def _allclose(a, b, rtol=1e-5, atol=1e-8, equal_nan=False):
    return bool(np.all(np.isclose(a, b, rtol, atol, equal_nan)))


@numpy_function
def _array_equal(a1, a2):
    return np.shape(a1) == np.shape(a2) and bool(np.all(np.asarray(a1) == np.asarray(a2)))


@numpy_function
def _interp(x, xp, fp, left=None, right=None, period=None):
    x, xp, fp = np.asarray(x, float), np.asarray(xp, float), _in_double_precision(fp)
    if len(xp) != len(fp) or len(xp) == 0:
        raise ValueError("interp() needs as many values as points, and at least one")
    if period is not None:
        if period == 0:
            raise ValueError("the period cannot be zero")
        span = abs(period)
        order = np.argsort(xp % span)
        points, order = (xp % span)[order], np.r_[order[-1], order, order[0]]
        return np.interp(
            np.mod(x, span), np.r_[points[-1] - span, points, points[0] + span], fp[order]
        )
    if fp.dtype.kind == "c":
        refuse("np.interp of complex values cannot be compiled; interpolate their two parts")

    def at(point):
        i = _first_above(point, xp)
        if point != point:
            return float(point)
        if i == 0:
            return float(fp[0] if left is None else left)
        if i == len(xp):
            return float(fp[-1] if right is None or point == xp[-1] else right)
        slope = (fp[i] - fp[i - 1]) / (xp[i] - xp[i - 1])
        if np.isfinite(slope):
            return float(fp[i - 1] + slope * (point - xp[i - 1]))
        if point == xp[i - 1] or fp[i] == fp[i - 1]:
            return float(fp[i - 1])
        from_left = fp[i - 1] + slope * (point - xp[i - 1])
        return float(from_left if from_left == from_left else fp[i] + slope * (point - xp[i]))

    return by_rows(at_each(at, x))


def _first_above(point, grid):
    """Most grids are even, and scaling then saves a search whose branches are hard to predict."""
    gaps = len(grid) - 1
    place = (point - grid[0]) / (grid[gaps] - grid[0]) * gaps
    if 0 <= place < gaps and grid[int(place)] <= point < grid[int(place) + 1]:
        return int(place) + 1
    return first_where(lambda k: point < grid[k], 0, len(grid))


def _in_double_precision(a):
    return np.asarray(a, np.result_type(np.asarray(a), np.float64))


replaces(np.iscomplexobj)(lambda x: np.asarray(x).dtype.kind == "c")
replaces(np.isrealobj)(lambda x: np.asarray(x).dtype.kind != "c")
replaces(np.iscomplex)(lambda x: np.imag(x) != 0)
replaces(np.isreal)(lambda x: np.imag(x) == 0)
replaces(np.divmod)(lambda x, y: (np.floor_divide(x, y), np.mod(x, y)))
replaces(np.fix)(lambda x: np.trunc(x))
