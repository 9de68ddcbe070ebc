"""Python's floats raise as in CPython, and NumPy's do not."""

import cmath
import functools
import itertools
import math
import operator

import numpy as np
import pytest
import tanoak
from both_ways import agree, agreeing

EDGES = [0.0, -0.0, 1.0, -1.0, -2.0, 0.5, 1000.0, -1000.0, 1e308, math.inf, -math.inf, math.nan]


@pytest.mark.parametrize(
    "names",
    [
        "exp expm1 exp2 sinh cosh log log2 log10 log1p sqrt",
        "sin cos tan asin acos acosh atanh gamma lgamma floor",
    ],
)
def test_functions_of_one_float(names):
    functions = tuple(getattr(math, name) for name in names.split())

    def apply(which, x):
        for position, function in enumerate(functions):
            if position == which:
                return float(function(x))
        return 0.0

    points = [x for x in EDGES if x != 1e308]
    agree(apply, *itertools.product(range(len(functions)), points), (0, 1e308))


@pytest.mark.parametrize(
    "function",
    [operator.truediv, operator.floordiv, operator.mod, divmod, math.pow, math.fmod, math.log],
)
def test_functions_of_two_floats(function):
    agree(lambda x, y: function(x, y), *itertools.product(EDGES, EDGES))


def test_powers():
    real = [(x, y) for x in EDGES for y in EDGES if not (-math.inf < x < 0 and y == 0.5)]
    agree(lambda x, y: x**y, *real)
    agree(lambda x: (x**2, x**-1), *[(x,) for x in EDGES])
    agree(lambda n: n**-1, (0,), (2,))


@pytest.mark.parametrize("name", ["exp", "log", "sin", "cosh", "atanh", "atan"])
def test_functions_of_a_complex_number(name):
    function = getattr(cmath, name)
    points = [0j, 1 + 0j, 1j, 1000 + 1j, 1 + 1000j, 0.5 + 0.5j]
    agree(lambda z: function(z), *[(z,) for z in points])


@agreeing((1j, 0j), (0j, -1 + 0j), (1e200 + 0j, 2 + 0j), (1.5e308 + 1.5e308j, 1 + 0j), (2j, 1j))
def test_complex_operators(x, y):
    return abs(x), x**y, x / y


@agreeing((-1.0,), (0.0,), (1e6,), (4.0,))
def test_handlers_catch_them_through_calls(x):
    def risky(x):
        return max(0.0, math.sqrt(x)) + 1 / x + math.exp(x)

    try:
        return risky(x)
    except ValueError:
        return "domain"
    except ZeroDivisionError:
        return "pole"
    except OverflowError:
        return "range"


@agreeing(([1.0, 0.0],), ([-1.0, 2.0],), ([1.0, 2.0],))
def test_the_library_raises_for_the_functions_that_it_is_given(xs):
    quotient = functools.reduce(operator.truediv, xs)
    return quotient, math.fsum(map(math.log, xs)), math.fsum(1 / x for x in xs)


@agreeing((math.inf,), (math.nan,), (2.5,))
def test_a_conversion_to_int_can_be_caught(x):
    try:
        return int(x)
    except OverflowError:
        return -1


def test_an_int_past_64_bits_is_not_taken_for_cpythons_error():
    def guarded(x):
        try:
            return int(x)
        except OverflowError:
            return -1

    with pytest.raises(OverflowError, match="64-bit"):
        tanoak.jit(guarded)(1e30)


@agreeing((np.zeros(1), 0.0))
def test_numpy_keeps_its_infinities(a, x):
    return (
        1 / a,
        1 / a[0],
        np.log(x),
        np.sqrt(x - 1),
        np.divide(1.0, x),
        np.exp(x + 1000),
        x ** a[0],
    )


def test_a_derivative_call_raises_at_the_line():
    def pole(x):
        return 1 / x

    with pytest.raises(ZeroDivisionError, match=r"test_float_errors\.py"):
        tanoak.grad(pole)(0.0)


def test_fast_math_keeps_infinities_unless_a_handler_waits():
    def guarded(x):
        try:
            return 1 / x
        except ZeroDivisionError:
            return 0.0

    assert tanoak.jit(lambda x: 1 / x, fastmath=True)(0.0) == math.inf
    assert tanoak.jit(guarded, fastmath=True)(0.0) == 0.0


@agreeing(([1e308, 1e308],), ([math.inf, -math.inf],), ([math.inf, 1.0],), ([math.nan, math.inf],))
def test_an_exact_sum_raises_at_overflow_and_at_opposite_infinities(xs):
    return math.fsum(xs)


@agreeing((-math.inf,), (4.0,))
def test_the_half_power_of_minus_infinity(x):
    return x**0.5


@agreeing((np.array([1.0, 0.0]),), (np.ones(2),))
def test_an_array_that_is_never_read_still_raises(a):
    np.vectorize(lambda x: math.log(x))(a)
    return 1.0
