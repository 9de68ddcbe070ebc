"""Fingerprints of functions and classes, which tell whether cached code is stale.

A function's or class's digest covers its own definition. What it names is not followed, since the
front end puts a guard on each name that it looks up, and on the code of each function that it
compiles. No digest depends on where a definition stands, nor on its comments and docstring.
"""

import ast
import dataclasses
import enum
import inspect
import pickle
import sys
from collections.abc import Iterator
from copy import copy
from numbers import Number
from operator import attrgetter
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ..backend.cache import digest
from ..diagnostics import Position
from ..frontend.annotations import annotations_of
from ..frontend.classes import classes_in_scope, is_library, parse_annotation
from ..frontend.references import MISSING
from ..frontend.source import Definition, definition_of, file_of, literal_key
from .wrappers import Wrapper

_PACKAGE = __name__.partition(".")[0]
_FIELD_OPTIONS = attrgetter(
    "name", "init", "kw_only", "compare", "repr", "default", "default_factory"
)


def is_own(module: object) -> bool:
    return str(module).partition(".")[0] == _PACKAGE


def is_foreign(definition: object) -> bool:
    """Whether it belongs to Tanoak or a library, whose version is part of every cache key."""
    return is_own(getattr(definition, "__module__", None)) or is_library(definition)


class Fingerprints:
    def __init__(self) -> None:
        self._classes = classes_in_scope()
        self._known: dict[int, tuple[object, str]] = {}
        self.positions: dict[str, list[Position]] = {}
        """Where the parts of each function seen so far now stand, by a digest of its syntax."""

    def of(self, value: object) -> str:
        """The fingerprint of `value`. An object that has none may raise any exception."""
        if id(value) not in self._known:
            self._known[id(value)] = value, digest(self._describe(value))
        return self._known[id(value)][1]

    def _describe(self, value: Any) -> object:
        match value:
            case _ if value is MISSING or value is dataclasses.MISSING:
                return ()
            case ModuleType():
                return "module", value.__name__
            case enum.Enum():
                return self.of(type(value)), value.name
            case Wrapper():
                transform, function, rules, fastmath = value.__tanoak__
                return transform, self.of(function), self.of(rules), fastmath
            case _ if type(value) is tuple:
                return [self.of(item) for item in value]
            case type() | FunctionType() if is_foreign(value):
                return value.__module__, value.__qualname__
            case type():
                return self._class(value)
            case FunctionType():
                return self._function(value)
            case _:
                return pickle.dumps(value)

    def _function(self, function: FunctionType) -> object:
        defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).items())
        return self.of_code(function), self.of(defaults)

    def of_code(self, function: FunctionType) -> str:
        """That of a function's syntax and of what its annotations mean, without its defaults."""
        code, node = function.__code__, definition_of(function)
        nodes = [*_nodes_of(node)] if node else []
        written = (each.annotation for each in nodes if getattr(each, "annotation", None))
        annotations = *annotations_of(function).values(), *map(ast.unparse, written)
        namespace = self._classes.namespace(function)
        hints = [parse_annotation(each, namespace) for each in annotations]
        return digest((self._syntax(function, nodes) if node else _code(code), hints))

    def _syntax(self, function: FunctionType, nodes: list[Any]) -> str:
        code, file = function.__code__, file_of(function.__code__)
        name = function.__globals__.get("__name__"), code.co_qualname
        # A local function that is handed back is known by its place among the constants.
        inner = [at for at, each in enumerate(code.co_consts) if isinstance(each, CodeType)]
        syntax = digest((name, _flags(code), code.co_freevars, inner, [*map(_label, nodes)]))
        placed = (each for each in nodes if hasattr(each, "lineno"))
        starts = [Position(file, each.lineno, each.col_offset + 1) for each in placed]
        starts.append(Position(file, code.co_firstlineno, 1))
        if self.positions.setdefault(syntax, starts) != starts:
            raise LookupError("only their positions tell two functions apart")
        return syntax

    def _member(self, name: str, member: object) -> object:
        """An ordinary method matters only if it is compiled, and then it has a guard of its own."""
        functions = _written(member), _written(getattr(member, "fset", None))
        if isinstance(plain := functions[0], FunctionType) and not functions[1]:
            is_special = name.startswith("__") and name.endswith("__")
            is_guarded = "<" not in plain.__code__.co_qualname and not hasattr(plain, "__wrapped__")
            if is_guarded and not is_special:
                return type(member), plain.__code__.co_qualname, _flags(plain.__code__)
        return self.of(functions)

    def _class(self, cls: type) -> object:
        fields = [
            self.of(_FIELD_OPTIONS(field))
            for field in (dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ())
        ]
        members = [self.of(_contents(m)) for m in cls] if issubclass(cls, enum.Enum) else []
        methods = {name: self._member(name, member) for name, member in vars(cls).items()}
        for added_on_use in ("__slotnames__", "__annotations_cache__", "__annotate_func__"):
            methods.pop(added_on_use, None)
        options = [getattr(cls, name, None) for name in ("__dataclass_params__", "_field_defaults")]
        family = [self.of(base) for base in cls.__bases__], cls.__subclasses__()
        return cls, self._classes.hints(cls), fields, members, methods, options, family


def _contents(member: enum.Enum) -> tuple[object, ...]:
    own = (pair for pair in vars(member).items() if isinstance(pair[1], Number | str))
    return member.value, *own


def _written(member: Any) -> object:
    """The function behind a member of a class, if a user wrote one."""
    for link in ("__func__", "fget", "func"):
        member = getattr(member, link, member)
    if isinstance(member, FunctionType):
        code, file = member.__code__, member.__code__.co_filename
        is_generated = file == "<string>" and code.co_qualname != member.__qualname__
        is_standard = file.startswith(sys.base_prefix + "/lib") and "-packages" not in file
        return None if is_generated or is_standard else member
    return member if isinstance(member, Wrapper) else None


def _code(code: CodeType) -> object:
    constants = [_code(c) if isinstance(c, CodeType) else literal_key(c) for c in code.co_consts]
    return code.co_qualname, code.co_code, code.co_names, code.co_varnames, constants


def _flags(code: CodeType) -> int:
    return code.co_flags & ~getattr(inspect, "CO_HAS_DOCSTRING", 0)


def _nodes_of(definition: Definition) -> Iterator[Any]:
    """Its nodes, breadth first, without its docstring."""
    if isinstance(definition, ast.FunctionDef) and ast.get_docstring(definition, False) is not None:
        definition = copy(definition)
        definition.body = definition.body[1:]
    return ast.walk(definition)


def _label(node: ast.AST) -> object:
    """A node without its children. The labels of `_nodes_of` determine the tree."""
    fields = (value for _, value in ast.iter_fields(node))
    return type(node).__name__, [*map(_childless, fields)]


def _childless(field: object) -> object:
    if isinstance(field, list):
        return [*map(_childless, field)]
    return () if isinstance(field, ast.AST) else field
