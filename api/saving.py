"""Caches specialisations on disk, so that a new process need not run the front end.

A specialisation mentions live objects: classes, functions and modules. Each is saved as its
importable name and a *fingerprint* of all that the front end could have read from it. An entry is
used only if every name still leads to an object with that fingerprint. One that mentions an object
with no such name, such as a local class, is not saved; its code is still cached, by its IR.
A lambda or local function needs no name if it is part of the callable itself.

A position is saved as the parts of a function that start there, so an entry serves wherever the
function has moved to.
"""

import io
import linecache
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import Field
from enum import Enum
from functools import cached_property, lru_cache
from importlib import import_module
from numbers import Number
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, ModuleType
from typing import Any, cast

import numpy as np

from ..backend import cache
from ..boundary.callbacks.sites import Sites
from ..boundary.converter.caller import Caller
from ..boundary.converter.marshallers import Constant, marshallers_within
from ..boundary.guesses import RETRIED
from ..diagnostics import Position, uninterruptible
from ..frontend.callables import Code, split_callable
from ..frontend.callbacks import Method
from ..frontend.markers import guess_at
from ..frontend.named_globals import functions_reached_from, globals_named_by
from ..frontend.references import Guard, Reference
from ..frontend.replacements import load_installed
from .fingerprints import Fingerprints, is_foreign, is_own
from .relocation import place_of_guess
from .specialisation import Request, Specialisation
from .wrappers import Wrapper, named

_NAMED = type | FunctionType | Wrapper

_LINKS = "__func__", "__wrapped__", "fget", "fset", "func"
"""The attributes that lead from what a name stands for to the function that was defined by it."""

_Anchors = list[tuple[str, int]]
"""Indices into `Fingerprints.positions`."""

_MOST_SAVED = 8
"""The most specialisations kept for one function and one list of argument classes."""


class _Unusable(Exception):
    pass


def save(request: Request, specialisation: Specialisation) -> None:
    if cache.directory() is None:
        return
    with suppress(Exception):
        prints = Fingerprints()
        key, stream, caller = _key(request, prints), io.BytesIO(), specialisation.caller
        guards = [(_durable(each.reference), _seen(each, prints)) for each in specialisation.guards]
        parts = caller.plan, caller.library, caller.name, [*map(_durable, specialisation.inputs)]
        rest = specialisation.classes, specialisation.exceptions, specialisation.disproved
        _require_no_state(sites := specialisation.sites)
        # The guards come first, since they name the functions in which the positions lie.
        saved = guards, _globals_named(sites), *parts, *rest, specialisation.observed, sites
        _Pickler(stream, prints, _locals_in(request)).dump(saved)
        entries = dict.fromkeys([stream.getvalue(), *_entries(key)])
        cache.store(key, pickle.dumps(list(entries)[:_MOST_SAVED]))


def restored(request: Request) -> list[Specialisation]:
    """What earlier processes saved for calls like this one, and is still right."""
    load_installed()
    found: list[Specialisation] = []
    prints = Fingerprints()
    with suppress(Exception):
        for entry in _entries(_key(request, prints)):
            with suppress(Exception):
                found.append(_restore(entry, request, prints))
    return found


def _restore(entry: bytes, request: Request, prints: Fingerprints) -> Specialisation:
    unpickler = _Unpickler(io.BytesIO(entry), prints, _locals_in(request))
    saved, globals_named, plan, library, name, *rest = unpickler.load()
    guards = [Guard(reference, reference.read()) for reference, _ in saved]
    if [_seen(guard, prints) for guard in guards] != [fingerprint for _, fingerprint in saved]:
        raise _Unusable
    if _globals_named(rest[-1]) != globals_named:
        raise _Unusable
    restores = request.restores_with(rest[-1])
    return Specialisation(Caller(plan, library, name, restores, RETRIED), guards, *rest)


def _seen(guard: Guard, prints: Fingerprints) -> str:
    """The fingerprint of a guard's value. Code is known by its function, which has its text."""
    return prints.of(guard.reference.owner if isinstance(guard.value, CodeType) else guard.value)


def _globals_named(sites: Sites | None) -> str:
    """All that the front end has read from the bodies of the functions that CPython runs."""
    named = globals_named_by(functions_reached_from(sites.code)) if sites else ()
    return cache.digest(sorted((str(each.owner.get("__name__")), each.name) for each in named))  # pyright: ignore[reportAttributeAccessIssue]


def _require_no_state(sites: Sites | None) -> None:
    """A call back must get the very object that the program names, and not a copy from the disk."""
    for each in marshallers_within(site.operands for site in sites.by_number) if sites else ():
        is_named = isinstance(each.cls, _NAMED | ModuleType | BuiltinFunctionType | np.ufunc)
        is_value = isinstance(each.cls, Method | Number | str | Enum | np.dtype | None)
        if isinstance(each, Constant) and not (is_named or is_value):
            raise _Unusable


