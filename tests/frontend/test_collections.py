"""Sets, `collections` and views of dicts agree with CPython's."""

import itertools
import statistics
from collections import Counter, defaultdict, deque
from dataclasses import asdict, astuple, dataclass, fields
from enum import Enum, Flag
from functools import cache, singledispatch
from operator import attrgetter

import tanoak
from both_ways import agreeing


@agreeing(([3, 1, 3, 2],), ([],))
def test_sets(xs: list[int]):
    seen = alias = {x for x in xs if x > 1}
    seen.add(7)
    return max(alias), 3 in seen, len(seen), isinstance(seen, set)


WANTED = {1}


def test_a_change_to_a_global_set_is_seen():
    is_wanted = tanoak.jit(lambda x: x in WANTED)
    assert not is_wanted(2)
    WANTED.add(2)
    assert is_wanted(2)


@dataclass
class Point:
    x: float
    y: float


@agreeing((Point(1.0, 2.0),))
def test_fields_by_name(p: Point):
    return astuple(p), asdict(p), [f.name for f in fields(p)], attrgetter("y", "x.real")(p)


@agreeing(([3, 1, 3, 2],), ([],))
def test_collections(xs: list[int]):
    places, last = defaultdict(list), deque(maxlen=2)
    for i, x in enumerate(xs):
        places[x].append(i)
        last.append(x)
    counts = Counter(xs)
    return dict(places), list(last), counts[9], counts[3], len(counts)


@agreeing(({1: 1.0}, 0), ({1: 1.0}, 1))
def test_a_dict_must_keep_its_size_under_a_view(d: dict[int, float], more: int):
    for value in d.values():
        d[1 + more] = value + 1
    return dict.fromkeys(d, 0)


@agreeing(([1, 2], [5]), ([], [4]))
def test_zip_longest_sees_changes(xs: list[int], ys: list[int]):
    total = 0
    for x, y in itertools.zip_longest(xs, ys, fillvalue=0):
        total += x + y
        if xs:
            xs[-1] += 10
    return total


@agreeing(([1, 2, 3],), ([],), strict=False)
def test_any_number_of_starred_arguments(xs: list[int]):
    def label(name, *parts, end=""):
        return f"{name}{len(parts)}:{sum(parts)}{end}"

    return label("n", 4, *xs, end="!")


@agreeing((3, 0), (4, 2), (2, 3), (0, 1), (1, -1))
def test_combinations_of_any_size(n: int, r: int):
    repeating = itertools.combinations_with_replacement(range(n), r)
    return list(itertools.combinations(range(n), r)), list(repeating)


@singledispatch
def weight(x):
    return 1.0


weight.register(Point, lambda p: p.y)


@agreeing(([Point(1.0, 2.5), None],))
def test_single_dispatch(items: list[Point | None]):
    return statistics.median(map(weight, items))


class Gas(Enum):
    HELIUM = 4.0, 3
    OXYGEN = 32.0, 5

    def __init__(self, mass, freedom):
        self.mass, self.freedom = mass, freedom


@agreeing((Gas.HELIUM, [1.0, 9.0]), (Gas.OXYGEN, [1.0]))
def test_attributes_of_members(gas: Gas, others: list[float]):
    return gas.freedom, max(gas.mass, *others)


def test_the_jacobian_of_a_dict_by_a_union():
    def area(p: Point | None):
        return {"area": p.x * p.y if p else 0.0}

    assert tanoak.jacobian(area)(Point(2.0, 3.0)) == {"area": Point(3.0, 2.0)}


@dataclass(frozen=True)
class Market:
    price: float
    goods: frozenset[str]


@agreeing(
    (Market(2.0, frozenset("abc")), Counter("aab"), defaultdict(list), deque([1.0, 2.0], 2)),
)
def test_collections_come_and_go(market: Market, stock: Counter, log: defaultdict, recent: deque):
    sold = {good for good in market.goods - {"b"} if stock[good] < 2} | frozenset("z")
    stock["c"] += sum(ord(good) for good in sold)
    log["z"].append(market.price)
    recent.append(3.0)
    return sold, frozenset(sold), stock, log, recent, Counter("xyx"), deque([1], maxlen=3)


def test_a_set_has_no_derivative():
    slope = tanoak.grad(lambda m: m.price * len(m.goods))(Market(2.0, frozenset("ab")))
    assert slope == Market(2.0, None)


class Side(Flag):
    LEFT = 1
    RIGHT = 2
    TOP = 4
    BOTH = LEFT | RIGHT


@agreeing((Side.BOTH, 4), (Side(0), 3), (Side.TOP | Side.LEFT, 8))
def test_flags(side: Side, bits: int):
    more = side ^ Side(bits) | Side.LEFT
    return more, ~side, Side.RIGHT in side, bool(side & Side.TOP), list(side), side is Side.BOTH


@agreeing((-7, 2.675, "ab", Gas.OXYGEN), (1203, -0.0004, "", Gas.HELIUM), strict=False)
def test_formats(n: int, x: float, s: str, gas: Gas):
    older = "%d|%5s%%" % (n, s), "{}:{y:.0f}".format(n > 0, y=x)  # noqa: UP031, UP032
    return f"{n:+05d} {x:8.2f} {s:*^5} {gas}", older


@cache
def routes(right: int, down: int):
    return routes(right - 1, down) + routes(right, down - 1) if right and down else 1


@agreeing((30, 2), (0, 0))
def test_caches_and_products_of_any_size(n: int, repeat: int):
    return routes(n, n), list(itertools.product((1, 2), repeat=repeat))


@agreeing(([1, 2, 3],), ([1, 2, 4, 4],), ([10**9, 10**9 + 2],))
def test_statistics_of_ints_are_ints_where_they_are_whole(xs: list[int]):
    found = statistics.mean(xs), statistics.median(xs), statistics.variance(xs)
    return [isinstance(each, int) for each in found], found
