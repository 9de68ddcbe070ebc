"""Finds the globals that compiled code and a call back could both use, each with its own copy."""

import enum
import types
from collections.abc import Iterator
from logging import Logger
from numbers import Number
from typing import Any

import numpy as np

from ..diagnostics import CompileError
from ..dialects.reachability import explore
from .callbacks import Callback
from .classes import is_equal_by_identity, is_library
from .inference.program import Program
from .outside_writes import written_dtypes
from .references import MISSING, Reference
from .source import codes_in
from .tree import Instance
from .types import Array, Function, Opaque, Record, Static, Type, reachable

_HOLDS_NO_INSTANCE = (
    types.ModuleType | Number | str | bytes | enum.Enum | np.ndarray | Logger | None
)


def shared_globals(callback: Callback, program: Program, entry: Instance) -> list[Reference]:
    """The globals that the program reads, and that the user's code among the operands may name."""
    parts = [*reachable([callback.operands])]
    code = explore(filter(_is_users_code, map(_code_of, parts)), _named_by)
    functions: list[Any] = [*filter(_is_users_function, code)]
    named = {each for function in functions for each in _globals_of(function)}
    _require_no_identity(callback, parts, named)
    shared = [reference for reference in program.inputs if reference in named]
    rebound = [each for each in program.rebound if _may_read(functions, named, each)]
    for reference in (*rebound, *shared):
        if rebound or _may_be_written(program.inputs[reference], program, entry):
            raise CompileError(
                callback.caller.position,
                f"{callback.name} runs in CPython, where it would not see what compiled code "
                f"writes to '{reference.name}'; pass that as an argument",
            )
    settings = (each for each, value in program.guards.items() if not callable(value))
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
    instance = next(filter(is_equal_by_identity, parts), None)
    held = (each.read() for each in named)
    holders = [
        v for v in held if not (v is MISSING or callable(v) or isinstance(v, _HOLDS_NO_INSTANCE))
    ]
    may_meet = holders or any(isinstance(each, Opaque) for each in parts)
    if instance is not None and callback.may_write and may_meet:
        raise CompileError(
            callback.caller.position,
            f"{callback.name} runs in CPython on a copy of each {instance}, which would not pass "
            "for the original there; give it a name or an index",
        )


def _code_of(type: Type) -> object:
    match type:
        case Static(value):
            return value if callable(value) and not isinstance(value, types.ModuleType) else None
        case Function(target):
            return getattr(target, "sample", None) or getattr(target, "function", None)
        case Record() | Opaque():
            return type.cls
    return None


def _is_users_code(value: object) -> bool:
    return isinstance(value, types.FunctionType | type) and not is_library(value)


def _is_users_function(value: object) -> bool:
    return isinstance(value, types.FunctionType)


def _globals_of(function: types.FunctionType) -> Iterator[Reference]:
    for code in codes_in(function.__code__):
        yield from (Reference(function.__globals__, name) for name in code.co_names)


def _named_by(definition: object) -> list[object]:
    if isinstance(definition, types.FunctionType):
        found = (reference.read() for reference in _globals_of(definition))
    else:
        assert isinstance(definition, type)
        found = (member for base in definition.__mro__ for member in vars(base).values())
    unwrapped = (getattr(each, "__wrapped__", each) if callable(each) else each for each in found)
    return [*filter(_is_users_code, unwrapped)]
