"""Functions that compiled code makes are real functions once Python has them."""

import functools
import inspect

import numpy as np
import pytest
import tanoak


class Spring:
    def __init__(self, stiffness):
        self.stiffness = stiffness

    def force(self, x):
        return -self.stiffness * x


def then_scaled(inner, factor):
    return lambda x: inner(x) * factor + 1


def make_functions(a, weights):
    count = 0

    def scaled(x, times=2, shift=a + 1, *, power=1, base=a):
        return (times * x + shift) ** power + base

    def tick(step):
        nonlocal count
        count += step
        return count

    def is_even(n):
        return n == 0 or is_odd(n - 1)

    def is_odd(n):
        return n != 0 and is_even(n - 1)

    late = lambda x: x * last  # noqa: E731
    last = a * 3
    composed = lambda x: x  # noqa: E731
    for w in weights:
        composed = then_scaled(composed, w)
    return (
        scaled,
        tick,
        lambda x: x * count,
        is_even,
        late,
        composed,
        Spring(a).force,
        functools.partial(scaled, power=2),
        [lambda x, w=w: w * x for w in weights][1],
        tanoak.grad(lambda x: a * x**3),
        [3, 1, 3].count,
    )


def test_returned_functions_run_under_cpython():
    weights = [2.0, 3.0, 4.0, 5.0, 6.0]
    ours, theirs = tanoak.jit(make_functions)(1.5, weights), make_functions(1.5, weights)
    assert [f(3.0) for f in ours] == [f(3.0) for f in theirs]
    assert inspect.signature(ours[0]) == inspect.signature(theirs[0])
    assert ours[0].__code__ is theirs[0].__code__ and inspect.ismethod(ours[6])


def test_a_returned_function_compiles_again():
    make = tanoak.jit(lambda rates: lambda y: np.sum(rates * y**2))
    for rates in np.array([[1.0, 2.0], [3.0, 4.0]]):
        assert tanoak.grad(make(rates))(np.ones(2)) == pytest.approx(2 * rates)


class Tank:
    def __init__(self, level):
        self.level = level
        self.hook = lambda: None

    def fill(self, amount):
        def undo():
            self.level -= amount

        self.level += amount
        self.hook = undo
        return self.level * amount


def test_a_callback_is_stored_in_an_argument():
    tank = Tank(2.0)
    assert tanoak.value_and_grad(lambda a: tank.fill(a))(3.0) == (15.0, 8.0)
    assert tanoak.jit(Tank.fill)(tank, 3.0) == 15.0
    tank.hook()
    assert tank.level == 2.0
