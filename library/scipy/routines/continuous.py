"""The continuous families of `scipy.stats`, in standard form. See `distributions.Family`."""

import math

import numpy as np

from ...numpy.routines.ufuncs import at_each
from . import incomplete
from .bessel import i0e, i1e
from .distributions import betaln, family, power, power_of_complement, times
from .gamma import gamma, gammaln, poch, psi, psi_gap, stirling_rest
from .hypergeometric import exprel, hyperu
from .incomplete import (
    betainc,
    betaincc,
    betainccinv,
    betaincinv,
    gammainc,
    gammaincc,
    gammainccinv,
    gammaincinv,
)
from .integrals import erf, erfcinv, erfinv, log_ndtr, ndtr, ndtri, ndtri_exp, owens_t
from .special import expit, log_expit, logit, xlog1py

_PI, _EULER = math.pi, float(np.euler_gamma)
_LOG_TWO, _ROOT_TWO = math.log(2), math.sqrt(2)
_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
_NORMAL_ENTROPY = _LOG_ROOT_TWO_PI + 0.5

# fmt: off

# The normal distribution and its kin

family("norm", lambda z: _log_normal(z), is_symmetric=True,
    cdf=lambda z: ndtr(z), logcdf=lambda z: log_ndtr(z), ppf=lambda q: ndtri(q),
    mean=lambda: 0.0, var=lambda: 1.0, entropy=lambda: _NORMAL_ENTROPY)
family("halfnorm", lambda z: _LOG_TWO + _log_normal(z), low=0,
    cdf=lambda z: erf(z / _ROOT_TWO), sf=lambda z: 2 * ndtr(-z),
    logsf=lambda z: np.where(z < 1, np.log1p(-erf(z / _ROOT_TWO)), _LOG_TWO + log_ndtr(-z)),
    ppf=lambda q: _ROOT_TWO * erfinv(q), isf=lambda q: -ndtri(q / 2),
    mean=lambda: math.sqrt(2 / _PI), var=lambda: 1 - 2 / _PI,
    entropy=lambda: _NORMAL_ENTROPY - _LOG_TWO)
family("lognorm", lambda z, s: _log_normal(np.log(z) / s) - np.log(z) - np.log(s),
    low=0, is_open=True, wraps=lambda s: 2 * s * s,
    cdf=lambda z, s: ndtr(np.log(z) / s), sf=lambda z, s: ndtr(-np.log(z) / s),
    logcdf=lambda z, s: log_ndtr(np.log(z) / s), logsf=lambda z, s: log_ndtr(-np.log(z) / s),
    ppf=lambda q, s: np.exp(s * ndtri(q)), isf=lambda q, s: np.exp(-s * ndtri(q)),
    mean=lambda s: np.exp(s * s / 2), var=lambda s: np.exp(s * s) * np.expm1(s * s),
    entropy=lambda s: _NORMAL_ENTROPY + np.log(s))
family("truncnorm", lambda z, a, b: _log_normal(z) - _log_mass(a, b),
    valid=lambda a, b: a < b, low=lambda a, b: a, high=lambda a, b: b,
    cdf=lambda z, a, b: _share(a, z, a, b), sf=lambda z, a, b: _share(z, b, a, b),
    logcdf=lambda z, a, b: _log_share(a, z, z, b, a, b),
    logsf=lambda z, a, b: _log_share(z, b, a, z, a, b),
    ppf=lambda q, a, b: _truncated_ppf(q, a, b), isf=lambda q, a, b: -_truncated_ppf(q, -b, -a),
    mean=lambda a, b: _at_bounds(a, b, 0),
    var=lambda a, b: 1 + _at_bounds(a, b, 1) - _at_bounds(a, b, 0) ** 2,
    entropy=lambda a, b: _NORMAL_ENTROPY + _log_mass(a, b) + _at_bounds(a, b, 1) / 2)
