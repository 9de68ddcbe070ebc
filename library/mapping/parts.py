"""Takes a value apart into *leaves*, which are sliced or stacked, and the *rest*, which is not.

A `Parts` is a plan for one type. It splits a batch and joins an example, or the other way round.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import starmap
from typing import NamedTuple

from ...dialects.core import literal_message
from ...frontend import steps
from ...frontend.inference import integers, lists
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import as_scalar, fill_list
from ...frontend.inference.streams import counting, mapped
from ...frontend.tagged import is_number
from ...frontend.tree import Value
from ...frontend.types import NONE, Dict, List, Scalar, Static, Tuple, Type
from ..python.dicts import copy_extras

Values = Iterator[Value]

UNCOMPARED = ""
"""The name of a part of the rest that the examples' results need not agree in."""


class Slot(NamedTuple):
    """What is known of a leaf before it is emitted."""

    name: str
    axis: int
    type: Type
    """Its type on the other side: that of an example of a batch, or of a stack of results."""


class Split(NamedTuple):
    leaves: list[Value]
    rest: list[Value]


def _joined(splits: Sequence[Split]) -> Split:
    return Split(*([each for split in splits for each in split[side]] for side in (0, 1)))


class Parts(ABC):
    @property
    def slots(self) -> list[Slot]:
        return []

    @property
    def rest_names(self) -> list[str]:
        return []

    @abstractmethod
    def split(self, b: Builder, value: Value) -> Split: ...

    @abstractmethod
    def join(self, b: Builder, leaves: Values, rest: Values) -> Value:
        """Takes as many of each as `split` gives."""


@dataclass
class Kept(Parts):
    """A value that passes whole."""

    name: str
    type: Type

    @property
    def rest_names(self) -> list[str]:
        return [] if isinstance(self.type, Static) else [self.name]

    def split(self, b: Builder, value: Value) -> Split:
        return Split([], [value] * len(self.rest_names))

    def join(self, b: Builder, leaves: Values, rest: Values) -> Value:
        return constant(self.type.value) if isinstance(self.type, Static) else next(rest)


@dataclass
class Leaf(Parts):
    """An array, a number, or a list that is mapped item by item."""

    slot: Slot
    before: Callable[[Builder, Value], Value] = lambda b, value: value
    after: Callable[[Builder, Value], Value] = lambda b, value: value

    @property
    def slots(self) -> list[Slot]:
        return [self.slot]

    def split(self, b: Builder, value: Value) -> Split:
        return Split([self.before(b, value)], [])

    def join(self, b: Builder, leaves: Values, rest: Values) -> Value:
        return self.after(b, next(leaves))


@dataclass
class Product(Parts):
    """A tuple, an instance, or a dict with known keys."""

    parts: Sequence[Parts]
    open: Callable[[Builder, Value], Sequence[Value]]
    make: Callable[[Builder, Sequence[Value]], Value]

    @property
    def slots(self) -> list[Slot]:
        return [slot for part in self.parts for slot in part.slots]

    @property
    def rest_names(self) -> list[str]:
        return [name for part in self.parts for name in part.rest_names]

    def split(self, b: Builder, value: Value) -> Split:
        rows = zip(self.parts, self.open(b, value), strict=True)
        return _joined([part.split(b, field) for part, field in rows])

    def join(self, b: Builder, leaves: Values, rest: Values) -> Value:
        return self.make(b, [part.join(b, leaves, rest) for part in self.parts])


@dataclass
class Items(Parts):
    """A list or tuple of any length. Each leaf of its items gives one: a column of 1-tuples."""

    item: Parts
    frozen: bool
    site: Hashable
    """Tells its lists from the others that the same call makes."""

    @property
    def slots(self) -> list[Slot]:
        return [slot._replace(type=_column_of(slot.type)) for slot in self.item.slots]

    @property
    def rest_names(self) -> list[str]:
        return self.item.rest_names

    def split(self, b: Builder, value: Value) -> Split:
        def row(i: Value) -> Value:
            leaves, rest = self.item.split(b, lists.item_at(b, value, i))
            return b.tuple([*leaves, *rest])

        length = lists.length_of(b, value)
        rows = lists.collect(b, mapped(counting(length), row), True, role=(self.site, "rows"))

        def column(at: int, type: Type) -> Value:
            return fill_list(
                b, _column_of(type), length, lambda i: b.tuple([_cell(b, rows, i, at)])
            )

        columns = list(starmap(column, enumerate(rows.type.parts[0].parts)))
        return Split(columns[: len(self.slots)], columns[len(self.slots) :])

    def join(self, b: Builder, leaves: Values, rest: Values) -> Value:
        own, kept = [next(leaves) for _ in self.slots], [next(rest) for _ in self.rest_names]

        def item(i: Value) -> Value:
            return self.item.join(
                b, *((_cell(b, each, i) for each in side) for side in (own, kept))
            )

        items = mapped(counting(lists.length_of(b, own[0])), item)
        return lists.collect(b, items, self.frozen, role=self.site)


