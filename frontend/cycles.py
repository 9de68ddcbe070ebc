"""Finds the cycles of references in a Python value, which make it a *graph*.

The instances on a cycle are *linked*. In a graph, each linked or mutable instance is a *node*: it
has one derivative and one place in `ravel`'s vector, however many references lead to it. A value
with no cycle is a tree, in which a part that occurs twice is taken twice.
"""

from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable
from typing import Any

from ..passes.analysis.components import components
from .callables import split_callable
from .classes import fields_of, is_named_tuple, is_record_class
from .facts import Fact, Facts, Linked
from .types import Record, Type

ONLY_CONTAINERS = "contains itself; a cycle must pass through an instance of a class of your own"

_PLAIN = frozenset([float, int, bool, str, type(None)])


def is_linked(type: Type, facts: Facts) -> bool:
    return isinstance(type, Record) and facts.holds(Linked(type.cls))


def note_linked(classes: Iterable[type], facts: Facts) -> None:
    for cls in classes:
        facts.note(Linked(cls))
        facts.note(Fact.HAS_GRAPHS)


def instances_on_cycles(root: object) -> list[object]:
    """The instances that `root` leads to, and that lead back to themselves. Nothing recurses."""
    values = {id(root): root}
    loops: set[int] = set()

    def successors(key: int) -> list[int]:
        found = {id(part): part for part in _parts(values[key]) if type(part) not in _PLAIN}
        values.update(found)
        if key in found:
            loops.add(key)
        return [*found]

    groups = (each for each in components([id(root)], successors) if each[1:] or each[0] in loops)
    return [values[key] for group in groups for key in group if has_identity(type(values[key]))]


def has_identity(cls: type) -> bool:
    """Whether its instances can be made first and filled later, as those on a cycle must be."""
    is_wrapper = hasattr(cls, "__tanoak__") or hasattr(cls, "__tanoak_packed__")
    return is_record_class(cls) and not is_named_tuple(cls) and not is_wrapper


def _parts(value: Any) -> Iterable[object]:
    if type(value) in (dict, defaultdict, OrderedDict, Counter):
        return [*value, *value.values()]
    if type(value) in (list, tuple, set, frozenset, deque) or is_named_tuple(type(value)):
        return value
    if split := split_callable(value):
        return split[1]
    if has_identity(type(value)):
        return fields_of(value).values()
    return [value.__tanoak_packed__] if hasattr(type(value), "__tanoak_packed__") else ()
