"""The log posterior of a Gaussian mixture, with a Wishart prior on its precision matrices."""

import math
from typing import NamedTuple

import numpy as np
import tanoak

from . import Function
from .lse import log_sum_exp


class Mixture(NamedTuple):
    """Each array has a row per component."""

    alpha: np.ndarray
    """The logarithm of its weight, up to a constant."""
    mu: np.ndarray
    """Its mean."""
    q: np.ndarray
    """The logarithm of the diagonal of Q, where the precision is `Q.T @ Q`."""
    l: np.ndarray  # noqa: E741
    """What lies below Q's diagonal, column by column."""


def triangle(log_diagonal: np.ndarray, below: np.ndarray) -> np.ndarray:
    d = len(log_diagonal)
    matrix, start = np.zeros((d, d)), 0
    for j in range(d):
        matrix[j, j] = math.exp(log_diagonal[j])
        matrix[j + 1 :, j] = below[start : start + d - j - 1]
        start += d - j - 1
    return matrix


def log_likelihood(mixture: Mixture, x: np.ndarray) -> float:
    alpha, mu, q, below = mixture
    n, d = x.shape
    beta = np.empty((len(alpha), n))
    for k in range(len(alpha)):
        whitened = (x - mu[k]) @ triangle(q[k], below[k]).T
        beta[k] = alpha[k] + q[k].sum() - 0.5 * np.sum(whitened**2, axis=1)
    peaks = beta.max(axis=0)
    totals = peaks + np.log(np.exp(beta - peaks).sum(axis=0))
    return totals.sum() - n * (d / 2 * math.log(2 * math.pi) + log_sum_exp(alpha))


def log_multivariate_gamma(a: float, d: int) -> float:
    return d * (d - 1) / 4 * math.log(math.pi) + sum(math.lgamma(a - j / 2) for j in range(d))


def log_prior(mixture: Mixture, m: int, gamma: float) -> float:
    k, d = mixture.q.shape
    freedom = d + m + 1
    constant = freedom * d * math.log(gamma / math.sqrt(2)) - log_multivariate_gamma(freedom / 2, d)
    squares = np.sum(np.exp(mixture.q) ** 2) + np.sum(mixture.l**2)
    return k * constant - gamma**2 / 2 * squares + m * mixture.q.sum()


def log_posterior(mixture: Mixture, x: np.ndarray, m: int, gamma: float) -> float:
    return log_likelihood(mixture, x) + log_prior(mixture, m, gamma)


def read(given: dict) -> tuple:
    mixture = Mixture(*(np.array(given[name], float) for name in Mixture._fields))
    return mixture, np.array(given["x"], float), given["m"], given["gamma"]


def write(slope: Mixture) -> dict:
    return {name: array.tolist() for name, array in slope._asdict().items()}


FUNCTIONS = {
    "objective": Function(tanoak.jit(log_posterior), read),
    "jacobian": Function(tanoak.grad(log_posterior), read, write),
}
