"""Tells graphs from trees by their types, and meets each node of one once.

`frontend/cycles.py` defines the terms. A class is linked if a value from outside has a cycle
through it, or if a cycle that the program closed has disproved the guess `ACYCLIC`.
"""

from collections.abc import Iterable

from ...frontend import cycles, steps
from ...frontend.classes import is_frozen, is_users_class
from ...frontend.facts import Fact
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.program import Outdated
from ...frontend.tree import Value
from ...frontend.types import INT, Record, Static, Tuple, Type, members_of, reachable
from .routines import nodes


def is_linked(b: Builder, type: Type) -> bool:
    return cycles.is_linked(type, b.program.facts)


def is_graph(b: Builder, type: Type) -> bool:
    """Whether a value of this type may have a cycle."""
    return b.program.facts.holds(Fact.HAS_GRAPHS) and any(
        is_linked(b, t) for t in reachable([type])
    )


def is_node(b: Builder, type: Type) -> bool:
    """Whether the instances of a type are nodes when a graph holds them."""
    if not (isinstance(type, Record) and is_users_class(type)):
        return False
    has_size = not all(isinstance(part, Static) for part in type.parts)  # Or it has no address.
    return has_size and (is_linked(b, type) or not is_frozen(type.cls))


def is_node_key(b: Builder, type: Type) -> bool:
    """Whether it stays distinct from other keys in a derivative, which has no names or numbers."""

    def is_distinct(member: Type) -> bool:
        if isinstance(member, Tuple):
            return bool(member.items) and all(is_node_key(b, item) for item in member.items)
        return is_node(b, member) and getattr(member, "cls", None).__eq__ is object.__eq__

    return bool(members_of(type)) and all(map(is_distinct, members_of(type)))


def recursive_instances(types: Iterable[Type]) -> list[Record]:
    records = (t for t in reachable(types) if isinstance(t, Record) and is_users_class(t))
    return [record for record in records if record in reachable(record.parts)]


def link(b: Builder, records: Iterable[Record]) -> None:
    """Treat values that hold these as graphs, and start again. Return only if they already are."""
    if new := [record for record in records if not is_linked(b, record)]:
        cycles.note_linked((record.cls for record in new), b.program.facts)
        raise Outdated


def new_visits(b: Builder) -> Value:
    return b.call(nodes.Visits)


def earlier_visit(b: Builder, visits: Value, node: Value, number: Value | None = None) -> Value:
    """The number that a node was given at its first visit. If this is the first, -1."""
    b.program.written.add(node.type)  # Only what lives in memory has an address.
    address, known = b.emit(steps.Op("core.address", [node]), INT), len(b.effects)
    earlier = b.call(nodes.visit, visits, address, number or constant(0))
    del b.effects[known:]  # The program cannot see the table.
    return earlier
