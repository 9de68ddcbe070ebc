"""The distributions of vectors and of matrices in `scipy.stats`.

Each is a class with the methods and attributes of SciPy's frozen form, and a function that checks
the parameters and makes one.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ....frontend.markers import Unsupported
from ...numpy.routines.arrays import is_one
from ...numpy.routines.kernels import stop_gradient
from ...numpy.routines.linalg.factorizations import log_det_of_positive
from ...numpy.routines.linalg.matrices import hermitian_from
from ...numpy.routines.linalg.solves import inverse, positive, solve
from .distributions import double
from .gamma import gammaln, log_beta, multigammaln, psi
from .special import xlogy

_LOG_TWO, _LOG_TWO_PI = math.log(2), math.log(2 * math.pi)
_LEAST_EIGENVALUE = 1e6 * 2.0**-52
"""Below this part of the largest, SciPy takes an eigenvalue of a covariance for zero."""

MULTIVARIATE = {}
"""The class of each distribution, and the function that makes one."""


def _makes(name, cls):
    def register(make):
        MULTIVARIATE[name] = cls, make
        return make

    return register


def _squeezed(densities):
    if np.ndim(densities) > 0 and any(is_one(size) for size in densities.shape):
        squeezed = np.squeeze(densities)
        return squeezed[()] if isinstance(squeezed, np.ndarray) else squeezed
    return densities


def _factored(lower):
    """The matrix that has this lower triangle, its system, and the logarithm of its determinant."""
    matrix = hermitian_from(lower)
    system, is_indefinite = positive(matrix)
    if is_indefinite:
        raise np.linalg.LinAlgError("the matrix must be positive definite")
    return matrix, system, log_det_of_positive(system, matrix)


# Normal and Student's t


def _centre_and_spread(mean, cov, allow_singular):
    if mean is not None and np.ndim(mean) > 1:
        raise ValueError("the mean must be a vector")
    if cov is None:
        cov = 1.0
    if np.ndim(cov) > 2:
        raise ValueError("the covariance must have at most two dimensions")
    cov = double(cov)
    if mean is None:
        mean = np.zeros(len(cov) if np.ndim(cov) == 2 else 1)
    mean = np.atleast_1d(double(mean))
    if np.ndim(cov) < 2:
        cov = np.diag(cov if np.ndim(cov) == 1 else np.full(len(mean), cov))
    if cov.shape != (len(mean), len(mean)):
        raise ValueError("the covariance must be square, and as long as the mean")
    if not np.all(np.isfinite(cov)):
        raise ValueError("array must not contain infs or NaNs")
    if allow_singular is not False and allow_singular:
        _require_regular(np.linalg.eigvalsh(stop_gradient(cov)))
    return mean, cov


def _require_regular(eigenvalues):
    if abs(eigenvalues[0]) <= _LEAST_EIGENVALUE * abs(eigenvalues[-1]):
        raise Unsupported("a singular covariance cannot be compiled; add a little to its diagonal")


def _distances(x, mean, cov):
    """The squares of Mahalanobis's distances, and the logarithm of the determinant."""
    x = double(x)
    cov, system, log_det = _factored(cov)
    offsets = (x[:, None] if x.ndim == 1 and is_one(len(cov)) else x) - mean
    scaled = solve(system, cov, offsets) if offsets.ndim == 1 else offsets @ inverse(system, cov)
    return np.sum(scaled * offsets, -1), log_det


class _Normal(NamedTuple):
    mean: Any
    cov: Any
    dim: Any

    def logpdf(self, x):
        distances, log_det = _distances(x, self.mean, self.cov)
        return _squeezed(-(self.dim * _LOG_TWO_PI + log_det + distances) / 2)

    def pdf(self, x):
        return np.exp(self.logpdf(x))

    def entropy(self):
        return (self.dim * (_LOG_TWO_PI + 1) + _factored(self.cov)[2]) / 2


@_makes("multivariate_normal", _Normal)
def _normal(mean=None, cov=1, allow_singular=False):
    mean, cov = _centre_and_spread(mean, cov, allow_singular)
    return _Normal(mean, cov, len(mean))


