"""Arrays whose dtype or rank depends on the values at run time."""

import numpy as np
import pytest
import tanoak
from both_ways import agree, check_gradient


def test_emath_turns_complex_outside_the_real_domain():
    def several(x):
        return np.emath.sqrt(x), np.emath.logn(3, x), np.emath.arccos(x), np.emath.power(2, int(x))

    agree(several, (0.7,), (-2.5,), (1.5,))


def test_emath_has_derivatives_on_both_sides():
    def size(x):
        return np.sum(np.abs(np.emath.arcsin(x)))

    check_gradient(size, np.array([0.2, 0.7]))
    check_gradient(size, np.array([-1.5, 0.7, 2.0]))


def test_sums_of_lists_of_rows_are_stacked():
    def stacked(x, least):
        rows = [np.sum([x * j for j in range(k)], axis=0) for k in range(least, 4)]
        return np.sum(np.array(rows) ** 2)

    check_gradient(stacked, np.array([0.2, 0.7]), 1)
    with pytest.raises(ValueError, match="each of its items must be a row"):
        tanoak.grad(stacked)(np.ones(2), 0)
