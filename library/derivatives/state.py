"""Copies the arguments that a derivative call in compiled code would write, except state.

*State* is an argument that holds no float, such as a counter or a generator.
"""

from collections.abc import Sequence
from functools import partial

from ...frontend import steps
from ...frontend.inference import integers, lists
from ...frontend.inference.builder import Builder, constant
from ...frontend.tree import Instance, Value
from ...frontend.types import BOOL, INT, Array, Function, List, Tuple, Type, is_kind, reachable
from ..python.copies import clones
from ..python.nodes import earlier_visit, is_graph, new_visits
from ..python.parts import Visit, for_each_part, guess_acyclic
from .node_memos import has_own_floats

_SHARED = (
    "an argument with no float shares what the function writes with one that has floats, "
    "whose writes a derivative undoes; pass it in one place only"
)
_HELD = (
    "what this derivative is taken by shares a list or an array with another place, one of them in "
    "a graph, and the function may write it; hold a copy"
)


def protected(b: Builder, instance: Instance, values: Sequence[Value]) -> list[Value]:
    """`values`, with copies of those that hold floats and in which `instance` may write."""
    written = _written_types(instance, values)
    exposed = [value for value in values if not written.isdisjoint(reachable([value.type]))]
    restored = [v for v in exposed if any(is_kind(t, "fc") for t in reachable([v.type]))]
    state = [value for value in exposed if value not in restored]
    if state and restored:
        within = written.intersection(reachable(value.type for value in state))
        for_each_part(b, within, _require_outside, b.tuple(state), b.tuple(restored))
    copies = dict(zip(restored, clones(b, restored), strict=True)) if restored else {}
    return [copies.get(value, value) for value in values]


def require_outside_graphs(
    b: Builder, instance: Instance, varied: Sequence[Value], others: Sequence[Value]
) -> None:
    """Refuse written memory of `varied` that a graph holds too. The IR checks all other values."""
    if not (written := _written_types(instance, [*varied, *others])):
        return
    for value in others:
        guess_acyclic(b, value)
    if graphs := [value for value in others if is_graph(b, value.type)]:
        for_each_part(b, written, _require_not_held, b.tuple(varied), b.tuple(graphs))


def require_held_once(
    b: Builder, instance: Instance, graphs: Sequence[Value], values: Sequence[Value]
) -> None:
    """Refuse a written list or array that `graphs` hold, and another place in `values` does too.

    A derivative by a graph gives each place a copy, so that a write would show in only one.
    """
    written = _written_types(instance, values) & {*reachable(each.type for each in graphs)}
    if arrays := {t for t in written if isinstance(t, Array) and t.dtype.kind in "fc"}:
        trees = b.tuple(part for each in values for part in _outside_graphs(b, each))
        alike = {t for t in reachable([trees.type]) if any(_may_alias(t, a) for a in arrays)}
        for_each_part(b, alike, _require_not_held, trees, b.tuple(graphs))
    if held := {t for t in written if isinstance(t, List) and has_own_floats(b, t)}:
        for_each_part(b, held, _require_new, b.tuple(values), new_visits(b))


def _outside_graphs(b: Builder, value: Value) -> list[Value]:
    if not is_graph(b, value.type):
        return [value]
    parts = b.parts(value) if isinstance(value.type, Function | Tuple) else ()
    return [each for part in parts for each in _outside_graphs(b, part)]


def _require_new(b: Builder, items: Value, visits: Value) -> None:
    def check() -> None:
        is_new = integers.compare(b, "<", earlier_visit(b, visits, items), constant(0))
        b.require(is_new, "ValueError", _HELD)

    if items.type in b.program.resized:
        check()
    else:  # If it is empty, it may have the address of another.
        b.choose(integers.compare(b, ">", lists.length_of(b, items), constant(0)), check)


def _written_types(instance: Instance, values: Sequence[Value]) -> frozenset[Type]:
    written = {write.type for write in instance.effects}
    inside = reachable(value.type for value in values)
    return frozenset(written | {t for t in inside if any(_may_alias(t, w) for w in written)})


def _may_alias(first: Type, second: Type) -> bool:
    if isinstance(first, Array) and isinstance(second, Array):
        return first.dtype == second.dtype
    return first == second


def _search(refuse: Visit, b: Builder, part: Value, whole: Value) -> None:
    alike = {type for type in reachable([whole.type]) if _may_alias(type, part.type)}
    for_each_part(b, alike, refuse, whole, part)


def _require_distinct(message: str, b: Builder, first: Value, second: Value) -> None:
    if isinstance(first.type, Array):
        x, y = (b.emit(steps.Op("core.address", [each]), INT) for each in (first, second))
        is_same = integers.compare(b, "==", x, y)
    else:
        is_same = b.emit(steps.Op("core.same", [first, second]), BOOL)
    b.require(integers.negate(b, is_same), "ValueError", message)


_require_outside = partial(_search, partial(_require_distinct, _SHARED))
_require_not_held = partial(_search, partial(_require_distinct, _HELD))
