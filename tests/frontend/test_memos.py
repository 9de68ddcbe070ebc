"""Cached functions run as often as in CPython, and have the derivatives of the plain functions."""

import math
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np
import pytest
import tanoak
from both_ways import agreeing


@agreeing((2.0, 2.0), (2.0, 3.0), (0.0, -0.0))
def test_equal_floats_and_keywords_share_a_call(x: float, y: float):
    calls = []

    @cache
    def scaled(t, by=1.0):
        calls.append(t)
        return math.copysign(by, t)

    return scaled(x), scaled(y), scaled(x, by=y), scaled(y, by=x), scaled(x, y), calls


@agreeing(*((size, [1, 2, 1, 3, 2, 1, 1, 4, 3]) for size in (-1, 0, 1, 2, 3)))
def test_the_least_recently_used_result_is_dropped(size: int, keys: list[int]):
    calls = []

    @lru_cache(maxsize=size)
    def square(n):
        calls.append(n)
        return n * n

    return [square(key) for key in keys], calls


@pytest.mark.parametrize("typed", [False, True])
def test_which_classes_of_number_share_a_call(typed):
    def count(n, x):
        calls = []

        @lru_cache(None, typed)
        def note(*arguments):
            calls.append(len(arguments))

        note(n), note(x), note(n, n), note(x, n)
        return calls

    assert tanoak.jit(count)(1, 1.0) == count(1, 1.0)


@cache
def chance(n, k, p):
    if not 0 <= k <= n:
        return 0.0
    return 1.0 if n == 0 else p * chance(n - 1, k - 1, p) + (1 - p) * chance(n - 1, k, p)


def test_a_recursion_on_a_float_has_derivatives_in_polynomial_time():
    def half(p, n):
        return chance(n, n // 2, p)

    value, rate = math.comb(80, 40) * 0.21**40, 40 / 0.3 - 40 / 0.7
    assert tanoak.jit(half)(0.3, 80) == pytest.approx(value)
    assert math.isnan(tanoak.jit(half)(math.nan, 80))
    assert tanoak.grad(half)(0.3, 80) == pytest.approx(value * rate)
    curvature = value * (rate**2 - 40 / 0.3**2 - 40 / 0.7**2)
    assert tanoak.hessian(half)(0.3, 80) == pytest.approx(curvature)


def test_a_local_recursion_on_a_float(monkeypatch):
    monkeypatch.setattr("tanoak.boundary.converter.caller.CHECKS_LEAKS", False)  # It holds itself.

    def doubled(x):
        @cache
        def twice(n, y):
            return twice(n - 1, y) + twice(n - 1, y) if n else x * y

        return twice(60, x)

    assert tanoak.value_and_grad(doubled)(3.0) == (9 * 2**60, 6 * 2**60)


@lru_cache
def even(x, step=1):
    return x * x if x < 1 else odd(x - step) + odd(x - 2)


def odd(x):
    return even(x) / 2


def test_a_recursion_through_another_function_that_shifts_its_float():
    slopes = [-1.0, 1.0]  # At -0.5 and 0.5.
    for _ in range(90):
        slopes.append((slopes[-1] + slopes[-2]) / 2)
    assert tanoak.grad(lambda x: even(x))(90.5) == pytest.approx(slopes[-1])


@cache
def power(x, n):
    return x * power(x, n - 1) if n else 1.0


def test_equal_floats_keep_their_own_derivatives():
    def total(x, y):
        constant = power(2.0, 3) + power(tanoak.stop_gradient(x), 3)
        inner = tanoak.grad(lambda z: power(z, 3) + power(x, 3))(x)
        return constant + power(x, 3) + 2 * power(y, 3) + power(2 * x, 2) + power(x * x, 2) + inner

    assert tanoak.grad(total, wrt=(0, 1))(2.0, 2.0) == (12 + 16 + 32 + 12, 24)
    slope = tanoak.grad(lambda v: sum(i * power(x, 2) for i, x in enumerate(v)))(np.ones(3))
    assert slope.tolist() == [0, 2, 4]


def test_side_effects_under_a_derivative_happen_once_or_raise():
    def total(x, y):
        calls = []

        @cache
        def square(t):
            calls.append(t)
            return t * t

        return (sum(square(x) for _ in range(3)) + square(y)) * len(calls)

    assert tanoak.grad(total)(2.0, 3.0) == 24
    with pytest.raises(ValueError, match="another derivative"):
        tanoak.grad(total)(2.0, 2.0)


@tanoak.rule(vjp=lambda x, seed: 3 * power(x, 2) * seed)
def ruled_cube(x):
    return power(x, 3)


@pytest.mark.parametrize("cube", [ruled_cube, tanoak.checkpoint(lambda x: power(x, 3))])
@pytest.mark.filterwarnings("error")
def test_a_memo_inside_a_rule_or_a_checkpoint(cube):
    assert tanoak.grad(lambda x: cube(x) * cube(x) + power(x, 3))(2.0) == 6 * 2**5 + 12


@dataclass(frozen=True)
class Coin:
    bias: float

    @cached_property
    def even_split(self):
        return chance(4, 2, self.bias)


@agreeing((Coin(0.25),))
def test_keeping_a_result_is_no_side_effect(coin: Coin):
    return coin.even_split, sum(chance(4, k, coin.bias) for k in set(range(5)))


@cache
def table(name):
    return np.arange(3.0) if name == "vector" else (1, 2)


@cache
def applied(function, x):
    return sum(function(x + i) for i in range(3))


@agreeing((2.0,))
def test_results_of_several_types_and_closures_as_arguments(x: float):
    return table("vector") * x, (*table("pair"), 3), applied(lambda t: t * x, x)
