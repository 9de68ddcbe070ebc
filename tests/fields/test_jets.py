"""Jet clustering: four-vectors that iterate, and lists that shrink."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

from both_ways import check_gradient


@dataclass(frozen=True, slots=True)
class P4:
    e: float = 0.0
    px: float = 0.0
    py: float = 0.0
    pz: float = 0.0

    def __iter__(self):
        yield from (self.e, self.px, self.py, self.pz)

    def __add__(self, other: P4) -> P4:
        return P4(*(a + b for a, b in zip(self, other, strict=False)))

    @property
    def pt(self) -> float:
        return math.hypot(self.px, self.py)

    @property
    def eta(self) -> float:
        return math.asinh(self.pz / self.pt)

    @property
    def phi(self) -> float:
        return math.atan2(self.py, self.px)


def distance(a: P4, b: P4) -> float:
    dphi = (a.phi - b.phi + math.pi) % math.tau - math.pi
    return min(a.pt**-2, b.pt**-2) * ((a.eta - b.eta) ** 2 + dphi**2) / 0.4**2


def cluster(particles: list[P4]) -> list[P4]:
    todo, jets = particles.copy(), []
    while todo:
        pairs = [
            (distance(a, b), i, j) for (i, a), (j, b) in itertools.combinations(enumerate(todo), 2)
        ]
        _, i, j = min(
            pairs + [(p.pt**-2, i, None) for i, p in enumerate(todo)], key=lambda row: row[0]
        )
        if j is None:
            jets.append(todo.pop(i))
        else:
            todo[i] += todo.pop(j)
    return sorted(jets, key=lambda jet: -jet.pt)


def dijet_mass(particles: list[P4]) -> float:
    e, *p = sum(cluster(particles)[:2], start=P4())
    return math.sqrt(e**2 - sum(x * x for x in p))


def test_the_gradient_of_the_mass():
    check_gradient(
        dijet_mass,
        [
            P4(10.0, 9.0, 1.0, 1.0),
            P4(5.0, 4.5, 0.7, 0.4),
            P4(8.0, -7.0, 1.0, 2.0),
            P4(1.0, 0.1, 0.8, 0.0),
        ],
    )
