"""Finds the globals that compiled code and a call back could both use, each with its own copy."""

import types
from collections.abc import Iterator

from ..diagnostics import CompileError
from ..dialects.reachability import explore
from .callbacks import Callback
from .classes import is_library
from .inference.program import Program
from .references import Reference
from .source import codes_in
from .types import Function, Opaque, Record, Static, Type, reachable


def shared_globals(callback: Callback, program: Program) -> list[Reference]:
    """Those of the program's inputs that the user's code among the operands may name."""
    inputs, written = program.inputs, program.written
    roots = (_code_of(each) for each in reachable([callback.operands]))
    functions = filter(_is_users_function, explore(filter(_is_users_code, roots), _named_by))
    named = {reference for function in functions for reference in _globals_of(function)}
    shared = [reference for reference in inputs if reference in named]
    for reference in shared:
        if not written.isdisjoint(reachable([inputs[reference]])):
            raise CompileError(
                callback.caller.position,
                f"{callback.name} runs in CPython, where it would not see what compiled code "
                f"writes to '{reference.name}'; pass that as an argument",
            )
    return shared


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
