"""A program's variables are its parameters, so each is bound and has one type everywhere."""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

import numpy as np

from .prelude import Cell, Fork, Leaf, Point


class Kind(NamedTuple):
    names: str
    annotation: str
    draw: Callable[[Random], object]
    measure: str | None = None
    """A float that depends on all that is differentiable in the variable `$`."""


def _float(r):
    return r.uniform(-2, 2)


def _int(r):
    return r.randint(-3, 5)


def _floats(r):
    return [_float(r) for _ in range(r.choice([0, 1, 2, 3, 3, 3, 4, 4, 4, 5]))]


def _number(r):
    return r.choice([_int(r), _int(r), _float(r), np.float64(_float(r)), np.int64(_int(r))])


def _read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


def _array(r, *shape):
    return np.array([_float(r) for _ in range(np.prod(shape))]).reshape(shape)


def _tree(r):
    return Leaf(_float(r)) if r.random() < 0.6 else Fork(_tree(r), _tree(r))


KINDS = {
    "float": Kind("x y", "float", _float, "$"),
    "number": Kind("v w", "float", _number, "float($)"),
    "numbers": Kind(
        "zs", "list[float]", lambda r: [_number(r) for _ in range(r.randint(0, 4))], "weigh($)"
    ),
    "int": Kind("i j", "int", _int),
    "bool": Kind("p", "bool", lambda r: r.random() < 0.5),
    "str": Kind("s", "str", lambda r: r.choice(["a", "b", "ab", "a,b", "bca", ""])),
    "pair": Kind("t", "tuple[float, int]", lambda r: (_float(r), _int(r)), "$[0]"),
    "list": Kind("xs ys", "list[float]", _floats, "weigh($)"),
    "ints": Kind("ns", "list[int]", lambda r: [_int(r) for _ in range(r.randint(1, 4))]),
    "rows": Kind(
        "rows", "list[list[float]]", lambda r: [_floats(r), _floats(r)], "weigh(map(weigh, $))"
    ),
    "dict": Kind(
        "d", "dict[str, float]", lambda r: {"b": _float(r), "a": _float(r)}, "weigh($.values())"
    ),
    "cell": Kind(
        "c e", "Cell", lambda r: Cell(_float(r), _int(r), _floats(r)), "($.v + weigh($.items))"
    ),
    "point": Kind("q", "Point", lambda r: Point(_float(r), _float(r)), "$.x * $.y"),
    "tree": Kind("u", "Leaf | Fork", _tree, "total($)"),
    "maybe": Kind("o", "float | None", lambda r: r.choice([None, _float(r)]), "($ or 0.0)"),
    "vector": Kind("a b", "np.ndarray", lambda r: _array(r, r.choice([3] * 15 + [1])), "weigh($)"),
    "matrix": Kind("m", "np.ndarray", lambda r: _array(r, 3, 3), "weigh($.flatten())"),
    "single": Kind("h", "np.ndarray", lambda r: _array(r, 3).astype(np.float32), "weigh($)"),
    "counts": Kind("k", "np.ndarray", lambda r: np.array([_int(r) for _ in range(3)])),
}
VARIABLES = {name: kind for kind in KINDS.values() for name in kind.names.split()}

# Each is a variable, another, and what the first may share with the second.
_ALIASES = [
    ("ys", "xs", lambda xs: xs),
    ("xs", "c", lambda c: c.items),
    ("xs", "rows", lambda rows: rows[1]),
    ("e", "c", lambda c: c),
    ("a", "m", lambda m: m[1]),
    ("b", "a", lambda a: a),
    ("b", "a", lambda a: a[::-1]),
    ("b", "m", lambda m: m[:, 0]),
    ("b", "a", _read_only),
]


def draw_arguments(names, seed, aliased):
    """A variable's value does not depend on the others, so a shrunk program keeps its values."""
    values = {name: VARIABLES[name].draw(Random(f"{seed} {name}")) for name in names}
    for at, (name, other, share) in enumerate(_ALIASES if aliased else ()):
        if {name, other} <= {*names} and Random(f"{seed} alias {at}").random() < 0.4:
            values[name] = share(values[other])
    return tuple(values.values())
