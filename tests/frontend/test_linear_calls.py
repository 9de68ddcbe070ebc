"""SciPy's linear filters run in CPython, and have derivatives by their data."""

import numpy as np
import pytest
import tanoak
from both_ways import check_gradient
from numpy.testing import assert_allclose
from scipy import integrate, ndimage, signal


def test_filters_have_gradients_also_with_padding_and_complex_results():
    def f(x):
        smooth = ndimage.gaussian_filter(np.outer(x, x), 1.5, mode="constant", cval=2.0)
        return np.sum(smooth**2) + np.sum(np.abs(signal.hilbert(x)))

    check_gradient(f, np.array([1.0, 0.3, -2.0, 0.7]))


def test_simpsons_rule_has_a_hessian():
    weights = np.array([1, 4, 1]) / 3
    hessian = tanoak.hessian(lambda y: integrate.simpson(y) ** 2)(np.arange(3.0))
    assert_allclose(hessian, 2 * np.outer(weights, weights))


def test_a_derivative_by_anything_but_the_data_is_refused():
    with pytest.raises(tanoak.CompileError, match="derivative must flow"):
        tanoak.grad(lambda x: integrate.simpson(x, x=x))(np.arange(3.0))
