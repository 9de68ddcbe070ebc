"""Densities and distribution functions of `scipy.stats`."""

import math
from typing import Any, NamedTuple

import numpy as np

from ....frontend.markers import Unsupported
from ....frontend.registry import replaces
from ...numpy.routines.kernels import as_floats
from ...numpy.routines.ufuncs import at_each, elementwise
from .special import betaln, gammaln, log_ndtr, ndtr, ndtri, xlog1py, xlogy

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class _Power(NamedTuple):
    """A factor of a density, which is zero or infinite at an end of the support."""

    base: Any
    exponent: Any
    log: Any


class _Density(NamedTuple):
    """`exp(log)` times each of `powers`."""

    log: Any
    powers: Any = ()
    is_outside: Any = False
    is_valid: Any = True


def _power(base, exponent):
    return _Power(base, exponent, xlogy(exponent, base))


def _power_of_complement(x, exponent):
    return _Power(1 - x, exponent, xlog1py(exponent, -x))


def _logarithm(density):
    log = density.log
    for power in density.powers:
        log = log + power.log
    return np.where(density.is_valid, np.where(density.is_outside, -np.inf, log), np.nan)


def _value(density):
    """Where a base is zero, the logarithm would lose the slope of its power."""
    log, factor = density.log, 1.0
    for power in density.powers:
        log = log + np.where(power.base == 0, 0, power.log)
        factor = factor * at_each(_power_if_zero, power.base, power.exponent)
    return np.where(density.is_valid, np.where(density.is_outside, 0, factor * np.exp(log)), np.nan)


def _power_if_zero(base, exponent):
    return np.power(float(base), float(exponent)) if base == 0 else np.float64(1)


def _distribution(name, kind="pdf"):
    """Register a density and its logarithm."""

    def register(describe):
        replaces(f"scipy.stats.{name}.log{kind}")(lambda *a, **k: _logarithm(describe(*a, **k)))
        replaces(f"scipy.stats.{name}.{kind}")(lambda *a, **k: _value(describe(*a, **k)))
        return describe

    return register


def _standard(x, loc, scale):
    """NaN where the scale is not positive."""
    _require_fit(lambda x, loc: x - loc, x, loc)
    return (np.asarray(x, float) - loc) / np.where(np.greater(scale, 0), scale, np.nan)


def _require_fit(term, *operands):
    """SciPy computes `term` in the type of the operands, where a narrow integer wraps round."""
    arrays = tuple(np.asarray(each) for each in operands)
    dtype = np.result_type(*arrays)
    is_narrow = dtype.kind == "u" or (dtype.kind == "i" and dtype.itemsize < 8)
    half = 2.0 ** (8 * dtype.itemsize - 1)
    if is_narrow and np.any(abs(term(*arrays) - term(*(a * 1.0 for a in arrays))) > half):
        raise Unsupported("these integers would wrap round inside SciPy; use astype(float)")


def _log(scale):
    return np.log(as_floats(scale))


@_distribution("norm")
def _norm(x, loc=0, scale=1):
    return _Density(-(_standard(x, loc, scale) ** 2) / 2 - _log(scale) - _LOG_ROOT_TWO_PI)


for _name, _function in {
    "cdf": lambda x, loc=0, scale=1: ndtr(_standard(x, loc, scale)),
    "sf": lambda x, loc=0, scale=1: ndtr(-_standard(x, loc, scale)),
    "logcdf": lambda x, loc=0, scale=1: elementwise(log_ndtr, _standard(x, loc, scale)),
    "logsf": lambda x, loc=0, scale=1: elementwise(log_ndtr, -_standard(x, loc, scale)),
    "ppf": lambda q, loc=0, scale=1: (
        loc + elementwise(ndtri, q) * np.where(scale > 0, scale, np.nan)
    ),
}.items():
    replaces(f"scipy.stats.norm.{_name}")(_function)


@_distribution("lognorm")
def _lognorm(x, s, loc=0, scale=1):
    _require_fit(lambda s: 2 * s * s, s)
    z, s = _standard(x, loc, scale), as_floats(s)
    return _Density(_norm(np.log(z), 0, s).log - np.log(z * scale), (), z <= 0, s > 0)


@_distribution("expon")
def _expon(x, loc=0, scale=1):
    z = _standard(x, loc, scale)
    return _Density(-z - _log(scale), (), z < 0)


@_distribution("gamma")
def _gamma(x, a, loc=0, scale=1):
    z, a = _standard(x, loc, scale), as_floats(a)
    return _Density(-z - gammaln(a) - _log(scale), (_power(z, a - 1),), z < 0, a > 0)


@_distribution("beta")
def _beta(x, a, b, loc=0, scale=1):
    z, a, b = _standard(x, loc, scale), as_floats(a), as_floats(b)
    powers = _power(z, a - 1), _power_of_complement(z, b - 1)
    return _Density(-betaln(a, b) - _log(scale), powers, (z < 0) | (z > 1), (a > 0) & (b > 0))


@_distribution("t")
def _student(x, df, loc=0, scale=1):
    _require_fit(lambda df: df + 1, df)
    df = as_floats(df)
    tail = (df + 1) / 2 * np.log1p(_standard(x, loc, scale) ** 2 / df)
    log = -tail - betaln(df / 2, 0.5) - np.log(np.sqrt(df) * scale)
    return _Density(np.where(df == np.inf, _norm(x, loc, scale).log, log))


@_distribution("poisson", "pmf")
def _poisson(k, mu):
    k, mu = as_floats(k), as_floats(mu)
    return _Density(-mu - gammaln(k + 1), (_power(mu, k),), (k < 0) | (k % 1 > 0), mu >= 0)


@_distribution("binom", "pmf")
def _binomial(k, n, p):
    _require_fit(lambda n: n + 1, n)
    k, n, p = as_floats(k), as_floats(n), as_floats(p)
    ways = -betaln(k + 1, n - k + 1) - np.log1p(n)
    powers = _power(p, k), _power_of_complement(p, n - k)
    is_valid = (n >= 0) & (n % 1 == 0) & (p >= 0) & (p <= 1)
    return _Density(ways, powers, (k < 0) | (k > n) | (k % 1 > 0), is_valid)
