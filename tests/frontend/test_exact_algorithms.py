"""What CPython and NumPy compute exactly stays exact under fast math."""

import cmath
import math
import statistics

import numpy as np
import pytest
import tanoak
from both_ways import agreeing

RANDOM = np.random.default_rng(0)
NUMBERS = [*(RANDOM.normal(size=200) * 1000).tolist(), 2.675, 0.125, 0.5, 1e9 + 0.1]


def assert_exact(function, *calls):
    compiled = tanoak.jit(function, fastmath=True)
    for arguments in calls:
        assert repr(compiled(*arguments)) == repr(function(*arguments))


def test_fsum():
    lists = [1e100, 1.0, -1e100], [0.1] * 10, [1.0, 2.0**-53, 2.0**-106], NUMBERS
    assert_exact(lambda xs: (math.fsum(xs), statistics.fmean(xs)), *zip(lists))


@agreeing(*zip([[1e308, 1e308, -1e308], [math.inf, -math.inf], [math.inf, 1.0], [math.nan, 1.0]]))
def test_fsum_raises_where_cpython_does(xs):
    return math.fsum(xs)


@agreeing(([math.inf, -math.inf],), ([math.inf, 1.0],), ([1.0, 2.5],))
def test_a_mean_of_infinities(xs):
    return statistics.mean(xs)


def test_rounding_and_remainders():
    def parts(x):
        rounded = round(x, 2), round(x, -2), float(np.round(x, 3))
        return rounded, divmod(x, 0.1), x % 0.5, math.remainder(x, 0.3), math.modf(x)

    assert_exact(parts, *zip(NUMBERS))


def test_scaling_at_the_ends_of_the_range():
    def scaled(x, n):
        return math.ldexp(x, n), math.frexp(x), math.ulp(x), math.hypot(x, 0.0)

    assert_exact(scaled, (5e-324, 2000), (1e300, -2000), (3.0, 5))


def test_complex_functions_at_the_ends_of_the_range():
    def functions(z):
        return z / z, cmath.sqrt(z), cmath.log(z)

    compiled = tanoak.jit(functions, fastmath=True)
    for z in complex(5e307, 5e307), complex(1e-310, -1e-310):
        assert compiled(z) == pytest.approx(functions(z), abs=1e-170)


def test_an_int_is_compared_with_a_float():
    assert_exact(lambda n, x: (n > x, n == x), (2**53 + 1, 2.0**53), (2**62, 2.0**62))


def test_grids():
    def grids(stop, n):
        return np.linspace(0.1, stop, n).tolist(), np.arange(0.1, stop, 0.1).tolist()

    assert_exact(grids, (1.3, 50), (4.9, 8))


def test_text():
    assert_exact(lambda x, text: (f"{x:.2f}", float(text)), *((x, f"{x:.3f}") for x in NUMBERS))


def test_a_variance_far_from_zero():
    numbers = [1e15 + k for k in (4, 7, 13, 16)]
    assert_exact(lambda xs: (statistics.variance(xs), math.gamma(len(xs) + 9)), (numbers,))
