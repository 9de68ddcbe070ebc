"""The local variables of one call, and closure capture.

A closure copies the values that it captures. That differs from Python's late binding only if the
variable is assigned while the closure lives. So an assignment marks every variable that holds such
a closure as *stale*. If a stale one is ever read, inference starts again with the assigned variable
in a heap cell, where those declared `nonlocal` are from the start. One that no variable holds,
because a loop or an expression is still using it, is dealt with by `share_captured` and `Scope`.
"""

import ast
import builtins
import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...diagnostics import Position, did_you_mean
from .. import steps
from ..classes import is_changeable
from ..names import CALLED_BY_CLASS, captured_within, free_names, name_as_called, scope_of
from ..references import Reference
from ..registry import holds_routines
from ..source import Definition, file_of
from ..tree import Buffer, Label, Value
from ..types import Function, Record, Recursive, Static, Tuple, Type, reachable
from ..variables import Cell
from .builder import UNBOUND, Builder, Variable, constant
from .outer import read_outer
from .rebinding import outer_cell, rebind, share_cells
from .records import if_set, make_record, read_field, write_field
from .streams import Iterator, is_iterator

Binding = tuple[ast.AST, str]
"""A variable in the source: the scope that owns it, and its name."""


_DEEPEST_STATIC = 3


def is_cell(type: Type) -> bool:
    return isinstance(type, Record) and type.cls is Cell


@dataclass(frozen=True)
class Captures:
    """The class of the records that `Packed` functions capture."""


@dataclass(frozen=True)
class Packed:
    """The target of a function whose captures are the fields of one record."""

    target: Hashable

    def __str__(self) -> str:
        return str(self.target)


@dataclass(frozen=True)
class Closure:
    """The target of any Python function. It captures variables, then default values."""

    node: Definition
    home: Hashable
    function: Any = field(compare=False)
    """It, or the function that it is written in. Other names are that one's cells or globals."""
    captured: tuple[Binding, ...] = ()
    defaults: tuple[str, ...] = ()
    siblings: tuple[ast.FunctionDef, ...] = ()

    def __str__(self) -> str:
        name = getattr(self.node, "name", "lambda")
        return name_as_called(self.function) if name in CALLED_BY_CLASS else name


@dataclass(frozen=True)
class _Stale:
    binding: Binding


