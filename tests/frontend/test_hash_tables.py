"""Dicts, sets and deques agree with CPython's at sizes where they hash, link and wrap round."""

import heapq
import math
import random
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass, field
from datetime import date
from enum import Enum, IntEnum
from typing import NamedTuple

import numpy as np
import pytest
import tanoak
from both_ways import agree, agreeing


def steps(count, kinds, keys):
    draw = random.Random(count).randrange
    return ([(draw(kinds), draw(keys)) for _ in range(count)],)


@agreeing(steps(0, 1, 1), steps(300, 8, 6), steps(3000, 8, 400))
def test_random_changes_to_an_ordered_dict(script: list[tuple[int, int]]):
    table, seen = OrderedDict(), []
    for turn, (kind, key) in enumerate(script):
        if kind < 4:
            table[key * 1024] = turn
        elif kind == 4:
            seen.append(table.pop(key * 1024, -1))
        elif kind == 5 and key * 1024 in table:
            table.move_to_end(key * 1024, turn % 2 == 0)
        elif kind == 6 and table:
            seen.append(table.popitem(turn % 2 == 0)[1])
        elif table:
            seen.append(next(iter(table)) + next(reversed(table)))
        if turn == 2000:
            table.clear()
    return table, list(table.values()), list(reversed(table)), seen, table.copy()


@agreeing(
    ({f"k{i}": float(i) for i in range(3)}, "k1"),
    ({f"k{i}": float(i) for i in range(200)}, "k17"),
    ({f"k{i}": float(i) for i in range(200)}, "none"),
)
def test_a_dict_from_outside_is_changed_in_order(table: dict[str, float], gone: str):
    del table[gone]
    for i in range(0, 300, 7):
        table[f"k{i}"] = table.pop(f"k{i}", 0.5) + 1
    return table, table.popitem(), dict(zip(table.values(), table, strict=True))


def test_code_for_a_small_dict_gives_way_to_code_for_a_large_one():
    get = tanoak.jit(lambda table, key: table.get(key, -1))
    for size in (3, 1000, 3):
        table = {i * i: i for i in range(size)}
        for given in (table, tanoak.pack(table)):
            assert [get(given, key) for key in (4, 5, 900)] == [2, -1, table.get(900, -1)]


class Colour(Enum):
    RED = "red"
    BLUE = "blue"


class Level(IntEnum):
    LOW = 10
    HIGH = 20


class Pair(NamedTuple):
    x: int
    y: float


@dataclass(frozen=True)
class Cell:
    row: int
    name: str
    note: int = field(default=0, compare=False)


class Label:
    def __init__(self, text, extra):
        self.text, self.extra = text, extra

    def __eq__(self, other):
        return self.text == other.text

    def __hash__(self):
        return hash(self.text)


@dataclass
class Town:
    name: int
    roads: list[int]

    def __hash__(self):
        return self.name


KEYS = {
    "int as float": (lambda i: i - 30, lambda i: (i - 30) / 2 * -1.0),
    "float as int": (lambda i: i / 2, lambda i: i),
    "bool and IntEnum": (lambda i: i, lambda i: Level.HIGH if i % 3 else i > 9),
    "NumPy": (lambda i: np.int32(i), lambda i: np.float32(i) / 2),
    "complex": (lambda i: complex(i, i % 2), lambda i: float(i)),
    "named tuple": (lambda i: Pair(i, 2.0), lambda i: (i, i % 3)),
    "long tuple": (lambda i: tuple(range(i)), lambda i: (0, 1, i % 3)),
    "enum": (lambda i: (Colour.RED, i), lambda i: (Colour.RED if i % 2 else Colour.BLUE, i)),
    "dataclass": (lambda i: Cell(i, "a"), lambda i: Cell(i, "ab"[i % 2], i)),
    "own hash": (lambda i: Label(str(i), 0), lambda i: Label(str(2 * i), i)),
    "hash of one field": (lambda i: Town(i, [1]), lambda i: Town(i, [i % 2])),
    "frozenset": (lambda i: frozenset((i, i + 1)), lambda i: frozenset((2 * i + 1, 2 * i))),
    "date": (lambda i: date.fromordinal(i + 1), lambda i: date.fromordinal(2 * i + 1)),
}


@pytest.mark.parametrize(("stored", "wanted"), KEYS.values(), ids=KEYS)
def test_equal_keys_are_found(stored, wanted):
    def look_up(outer):
        inner = {stored(i): i for i in range(60)}
        return [table.get(wanted(i), -1) for table in (inner, outer) for i in range(60)]

    outer = {stored(i): i for i in range(60)}
    assert tanoak.jit(look_up)(outer) == look_up(outer)


class Vertex:
    def __init__(self, name):
        self.name, self.visits, self.edges = name, 0, [0]


