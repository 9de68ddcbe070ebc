"""The incomplete gamma and beta functions, the distribution functions made of them, and inverses.

A partial by a shape has no closed form. It is the complex-step derivative of a continued fraction.
"""

import math

import numpy as np

from ....frontend.registry import shared
from .gamma import gammaln, log_beta, psi, psi_gap, rgamma, stirling_rest
from .table import special

_STEP = 1e-60

# fmt: off
gammainc = special("gammainc", lambda a, x: _gamma_by_a(a, x), lambda a, x: _gamma_pdf(a, x))
gammaincc = special("gammaincc", lambda a, x: -_gamma_by_a(a, x), lambda a, x: -_gamma_pdf(a, x))
gammaincinv = special("gammaincinv",
    lambda a, p, x: -_gamma_by_a(a, x) / _gamma_pdf(a, x), lambda a, p, x: 1 / _gamma_pdf(a, x))
gammainccinv = special("gammainccinv",
    lambda a, p, x: -_gamma_by_a(a, x) / _gamma_pdf(a, x), lambda a, p, x: -1 / _gamma_pdf(a, x))
special("chdtr",
    lambda v, x: _gamma_by_a(v / 2, x / 2) / 2, lambda v, x: _gamma_pdf(v / 2, x / 2) / 2)
special("chdtrc",
    lambda v, x: -_gamma_by_a(v / 2, x / 2) / 2, lambda v, x: -_gamma_pdf(v / 2, x / 2) / 2)
special("chdtri",
    lambda v, p, x: -_gamma_by_a(v / 2, x / 2) / _gamma_pdf(v / 2, x / 2),
    lambda v, p, x: -2 / _gamma_pdf(v / 2, x / 2))
special("gdtr", inline=lambda a, b, x: np.nan if x < 0 else gammainc(b, a * x))
special("gdtrc", inline=lambda a, b, x: np.nan if x < 0 else gammaincc(b, a * x))
pdtr = special("pdtr", lambda k, m: 0.0, lambda k, m: -_gamma_pdf(np.floor(k) + 1, m))
pdtrc = special("pdtrc", lambda k, m: 0.0, lambda k, m: _gamma_pdf(np.floor(k) + 1, m))

betainc = special("betainc",
    lambda a, b, x: _beta_by_a(a, b, x, 1 - x),
    lambda a, b, x: -_beta_by_a(b, a, 1 - x, x),
    lambda a, b, x: _beta_pdf(a, b, x, 1 - x))
betaincc = special("betaincc",
    lambda a, b, x: -_beta_by_a(a, b, x, 1 - x),
    lambda a, b, x: _beta_by_a(b, a, 1 - x, x),
    lambda a, b, x: -_beta_pdf(a, b, x, 1 - x))
betaincinv = special("betaincinv",
    lambda a, b, p, x: -x * (1 - x) * _beta_rate(a, b, x, 1 - x),
    lambda a, b, p, x: x * (1 - x) * _beta_rate(b, a, 1 - x, x),
    lambda a, b, p, x: 1 / _beta_pdf(a, b, x, 1 - x))
betainccinv = special("betainccinv",
    lambda a, b, p, x: -x * (1 - x) * _beta_rate(a, b, x, 1 - x),
    lambda a, b, p, x: x * (1 - x) * _beta_rate(b, a, 1 - x, x),
    lambda a, b, p, x: -1 / _beta_pdf(a, b, x, 1 - x))
stdtr = special("stdtr", lambda v, t: _t_rate(v, t) * t_pdf(v, t), lambda v, t: t_pdf(v, t))
stdtrit = special("stdtrit", lambda v, p, t: -_t_rate(v, t), lambda v, p, t: 1 / t_pdf(v, t))
fdtr = special("fdtr",
    lambda m, n, x: _f_rate(m, n, x) * _f_pdf(m, n, x) if x > 0 else 0.0,
    lambda m, n, x: -_f_rate(n, m, 1 / x) * x * x * _f_pdf(m, n, x) if x > 0 else 0.0,
    lambda m, n, x: _f_pdf(m, n, x))
fdtrc = special("fdtrc",
    lambda m, n, x: -_f_rate(m, n, x) * _f_pdf(m, n, x) if x > 0 else 0.0,
    lambda m, n, x: _f_rate(n, m, 1 / x) * x * x * _f_pdf(m, n, x) if x > 0 else 0.0,
    lambda m, n, x: -_f_pdf(m, n, x))
fdtri = special("fdtri",
    lambda m, n, p, x: -_f_rate(m, n, x),
    lambda m, n, p, x: _f_rate(n, m, 1 / x) * x * x,
    lambda m, n, p, x: 1 / _f_pdf(m, n, x))