class _Student(NamedTuple):
    loc: Any
    shape: Any
    df: Any
    dim: Any

    def logpdf(self, x):
        distances, log_det = _distances(x, self.loc, self.shape)
        df, half = np.float64(self.df), np.float64(self.dim / 2)
        peak = gammaln(half) - log_beta(df / 2, half) - half * np.log(df * math.pi)
        log = peak - (df / 2 + half) * np.log1p(distances / df)
        normal = -half * _LOG_TWO_PI - distances / 2
        return _squeezed(np.where(df == np.inf, normal, log) - log_det / 2)

    def pdf(self, x):
        return np.exp(self.logpdf(x))


@_makes("multivariate_t", _Student)
def _student(loc=None, shape=1, df=1, allow_singular=False):
    loc, shape = _centre_and_spread(loc, shape, allow_singular)
    if df is not None and not df > 0:
        raise ValueError("the degrees of freedom must be positive")
    return _Student(loc, shape, 1 if df is None else df, len(loc))


# Shares and counts


class _Dirichlet(NamedTuple):
    alpha: Any

    def logpdf(self, x):
        """The shares run along the first axis of `x`, and the last of them may be left out."""
        x, alpha = double(x), self.alpha
        if len(x) == len(alpha) - 1:
            x = np.concatenate((x, 1 - np.sum(x, 0, keepdims=True)))
        if len(x) != len(alpha):
            raise ValueError("x must have as many shares as alpha has, or one fewer")
        shares = x.T
        if np.any((shares < 0) | (shares > 1) | ((shares == 0) & (alpha < 1))):
            raise ValueError("each share must lie between 0 and 1, and above 0 where alpha < 1")
        if np.any(abs(np.sum(shares, -1) - 1) > 1e-9):
            raise ValueError("the shares must add up to 1")
        return _squeezed(np.sum(xlogy(alpha - 1, shares), -1) - self._log_beta())

    def pdf(self, x):
        return np.exp(self.logpdf(x))

    def mean(self):
        return _squeezed(self.alpha / np.sum(self.alpha))

    def var(self):
        total = np.sum(self.alpha)
        return _squeezed(self.alpha * (total - self.alpha) / (total * total * (total + 1)))

    def cov(self):
        total = np.sum(self.alpha)
        return _squeezed(_spread_of_one_draw(self.alpha / total) / (total + 1))

    def entropy(self):
        alpha = self.alpha
        return self._log_beta() + np.sum((alpha - 1) * (psi(np.sum(alpha)) - psi(alpha)))

    def _log_beta(self):
        return np.sum(gammaln(self.alpha)) - gammaln(np.sum(self.alpha))


@_makes("dirichlet", _Dirichlet)
def _dirichlet(alpha):
    if np.ndim(alpha) != 1:
        raise ValueError("alpha must be a vector")
    if np.min(alpha := double(alpha)) <= 0:
        raise ValueError("each alpha must be positive")
    return _Dirichlet(alpha)


def _spread_of_one_draw(p):
    return p[..., None] * (np.eye(p.shape[-1]) - p[..., None, :])


class _Multinomial(NamedTuple):
    n: Any
    p: Any

    def logpmf(self, x):
        counts = double(x)
        if np.ndim(counts) == 0 or counts.shape[-1] != self.p.shape[-1]:
            raise ValueError("x must have a count for each probability")
        log = gammaln(self.n + 1.0) + np.sum(xlogy(counts, self.p) - gammaln(counts + 1), -1)
        are_counts = np.all((counts >= 0) & (np.floor(counts) == counts), -1)
        log = np.where(are_counts & (np.sum(counts, -1) == self.n), log, -np.inf)
        return np.where(self._is_invalid(), np.nan, log)

    def pmf(self, x):
        return np.exp(self.logpmf(x))

    def mean(self):
        return np.expand_dims(self._trials(), -1) * self.p

    def cov(self):
        return np.expand_dims(self._trials(), (-1, -2)) * _spread_of_one_draw(self.p)

    def _trials(self):
        return np.where(self._is_invalid(), np.nan, self.n)

    def _is_invalid(self):
        return (self.n < 0) | np.any((self.p < 0) | (self.p > 1), -1)


