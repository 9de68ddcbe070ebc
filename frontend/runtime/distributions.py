"""Densities and distribution functions of `scipy.stats`."""

import math

import numpy as np

from ..library.registry import replaces
from .kernels import as_floats
from .special import betaln, gammaln, log_ndtr, ndtr, ndtri, xlog1py, xlogy
from .ufuncs import elementwise

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


def _density(name, kind="pdf"):
    """Register the logarithm of a density, and the density itself."""

    def register(log_density):
        @replaces(f"scipy.stats.{name}.log{kind}")
        def of_floats(*args, **named):
            return log_density(*tuple(map(as_floats, args)), **named)

        replaces(f"scipy.stats.{name}.{kind}")(
            lambda *args, **named: np.exp(of_floats(*args, **named))
        )
        return log_density

    return register


def _standard(x, loc, scale):
    """NaN where the scale is not positive."""
    return (np.asarray(x, float) - loc) / np.where(np.greater(scale, 0), scale, np.nan)


def _within(is_outside, is_valid, log_density):
    return np.where(is_valid, np.where(is_outside, -np.inf, log_density), np.nan)


@_density("norm")
def _norm(x, loc=0, scale=1):
    return -(_standard(x, loc, scale) ** 2) / 2 - np.log(scale) - _LOG_ROOT_TWO_PI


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


@_density("lognorm")
def _lognorm(x, s, loc=0, scale=1):
    z = _standard(x, loc, scale)
    return _within(z <= 0, s > 0, _norm(np.log(z), 0, s) - np.log(z * scale))


@_density("expon")
def _expon(x, loc=0, scale=1):
    return _within((z := _standard(x, loc, scale)) < 0, True, -z - np.log(scale))


@_density("gamma")
def _gamma(x, a, loc=0, scale=1):
    z = _standard(x, loc, scale)
    return _within(z < 0, a > 0, xlogy(a - 1, z) - z - gammaln(a) - np.log(scale))


@_density("beta")
def _beta(x, a, b, loc=0, scale=1):
    z = _standard(x, loc, scale)
    log = xlogy(a - 1, z) + xlog1py(b - 1, -z) - betaln(a, b) - np.log(scale)
    return _within((z < 0) | (z > 1), (a > 0) & (b > 0), log)


@_density("t")
def _student(x, df, loc=0, scale=1):
    tail = (df + 1) / 2 * np.log1p(_standard(x, loc, scale) ** 2 / df)
    log = -tail - betaln(df / 2, 0.5) - np.log(np.sqrt(df) * scale)
    return np.where(df == np.inf, _norm(x, loc, scale), log)


@_density("poisson", "pmf")
def _poisson(k, mu):
    return _within((k < 0) | (k % 1 > 0), mu >= 0, xlogy(k, mu) - mu - gammaln(k + 1))


@_density("binom", "pmf")
def _binomial(k, n, p):
    ways = -betaln(k + 1.0, n - k + 1.0) - np.log1p(n + 0.0)
    is_valid = (n >= 0) & (n % 1 == 0) & (p >= 0) & (p <= 1)
    return _within(
        (k < 0) | (k > n) | (k % 1 > 0), is_valid, ways + xlogy(k, p) + xlog1py(n - k, -p)
    )