class Frame:
    """The scope of a function or, if it has a `parent`, of a comprehension."""

    def __init__(
        self, b: Builder, closure: Closure, node: ast.AST, parent: "Frame | None" = None
    ) -> None:
        self.b = b
        self.closure = closure
        self.node = node
        self.parent = parent
        self.bindings: dict[str, Binding] = {}
        self.functions = {each.name: each for each in closure.siblings}
        self.position: Position | None = parent.position if parent else None
        """Where all of a library function is reported to be: at its user's call."""
        self.is_numeric: bool = parent.is_numeric if parent else b.is_numeric
        self.exit = Label()
        self.on_yield: Callable[[Value], object] | None = None
        self.final: dict[Variable, Value] = {}
        """The variables as the function left them, for a generator expression that it returned."""
        self._cells: set[str] = set()

    @property
    def is_users(self) -> bool:
        return self.position is None

    def locate(self, node: ast.AST) -> Position:
        file = file_of(self.closure.function.__code__)
        line, column = getattr(node, "lineno", 1), getattr(node, "col_offset", 0)
        return self.position or Position(file, line, column + 1)

    def declare(self, name: str, value: Value = UNBOUND) -> None:
        if (self.node, name) in self.b.program.cells:
            key = Cell, self.b.owner, self.b.inlined, self.node, name
            cell = self.b.program.own_record(key, Cell, ["contents"])
            self.b.program.written.add(cell)
            value = make_record(self.b, cell, [value])
        self.capture((self.node, name), value)

    def capture(self, binding: Binding, value: Value) -> None:
        self.bindings[binding[1]] = binding
        self.functions.pop(binding[1], None)
        if is_cell(value.type):
            self._cells.add(binding[1])
        if self.is_numeric:
            self.b.promoted.add((self, binding[1]))
        self.b.env[self, binding[1]] = _named(value, binding[1])

    def variables(self, names: Iterable[str]) -> list[Variable]:
        """The plain variables among `names`, as opposed to cells and globals."""
        owners = ((self._owner(name), name) for name in names)
        return [
            (o, name) for o, name in owners if o and name in o.bindings and not o._is_cell(name)
        ]

    def declare_nonlocal(self, names: Iterable[str]) -> None:
        """Those that are not in cells yet belong to a function that is not itself compiled."""
        outer = frozenset(name for name in names if not self._is_cell(name))
        share_cells(self.b, self.closure.function.__code__, outer)

    def read(self, name: str) -> Value:
        b, message = self.b, f"variable '{name}' is read before it is assigned"
        if self._owner(name) is None:
            return self._read_outer(name)
        return if_set(b, self.peek(name), lambda v: v, lambda: b.fail("UnboundLocalError", message))

    def peek(self, name: str) -> Value:
        """A variable's value, which may be `unbound`."""
        b, owner = self.b, self._owner(name)
        if owner is None:
            return self._read_outer(name)
        if name in owner.functions:
            return owner.make_closure(owner.functions[name], {})
        value = owner._raw(name)
        if owner._is_cell(name):
            value = read_field(b, value, "contents")
        self._require_fresh(value)
        return value

    def assign(self, name: str, value: Value) -> None:
        if (owner := self._owner(name)) is None:
            rebind(self.b, self._outer(name), value)
            return
        if owner._is_cell(name):
            write_field(self.b, owner._raw(name), "contents", value)
            return
        self.b.env[owner, name] = _named(value, name)
        if name in captured_within(owner.node):
            self._mark_stale(owner.bindings[name])

    def share_captured(self, value: Value, names: Iterable[str]) -> None:
        """Move into cells those of `names` that `value` captured, as they will be assigned."""
        for name in captured_within(self.node).intersection(names):
            if self.variables([name]) and self.bindings[name] in captured_by([value.type]):
                self.b.program.share(self.bindings[name])

    def make_closure(self, node: Definition, defaults: dict[str, Value]) -> Value:
        captured: dict[str, Frame] = {}
        siblings: dict[str, ast.FunctionDef] = {}
        pending = sorted(free_names(node))
        for name in pending:
            owner = self._owner(name)
            if owner is None or name in siblings:
                continue
            if name in owner.functions:
                siblings[name] = owner.functions[name]
                pending += sorted(free_names(siblings[name]))
            else:
                captured[name] = owner
        names = sorted(captured)
        target = Closure(
            node,
            self.closure.home,
            self.closure.function,
            tuple(captured[name].bindings[name] for name in names),
            tuple(defaults),
            tuple(siblings[name] for name in sorted(siblings)),
        )
        values = [captured[name]._raw(name) for name in names]
        for value in values:  # Python may call it, and then nothing here reads them.
            self._require_fresh(value)
        return make_function(self.b, target, [*values, *defaults.values()])

    def _owner(self, name: str) -> "Frame | None":
        if name in self.bindings or (name in self.functions and self.parent is None):
            return self
        return self.parent and self.parent._owner(name)

    def _raw(self, name: str) -> Value:
        self.b.reads.append((self, name))
        return self.b.env.get((self, name)) or self.final[self, name]

    def _require_fresh(self, value: Value) -> None:
        for member in value.members:
            if isinstance(member, Static) and isinstance(member.value, _Stale):
                self.b.program.share(member.value.binding)

    def _is_cell(self, name: str) -> bool:
        return name in self._cells

    def _mark_stale(self, binding: Binding) -> None:
        def captures(type: Type) -> bool:
            return binding in captured_by([type])

        holders = {v: value.type for v, value in self.b.env.items() if captures(value.type)}
        outer = filter(captures, self.b.program.inputs.values())
        # An iterator cannot be stale on only some paths.
        if any(is_iterator(self.b.env[each]) for each in holders) or any(
            _is_shared(t) and captures(t) for t in reachable([*holders.values(), *outer])
        ):
            self.b.program.share(binding)
        self.b.env.update(dict.fromkeys(holders, constant(_stale(binding))))

    def _outer(self, name: str) -> Reference:
        code, cells = self.closure.function.__code__, self.closure.function.__closure__
        if name in code.co_freevars and name not in scope_of(self.closure.node).globals:
            return outer_cell(self.b, code, cells[code.co_freevars.index(name)], name)
        return Reference(self.closure.function.__globals__, name)

    def _read_outer(self, name: str) -> Value:
        function, reference = self.closure.function, self._outer(name)
        is_global = reference.owner is function.__globals__
        if not is_global and holds_routines(function.__module__):
            # No one rebinds it, and a guard on a cell could not be saved to disk.
            return self.b.literal(reference.read())
        if (value := read_outer(self.b, reference)) is not None:
            return value
        if name in vars(builtins) and is_global:
            return constant(vars(builtins)[name])
        if issubclass(NameError, self.b.catches.handled):
            self.b.fail("NameError", f"name '{name}' is not defined")
        hint = did_you_mean(name, [*self.bindings, *function.__globals__])
        raise self.b.python_error(f"name '{name}' is not defined{hint}", kind="NameError")


def captured_by(types: Iterable[Type]) -> frozenset[Hashable]:
    """The bindings that the closures and iterators inside `types` have copied."""
    bindings: set[Hashable] = set()
    for type in reachable(types):
        match type:
            case Function(Closure() as holder) | Function(Packed(Closure() as holder)):
                bindings.update(holder.captured)
            case Static(Iterator() as iterator):
                bindings.update(iterator.captured)
    return frozenset(bindings)


def inherit_captures(result: Value, sources: Iterable[Value]) -> Value:
    """Note in an iterator what the closures in `sources` captured, which its type hides."""
    if is_iterator(result):
        result.constant.captured |= captured_by(each.type for each in sources)
    return result


def make_function(b: Builder, target: Hashable, captures: Sequence[Value]) -> Value:
    """A closure. Those that nest ever deeper, as when composed in a loop, share one type."""
    if _nesting(target, Tuple(tuple(value.type for value in captures))) >= _DEEPEST_STATIC:
        names = [f"capture_{position}" for position in range(len(captures))]
        record = b.program.own_record((target, len(captures)), Captures, names)
        target, captures = Packed(target), [make_record(b, record, captures)]
    type = Function(target, tuple(value.type for value in captures))
    return b.emit(steps.Make(captures), type, parts=captures)


def _nesting(target: Hashable, type: Type) -> int:
    """How deeply functions with this target lie inside one another in `type`."""
    if isinstance(type, Function) and type.target == Packed(target):
        return _DEEPEST_STATIC
    if isinstance(type, Record | Recursive):
        return 0
    inner = max((_nesting(target, part) for part in type.parts), default=0)
    return inner + (isinstance(type, Function) and type.target == target)


_stale = functools.lru_cache(maxsize=1024)(_Stale)


def _is_shared(type: Type) -> bool:
    return isinstance(type, Buffer) or is_changeable(type)


def _named(value: Value, name: str) -> Value:
    if value.name is None and not value.is_constant:
        value.name = name
    return value
