"""Loops over nested structs: the gradient against Enzyme's and C's, and the function's own time.

`orbit` carries one body through many steps, so it needs a tape. `cloud` sums over many bodies.
"""

import ctypes
import math
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import tanoak
from foreign import c_library, enzyme_call
from results import SUBJECT, Row
from timing import Options, check_agreement, race

SIZES = 10_000, 100_000, 300_000
STEP = 0.01


@dataclass(frozen=True)
class Vector:
    x: float
    y: float
    z: float

    def __add__(self, other: "Vector") -> "Vector":
        return Vector(self.x + other.x, self.y + other.y, self.z + other.z)

    def __mul__(self, scale: float) -> "Vector":
        return Vector(self.x * scale, self.y * scale, self.z * scale)

    def __matmul__(self, other: "Vector") -> float:
        return self.x * other.x + self.y * other.y + self.z * other.z


@dataclass(frozen=True)
class Body:
    position: Vector
    velocity: Vector
    mass: float


@dataclass(frozen=True)
class Spring:
    anchor: Vector
    stiffness: float
    length: float


@dataclass(frozen=True)
class Field:
    spring: Spring
    gravity: Vector
    drag: float


def advance(field: Field, body: Body) -> Body:
    offset = body.position + field.spring.anchor * -1
    pull = field.spring.stiffness * (field.spring.length / math.sqrt(offset @ offset) - 1)
    force = offset * pull + body.velocity * -field.drag
    velocity = body.velocity + (field.gravity + force * (1 / body.mass)) * STEP
    return Body(body.position + velocity * STEP, velocity, body.mass)


def cost(body: Body) -> float:
    return body.position @ body.position + body.mass * (body.velocity @ body.velocity)


def orbit(field: Field, bodies: list[Body], steps: int) -> float:
    body, total = bodies[0], 0.0
    for _ in range(steps):
        body = advance(field, body)
        total += cost(body)
    return total


def cloud(field: Field, bodies: list[Body], count: int) -> float:
    return sum(cost(advance(field, bodies[i])) for i in range(count))


FIELD = Field(Spring(Vector(0.1, 0.2, 3.0), 8.0, 1.0), Vector(0.3, -0.2, -9.8), 0.1)


def random_bodies(count: int) -> np.ndarray:
    return np.random.default_rng(0).uniform(0.5, 1.5, (count, 7))


def _numbers(fields: tuple | float) -> list[float]:
    return [x for each in fields for x in _numbers(each)] if type(fields) is tuple else [fields]


def _packed(bodies: np.ndarray) -> list[Body]:
    return tanoak.pack([Body(Vector(*b[:3]), Vector(*b[3:6]), b[6]) for b in bodies.tolist()])


def _tanoak(loop: Callable[..., float], bodies: np.ndarray) -> Callable[[int], Field]:
    return partial(tanoak.grad(loop, fastmath=True), FIELD, _packed(bodies))


def _enzyme(loop: Callable[..., float], bodies: np.ndarray) -> Callable[[int], list]:
    field, source = np.array(_numbers(astuple(FIELD))), Path(__file__).with_suffix(".cpp")
    return enzyme_call(source, "gradient", [field], field, bodies, LOOP=loop.__name__)


def _c(_: Callable[..., float], bodies: np.ndarray) -> Callable[[int], list]:
    field, slope = (np.array(_numbers(astuple(FIELD))) for _ in range(2))
    library = c_library(Path(__file__).with_suffix(".c"), MOST_STEPS=max(SIZES))
    pointers = [each.ctypes for each in (slope, field, bodies)]

    def gradient(steps: int) -> list:
        library.gradient(*pointers, ctypes.c_long(steps))
        return [slope]

    return gradient


GRADIENTS = {SUBJECT: _tanoak, "Enzyme": _enzyme}
"""Each takes a loop and bodies, and gives the gradient as a function of the count."""


def measure(options: Options) -> Iterator[Row]:
    for loop, count in product((orbit, cloud), options.sizes(SIZES)):
        bodies = random_bodies(count if loop is cloud else 1)
        gradients = options.build(GRADIENTS | ({"C": _c} if loop is orbit else {}), loop, bodies)
        rivals = {name: partial(gradient, count) for name, gradient in gradients.items()}
        slope = [_numbers(astuple(rivals[SUBJECT]()))]
        check_agreement(rivals | {SUBJECT: slope.copy}, 1e-7)
        rivals["function"] = partial(tanoak.jit(loop, fastmath=True), FIELD, _packed(bodies), count)
        row = race("structs", f"{loop.__name__}, {count}", rivals, options.rounds, count, "step")
        function = {"function": row.peers.pop("function")}
        yield row
        yield row._replace(benchmark="structs-cost", peers=function)
