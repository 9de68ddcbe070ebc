"""Densities and distribution functions of `scipy.stats`."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ....frontend.markers import Unsupported
from ....frontend.registry import replaces
from ...numpy.routines.kernels import as_floats
from ...numpy.routines.ufuncs import at_each
from ...python.routines.compile_time import known
from . import incomplete
from .gamma import gammaln, log_beta
from .integrals import log_ndtr, ndtr, ndtri
from .special import xlog1py, xlogy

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


def _double(x):
    return np.asarray(x, float)


def _log(scale):
    return np.log(as_floats(scale))


def _log_beta(a, b):
    return at_each(lambda a, b: log_beta(np.float64(a), np.float64(b)), a, b)


@_distribution("norm")
def _norm(x, loc=0, scale=1):
    return _Density(-(_standard(x, loc, scale) ** 2) / 2 - _log(scale) - _LOG_ROOT_TWO_PI)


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
    return _Density(-_log_beta(a, b) - _log(scale), powers, (z < 0) | (z > 1), (a > 0) & (b > 0))


@_distribution("t")
def _student(x, df, loc=0, scale=1):
    _require_fit(lambda df: df + 1, df)
    return _Density(
        at_each(incomplete.t_log_pdf, _double(df), _standard(x, loc, scale)) - _log(scale)
    )


@_distribution("chi2")
def _chi2(x, df, loc=0, scale=1):
    return _gamma(x, as_floats(df) / 2, loc, as_floats(scale) * 2)


@_distribution("f")
def _fisher(x, dfn, dfd, loc=0, scale=1):
    z, a, b = _standard(x, loc, scale), as_floats(dfn) / 2, as_floats(dfd) / 2
    log = a * np.log(a / b) - (a + b) * np.log1p(a / b * z) - _log_beta(a, b) - _log(scale)
    return _Density(log, (_power(z, a - 1),), z < 0, (a > 0) & (b > 0))


@_distribution("poisson", "pmf")
def _poisson(k, mu):
    k, mu = as_floats(k), as_floats(mu)
    return _Density(-mu - gammaln(k + 1), (_power(mu, k),), (k < 0) | (k % 1 > 0), mu >= 0)


@_distribution("binom", "pmf")
def _binomial(k, n, p):
    _require_fit(lambda n: n + 1, n)
    k, n, p = as_floats(k), as_floats(n), as_floats(p)
    ways = -_log_beta(k + 1, n - k + 1) - np.log1p(n)
    powers = _power(p, k), _power_of_complement(p, n - k)
    is_valid = (n >= 0) & (n % 1 == 0) & (p >= 0) & (p <= 1)
    return _Density(ways, powers, (k < 0) | (k > n) | (k % 1 > 0), is_valid)


# Distribution functions


class _Tails(NamedTuple):
    """The functions of a distribution in standard form, which need hold only on its support."""

    cdf: Any
    sf: Any
    ppf: Any
    isf: Any
    loc: Any = 0
    scale: Any = 1
    is_valid: Any = True
    low: Any = 0
    high: Any = np.inf


def _tail(tails, x, is_upper):
    z = _standard(x, tails.loc, tails.scale)
    inside = tails.sf(z) if known(is_upper) else tails.cdf(z)
    value = np.where(z < tails.low, is_upper, np.where(z > tails.high, not is_upper, inside))
    return np.where(tails.is_valid & ~np.isnan(z), value, np.nan)


def _log_tail(tails, x, is_upper):
    own = _tail(tails, x, is_upper)
    return np.where(own < 0.5, np.log(own), np.log1p(-_tail(tails, x, not is_upper)))


def _quantile(tails, q, is_upper):
    q = _double(q)
    inside = tails.isf(q) if known(is_upper) else tails.ppf(q)
    z = np.where(q == is_upper, tails.low, np.where(q == 1 - is_upper, tails.high, inside))
    is_valid = tails.is_valid & np.greater(tails.scale, 0) & (q >= 0) & (q <= 1)
    return np.where(is_valid, tails.loc + z * tails.scale, np.nan)


def _with_tails(name, has_quantiles=True):
    def register(describe):
        methods = {
            "cdf": lambda x, *a, **k: _tail(describe(*a, **k), x, False),
            "sf": lambda x, *a, **k: _tail(describe(*a, **k), x, True),
            "logcdf": lambda x, *a, **k: _log_tail(describe(*a, **k), x, False),
            "logsf": lambda x, *a, **k: _log_tail(describe(*a, **k), x, True),
        }
        if has_quantiles:
            methods["ppf"] = lambda q, *a, **k: _quantile(describe(*a, **k), q, False)
            methods["isf"] = lambda q, *a, **k: _quantile(describe(*a, **k), q, True)
        for method, function in methods.items():
            replaces(f"scipy.stats.{name}.{method}")(function)
        return describe

    return register


def _symmetric(cdf, ppf, loc, scale, is_valid):
    return _Tails(cdf, lambda z: cdf(-z), ppf, lambda q: -ppf(q), loc, scale, is_valid, -np.inf)


def _with_shapes(functions, shapes, loc, scale, high=np.inf):
    """Each of the four `functions` takes the `shapes` first, which must be positive."""
    cdf, sf, ppf, isf = (partial(each, *map(_double, shapes)) for each in functions)
    is_valid = np.greater(shapes[0], 0) & np.greater(shapes[-1], 0)
    return _Tails(cdf, sf, ppf, isf, loc, scale, is_valid, 0, high)


@_with_tails("norm")
def _norm_tails(loc=0, scale=1):
    return _symmetric(ndtr, ndtri, loc, scale, True)


replaces("scipy.stats.norm.logcdf")(lambda x, loc=0, scale=1: log_ndtr(_standard(x, loc, scale)))
replaces("scipy.stats.norm.logsf")(lambda x, loc=0, scale=1: log_ndtr(-_standard(x, loc, scale)))


@_with_tails("t")
def _student_tails(df, loc=0, scale=1):
    cdf, ppf = partial(incomplete.stdtr, _double(df)), partial(incomplete.stdtrit, _double(df))
    return _symmetric(cdf, ppf, loc, scale, np.greater(df, 0))


@_with_tails("gamma")
def _gamma_tails(a, loc=0, scale=1):
    inverses = incomplete.gammaincinv, incomplete.gammainccinv
    return _with_shapes((incomplete.gammainc, incomplete.gammaincc, *inverses), (a,), loc, scale)


@_with_tails("chi2")
def _chi2_tails(df, loc=0, scale=1):
    return _gamma_tails(as_floats(df) / 2, loc, as_floats(scale) * 2)


@_with_tails("expon")
def _expon_tails(loc=0, scale=1):
    tails = lambda z: -np.expm1(-z), lambda z: np.exp(-z)
    return _Tails(*tails, lambda q: -np.log1p(-q), lambda q: -np.log(q), loc, scale)


replaces("scipy.stats.expon.logsf")(
    lambda x, loc=0, scale=1: np.where((z := _standard(x, loc, scale)) < 0, 0, -z)
)


@_with_tails("beta")
def _beta_tails(a, b, loc=0, scale=1):
    inverses = incomplete.betaincinv, incomplete.betainccinv
    return _with_shapes((incomplete.betainc, incomplete.betaincc, *inverses), (a, b), loc, scale, 1)


@_with_tails("f")
def _fisher_tails(dfn, dfd, loc=0, scale=1):
    inverses = incomplete.fdtri, lambda m, n, q: 1 / incomplete.fdtri(n, m, q)
    return _with_shapes((incomplete.fdtr, incomplete.fdtrc, *inverses), (dfn, dfd), loc, scale)


@_with_tails("poisson", has_quantiles=False)
def _poisson_tails(mu):
    tails = lambda k: incomplete.pdtr(k, mu), lambda k: incomplete.pdtrc(k, mu)
    return _Tails(*tails, None, None, is_valid=np.greater_equal(mu, 0), high=1e308)


@_with_tails("binom", has_quantiles=False)
def _binomial_tails(n, p):
    def tail(function, whole, k):
        k = np.floor(k)
        return np.where(k >= n, whole, function(k + 1, n - k, p))

    is_valid = np.greater_equal(n, 0) & (np.mod(n, 1) == 0) & (abs(_double(p) - 0.5) <= 0.5)
    tails = partial(tail, incomplete.betaincc, 1), partial(tail, incomplete.betainc, 0)
    return _Tails(*tails, None, None, is_valid=is_valid)
