"""Records an operation on pandas objects: the call back for its plan, and the plan's arithmetic."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np

from ...frontend import steps
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.records import new_record, read_field, write_field
from ...frontend.registry import builtin
from ...frontend.tree import Value
from ...frontend.types import (
    Array,
    Dict,
    Function,
    List,
    Opaque,
    Record,
    Scalar,
    Static,
    Tuple,
    Type,
    Union,
    is_kind,
    reachable,
)
from ..callbacks.calls import call_back
from ..callbacks.naming import name_of
from . import cells, plans
from .guessing import rank
from .names import IN_PLACE
from .plans import Slot
from .routines import stand_ins

FLOATS, POSITIONS = Array(np.dtype(np.float64), 1), Array(np.dtype(np.intp), 1)

Compute = Callable[..., Value]
"""Takes a plan's cells, places and sources, and gives the cells with their derivatives."""

interned: Callable[..., Value] = cache(lambda cls, *fields: cls(*fields))
"""Compiled code knows a callee by its identity."""


def is_stand_in(type: Type) -> bool:
    return isinstance(type, Record) and type.cls.__module__ == stand_ins.__name__


def is_view(type: Type) -> bool:
    return isinstance(type, Record) and issubclass(type.cls, stand_ins.View)


def has_floats(type: Type) -> bool:
    return any(is_kind(each, "fc") for each in reachable([type]))


def can_flatten(type: Type) -> bool:
    """Whether `flat` finds all of its floats."""
    if not has_floats(type):
        return True
    if isinstance(type, Scalar | Array):
        return type.dtype == np.float64
    if isinstance(type, Dict):
        return can_flatten(type.values)
    is_container = isinstance(type, Tuple | List | Union) or getattr(type, "cls", None) is dict
    return all(map(can_flatten, type.parts)) if is_container else bool(rank(type)) ^ is_view(type)


def has_code(value: Value) -> bool:
    """Whether pandas might call it. It must not be called twice, nor on codes."""
    return any(
        isinstance(each, Function)
        or (isinstance(each, Static) and callable(each.value) and not isinstance(each.value, type))
        for each in reachable([value.type])
    )


@builtin(stand_ins.flat)
def _(b: Builder, data: Value) -> Value:
    type = data.type
    if is_stand_in(type):
        return read_field(b, data, "cells")
    if rank(type):
        return call_back(b, constant(cells.cells_or_none), [data], {}, expected=FLOATS)
    if not (has_floats(type) or any(map(rank, reachable([type])))):
        return b.call(np.zeros, constant(0))
    if isinstance(type, Scalar | Array):
        return b.call(np.ravel, b.call(np.array, data))
    if isinstance(type, List | Dict):
        items = (
            b.call(b.call(getattr, data, constant("values"))) if isinstance(type, Dict) else data
        )
        return b.call(stand_ins.flat_items, items)
    parts = [read_field(b, data, k) for k in type.fields] if isinstance(type, Record) else None
    return _concatenated(b, [b.call(stand_ins.flat, each) for each in parts or b.parts(data)])


def _concatenated(b: Builder, vectors: Sequence[Value]) -> Value:
    if len(vectors) > 1:
        return b.call(np.concatenate, b.tuple(vectors))
    return vectors[0] if vectors else b.call(np.zeros, constant(0))


@builtin(stand_ins.constant_copy, splits_unions=False)
def stopped(b: Builder, value: Value) -> Value:
    """`value` as CPython may have it while compiled code carries its derivative."""
    if is_stand_in(value.type) and not is_view(value.type):
        return read_field(b, value, "real")
    if value.is_constant or not has_floats(value.type):
        return value
    return b.emit(steps.Op("ad.stop_gradient", [value]), value.type)


@builtin(stand_ins.real_of)
def _(b: Builder, stand_in: Value) -> Value:
    return call_back(b, constant(operator.getitem), [b.tuple([stand_in]), constant(0)], {})


