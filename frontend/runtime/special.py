"""The commonest functions of `scipy.special`."""

import math

import numpy as np

from ..library.registry import replaces
from .ufuncs import elementwise


def _special(function):
    return replaces(f"scipy.special.{function.__name__.strip('_')}")(function)


@_special
def _erf(x):
    return elementwise(math.erf, x)


@_special
def _erfc(x):
    return elementwise(math.erfc, x)


@_special
def _ndtr(x):
    return _erfc(-x / math.sqrt(2)) / 2


@_special
def _gammaln(x):
    return elementwise(math.lgamma, x)


@_special
def _multigammaln(a, d):
    return d * (d - 1) / 4 * math.log(math.pi) + sum(math.lgamma(a - j / 2) for j in range(d))


@_special
def _expit(x):
    small = np.exp(np.where(x >= 0, -x, x))
    return np.where(x >= 0, 1, small) / (1 + small)


@_special
def _logit(p):
    return np.log(p / (1 - p))


@_special
def logsumexp(a, axis=None, *, keepdims=False):
    a = np.asarray(a)
    peak = np.max(a, axis, keepdims=True)
    shift = np.where(np.isfinite(peak), peak, 0)
    log = np.log(np.sum(np.exp(a - shift), axis, keepdims=True)) + shift
    return np.sum(log, axis, keepdims=keepdims)


@_special
def _softmax(x, axis=None):
    weights = np.exp(x - np.max(x, axis, keepdims=True))
    return weights / np.sum(weights, axis, keepdims=True)


@_special
def _log_softmax(x, axis=None):
    return x - logsumexp(x, axis, keepdims=True)


@_special
def _gamma(x):
    return elementwise(math.gamma, x)


@_special
def _betaln(a, b):
    return _gammaln(a) + _gammaln(b) - _gammaln(np.add(a, b))


@_special
def _xlogy(x, y):
    return x * np.log(np.where((x == 0) & ~np.isnan(y) & ~(y > 0), 1, y))


@_special
def _log_expit(x):
    return -np.logaddexp(0, np.negative(x))
