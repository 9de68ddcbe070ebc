"""Python's special methods and rules of look-up, which are easy to get almost right."""

import copy
import functools
import math
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from both_ways import agreeing


@dataclass
class Part:
    size: float
    notes: list[float] = field(default_factory=list)

    def __add__(self, other):
        return 1.0

    def __copy__(self):
        return Part(0.0)

    def __float__(self):
        return self.size

    def __int__(self):
        return 0

    def hidden(self):
        return self.__level

    def prepare(self):
        self.__level = self.size


@functools.total_ordering
class Gear(Part):
    def __init__(self, size):
        super().__init__(2 * size)
        self.seen = isinstance(self, Gear), hasattr(self, "size"), hasattr(self, "seen")
        self.prepare()
        self.__level = -1.0

    def __radd__(self, other):
        return 2.0

    def __lt__(self, other):
        return self.size < other.size


@agreeing((-1.25,), (3.0,))
def test_subclasses_private_names_and_hooks(x: float):
    part, gear = Part(x), Gear(x)
    return gear.seen, gear.hidden(), part + gear, copy.copy(part), math.floor(part), gear >= Gear(1)


@agreeing((np.ones(2),))
def test_operators_in_place_reach_aliases(v: np.ndarray):
    held = [1.0, 2.0], {1, 2}, Counter([1, 1]), {"a": 1.0, "name": "b"}
    items, members, counts, options = held
    items += v
    members ^= {1}
    counts -= Counter([1])
    options |= {"a": 5.0, "name": "c"}
    return items, held[0], len(held[1]), held[2][1], held[3]["a"]


@agreeing(({"a": 1.0},), ({},))
def test_views_iterators_and_exceptions_have_their_classes(table: dict[str, float]):
    facts = table.items() == dict(table).items(), bool(table.items())
    match deque(table):
        case [key]:
            return facts, key, isinstance(iter(table), Iterable)
    try:
        return facts, "b", table["b"] > 0
    except LookupError as error:
        return facts, type(error).__name__, isinstance(error, KeyError)
