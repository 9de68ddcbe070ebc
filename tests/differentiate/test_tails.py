"""Slopes that are very small keep their digits."""

import cmath
import math

import numpy as np
import pytest
import tanoak
from scipy import special

# The function, its slope, and a point each for float64 and float32.
TAILS = {
    "tanh": (lambda x: np.tanh(x), lambda x: math.cosh(x) ** -2, -300, 20),
    "sigmoid": (lambda x: 1 / (1 + np.exp(-x)), math.exp, -400, -60),
    "Planck": (lambda x: x / np.expm1(x), lambda x: (1 - x) * math.exp(-x), 400, 60),
    "Lorentzian": (lambda x: 1 / (1 + x * x), lambda x: -2 * x**-3, 1e90, 2.0**38),
    "secant": (lambda x: 1 / np.cosh(x), lambda x: -2 * math.exp(-x), 400, 60),
    "expit": (lambda x: special.expit(x), lambda x: math.exp(-x), 400, 60),
    "log_expit": (lambda x: special.log_expit(x), lambda x: math.exp(-x), 400, 60),
    "softplus": (lambda x: np.logaddexp(x, 0), math.exp, -400, -60),
    "inverses": (lambda x: np.arcsinh(x) + np.arccosh(x), lambda x: 2 / x, 1e300, 2.0**120),
    "atan": (lambda x: np.arctan(x), lambda x: x**-2, 1e150, 2.0**60),
}


@pytest.mark.parametrize("name", TAILS)
@pytest.mark.parametrize("type", [np.float64, np.float32])
def test_a_slope_in_a_tail(name, type):
    function, slope, *points = TAILS[name]
    x = points[type is np.float32]
    assert tanoak.grad(function)(type(x)) == pytest.approx(slope(x), rel=2e-5, abs=0)


def test_the_curvature_of_tanh_near_zero_and_in_its_tail():
    curvature = tanoak.hessian(lambda x: math.tanh(x))
    for x in (1e-12, 1.4, 1.6, -30.0):
        want = -2 * math.tanh(x) / math.cosh(x) ** 2
        assert curvature(x) == pytest.approx(want, rel=1e-12, abs=0)


def test_complex_tanh_in_its_tail():
    slopes = tanoak.grad(lambda x, y: cmath.tanh(complex(x, y)).real, wrt=(0, 1))(20.0, 0.5)
    want = cmath.cosh(20 + 0.5j) ** -2
    assert slopes == pytest.approx((want.real, -want.imag), rel=1e-12, abs=0)
