"""Neural networks."""

import numpy as np
from foreign import configured_jax
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit, logsumexp

from .catalog import model, normal, scan


def softmax(x):
    powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def layer_norm(x):
    centred = x - x.mean(axis=-1, keepdims=True)
    return centred / np.sqrt((centred**2).mean(axis=-1, keepdims=True) + 1e-5)


@model(
    lambda rng: (
        normal(rng, (64, 128), 128, (128, 128), 128, (128, 10), 10, scale=0.1),
        normal(rng, (256, 64)),
        rng.integers(10, size=256),
    )
)
def classifier(weights, x, labels):
    w1, b1, w2, b2, w3, b3 = weights
    hidden = np.maximum(np.maximum(x @ w1 + b1, 0) @ w2 + b2, 0)
    logits = hidden @ w3 + b3
    return np.mean(logsumexp(logits, axis=1) - logits[np.arange(len(labels)), labels])


@model(
    lambda rng: (
        normal(rng, (100, 256), 256, (256, 100), 100, scale=0.1, dtype=np.float32),
        normal(rng, (512, 100), dtype=np.float32),
    )
)
def autoencoder32(weights, x):
    w1, b1, w2, b2 = weights
    return np.mean((np.tanh(x @ w1 + b1) @ w2 + b2 - x) ** 2)


@model(lambda rng: (normal(rng, *[(64, 4, 16)] * 3, scale=0.1), normal(rng, (8, 64, 64))))
def attention(weights, x):
    wq, wk, wv = weights
    q = np.einsum("btd,dhk->bthk", x, wq)
    k = np.einsum("btd,dhk->bthk", x, wk)
    v = np.einsum("btd,dhk->bthk", x, wv)
    scores = softmax(np.einsum("bthk,bshk->bhts", q, k) / 4)
    return np.sum(np.einsum("bhts,bshk->bthk", scores, v) ** 2)


@model(
    lambda rng: (
        normal(rng, *[(64, 64)] * 3, (64, 128), (128, 64), scale=0.1),
        normal(rng, (8, 48, 64)),
    )
)
def transformer(weights, x):
    wq, wk, wv, w1, w2 = weights
    batch, length, width = x.shape

    def heads(y):
        return y.reshape(batch, length, 4, width // 4).transpose(0, 2, 1, 3)

    y = layer_norm(x)
    scores = heads(y @ wq) @ heads(y @ wk).swapaxes(-1, -2) / 4
    scores = np.where(np.tril(np.ones((length, length))) > 0, scores, -1e9)
    x = x + (softmax(scores) @ heads(y @ wv)).transpose(0, 2, 1, 3).reshape(x.shape)
    return np.mean((x + np.tanh(layer_norm(x) @ w1) @ w2) ** 2)


def _convolve_jax(images, kernel):
    layout = "NHWC", "HWIO", "NHWC"
    convolve = configured_jax().lax.conv_general_dilated
    return convolve(images, kernel, (1, 1), "VALID", dimension_numbers=layout)


def _images(rng):
    return normal(rng, (3, 3, 3, 16), (3, 3, 16, 16), scale=0.2), normal(rng, (8, 24, 24, 3))


@model(_images)
def convolution(kernels, x):
    for kernel in kernels:
        windows = sliding_window_view(x, (3, 3), axis=(1, 2))
        x = np.tanh(np.einsum("nhwcij,ijco->nhwo", windows, kernel))
    return np.mean(x**2)


def convolution_jax(kernels, x):
    for kernel in kernels:
        x = np.tanh(_convolve_jax(x, kernel))
    return np.mean(x**2)


@model(_images)
def shifted_convolution(kernels, x):
    for kernel in kernels:
        height, width = x.shape[1] - 2, x.shape[2] - 2
        total = np.zeros((len(x), height, width, kernel.shape[3]))
        for i in range(3):
            for j in range(3):
                total += x[:, i : i + height, j : j + width] @ kernel[i, j]
        x = np.tanh(total)
    return np.mean(x**2)


shifted_convolution_jax = convolution_jax


def _gru_step(weights, h, x):
    wz, wr, wh = weights
    joined = np.concatenate([h, x], axis=1)
    z, r = expit(joined @ wz), expit(joined @ wr)
    return (1 - z) * h + z * np.tanh(np.concatenate([r * h, x], axis=1) @ wh)


@model(lambda rng: (normal(rng, *[(80, 64)] * 3, scale=0.1), normal(rng, (50, 16, 16))))
def gru(weights, xs):
    h = np.zeros((xs.shape[1], 64))
    for x in xs:
        h = _gru_step(weights, h, x)
    return np.sum(h**2)


def gru_jax(weights, xs):
    h, _ = scan(lambda h, x: (_gru_step(weights, h, x), None), np.zeros((xs.shape[1], 64)), xs)
    return np.sum(h**2)


@model(
    lambda rng: (
        normal(rng, (32, 32), (32, 32), scale=0.1),
        normal(rng, (2000, 32)),
        *rng.integers(2000, size=(2, 10_000)),
    )
)
def graph_network(weights, h, senders, receivers):
    for w in weights:
        total = np.zeros_like(h)
        np.add.at(total, receivers, h[senders])
        h = np.tanh(total @ w)
    return np.sum(h**2)


def graph_network_jax(weights, h, senders, receivers):
    for w in weights:
        h = np.tanh(np.zeros_like(h).at[receivers].add(h[senders]) @ w)
    return np.sum(h**2)


@model(
    lambda rng: (
        normal(rng, (1000, 32), (2000, 32), scale=0.3),
        rng.integers(1000, size=20_000),
        rng.integers(2000, size=20_000),
        normal(rng, 20_000),
    )
)
def recommender(factors, users, items, ratings):
    p, q = factors
    errors = (p[users] * q[items]).sum(axis=1) - ratings
    return np.mean(errors**2) + 0.01 * (np.sum(p**2) + np.sum(q**2))


@model(lambda rng: (normal(rng, (64, 32), scale=0.1), *normal(rng, (256, 64), (256, 64))))
def contrastive(w, a, b):
    u, v = a @ w, b @ w
    u = u / np.linalg.norm(u, axis=1, keepdims=True)
    v = v / np.linalg.norm(v, axis=1, keepdims=True)
    similarity = (u[:, None, :] * v[None, :, :]).sum(axis=-1) / 0.1
    return np.mean(logsumexp(similarity, axis=1) - np.diag(similarity))
