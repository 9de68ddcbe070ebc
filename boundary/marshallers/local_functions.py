"""Turns the closures that compiled code makes into Python functions, and back.

A function gets the code object that CPython made for it, which is a constant of the function that
it is written in. So it runs under CPython, and `jit` knows it again whatever it has captured.
"""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from types import CellType, CodeType, FunctionType
from typing import TYPE_CHECKING, Any

from ...frontend.events import attributes_of
from ...frontend.names import defaults_of
from ...frontend.source import Definition, definition_of, path_to
from ..converter.marshallers import Adapter, Notes

if TYPE_CHECKING:  # A call whose code is cached imports no inference.
    from ...frontend.inference.frames import Closure


@dataclass(frozen=True)
class Nested:
    """A function that is written inside `outer`. Unlike a code object, it can be pickled."""

    outer: Any
    path: tuple[int, ...]
    defaults: tuple[str, ...]
    """The parameters that have defaults, in order."""
    literals: Mapping[str, object]
    """The defaults that are written as constants."""
    attributes: Mapping[str, object]

    @property
    def code(self) -> CodeType:
        code: Any = self.outer.__code__
        for position in self.path:
            code = code.co_consts[position]
        return code

    def make(self, cells: dict[str, CellType], defaults: Mapping[str, object]) -> FunctionType:
        code = self.code
        closure = tuple(cells.setdefault(name, CellType()) for name in code.co_freevars)
        function = FunctionType(code, self.outer.__globals__, closure=closure)
        vars(function).update(self.attributes)
        if self.defaults:
            given = {**self.literals, **defaults}
            positional = code.co_varnames[: code.co_argcount]
            function.__defaults__ = tuple(given.pop(n) for n in positional if n in given) or None
            function.__kwdefaults__ = given or None
        return function

    def defaults_in(self, function: FunctionType) -> dict[str, object]:
        values = *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()
        keywords = [*(function.__kwdefaults__ or ())]
        names = [name for name in self.defaults if name not in keywords] + keywords
        return dict(zip(names, values, strict=True)) if len(names) == len(values) else {}

    def is_code_of(self, function: object) -> bool:
        if not (isinstance(function, FunctionType) and function.__code__ is self.code):
            return False
        defaults = self.defaults_in(function)
        return (
            function.__globals__ is self.outer.__globals__
            and len(defaults) == len(self.defaults)
            and all(repr(defaults.get(n)) == repr(value) for n, value in self.literals.items())
        )


@dataclass(frozen=True)
class Blueprint:
    """How to make a function from its captures: the cells of `variables`, and then `defaults`."""

    function: Nested
    variables: tuple[str, ...]
    defaults: tuple[str, ...]
    siblings: Mapping[str, Nested]
    """The local functions that it may call. They share its cells, and may call each other."""


def blueprint_of(closure: "Closure") -> Blueprint:
    def nested(node: Definition) -> Nested:
        path, written = path_to(node, closure.function.__code__), defaults_of(node)
        assert path is not None
        literals = {name: e.value for name, e in written.items() if isinstance(e, ast.Constant)}
        attributes = attributes_of(node, definition_of(closure.function) or node)
        return Nested(closure.function, path, (*written,), literals, attributes)

    variables = tuple(name for _, name in closure.captured)
    siblings = {each.name: nested(each) for each in closure.siblings}
    return Blueprint(nested(closure.node), variables, closure.defaults, siblings)


class LocalFunction(Adapter):
    """A function with the `Blueprint` `cls`, as the tuple of its captures."""

    is_closure = True

    def admits(self, value: Any) -> bool:
        return self._cells(value) is not None

    def suitability(self, value: Any) -> int:
        return -1  # A variant that was typed from this very function comes first.

    def coerce(self, value: Any, notes: Notes) -> object:
        if (cells := self._cells(value)) is None:
            raise self.mismatch(value)
        plan: Blueprint = self.cls
        defaults = plan.function.defaults_in(value)
        return (*(cells[name] for name in plan.variables), *(defaults[n] for n in plan.defaults))

    def restore(self, value: Any, notes: Notes) -> object:
        plan: Blueprint = self.cls
        own = {name: CellType() for name in plan.siblings}
        cells = (
            _cells_of(plan.function.outer) | dict(zip(plan.variables, value, strict=False)) | own
        )
        defaults = dict(zip(plan.defaults, value[len(plan.variables) :], strict=True))
        function = plan.function.make(cells, defaults)
        for name, sibling in plan.siblings.items():
            is_itself = sibling.path == plan.function.path
            own[name].cell_contents = function if is_itself else sibling.make(cells, {})
        return function

    def _cells(self, function: Any) -> dict[str, CellType] | None:
        """The cells of a function and its siblings, if it is one that `restore` could give."""
        plan: Blueprint = self.cls
        cells: dict[str, CellType] = {}
        pending = [(plan.function, function)]
        for nested, each in pending:
            if not nested.is_code_of(each):
                return None
            for name, cell in _cells_of(each).items():
                if cell == CellType():
                    return None
                if name in plan.siblings and name not in cells:
                    pending.append((plan.siblings[name], cell.cell_contents))
                cells[name] = cell
        outer = _cells_of(plan.function.outer)
        others = cells.keys() - {*plan.variables, *plan.siblings}
        is_whole = cells.keys() >= {*plan.variables}
        return cells if is_whole and all(cells[n] is outer.get(n) for n in others) else None


def _cells_of(function: FunctionType) -> dict[str, CellType]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
