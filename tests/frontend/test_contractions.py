"""Contractions and fused loops against NumPy, with gradients against finite differences."""

import numpy as np
import pytest
import tanoak
from both_ways import agree
from numpy.lib.stride_tricks import sliding_window_view
from tanoak.authoring import print_module, run_pipeline


def arrays(*shapes, dtype=float):
    random = np.random.default_rng(0)
    return tuple(random.uniform(0.5, 1.5, shape).astype(dtype) for shape in shapes)


def pairs(a, b):
    return (
        np.einsum("ijk,ljk->li", a, b),
        np.einsum("ijk,lkj->il", a, b.swapaxes(1, 2).copy()),
        np.einsum("ijk,ljk->ilk", a, b),
        np.einsum("ijk,lmk->iljm", a, b),
        np.einsum("ijk,lmk->il", a, b),
        a[:, ::-1] @ b[0].T,
        (a[:, None] * b).sum(axis=(2, 3), keepdims=True),
    )


def chains(a, b, c):
    return (
        np.einsum("ij,jk,kl->il", a, b, c),
        np.einsum("ij,jk,kl,ij->", a, b, c, a),
        np.einsum("ij,jk,jm->ikm", a, b, b),
    )


def windows(x, kernel):
    patches = sliding_window_view(x, kernel.shape[2:], axis=(2, 3))
    return (np.einsum("nchwij,ocij->nohw", patches, kernel),)


def shifts(u, v):
    for _ in range(2):
        u = np.tanh(np.roll(u, 1, axis=1) - np.roll(u, -2, axis=0) / 4 + v[0])
        u[1:, 1:-1] += u[:-1, 2:] * u[:-1, :-2] - u[1:, 1:-1] / 2
    return np.diff(u), np.convolve(u[0], v), np.convolve(v, u[1], "same")


CASES = [
    (shifts, [(3, 21), (4,)], [(2, 6), (19,)]),
    (pairs, [(3, 4, 5), (2, 4, 5)], [(0, 1, 5), (1, 1, 5)]),
    (chains, [(9, 2), (2, 8), (8, 3)], [(2, 9), (9, 3), (3, 8)]),
    (windows, [(2, 3, 5, 6), (4, 3, 2, 3)], [(1, 1, 2, 2), (1, 1, 2, 2)]),
]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("function", "shapes", "others"), CASES)
def test_values(function, shapes, others, dtype):
    agree(function, arrays(*shapes, dtype=dtype), arrays(*others, dtype=dtype))


@pytest.mark.parametrize(("function", "shapes", "others"), CASES)
def test_gradients(function, shapes, others):
    def loss(operands):
        total = 0.0
        for result in function(*operands):
            total += np.sum(result * result)
        return total

    for operands in (arrays(*shapes), arrays(*others)):
        steps = [1e-6 * np.cos(9 * each) for each in operands]
        ahead, behind = ([x + s * h for x, h in zip(operands, steps, strict=True)] for s in (1, -1))
        slope = sum(map(np.vdot, tanoak.grad(loss)(operands), steps))
        assert slope == pytest.approx((loss(ahead) - loss(behind)) / 2, rel=1e-6)


def test_axes_of_size_one_are_broadcast_at_run_time():
    def stacked(a, b):
        return a @ b, np.einsum("bij,bjk->bk", np.exp(a), b) * np.sin(b[:, 0])

    shapes = [(3, 2, 4), (1, 4, 5)], [(1, 2, 4), (3, 4, 5)], [(2, 2, 4), (3, 4, 5)]
    agree(stacked, *(arrays(*each) for each in shapes))


def test_sums_down_columns():
    def sums(a):
        return np.exp(a).sum(axis=0), a.mean(axis=1, keepdims=True), (a.T * 2).sum(axis=(0, 2))

    agree(sums, arrays((3, 4, 20)), arrays((0, 4, 20)), arrays((3, 4, 20), dtype=np.float32))


def test_an_expression_is_computed_before_its_operand_is_overwritten():
    def clear(a):
        a[:] = 0

    def update(a):
        doubled, kept = 2 * a, a.copy()
        clear(a)
        return doubled + 1, kept.sum()

    agree(update, arrays(5))


def test_an_expression_of_matrices_is_one_flat_loop():
    source = tanoak.jit(lambda a, b: np.sum(np.exp(a) * b - 1)).ir(*arrays((2, 3), (2, 3)))
    assert source.count("linalg.generic") == 4
    lowered = print_module(run_pipeline(source, "lower-to-core"))
    assert (lowered.count("scf.for"), lowered.count("core.alloc")) == (1, 0)


def test_a_matrix_times_its_own_transpose():
    def products(a):
        return a @ a.T, a.T @ a + 1, a[1:] @ a[:-1].T

    a = np.random.default_rng(0).integers(-9, 9, (151, 220)).astype(float)
    agree(products, (a,), (a[:, :40].copy(),))


def test_few_rows_times_a_large_matrix():
    a, b = (np.arange(n * 601.0).reshape(n, 601) % 7 for n in (3, 451))
    agree(lambda a, b: a @ b, (a, b.T.copy()))


def test_a_complex_product_of_little_depth():
    a = np.arange(1800).reshape(3, 600) % 5 + 1j * (np.arange(600) % 3)
    agree(lambda a, b: a @ b, (a[:2, :3].copy(), a), (a.T.copy(), a[:, :2].copy()))
