"""Ways of writing that are common in NumPy models, against CPython."""

import numpy as np
import pytest
import tanoak
from both_ways import agree, agreeing, slope_by_differences
from scipy.stats import multivariate_normal

BLOCK = np.arange(24.0).reshape(2, 3, 4)
ROWS = np.array([[0.3, -1.0], [0.5, 0.2], [2.0, 1.0]])
COVARIANCE = np.array([[2.0, 9.0], [0.5, 1.0]])  # SciPy reads the lower triangle.


@agreeing((BLOCK,))
def test_shapes_built_from_lists(x):
    sizes = list(x.shape)
    split = x.reshape(list(x.shape[:-1]) + [-1, 2])  # noqa: RUF005
    merged = x.reshape(tuple([-1] + sizes[2:]))  # noqa: RUF005
    sizes[0] = 7
    return split, merged, x.reshape([1] * 2 + [-1]), sizes[:2] + sizes


def test_an_arm_for_another_rank_raises_only_if_it_is_reached():
    @tanoak.jit
    def picked(scores, labels):
        if labels.size == scores.size:
            labels = labels.argmax(axis=1)
        return scores[np.arange(len(scores)), labels]

    assert picked(ROWS, np.array([1, 0, 1])).tolist() == [-1.0, 0.5, 1.0]
    with pytest.raises(ValueError, match="axis 1 is out of bounds"):
        picked(ROWS, np.zeros(6, int))


def test_an_error_in_both_arms_is_refused():
    def neither(x):
        if x.size > 1:
            return x.sum(axis=1)
        return x.sum(axis=2)

    with pytest.raises(tanoak.CompileError, match="out of bounds"):
        tanoak.jit(neither)(np.ones(3))


@agreeing((BLOCK, BLOCK > 9), (BLOCK, BLOCK[1:] > 9))
def test_masks_of_whole_arrays(x, mask):
    x[mask] = -1
    x[x > 4] *= 2
    counts = np.zeros((4, 3), int).T
    counts[mask[0]] = 2.7
    return counts


@agreeing((ROWS,), (ROWS[:, :1].copy(),))
def test_a_slice_of_one_may_turn_out_empty(x):
    return x[:, 1:2], x[:, :1] - x[:, -1:].T


@agreeing(*((np.sin(np.arange(2.0 * n * n)).reshape(2, n, n),) for n in (2, 3, 4)))
def test_products_of_small_squares(a):
    return a @ a[::-1].mT


@agreeing(*((np.array(grid),) for grid in ([0.0, 1, 2, 3], [0.0, 0.1, 0.2, 3], [1.0, 1, 1], [2.0])))
def test_interpolation_on_even_and_uneven_grids(grid):
    points = np.array([-1, 0, 0.15, 1, 1.5, 2.9, 3, np.inf])
    return np.interp(points, grid, np.arange(len(grid)) ** 2)


def test_determinants_of_a_stack():
    triangle = [[1, 1e8, 1e8], [1, 1e8 + 1, 1e8], [1, 1e8, 1e8 + 1]]  # Cofactors lose every digit.
    stack = np.array([triangle, np.eye(3)[[2, 1, 0]] + 0.25, [[0, 1, 2], [0, 3, 5], [0, 2, 1]]])
    slopes = tanoak.value_and_grad(lambda a, weights: np.linalg.det(a) @ weights)
    for a in (stack, stack[:, 1:, :2].copy()):
        for k, weights in enumerate(np.eye(3)):
            assert slopes(a, weights)[0] == pytest.approx(np.linalg.det(a[k]), abs=1e-14)
    singular = slopes(stack, np.array([0.0, 0.0, 1.0]))[1][2]
    assert singular.tolist() == [[-7, 0, 0], [3, 0, 0], [-1, 0, 0]]


def test_multivariate_normal():
    def densities(x, mean, cov):
        return multivariate_normal(mean, cov).pdf(x)

    agree(
        densities,
        (ROWS, ROWS[1], COVARIANCE),
        (ROWS, ROWS[1], -COVARIANCE.T * np.inf),
        (ROWS, ROWS[1], np.zeros((2, 2))),
        (ROWS, ROWS[1], np.eye(3)),
        (ROWS[:1], ROWS[1], COVARIANCE),
    )


def test_gradient_of_multivariate_normal():
    def loss(p):
        return np.sum(multivariate_normal.logpdf(ROWS, p[0], p[1]))

    point = ROWS[1], COVARIANCE
    slope, _ = tanoak.ravel(tanoak.grad(loss)(point))
    np.testing.assert_allclose(slope, slope_by_differences(loss, point), atol=1e-7)
