"""Variables and attributes that a program reaches by indirect means."""

import numpy as np
import pytest
import tanoak
from both_ways import agreeing


class Positive:
    def __set_name__(self, owner, name):
        self.name = f"_{name}"

    def __get__(self, instance, owner):
        return getattr(instance, self.name)

    def __set__(self, instance, value):
        setattr(instance, self.name, abs(value))


class Spring:
    stiffness = Positive()

    def __new__(cls, *arguments):
        return super().__new__(cls)

    def __init__(self, stiffness):
        self.stiffness = stiffness


def settings(rate, scale=2.0):
    return locals()


def test_locals_globals_eval_and_descriptors_carry_derivatives():
    def f(x, name):
        spring = Spring(x)  # noqa: F841
        return eval("spring.stiffness") * globals()[name](x)["rate"] * settings(x)["scale"]

    assert tanoak.value_and_grad(f)(-3.0, "settings") == (-18.0, 12.0)


def test_eval_of_a_number_that_went_through_text_is_refused():
    with pytest.raises(tanoak.CompileError, match="would lose its derivative"):
        tanoak.grad(lambda x: x * eval(f"{x} + 1"))(2.0)


def real_part(z):
    return np.fft.fft(z[:1]).real


@agreeing((np.array([1.0, np.inf, 3.0]),))
def test_parts_of_a_complex_array_are_assigned_and_outlive_updates_of_a_newer_one(x):
    z = np.zeros(3, complex)
    z.real = x
    z.imag[1:] += x[1:]
    z.imag[0] = 5
    before, total = real_part(z + 1), np.zeros(3, complex)
    for i in range(2):
        for j in range(2):
            total += i + j
    return z, before + total.real


class Options:
    def __init__(self, is_late, **given):
        if not is_late:
            self.first = 1.0
        for name, value in given.items():
            setattr(self, name, value)
        if is_late:
            self.first = 1.0


def test_attributes_are_listed_in_cpythons_order_or_not_at_all():
    def f(x, names):
        options = Options(False, **dict(zip(names, x, strict=True)))
        return sum(k * value for k, value in enumerate(vars(options).values()))

    def g(x):
        return next(iter(Options(True, a=x).__dict__.values()))

    assert [*tanoak.grad(f)(np.ones(2), ["a", "b"])] == [1, 2]
    with pytest.raises(tanoak.CompileError, match="CPython's order"):
        tanoak.grad(g)(2.0)
