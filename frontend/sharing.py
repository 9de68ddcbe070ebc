"""Finds the globals that compiled code and a call back could both use, each with its own copy."""

import gc
import types
from collections.abc import Iterator
from itertools import islice
from logging import Logger

from ..dialects.reachability import explore
from .callbacks import Callback
from .classes import is_equal_by_identity
from .inference.program import Program
from .named_globals import functions_reached_from, globals_named_by, is_users_code
from .outside_writes import written_dtypes
from .references import MISSING, Reference
from .tree import Instance
from .types import Array, Function, Opaque, Record, Static, Type, reachable

_MOST_SEARCHED = 100_000


def code_given_to(callback: Callback) -> list[object]:
    """The user's functions and classes among its operands."""
    return [*filter(is_users_code, map(_code_of, reachable([callback.operands])))]


def shared_globals(callback: Callback, program: Program, entry: Instance) -> list[Reference]:
    """The globals that the program reads, and that the user's code among the operands may name."""
    parts = [*reachable([callback.operands])]
    functions = functions_reached_from(code_given_to(callback))
    named = globals_named_by(functions)
    _require_no_identity(callback, parts, named)
    shared = [reference for reference in program.inputs if reference in named]
    rebound = [each for each in program.rebound if _may_read(functions, named, each)]
    for reference in (*rebound, *shared):
        if rebound or _may_be_written(program.inputs[reference], program, entry):
            raise callback.subject.error(
                "runs in CPython, where it would not see what compiled code "
                f"writes to '{reference.name}'; pass that as an argument",
            )
    settings = (each for each, value in program.guards.items() if not _is_code(value))
    return [*shared, *(each for each in settings if each in named and each.read() is not MISSING)]


def _may_be_written(type: Type, program: Program, entry: Instance) -> bool:
    """Many arrays have one type, so those that the program makes are told apart."""
    parts = program.written.intersection(reachable([type]))
    dtypes = written_dtypes(entry) if parts else ()
    return any(not isinstance(each, Array) or each.dtype in dtypes for each in parts)


def _may_read(
    functions: list[types.FunctionType], named: set[Reference], variable: Reference
) -> bool:
    """Whether they may read a global, a cell, or an attribute of a class or function."""
    if isinstance(variable.owner, types.CellType):
        return any(cell is variable.owner for f in functions for cell in f.__closure__ or ())
    if isinstance(variable.owner, dict):
        return variable in named
    return any(each.name == variable.name for each in named)


def _require_no_identity(callback: Callback, parts: list[Type], named: set[Reference]) -> None:
    """A copy of an instance that equals only itself would not be found where the original is."""
    classes = {t.cls for t in parts if isinstance(t, Record) and is_equal_by_identity(t)}
    if not (classes and callback.may_write):
        return
    given = (each for each in callback.operands.items if isinstance(each, Opaque))
    held = [*(each.read() for each in named), *(t.sample for t in parts if isinstance(t, Opaque))]
    reached = islice(explore(map(_Identity, held), _Identity.contents), _MOST_SEARCHED)
    is_container_given = any(hasattr(each.cls, "__contains__") for each in given)
    if is_container_given or any(type(each.value) in classes for each in reached):
        name = min(cls.__name__ for cls in classes)
        raise callback.subject.error(
            f"runs in CPython on a copy of each {name}, which would not pass for the original "
            "there; give it a name or an index"
        )


class _Identity:
    """An object, as a key that equals only its own."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and self.value is other.value

    def contents(self) -> Iterator["_Identity"]:
        is_code = _is_code(self.value) or isinstance(self.value, Logger)
        return map(_Identity, () if is_code else gc.get_referents(self.value))


def _is_code(value: object) -> bool:
    return callable(value) or isinstance(value, types.ModuleType)


def _code_of(type: Type) -> object:
    match type:
        case Static(value):
            return value if callable(value) and not isinstance(value, types.ModuleType) else None
        case Function(target):
            return getattr(target, "sample", None) or getattr(target, "function", None)
        case Record() | Opaque():
            return type.cls
    return None
