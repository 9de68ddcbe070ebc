"""What every random program may use."""

import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tanoak


@dataclass
class Cell:
    v: float
    n: int
    items: list[float]

    def bump(self, by):
        self.v += by
        self.n += 1
        return self.v

    @property
    def double(self):
        return 2.0 * self.v


@dataclass(frozen=True)
class Point:
    x: float
    y: float

    def __add__(self, other):
        return Point(self.x + other.y, self.y - other.x)


class Entry(NamedTuple):
    weight: float
    key: int


@dataclass(frozen=True)
class Leaf:
    value: float


@dataclass(frozen=True)
class Fork:
    left: "Leaf | Fork"
    right: "Leaf | Fork"


class Rejected(ValueError):
    pass


def total(tree: Leaf | Fork) -> float:
    match tree:
        case Leaf(value):
            return value
        case Fork(left, right):
            return total(left) - 0.5 * total(right)


def halve(x):
    return 0.5 * x


def repeat(function, n: int, x: float) -> float:
    return x if n <= 0 else function(repeat(function, n - 1, x))


def blend(first, second=0.25, *, by=0.5):
    return first + by * second


def poke(items, value):
    """Change the first item of a list or array, in the middle of an expression."""
    old = float(items[0])
    items[0] = value
    return old


def running(items):
    so_far = 0.0
    for item in items:
        so_far += item
        yield so_far


def weigh(items):
    so_far = 0.0
    for item in items:
        so_far = float(item) - 0.625 * so_far
    return so_far


def encode(tree: Leaf | Fork, matrix, word):
    if isinstance(tree, Leaf):
        return np.tanh(matrix @ word * tree.value)
    return np.tanh(matrix @ encode(tree.left, matrix, word) - encode(tree.right, matrix, word))


def vmap(function, in_axes=0, out_axes=0):
    """The plain loop. Compiled code has `tanoak.vmap` in its place."""

    def stacked(results):
        if isinstance(results[0], tuple):
            return tuple(map(stacked, zip(*results, strict=True)))
        return np.stack(results, out_axes)

    def mapped(*arguments):
        axes = in_axes if isinstance(in_axes, tuple) else [in_axes] * len(arguments)
        batches = {
            at: each if isinstance(each, list) else np.moveaxis(each, axis, 0)
            for at, (each, axis) in enumerate(zip(arguments, axes, strict=True))
            if axis is not None
        }
        (count,) = {*map(len, batches.values())}  # Or a `ValueError`.
        results = []
        for number in range(count):
            given = (batches[at][number] if at in batches else x for at, x in enumerate(arguments))
            results.append(copy.deepcopy(function(*given)))
            stacked([results[0], results[-1]])  # Unequal shapes stop the later examples.
        return stacked(results) if results else np.zeros(0)

    return mapped


tanoak.replaces(vmap)(tanoak.vmap)