family("skewnorm", lambda z, a: _LOG_TWO + _log_normal(z) + log_ndtr(a * z),
    valid=lambda a: np.isfinite(a),
    cdf=lambda z, a: at_each(_skewed_cdf, z, a), sf=lambda z, a: at_each(_skewed_cdf, -z, -a),
    mean=lambda a: a * np.sqrt(2 / _PI / (1 + a * a)),
    var=lambda a: 1 - 2 / _PI * a * a / (1 + a * a))
family("exponnorm", lambda z, K: _log_delayed(z, K) - np.log(K),
    cdf=lambda z, K: ndtr(z) - np.exp(_log_delayed(z, K)),
    sf=lambda z, K: ndtr(-z) + np.exp(_log_delayed(z, K)),
    mean=lambda K: K, var=lambda K: 1 + K * K)
family("gennorm", lambda z, beta: np.log(beta / 2) - gammaln(1 / beta) - abs(z) ** beta,
    mean=lambda beta: 0 * beta, var=lambda beta: poch(1 / beta, 2 / beta),
    entropy=lambda beta: 1 / beta - np.log(beta / 2) + gammaln(1 / beta))
family("invgauss", lambda z, mu: _log_passage(z, mu), low=0, is_open=True,
    cdf=lambda z, mu: np.exp(_passed(z, mu)), sf=lambda z, mu: np.exp(_not_passed(z, mu)),
    logcdf=lambda z, mu: _passed(z, mu), logsf=lambda z, mu: _not_passed(z, mu),
    mean=lambda mu: mu, var=lambda mu: mu**3,
    entropy=lambda mu: _NORMAL_ENTROPY + 1.5 * (np.log(mu) - hyperu(1.0, 1.0, 2 / mu)))
family("levy", lambda z: -0.5 / z - 1.5 * np.log(z) - _LOG_ROOT_TWO_PI, low=0, is_open=True,
    cdf=lambda z: 2 * ndtr(-1 / np.sqrt(z)), sf=lambda z: erf(np.sqrt(0.5 / z)),
    ppf=lambda q: 0.5 / erfcinv(q) ** 2, isf=lambda q: 0.5 / erfinv(q) ** 2,
    mean=lambda: np.inf, var=lambda: np.inf,
    entropy=lambda: (1 + 3 * _EULER + math.log(16 * _PI)) / 2)
family("vonmises",
    lambda z, kappa: -2 * kappa * np.sin(z / 2) ** 2 - np.log(2 * _PI * i0e(kappa)),
    valid=lambda kappa: kappa >= 0,
    entropy=lambda kappa: kappa * (1 - i1e(kappa) / i0e(kappa)) + np.log(2 * _PI * i0e(kappa)))

# Other families on the whole line

family("t", lambda z, df: at_each(incomplete.t_log_pdf, df, z), is_symmetric=True,
    wraps=lambda df: df + 1,
    cdf=lambda z, df: incomplete.stdtr(df, z), ppf=lambda q, df: incomplete.stdtrit(df, q),
    mean=lambda df: np.where(df > 1, 0, np.inf),
    var=lambda df: np.where(df > 2, 1 + 2 / (df - 2), np.where(df > 1, np.inf, np.nan)),
    entropy=lambda df: np.where(df == np.inf, _NORMAL_ENTROPY,
        (df + 1) / 2 * _gap(df / 2, 0.5) + np.log(df) / 2 + betaln(df / 2, 0.5)))
family("cauchy", lambda z: _log_cauchy(z), is_symmetric=True,
    cdf=lambda z: np.arctan2(1, -z) / _PI, ppf=lambda q: -_cotangent(q),
    mean=lambda: np.nan, var=lambda: np.nan, entropy=lambda: math.log(4 * _PI))
