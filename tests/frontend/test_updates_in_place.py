"""Updates and concatenations whose temporary arrays the optimiser may remove."""

import numpy as np
import tanoak
from both_ways import agree

GRID = np.arange(1.0, 13.0).reshape(3, 4) / 7


def test_an_update_reads_before_it_writes():
    def update(grid, row):
        a = grid.copy()
        a += a * row
        a[1:] -= a[:-1]
        a[:, 1:] *= a[:, :-1] + 1
        a[0] = a[1] * a[0, ::-1]
        a += a[0]
        return a

    agree(update, (GRID, GRID[0]), (GRID, GRID[0, :1]), (GRID, GRID[0, :2]))


def test_an_update_broadcasts_only_its_operand():
    def update(a, b):
        a += b

    agree(update, (GRID, GRID[:1] * 2), (GRID, GRID[:, :1] * 2), (GRID[:1].copy(), GRID))


def test_the_gradient_of_updates_and_concatenations():
    def loss(x):
        y = x.copy()
        for _ in range(3):
            y *= x
            y = y + 0.5 * np.concatenate((x[:1], x[1:] * y[:-1]))
        return np.sum(y * y)

    for x in (GRID.ravel(), GRID[0, :1]):
        steps = 1e-6 * np.eye(len(x))
        expected = [(loss(x + step) - loss(x - step)) / 2e-6 for step in steps]
        np.testing.assert_allclose(tanoak.grad(loss)(x), expected, rtol=1e-5, atol=1e-6)
