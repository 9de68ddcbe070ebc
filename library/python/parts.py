"""Visits, at run time, each part of a value that has a certain type."""

from collections.abc import Callable, Set
from dataclasses import dataclass
from functools import partial

from ...frontend.classes import is_users_class
from ...frontend.facts import Assigns
from ...frontend.inference import integers, lists
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.instances import outline
from ...frontend.inference.streams import for_each
from ...frontend.markers import ACYCLIC
from ...frontend.tree import Value
from ...frontend.types import List, Record, Recursive, Type, Union, reachable
from .nodes import (
    earlier_visit,
    is_graph,
    is_linked,
    is_node,
    link,
    new_visits,
    recursive_instances,
)

Visit = Callable[..., object]
"""Takes the builder, the part and the extra values. It must be a function of a module."""

_DEEPEST_GUESSED = 4096
"""A walk that goes deeper is taken to be going round a cycle. Code for graphs suits trees too."""


def for_each_part(
    b: Builder, wanted: Set[Type], visit: Visit, value: Value, *extras: Value
) -> None:
    """In a graph, each node is entered once."""
    if wanted.isdisjoint(reachable([value.type])):
        return
    guess_acyclic(b, value)
    visits = new_visits(b) if is_graph(b, value.type) else constant(None)
    _Search(frozenset(wanted), visit).run(b, value, visits, *extras)


@dataclass(frozen=True)
class _Search:
    wanted: frozenset[Type]
    visit: Visit

    def run(self, b: Builder, value: Value, visits: Value, *extras: Value) -> None:
        type = value.type
        if self.wanted.isdisjoint(reachable([type])):
            return
        if isinstance(type, Record | Recursive) and type in reachable(type.parts):
            outline(b, self, "visit_parts", [value, visits, *extras], self._enter_once)
        else:
            self._enter_once(b, value, visits, *extras)

    def _enter_once(self, b: Builder, value: Value, visits: Value, *extras: Value) -> Value:
        enter = partial(self._enter, b, value, visits, *extras)
        if visits.is_constant or not is_node(b, value.type):
            enter()
        else:
            is_new = integers.compare(b, "<", earlier_visit(b, visits, value), constant(0))
            b.choose(is_new, enter, lambda: None)
        return constant(None)

    def _enter(self, b: Builder, value: Value, visits: Value, *extras: Value) -> None:
        if value.type in self.wanted:
            self.visit(b, value, *extras)
        if not self.wanted.isdisjoint(reachable(value.type.parts)):
            _each_part(b, value, lambda part: self.run(b, part, visits, *extras))


def _each_part(b: Builder, whole: Value, action: Callable[[Value], None]) -> None:
    if isinstance(whole.type, Union):
        b.dispatch(whole, action)
    elif isinstance(whole.type, List):
        for_each(b, lists.items_of(b, whole), action)
    else:
        for part in b.parts(whole):
            action(part)


def guess_acyclic(b: Builder, value: Value) -> None:
    """Before a walk over a value whose references the program assigns, look for a cycle."""
    records = [each for each in recursive_instances([value.type]) if not is_linked(b, each)]
    if not (relinked := [each for each in records if _is_relinked(b, each)]):
        return
    if ACYCLIC in b.program.disproved or is_graph(b, value.type):
        link(b, relinked)
    b.program.guessed.add(ACYCLIC)
    _descend(b, value, constant(_DEEPEST_GUESSED))


def may_be_on_cycle(b: Builder, type: Type) -> bool:
    if not (isinstance(type, Record) and is_users_class(type) and type in reachable(type.parts)):
        return False
    return is_linked(b, type) or _is_relinked(b, type)


def _is_relinked(b: Builder, record: Record) -> bool:
    """Whether the program writes something through which the instances lead to their own kind."""

    def is_written(type: Type) -> bool:
        if not isinstance(type, Record):
            return type in b.program.written and record in reachable([type])
        links = (name for name, field in type.fields.items() if record in reachable([field]))
        return any(b.program.facts.holds(Assigns(type.cls, name)) for name in links)

    return any(map(is_written, reachable([record])))


def _descend(b: Builder, value: Value, room: Value) -> None:
    def enter(b: Builder, whole: Value, room: Value) -> Value:
        b.require(integers.compare(b, ">", room, constant(0)), ACYCLIC, "a value contains itself")
        less = integers.subtract(b, room, 1)
        _each_part(b, whole, lambda part: _descend(b, part, less))
        return constant(None)

    if isinstance(value.type, Record | Recursive) and value.type in reachable(value.type.parts):
        outline(b, _descend, "find_cycle", [value, room], enter)
    elif recursive_instances([value.type]):
        _each_part(b, value, lambda part: _descend(b, part, room))
