"""Caches specialisations on disk, so that a new process need not run the front end.

A specialisation mentions live objects: classes, functions and modules. Each is saved as its
importable name and a *fingerprint* of all that the front end could have read from it. An entry is
used only if every name still leads to an object with that fingerprint. One that mentions an object
with no such name, such as a local class, is not saved; its code is still cached, by its IR.
"""

import io
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import Field
from enum import Enum
from numbers import Number
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import numpy as np

from ..backend import cache
from ..boundary.callbacks.sites import Sites
from ..boundary.converter.caller import Caller
from ..boundary.converter.marshallers import Constant, marshallers_within
from ..boundary.guesses import RETRIED
from ..frontend.callables import Code, split_callable
from ..frontend.callbacks import Method
from ..frontend.references import Guard, Reference
from ..frontend.replacements import load_installed
from .fingerprints import Fingerprints, is_foreign, is_own
from .specialisation import Request, Specialisation
from .wrappers import Wrapper, named

_NAMED = type | FunctionType | Wrapper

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
        guards = [(_durable(place), prints.of(value)) for place, value in specialisation.guards]
        parts = caller.plan, caller.library, caller.name, [*map(_durable, specialisation.inputs)]
        rest = specialisation.classes, specialisation.exceptions, specialisation.disproved
        _require_no_state(sites := specialisation.sites)
        _Pickler(stream, prints).dump((guards, *parts, *rest, specialisation.observed, sites))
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
    saved, plan, library, name, *rest = _Unpickler(io.BytesIO(entry), prints).load()
    guards = [Guard(reference, reference.read()) for reference, _ in saved]
    if [prints.of(guard.value) for guard in guards] != [fingerprint for _, fingerprint in saved]:
        raise _Unusable
    restores = request.restores_with(rest[-1])
    return Specialisation(Caller(plan, library, name, restores, RETRIED), guards, *rest)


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
    return "specialisations", list(_codes(request.values[-1], prints)), classes, modes


def _codes(function: object, prints: Fingerprints) -> Iterator[str]:
    """The fingerprints of the code that a callable runs, without the data that it captured."""
    match split_callable(function):
        case None:
            yield prints.of(function if hasattr(function, "__qualname__") else type(function))
        case Code(), _:
            raise _Unusable
        case target, captures:
            yield repr(target)
            for each in filter(callable, captures):
                yield from _codes(each, prints)


class _Pickler(pickle.Pickler):
    def __init__(self, stream: io.BytesIO, prints: Fingerprints) -> None:
        super().__init__(stream)
        self._prints = prints

    def persistent_id(self, obj: Any) -> tuple[str, str, str] | None:
        if isinstance(obj, ModuleType):
            return _name_of(obj, obj.__name__, "", "")
        if _is_namespace(obj):
            return _name_of(obj, obj["__name__"], "__dict__", "")
        if isinstance(obj, _NAMED) and not is_foreign(obj):
            return _name_of(obj, obj.__module__, obj.__qualname__, self._prints.of(obj))
        return None


def _name_of(obj: object, module: str, name: str, fingerprint: str) -> tuple[str, str, str]:
    while (found := _find(module, name)) is not obj:
        if not hasattr(found, "__wrapped__"):
            raise _Unusable
        name += ".__wrapped__"
    return module, name, fingerprint


def _find(module: str, name: str) -> object:
    return named(module, name) if name else sys.modules.get(module)


class _Unpickler(cache.Unpickler):
    def __init__(self, stream: io.BytesIO, prints: Fingerprints) -> None:
        super().__init__(stream)
        self._prints = prints

    def persistent_load(self, pid: Any) -> object:
        module, name, fingerprint = pid
        found = _find(module, name)
        if found is None or (fingerprint and self._prints.of(found) != fingerprint):
            raise _Unusable
        return found