special("bdtr", lambda k, n, p: 0.0, None, lambda k, n, p: -_binomial_slope(k, n, p))
special("bdtrc", lambda k, n, p: 0.0, None, lambda k, n, p: _binomial_slope(k, n, p))
special("nbdtr", None, None, lambda k, n, p: _beta_pdf(np.trunc(n), np.trunc(k) + 1, p, 1 - p))
special("nbdtrc", None, None, lambda k, n, p: -_beta_pdf(np.trunc(n), np.trunc(k) + 1, p, 1 - p))
# fmt: on


@shared
def _gamma_pdf(a, x):
    k = a - 1
    if x == math.inf:
        return 0.0
    if k > 100 and x > 0:  # Large logarithms would cancel.
        log = k * _log(x / k, (k - x) / k) - (x - k) - stirling_rest(k)
        return np.exp(log) / np.sqrt(2 * math.pi * k)
    if x < 500:  # At zero, a logarithm would lose the slope of the power.
        return np.power(x, k) * np.exp(-x) * rgamma(a)
    return np.exp(k * np.log(x) - x - gammaln(a))


def _log(x, rest):
    """`rest` is `1 - x`, and the smaller of them has the more digits."""
    return np.log1p(-rest) if rest < 0.5 else np.log(x)


def _log_slope(stepped):
    return stepped.imag / stepped.real / _STEP


@shared
def _gamma_by_a(a, x):
    """The smaller tail is expanded, as a series or as a continued fraction."""
    if not (0 < x < math.inf and 0 <= a < math.inf):
        return 0.0 if x >= 0 and a >= 0 else math.nan
    scale, rate = _gamma_pdf(a + 1, x), np.log(x) - psi(a + 1)
    if scale == 0:
        return 0.0
    stepped, total, count = complex(a, _STEP), 0j, 120 + int(9 * np.sqrt(a))
    if x < a + 1:
        for k in range(count, 0, -1):
            total = (1 + total) * x / (stepped + k)
        return scale * (1 + total.real) * (rate + _log_slope(1 + total))
    for k in range(count, 0, -1):
        total = k * (k - stepped) / (x + 2 * k + 1 - stepped - total)
    divisor = x + 1 - stepped - total
    return -scale / divisor.real * (1 + a * (rate - _log_slope(divisor)))


@shared
def _beta_pdf(a, b, x, rest):
    if x == 0 or rest == 0:
        return np.power(x, a - 1) * np.power(rest, b - 1) * np.exp(-log_beta(a, b))
    return np.exp((a - 1) * _log(x, rest) + (b - 1) * _log(rest, x) - log_beta(a, b))


def _beta_by_a(a, b, x, rest):
    return x * rest * _beta_pdf(a, b, x, rest) * _beta_rate(a, b, x, rest) if x * rest != 0 else 0.0


@shared
def _beta_rate(a, b, x, rest):
    """The slope of `betainc` by `a`, over `x ** a * rest ** b / beta(a, b)`."""
    if x == 0 or not (a > 0 and b > 0 and a + b < math.inf):
        return 0.0 if x == 0 else math.nan
    rate = _log(x, rest) + psi_gap(a, b)
    if x < (a + 1) / (a + b + 2):
        divisor = _beta_fraction(complex(a, _STEP), complex(b), x)
        return (rate - _log_slope(divisor)) / divisor.real
    divisor = _beta_fraction(complex(b), complex(a, _STEP), rest)
    return (_log_slope(divisor) - rate) / divisor.real


@shared
def _beta_fraction(a, b, x):
    """What `x ** a * (1 - x) ** b / beta(a, b)` is divided by to give `betainc`."""
    total = 1 + 0j
    for m in range(150 + int(10 * np.sqrt(min(a.real, b.real))), 0, -1):
        total = 1 - (a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1) * total)
        total = 1 + m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m) * total)
    return a * (1 - (a + b) * x / ((a + 1) * total))


def t_log_pdf(v, t):
    log = -(v + 1) / 2 * np.log1p(t * t / v) - log_beta(v / 2, 0.5) - np.log(v) / 2
    return -(t * t + math.log(2 * math.pi)) / 2 if v == math.inf else log


def t_pdf(v, t):
    return np.exp(t_log_pdf(v, t))


def _t_rate(v, t):
    """The slope of `stdtr` by `v`, over its density."""
    if v == math.inf or abs(t) == math.inf:
        return 0.0
    return -t * (_beta_rate(v / 2, 0.5, v / (v + t * t), t * t / (v + t * t)) / 4 + 0.5 / v)


def _f_pdf(m, n, x):
    total = m * x + n
    return (
        _beta_pdf(m / 2, n / 2, m * x / total, n / total) * m * n / total**2
        if x < math.inf
        else 0.0
    )


def _f_rate(m, n, x):
    """The slope of `fdtr` by `m`, over its density."""
    total = m * x + n
    return x * (_beta_rate(m / 2, n / 2, m * x / total, n / total) / 2 + 1 / m)


def _binomial_slope(k, n, p):
    k, n = np.floor(k), np.trunc(n)
    return _beta_pdf(k + 1, n - k, p, 1 - p) if 0 <= k < n else 0.0