family("halfcauchy", lambda z: _LOG_TWO + _log_cauchy(z), low=0,
    cdf=lambda z: np.arctan(z) * (2 / _PI), sf=lambda z: np.arctan2(1, z) * (2 / _PI),
    ppf=lambda q: np.where(q < 0.5, np.tan(_PI / 2 * q), _cotangent((1 - q) / 2)),
    isf=lambda q: _cotangent(q / 2),
    mean=lambda: np.inf, var=lambda: np.inf, entropy=lambda: math.log(2 * _PI))
family("laplace", lambda z: -abs(z) - _LOG_TWO, is_symmetric=True,
    cdf=lambda z: np.where(z < 0, np.exp(z) / 2, 1 - np.exp(-z) / 2),
    logcdf=lambda z: np.where(z < 0, z - _LOG_TWO, np.log1p(-np.exp(-z) / 2)),
    ppf=lambda q: np.where(q < 0.5, np.log(2 * q), -np.log(2 - 2 * q)),
    mean=lambda: 0.0, var=lambda: 2.0, entropy=lambda: 1 + _LOG_TWO)
family("logistic", lambda z: _log_logistic(z), is_symmetric=True,
    cdf=lambda z: expit(z), logcdf=lambda z: log_expit(z), ppf=lambda q: logit(q),
    mean=lambda: 0.0, var=lambda: _PI**2 / 3, entropy=lambda: 2.0)

# The gamma distribution and its kin

family("expon", lambda z: -z, low=0, logsf=lambda z: -z, inverse=lambda log: -log,
    mean=lambda: 1.0, var=lambda: 1.0, entropy=lambda: 1.0)
family("gamma erlang", lambda z, a: times(-z - gammaln(a), power(z, a - 1)), low=0,
    cdf=lambda z, a: gammainc(a, z), sf=lambda z, a: gammaincc(a, z),
    ppf=lambda q, a: gammaincinv(a, q), isf=lambda q, a: gammainccinv(a, q),
    mean=lambda a: a, var=lambda a: a, entropy=lambda a: _gamma_entropy(a))
family("chi2",
    lambda z, df: times(-z / 2 - gammaln(df / 2) - _LOG_TWO, power(z / 2, df / 2 - 1)), low=0,
    cdf=lambda z, df: gammainc(df / 2, z / 2), sf=lambda z, df: gammaincc(df / 2, z / 2),
    ppf=lambda q, df: 2 * gammaincinv(df / 2, q), isf=lambda q, df: 2 * gammainccinv(df / 2, q),
    mean=lambda df: df, var=lambda df: 2 * df,
    entropy=lambda df: _gamma_entropy(df / 2) + _LOG_TWO)
family("invgamma", lambda z, a: -(a + 1) * np.log(z) - 1 / z - gammaln(a), low=0, is_open=True,
    cdf=lambda z, a: gammaincc(a, 1 / z), sf=lambda z, a: gammainc(a, 1 / z),
    ppf=lambda q, a: 1 / gammainccinv(a, q), isf=lambda q, a: 1 / gammaincinv(a, q),
    mean=lambda a: np.where(a > 1, 1 / (a - 1), np.inf),
    var=lambda a: np.where(a > 2, 1 / ((a - 1) ** 2 * (a - 2)), np.inf),
    entropy=lambda a: _gamma_entropy(a) - 2 * psi(a))
family("chi", lambda z, df: _root_of_gamma(z, df / 2, 0.5), low=0,
    cdf=lambda z, df: gammainc(df / 2, z * z / 2), sf=lambda z, df: gammaincc(df / 2, z * z / 2),
    ppf=lambda q, df: np.sqrt(2 * gammaincinv(df / 2, q)),
    isf=lambda q, df: np.sqrt(2 * gammainccinv(df / 2, q)),
    mean=lambda df: _ROOT_TWO * poch(df / 2, 0.5), var=lambda df: df - 2 * poch(df / 2, 0.5) ** 2,
    entropy=lambda df: _gamma_entropy(df / 2) - (_LOG_TWO + psi(df / 2)) / 2)
