"""Code that was compiled earlier must not outlive what it assumed."""

import functools
import operator
import sys
from dataclasses import dataclass

import numpy as np
import pytest
import tanoak

THIS = sys.modules[__name__]
outer = None


def double(x):
    return 2 * x


def triple(x):
    return 3 * x


def calls_outer(x):
    return outer(x)


@pytest.mark.parametrize("wrap", [tanoak.jit, tanoak.checkpoint, functools.partial])
def test_a_global_wrapper_is_replaced(monkeypatch, wrap):
    for function, expected in (wrap(double), 2), (wrap(triple), 3), (double, 2):
        monkeypatch.setattr(THIS, "outer", function)
        assert tanoak.jit(calls_outer)(1.0) == expected


def test_a_global_is_used_only_for_its_type(monkeypatch):
    rank = tanoak.jit(lambda: outer.ndim)
    for expected in 1, 2:
        monkeypatch.setattr(THIS, "outer", np.ones((1,) * expected))
        assert rank() == expected


def test_a_global_getter(monkeypatch):
    for position, expected in enumerate([4.0, 5.0]):
        monkeypatch.setattr(THIS, "outer", operator.itemgetter(position))
        assert tanoak.jit(calls_outer)((4.0, 5.0)) == expected


def shifted(x, scale=2, *, shift=1):
    return x * scale + shift


def test_defaults_are_replaced(monkeypatch):
    compiled = tanoak.jit(lambda x: shifted(x))
    assert compiled(1.0) == 3
    monkeypatch.setattr(shifted, "__defaults__", (5,))
    assert compiled(1.0) == 6
    monkeypatch.setitem(shifted.__kwdefaults__, "shift", 10)
    assert compiled(1.0) == 15


class Spring:
    __match_args__ = ("length", "rest")
    stiffness = 2.0

    def __init__(self, length: float, stiffness=None):
        self.length, self.rest = length, 1.0
        if stiffness is not None:
            self.stiffness = stiffness


def test_a_class_is_changed(monkeypatch):
    @tanoak.jit
    def stretch(spring):
        match spring:
            case Spring(a, b) if spring:
                return a - b
        return 0.0

    assert stretch(Spring(3.0)) == 2
    monkeypatch.setattr(Spring, "__match_args__", ("rest", "length"))
    assert stretch(Spring(3.0)) == -2
    monkeypatch.setattr(Spring, "__bool__", lambda self: False, raising=False)
    assert stretch(Spring(3.0)) == 0


def test_an_instance_hides_an_attribute_of_its_class():
    force = tanoak.jit(lambda spring: spring.stiffness * spring.length)
    assert [force(Spring(3.0, k)) for k in (None, 7.0, None)] == [6, 21, 6]
    total = tanoak.jit(lambda springs: sum(each.stiffness for each in springs))
    assert total([Spring(1.0), Spring(1.0, 7.0)]) == total([Spring(1.0, 7.0), Spring(1.0)]) == 9


@dataclass
class Link:
    rest: "Link | None"

    def weight(self):
        return 1.0


def weigh(link: Link | None) -> float:
    return 0.0 if link is None else link.weight() + getattr(link, "extra", 0.0) + weigh(link.rest)


@pytest.mark.parametrize(("name", "value"), [("extra", 5.0), ("weight", lambda: 6.0)])
def test_a_node_has_an_attribute_that_others_lack(name, value):
    chain = Link(Link(None))
    assert tanoak.jit(weigh)(chain) == 2
    setattr(chain.rest, name, value)
    assert tanoak.jit(weigh)(chain) == 7
