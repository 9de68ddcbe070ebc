"""NumPy's summaries of data."""

import math

import numpy as np

from ..library.registry import replaces
from .arrays import at_each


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


@replaces(np.nanmean)
def _nanmean(a, axis=None, *, keepdims=False):
    return _per_number(np.nansum(a, axis, keepdims=keepdims) * 1.0, a, axis, keepdims)


@replaces(np.nanvar)
def _nanvar(a, axis=None, *, ddof=0, keepdims=False):
    gaps = np.where(np.isnan(a), 0, a - np.nanmean(a, axis, keepdims=True))
    squares = np.sum((gaps * np.conj(gaps)).real, axis, keepdims=keepdims)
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
    if a.dtype.kind != "f":
        return best
    return np.where(np.all(np.isnan(a), axis, keepdims=keepdims), np.nan, best)


@replaces(np.ptp)
def _ptp(a, axis=None, *, keepdims=False):
    return np.max(a, axis, keepdims=keepdims) - np.min(a, axis, keepdims=keepdims)


@replaces(np.quantile)
def _quantile(a, q):
    ordered = np.sort(np.ravel(a)) * 1.0

    def at(share):
        if not 0 <= share <= 1:
            raise ValueError("a quantile must lie between 0 and 1")
        place = share * (len(ordered) - 1)
        below = math.floor(place)
        low, high = ordered[below], ordered[min(below + 1, len(ordered) - 1)]
        between = low + (place - below) * (high - low)
        return ordered[-1] if np.isnan(ordered[-1]) else between

    return at(q) if np.ndim(q) == 0 else at_each(at, q)


@replaces(np.percentile)
def _percentile(a, q):
    return np.quantile(a, q / 100 if np.ndim(q) == 0 else np.asarray(q) / 100)


@replaces(np.cov)
def _cov(m, y=None, rowvar=True, *, ddof=1):
    if y is None and np.ndim(m) == 1:
        return np.var(np.asarray(m, float), ddof=ddof)
    rows = _variables(m, rowvar)
    if y is not None:
        rows = np.concatenate((rows, _variables(y, rowvar)))
    if len(rows) == 1:
        raise ValueError("compiled code needs a single variable as a vector")
    gaps = rows - rows.mean(1, keepdims=True)
    return gaps @ np.conj(gaps).T / max(gaps.shape[1] - ddof, 0)


def _variables(m, rowvar):
    rows = np.atleast_2d(m) * np.float64(1)
    return rows if rowvar or np.ndim(m) == 1 else rows.T