family("nakagami", lambda z, nu: _root_of_gamma(z, nu, nu), low=0,
    cdf=lambda z, nu: gammainc(nu, nu * z * z), sf=lambda z, nu: gammaincc(nu, nu * z * z),
    ppf=lambda q, nu: np.sqrt(gammaincinv(nu, q) / nu),
    isf=lambda q, nu: np.sqrt(gammainccinv(nu, q) / nu),
    mean=lambda nu: poch(nu, 0.5) / np.sqrt(nu), var=lambda nu: 1 - poch(nu, 0.5) ** 2 / nu,
    entropy=lambda nu: _gamma_entropy(nu) - _LOG_TWO - (np.log(nu) + psi(nu)) / 2)
family("maxwell", lambda z: _root_of_gamma(z, 1.5, 0.5), low=0,
    cdf=lambda z: gammainc(1.5, z * z / 2), sf=lambda z: gammaincc(1.5, z * z / 2),
    ppf=lambda q: np.sqrt(2 * gammaincinv(1.5, q)), isf=lambda q: np.sqrt(2 * gammainccinv(1.5, q)),
    mean=lambda: math.sqrt(8 / _PI), var=lambda: 3 - 8 / _PI,
    entropy=lambda: _EULER + _LOG_ROOT_TWO_PI - 0.5)
family("rayleigh", lambda z: times(-z * z / 2, power(_finite(z), 1.0)), low=0,
    logsf=lambda z: -z * z / 2, inverse=lambda log: np.sqrt(-2 * log),
    mean=lambda: math.sqrt(_PI / 2), var=lambda: 2 - _PI / 2,
    entropy=lambda: 1 + (_EULER - _LOG_TWO) / 2)

# The beta distribution and its kin

family("beta", lambda z, a, b: times(-betaln(a, b), power(z, a - 1), power_of_complement(z, b - 1)),
    low=0, high=1,
    cdf=lambda z, a, b: betainc(a, b, z), sf=lambda z, a, b: betaincc(a, b, z),
    ppf=lambda q, a, b: betaincinv(a, b, q), isf=lambda q, a, b: betainccinv(a, b, q),
    mean=lambda a, b: a / (a + b), var=lambda a, b: a * b / ((a + b) ** 2 * (a + b + 1)),
    entropy=lambda a, b: betaln(a, b) + (a - 1) * _gap(a, b) + (b - 1) * _gap(b, a))
family("f", lambda z, dfn, dfd: _ratio_of_gammas(z, dfn / 2, dfd / 2, dfn / dfd), low=0,
    cdf=lambda z, m, n: incomplete.fdtr(m, n, z), sf=lambda z, m, n: incomplete.fdtrc(m, n, z),
    ppf=lambda q, m, n: incomplete.fdtri(m, n, q),
    isf=lambda q, m, n: 1 / incomplete.fdtri(n, m, q),
    mean=lambda m, n: np.where(n > 2, n / (n - 2), np.inf),
    var=lambda m, n: np.where(n > 4, 2 * (n / (n - 2)) ** 2 * (m + n - 2) / (m * (n - 4)), np.inf),
    entropy=lambda m, n: np.log(n / m) + _ratio_entropy(m / 2, n / 2))
family("betaprime", lambda z, a, b: _ratio_of_gammas(z, a, b, 1.0), low=0, is_open=True,
    cdf=lambda z, a, b: incomplete.fdtr(2 * a, 2 * b, z * b / a),
    sf=lambda z, a, b: incomplete.fdtrc(2 * a, 2 * b, z * b / a),
    ppf=lambda q, a, b: incomplete.fdtri(2 * a, 2 * b, q) * a / b,
    isf=lambda q, a, b: a / b / incomplete.fdtri(2 * b, 2 * a, q),
    mean=lambda a, b: np.where(b > 1, a / (b - 1), np.inf),
    var=lambda a, b: np.where(b > 2, a * (a + b - 1) / ((b - 2) * (b - 1) ** 2), np.inf),
    entropy=lambda a, b: _ratio_entropy(a, b))
