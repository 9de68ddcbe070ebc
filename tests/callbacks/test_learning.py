"""What must be known at compile time is learnt from a run, and odd data stays in CPython."""

import numpy as np
import pytest
import tanoak
from both_ways import check_gradient

LABELS = np.array(["a", "b", "a"])
DAYS = np.array(["2020-01-01", "2020-01-04"], "datetime64[D]")


class Table(dict):
    def __missing__(self, key):
        return 7.0


TABLE = Table(a=2.0)


class Model:
    def __init__(self, names, values):
        self.names = names
        for name, value in zip(names, values, strict=True):
            setattr(self, name, value)


def test_attributes_may_be_named_by_the_run():
    def f(x, names):
        model = Model(names, x)
        return sum(getattr(model, name) ** 2 for name in model.names) * model.rate

    check_gradient(f, np.array([2.0, 3.0]), ["rate", "scale"])


def test_an_axis_a_rank_and_a_count_may_depend_on_the_run():
    def f(x, axis, shape):
        grid = x.reshape(shape) * x.reshape(*shape)
        return np.sum(np.sum(grid, axis=axis) ** 2)

    compiled, x = tanoak.jit(f), np.arange(6.0)
    for axis in (0, 1, 0):
        assert compiled(x, axis, [2, 3]) == f(x, axis, [2, 3])
    with pytest.raises(ValueError, match="axis"):
        compiled(x, 2, [2, 3])


def test_a_set_is_walked_in_cpythons_order():
    def f(x):
        free = list(set(range(0, 40, 8)) - {16})
        return sum(k * x[at // 8] for k, at in enumerate(free))

    check_gradient(f, np.ones(5))


def test_globals_that_compiled_code_cannot_hold_stay_in_cpython():
    def f(x):
        days = float((DAYS[1] - DAYS[0]).astype(int))
        return np.sum(x[LABELS == "a"] ** 2) * TABLE["b"] * days

    check_gradient(f, np.arange(3.0))


def test_a_comprehension_keeps_the_type_of_each_value():
    def f(x):
        given = {"name": "dose", "count": 3, "rate": x, "start": [1.0]}
        settings = {key: {"value": value} for key, value in given.items()}
        return np.sum(np.linspace(0, settings["rate"]["value"], settings["count"]["value"]))

    assert tanoak.grad(f, strict=True)(2.0) == 1.5
