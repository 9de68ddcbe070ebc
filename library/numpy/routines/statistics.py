"""NumPy's descriptive statistics."""

import math
from numbers import Integral

import numpy as np

from ....frontend.markers import Unsupported
from ....frontend.registry import exact, replaces
from ...python.routines.compile_time import known, refuse
from .arrays import all_axes, by_rows, function_and_method, numpy_function
from .kernels import as_floats, kernel, squared, stop_gradient
from .ordering import sorted_at
from .ufuncs import at_each


@function_and_method
def _var(a, axis=None, *, ddof=0, keepdims=False):
    mean = np.mean(a, axis, keepdims=True)
    squares = np.sum(squared(a - mean), axis, keepdims=keepdims)
    return squares / max(np.size(a) // max(mean.size, 1) - ddof, 0)


@function_and_method
def _std(a, axis=None, *, ddof=0, keepdims=False):
    return np.sqrt(np.var(a, axis, ddof=ddof, keepdims=keepdims))


@numpy_function
def _average(a, axis=None, weights=None, *, keepdims=False):
    if weights is None:
        return np.mean(a, axis, keepdims=keepdims)
    a, weights = np.asarray(a), np.asarray(weights)
    weights = np.asarray(weights, np.result_type(as_floats(a), weights))
    if weights.ndim >= a.ndim and weights.shape != a.shape:
        raise ValueError("the weights must have the array's shape, or its length along the axis")
    if weights.ndim < a.ndim:
        if weights.ndim != 1 or isinstance(axis, tuple):
            refuse("compiled code needs weights of the array's shape, or a vector and one axis")
        if weights.shape[-1] != a.shape[known(axis)]:
            raise ValueError("the weights must have the array's length along the axis")
        weights = np.moveaxis(weights.reshape((1,) * (a.ndim - 1) + weights.shape), -1, axis)
    total = np.sum(weights, axis, keepdims=keepdims)
    if np.any(total == 0):
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return np.sum(a * weights, axis, keepdims=keepdims) / total


def _without_nan(a, filler):
    a = np.asarray(a)
    return np.where(np.isnan(a), filler, a) if a.dtype.kind in "fc" else a


def _per_number(total, a, axis, keepdims, ddof=0):
    """`total` over the count of what is not NaN."""
    count = np.sum(~np.isnan(a), axis, np.real(total).dtype, keepdims=keepdims) - ddof
    return total / np.where(count > 0, count, np.nan)


@replaces(np.nansum)
def _nansum(a, axis=None, *, keepdims=False):
    return np.sum(_without_nan(a, 0), axis, keepdims=keepdims)


@replaces(np.nanprod)
def _nanprod(a, axis=None, *, keepdims=False):
    return np.prod(_without_nan(a, 1), axis, keepdims=keepdims)


@replaces(np.nanmean)
def _nanmean(a, axis=None, *, keepdims=False):
    if np.asarray(a).dtype.kind not in "fc":
        return np.mean(a, axis, keepdims=keepdims)
    return _per_number(np.nansum(a, axis, keepdims=keepdims), a, axis, keepdims)


@replaces(np.nanvar)
def _nanvar(a, axis=None, *, ddof=0, keepdims=False):
    gaps = np.where(np.isnan(a), 0, a - np.nanmean(a, axis, keepdims=True))
    squares = np.sum(squared(gaps), axis, keepdims=keepdims)
    return _per_number(squares, a, axis, keepdims, ddof)


@replaces(np.nanstd)
def _nanstd(a, axis=None, *, ddof=0, keepdims=False):
    return np.sqrt(np.nanvar(a, axis, ddof=ddof, keepdims=keepdims))


@replaces(np.nanmax)
def _nanmax(a, axis=None, *, keepdims=False):
    return _extreme(np.max, -np.inf, np.asarray(a), axis, keepdims)


@replaces(np.nanmin)
def _nanmin(a, axis=None, *, keepdims=False):
    return _extreme(np.min, np.inf, np.asarray(a), axis, keepdims)


def _extreme(reduce, worst, a, axis, keepdims):
    best = reduce(_without_nan(a, worst), axis, keepdims=keepdims)
    if a.dtype.kind not in "fc":
        return best
    return np.where(np.all(np.isnan(a), axis, keepdims=keepdims), np.nan, best)


@replaces(np.nanargmax)
def _nanargmax(a, axis=None):
    return _position(np.argmax, -np.inf, a, axis)


@replaces(np.nanargmin)
def _nanargmin(a, axis=None):
    return _position(np.argmin, np.inf, a, axis)


def _position(find, worst, a, axis):
    if np.any(np.all(np.isnan(a), axis)):
        raise ValueError("All-NaN slice encountered")
    return find(_without_nan(a, worst), axis)


@replaces(np.nancumsum)
def _nancumsum(a, axis=None):
    return np.cumsum(_without_nan(a, 0), axis)


@replaces(np.ptp)
def _ptp(a, axis=None, *, keepdims=False):
    return np.max(a, axis, keepdims=keepdims) - np.min(a, axis, keepdims=keepdims)


def _axis_first(a, axis):
    """`a` with `axis` first. Several axes are merged into one."""
    if isinstance(axis, tuple):
        moved = np.moveaxis(np.asarray(a), axis, all_axes(a)[: len(axis)])
        return moved.reshape(math.prod(moved.shape[: len(axis)]), *moved.shape[len(axis) :])
    return np.ravel(a) if axis is None else np.moveaxis(np.asarray(a), axis, 0)


def _sorted_around(a, axis, shares):
    """With the axis first, and in order next to each quantile. A line with a NaN is all NaN."""
    lines = by_rows(_axis_first(a, axis))

    def find_ranks():
        last = len(lines) - 1
        below = np.nan_to_num(np.floor(np.ravel(shares) * last))
        return np.clip(np.concatenate((below, below + 1, [last])), 0, last).astype(int)

    ordered = sorted_at(lines, 0, find_ranks)
    if ordered.dtype.kind not in "fc":
        return ordered
    # The slice alone is not known to have one row, so broadcasting it would cost a compilation.
    return np.where(np.any(np.isnan(ordered[-1:]), 0), np.nan, ordered)


def _with_kept_axes(result, leading, a, axis, keepdims):
    if not known(keepdims):
        return result
    return np.reshape(result, leading + np.shape(np.any(a, axis, keepdims=True)))


@replaces(np.median)
def _median(a, axis=None, *, keepdims=False):
    ordered = _sorted_around(a, axis, 0.5)
    middle = np.mean(ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1], 0)
    return _with_kept_axes(middle, (), a, axis, keepdims)


