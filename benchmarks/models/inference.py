"""Statistics, machine learning and finance."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import gammaln, logsumexp

from .catalog import model, normal, scan


@model(lambda rng: (normal(rng, 50), normal(rng, (20_000, 50)), rng.choice([-1.0, 1.0], 20_000)))
def logistic(w, x, y):
    return np.mean(np.log1p(np.exp(-y * (x @ w)))) + 0.01 * w @ w


@model(
    lambda rng: (
        normal(rng, 10, 100, (), scale=0.1),
        normal(rng, (20_000, 10)),
        rng.integers(100, size=20_000),
        rng.poisson(3.0, 20_000).astype(float),
    )
)
def negative_binomial(parameters, x, groups, counts):
    slopes, effects, log_size = parameters
    mean, size = np.exp(x @ slopes + effects[groups]), np.exp(log_size)
    terms = gammaln(counts + size) - gammaln(size) + size * np.log(size / (size + mean))
    return -np.sum(terms + counts * np.log(mean / (size + mean))) + np.sum(effects**2) / 2


@model(
    lambda rng: (normal(rng, 20, scale=0.1), normal(rng, (30_000, 20)), rng.random(30_000) < 0.7)
)
def survival(beta, x, observed):
    risk = x @ beta
    return -np.sum(observed * (risk - np.log(np.cumsum(np.exp(risk)))))


@model(lambda rng: (normal(rng, 10, (10, 8), (10, 8), scale=0.5), normal(rng, (4000, 8))))
def mixture(parameters, x):
    logits, means, log_scales = parameters
    z = (x[:, None, :] - means) / np.exp(log_scales)
    densities = -0.5 * np.sum(z**2, axis=2) - log_scales.sum(axis=1)
    return -np.sum(logsumexp(densities + logits - logsumexp(logits), axis=1))


@model(lambda rng: (normal(rng, (16, 16), (16, 30)), rng.integers(30, size=1000)))
def hidden_markov(parameters, symbols):
    moves, emissions = parameters
    alpha = np.zeros(len(moves))
    for symbol in symbols:
        alpha = logsumexp(alpha[:, None] + moves, axis=0) + emissions[:, symbol]
    return logsumexp(alpha)


def hidden_markov_jax(parameters, symbols):
    moves, emissions = parameters

    def step(alpha, symbol):
        return logsumexp(alpha[:, None] + moves, axis=0) + emissions[:, symbol], None

    return logsumexp(scan(step, np.zeros(len(moves)), symbols)[0])


@model(lambda rng: (normal(rng, 5, scale=0.1), normal(rng, (300, 3)), normal(rng, 300)))
def gaussian_process(theta, x, y):
    scaled = x / np.exp(theta[:3])
    distances = np.sum((scaled[:, None] - scaled[None]) ** 2, axis=-1)
    covariance = np.exp(theta[3] - distances / 2) + np.exp(theta[4]) * np.eye(len(x))
    factor = np.linalg.cholesky(covariance)
    whitened = solve_triangular(factor, y, lower=True)
    return whitened @ whitened / 2 + np.sum(np.log(np.diag(factor)))


@model(lambda rng: (normal(rng, 150), *normal(rng, (600, 150), 600, (200, 150), 200)))
def ridge(log_penalties, x, y, held_x, held_y):
    w = np.linalg.solve(x.T @ x + np.diag(np.exp(log_penalties)), x.T @ y)
    return np.mean((held_x @ w - held_y) ** 2)


@model(lambda rng: (normal(rng, (40, 16), (50, 16), (60, 16)), normal(rng, (40, 50, 60))))
def tensor_factors(factors, data):
    a, b, c = factors
    return np.sum((np.einsum("ir,jr,kr->ijk", a, b, c) - data) ** 2)


@model(lambda rng: (normal(rng, (8, 8, 8), *[(40, 8)] * 3), normal(rng, (40, 40, 40))))
def tucker(factors, data):
    core, a, b, c = factors
    return np.sum((np.einsum("pqr,ip,jq,kr->ijk", core, a, b, c, optimize=True) - data) ** 2)


@model(lambda rng: (normal(rng, (48, 48), 48, scale=0.1), normal(rng, (3000, 48))))
def mahalanobis(parameters, x):
    root, mean = parameters
    centred = x - mean
    return np.mean(np.sqrt(1 + np.einsum("ni,ij,nj->n", centred, root @ root.T, centred)))


def _costs(x, y):
    return np.sum(x**2, axis=1)[:, None] + np.sum(y**2, axis=1) - 2 * x @ y.T


@model(lambda rng: normal(rng, (200, 3), (200, 3)))
def sinkhorn(x, y):
    costs = _costs(x, y)
    kernel, v = np.exp(-costs), np.ones(len(y))
    u = v
    for _ in range(50):
        u = 1 / (kernel @ v)
        v = 1 / (kernel.T @ u)
    return np.sum(u[:, None] * kernel * v * costs)


def sinkhorn_jax(x, y):
    costs = _costs(x, y)
    kernel = np.exp(-costs)

    def step(scales, _):
        u = 1 / (kernel @ scales[1])
        return (u, 1 / (kernel.T @ u)), None

    (u, v), _ = scan(step, (np.ones(len(x)), np.ones(len(y))), length=50)
    return np.sum(u[:, None] * kernel * v * costs)


@model(lambda rng: (normal(rng, (400, 2)), rng.random((400, 400)) / 80_000))
def neighbour_embedding(y, affinities):
    weights = 1 / (1 + np.sum((y[:, None] - y[None]) ** 2, axis=-1))
    return -np.sum(affinities * np.log(weights / weights.sum()))


def _kalman_step(parameters, mean, covariance, y):
    move, sense = parameters
    mean, covariance = move @ mean, move @ covariance @ move.T + 0.1 * np.eye(4)
    error, spread = y - sense @ mean, sense @ covariance @ sense + 0.5
    gain = covariance @ sense / spread
    covariance = covariance - np.outer(gain, gain) * spread
    return mean + gain * error, covariance, error**2 / spread + np.log(spread)


@model(lambda rng: (normal(rng, (4, 4), 4, scale=0.3), normal(rng, 1000)))
def kalman(parameters, ys):
    mean, covariance, total = np.zeros(4), np.eye(4), 0.0
    for y in ys:
        mean, covariance, cost = _kalman_step(parameters, mean, covariance, y)
        total += cost
    return total


def kalman_jax(parameters, ys):
    def step(state, y):
        mean, covariance, cost = _kalman_step(parameters, *state, y)
        return (mean, covariance), cost

    return scan(step, (np.zeros(4), np.eye(4)), ys)[1].sum()


@model(lambda rng: (np.array([100.0, 0.03, 0.2]), normal(rng, (4000, 64))))
def asian_option(parameters, noise):
    spot, rate, volatility = parameters
    dt = 1 / noise.shape[1]
    returns = (rate - volatility**2 / 2) * dt + volatility * np.sqrt(dt) * noise
    paths = spot * np.exp(np.cumsum(returns, axis=1))
    return np.exp(-rate) * np.mean(np.maximum(paths.mean(axis=1) - 100, 0))


def _transitions(length):
    stay = np.exp(-np.exp(length))
    return stay * np.eye(4) + (1 - stay) / 4


@model(lambda rng: (normal(rng, 30), np.eye(4)[rng.integers(4, size=(16, 2000))]))
def phylogeny(log_lengths, leaves):
    partials = [leaf for leaf in leaves]  # noqa: C416
    for k in range(0, len(log_lengths), 2):
        left = partials[k] @ _transitions(log_lengths[k])
        partials.append(left * (partials[k + 1] @ _transitions(log_lengths[k + 1])))
    return -np.sum(np.log(partials[-1].mean(axis=1)))


@model(lambda rng: (rng.uniform(0.5, 1.5, 21), np.linspace(0, 5, 2000)), "jacobian")
def peaks(parameters, t):
    heights, centres, widths = parameters.reshape(3, 7)
    return np.exp(-(((t[:, None] - centres) / widths) ** 2)) @ heights


@model(
    lambda rng: (normal(rng, 100, scale=0.1), normal(rng, (500, 100)), rng.poisson(2.0, 500)),
    "hessian",
)
def poisson_curvature(w, x, counts):
    rates = x @ w
    return np.sum(np.exp(rates) - counts * rates)