family("powerlaw", lambda z, a: times(np.log(a), power(z, a - 1)),
    low=lambda a: np.where(a < 1, 5e-324, 0), high=1,  # SciPy leaves the pole out of the support.
    cdf=lambda z, a: z**a, sf=lambda z, a: -np.expm1(a * np.log(z)),
    logcdf=lambda z, a: a * np.log(z),
    ppf=lambda q, a: q ** (1 / a), isf=lambda q, a: np.exp(np.log1p(-q) / a),
    mean=lambda a: a / (a + 1), var=lambda a: a / ((a + 2) * (a + 1) ** 2),
    entropy=lambda a: 1 - 1 / a - np.log(a))

# Other families on an interval

family("uniform", lambda z: 0 * z, low=0, high=1,
    cdf=lambda z: z, sf=lambda z: 1 - z, ppf=lambda q: q, isf=lambda q: 1 - q,
    mean=lambda: 0.5, var=lambda: 1 / 12, entropy=lambda: 0.0)
family("loguniform reciprocal", lambda z, a, b: -np.log(z) - np.log(_span(a, b)),
    valid=lambda a, b: (a > 0) & (b > a), low=lambda a, b: a, high=lambda a, b: b,
    cdf=lambda z, a, b: _span(a, z) / _span(a, b), sf=lambda z, a, b: _span(z, b) / _span(a, b),
    ppf=lambda q, a, b: np.exp(np.log(a) + q * _span(a, b)),
    isf=lambda q, a, b: np.exp(np.log(b) - q * _span(a, b)),
    mean=lambda a, b: (b - a) / _span(a, b),
    var=lambda a, b: (b - a) / _span(a, b) * ((a + b) / 2 - (b - a) / _span(a, b)),
    entropy=lambda a, b: (np.log(a) + np.log(b)) / 2 + np.log(_span(a, b)))
family("triang", lambda z, c: np.log(2 * np.where(_rises(z, c), z / c, (1 - z) / (1 - c))),
    valid=lambda c: (c >= 0) & (c <= 1), low=0, high=1,
    cdf=lambda z, c: np.where(_rises(z, c), z * z / c, (z * (2 - z) - c) / (1 - c)),
    sf=lambda z, c: np.where(_rises(z, c), 1 - z * z / c, (1 - z) ** 2 / (1 - c)),
    ppf=lambda q, c: np.where(q < c, np.sqrt(c * q), 1 - np.sqrt((1 - c) * (1 - q))),
    isf=lambda q, c: np.where(q > 1 - c, np.sqrt(c * (1 - q)), 1 - np.sqrt((1 - c) * q)),
    mean=lambda c: (1 + c) / 3, var=lambda c: (1 - c + c * c) / 18,
    entropy=lambda c: 0.5 - _LOG_TWO)
family("truncexpon", lambda z, b: -z - np.log(-np.expm1(-b)), low=0, high=lambda b: b,
    cdf=lambda z, b: np.expm1(-z) / np.expm1(-b),
    sf=lambda z, b: np.exp(-z) * np.expm1(z - b) / np.expm1(-b),
    ppf=lambda q, b: -np.log1p(q * np.expm1(-b)),
    isf=lambda q, b: -np.log(np.exp(-b) - q * np.expm1(-b)),
    mean=lambda b: 1 - 1 / exprel(b), var=lambda b: 1 - (b / (2 * np.sinh(b / 2))) ** 2,
    entropy=lambda b: np.log(-np.expm1(-b)) + 1 - 1 / exprel(b))

# Lifetimes and extreme values

family("weibull_min", lambda z, c: times(np.log(c) - z**c, power(z, c - 1)), low=0,
    logsf=lambda z, c: -(z**c), inverse=lambda log, c: (-log) ** (1 / c),
    mean=lambda c: gamma(1 + 1 / c), var=lambda c: _power_variance(1 / c) / (c * c),
    entropy=lambda c: _EULER * (1 - 1 / c) - np.log(c) + 1)