@replaces(np.quantile)
@exact
def _quantile(a, q, axis=None, *, keepdims=False):
    ordered = _sorted_around(a, axis, q)
    if ordered.dtype.kind == "c":
        raise TypeError("a must be an array of real numbers")

    def at(share):
        if not 0 <= share <= 1:
            raise ValueError("a quantile must lie between 0 and 1")
        if isinstance(share, Integral):
            return ordered[int(share) * (len(ordered) - 1)].copy()
        place = share * (len(ordered) - 1)
        below = math.floor(place)
        low, high = ordered[below], ordered[min(below + 1, len(ordered) - 1)]
        part = place - below
        return np.where(part < 0.5, low + part * (high - low), high - (1 - part) * (high - low))

    if np.ndim(q) == 0:
        found = at(q)
    elif ordered.ndim == 1:
        found = at_each(at, q)
    else:
        found = np.reshape([at(share) for share in np.ravel(q)], np.shape(q) + ordered.shape[1:])
    return _with_kept_axes(found, np.shape(q), a, axis, keepdims)


@replaces(np.percentile)
@exact
def _percentile(a, q, axis=None, *, keepdims=False):
    return np.quantile(a, as_floats(q) / 100, axis, keepdims=keepdims)


@replaces(np.nanmedian)
def _nanmedian(a, axis=None, *, keepdims=False):
    return _of_numbers(np.median, (), a, axis, keepdims)


@replaces(np.nanquantile)
def _nanquantile(a, q, axis=None, *, keepdims=False):
    return _of_numbers(lambda line: np.quantile(line, q), np.shape(q), a, axis, keepdims)


@replaces(np.nanpercentile)
def _nanpercentile(a, q, axis=None, *, keepdims=False):
    return np.nanquantile(a, as_floats(q) / 100, axis, keepdims=keepdims)


