"""The tables in which library functions, methods and attributes are looked up."""

import inspect
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeVar

from .tree import Value

SEE_THE_TABLE = "write it out with what docs/python.md lists"

Handler = Callable[..., Value | None]
_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Builtin:
    handler: Handler
    splits_unions: bool = True
    """Whether it is called once for each member of a union among its arguments."""

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.handler)

    @cached_property
    def check_call(self) -> Callable[[int, tuple[str, ...]], object]:
        """Raises `TypeError` unless it takes that many arguments, and those keywords."""
        bind = self.signature.bind
        return cache(lambda count, names: bind(None, *range(count), **dict.fromkeys(names)))

    @property
    def __name__(self) -> str:
        return getattr(self.handler, "__name__", "builtin").strip("_")


FUNCTIONS: dict[Hashable, object] = {}
"""What to call in place of a library function: a `Builtin`, or Python code to compile."""

METHODS: dict[tuple[type, str], object] = {}
"""Likewise, by the Python class of the receiver."""

ATTRIBUTES: dict[tuple[type, str], object] = {}


def _registering(
    table: dict[Any, object], keys: tuple[Any, ...], wrap: Callable[[Any], object]
) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        table.update(dict.fromkeys(keys, wrap(function)))
        return function

    return register


def builtin(*functions: Hashable, splits_unions: bool = True) -> Callable[[_Function], _Function]:
    """An API function is named by a string, since the API is built on the front end."""
    return _registering(FUNCTIONS, functions, lambda handler: Builtin(handler, splits_unions))


def method(cls: type, *names: str, splits_unions: bool = True) -> Callable[[_Function], _Function]:
    keys = tuple((cls, name) for name in names)
    return _registering(METHODS, keys, lambda handler: Builtin(handler, splits_unions))


def attribute(cls: type, *names: str) -> Callable[[_Function], _Function]:
    return _registering(ATTRIBUTES, tuple((cls, name) for name in names), Builtin)


def replaces(*functions: Hashable) -> Callable[[_Function], _Function]:
    """Compile this Python function wherever one of `functions` is called."""
    return _registering(FUNCTIONS, functions, lambda function: function)


def replaces_method(cls: type, *names: str) -> Callable[[_Function], _Function]:
    return _registering(METHODS, tuple((cls, name) for name in names), lambda function: function)


def holds_routines(module: str | None) -> bool:
    """Whether the module of this name is library code that is compiled and never run."""
    return module is not None and module.startswith("tanoak.library.") and ".routines." in module


def exact(function: _Function) -> _Function:
    """Keep fast math out of a routine that relies on how each operation rounds."""
    function.__dict__["is_exact"] = True
    return function


def shared(function: _Function) -> _Function:
    """Compile a routine once for all calls. It has no user's line, so must not raise."""
    function.__dict__["is_shared"] = True
    return function
