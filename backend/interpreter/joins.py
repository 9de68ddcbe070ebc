"""Interprets the `core` ops on labels."""

from collections.abc import Iterator
from functools import partial, reduce
from typing import Any

import numpy as np
from xdsl.dialects.builtin import i64

from ...dialects import core
from ...dialects.reachability import reachable
from .machine import Meaning, Scope, interprets
from .objects import Object, Tape, format_of, objects_from

_Pair = tuple[Object, Object]


def _join(tape: Tape | None, a: int, b: int) -> int:
    if tape is None:
        mixed = (a * core.HASH_FACTORS[0] + b) % 2**64
        return (mixed ^ mixed >> 32) * core.HASH_FACTORS[1] % 2**64 >> 2
    if not a or not b or a == b:
        return a | b
    tape.append(("join", (i64, i64), (a, b)))
    return 2 * len(tape)


def _label_in(number: Any) -> int:
    is_narrow = type(number) is np.float32
    return int(number.view(np.int32) if is_narrow else np.float64(number).view(np.int64))


def _join_at(tape: Tape | None, target: Object, cell: int, label: int) -> None:
    union = _join(tape, _label_in(old := target.read(cell)), label)
    if type(old) is np.float32:
        union >>= core.NARROW_SHIFT if tape is None else 0
        target.write(cell, np.int32(union).view(np.float32))
    else:
        target.write(cell, type(old)(np.int64(union).view(np.float64)))


def _float_cells(object: Object) -> Iterator[int]:
    for position, slot in enumerate(object.format.slots):
        if slot.differentiable and core.is_float(slot.type):
            yield from range(position, len(object.cells), object.format.width)


def _linked_pairs(pair: _Pair) -> Iterator[_Pair]:
    cells = zip(pair[0].cells, pair[1].cells, strict=True)
    return (each for each in cells if isinstance(each[0], Object))


@interprets("core.join")
def _join_members(op: core.JoinOp, scope: Scope) -> Meaning:
    def run(tape: Tape | None, *members: Any) -> int:
        labels = [each for each in members if isinstance(each, int)] or [0]
        objects = (o for each in members if isinstance(each, Object) for o in objects_from(each))
        labels += (_label_in(each.read(cell)) for each in objects for cell in _float_cells(each))
        return reduce(partial(_join, tape), labels)

    return run


@interprets("core.join_into")
def _join_into(op: core.JoinIntoOp, scope: Scope) -> Meaning:
    def everywhere(tape: Tape | None, root: Object | None, label: int) -> None:
        for target in objects_from(root):
            for cell in _float_cells(target):
                _join_at(tape, target, cell, label)

    def in_pairs(tape: Tape | None, *roots: Any) -> None:
        for target, source in reachable([roots] if all(roots) else [], _linked_pairs):
            for cell in _float_cells(target):
                _join_at(tape, target, cell, _label_in(source.read(cell)))

    return in_pairs if op.objects else everywhere


@interprets("core.take_joins")
def _take_joins(op: core.TakeJoinsOp, scope: Scope) -> Meaning:
    def run(tape: Tape) -> Object:
        labels = [label for _, _, pair in tape for label in pair]
        tape.clear()
        return Object(format_of(core.Layout.scalar(i64)), labels, len(labels))

    return run
