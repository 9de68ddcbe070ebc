"""NumPy code, run under CPython and compiled."""

import numpy as np
import pytest
import tanoak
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


@agreeing((U, np.array([1, 1, -1])), (U, np.array([0, 9])))
def test_bad_indices_are_found_before_any_write(u: np.ndarray, ids: np.ndarray):
    np.add.at(u, ids, 1.0)


@agreeing((U, np.array([0, 9])))
def test_bad_indices_are_found_even_if_unused(u: np.ndarray, ids: np.ndarray):
    u[ids]


@agreeing((2.0,), (-1.0,))
def test_arrays_of_no_dimensions(x: float):
    a, clipped = np.array(x), np.zeros_like(x)
    alias = a
    a += 1
    clipped[x > 0] = x
    return alias, clipped, np.linspace(clipped, a, 3)


@agreeing((A,))
def test_windows_and_einsum_give_views(a: np.ndarray):
    windows = np.lib.stride_tricks.sliding_window_view(a, (2, 2))
    np.einsum("ii->i", a[:, :3])[:] += 1
    a.flat[::5] *= 2
    return windows


@agreeing((np.array([2**63 + 5, 9], np.uint64), 2**53 + 1))
def test_large_integers(a: np.ndarray, n: int):
    return a >> np.uint64(33), a << np.uint64(3), a % np.uint64(7), n > 2.0**53


def test_an_unsigned_integer_does_not_wrap_in_int():
    with pytest.raises(OverflowError):
        tanoak.jit(lambda a: int(a[0]))(np.array([2**63], np.uint64))


@agreeing((U + 1j,))
def test_parts_that_miss_no_write(z: np.ndarray):
    for k in range(3):
        z[k] = z.real.sum()
    own = (2 * z).real
    own[0] = 1
    return own, z.imag


def _clear(a: np.ndarray):
    a[0] = 0


def _read_after_write(z: np.ndarray):
    real = z.real
    _clear(z)
    return real[0]


@np.vectorize
def _ramp(x):
    return x if x > 0 else 0


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda z: _clear(z.imag[1:]), "cannot be written"),
        (lambda z: _clear(np.broadcast_to(z, (2, 3))), "read-only"),
        (_read_after_write, "may have changed"),
        (lambda z: _ramp(z.real), "class cannot be told"),
    ],
)
def test_what_would_differ_is_refused(function, message):
    with pytest.raises(tanoak.CompileError, match=message):
        tanoak.jit(function, strict=True)(U + 1j)


@agreeing((np.arange(9.0).reshape(3, 3), [1, -1]), (np.ones((2, 2)), [0, 0, 0]))
def test_a_tuple_of_any_length_has_an_index_per_axis(a: np.ndarray, place: list[int]):
    key = [slice(None)] * a.ndim
    key[place[0]] = slice(1, None, 2)
    a[tuple(place)] += 100
    return a[tuple(place)], a[place], a[tuple(key)]


@agreeing((7, 2.5), (300, 2.5), (7, np.nan))
def test_pythons_numbers_must_fit_an_integer_array(n: int, x: float):
    a = np.array([n, 1], np.uint8)
    a[1] = x
    whole = np.array([n, -n])
    large = np.array([x * 5e18]).astype(np.uint64)
    return a, np.rint(whole), np.fmod(whole, 3), large, np.arange(0, 9, x, dtype=int)
