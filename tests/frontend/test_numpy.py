"""NumPy code, run under CPython and compiled."""

import numpy as np
from both_ways import agreeing

_random = np.random.default_rng(0)
A, B = _random.normal(size=(3, 4)), _random.normal(size=(4, 3))
U, V = _random.normal(size=3), _random.normal(size=4)
A32 = A.astype(np.float32)


@agreeing((A, V, 2.0), (A, V[:1], 2.0), (A, U, 2.0))
def test_broadcasting(a: np.ndarray, v: np.ndarray, k: float):
    return (
        np.tanh(a * v + k),
        a[:, :1] - v,
        np.where(a > 0, a, v),
        np.clip(a, -0.5, k) ** 2,
        (a > v) & (a < 1),
    )


@agreeing((A32, 3, 0.1))
def test_promotion(a: np.ndarray, n: int, x: float):
    counts = np.arange(4)
    return (
        a * x,
        a * np.float64(x),
        a + counts,
        counts / n,
        counts // -n,
        a[0, 0] * n,
        (a > 0).sum(),
        np.sqrt(n),
        a.mean(),
    )


@agreeing((A,), (np.array([[1.0, np.nan, 1.0], [2.0, 2.0, -1.0]]),))
def test_reductions(a: np.ndarray):
    shifted = np.exp(a - a.max(axis=-1, keepdims=True))
    return (
        shifted / shifted.sum(1, keepdims=True),
        a.min(0),
        a.argmax(1),
        np.argmin(a),
        a.prod(),
        a.std(0),
        np.cumsum(a, 1),
        (a > 0).any(0),
    )


@agreeing((A, V, -1), (A, V, 5))
def test_views_and_writes(a: np.ndarray, v: np.ndarray, i: int):
    row, copy = a[i], a[i].copy()
    row += v
    a.T[0] = 7
    v[1:] += v[:-1]
    v[::-1] = v
    a.reshape(-1)[5] = 3
    a[:, 1], a[:, 2] = a[:, 2], a[:, 1]
    before = v * 2
    v[0] = 0
    return copy, before + 1, a[1:, ::-2], a[..., None].shape, a.T.reshape(2, 6), a[1][2]


@agreeing((A, np.array([2, 0, -1])), (A, np.array([0, 1, 3])))
def test_masks_and_index_arrays(a: np.ndarray, ids: np.ndarray):
    picked = a[ids], a[:, ids], a[np.arange(3), ids], a[a > 0], a[a[:, 0] > 0, 1:]
    a[a < 0] = 0
    a[ids, 0] += 1
    return picked


@agreeing((A, U, 0.5))
def test_making_and_joining(a: np.ndarray, u: np.ndarray, x: float):
    left, right = np.split(a, 2, axis=1)
    made = (
        np.zeros((2, len(u))),
        np.eye(3),
        np.linspace(0, x, 4),
        np.array([[x, 1], [0, -x]]),
        np.full(2, x),
    )
    joined = (
        np.concatenate([u, a[0], [x]]),
        np.stack([u, 2 * u], axis=1),
        np.vstack([a, a[0]]),
        np.hstack([right, left]),
    )
    return (
        made,
        joined,
        np.array([row * k for k, row in enumerate(a)]),
        sum(row for row in a),
        np.roll(u, 1),
        np.sort(u),
    )


@agreeing((A, B, U), (A32, B.astype(np.float32), U.astype(np.float32)))
def test_products(a: np.ndarray, b: np.ndarray, u: np.ndarray):
    return (
        a @ b,
        u @ a,
        a.T @ u,
        u @ u,
        np.outer(u, a[0]),
        np.einsum("ij,jk,k->i", a, b, u),
        np.linalg.norm(a, axis=1),
        np.cross(u, b[0]),
    )


@agreeing((A @ A.T, U), (np.zeros((3, 3)), U))
def test_linear_algebra(a: np.ndarray, u: np.ndarray):
    return (
        np.linalg.solve(a, u),
        np.linalg.cholesky(a),
        np.linalg.det(a),
        np.linalg.norm(u),
        np.trace(a),
    )
