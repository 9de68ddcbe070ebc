"""Visits, at run time, each part of a value that has a certain type."""

from collections.abc import Callable, Set
from functools import partial

from ...frontend.inference import lists
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.instances import outline
from ...frontend.inference.streams import for_each
from ...frontend.tree import Value
from ...frontend.types import List, Record, Type, Union, reachable

Visit = Callable[..., object]
"""Takes the builder, the part and the extra values. It must be a function of a module."""


def for_each_part(
    b: Builder, wanted: Set[Type], visit: Visit, value: Value, *extras: Value
) -> None:
    def enter(b: Builder, whole: Value, *extras: Value) -> Value:
        for part in b.parts(whole):
            for_each_part(b, wanted, visit, part, *extras)
        return constant(None)

    type, again = value.type, partial(for_each_part, b, wanted, visit)
    if type in wanted:
        visit(b, value, *extras)
    if wanted.isdisjoint(reachable(type.parts)):
        return
    if isinstance(type, Union):
        b.dispatch(value, lambda member: again(member, *extras))
    elif isinstance(type, List):
        for_each(b, lists.items_of(b, value), lambda item: again(item, *extras))
    elif isinstance(type, Record) and type in reachable(type.parts):
        outline(b, (visit, frozenset(wanted)), "visit_parts", [value, *extras], enter)
    else:
        enter(b, value, *extras)
