"""The multivariate normal distribution of `scipy.stats`."""

import math
from dataclasses import dataclass

import numpy as np

from ....frontend.registry import replaces
from ...numpy.routines.arrays import is_one
from ...numpy.routines.linalg.factorizations import log_det_of_positive
from ...numpy.routines.linalg.matrices import hermitian_from
from ...numpy.routines.linalg.solves import inverse, positive, solve
from ...python.routines.compile_time import known, refuse

_CLASS = "scipy.stats._multivariate.multivariate_normal_gen"
_LOG_TWO_PI = math.log(2 * math.pi)


@dataclass(frozen=True)
class _Normal:
    mean: object
    cov: object

    def logpdf(self, x):
        return _squeezed(self._log_density(x))

    def pdf(self, x):
        return _squeezed(np.exp(self._log_density(x)))

    def _log_density(self, x):
        x, cov = np.asarray(x, float), hermitian_from(self.cov)
        system, is_indefinite = positive(cov)
        if is_indefinite:
            raise np.linalg.LinAlgError("the covariance must be positive definite")
        offsets = (x[:, None] if x.ndim == 1 and is_one(len(cov)) else x) - self.mean
        scaled = (
            solve(system, cov, offsets) if offsets.ndim == 1 else offsets @ inverse(system, cov)
        )
        distances = np.sum(scaled * offsets, -1)
        return -(len(cov) * _LOG_TWO_PI + log_det_of_positive(system, cov) + distances) / 2


def _squeezed(densities):
    if np.ndim(densities) > 0 and any(is_one(size) for size in densities.shape):
        squeezed = np.squeeze(densities)
        return squeezed[()] if isinstance(squeezed, np.ndarray) else squeezed
    return densities


@replaces("scipy.stats.multivariate_normal")
def _frozen(mean=None, cov=1, allow_singular=False):
    if known(allow_singular):
        refuse("a singular covariance cannot be compiled; add a little to its diagonal")
    if mean is not None and np.ndim(mean) > 1:
        raise ValueError("the mean must be a vector")
    if np.ndim(cov) > 2:
        raise ValueError("the covariance must have at most two dimensions")
    cov = np.asarray(cov, float)
    if mean is None:
        mean = np.zeros(len(cov) if np.ndim(cov) == 2 else 1)
    mean = np.atleast_1d(np.asarray(mean, float))
    if np.ndim(cov) < 2:
        cov = np.diag(cov if np.ndim(cov) == 1 else np.full(len(mean), cov))
    if cov.shape != (len(mean), len(mean)):
        raise ValueError("the covariance must be square, and as long as the mean")
    if not np.all(np.isfinite(cov)):
        raise ValueError("array must not contain infs or NaNs")
    return _Normal(mean, cov)


@replaces(f"{_CLASS}.logpdf")
def _logpdf(self, x, mean=None, cov=1, allow_singular=False):
    return _frozen(mean, cov, allow_singular).logpdf(x)


@replaces(f"{_CLASS}.pdf")
def _pdf(self, x, mean=None, cov=1, allow_singular=False):
    return _frozen(mean, cov, allow_singular).pdf(x)
