"""Programs as trees of forms. Any part can stand for another of its kind, so shrinking is easy."""

import re
from itertools import count
from random import Random
from typing import NamedTuple

from .grammar import COMPOUND, EXPRESSIONS, HOLE, JUMP, LEAVES, RETURN, SIMPLE
from .variables import KINDS, VARIABLES

_BLOCKS = ("block", "loop", "inner")
_FAMILIES = [
    {"str", "pair", "ints", "point", "tree", "maybe"},
    {"list", "floats", "rows", "cell"},
    {"list", "floats", "dict", "function"},
    {"vector", "mask"},
    {"vector", "matrix"},
    {"vector", "mask", "single", "counts"},
]
_NUMBERS = {"number", "numbers", "risky", "error"}
"""Numbers of any class, their errors and handlers. Two seeds in five add these."""
MAPPED_PERIOD, MAPPED_PHASE = 7, 5
"""The seeds whose arrays may come from `vmap`, or from products with a shared matrix."""
_HEADER = f"""\
import copy, itertools, math
from dataclasses import replace
from functools import partial, reduce
import numpy as np
from {__package__}.prelude import *

"""


class Node(NamedTuple):
    kind: str
    parts: tuple
    """Text and nodes; a block has only statements."""


def _names_in(text):
    words = set(re.findall(r'(?<![\w."])\w+', text))
    return [name for name in VARIABLES if name in words]


def _kinds_in(form):
    holes = {hole.lstrip("$") for hole in HOLE.findall(form)}
    names = {*_names_in(form)}
    return holes | {name for name, kind in KINDS.items() if names & {*kind.names.split()}}


_NEEDS = {
    form: _kinds_in(form) for forms in (*EXPRESSIONS.values(), SIMPLE, COMPOUND) for form in forms
}


def _leaves(kind):
    return LEAVES.get(kind) or KINDS[kind].names.split()


class _Generator:
    """Each program keeps to a few families of kinds, so that its statements meet."""

    def __init__(self, seed):
        self.random = Random(seed)
        chosen = self.random.sample(_FAMILIES, self.random.choice([1, 1, 2, 2, 3]))
        self.left_out = set().union(*_FAMILIES) - set().union(*chosen)
        self.left_out |= set() if seed % 5 in (0, 3) else _NUMBERS
        self.serials = count()
        self.maps = seed % MAPPED_PERIOD == MAPPED_PHASE
        if self.maps:
            self.left_out = set().union(*_FAMILIES, _NUMBERS) - {"vector", "matrix", "tree"}

    def choose(self, forms):
        return self.random.choice([f for f in forms if not _NEEDS[f] & self.left_out] or forms)

    def expand(self, kind, form, depth, nesting=0, exits=()):
        pieces = HOLE.split(form.replace("#", str(next(self.serials))))
        pieces[1::2] = [self.fill(hole, depth, nesting, exits) for hole in pieces[1::2]]
        return Node(kind, tuple(pieces))

    def fill(self, hole, depth, nesting, exits):
        if "|" in hole:
            return self.random.choice(hole.split("|"))
        if hole.startswith("$"):
            return self.random.choice(KINDS[hole[1:]].names.split())
        if hole in _BLOCKS:
            exits = {"block": exits, "loop": (*exits, JUMP, JUMP), "inner": ()}[hole]
            return self.block(hole, self.random.randint(1, 2), nesting - 1, exits)
        if self.maps and f"mapped {hole}" in EXPRESSIONS and self.random.random() < 0.3 * depth:
            return self.expand(hole, self.choose(EXPRESSIONS[f"mapped {hole}"]), depth - 1)
        if hole in EXPRESSIONS and self.random.random() < 0.35 * depth:
            return self.expand(hole, self.choose(EXPRESSIONS[hole]), depth - 1)
        return self.expand(hole, self.random.choice(_leaves(hole)), 0)

    def block(self, kind, length, nesting, exits):
        return Node(kind, tuple(self.statement(nesting, exits) for _ in range(length)))

    def statement(self, nesting, exits):
        if self.random.random() < 0.2 * nesting:
            form = self.choose(COMPOUND)
        elif self.random.random() < 0.07 * len(exits):
            form = self.random.choice(exits)
        else:
            form = self.choose(SIMPLE)
        return self.expand("statement", form, 2, nesting, exits)


def generate(seed, statements=3):
    return _Generator(seed).block("block", statements, 2, (RETURN,))


def _text(node):
    if isinstance(node, str):
        return node
    if node.kind in _BLOCKS:
        text = "\n".join(map(_text, node.parts)) or "pass"
        shared = _names_in(text) if node.kind == "inner" else ()
        return f"nonlocal {', '.join(shared)}\n{text}" if shared else text
    text = ""
    for part in node.parts:
        margin = text.rpartition("\n")[2] if isinstance(part, Node) else ""
        text += _text(part).replace("\n", "\n" + margin)
    return text


def source_of(program):
    """A module in which `program` returns all its variables, and `loss` one float of them."""
    body = _text(program)
    names = _names_in(body) or ["x"]
    listed = ", ".join(names) + ","
    parameters = ", ".join(f"{name}: {VARIABLES[name].annotation}" for name in names)
    body = f"{body}\nreturn RESULT".replace("RESULT", listed).replace("\n", "\n    ")
    terms = [
        f"{1 + at / 8} * {measure.replace('$', name)}"
        for at, name in enumerate(names)
        if (measure := VARIABLES[name].measure)
    ]
    return (
        f"{_HEADER}def program({parameters}):\n    {body}\n\n"
        f"def loss({parameters}):\n    {listed} = program({listed})\n"
        f"    return {' + '.join(terms) or 0.0}\n"
    )


def _descendants(node):
    for part in node.parts:
        if isinstance(part, Node):
            yield part
            yield from _descendants(part)


def _smaller(node):
    """Each tree that is one edit away, the larger edits first."""

    def replaced(at, parts):
        return node._replace(parts=(*node.parts[:at], *parts, *node.parts[at + 1 :]))

    children = [(at, part) for at, part in enumerate(node.parts) if isinstance(part, Node)]
    if node.kind in _BLOCKS:
        for at, statement in children:
            yield replaced(at, ())
            blocks = (each for each in _descendants(statement) if each.kind in _BLOCKS)
            yield from (replaced(at, block.parts) for block in blocks)
    elif node.kind != "statement" and children:
        yield Node(node.kind, (_leaves(node.kind)[0],))
        yield from (each for each in _descendants(node) if each.kind == node.kind)
    for at, child in children:
        yield from (replaced(at, [each]) for each in _smaller(child))


def shrink(program, fails):
    """A program to which no single edit can be made without `fails` becoming false."""
    while smaller := next(filter(fails, _smaller(program)), None):
        program = smaller
    return program