def _durable(reference: Reference) -> Reference:
    """A reference that can be pickled. A default's owner has no name, so its value is saved.

    That is right because the fingerprint of its function or class covers it.
    """
    owner, value = reference.owner, reference.read()
    if isinstance(owner, _NAMED | ModuleType) or _is_namespace(owner):
        return reference
    is_default = isinstance(owner, Field) or is_own(type(owner).__module__)
    if not (is_default and isinstance(value, _NAMED | Number | str | Enum | None)):
        raise _Unusable
    return Reference({reference.name: value}, reference.name)


def _is_namespace(owner: Any) -> bool:
    return type(owner) is dict and "__spec__" in owner


def _entries(key: tuple[object, ...]) -> list[bytes]:
    data = cache.fetch(key)
    return pickle.loads(data) if data else []


def _key(request: Request, prints: Fingerprints) -> tuple[object, ...]:
    classes = [(type(value).__module__, type(value).__qualname__) for value in request.values]
    modes = request.keywords, request.restores, request.fastmath, request.is_strict
    parts = [_describe(each, prints) for each in _parts(request.values[-1], set())]
    return "specialisations", parts, classes, modes


def _parts(function: object, seen: set[Code]) -> Iterator[object]:
    """The code that a callable runs, without the data that it captured."""
    match split_callable(function):
        case None:
            yield function if hasattr(function, "__qualname__") else type(function)
        case Code() as code, _ if code in seen:
            yield code
        case target, captures:
            seen.update([target] if isinstance(target, Code) else ())
            yield target if isinstance(target, Code) else repr(target)
            for each in filter(callable, captures):
                yield from _parts(each, seen)


def _describe(part: object, prints: Fingerprints) -> object:
    if isinstance(part, Code):
        return prints.of_code(part.sample), part.defaults, part.keyword_defaults
    return prints.of(part)


def _locals_in(request: Request) -> list[Code]:
    return [each for each in _parts(request.values[-1], set()) if isinstance(each, Code)]


class _Pickler(pickle.Pickler):
    def __init__(self, stream: io.BytesIO, prints: Fingerprints, given: list[Code]) -> None:
        super().__init__(stream)
        self._given = given
        self._prints, self._text_of = prints, lru_cache(_digest_of_file)

    @cached_property
    def _anchors(self) -> dict[Position, _Anchors]:
        found: dict[Position, _Anchors] = {}
        for syntax, positions in self._prints.positions.items():
            for at, position in enumerate(positions):
                found.setdefault(position, []).append((syntax, at))
        return found

    def persistent_id(self, obj: Any) -> tuple[object, ...] | None:
        if type(obj) is Position:
            if obj in self._anchors:
                return "position", self._anchors[obj]
            return "fixed position", *obj, self._text_of(obj.file)
        if type(obj) is str and obj.startswith(guess_at("")):
            if not (place := place_of_guess(obj)):
                raise _Unusable
            return "guess", place
        if type(obj) is Code:
            return "local", self._given.index(obj)
        if obj is CellType:  # Its own name leads nowhere.
            return _name_of(obj, "types", "CellType", "")
        if isinstance(obj, ModuleType):
            return _name_of(obj, obj.__name__, "", "")
        if _is_namespace(obj):
            return _name_of(obj, cast(dict[str, str], obj)["__name__"], "__dict__", "")
        for at, code in enumerate(self._given) if type(obj) is FunctionType else ():
            if obj is code.sample:
                return "local function", at
        if isinstance(obj, _NAMED) and not is_foreign(obj):
            return _name_of(obj, obj.__module__, obj.__qualname__, self._prints.of(obj))
        return None


def _name_of(obj: object, module: str, name: str, fingerprint: str) -> tuple[str, ...]:
    while (found := _find(module, name)) is not obj:
        if not (links := [link for link in _LINKS if getattr(found, link, None)]):
            raise _Unusable
        name += "." + next((link for link in links if getattr(found, link) is obj), links[0])
    return "name", module, name, fingerprint


def _digest_of_file(file: str) -> str:
    linecache.checkcache(file)
    return cache.digest(linecache.getlines(file))


def _find(module: str, name: str) -> object:
    return named(module, name) if name else sys.modules.get(module)


class _Unpickler(cache.Unpickler):
    def __init__(self, stream: io.BytesIO, prints: Fingerprints, given: list[Code]) -> None:
        super().__init__(stream)
        self._given = given
        self._prints, self._text_of = prints, lru_cache(_digest_of_file)

    def persistent_load(self, pid: Any) -> object:
        match pid:
            case "position", anchors:
                # Parts that started together must still do so.
                (position,) = {self._prints.positions[syntax][at] for syntax, at in anchors}
                return position
            case "fixed position", file, line, column, text:
                if self._text_of(file) != text:
                    raise _Unusable
                return Position(file, line, column)
            case "local", at:
                return self._given[at]
            case "local function", at:
                return self._given[at].sample
            case "guess", place:
                return guess_at(str(place))
        _, module, name, fingerprint = pid
        if is_own(module) and module not in sys.modules:  # As for a dict's hash table.
            uninterruptible(import_module)(module)
        found = _find(module, name)
        if found is None or (fingerprint and self._prints.of(found) != fingerprint):
            raise _Unusable
        return found
