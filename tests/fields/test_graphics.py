"""A ray tracer: operator methods, a union of shapes and optional hits."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from both_ways import agree, check_gradient


@dataclass(frozen=True, slots=True)
class Vec:
    x: float
    y: float
    z: float

    def __add__(self, o: Vec) -> Vec:
        return Vec(self.x + o.x, self.y + o.y, self.z + o.z)

    def __sub__(self, o: Vec) -> Vec:
        return self + -o

    def __neg__(self) -> Vec:
        return -1 * self

    def __mul__(self, k: float) -> Vec:
        return Vec(self.x * k, self.y * k, self.z * k)

    __rmul__ = __mul__

    def __matmul__(self, o: Vec) -> float:
        return self.x * o.x + self.y * o.y + self.z * o.z

    def __abs__(self) -> float:
        return math.sqrt(self @ self)

    def unit(self) -> Vec:
        return self * (1 / abs(self))


class Hit(NamedTuple):
    t: float
    normal: Vec
    albedo: float


@dataclass(frozen=True)
class Sphere:
    centre: Vec
    radius: float
    albedo: float = 0.8

    def hit(self, o: Vec, d: Vec) -> Hit | None:
        oc = o - self.centre
        b = oc @ d
        if (disc := b * b - oc @ oc + self.radius**2) < 0:
            return None
        t = -b - math.sqrt(disc)
        return Hit(t, (o + t * d - self.centre).unit(), self.albedo) if t > 1e-6 else None


@dataclass(frozen=True)
class Floor:
    height: float

    def hit(self, o: Vec, d: Vec) -> Hit | None:
        if d.y >= 0:
            return None
        t = (self.height - o.y) / d.y
        p = o + d * t
        return Hit(t, Vec(0, 1, 0), 0.9 if (math.floor(p.x) + math.floor(p.z)) % 2 else 0.3)


LIGHT = Vec(1, 2, -1).unit()


def render(scene: list[Sphere | Floor], n: int) -> np.ndarray:
    image = np.zeros((n, n))
    for i, j in itertools.product(range(n), repeat=2):
        d = Vec((j + 0.5) / n - 0.5, 0.5 - (i + 0.5) / n, 1.0).unit()
        hits = [h for shape in scene if (h := shape.hit(Vec(0, 0, 0), d)) is not None]
        if best := min(hits, key=lambda h: h.t, default=None):
            image[i, j] = best.albedo * max(0.0, best.normal @ LIGHT)
    return image


def loss(scene: list[Sphere | Floor]) -> float:
    return np.mean((render(scene, 6) - 0.4) ** 2)


S = [Sphere(Vec(0.1, 0.0, 3.0), 1.0), Floor(-1.03)]


def test_the_image():
    agree(render, (S, 6))


def test_the_gradient_of_the_scene():
    check_gradient(loss, S)
