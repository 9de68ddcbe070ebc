"""Python's special methods and rules of look-up, which are easy to get almost right."""

import copy
import enum
import functools
import itertools
import math
import statistics
import typing
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import tanoak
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


@dataclass
class Twig:
    place: int | None
    kids: "list[Twig]"


TWIGS = Twig(1, [Twig(None, []), Twig(0, [Twig(2, [])])])


@agreeing((TWIGS, np.arange(3.0)))
def test_a_test_narrows_a_field_until_it_is_written(tree: Twig, table: np.ndarray):
    found = [table[kid.place] for kid in tree.kids if kid.place is not None]
    if tree.place is None:
        return np.zeros(0), True
    found.append(table[tree.place])
    alias = [tree][0]
    if tree.place is not None:
        alias.place = None
    return np.array(found), tree.place is None


class Mirror:
    def __init__(self, twig, *, depth=0.0):
        self.depth = depth
        self.kids = [Mirror(kid, depth=2 * depth + 1) for kid in twig.kids]

    def total(self):
        return self.depth**2 + sum(kid.total() for kid in self.kids)


def test_an_initialiser_that_builds_a_tree():
    # With x = 1 the depths are 1, 3, 3 and 7, and their slopes 1, 2, 2 and 4.
    slope = tanoak.grad(lambda x, tree: Mirror(tree, depth=x).total())
    assert slope(1.0, TWIGS) == 2 * (1 + 6 + 6 + 28)


def gathered(tree, row):
    if tree.place is None:
        return row
    return np.sum([gathered(kid, 2 * row) for kid in tree.kids], axis=0)


@agreeing(
    (TWIGS, np.ones(2)), (Twig(0, [Twig(None, [])] * 2), np.ones(2)), (Twig(0, []), np.ones(2))
)
def test_a_sum_of_no_rows_is_a_number(tree: Twig, row: np.ndarray):
    return gathered(tree, row)


class Phase(enum.Enum):
    SOLID = 0


@agreeing((Phase.SOLID,), (None,))
def test_a_member_of_a_plain_enum_is_true(phase: Phase | None):
    return 1 if phase else 0


@agreeing(({"a": 1, "b": 2},), ({"a": 2, "b": 2},))
def test_a_mapping_pattern_binds_the_rest(counts: dict[str, int]):
    match counts:
        case {"a": 1, **rest}:
            return rest
    return counts


@agreeing(([1_700_000_000_000, 1_700_086_400_000, 1_731_536_000_000],))
def test_the_spread_of_large_ints(stamps: list[int]):
    return statistics.stdev(stamps)


@dataclass(order=True)
class Reading:
    level: float

    @property
    def depth(self):
        if self.level > 0:
            raise AttributeError("depth")
        return -self.level

    @classmethod
    def unit(cls):
        return cls(1.0)

    def __sub__(self, other):
        return self.level if self.level > 0 else NotImplemented

    def __rsub__(self, other):
        return -1.0

    def __index__(self):
        return 1


@dataclass(eq=False)
class Noted(Reading):
    note: int = 0

    @classmethod
    def unit(cls):
        return super().unit().level + 1


@agreeing((2.0,), (-3.0,))
def test_inherited_comparisons_and_methods_that_decline(x: float):
    one, other = Noted(x, 1), Noted(x, 2)
    absent = hasattr(one, "depth"), getattr(one, "depth", 9.0)
    return one == other, one < other, absent, one - Reading(0.0), Noted.unit(), (x, 0.0)[one]


class Pair(typing.NamedTuple):
    low: float
    high: float


class Gas(enum.StrEnum):
    ARGON = "Ar"

    def __init__(self, symbol):
        self.letters = len(symbol)


@agreeing((Pair(1.0, 2.0), Gas.ARGON))
def test_named_tuples_and_mixed_enums_act_as_their_bases(pair: Pair, gas: Gas):
    as_tuple = (
        pair + pair,
        pair < (1.0, 3.0),
        Pair._make(pair._asdict().values()),
        isinstance(pair, typing.Sequence),
    )
    return as_tuple, len(gas), gas[0], "r" in gas, f"{gas}", hasattr(gas, "letters")


def paths(twig, path=()):
    return [path, *(found for kid in twig.kids for found in paths(kid, (*path, len(kid.kids))))]


@agreeing((TWIGS,))
def test_a_tuple_grows_with_a_recursion(tree: Twig):
    return paths(tree)


@dataclass
class Ruler:
    step: float

    def __len__(self):
        return 3

    def __getitem__(self, i):
        return i * self.step

    def __iter__(self):
        return iter([self.step])


@agreeing((Ruler(0.5),))
def test_an_instance_is_reversed_by_its_subscripts(ruler: Ruler):
    return list(reversed(ruler))


@dataclass
class Load:
    mass: float
    parts: "list[Load]"

    def __iter__(self):
        yield self
        for part in self.parts:
            yield from part

    def __add__(self, other):
        return Load(self.mass + other.mass, [])

    def __radd__(self, other):
        return self


@agreeing((Load(1.0, [Load(2.0, [Load(4.0, [])]), Load(8.0, [])]),), (Load(1.0, []),))
def test_a_tree_iterates_over_itself_and_is_summed(load: Load):
    return [each.mass for each in load], (load + sum(load.parts)).mass


@agreeing(([("a", [1.0]), ("a", [2.0]), ("b", [4.0])],))
def test_a_dict_is_made_from_groups(rows: list[tuple[str, list[float]]]):
    return {
        k: sum(xs[0] for _, xs in group) for k, group in itertools.groupby(rows, lambda r: r[0])
    }
