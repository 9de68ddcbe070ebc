"""A neuron: inheritance, aliased objects and closures that bind late."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import tanoak
from both_ways import assert_same, check_gradient


class Channel(ABC):
    def __init__(self, g: float, reversal: float):
        self.g, self.reversal = g, reversal

    @abstractmethod
    def open(self, v: float, dt: float) -> float: ...
    def current(self, v: float, dt: float) -> float:
        return self.g * self.open(v, dt) * (v - self.reversal)


class Leak(Channel):
    def open(self, v, dt):
        return 1


class Potassium(Channel):
    POWER = 4

    def __init__(self, g: float):
        super().__init__(g, -77.0)
        self.n = 0.3

    @staticmethod
    def rates(v: float) -> tuple[float, float]:
        return 0.01 * (v + 55) / -math.expm1(-(v + 55) / 10), 0.125 * math.exp(-(v + 65) / 80)

    def open(self, v, dt):
        a, b = self.rates(v)
        self.n += dt * (a * (1 - self.n) - b * self.n)
        return self.n**self.POWER


def clamp(
    channels: list[Channel], drive: Callable[[float], float], steps: int
) -> tuple[float, list[int]]:
    v, spikes = -65.0, []
    for k in range(steps):
        v += 0.05 * (drive(k * 0.05) - sum(c.current(v, 0.05) for c in channels))
        if v > -60 and (not spikes or k - spikes[-1] > 3):
            spikes += [k]
    return v, spikes


def final(g: list[float]) -> float:
    pulses = [lambda t: 10.0 * k * (t > 0.1 * k) for k in range(3)]  # noqa: B023
    shared = Potassium(g[1])
    return clamp([Leak(g[0], -54.4), shared, shared], lambda t: sum(p(t) for p in pulses), 20)[0]


def run(channels: list[Channel]):
    return clamp(channels, lambda t: 20 if t < 1 else 0, 30)[1], channels[1].n


def test_the_gates_change_in_place():
    a, b = [Leak(0.3, -54.0), Potassium(36.0)], [Leak(0.3, -54.0), Potassium(36.0)]
    assert_same(tanoak.jit(run)(a), run(b))
    assert_same(a[1].n, b[1].n)


def test_the_gradient_of_the_voltage():
    check_gradient(final, [0.3, 36.0])
