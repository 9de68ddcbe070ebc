"""What a walk over a graph does at a node, so as to enter it only once.

A *memo* is a tuple: the visits, and then for each type of new node a list of those made so far. A
visit's number is the position of the node's copy in its list.
"""

from collections.abc import Callable, Sequence

from ...dialects.reachability import explore
from ...frontend import steps
from ...frontend.inference import integers, lists
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import coerce
from ...frontend.tree import Value
from ...frontend.types import (
    Dict,
    Function,
    List,
    Record,
    Static,
    Tuple,
    Type,
    is_differentiable,
    is_kind,
    varying_parts,
)
from ..python.escaping import unread
from ..python.nodes import earlier_visit, is_graph, is_node, is_node_key, new_visits

Field = Callable[[str], Value]
"""Walks the field that has a name, and gives its new value."""


def new_memo(b: Builder, copied: Sequence[Record]) -> Value:
    # In a tuple, a node makes a list of another type than the program's own, which stay immutable.
    copies = (b.emit(steps.ListOfItems([]), List(Tuple((each,)))) for each in copied)
    return b.tuple([new_visits(b), *copies])


def copy_once(b: Builder, memo: Value, at: int, node: Value, target: Record, field: Field) -> Value:
    """The copy of a node. It is remembered before its fields are, since they may lead back."""
    copies = b.part(memo, 1 + at)
    earlier = earlier_visit(b, b.part(memo, 0), node, lists.length_of(b, copies))
    b.program.written.add(target)

    def copy() -> Value:
        new = b.emit(steps.Make([unread(b, each) for each in target.parts]), target)
        known = len(b.effects)
        b.call(b.call(getattr, copies, constant("append")), b.tuple([new]))
        del b.effects[known:]
        for name in [*target.fields]:
            put_field(b, new, name, field(name))
        return new

    is_new = integers.compare(b, "<", earlier, constant(0))
    return b.choose(is_new, copy, lambda: b.part(lists.item_at(b, copies, earlier), 0))


def update_once(b: Builder, memo: Value, node: Value, field: Field, stores: bool) -> Value:
    """Walk the fields of a node. If it `stores`, those with floats of their own get new values."""
    type = node.type
    assert isinstance(type, Record)

    def update() -> None:
        for name in [*type.fields]:
            if name not in type.nodiff and is_differentiable(type.fields[name]):
                new = field(name)
                if stores and has_own_floats(b, type.fields[name]):
                    put_field(b, node, name, new)

    earlier = earlier_visit(b, b.part(memo, 0), node)
    b.choose(integers.compare(b, "<", earlier, constant(0)), update, lambda: None)
    return node


def put_field(b: Builder, node: Value, name: str, value: Value) -> None:
    """A store that the program cannot observe: into a new node, or of an equal value."""
    assert isinstance(node.type, Record)
    if not isinstance(node.type.fields[name], Static):
        node.type.widen(name, value.type)
        b.program.written.add(node.type)
        b.perform(steps.SetField(node, name, coerce(b, value, node.type.fields[name])))
        b.writes += 1


def has_own_floats(b: Builder, type: Type) -> bool:
    """Whether a part of a graph has differentiable floats that are not inside its nodes."""

    def parts(whole: Type) -> Sequence[Type]:
        if isinstance(whole, Dict):
            return [whole.values]
        return () if is_node(b, whole) else varying_parts(whole)

    return any(is_kind(each, "fc") for each in explore([type], parts))


def require_relinkable(b: Builder, caller: str, graph: Type) -> None:
    """Refuse a graph whose copy would still refer to the old nodes."""

    def skipped(whole: Type) -> Sequence[Type]:
        match whole:
            case Dict(keys) if not is_node_key(b, keys.element):
                return [keys]
            case Record():
                return [part for name, part in whole.fields.items() if name in whole.nodiff]
        return whole.parts if isinstance(whole, Function) else ()

    if any(is_graph(b, part) for t in explore([graph], varying_parts) for part in skipped(t)):
        raise b.error(
            f"in compiled code, {caller} cannot copy a graph whose nodes are held by a nodiff "
            "field, by a function, or as keys that are compared by value; call it from Python"
        )
