"""Emits the check for tied weights, which are arrays of one value that share memory."""

import operator
from collections.abc import Sequence
from functools import partial

from ...dialects.reachability import explore
from ...frontend import steps
from ...frontend.inference import integers, lists
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.instances import outline
from ...frontend.inference.messages import guess_unreached, may_call_back_for_message
from ...frontend.inference.records import read_field
from ...frontend.inference.streams import for_each, stream_of
from ...frontend.registry import HOOKS, Hook
from ...frontend.tree import Value
from ...frontend.types import INT, STR, Array, Dict, List, Record, Tuple, Type, Union, varying_parts
from ..numpy import shapes
from ..python.nodes import earlier_visit, is_graph, is_node, is_node_key, new_visits
from ..python.parts import guess_acyclic
from .routines import ties

_INTEGERS = List(INT, frozen=True)
_NOTES = {
    "places": Tuple((INT, STR, STR, INT)),
    "extents": Tuple((INT, INT, INT)),
    "layouts": Tuple((INT, INT, _INTEGERS, _INTEGERS)),
}
_NO_KEY, _NO_INDEX = constant(""), constant(ties.NO_INDEX)


def require_untied(b: Builder, caller: str, value: Value) -> None:
    if _most_arrays(value.type) < 2:
        return
    notes = [
        b.emit(steps.ListOfItems([]), b.program.list_at(b.site(name), type), fresh=True)
        for name, type in _NOTES.items()
    ]
    known = len(b.effects)
    root = b.call(ties.place, notes[0], constant(-1), constant("x"), _NO_KEY, _NO_INDEX)
    guess_acyclic(b, value)
    _visit(b, value, root, *notes, new_visits(b) if is_graph(b, value.type) else constant(None))
    first, second = b.parts(b.call(ties.first_tie, *notes[1:]))
    refuse = partial(_refuse, b, caller, notes[0], first, second)
    b.choose(integers.compare(b, "==", first, 0), lambda: None, refuse)
    del b.effects[known:]  # Only the notes were written.


def _refuse(b: Builder, caller: str, *tie: Value) -> None:
    """Only CPython can put the paths in a message, so they are left out where it may not run."""
    complaint = (
        f" share memory, which {caller} would untie; "
        "keep the array in one place and use it twice, or hold a .copy() of it"
    )
    if b.catches.for_class(ValueError) or not may_call_back_for_message(b):
        b.fail("ValueError", f"two arrays{complaint}")
    guess_unreached(b)
    message = b.call(operator.add, b.call(ties.both_paths, *tie), constant(complaint))
    HOOKS[Hook.THROW](b, constant(ValueError), message)


def _is_float_array(type: Type) -> bool:
    return isinstance(type, Array) and type.dtype.kind in "fc"


def _most_arrays(type: Type, outer: Sequence[Type] = ()) -> int:
    """How many differentiable arrays a value may hold: 0, 1, or any larger number for several."""
    if not any(map(_is_float_array, explore([type], varying_parts))):
        return 0
    if isinstance(type, Array):
        return 1
    if isinstance(type, List) or type in outer:
        return 2
    counts = [_most_arrays(part, (*outer, type)) for part in varying_parts(type)]
    return max(counts) if isinstance(type, Union) else sum(counts)


def _visit(b: Builder, value: Value, at: Value, *notes: Value) -> None:
    type = value.type
    if not _most_arrays(type):
        return
    if isinstance(type, Array):
        _note_array(b, value, at, *notes[1:3])
    elif isinstance(type, Union):
        b.dispatch(value, lambda member: _visit(b, member, at, *notes))
    elif isinstance(type, Record):
        outline(b, "visit_arrays", "visit_arrays", [value, at, *notes], _visit_record)
    else:
        _visit_parts(b, value, at, *notes)


def _visit_record(b: Builder, record: Value, at: Value, *notes: Value) -> Value:
    """The last of the notes has the nodes of a graph that have been visited."""
    if notes[-1].is_constant or not is_node(b, record.type):
        return _visit_parts(b, record, at, *notes)
    is_new = integers.compare(b, "<", earlier_visit(b, notes[-1], record), constant(0))
    return b.choose(is_new, lambda: _visit_parts(b, record, at, *notes), lambda: None)


def _visit_parts(b: Builder, whole: Value, at: Value, *notes: Value) -> Value:
    def visit(part: Value, text: str = "", key: Value = _NO_KEY, index: Value = _NO_INDEX) -> None:
        if _most_arrays(part.type):
            _visit(b, part, b.call(ties.place, notes[0], at, constant(text), key, index), *notes)

    def visit_entry(entry: Value) -> None:
        position, (key, part) = b.part(entry, 0), b.parts(b.part(entry, 1))
        if key.type == STR:
            visit(part, "['", key)
        elif key.type == INT:
            visit(part, index=key)
        else:
            if not notes[-1].is_constant and is_node_key(b, key.type):
                visit(key, ".keys()", index=position)
            visit(part, ".values()", index=position)

    match whole.type:
        case Record(cls=cls, fields=fields, nodiff=nodiff):
            for name in (name for name in list(fields) if name not in nodiff):
                visit(read_field(b, whole, name), f"[{name!r}]" if cls is dict else f".{name}")
        case Dict():
            items = b.call(b.call(getattr, whole, constant("items")))
            for_each(b, stream_of(b, b.call(enumerate, items)), visit_entry)
        case List():
            item_at = partial(lists.item_at, b, whole)
            b.loop(lists.length_of(b, whole), lambda i: visit(item_at(i), index=i))
        case _:
            for position, part in enumerate(b.parts(whole)):
                visit(part, f"[{position}]")
    return constant(None)


def _note_array(b: Builder, array: Value, at: Value, extents: Value, layouts: Value) -> None:
    type = shapes.array_type(array)
    base, offset, sizes, strides = shapes.layout_in_allocation(b, array)
    in_bytes = partial(integers.multiply, b, constant(type.dtype.itemsize))
    start = integers.add(b, b.emit(steps.Op("core.address", [base]), INT), in_bytes(offset))
    axes = ([constant(1), *sizes], [constant(0), *map(in_bytes, strides)])
    rows = (lists.list_of(b, each, frozen=True) for each in axes)
    b.call(ties.note_array, extents, layouts, at, start, *rows)
