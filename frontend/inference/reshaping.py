"""Assigning an array's `shape`, as a new binding of the one variable that holds the array.

Python changes the object, but a compiled array's shape is a value. The two agree if no other
reference to the object exists. So the array must have been made earlier in the same block of
statements, and since then only indexed, measured or used as an operand.
"""

import ast
from collections.abc import Iterator, Sequence

import numpy as np

from .. import steps
from ..names import bound, captured_within, reads
from ..tree import Value
from ..types import INT, Array, Scalar, Tuple, Type, reachable
from . import integers
from .frames import Frame

_MEASURES = "shape", "size", "ndim", "dtype"


class SoleOwners:
    """The variables that hold the only reference to an array, as a block of statements runs."""

    def __init__(self, frame: Frame, body: Sequence[ast.stmt]) -> None:
        self._frame = frame
        targets = (target for each in body for target in getattr(each, "targets", ()))
        self._wanted = set(filter(None, map(_reshaped_name, targets)))
        self._names: set[str] = set()

    def forget_shared_by(self, statement: ast.stmt) -> None:
        if self._names:
            is_plain = self._reads_only_numbers(statement)
            shared = _passed_on(statement) if is_plain else reads(statement)
            self._names.difference_update(shared, bound([statement]))

    def note_assignment(self, statement: ast.Assign, value: Value) -> None:
        if not (self._wanted and isinstance(value.type, Array)):
            return
        match statement.targets:
            case [ast.Name(name)] if self._is_new(statement.value, value):
                self._names.add(name)
            case [ast.Tuple(rows)] if all(isinstance(each, ast.Name) for each in rows):
                self._names.update(bound(rows))
        self._names -= captured_within(self._frame.node)

    def reshape(self, target: ast.expr, shape: Value) -> bool:
        """Assign `target` if it is the shape of an array in a variable, and tell whether it is."""
        frame, b, name = self._frame, self._frame.b, _reshaped_name(target)
        if name is None or not isinstance(type := (array := frame.read(name)).type, Array):
            return False
        if name not in self._names:
            raise b.error(
                f"'{name}.shape' can be assigned only for a new array that nothing else holds; "
                f"write '{name} = {name}.reshape(...)'"
            )
        reshaped = b.call(np.reshape, array, shape)
        if not type.contiguous:
            old, new = (b.emit(steps.Op("core.address", [each]), INT) for each in (array, reshaped))
            is_view = integers.compare(b, "==", old, new)
            b.check(is_view, "AttributeError", "this shape needs a copy; call reshape")
        frame.assign(name, reshaped)
        return True

    def _is_new(self, node: ast.expr, array: Value) -> bool:
        if not self._reads_only_numbers(node):
            return False
        if isinstance(array.step, steps.NewArray) and array.name is None:
            return True
        given = map(self._frame.b.env.__getitem__, self._frame.variables(_passed_on(node)))
        return array.fresh and not any(isinstance(each.type, Array) for each in given)

    def _reads_only_numbers(self, node: ast.AST) -> bool:
        """Whether it uses no container or object, which could keep an array or hand one out."""
        frame = self._frame
        types = (frame.b.env[each].type for each in frame.variables(reads(node)))
        is_plain = all(isinstance(type, Array) or _is_numbers(type) for type in types)
        cells = (n for n in reads(node) if n in frame.bindings and not frame.variables([n]))
        return is_plain and not any(cells)


def _is_numbers(type: Type) -> bool:
    return all(isinstance(each, Scalar | Tuple) for each in reachable([type]))


def _reshaped_name(target: ast.expr) -> str | None:
    match target:
        case ast.Attribute(ast.Name(name), "shape"):
            return name
    return None


def _passed_on(node: ast.AST) -> Iterator[str]:
    """The names whose objects `node` may keep or give as its value."""
    children, only_reads = list(ast.iter_child_nodes(node)), True
    match node:
        case ast.Name(name):
            yield name
        case ast.Subscript(array, ast.Tuple(keys)):
            children = [array, *keys]
        case ast.Attribute(attr=name):
            only_reads = name in _MEASURES
        case _:
            only_reads = isinstance(node, ast.Subscript | ast.BinOp | ast.UnaryOp | ast.Compare)
    for child in children:
        if not (only_reads and isinstance(child, ast.Name)):
            yield from _passed_on(child)
