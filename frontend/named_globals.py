"""Finds the globals that the user's functions and classes may name when CPython runs them."""

import types
from collections.abc import Iterable, Iterator

from ..dialects.reachability import explore
from .classes import is_library
from .references import Reference
from .registry import holds_routines
from .source import codes_in


def functions_reached_from(code: Iterable[object]) -> list[types.FunctionType]:
    return [each for each in explore(code, _named_by) if isinstance(each, types.FunctionType)]


def globals_named_by(functions: Iterable[types.FunctionType]) -> set[Reference]:
    return {each for function in functions for each in _globals_of(function)}


def is_users_code(value: object) -> bool:
    if not isinstance(value, types.FunctionType | type):
        return False
    return not (is_library(value) or holds_routines(value.__module__))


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
    return [*filter(is_users_code, unwrapped)]
