"""The descriptive statistics of `scipy.stats`. With no derivative to give, they run in CPython."""

from dataclasses import dataclass

import numpy as np

from ....frontend.markers import Unsupported
from ....frontend.registry import replaces
from ...derivatives.routines.residuals import derivative_order
from ...numpy.routines.arrays import as_vector
from ...python.routines.compile_time import has_floats, is_opaque, refuse


def _data(a, *others):
    if is_opaque(a) or not (derivative_order() and has_floats((a, others))):
        refuse("no derivative flows through this call")
    return np.asarray(a) * 1.0


def _count(a, axis):
    return a.size if axis is None else a.shape[axis]


def _standard_moment(a, order, axis):
    """Like SciPy's, it is NaN for data that differ only by rounding."""
    gaps = a - np.mean(a, axis, keepdims=True)
    variance = np.mean(gaps**2, axis)
    is_flat = variance <= (np.finfo(a.dtype).eps * np.mean(a, axis)) ** 2
    return np.where(is_flat, np.nan, np.mean(gaps**order, axis) / variance ** (order / 2))[()]


@replaces("scipy.stats.skew")
def _skew(a, axis=0, bias=True):
    a = _data(a)
    skew, n = _standard_moment(a, 3, axis), _count(a, axis)
    return skew if bias or n <= 2 else skew * ((n * (n - 1.0)) ** 0.5 / (n - 2))


@replaces("scipy.stats.kurtosis")
def _kurtosis(a, axis=0, fisher=True, bias=True):
    a = _data(a)
    excess, n = _standard_moment(a, 4, axis) - 3, _count(a, axis)
    if not bias and n > 3:
        excess = ((n + 1) * excess + 6) * ((n - 1) / ((n - 2) * (n - 3)))
    return excess if fisher else excess + 3


@replaces("scipy.stats.zscore")
def _zscore(a, axis=0, ddof=0):
    a = _data(a)
    mean, spread = np.mean(a, axis, keepdims=True), np.std(a, axis, ddof=ddof, keepdims=True)
    return np.where(spread <= np.finfo(a.dtype).eps * np.abs(mean), np.nan, (a - mean) / spread)


@replaces("scipy.stats.sem")
def _sem(a, axis=0, ddof=1):
    a = _data(a)
    return np.std(a, axis, ddof=ddof) / _count(a, axis) ** 0.5


@replaces("scipy.stats.gmean")
def _gmean(a, axis=0):
    return np.exp(np.mean(np.log(_data(a)), axis))


@replaces("scipy.stats.entropy")
def _entropy(pk, qk=None, base=None, axis=0):
    from scipy import special

    if base is not None and base <= 0:
        raise ValueError("`base` must be a positive number or `None`.")
    p = _data(pk, qk)
    if qk is None:
        terms = special.entr(p / np.sum(p, axis, keepdims=True))
    else:
        p, q = np.broadcast_arrays(p, np.asarray(qk) * 1.0)
        terms = special.rel_entr(p / p.sum(axis, keepdims=True), q / q.sum(axis, keepdims=True))
    return np.sum(terms, axis) / (1 if base is None else np.log(base))


@dataclass(frozen=True)
class _Correlation:
    statistic: float
    pvalue: float

    def __iter__(self):
        return iter((self.statistic, self.pvalue))

    def __getitem__(self, index):
        return (self.statistic, self.pvalue)[index]


@dataclass(frozen=True)
class _Regression:
    slope: float
    intercept: float
    rvalue: float
    pvalue: float
    stderr: float
    intercept_stderr: float

    def _items(self):
        return self.slope, self.intercept, self.rvalue, self.pvalue, self.stderr

    def __iter__(self):
        return iter(self._items())

    def __getitem__(self, index):
        return self._items()[index]


def _paired(x, y):
    """The mean squares and product of their deviations, their correlation, and its p-value."""
    from scipy import special

    if len(x) != len(y):
        raise ValueError("`x` and `y` must have the same length.")
    if len(x) < 3:
        raise Unsupported("under a derivative, a correlation needs at least three points")
    dx, dy, freedom = x - x.mean(), y - y.mean(), len(x) - 2
    xx, yy, xy = np.mean(dx * dx), np.mean(dy * dy), np.mean(dx * dy)
    r = np.clip(xy / np.sqrt(xx * yy), -1, 1)
    return xx, yy, xy, r, special.betainc(freedom / 2, 0.5, (1 - r) * (1 + r))


@replaces("scipy.stats.pearsonr")
def _pearsonr(x, y):
    return _Correlation(*_paired(as_vector(_data(x, y)), as_vector(_data(y, x)))[3:])


@replaces("scipy.stats.linregress")
def _linregress(x, y):
    x, y = as_vector(_data(x, y)), as_vector(_data(y, x))
    xx, yy, xy, r, chance = _paired(x, y)
    if np.max(x) == np.min(x):
        raise ValueError("Cannot calculate a linear regression if all x values are identical")
    slope, error = xy / xx, np.sqrt((1 - r * r) * yy / xx / (len(x) - 2))
    intercept = y.mean() - slope * x.mean()
    return _Regression(slope, intercept, r, chance, error, error * np.sqrt(np.mean(x * x)))