@dataclass
class Operation:
    """A call of `function`, whose first operand may be a view."""

    b: Builder
    function: Any
    name: str
    operands: Mapping[Slot, Value]
    mutates: bool = False
    cells: dict[Slot, Value] = field(default_factory=dict)
    """Those of each operand whose derivative is carried, once it is planned."""

    @property
    def _shown(self) -> str:
        """Its name in messages, which add their own quotes."""
        return name_of(constant(self.function), _split(self.operands)[0]).replace("'", "")

    def unplanned(self) -> Value:
        """The ordinary call back, which is refused if a derivative needs it."""
        return call_back(self.b, constant(self.function), *_split(self.operands))

    def planned(
        self,
        kind: type[plans.Planner],
        data: Sequence[Slot],
        expected: Sequence[Type],
        compute: Compute | None,
    ) -> Value:
        """`data` are the operands whose derivatives `compute` carries.

        `expected` has the likely types of the result and of the sources.
        """
        b, operands, route = self.b, {**self.operands}, constant(None)
        if 0 in operands and is_view(operands[0].type):
            route, operands[0] = (read_field(b, operands[0], k) for k in ("route", "owner"))
        data = [slot for slot in operands if slot in data and has_floats(operands[slot].type)]
        if any(map(has_code, operands.values())) or not all(
            can_flatten(operands[slot].type) for slot in data
        ):
            return self.unplanned()
        is_by_cell = kind is not plans.Elementwise
        slots = [k for k in data if is_by_cell or not isinstance(operands[k].type, Scalar)]
        slots = [] if compute is None else slots
        self.cells = {slot: b.call(stand_ins.flat, operands[slot]) for slot in slots}
        given = stopped(b, b.tuple(self.cells.values()))
        arguments, keywords = _split(
            {slot: stopped(b, each) if slot in data else each for slot, each in operands.items()}
        )
        result, *sources = expected
        is_bare = compute is None and self.name != "round"
        plan = Tuple((Static(plans.Planned), result, FLOATS, POSITIONS, *sources))
        planner = constant(interned(kind, self.function, self._shown, (*slots,), self.mutates))
        outcome = call_back(
            b, planner, [route, given, *arguments], keywords, expected=result if is_bare else plan
        )
        return b.dispatch(outcome, partial(self._carried_out, operands.get(0), compute))

    def _carried_out(self, first: Value | None, compute: Compute | None, plan: Value) -> Value:
        b = self.b
        if plan.constant is cells.Unplanned:
            return self.unplanned()
        if not isinstance(plan.type, Tuple) or plan.type.items[:1] != (Static(plans.Planned),):
            return plan
        _, result, found, places, *sources = b.parts(plan)
        if compute is not None:
            found = compute(found, places, *sources)
        if self.mutates:
            assert first is not None
            write_field(b, first, "cells", found)
            return first if self.function in IN_PLACE else constant(None)
        if isinstance(result.type, Tuple):
            return b.call(np.reshape, found, result)
        if isinstance(result.type, Scalar):
            return b.call(result.type.python_class, b.call(operator.getitem, found, constant(0)))
        assert isinstance(result.type, Opaque)
        cls = getattr(stand_ins, result.type.cls.__name__)
        return new_record(b, cls, {"real": result, "cells": found})

    def moved(
        self, data: Sequence[Slot], result: Type, kind: type[plans.Move] = plans.Move
    ) -> Value:
        def compute(found: Value, places: Value, picks: Value) -> Value:
            held = _concatenated(self.b, [*self.cells.values()])
            return self.b.call(stand_ins.moved, found, places, held, picks)

        return self.planned(kind, data, [result, POSITIONS], compute)

    def stepwise(self, result: Type, kind: type[plans.Stepwise] = plans.Stepwise) -> Value:
        return self.planned(kind, [*self.operands], [result], None)

    def elementwise(self, function: object, result: Type, is_reflected: bool = False) -> Value:
        """`function` takes the positional operands, in reverse if it `is_reflected`."""
        arguments = dict(enumerate(_split(self.operands)[0]))
        shaped = [k for k, v in arguments.items() if not isinstance(v.type, Scalar | Static)]

        def compute(found: Value, places: Value, *sources: Value) -> Value:
            operands = [*(arguments | self._paired(shaped, sources)).values()]
            operands = self.b.tuple(operands[::-1] if is_reflected else operands)
            return self.b.call(stand_ins.combined, found, places, constant(function), operands)

        sources = [POSITIONS if has_floats(arguments[slot].type) else FLOATS for slot in shaped]
        return self.planned(plans.Elementwise, [*arguments], [result, *sources], compute)

    def multiplied(self, result: Type) -> Value:
        def compute(found: Value, places: Value, *sources: Value) -> Value:
            factors = self._paired([0, 1], sources).values()
            return self.b.call(stand_ins.multiplied, found, places, *factors)

        kinds = (POSITIONS if has_floats(self.operands[slot].type) else FLOATS for slot in (0, 1))
        sources = [Array(each.dtype, 2) for each in kinds]
        return self.planned(plans.Product, [0, 1], [result, *sources], compute)

    def grouped(self, kind: type[plans.Planner], routine: Compute, result: Type) -> Value:
        """`routine` also takes the cells of the first operand, before the groups."""

        def compute(found: Value, places: Value, picks: Value, bounds: Value) -> Value:
            return routine(found, places, self.cells[0], picks, bounds)

        return self.planned(kind, [0], [result, POSITIONS, POSITIONS], compute)

    def _paired(self, slots: Sequence[int], sources: Sequence[Value]) -> dict[int, Value]:
        """The operands as `stand_ins.aligned` takes them."""
        return {
            slot: self.b.tuple([self.cells[slot], source]) if slot in self.cells else source
            for slot, source in zip(slots, sources, strict=True)
        }

    def viewed(self, cls: type, gives: int) -> Value:
        b, ((owner, *arguments), keywords) = self.b, _split(self.operands)
        route = constant(None)
        if is_view(owner.type):
            route, owner = (read_field(b, owner, name) for name in ("route", "owner"))
        extend = constant(interned(plans.Extension, self.function, self._shown))
        operands = [route, stopped(b, owner), *arguments]
        route = call_back(b, extend, operands, keywords, expected=Opaque(plans.Route))
        axes = b.literal((None,) * max(gives, 1))
        return new_record(b, cls, {"owner": owner, "route": route, "axes": axes})


def _split(operands: Mapping[Slot, Value]) -> tuple[list[Value], dict[str, Value]]:
    keywords = {slot: each for slot, each in operands.items() if isinstance(slot, str)}
    return [each for slot, each in operands.items() if slot not in keywords], keywords
