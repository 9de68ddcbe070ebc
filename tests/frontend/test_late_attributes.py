"""Attributes that are set outside `__init__`, deleted, or supplied by hooks."""

import contextlib
from dataclasses import dataclass, field

import numpy as np
import pytest
import tanoak
from both_ways import agree, check_gradient


class Layer:
    calls = 0

    def __init__(self, weight):
        self.weight = weight
        if weight > 1:
            self.bias = weight**2

    def forward(self, x):
        self.calls += 1
        self.output = self.weight * x + getattr(self, "bias", 0.0)
        return self.output

    @property
    def square(self):
        try:
            return self._square
        except AttributeError:
            self._square = self.output**2
            return self._square

    def forget(self):
        with contextlib.suppress(AttributeError):
            del self._square


def two_passes(x):
    layers, total = [Layer(x), Layer(3 * x)], 0.0
    for _ in range(2):
        for layer in layers:
            layer.forget()
            x = layer.forward(x)
            total += layer.square * layer.calls + hasattr(layer, "bias")
    return total


def test_attributes_come_and_go():
    agree(two_passes, (0.5,), (0.1,))
    check_gradient(two_passes, 0.5)


def test_an_argument_gains_and_loses_attributes():
    def step(layer, x):
        before = layer.square if x > 1 else 0.0
        layer.forget()
        return before + layer.forward(x)

    ours, theirs = Layer(0.5), Layer(0.5)
    with pytest.raises(AttributeError, match="'Layer' object has no attribute 'output'"):
        tanoak.jit(step)(ours, 2.0)
    assert tanoak.grad(step)(ours, 0.25).weight == 0.25 and vars(ours) == {"weight": 0.5}
    for x in (0.25, 2.0):
        assert tanoak.jit(step)(ours, x) == step(theirs, x)
        assert vars(ours) == vars(theirs)


class Forwarding:
    def __init__(self, inner):
        self.__dict__.update(inner=inner)

    def __getattr__(self, name):
        return getattr(self.inner, name)


@dataclass
class Clipped:
    low: float
    high: float = field(init=False)

    def __setattr__(self, name, value):
        super().__setattr__(name, min(value, 1.0))


class Settings:
    def __init__(self, **values):
        for name, value in values.items():
            setattr(self, name, value)


def through_hooks(x):
    wrapped, clipped = Forwarding(Forwarding(Layer(x))), Clipped(x * x)
    clipped.high = 4 * x
    missing = getattr(wrapped, "nothing", 7.0) + hasattr(wrapped, "bias")
    return wrapped.forward(x) * clipped.low * clipped.high * Settings(rate=x).rate + missing


def test_hooks_supply_and_filter_attributes():
    agree(through_hooks, (0.5,), (2.0,))
    check_gradient(through_hooks, 0.5)


class Activation:
    def __init__(self, gain, log):
        self.gain = gain
        self.apply = self.cubic if gain > 1 else lambda x: gain * x
        if gain > 100:
            print(self)
        log.append(self)

    def cubic(self, x):
        return self.gain * x**3


def test_an_initialiser_stores_its_own_instance():
    def f(x):
        made = []
        Activation(x[0], made)
        Activation(x[1], made).gain *= 2
        return sum(each.apply(x[2]) for each in made)

    check_gradient(f, np.array([0.5, 1.5, 0.7]))
