"""Loops over arrays, reversed with promoted sums, undone stores and gathered stencils."""

import numpy as np
import pytest
import tanoak
from both_ways import check_gradient, slope_by_differences

RANDOM = np.random.default_rng(0)


def weighted(a):
    return (a * np.cos(np.arange(a.size).reshape(a.shape))).sum()


def factorisations(x):
    a, n = x + 3.0 * np.eye(len(x)), len(x)
    for i in range(n):
        for j in range(n):
            for k in range(min(i, j)):
                a[i, j] -= a[i, k] * a[k, j]
            if j < i:
                a[i, j] /= a[j, j]
    for i in range(n):
        for k in range(i + 1, n):
            a[i, 0] += a[k, i] * a[k, 0]
    return weighted(a)


def sums_that_meet_their_terms(x, start, stop):
    a = x * 1.0
    for c in range(len(a)):
        for k in range(start, stop):
            a[c] += 0.3 * a[k] * a[k]
    return weighted(a)


def stencils(x, n, is_in_place):
    u = x * 1.0
    v = u if is_in_place else x * 0.5
    for _ in range(3):
        for i in range(2, n - 2):
            v[i] = 0.2 * u[i - 2] * u[i + 2] - 0.5 * u[i + 1] + np.sin(u[i + 1])
        for i in range(n - 2, 0, -1):
            u[i] = 0.4 * v[i + 1] - 0.5 * v[i - 1]
        u, v = v, u
    return weighted(u) + v @ v


def waves(x):
    u, v = x * 1.0, x * 0.5
    for _ in range(4):
        for i in range(1, len(u) - 1):
            v[i] = u[i] * (u[i + 1] - u[i - 1])
        for i in range(1, len(u) - 1):
            u[i] += 0.3 * v[i - 1] * v[i + 1] * v[i]
    return weighted(u)


def test_a_factorisation_in_place():
    for size in (1, 2, 5):
        check_gradient(factorisations, RANDOM.uniform(size=(size, size)))


def test_a_sum_whose_element_may_be_among_its_terms():
    for start, stop in [(0, 5), (1, 3), (3, 3), (4, 2), (-5, -2), (-2, 2)]:
        check_gradient(sums_that_meet_their_terms, RANDOM.uniform(0, 0.5, 5), start, stop)


def test_stencils_of_any_length_on_arrays_that_may_be_one():
    for n in (0, 3, 5, 7, 8, 40):
        for is_in_place in (False, True):
            check_gradient(stencils, RANDOM.uniform(0, 0.5, 40), n, is_in_place)


def test_undone_stores_have_second_derivatives():
    x = RANDOM.uniform(size=7)
    direction = RANDOM.uniform(size=7)
    check_gradient(waves, x)
    slope = tanoak.grad(waves)
    expected = slope_by_differences(lambda y: slope(y) @ direction, x)
    curvature = tanoak.grad(lambda y: slope(y) @ direction)(x)
    np.testing.assert_allclose(curvature, expected, 1e-5, 1e-7)


def test_a_vjp_refuses_written_arrays_that_overlap_and_leaves_others_alone():
    def shift(a, b):
        for i in range(len(a)):
            a[i] += b[i] * b[i]

    memory = np.arange(4.0)
    value, (by_a, by_b) = tanoak.vjp(shift, (memory[:2], memory[2:]), np.ones(2))
    assert (value.tolist(), by_a.tolist(), by_b.tolist()) == ([4, 10], [1, 1], [4, 6])
    with pytest.raises(ValueError, match="overlaps"):
        tanoak.vjp(shift, (memory[1:3], memory[:2]), np.ones(2))
    assert memory.tolist() == [0, 1, 2, 3]
