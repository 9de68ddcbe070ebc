"""The functions of `scipy.special` that are a line of elementary functions."""

import numpy as np

from ....frontend.registry import exact, replaces
from ...numpy.routines.kernels import as_floats, stop_gradient
from ...python.routines.numbers import cast_like, choose, raw_op
from .table import special


def public(function):
    """Register a routine under SciPy's name for it."""
    return replaces(f"scipy.special.{function.__name__.strip('_')}")(function)


def _inline(function):
    """Register a formula in numbers as a ufunc."""
    return special(function.__name__.strip("_"), inline=function)


@public
def logsumexp(a, axis=None, b=None, keepdims=False):
    a = np.asarray(as_floats(a))
    counted = a if b is None else np.where(np.equal(b, 0), -np.inf, a)
    peak = np.max(counted, axis, keepdims=True, initial=-np.inf)
    shift = stop_gradient(np.where(np.isfinite(peak), peak, 0))
    terms = np.exp(a - shift)
    if b is None:  # The peak's own term is 1, to which small ones cannot be added.
        count = np.sum(a == shift, axis, keepdims=True).astype(a.dtype)
        log = np.log1p(np.sum(terms - (a == shift), axis, keepdims=True) + (count - 1))
    else:  # A weight of zero still has a slope, but must not meet an infinity.
        terms = np.multiply(b, np.where(np.equal(b, 0) & ~np.isfinite(terms), 0, terms))
        is_peak = a == shift
        large = np.sum(np.where(is_peak, terms, 0), axis, keepdims=True)
        log = _log_of_sum(large, np.sum(np.where(is_peak, 0, terms), axis, keepdims=True))
    return np.sum(log + shift, axis, keepdims=keepdims)


@exact
def _log_of_sum(large, small):
    total = large + small
    lost = np.where(abs(small) < abs(large), ((large - total) + small) / total, 0)
    return np.log(total) + stop_gradient(np.where(np.isfinite(lost), lost, 0))


@public
def _softmax(x, axis=None):
    weights = np.exp((x := np.asarray(x)) - np.max(x, axis, keepdims=True))
    return weights / np.sum(weights, axis, keepdims=True)


@public
def _log_softmax(x, axis=None):
    peak = np.max(x := np.asarray(x), axis, keepdims=True)
    lowered = x - np.where(np.isfinite(peak), peak, 0)
    return lowered - np.log(np.sum(np.exp(lowered), axis, keepdims=True))


@public
def _softplus(x):
    return np.logaddexp(0, x)


@_inline
def expit(x):
    is_positive = abs(x) == x  # `x >= 0` would choose a side for the caller's own ties too.
    small = np.exp(choose(is_positive, -x, x))
    return choose(is_positive, 1, small) / (1 + small)


@_inline
def log_expit(x):
    return -np.logaddexp(0, -x)


@_inline
def logit(p):
    """Near a half, the ratio is near 1, and its logarithm would lose digits."""
    return np.log1p((2 * p - 1) / (1 - p)) if 0.3 < p < 0.7 else np.log(p / (1 - p))


@_inline
def xlogy(x, y):
    return _times_logarithm(x, np.log(y), np.isnan(y))


@_inline
def xlog1py(x, y):
    return _times_logarithm(x, np.log1p(y), np.isnan(y))


def _times_logarithm(x, log, is_nan):
    if x != 0 or is_nan or np.isfinite(log):
        return x * log
    if isinstance(x, complex):
        return 0 * x
    return cast_like(_steep(x) if log > 0 else 0 - _steep(x), x * log)


def _steep(x):
    """At zero, this has the value and the slopes of `-x * log(x)`."""
    return raw_op("math.powf", x, cast_like(0.75, x))


@_inline
def entr(x):
    return choose(x < 0, -np.inf, -xlogy(x, x))


@_inline
def _rel_entr(x, y):
    is_near = (x < 2 * y) & (y < 2 * x)  # Two logarithms would cancel.
    log = choose(is_near, np.log1p((x - y) / y), np.log(x) - np.log(y))
    value = choose((x < 0) | (y < 0), np.inf, choose(x == 0, xlogy(x, 0 * x), x * log))
    return choose(np.isnan(x) | np.isnan(y), np.nan, value)


@_inline
def _huber(delta, r):
    return choose(delta < 0, np.inf, r * r / 2 if abs(r) <= delta else delta * (abs(r) - delta / 2))


@_inline
def _pseudo_huber(delta, r):
    size = delta * delta * np.expm1(np.log1p((r / delta) ** 2) / 2)
    return choose(delta < 0, np.inf, choose((delta == 0) | ((r == 0) & np.isnan(size)), 0, size))


special("kl_div", lambda x, y: np.log(x / y), lambda x, y: 1 - x / y)
special("cbrt", inline=lambda x: np.cbrt(x))
special("exp2", inline=lambda x: np.exp2(x))
special("exp10", inline=lambda x: 10**x)
special("cosm1", inline=lambda x: -2 * np.sin(x / 2) ** 2)
special("expm1", lambda x: np.exp(x), inline=lambda x: np.expm1(x))
special("log1p", lambda x: 1 / (1 + x), inline=lambda x: np.log1p(x))
