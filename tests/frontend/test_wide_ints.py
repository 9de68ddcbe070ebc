"""An int that outgrows 64 bits, or a negative power of one, may go on to meet a float."""

import math

import numpy as np
import pytest
import tanoak
from both_ways import check_gradient

AVOGADRO = 602214076 * 10**15


def test_large_powers_and_counts_and_negative_powers_meet_floats():
    def f(x, n):
        series = sum(x[0] * 10**k for k in range(-2, 2)) + x[1] * 10**23 / AVOGADRO
        return series + x[1] ** 2 * math.factorial(n) / 1e25

    check_gradient(f, np.array([1.0, 2.0]), 25)


def test_a_power_that_fits_is_exact_and_the_digits_of_a_larger_one_are_refused():
    digit = tanoak.jit(lambda n: 3**n % 10)
    assert digit(39) == 3**39 % 10
    with pytest.raises(OverflowError):
        digit(40)
