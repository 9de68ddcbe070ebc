"""Loop nests whose reverse is interchanged, against derivatives in matrix form."""

import numpy as np
import pytest
import tanoak


def upper_gram(out, a):
    for i in range(a.shape[1]):
        for j in range(i, a.shape[1]):
            out[i, j] = 0.0
            for k in range(len(a)):
                out[i, j] += a[k, i] * a[k, j]


def add_outer_products(out, scale: float, a, b):
    for i in range(len(a)):
        for k in range(a.shape[1]):
            for j in range(len(b)):
                out[i, j] += scale * a[i, k] * b[j, k]


@pytest.mark.parametrize("columns", [3, 13])
def test_products_that_read_columns(columns):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 6, columns))
    seed = random.normal(size=(columns, columns))
    _, (_, by_a) = tanoak.vjp(upper_gram, (0 * seed, a), seed)
    np.testing.assert_allclose(by_a, a @ (np.triu(seed) + np.triu(seed).T))

    seed = random.normal(size=(6, 6))
    _, slopes = tanoak.vjp(add_outer_products, (0 * seed, 0.5, a, b), seed)
    expected = seed, np.vdot(seed, a @ b.T), seed @ b / 2, seed.T @ a / 2
    for found, wanted in zip(slopes, expected, strict=True):
        np.testing.assert_allclose(found, wanted)
