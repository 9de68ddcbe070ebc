"""Records, unions, containers and patterns, each run under CPython and compiled."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Generic, Literal, NamedTuple, TypeVar

from both_ways import agree, agreeing

T = TypeVar("T")


@dataclass(frozen=True)
class Num:
    value: float

    def size(self):
        return 1


@dataclass(frozen=True, slots=True)
class Var:
    name: str

    def size(self):
        return len(self.name)


@dataclass(frozen=True)
class Op:
    symbol: Literal["+", "*"]
    left: Expr
    right: Expr

    def size(self):
        return 1 + self.left.size() + self.right.size()


Expr = Num | Var | Op


def simplify(e: Expr) -> Expr:
    match e:
        case Op("+", Num(0.0), x) | Op("+", x, Num(0.0)) | Op("*", Num(1.0), x):
            return simplify(x)
        case Op(symbol, Num(a), Num(value=b)) if a < b:
            return Num(a + b if symbol == "+" else a * b)
        case Op():
            return replace(e, left=simplify(e.left), right=simplify(e.right))
        case _:
            return e


def evaluate(e: Expr, env: dict[str, float]) -> float:
    if isinstance(e, Num):
        return e.value
    if isinstance(e, Var):
        return env[e.name]
    a, b = evaluate(e.left, env), evaluate(e.right, env)
    return a + b if e.symbol == "+" else a * b


_SUM = Op("+", Op("*", Num(2.0), Num(3.0)), Op("+", Var("xy"), Num(0.0)))


@agreeing((_SUM, {"xy": 4.0}), (Var("z"), {"xy": 1.0}), (Op("*", Num(1.0), Num(0.5)), {}))
def test_unions(e: Expr, env: dict[str, float]):
    return simplify(e), evaluate(e, env), e.size(), e == simplify(e)


class Vec(NamedTuple):
    x: float
    y: float = 0.0

    def __add__(self, other):
        return Vec(self.x + other.x, self.y + other.y)

    def __radd__(self, other):
        return self

    def __rmul__(self, k):
        return Vec(k * self.x, k * self.y)

    @property
    def norm(self):
        return math.hypot(*self)


class Kind(enum.Enum):
    LIGHT = 1
    HEAVY = 5


@dataclass(kw_only=True)
class Body:
    at: Vec
    kind: Kind = Kind.LIGHT
    trail: list[float] = field(default_factory=list)
    weight: float = field(init=False)
    next: Body | None = None

    def __post_init__(self):
        self.weight = 2.0 * self.kind.value

    def push(self, by):
        self.at += by
        self.trail.append(self.at.norm)


@dataclass(frozen=True)
class Box(Generic[T]):
    item: T


_HEAVY = Body(at=Vec(1.0, 2.0), kind=Kind.HEAVY)


@agreeing(([_HEAVY, Body(at=Vec(3.0), next=_HEAVY), _HEAVY], 0.5))
def test_records(bodies: list[Body], k: float):
    new = Body(at=Vec(k)._replace(y=1), next=bodies[1])
    bodies.append(new)
    for body in bodies:
        body.push(k * Vec(1.0, -1.0))
    node, weight = new, 0
    while node is not None:
        weight += node.weight if node.kind is Kind.HEAVY else -1
        node = node.next
    x, y = sum(body.at for body in bodies)
    return (
        weight,
        x,
        y,
        new.trail,
        [b.kind.name for b in bodies],
        Box(k).item,
        Box((1, "a")),
        Kind(5),
    )


@dataclass
class Rose:
    weight: float
    children: list[Rose]


def _total(tree: Rose) -> float:
    return tree.weight + sum(_total(child) for child in tree.children)


@agreeing((Rose(1.0, [Rose(2.0, [Rose(4.0, [])]), Rose(3.0, [])]),), (Rose(1.0, []),))
def test_recursion_through_a_list(tree: Rose):
    queue = [tree]
    for node in queue:
        queue.extend(node.children)
    return _total(Rose(0.5, [tree, tree])), [node.weight for node in queue]


@agreeing(([1.0, 2.0, 3.0, 4.0], -1), ([5.0, 6.0], 1), ([1.0, 2.0], -3))
def test_lists(xs: list[float], i: int):
    alias, counts = xs, [0] * 3
    counts[i] += 0.5
    alias[i] *= 2
    rows = [[]] * 2
    rows[0].append(xs.pop())
    xs.insert(0, 9.0)
    xs += xs[::-1]
    xs[1:2] = [7.0, 8.0]
    del xs[0]
    return (
        xs[i:],
        xs[:i:2],
        counts[i],
        rows,
        xs.index(8.0),
        7.0 in xs,
        xs < alias + alias,
        [*xs, 1.0],
    )


@agreeing(("GATTACA", {"A": 1.5, "T": 2.0}), ("", {}), strict=False)
def test_strings_and_dicts(text: str, weights: dict[str, float]):
    counts = {}
    for letter in text:
        counts[letter] = counts.get(letter, 0) + 1
    weights["C"] = 3
    mixed = {"name": text, "size": len(text)}
    searches = text.find("TA"), "TT" in text, text.count("A"), text.startswith("GA"), text < "H"
    doubled = {key: 2 * value for key, value in weights.items()}
    return counts, doubled, searches, text[::-1] + "!", text.lower(), mixed["size"], text.split("T")


@agreeing(([1, 2, 3], (0, None)), ([], (1, 2.5)), ([4], (2, 0.0)), ([4, 4], (3, None)))
def test_patterns(xs: list[int], pair: tuple[int, float | None]):
    match xs:
        case []:
            shape = 0
        case [x] | [x, 4]:
            shape = x
        case [first, *rest]:
            shape = first + sum(rest)
    match pair:
        case (0 | 3 as n, None):
            label = -n
        case (_, float(y)) if y:
            label = 10
        case _:
            label = 20
    match {"a": shape}:
        case {"b": _}:
            return None
        case {"a": found}:
            return found, label, pair[1] or 1.0


def test_local_classes_and_callable_fields():
    @dataclass
    class Layer:
        gain: float
        activation: Callable[[float], float]

    class Model:
        def __init__(self, layers):
            self.layers = layers
            self.calls = 0

        def __call__(self, x):
            for layer in self.layers:
                self.calls += 1
                x = layer.activation(layer.gain * x)
            return x

    def run(layers: list[Layer], x: float):
        model = Model(layers)
        return model(model(x)), model.calls

    shift = 0.25
    agree(run, ([Layer(2.0, math.tanh), Layer(0.5, lambda x: x + shift)], 0.3))
