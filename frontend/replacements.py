"""The Python functions that users and their packages have given in place of others."""

import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ..diagnostics import UsageError
from .references import Guard, Reference

_GROUP = "tanoak.replacements"

_by_identity: dict[int, tuple[object, object]] = {}
"""Each replaced function, which this keeps alive, with its replacement."""

registered: tuple[tuple[str, object], ...] = ()
"""The same by name. All compiled code is guarded by this, in memory and on the disk."""


def register(function: object, replacement: object) -> None:
    global registered
    if not callable(function):
        raise UsageError(f"'replaces' takes the functions to replace, found {function!r}")
    _by_identity[id(function)] = function, replacement
    registered = tuple((_name_of(old), new) for old, new in _by_identity.values())


def _name_of(function: object) -> str:
    name = getattr(function, "__qualname__", None) or getattr(function, "__name__", None)
    return f"{getattr(function, '__module__', '')}.{name or repr(function)}"


def replacement_for(function: object) -> Any:
    return _by_identity.get(id(function), (None, None))[1]


def replacements_guard() -> Guard:
    return Guard(Reference(sys.modules[__name__], "registered"), registered)


def load_installed() -> None:
    """Load each entry point that is named after a module which has been imported."""
    for entry in (entry for entry in _entry_points() if entry.name in sys.modules):
        try:
            entry.load()
        except Exception as error:
            raise UsageError(f"cannot load the replacements in '{entry.value}': {error}") from error


@cache
def _entry_points() -> list[Any]:
    """`importlib.metadata` is slow to import, so its files are searched first."""
    folders = map(Path, sys.path)
    for file in (file for folder in folders for file in folder.glob("*-info/entry_points.txt")):
        with suppress(OSError):
            if _GROUP.encode() in file.read_bytes():
                from importlib.metadata import entry_points

                return list(entry_points(group=_GROUP))
    return []