def test_instances_are_found_by_identity_though_they_change():
    def visit(outer):
        vertices = [*outer, *(Vertex(i // 2) for i in range(40))]
        seen = set(vertices[::2])
        for vertex in vertices:
            vertex.visits += 1
            vertex.edges.append(1)
        before = [outer.get(vertex, -1) for vertex in vertices]
        outer[vertices[-1]] = 99
        return before, [(vertex in seen, outer.get(vertex, -1)) for vertex in vertices]

    def make():
        return {Vertex(i): i for i in range(30)}

    assert tanoak.jit(visit)(make()) == visit(make())


@agreeing((set(range(0, 300, 2)), 200), ({1}, 2))
def test_set_algebra(outer: set[int], n: int):
    made = {3 * i for i in range(n)}
    results = made & outer, made | outer, outer - made, made ^ outer, made.isdisjoint(outer)
    for i in range(0, n, 5):
        made.discard(i)
    made ^= {1, 3, 6}
    made &= set(range(n))
    return results, made, made <= outer, made == {*made}


@agreeing(steps(0, 1, 1), steps(500, 5, 60))
def test_counters(script: list[tuple[int, int]]):
    counts, places = Counter(key for _, key in script), defaultdict(int)
    for _, key in script:
        places[key] += 1
    same = counts == places, counts == Counter(places), (7, counts[7]) in places.items()
    return same, counts.most_common(3), counts.most_common(), counts - Counter(range(60))


@agreeing(
    *((deque([1, 2, 3], maxlen), *steps(400, 9, 12)) for maxlen in (None, 0, 5)),
)
def test_random_changes_to_a_deque(queue: deque, script: list[tuple[int, int]]):
    seen = [0]
    for kind, number in script:
        if kind < 2:
            queue.append(number)
        elif kind < 4:
            queue.appendleft(number)
        elif kind == 4:
            queue.rotate(number - 6)
        elif kind == 5 and number in queue:
            queue.remove(number)
        elif kind == 6 and queue:
            seen.append(queue.pop() + len(queue))
        elif kind == 7 and queue:
            seen.append(queue[-1] + queue.popleft())
    return seen, list(reversed(queue)), queue.copy(), queue == deque(queue)


def test_the_gradient_by_a_large_dict_that_loses_keys():
    def loss(weights: dict[int, float]):
        kept = dict(weights)
        for key in range(0, 100, 3):
            del kept[key]
        recent = deque(maxlen=2)
        for key, weight in kept.items():
            recent.append(weight)
            kept[key] = weight * weights[key]
        return sum(kept.values()) + recent[0]

    weights = {key: key / 8 for key in range(100)}
    expected = {k: 2 * w * (k % 3 > 0) + (k == 97) for k, w in weights.items()}
    assert tanoak.grad(loss)(weights) == expected


def test_a_gradient_that_is_taken_inside_has_the_order_and_the_keys_of_its_dict():
    def slopes(n):
        weights = {key: float(key) for key in range(n)}
        del weights[3]
        slope = tanoak.grad(lambda w: w[5] * w[n - 1])(weights)
        return list(slope), slope[5], slope[n - 1]

    assert tanoak.jit(slopes)(40) == ([key for key in range(40) if key != 3], 39.0, 5.0)


@dataclass
class Histogram:
    scale: float
    counts: dict
    edges: set


def test_a_float_key_has_no_derivative():
    def total(weights):
        doubled = {2 * key: weight for key, weight in weights.items()}
        return sum(key * weight for key, weight in doubled.items())

    weights = {key / 2: 1.0 for key in range(30)}
    assert tanoak.grad(total)(weights) == {key: 2 * key for key in weights}
    assert tanoak.jvp(total, (weights,), (weights,))[1] == total(weights)
    assert tanoak.vjp(lambda x: {x: x * x}, (3.0,), {3.0: 1.0})[1] == (6.0,)
    slope = tanoak.grad(lambda h: h.scale * h.counts[1, 0.5] * max(h.edges))
    assert slope(Histogram(1.0, {(1, 0.5): 3}, {0.5})) == Histogram(1.5, None, None)


@agreeing((OrderedDict.fromkeys("abc", 1),))
def test_a_move_during_iteration_raises(table: OrderedDict):
    for key in table:
        table.move_to_end(key)


@agreeing(*((3, stop, step) for stop in (-9, 3, 20) for step in (-4, 1, 5)))
def test_membership_of_a_range(start: int, stop: int, step: int):
    return [i for i in range(-12, 24) if i in range(start, stop, step)]


@agreeing(*((n, *steps(200, 4, 50)) for n in (-1, 1, 7, 500)))
def test_the_best_few_keep_the_order_of_ties(n: int, pairs: list[tuple[int, int]]):
    return heapq.nsmallest(n, pairs, key=lambda p: p[1]), heapq.nlargest(n, pairs, lambda p: p[0])


WITH_NAN = {
    "count": lambda xs: xs.count(xs[1]),
    "index": lambda xs: xs.index(xs[1]),
    "in": lambda xs: xs[1] in xs,
    "==": lambda xs: xs == list(xs),
    "<": lambda xs: (xs[1], 1) < (xs[-2], 2),
    "set": lambda xs: len(set(xs + xs)),
    "sorted": lambda xs: sorted(xs),
    "sorted pairs": lambda xs: sorted((0, x) for x in xs),
}


@pytest.mark.parametrize("function", WITH_NAN.values(), ids=WITH_NAN)
def test_a_result_that_rests_on_the_identity_or_order_of_a_nan_is_an_error(function):
    agree(function, ([3.0, 2.0, 1.0],))
    with pytest.raises(ValueError, match="NaN"):
        tanoak.jit(function)([3.0, math.nan, 1.0])


@agreeing(([3.0, math.nan, 1.0],))
def test_a_nan_is_no_obstacle_to_other_items(xs: list[float]):
    return xs.index(1.0), 2.0 in xs, len(set(xs)), sorted((-i, x) for i, x in enumerate(xs))