def _of_numbers(summarise, leading, a, axis, keepdims):
    """`summarise`, whose result has the shape `leading`, of what is not NaN in each line."""
    rows = _axis_first(as_floats(a), axis)
    if rows.ndim == 1:
        found = summarise(_numbers_or_nan(rows))
    else:
        lines = rows.reshape(len(rows), math.prod(rows.shape[1:])).T
        summaries = np.array([summarise(_numbers_or_nan(line)) for line in lines])
        found = np.moveaxis(summaries, 0, -1).reshape(leading + rows.shape[1:])
    return _with_kept_axes(found, leading, a, axis, keepdims)


def _numbers_or_nan(line):
    numbers = line[~np.isnan(line)]
    return numbers if len(numbers) else np.full(1, np.nan, numbers.dtype)


@replaces(np.histogram)
def _histogram(a, bins=10, range=None, density=False, weights=None):
    flat = np.ravel(a)
    edges = np.asarray(bins) if np.ndim(bins) > 0 else _even_edges(flat, bins, range)
    if np.any(edges[:-1] > edges[1:]):
        raise ValueError("the edges of the bins must increase")
    if weights is not None and np.shape(weights) != np.shape(a):
        raise ValueError("weights should have the same shape as a.")
    amounts = None if weights is None else np.ravel(weights)
    counts = np.zeros(len(edges) - 1, int if amounts is None else amounts.dtype)
    if len(counts) > 0 and np.ndim(bins) > 0:
        _count_by_search(flat, edges, amounts, counts)
    elif len(counts) > 0:
        _count_evenly(flat, edges, amounts, counts)
    return (counts / np.diff(edges) / counts.sum() if known(density) else counts), edges


@kernel
def _count_by_search(values, edges, amounts, counts):
    places = np.searchsorted(edges[1 : len(counts)], values, "right")
    for i in range(len(values)):
        if edges[0] <= values[i] <= edges[len(counts)]:
            counts[places[i]] += 1 if amounts is None else amounts[i]


@kernel
def _count_evenly(values, edges, amounts, counts):
    """A value's bin is found by scaling, and then checked against the rounded edges."""
    low, high, last = edges[0], edges[len(counts)], len(counts) - 1
    scale = len(counts) / (np.float64(high) - low)
    for i in range(len(values)):
        if low <= (x := values[i]) <= high:
            guess = (np.float64(x) - low) * scale
            k = int(guess) if guess < last else last
            while x < edges[k]:
                k -= 1
            while k < last and x >= edges[k + 1]:
                k += 1
            counts[k] += 1 if amounts is None else amounts[i]


def _even_edges(flat, count, span):
    if span is None:
        values = as_floats(flat if len(flat) else np.arange(2).astype(flat.dtype))
        span = values.min(), values.max()
    low, high = span
    if count < 1 or not -np.inf < low <= high < np.inf:
        raise ValueError("a histogram needs at least one bin, and a finite range that increases")
    margin = 0.5 if low == high else 0.0
    return np.linspace(low - margin, high + margin, count + 1, dtype=np.result_type(flat, 1.0))


@replaces(np.corrcoef)
def _corrcoef(x, y=None, rowvar=True):
    covariance = np.cov(x, y, rowvar)
    if np.ndim(covariance) == 0:
        return covariance / covariance
    spread = np.sqrt(np.diagonal(covariance).real)
    scaled = covariance / spread[:, None] / spread
    if scaled.dtype.kind == "c":
        return scaled
    # Only rounding is clipped, so the derivatives at a perfect correlation must stay whole.
    return scaled - stop_gradient(scaled - np.clip(scaled, -1, 1))


@replaces(np.cov)
def _cov(m, y=None, rowvar=True, bias=False, ddof=None):
    lost = int(not bias) if ddof is None else ddof
    if y is None and np.ndim(m) == 1:
        values = np.asarray(m) * np.float64(1)
        return values.dtype.type(np.var(values, ddof=lost))
    rows = _variables(m, rowvar)
    if y is not None:
        rows = np.concatenate((rows, _variables(y, rowvar)))
    if len(rows) == 1:
        raise Unsupported("compiled code needs a single variable as a vector")
    gaps = rows - rows.mean(1, keepdims=True)
    return gaps @ gaps.conj().T / max(gaps.shape[1] - lost, 0)


def _variables(m, rowvar):
    rows = np.atleast_2d(m)
    rows = np.asarray(rows, np.result_type(rows, np.float64))
    return rows if rowvar or np.ndim(m) == 1 else rows.T