@_makes("multinomial", _Multinomial)
def _multinomial(n, p):
    """As in SciPy, the last probability is what the others leave, and has no slope of its own."""
    tolerance = 10 * np.finfo(np.result_type(np.asarray(p), np.float32)).eps
    p = np.array(p, float)
    rest, given = 1 - np.sum(p[..., :-1], -1), stop_gradient(p[..., -1].copy())
    is_whole = abs(rest - given) <= tolerance  # Then the given one has the more digits.
    p[..., -1] = np.where(is_whole, given + (rest - stop_gradient(rest)), rest)
    return _Multinomial(np.asarray(n).astype(np.int64), p)


# Covariance matrices


def _as_matrix(scale):
    if np.ndim(scale) > 2 or (np.ndim(scale) == 2 and scale.shape[0] != scale.shape[1]):
        raise ValueError("the matrix must be square")
    return scale if np.ndim(scale) == 2 else np.diag(np.atleast_1d(scale))


def _wishart_parameters(df, scale):
    scale = _as_matrix(double(1.0 if scale is None else scale))
    if not np.all(np.isfinite(scale)):
        raise ValueError("array must not contain infs or NaNs")
    if df is not None and df <= len(scale) - 1:
        raise ValueError("the degrees of freedom must exceed the dimension less 1")
    return len(scale) if df is None else df, scale, len(scale)


def _at_each_matrix(log_density, x, dim):
    """Several matrices lie along the last axis of `x`."""

    def at(matrix):
        if matrix.shape != (dim, dim):
            raise ValueError("x must have the dimensions of the scale")
        return log_density(matrix)

    if np.ndim(x) == 3:
        return _squeezed(np.array([at(x[:, :, k]) for k in range(x.shape[2])], float))
    if np.ndim(x) == 1 and is_one(dim):
        return _squeezed(np.array([at(np.full((1, 1), each)) for each in x], float))
    return at(x * np.eye(dim) if np.ndim(x) == 0 else _as_matrix(x))


def _log_wishart(df, x, scale):
    """The logarithm of the density at `x`, and those of both determinants."""
    x, _, log_det = _factored(x)
    scale, system, log_det_of_scale = _factored(scale)
    dim, trace = len(x), np.sum(inverse(system, scale) * x)
    log = (df - dim - 1) * log_det - trace - df * (dim * _LOG_TWO + log_det_of_scale)
    return log / 2 - multigammaln(df / 2, dim), log_det, log_det_of_scale


class _Wishart(NamedTuple):
    df: Any
    scale: Any
    dim: Any

    def logpdf(self, x):
        return _at_each_matrix(
            lambda x: _log_wishart(self.df, x, self.scale)[0], double(x), self.dim
        )

    def pdf(self, x):
        return np.exp(self.logpdf(x))

    def mean(self):
        return _squeezed(self.df * self.scale)

    def var(self):
        diagonal = np.diagonal(self.scale)
        return _squeezed(self.df * (self.scale**2 + np.outer(diagonal, diagonal)))

    def entropy(self):
        half, dim = self.df / 2, self.dim
        digammas = np.sum(psi(half - np.arange(dim) / 2))
        volume = (dim + 1) / 2 * (_factored(self.scale)[2] + dim * _LOG_TWO)
        return volume + multigammaln(half, dim) - (half - (dim + 1) / 2) * digammas + half * dim


@_makes("wishart", _Wishart)
def _wishart(df=None, scale=None):
    return _Wishart(*_wishart_parameters(df, scale))


class _InverseWishart(NamedTuple):
    df: Any
    scale: Any
    dim: Any

    def logpdf(self, x):
        def at(x):
            """With `x` and the scale exchanged, Wishart's density lacks only a ratio of volumes."""
            log, log_det_of_scale, log_det = _log_wishart(self.df, self.scale, x)
            return log + (self.dim + 1) / 2 * (log_det_of_scale - log_det)

        return _at_each_matrix(at, double(x), self.dim)

    def pdf(self, x):
        return np.exp(self.logpdf(x))

    def mean(self):
        return _squeezed(self.scale / (self.df - self.dim - 1)) if self.df > self.dim + 1 else None

    def mode(self):
        return _squeezed(self.scale / (self.df + self.dim + 1))


@_makes("invwishart", _InverseWishart)
def _inverse_wishart(df=None, scale=None):
    return _InverseWishart(*_wishart_parameters(df, scale))
