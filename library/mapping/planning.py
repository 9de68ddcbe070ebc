"""Decides, by types and axes, which parts of an argument are sliced and of a result stacked."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ...dialects.core import literal_message
from ...frontend.cached_properties import property_of
from ...frontend.classes import is_library, is_named_tuple, is_record_class
from ...frontend.inference import integers, lists
from ...frontend.inference.builder import Builder
from ...frontend.inference.coercion import as_scalar, fill_list
from ...frontend.inference.records import new_record, read_field
from ...frontend.mapping import Axes, Prefix, described
from ...frontend.tagged import is_number, numbers_in
from ...frontend.tree import Value
from ...frontend.types import (
    NEVER,
    Array,
    Dict,
    List,
    Record,
    Scalar,
    Static,
    Tuple,
    Type,
    Union,
    is_keyed,
    members_of,
    promote,
    reachable,
)
from ..numpy import shapes
from .parts import Choice, Items, Kept, Leaf, Parts, Product, Slot, Table, Unmapped

_MOST_RANKS = 8


class Refusal(Exception):
    """A value does not fit its axes. The code that catches this adds the location."""


@dataclass
class Planner(ABC):
    """Follows tuples, records and dicts, which arguments and results have in common."""

    b: Builder

    @property
    @abstractmethod
    def option(self) -> str: ...

    @abstractmethod
    def unmapped(self, type: Type, name: str) -> Parts:
        """The plan for a value whose axis is None."""

    @abstractmethod
    def special(self, type: Type, axis: int, name: str) -> Parts | None:
        """The plan for a value that is not just the sum of its parts."""

    def plan(self, type: Type, axes: Axes, name: str) -> Parts:
        if isinstance(type, Static) and not isinstance(axes, Prefix):
            return Kept(name, type)
        if axes is None:
            return self.unmapped(type, name)
        if isinstance(axes, int) and (parts := self.special(type, axes, name)):
            return parts
        match type:
            case Union():
                return self._choice(type, axes, name)
            case Tuple(items):
                paths = {at: f"{name}[{at}]" for at in range(len(items))}
                parts = self._fields(tuple, paths, items, axes, name)
                return Product(parts, Builder.parts, Builder.tuple)
            case Record() if is_plain_record(type):
                return self._record(type, axes, name)
            case List() | Dict() if isinstance(axes, Prefix):
                return self._by_keys(type, axes, name)
            case List():
                return self._items(type, axes, name)
            case Dict():
                values = self._items(type.values, axes, name)
                return Table(name, values) if isinstance(values, Items) else Kept(name, type)
        raise self._misfit(axes, name, str(type))

    def normal_axis(self, axis: int, rank: int, name: str, what: str) -> int:
        if not -rank <= axis < rank:
            raise Refusal(f"{self.option} has the axis {axis} for {name}, which {what}")
        return axis % rank

    def _misfit(self, axes: Axes, name: str, found: str) -> Refusal:
        return Refusal(f"{self.option} has {axes} for {name}, which is a {found}")

    def _fields(
        self, cls: type, paths: dict[Any, str], types: Sequence[Type], axes: Axes, name: str
    ) -> list[Parts]:
        each = dict.fromkeys(paths, axes)
        if isinstance(axes, Prefix):
            if is_named_tuple(cls) and axes.cls is tuple and len(axes.parts) == len(paths):
                each = dict(zip(paths, (part for _, part in axes.parts), strict=True))
            elif axes.cls is cls and {*axes.keys} == {*paths}:
                each = dict(axes.parts)
            else:
                raise self._misfit(axes, name, f"{cls.__name__} with {described(cls, [*paths])}")
        return [self.plan(t, each[key], paths[key]) for key, t in zip(paths, types, strict=True)]

    def _record(self, type: Record, axes: Axes, name: str) -> Parts:
        cls = type.cls
        # A cached property's value belongs to the batch or to the example, never to both.
        fields = {n: t for n, t in type.fields.items() if cls is dict or not property_of(n)}
        paths = {n: f"{name}[{n!r}]" if cls is dict else f"{name}.{n}" for n in fields}
        return Product(
            self._fields(cls, paths, [*fields.values()], axes, name),
            lambda b, record: [read_field(b, record, field) for field in fields],
            lambda b, values: new_record(
                b, cls, dict(zip(fields, values, strict=True)), type.is_derivative
            ),
        )

    def _items(self, type: List, axes: Axes, name: str) -> Items | Kept:
        element = self.b.program.element_of(type)
        item = Kept(name, NEVER) if element == NEVER else self.plan(element, axes, f"{name}[...]")
        if not item.slots:
            return Kept(name, type)
        return Items(item, type.frozen, (self.option, name, type))

    def _by_keys(self, type: List | Dict, axes: Prefix, name: str) -> Parts:
        """A list or dict whose length and keys only the axes tell."""
        if isinstance(type, Dict) and axes.cls is dict:
            self.b.program.fix_keys(type)  # If it can, which keeps their order.
        elif isinstance(type, Dict) or axes.cls is not tuple:
            raise self._misfit(axes, name, str(type))
        element = self.b.program.element_of(type.values if isinstance(type, Dict) else type)
        message = literal_message(f"{self.option} has {axes} for {name}")

        def open(b: Builder, whole: Value) -> list[Value]:
            length = b.call(len, whole)
            fits = integers.compare(b, "==", length, len(axes.parts))
            b.require(fits, "ValueError", f"{message}, which has {{}}", length)
            for key in axes.keys if isinstance(type, Dict) else ():
                has_key = b.call(operator.contains, whole, b.literal(key))
                b.require(has_key, "ValueError", f"{message}, which has other keys")
            return [b.call(operator.getitem, whole, b.literal(key)) for key in axes.keys]

        def make(b: Builder, values: Sequence[Value]) -> Value:
            if isinstance(type, List):
                return b.tuple(values) if type.frozen else b.call(list, b.tuple(values))
            pairs = (b.tuple([b.literal(k), v]) for k, v in zip(axes.keys, values, strict=True))
            return b.call(dict, b.tuple(pairs))

        parts = [self.plan(element, each, f"{name}[{key!r}]") for key, each in axes.parts]
        return Product(parts, open, make)

    def _choice(self, type: Union, axes: Axes, name: str) -> Parts:
        if sum(isinstance(member, Array) for member in type.members) > _MOST_RANKS:
            advice = "keep batches and examples in different variables"
            raise self.b.error(f"{name} has arrays of ever more ranks under vmap; {advice}")
        members: list[tuple[Type, Items | Kept]] = []
        refusals: dict[Type, str] = {}
        for member in self.alternatives(type):
            try:
                if isinstance(member, Static):
                    members.append((member, Kept(name, member)))
                    continue
                item, row = self.plan(member, axes, name), List(member, frozen=True)
                site = self.option, name, row
                members.append((member, Items(item, True, site) if item.slots else Kept(name, row)))
            except Refusal as refusal:
                refusals[member] = refusal.args[0]
        if not any(part.slots for _, part in members):
            if refusals:
                raise Refusal(next(iter(refusals.values())))
            return Kept(name, type)
        return Choice(name, members, refusals)

    def alternatives(self, type: Union) -> Sequence[Type]:
        return type.members

    def is_tree(self, type: Type) -> bool:
        return any(
            isinstance(each, Record)
            and (
                self.b.program.classes.is_known_recursive(each.cls) or each in reachable(each.parts)
            )
            for each in members_of(type)
        )


def is_plain_record(type: Record) -> bool:
    """Whether it is no more than its fields, unlike a set or a range."""
    is_own = is_record_class(type.cls) and not (type.is_stand_in or is_library(type.cls))
    return is_own or is_keyed(type.cls)


def _is_container(type: Type) -> bool:
    is_record = isinstance(type, Record) and is_plain_record(type)
    return is_record or isinstance(type, Tuple | List | Dict | Union)


@dataclass
class ArgumentPlanner(Planner):
    is_in_sequence: bool = False

    @property
    def option(self) -> str:
        return "in_axes"

    def unmapped(self, type: Type, name: str) -> Parts:
        return Kept(name, type)

    def special(self, type: Type, axis: int, name: str) -> Parts | None:
        if is_number(type) or (isinstance(type, Array) and not type.rank):
            raise Refusal(nothing_to_map(name, type))
        if self.is_tree(type):
            raise Refusal(f"{name} is one tree, which has no axis to map; pass a list of trees")
        if isinstance(type, Array):
            axis = self.normal_axis(axis, type.rank, name, f"is a {type}")
            rows = replace(type, rank=type.rank - 1, contiguous=type.contiguous and not axis)
            return Leaf(Slot(name, axis, rows if rows.rank else type.element))
        if isinstance(type, List) and not type.frozen:
            self.normal_axis(axis, 1, name, "is a list, and so has only the axis 0")
            slot = Slot(name, 0, self.b.program.element_of(type))
            return Leaf(slot, partial(_as_tuple, slot.type)) if self.is_in_sequence else Leaf(slot)
        return None if _is_container(type) else Kept(name, type)

    def _items(self, type: List, axes: Axes, name: str) -> Items | Kept:
        return Planner._items(replace(self, is_in_sequence=True), type, axes, name)

    def _choice(self, type: Union, axes: Axes, name: str) -> Parts:
        return Planner._choice(replace(self, is_in_sequence=True), type, axes, name)


def _as_tuple(element: Type, b: Builder, items: Value) -> Value:
    """A list that may be resized has spare room, which only an operand of its own can leave out."""
    item = partial(lists.item_at, b, items)
    return fill_list(b, List(element, frozen=True), lists.length_of(b, items), item)


def nothing_to_map(name: str, type: Type) -> str:
    return f"vmap has nothing to map in {name}, which is a {type}; give it None in in_axes"


class ResultPlanner(Planner):
    @property
    def option(self) -> str:
        return "out_axes"

    def unmapped(self, type: Type, name: str) -> Parts:
        return Unmapped(name, self.plan(type, 0, name))

    def special(self, type: Type, axis: int, name: str) -> Parts | None:
        if is_number(type) or isinstance(type, Array):
            rank = type.rank + 1 if isinstance(type, Array) else 1
            axis = self.normal_axis(axis, rank, name, f"is stacked into a {rank}-d array")
            if isinstance(type, Array):
                return Leaf(Slot(name, axis, Array(type.dtype, rank)), shapes.as_number)
            element = _one_number(type)
            slot = Slot(name, axis, Array(element.dtype, 1))
            return Leaf(slot, lambda b, number: as_scalar(b, number, element))
        if self._is_stacked(type):
            return None
        self.normal_axis(axis, 1, name, "comes back as a list, and so has only the axis 0")
        slot = Slot(name, 0, List(type, frozen=True))

        def as_list(b: Builder, items: Value) -> Value:
            return lists.collect(b, lists.items_of(b, items), role=(name, type))

        return Leaf(slot, after=as_list)

    def alternatives(self, type: Union) -> Sequence[Type]:
        numbers = numbers_in(type.members)
        others = [each for each in type.members if each not in numbers]
        return [_one_number(type), *others] if numbers else others

    def _is_stacked(self, type: Type) -> bool:
        """Whether it keeps its class, with stacks inside. Any other comes back as a list."""
        if self.is_tree(type) or not _is_container(type):
            return False
        if isinstance(type, Union) and sum(isinstance(m, Record) for m in type.members) > 1:
            return False
        if isinstance(type, Tuple | Record):
            return True
        inside = type.values.parts if isinstance(type, Dict) else type.parts
        return all(map(self._has_only_numbers, inside))

    def _has_only_numbers(self, type: Type) -> bool:
        if isinstance(type, Scalar | Array | Static) or is_number(type):
            return True
        inside = type.values.parts if isinstance(type, Dict) else type.parts
        return self._is_stacked(type) and all(map(self._has_only_numbers, inside))


def _one_number(type: Type) -> Scalar:
    """The element type of an array of these numbers."""
    return Scalar(promote(*numbers_in(members_of(type))).dtype)
