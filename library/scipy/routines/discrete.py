"""The discrete families of `scipy.stats`. See `distributions.Family`."""

from functools import partial

import numpy as np

from .distributions import betaln, family, power, power_of_complement, times
from .gamma import gammaln, zeta
from .incomplete import betainc, betaincc, pdtr, pdtrc
from .special import entr, xlog1py

_discrete = partial(family, is_discrete=True)

# fmt: off
_discrete("bernoulli", lambda k, p: times(0 * k, power(p, k), power_of_complement(p, 1 - k)),
    valid=lambda p: _is_chance(p), low=0, high=1,
    cdf=lambda k, p: 1 - p, sf=lambda k, p: p,
    mean=lambda p: p, var=lambda p: p * (1 - p), entropy=lambda p: _entropy_of_trial(p))
_discrete("binom",
    lambda k, n, p: times(_log_ways(n, k), power(p, k), power_of_complement(p, n - k)),
    valid=lambda n, p: _is_count(n) & _is_chance(p), low=0, high=lambda n, p: n,
    wraps=lambda n: n + 1,
    cdf=lambda k, n, p: betaincc(k + 1, n - k, p), sf=lambda k, n, p: betainc(k + 1, n - k, p),
    mean=lambda n, p: n * p, var=lambda n, p: n * p * (1 - p))
_discrete("betabinom",
    lambda k, n, a, b: _log_ways(n, k) + betaln(k + a, n - k + b) - betaln(a, b),
    valid=lambda n, a, b: _is_count(n) & (a > 0) & (b > 0), low=0, high=lambda n, a, b: n,
    mean=lambda n, a, b: n * a / (a + b),
    var=lambda n, a, b: n * a * b * (a + b + n) / ((a + b) ** 2 * (a + b + 1)))
_discrete("hypergeom",
    lambda k, M, n, N: _log_ways(n, k) + _log_ways(M - n, N - k) - _log_ways(M, N),
    valid=lambda M, n, N: (
        (M > 0) & _is_count(M) & _is_count(n) & _is_count(N) & (n <= M) & (N <= M)),
    low=lambda M, n, N: np.maximum(N + n - M, 0), high=lambda M, n, N: np.minimum(n, N),
    mean=lambda M, n, N: n * N / M,
    var=lambda M, n, N: n * N * (M - n) * (M - N) / (M * M * (M - 1)))
_discrete("poisson", lambda k, mu: times(-mu - gammaln(k + 1), power(mu, k)),
    valid=lambda mu: mu >= 0, low=0,
    cdf=lambda k, mu: pdtr(k, mu), sf=lambda k, mu: pdtrc(k, mu),
    mean=lambda mu: mu, var=lambda mu: mu)
_discrete("geom", lambda k, p: times(np.log(p), power_of_complement(p, k - 1)),
    valid=lambda p: (p > 0) & (p <= 1), low=1, logsf=lambda k, p: k * np.log1p(-p),
    mean=lambda p: 1 / p, var=lambda p: (1 - p) / (p * p),
    entropy=lambda p: _entropy_of_trial(p) / p)
_discrete("nbinom",
    lambda k, n, p: times(_log_waits(n, k) + n * np.log(p), power_of_complement(p, k)),
    valid=lambda n, p: (n > 0) & (p > 0) & (p <= 1), low=0,
    cdf=lambda k, n, p: betainc(n, k + 1, p), sf=lambda k, n, p: betaincc(n, k + 1, p),
    mean=lambda n, p: n * (1 - p) / p, var=lambda n, p: n * (1 - p) / (p * p))
_discrete("betanbinom",
    lambda k, n, a, b: _log_waits(n, k) + betaln(a + n, b + k) - betaln(a, b),
    valid=lambda n, a, b: _is_count(n) & (a > 0) & (b > 0), low=0,
    mean=lambda n, a, b: np.where(a > 1, n * b / (a - 1), np.inf))
_discrete("logser", lambda k, p: k * np.log(p) - np.log(k) - np.log(-np.log1p(-p)),
    valid=lambda p: (p > 0) & (p < 1), low=1, mean=lambda p: p / ((p - 1) * np.log1p(-p)))
_discrete("zipf", lambda k, a: -a * np.log(k) - np.log(zeta(a)), valid=lambda a: a > 1, low=1,
    mean=lambda a: np.where(a > 2, zeta(a - 1) / zeta(a), np.inf))
_discrete("randint", lambda k, low, high: 0 * k - np.log(high - low),
    valid=lambda low, high: (low % 1 == 0) & (high % 1 == 0) & (low < high),
    low=lambda low, high: low, high=lambda low, high: high - 1,
    cdf=lambda k, low, high: (k + 1 - low) / (high - low),
    sf=lambda k, low, high: (high - 1 - k) / (high - low),
    mean=lambda low, high: (low + high - 1) / 2, var=lambda low, high: ((high - low) ** 2 - 1) / 12,
    entropy=lambda low, high: np.log(high - low))
# fmt: on


def _is_chance(p):
    return (p >= 0) & (p <= 1)


def _is_count(n):
    return (n >= 0) & (np.floor(n) == n)


def _log_ways(n, k):
    """To choose `k` of `n`."""
    return -betaln(k + 1, n - k + 1) - np.log1p(n)


def _log_waits(n, k):
    """The ways in which `k` failures can come before success number `n`."""
    return -betaln(n, k + 1) - np.log(n + k)


def _entropy_of_trial(p):
    return entr(p) - xlog1py(1 - p, -p)
