"""A minimum that SciPy finds has the derivatives of the exact one."""

import numpy as np
import pytest
import tanoak
from numpy.testing import assert_allclose
from scipy import optimize


def test_a_minimum_moves_with_its_function_or_with_the_bound_that_holds_it():
    def least(x):
        return optimize.minimize_scalar(lambda z: np.exp(z) - x[0] * z, bounds=(-2, x[1])).x

    slope = tanoak.grad(least)
    assert_allclose(slope(np.array([2.0, 3.0])), [0.5, 0], 1e-6)
    assert_allclose(slope(np.array([2.0, 0.5])), [0, 1], atol=1e-12)


def test_a_fit_has_the_derivatives_of_the_normal_equations():
    times = np.array([1.0, 2.0, 2.0])

    def rate(y):
        return optimize.curve_fit(lambda t, k: k * t, times, y)[0][0]

    y = np.array([1.0, 2.5, 1.5])
    value, slope = tanoak.value_and_grad(rate)(y)
    assert value == pytest.approx(rate(y))
    assert_allclose(slope, times / 9)
