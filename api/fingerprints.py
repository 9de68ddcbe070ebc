"""Fingerprints of functions and classes, which tell whether cached code is stale.

A function's or class's digest covers its own definition. What it names is not followed, since the
front end puts a guard on each name that it looks up.
"""

import dataclasses
import enum
import pickle
import sys
from numbers import Number
from operator import attrgetter
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ..backend.cache import digest
from ..frontend.annotations import annotations_of
from ..frontend.classes import Classes, is_library, parse_annotation
from ..frontend.references import MISSING
from ..frontend.source import file_of, literal_key, text_around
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
        self._classes = Classes({})
        self._known: dict[int, tuple[object, str]] = {}
        self._sources: dict[str, str] = {}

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
            case CodeType():
                return _code(value)
            case type():
                return self._class(value)
            case FunctionType():
                return self._function(value)
            case _:
                return pickle.dumps(value)

    def _function(self, function: FunctionType) -> object:
        code, namespace = function.__code__, self._classes.namespace(function)
        if (file := file_of(code)) not in self._sources:
            self._sources[file] = digest(text_around(function))
        hints = [parse_annotation(each, namespace) for each in annotations_of(function).values()]
        defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).items())
        return self._sources[file], _code(code), hints, self.of(defaults)

    def _class(self, cls: type) -> object:
        fields = [
            self.of(_FIELD_OPTIONS(field))
            for field in (dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ())
        ]
        members = [self.of(_contents(m)) for m in cls] if issubclass(cls, enum.Enum) else []
        methods = {name: self.of(_written(member)) for name, member in vars(cls).items()}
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
    place = file_of(code), code.co_qualname, code.co_firstlineno
    return place, code.co_code, code.co_names, code.co_varnames, constants
