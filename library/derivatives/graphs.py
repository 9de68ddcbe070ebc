"""Lets the IR, whose derivatives are trees, differentiate by a graph and of one.

The variable is a vector of -0.0. The wrapper adds it to the floats of the graph, in `ravel`'s
order and in place, which changes no value. So every reference to a node, also from another argument
or a global, sees a float that varies. The gradient by the vector is then dealt out to a graph of
zeros. A result that is a graph is raveled.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ...dialects.wrt import Entry
from ...frontend import steps
from ...frontend.inference import lists
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.control import Reading
from ...frontend.inference.streams import for_each
from ...frontend.tree import Value
from ...frontend.types import NEVER, Array, Record, Scalar, Tuple, Type, members_of, reachable
from ..python.nodes import is_graph, is_node
from ..python.parts import for_each_part
from .node_memos import has_own_floats, put_field
from .paths import step_into, with_part
from .raveling import count, precision_of, ravel
from .routines import raveling
from .tangent_types import tangent_type
from .trees import MINUS_ZERO, Walk, as_variables, cast


def _plus_next(b: Builder, target: Type, leaf: Value, cursor: Value, vector: Value) -> Value:
    return cast(b, target, b.call(raveling.plus_next, leaf, cursor, vector))


_SHIFT = Walk("shift", _plus_next, in_place=True)


def _new_cursor(b: Builder) -> Value:
    return b.call(np.zeros, constant(1), constant(np.int64))


def zeros_like(b: Builder, value: Value) -> Value:
    """A derivative to which `dealt` can add."""
    value = as_variables(b, value)
    return MINUS_ZERO.run(b, tangent_type(b, value.type), value)


def no_shift(b: Builder, zeros: Value) -> Value:
    return b.call(np.full, count(b, zeros), constant(-0.0), constant(precision_of(zeros.type)))


def dealt(b: Builder, zeros: Sequence[Value], vector: Value) -> list[Value]:
    """The `zeros`, which no one else holds, with the numbers of `vector` in turn."""
    known, cursor = len(b.effects), _new_cursor(b)
    filled = [_SHIFT.run(b, each.type, each, (), [cursor, vector]) for each in zeros]
    del b.effects[known:]
    return filled


def raveled_like(b: Builder, primals: Sequence[Value], given: Sequence[Value], walk: Walk) -> Value:
    """The directions or seeds that are `given` for some values, as one vector."""
    points = [as_variables(b, each) for each in primals]
    pairs = zip(points, given, strict=True)
    return ravel(b, b.tuple(walk.run(b, tangent_type(b, x.type), x, [v]) for x, v in pairs))[0]


# Shifting the arguments


def shift(b: Builder, values: list[Value], entries: Sequence[Entry], vector: Value) -> None:
    """Add `vector` to what `entries` select. A value that is no node is replaced in `values`."""
    known, cursor = len(b.effects), _new_cursor(b)

    def shifted(part: Value) -> Value:
        part = part if is_graph(b, part.type) else as_variables(b, part)
        return _SHIFT.run(b, part.type, part, (), [cursor, vector])

    for entry in entries:
        whole = values[entry.parameter]
        if is_graph(b, whole.type):
            in_graph = partial(_SHIFT.run_in_graph, b, extras=[cursor, vector])
            values[entry.parameter] = _changed(b, whole, entry, in_graph)
        else:
            part = shifted(_way(b, whole, entry)[-1])
            values[entry.parameter] = with_part(b, whole, entry, part)
    del b.effects[known:]  # Every float keeps its value, and `Originals` puts back the rest.
    # What has been read so far does not vary, so the function must read it again.
    b.env = {key: value for key, value in b.env.items() if not isinstance(key, Reading)}
    b.forget_entries(lambda entry: entry.key is not None)


def _way(b: Builder, whole: Value, entry: Entry) -> list[Value]:
    way = [whole]
    for step in entry.steps:
        way.append(step_into(b, way[-1], step))
    return way


def _changed(b: Builder, whole: Value, entry: Entry, change: Callable[[Value], Value]) -> Value:
    """`whole`, with `change` made at the end of a path, in the last node on the way there."""
    way = _way(b, whole, entry)
    new = change(way[-1])
    if not has_own_floats(b, new.type):
        return whole
    depths = [k for k, each in enumerate(way[:-1]) if any(is_node(b, t) for t in each.members)]
    if not depths:
        return with_part(b, whole, entry, new)
    depth = depths[-1]
    field, name = with_part(b, way[depth + 1], entry, new, depth + 1), entry.steps[depth].key

    def put(node: Value) -> None:
        if not (is_node(b, node.type) and name in getattr(node.type, "fields", ())):
            b.fail("ValueError", f"wrt must name a field of a node, which '{name}' is not")
        put_field(b, node, str(name), field)

    b.dispatch(way[depth], put)
    return whole


class Originals:
    """What `shift` replaces in the nodes of a graph with equal copies: arrays, lists and ints."""

    def __init__(self, b: Builder, graph: Value) -> None:
        self.b, self._logs = b, list[Value]()
        known = len(b.effects)
        for node in reachable([graph.type]):
            if isinstance(node, Record) and is_node(b, node) and _replaced_fields(b, node):
                log = b.emit(steps.ListOfItems([]), b.program.list_at(b.site(node), NEVER))
                for_each_part(b, {node}, _log_fields, graph, log)
                self._logs.append(log)
        del b.effects[known:]

    def restore(self) -> None:
        b = self.b

        def put_back(entry: Value) -> None:
            node, *fields = b.parts(entry)
            assert isinstance(node.type, Record)
            for name, field in zip(_replaced_fields(b, node.type), fields, strict=True):
                put_field(b, node, name, field)

        for log in self._logs:
            if isinstance(log.type.parts[0], Tuple):
                for_each(b, lists.items_of(b, log), put_back)


def _replaced_fields(b: Builder, node: Record) -> list[str]:
    def is_replaced(field: Type) -> bool:
        numbers = [each for each in members_of(field) if isinstance(each, Scalar)]
        others = (each for each in members_of(field) if each not in numbers)
        return len(numbers) > 1 or any(has_own_floats(b, each) for each in others)

    return [n for n, field in node.fields.items() if n not in node.nodiff and is_replaced(field)]


def _log_fields(b: Builder, node: Value, log: Value) -> None:
    assert isinstance(node.type, Record)
    names = list(node.type.fields)
    fields = (b.part(node, names.index(name)) for name in _replaced_fields(b, node.type))
    b.call(b.call(getattr, log, constant("append")), b.tuple([node, *fields]))


# Jacobians


def _block(
    b: Builder, target: Type, leaf: Value, columns: Value, outer: Value, rows: Value
) -> Value:
    block = b.call(raveling.block, outer, leaf, columns, rows)
    return cast(b, target, block if isinstance(target, Array) else b.call(np.sum, block))


def _blocks(
    b: Builder, target: Type, leaf: Value, cursor: Value, matrix: Value, zeros: Value, start: Value
) -> Value:
    rows, columns = b.call(raveling.next_rows, leaf, cursor, matrix, start), _new_cursor(b)
    return Walk("block", _block, by_position=True).run(b, target, zeros, (), [columns, leaf, rows])


def in_blocks(
    b: Builder, target: Type, matrix: Value, value: Value, zeros: Value, start: Value
) -> Value:
    """A flat Jacobian's columns from `start` on, shaped like `zeros` at each float of `value`."""
    known, extras = len(b.effects), [_new_cursor(b), matrix, zeros, start]
    result = Walk("blocks", _blocks, by_position=True).run(b, target, value, (), extras)
    del b.effects[known:]
    return result
