"""Names a call back as the user wrote it."""

import ast
import inspect
import operator
from collections.abc import Sequence

from ...frontend.callables import Partial
from ...frontend.callbacks import Method
from ...frontend.inference.builder import Builder
from ...frontend.inference.frames import Closure
from ...frontend.names import name_as_called
from ...frontend.registry import holds_routines
from ...frontend.tree import Value
from ...frontend.types import Function, Opaque, Static, Type
from . import helpers

LEARNING = "a value for which there is no code yet"

_SYNTAX: dict[object, str] = {
    operator.getitem: "a subscript of {}",
    operator.setitem: "an assignment to an item of {}",
    operator.contains: "'in' on {}",
    helpers.Items: "a loop over {}",
    helpers.values_of: LEARNING,
    helpers.keys_of: "'**' on {}",
    helpers.throw: "raising {}",
    helpers.throw_new: "raising {}",
}


def name_of(callee: Value, arguments: Sequence[Value]) -> str:
    function, types = callee.constant, [each.type for each in arguments]
    if phrase := next((text for each, text in _SYNTAX.items() if each is function), None):
        return phrase.format(types[0])
    if isinstance(function, Method):
        is_loop = types[0] == Opaque(helpers.Items)
        return "a step of this loop" if is_loop else f"'{types[0]}.{function.name}'"
    if (function is getattr or function is setattr) and arguments[1].is_constant:
        return f"'{types[0]}.{arguments[1].constant}'"
    if getattr(function, "__module__", None) == "_operator":
        return f"'{function.__name__}' of {' and '.join(map(str, types))}"
    return f"'{_of_type(callee.type)}'"


def name_of_routine(b: Builder, callee: Value) -> str | None:
    """If a routine calls back to a helper of its own, the user's call that it stands for."""
    module = getattr(callee.constant, "__module__", None) or ""
    if not inspect.isfunction(callee.constant) or not module.startswith("tanoak."):
        return None
    if callee.constant is helpers.values_of:
        return None
    for closure, position, written in zip(b.inlined, b.inlined[1:], b.inlined[2:], strict=False):
        is_routine = isinstance(closure, Closure) and holds_routines(closure.function.__module__)
        if is_routine and position == b.position and isinstance(written, ast.Call):
            return f"'{ast.unparse(written.func)}'"
    return None


def _of_type(callee: Type) -> str:
    match callee:
        case Function(Partial(), (function, *_)):
            return _of_type(function)
        case Function(target):
            return str(target)
        case Static(function):
            return qualified_name(function)
    return str(callee)


def qualified_name(function: object) -> str:
    name = name_as_called(function)
    module = (getattr(function, "__module__", None) or "builtins").lstrip("_")
    is_plain = module in ("builtins", "operator", "main__") or module.startswith("tanoak")
    return name if is_plain else f"{module.partition('._')[0]}.{name}"