family("invweibull", lambda z, c: np.log(c) - (c + 1) * np.log(z) - z**-c, low=0, is_open=True,
    logcdf=lambda z, c: -(z**-c), inverse=lambda log, c: (-log) ** (-1 / c),
    entropy=lambda c: _EULER * (1 + 1 / c) - np.log(c) + 1)
family("gompertz", lambda z, c: np.log(c) + z - c * np.expm1(z), low=0,
    logsf=lambda z, c: -c * np.expm1(z), inverse=lambda log, c: np.log1p(-log / c),
    mean=lambda c: hyperu(1.0, 1.0, c), entropy=lambda c: 1 - np.log(c) - hyperu(1.0, 1.0, c))
family("fisk", lambda z, c: times(np.log(c) - 2 * np.log1p(z**c), power(_finite(z), c - 1)), low=0,
    logsf=lambda z, c: -np.log1p(z**c), inverse=lambda log, c: np.expm1(-log) ** (1 / c),
    mean=lambda c: np.where(c > 1, 1 / np.sinc(1 / c), np.nan),
    var=lambda c: np.where(c > 2, 1 / np.sinc(2 / c) - 1 / np.sinc(1 / c) ** 2, np.nan),
    entropy=lambda c: 2 - np.log(c))
family("pareto", lambda z, b: np.log(b) - (b + 1) * np.log(z), low=1,
    logsf=lambda z, b: -b * np.log(z), inverse=lambda log, b: np.exp(-log / b),
    mean=lambda b: np.where(b > 1, b / (b - 1), np.inf),
    var=lambda b: np.where(b > 2, b / ((b - 2) * (b - 1) ** 2), np.inf),
    entropy=lambda b: 1 + 1 / b - np.log(b))
family("lomax", lambda z, c: np.log(c) - (c + 1) * np.log1p(z), low=0,
    logsf=lambda z, c: -c * np.log1p(z), inverse=lambda log, c: np.expm1(-log / c),
    mean=lambda c: np.where(c > 1, 1 / (c - 1), np.inf),
    var=lambda c: np.where(c > 2, c / ((c - 2) * (c - 1) ** 2), np.inf),
    entropy=lambda c: 1 + 1 / c - np.log(c))
family("genpareto", lambda z, c: np.where(z == np.inf, -np.inf, _log_power(z, c, c + 1)),
    valid=lambda c: np.isfinite(c), low=0, high=lambda c: np.where(c < 0, -1 / c, np.inf),
    logsf=lambda z, c: -_generalised_log(z, c), inverse=lambda log, c: -log * exprel(-c * log),
    mean=lambda c: np.where(c < 1, 1 / (1 - c), np.inf),
    var=lambda c: np.where(c < 0.5, 1 / ((1 - c) ** 2 * (1 - 2 * c)), np.nan),
    entropy=lambda c: 1 + c)
family("gumbel_r", lambda z: -z - np.exp(-z),
    logcdf=lambda z: -np.exp(-z), inverse=lambda log: -np.log(-log),
    mean=lambda: _EULER, var=lambda: _PI**2 / 6, entropy=lambda: 1 + _EULER)
family("gumbel_l", lambda z: z - np.exp(z),
    logsf=lambda z: -np.exp(z), inverse=lambda log: np.log(-log),
    mean=lambda: -_EULER, var=lambda: _PI**2 / 6, entropy=lambda: 1 + _EULER)
