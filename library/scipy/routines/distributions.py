"""The methods of every distribution of one variable in `scipy.stats`.

A distribution is a `Family`, which is a row of formulas for its standard form, with values for the
shapes, the location and the scale. The rows are in `continuous.py` and `discrete.py`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ....frontend.markers import Unsupported
from ...numpy.routines.ufuncs import at_each
from .gamma import log_beta
from .special import xlog1py, xlogy

Formula = Callable[..., Any] | None


@dataclass(frozen=True)
class Family:
    """Each formula takes the shapes last, and need hold only on the support, for valid shapes."""

    density: Callable[..., Any]
    """The logarithm of the density, or a `Product`. Its parameters give the shapes their names."""
    valid: Formula = None
    """Which shapes are allowed. By default, positive ones."""
    low: Formula | float = None
    high: Formula | float = None
    """An end of the support, unless that is infinite."""
    is_open: bool = False
    """Whether the density is zero at `low`, whatever its formula says."""
    is_discrete: bool = False
    cdf: Formula = None
    sf: Formula = None
    logcdf: Formula = None
    logsf: Formula = None
    ppf: Formula = None
    isf: Formula = None
    mean: Formula = None
    var: Formula = None
    entropy: Formula = None
    wraps: Formula = None
    """A term that SciPy computes in the type of the first shape."""

    @property
    def shapes(self):
        code = self.density.__code__
        return code.co_varnames[1 : code.co_argcount]

    def has(self, method):
        return all(getattr(self, column) for column in METHODS[method])


METHODS = {
    **dict.fromkeys(["pdf", "logpdf", "pmf", "logpmf"], ()),
    **dict.fromkeys(["cdf", "sf", "logcdf", "logsf"], ("cdf", "sf")),
    **dict.fromkeys(["ppf", "isf", "median", "interval"], ("ppf", "isf")),
    **dict.fromkeys(["var", "std"], ("var",)),
    "mean": ("mean",),
    "entropy": ("entropy",),
}
"""The formulas that each method of `Distribution` needs."""

FAMILIES: dict[str, Family] = {}


def family(names, density, is_symmetric=False, inverse=None, **formulas):
    """Declare a family under each of `names`, and derive the formulas that follow from others.

    `inverse` is that of `logsf` or, if there is none, of `logcdf`.
    """
    row = Family(density, **formulas)
    if is_symmetric:
        row = _mirrored(row)
    elif row.cdf is None and (log := row.logsf or row.logcdf):
        own, other = ("sf", "cdf") if row.logsf else ("cdf", "sf")
        derived = {own: lambda *at: np.exp(log(*at)), other: lambda *at: -np.expm1(log(*at))}
        if inverse is not None:
            own, other = ("isf", "ppf") if row.logsf else ("ppf", "isf")
            derived[own] = lambda q, *shapes: inverse(np.log(q), *shapes)
            derived[other] = lambda q, *shapes: inverse(np.log1p(-q), *shapes)
        row = replace(row, **derived)
    FAMILIES.update(dict.fromkeys(names.split(), row))


def _mirrored(row):
    cdf, logcdf, ppf = row.cdf, row.logcdf, row.ppf
    return replace(
        row,
        sf=cdf and (lambda z, *shapes: cdf(-z, *shapes)),
        logsf=logcdf and (lambda z, *shapes: logcdf(-z, *shapes)),
        isf=ppf and (lambda q, *shapes: -ppf(q, *shapes)),
    )


# Densities that are zero or infinite at an end of the support


class _Power(NamedTuple):
    base: Any
    exponent: Any
    log: Any


class Product(NamedTuple):
    """`exp(log)` times each of `powers`."""

    log: Any
    powers: Any


def times(log, *powers):
    return Product(log, powers)


def power(base, exponent):
    return _Power(base, exponent, xlogy(exponent, base))


def power_of_complement(x, exponent):
    return _Power(1 - x, exponent, xlog1py(exponent, -x))


def logarithm_of(density):
    if not isinstance(density, Product):
        return density
    log = density.log
    for each in density.powers:
        log = log + each.log
    return log


def value_of(density):
    """Where a base is zero, the logarithm would lose the slope of its power."""
    if not isinstance(density, Product):
        return np.exp(density)
    log, factor = density.log, 1.0
    for each in density.powers:
        log = log + np.where(each.base == 0, 0, each.log)
        factor = factor * at_each(_power_if_zero, each.base, each.exponent)
    return factor * np.exp(log)


def _power_if_zero(base, exponent):
    return np.power(float(base), float(exponent)) if base == 0 else np.float64(1)


def betaln(a, b):
    return at_each(lambda a, b: log_beta(np.float64(a), np.float64(b)), a, b)


def double(x):
    return np.asarray(x, float)


def _require_fit(term, *operands):
    """SciPy computes `term` in the type of the operands, where a narrow integer wraps round."""
    arrays = tuple(np.asarray(each) for each in operands)
    dtype = np.result_type(*arrays)
    is_narrow = dtype.kind == "u" or (dtype.kind == "i" and dtype.itemsize < 8)
    half = 2.0 ** (8 * dtype.itemsize - 1)
    if is_narrow and np.any(abs(term(*arrays) - term(*(a * 1.0 for a in arrays))) > half):
        raise Unsupported("these integers would wrap round inside SciPy; use astype(float)")


def distribution(row, loc, scale, *shapes):
    if row.wraps is not None:
        _require_fit(row.wraps, shapes[0])
    shapes = tuple(double(each) for each in shapes)
    is_valid = True
    if row.valid is None:
        for each in shapes:
            is_valid = is_valid & (each > 0)
    else:
        is_valid = row.valid(*shapes)
    scale = double(scale)
    return Distribution(row, shapes, loc, np.where(scale > 0, scale, np.nan), is_valid)


class Distribution(NamedTuple):
    row: Any
    shapes: Any
    loc: Any
    scale: Any
    """NaN where it is not positive."""
    is_valid: Any

    def logpdf(self, x):
        z = self._standard(x)
        log = logarithm_of(self.row.density(z, *self.shapes)) - np.log(self.scale)
        return self._checked(np.where(self._is_outside(z), -np.inf, log))

    def pdf(self, x):
        z = self._standard(x)
        value = value_of(self.row.density(z, *self.shapes)) / self.scale
        return self._checked(np.where(self._is_outside(z), 0, value))

    def logpmf(self, k):
        return self.logpdf(k)

    def pmf(self, k):
        return self.pdf(k)

    def cdf(self, x):
        return self._tail(self.row.cdf, x, 0.0, 1.0)

    def sf(self, x):
        return self._tail(self.row.sf, x, 1.0, 0.0)

    def logcdf(self, x):
        if self.row.logcdf is None:
            return _log_of_tail(self.cdf(x), self.sf(x))
        return self._tail(self.row.logcdf, x, -np.inf, 0.0)

    def logsf(self, x):
        if self.row.logsf is None:
            return _log_of_tail(self.sf(x), self.cdf(x))
        return self._tail(self.row.logsf, x, 0.0, -np.inf)

    def ppf(self, q):
        return self._quantile(self.row.ppf, double(q), 0, 1)

    def isf(self, q):
        return self._quantile(self.row.isf, double(q), 1, 0)

    def median(self):
        return self.ppf(0.5)

    def interval(self, confidence):
        mass = double(confidence)
        if np.any((mass < 0) | (mass > 1)):
            raise ValueError("the confidence must lie between 0 and 1")
        return self.ppf((1 - mass) / 2), self.ppf((1 + mass) / 2)

    def mean(self):
        return self._checked(double(self.loc) + self.scale * self.row.mean(*self.shapes))

    def var(self):
        return self._at_any_location(self.scale * self.scale * self.row.var(*self.shapes))

    def std(self):
        return self._at_any_location(self.scale * np.sqrt(self.row.var(*self.shapes)))

    def entropy(self):
        return self._at_any_location(np.log(self.scale) + self.row.entropy(*self.shapes))

    def _checked(self, value):
        return np.where(self.is_valid, value, np.nan)

    def _at_any_location(self, value):
        return self._checked(np.where(np.isnan(double(self.loc)), np.nan, value))

    def _standard(self, x):
        _require_fit(lambda x, loc: x - loc, x, self.loc)
        return (double(x) - double(self.loc)) / self.scale

    def _end(self, end, infinity):
        return infinity if end is None else end(*self.shapes) if callable(end) else end

    def _is_outside(self, z):
        row, is_outside = self.row, False
        if row.low is not None:
            low = self._end(row.low, -np.inf)
            is_outside = (z <= low) | (z == np.inf) if row.is_open else z < low
        if row.high is not None:
            is_outside = is_outside | (z > self._end(row.high, np.inf))
        return is_outside | (np.floor(z) < z) if row.is_discrete else is_outside

    def _tail(self, formula, x, below, above):
        """An infinite `x` gives a constant, or else its slope by the scale would be NaN."""
        row, z = self.row, self._standard(x)
        low, high = self._end(row.low, -np.inf), self._end(row.high, np.inf)
        inside = formula(np.floor(z) if row.is_discrete else z, *self.shapes)
        is_below = (z <= low if row.is_open else z < low) | (z == -np.inf)
        is_above = (z >= high if row.is_discrete else z > high) | (z == np.inf)
        value = np.where(is_below, below, np.where(is_above, above, inside))
        return self._checked(np.where(np.isnan(z), np.nan, value))

    def _quantile(self, formula, q, at_low, at_high):
        low, high = self._end(self.row.low, -np.inf), self._end(self.row.high, np.inf)
        z = np.where(q == at_low, low, np.where(q == at_high, high, formula(q, *self.shapes)))
        return self._checked(
            np.where((q >= 0) & (q <= 1), double(self.loc) + z * self.scale, np.nan)
        )


def _log_of_tail(own, other):
    return np.where(own < 0.5, np.log(own), np.log1p(-other))
