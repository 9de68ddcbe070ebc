"""The types of random programs. `N` in a shape is the program's one size, static or not.

The oracle holds a tensor, tuple or struct as a tuple, a data value as a tuple that starts with its
constructor, a closure as a function, and a memref as `Memory`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .duals import Dual, settle


class Type(NamedTuple):
    kind: str
    text: str
    parts: tuple = ()

    def __str__(self):
        return self.text

    def holds(self, *kinds):
        return self.kind in kinds or any(part.holds(*kinds) for part in self.parts)


def spell(types):
    return ", ".join(map(str, types))


def pair(first, second):
    return Type("pair", f"tuple<{first}, {second}>", (first, second))


def record(item):
    return Type("record", f"!agg.struct<@Record, {item}>", (item,))


def maybe(item):
    return Type("maybe", f"!adt.data<@Maybe, {item}>", (item,))


def tree(item):
    return Type("tree", f"!adt.data<@Tree, {item}>", (item,))


def closure(argument, result):
    return Type("closure", f"!fn.closure<({argument}) -> {result}>", (argument, result))


def array(item):
    return Type("array", f"tensor<Nx{item}>", (item,))


def cells(item):
    return Type("cells", f"memref<Nx{item}>", (item,))


def function(inputs, outputs):
    return Type("function", f"({spell(inputs)}) -> ({spell(outputs)})", (inputs, outputs))


FLOAT = Type("float", "f64")
BOOL = Type("bool", "i1")
SIZE = Type("size", "index")
"""Always N."""
INDEX = Type("index", "index")
"""Always below N."""
COUNT = Type("count", "index")
"""Small, and perhaps negative."""
VECTOR = array(FLOAT)
BUFFER = cells(FLOAT)
MATRIX = Type("matrix", "tensor<NxNxf64>", (VECTOR,))
SLICE = Type("slice", "tensor<?xf64>", (FLOAT,))
"""At most N long, and perhaps empty."""
VIEW = Type("view", "memref<Nxf64, strided<[?], offset: ?>>", (FLOAT,))
GRID = Type("grid", "memref<NxNxf64>", (VECTOR,))

MEMORY_KINDS = ("cells", "view", "grid")

DECLARATIONS = {
    "@Record": "agg.struct @Record<a> { item: !fn.var<a>, id: index, nodiff mass: f64, w: f64 }",
    "@Maybe": "adt.data @Maybe<a> { None, One(!fn.var<a>), Two(f64, !fn.var<a>) }",
    "@Tree": """adt.data @Tree<a> {
  Leaf(!fn.var<a>), Node(!adt.data<@Tree, !fn.var<a>>, f64, !adt.data<@Tree, !fn.var<a>>)
}""",
}


@dataclass(frozen=True)
class Fixed:
    """The float in a `nodiff` field."""

    number: float


class OutOfBounds(Exception):
    pass


def checked(index, items):
    if not 0 <= index < len(items):
        raise OutOfBounds
    return index


class Memory:
    """Some `places` of a list that other views may share. A grid's items are its rows."""

    def __init__(self, store, places=None):
        self.store, self.places = store, range(len(store)) if places is None else places

    def __len__(self):
        return len(self.places)

    def __iter__(self):
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index):
        return settle(self.store[self.places[checked(index, self)]])

    def __setitem__(self, index, item):
        self.store[self.places[checked(index, self)]] = item


def grid(rows):
    store, size = [x for row in rows for x in row], len(rows)
    return Memory([Memory(store, range(i * size, (i + 1) * size)) for i in range(size)])


def map_floats(change, value):
    """The value with each differentiable float changed, and with tensors for memrefs."""
    if isinstance(value, float | Dual):
        return change(value)
    if isinstance(value, tuple | Memory):
        return tuple(map_floats(change, part) for part in value)
    return value


def random_value(random, type, size):
    def make(type, depth=2):
        part = type.parts[0] if type.parts else None
        match type.kind:
            case "float":
                return round(random.uniform(-1.5, 1.5), 3) + 0.0001
            case "size" | "index" | "count":
                low, high = {"size": (size, size), "index": (0, size - 1)}.get(type.kind, (-1, 4))
                return random.randint(low, high)
            case "pair":
                return tuple(map(make, type.parts))
            case "record":
                return make(part), make(INDEX), Fixed(make(FLOAT)), make(FLOAT)
            case "maybe":
                return random.choice([("None",), ("One", make(part)), ("Two", 0.7, make(part))])
            case "tree" if depth and random.random() < 0.7:
                return "Node", make(type, depth - 1), make(FLOAT), make(type, depth - 1)
            case "tree":
                return "Leaf", make(part)
        items = [make(part) for _ in range(size)]
        return {"cells": Memory, "grid": grid}.get(type.kind, tuple)(items)

    return make(type)


def plain(value, type, dtype, tangent=False):
    """An oracle's value as the back ends take and give it."""
    part = type.parts[0] if type.parts else None
    match type.kind:
        case "pair":
            return [plain(*each, dtype, tangent) for each in zip(value, type.parts, strict=True)]
        case "record":
            item, id, mass, weight = value
            fixed = {} if tangent else {"id": id, "mass": mass.number}
            return {"item": plain(item, part, dtype, tangent), **fixed, "w": settle(weight)}
        case "maybe" | "tree":
            name, *fields = value
            types = {"Two": (FLOAT, part), "Node": (type, FLOAT, type)}.get(name, (part,))
            typed = zip(fields, types, strict=False)
            return {name: [plain(*each, dtype, tangent) for each in typed]}
        case "array" | "cells" | "matrix" | "grid":
            items = [plain(item, part, dtype, tangent) for item in value]
            return np.array(items, dtype) if part in (FLOAT, VECTOR) else items
    return settle(value)