family("genextreme", lambda z, c: _log_extreme(z, c), valid=lambda c: np.isfinite(c),
    low=lambda c: np.where(c < 0, 1 / c, -np.inf), high=lambda c: np.where(c > 0, 1 / c, np.inf),
    is_open=True, logcdf=lambda z, c: -np.exp(-_generalised_log(z, -c)),
    inverse=lambda log, c: -np.log(-log) * exprel(c * np.log(-log)),
    mean=lambda c: np.where(c < -1, np.nan, -_log_factorial_rate(c) * exprel(gammaln(1 + c))),
    var=lambda c: np.where(c < -0.5, np.nan, _power_variance(c)),
    entropy=lambda c: _EULER * (1 - c) + 1)

# fmt: on


def _log_normal(z):
    return -z * z / 2 - _LOG_ROOT_TWO_PI


def _finite(z):
    """For a power that would be infinite where another factor is zero."""
    return np.where(z == np.inf, 1, z)


def _log_cauchy(z):
    """The square of a huge `z` would overflow."""
    return -np.where(abs(z) < 1e100, np.log1p(z * z), 2 * np.log(abs(z))) - math.log(_PI)


def _log_logistic(z):
    return log_expit(z) + log_expit(-z)


def _cotangent(turns):
    """Of `pi * turns`, from the nearest angle whose tangent keeps its digits."""
    near_ends = 1 / np.tan(_PI * np.where(turns < 0.5, turns, turns - 1))
    return np.where(abs(turns - 0.5) < 0.25, np.tan(_PI * (0.5 - turns)), near_ends)


def _gap(a, b):
    return at_each(lambda a, b: psi_gap(np.float64(a), np.float64(b)), a, b)


def _gamma_entropy(a):
    """For a large shape, the terms that would cancel are left out of Stirling's series."""
    psi_rest = (0.5 + (1 / 12 - (1 / 120 - 1 / (252 * a * a)) / (a * a)) / a) / a
    large = np.log(a) / 2 + _LOG_ROOT_TWO_PI + stirling_rest(a) + (a - 1) * psi_rest
    return np.where(a > 100, large, a + gammaln(a) + (1 - a) * psi(a))


def _root_of_gamma(z, a, rate):
    return times(_LOG_TWO + a * np.log(rate) - gammaln(a) - rate * z * z, power(z, 2 * a - 1))


def _ratio_of_gammas(z, a, b, rate):
    return times(a * np.log(rate) - (a + b) * np.log1p(rate * z) - betaln(a, b), power(z, a - 1))


def _ratio_entropy(a, b):
    return betaln(a, b) + (a - 1) * _gap(a, b) + (b + 1) * _gap(b, a)


def _span(a, b):
    return np.log(b) - np.log(a)


def _rises(z, c):
    return (z < c) | (c == 1)


# The normal distribution between two bounds


def _constant_if_infinite(bound):
    """A bound such as `(np.inf - loc) / scale` must pass no derivative to the scale."""
    return np.where(bound == np.inf, np.inf, np.where(bound == -np.inf, -np.inf, bound))


def _mass(a, b):
    """The mass between `a` and `b`, as the logarithm of a tail and the part of it they enclose."""
    a, b = _constant_if_infinite(a), _constant_if_infinite(b)
    outer, inner = log_ndtr(np.where(a > 0, -b, a)), log_ndtr(np.where(a > 0, -a, b))
    return inner, np.where(outer == -np.inf, 1, -np.expm1(outer - inner))


def _log_mass(a, b):
    tail, part = _mass(a, b)
    return tail + np.log(part)


def _share(start, end, a, b):
    tail, part = _mass(start, end)
    return np.exp(tail - _log_mass(a, b)) * part


def _log_share(start, end, other_start, other_end, a, b):
    other = _share(other_start, other_end, a, b)
    return np.where(other < 0.5, np.log1p(-other), _log_mass(start, end) - _log_mass(a, b))


def _truncated_ppf(q, a, b):
    """The mass on the side of the result that is further from zero keeps the more digits."""
    a, b, whole = _constant_if_infinite(a), _constant_if_infinite(b), _log_mass(a, b)
    below = np.logaddexp(log_ndtr(a), np.log(q) + whole)
    above = np.logaddexp(log_ndtr(-b), np.log1p(-q) + whole)
    return np.where(below < above, 1, -1) * ndtri_exp(np.where(below < above, below, above))


