"""Converting a tree of each kind of node, against one CPython walk that sums it.

The walks do as little as a walk can. Tanoak's figure is its whole call, the compiled walk included.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any, NamedTuple

import tanoak
from results import SUBJECT, Row
from timing import Options, check_agreement, race
from trees.expression import SIZES, X, evaluate, random_expression


@dataclass
class Plain:
    value: float
    left: "Plain | None"
    right: "Plain | None"


@dataclass(frozen=True)
class Frozen:
    value: float
    left: "Frozen | None"
    right: "Frozen | None"


@dataclass(slots=True)
class Slotted:
    value: float
    left: "Slotted | None"
    right: "Slotted | None"


class Ordinary:
    def __init__(self, value, left, right):
        self.value, self.left, self.right = value, left, right


class Named(NamedTuple):
    value: float
    left: "Named | None"
    right: "Named | None"


@dataclass
class Listing:
    value: float
    children: "list[Listing]"


@dataclass(frozen=True)
class Tupled:
    value: float
    children: "tuple[Tupled, ...]"


def sum_fields(node):
    total = node.value
    if node.left is not None:
        total += sum_fields(node.left)
    if node.right is not None:
        total += sum_fields(node.right)
    return total


def sum_pairs(pairs):
    total = 0.0
    for count, value in pairs:
        total += count * value
    return total


def sum_children(node):
    total = node.value
    for child in node.children:
        total += sum_children(child)
    return total


def with_children(cls: type, container: type) -> Callable[..., Any]:
    return lambda value, *children: cls(value, container(filter(None, children)))


KINDS = {
    "dataclass": (Plain, sum_fields),
    "frozen dataclass": (Frozen, sum_fields),
    "slots": (Slotted, sum_fields),
    "class": (Ordinary, sum_fields),
    "NamedTuple": (Named, sum_fields),
    "tuple of children": (with_children(Tupled, tuple), sum_children),
    "list of children": (with_children(Listing, list), sum_children),
}
"""How to make a node, and how to walk a tree."""


def random_tree(make: Callable[..., Any], nodes: int) -> Any:
    random = Random(0)

    def grow(size: int) -> Any:
        on_left = random.randrange(size) if size else 0
        return make(random.random(), grow(on_left), grow(size - 1 - on_left)) if size else None

    return grow(nodes)


def workloads(nodes: int) -> Iterator[tuple[str, Callable[..., float], tuple[Any, ...]]]:
    """Each kind's name, its walk, and the arguments, of which the tree is the last."""
    for kind, (make, walk) in KINDS.items():
        yield kind, walk, (random_tree(make, nodes),)
    yield "list of tuples", sum_pairs, ([(k, 1 / (k + 1)) for k in range(nodes)],)
    yield "expression", evaluate, (X, random_expression(nodes))


def measure(options: Options) -> Iterator[Row]:
    name = "a walk in {}.{}".format(*sys.version_info)
    for nodes in options.sizes(SIZES):
        # Compiling gives instances a `__dict__`, which slows CPython, so it walks a twin.
        for (kind, walk, arguments), (*_, twin) in zip(
            workloads(nodes), workloads(nodes), strict=True
        ):
            peer = {name: partial(walk, *(array.tolist() for array in twin[:-1]), twin[-1])}
            inward = {SUBJECT: partial(tanoak.jit(walk), *arguments)} | peer
            check_agreement({name: [rival()].copy for name, rival in inward.items()})
            both = {SUBJECT: partial(tanoak.grad(walk, wrt=len(arguments) - 1), *arguments)} | peer
            for way, rivals in ("tree in", inward), ("in and out", both):
                yield race(way, f"{kind}, {nodes} nodes", rivals, options.rounds, nodes, "node")