def _column_of(type: Type) -> List:
    """Without the tuple, the IR could not tell a column of batches from a batch of columns."""
    return List(Tuple((type,)), frozen=True)


def _cell(b: Builder, rows: Value, i: Value, at: int = 0) -> Value:
    return b.part(lists.item_at(b, rows, i), at)


@dataclass
class Table(Parts):
    """A dict whose keys are known only at run time. Its rest is a copy with None for each value."""

    name: str
    values: Items

    @property
    def slots(self) -> list[Slot]:
        return self.values.slots

    @property
    def rest_names(self) -> list[str]:
        return [f"the keys of {self.name}", *self.values.rest_names]

    def split(self, b: Builder, value: Value) -> Split:
        keys, values = b.parts(value)
        leaves, rest = self.values.split(b, values)
        nothing = fill_list(b, List(NONE), lists.length_of(b, keys), lambda _: constant(None))
        return Split(leaves, [_with_values(b, value, nothing), *rest])

    def join(self, b: Builder, leaves: Values, rest: Values) -> Value:
        return _with_values(b, next(rest), self.values.join(b, leaves, rest))


def _with_values(b: Builder, mapping: Value, values: Value) -> Value:
    old = b.part(mapping, 0)
    type = lists.list_type(old)
    keys = fill_list(b, type, lists.length_of(b, old), partial(lists.item_at, b, old))
    result = b.emit(steps.Make([keys, values]), Dict(type, lists.list_type(values)))
    copy_extras(b, result, mapping)
    return result


@dataclass
class Choice(Parts):
    """A union, such as an optional array. Each member is a tuple of one item or of none."""

    name: str
    members: Sequence[tuple[Type, Items | Kept]]
    refusals: Mapping[Type, str]
    """Why each of the other members cannot be mapped."""

    @property
    def slots(self) -> list[Slot]:
        slots = (slot for _, part in self.members for slot in part.slots)
        return [slot._replace(name=f"the optional {slot.name}") for slot in slots]

    @property
    def rest_names(self) -> list[str]:
        inner = (name for _, part in self.members for name in part.rest_names)
        return [f"the type of {self.name}", *inner]

    def split(self, b: Builder, value: Value) -> Split:
        types = [type for type, _ in self.members]

        def spread(member: Value) -> Value:
            if member.type in self.refusals:
                b.require(
                    constant(False), "ValueError", literal_message(self.refusals[member.type])
                )
            if is_number(member.type) and member.type not in types:
                member = as_scalar(b, member, next(t for t in types if isinstance(t, Scalar)))
            rows = (
                b.emit(steps.ListOfItems([member] * (type == member.type)), List(type, frozen=True))
                for type in types
            )
            return b.tuple([constant(types.index(member.type)), *rows])

        tag, *rows = b.parts(b.dispatch(value, spread))
        whole = _joined(
            [part.split(b, row) for (_, part), row in zip(self.members, rows, strict=True)]
        )
        return Split(whole.leaves, [tag, *whole.rest])

    def join(self, b: Builder, leaves: Values, rest: Values) -> Value:
        tag, rows = next(rest), [part.join(b, leaves, rest) for _, part in self.members]

        def member(at: int) -> Value:
            def only() -> Value:
                row = rows[at]
                return row if isinstance(row.type, Static) else lists.item_at(b, row, constant(0))

            if at == len(rows) - 1:
                return only()
            return b.choose(integers.compare(b, "==", tag, at), only, lambda: member(at + 1))

        return member(0)


@dataclass
class Unmapped(Parts):
    """A result whose axis is None. Its own leaves join the rest, to be compared across examples."""

    name: str
    inner: Parts

    @property
    def rest_names(self) -> list[str]:
        return [UNCOMPARED, self.name]

    def split(self, b: Builder, value: Value) -> Split:
        leaves, rest = self.inner.split(b, value)
        return Split([], [value, b.tuple([*leaves, *rest])])

    def join(self, b: Builder, leaves: Values, rest: Values) -> Value:
        value, _ = next(rest), next(rest)
        return value