def _at_bounds(a, b, exponent):
    """`z ** exponent` times the density, at `a` less at `b`."""
    whole = _log_mass(a, b)

    def at(z):
        return np.where(np.isinf(z), 0, z**exponent * np.exp(_log_normal(z) - whole))

    return at(a) - at(b)


def _skewed_cdf(z, a):
    """In the short tail Owen's formula cancels, so its integral is taken by quadrature."""
    if not (z < 0 and a * z < -3):
        return ndtr(z) - 2 * owens_t(z, a)
    nodes, weights = np.polynomial.laguerre.laggauss(24)
    squares = a * a + 2 * nodes / (z * z)
    total = np.sum(weights / (np.sqrt(squares) * (1 + squares)))
    return total * np.exp(-z * z * (1 + a * a) / 2) / (_PI * z * z)


def _log_delayed(z, K):
    return (0.5 / K - z) / K + log_ndtr(z - 1 / K)


# The time at which a drifting Brownian motion first passes 1


def _log_passage(z, mu):
    return -((z / mu - 1) ** 2) / (2 * z) - 1.5 * np.log(z) - _LOG_ROOT_TWO_PI


def _reflected(z, mu):
    return 2 / mu + log_ndtr(-(z / mu + 1) / np.sqrt(z))


def _passed(z, mu):
    return np.logaddexp(log_ndtr((z / mu - 1) / np.sqrt(z)), _reflected(z, mu))


def _not_passed(z, mu):
    direct = log_ndtr((1 - z / mu) / np.sqrt(z))
    return direct + np.log1p(-np.exp(_reflected(z, mu) - direct))


# Families whose shape passes through zero, where series keep the slopes by it


def _generalised_log(z, c):
    """`log1p(c * z) / c`."""
    u = c * z
    series = 1 - u * (1 / 2 - u * (1 / 3 - u * (1 / 4 - u * (1 / 5 - u * (1 / 6 - u / 7)))))
    return np.where(abs(u) < 5e-3, z * series, np.log1p(u) / c)


def _log_power(z, c, exponent):
    """The logarithm of `(1 + c * z) ** (-exponent / c)`, which has a limit if the base is 0."""
    return np.where(c * z == -1, xlog1py(-exponent / c, c * z), -exponent * _generalised_log(z, c))


def _log_extreme(z, c):
    log = _log_power(z, -c, 1 - c) - np.exp(-_generalised_log(z, -c))
    return np.where(log == np.inf, -np.inf, log)  # SciPy leaves a pole out of the support.


def _zeta_series(c, weight):
    """The sum of `weight(k) * zeta(k) * (-c) ** (k - 2) / k` from k = 2, for a small `c`."""
    total, k = 0 * c, 9
    for zeta in _ZETAS:
        total, k = weight(k) * zeta / k - c * total, k - 1
    return total


_ZETAS = (
    *(1.0020083928260821, _PI**8 / 9450, 1.008349277381923, _PI**6 / 945),
    *(1.03692775514337, _PI**4 / 90, 1.2020569031595942, _PI**2 / 6),
)
"""Riemann's zeta function, from 9 down to 2."""


def _log_factorial_rate(c):
    """`gammaln(1 + c) / c`."""
    return np.where(abs(c) < 0.01, c * _zeta_series(c, lambda k: 1) - _EULER, gammaln(1 + c) / c)


def _power_variance(c):
    """The variance of `E ** c / c`, where E has the exponential distribution."""
    spread = gammaln(1 + 2 * c) - 2 * gammaln(1 + c)
    rate = np.where(abs(c) < 0.01, _zeta_series(c, lambda k: 2.0**k - 2), spread / (c * c))
    return gamma(1 + c) ** 2 * rate * exprel(rate * c * c)
