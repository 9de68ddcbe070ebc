"""Sends source text along with a pickled function, for a process that cannot import it.

`cloudpickle`, which Dask uses, sends the functions of scripts and notebooks as bare code objects
with no file name. The front end needs their text, so a wrapper carries the files that they may
come from, and the receiver matches code to text before it translates.
"""

import gc
import hashlib
import linecache
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

from ..frontend.source import codes_in, text_around

_NAMELESS = "<dynamic-code>"

_received: dict[str, str] = {}


def sources_of(function: object) -> dict[str, str]:
    """The texts of `function` and its neighbours, unless it can be imported by name."""
    root = next(_functions(function), None)
    if root is None:
        return {}
    is_importable = root.__module__ != "__main__" and root.__module__ in sys.modules
    if is_importable and "<" not in root.__code__.co_qualname:
        return {}
    if root.__code__.co_filename == _NAMELESS:  # It is being passed on.
        attach_sources()
    names = root.__globals__
    neighbours = (each for value in [*names.values()] for each in _functions(value))
    files = {f.__code__.co_filename: f for f in (*neighbours, root) if f.__globals__ is names}
    return {file: text_around(files[file]) for file in sorted(files)}


def receive(sources: dict[str, str]) -> None:
    for file, text in sources.items():
        if "".join(linecache.getlines(file)) != text:
            file = f"{file} (sent as {hashlib.sha256(text.encode()).hexdigest()[:8]})"
            linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
        _received[file] = text


def attach_sources() -> None:
    """Give each nameless function the name of the received file that has its code."""
    if not _received:
        return
    codes: list[CodeType] = []
    for file, text in list(_received.items()):
        with suppress(SyntaxError):
            codes += codes_in(compile(text, file, "exec", dont_inherit=True))
    for function in gc.get_objects():
        if type(function) is FunctionType and function.__code__.co_filename == _NAMELESS:
            code = function.__code__
            alike = [each for each in codes if _identity(each) == _identity(code)]
            if files := {each.co_filename for each in alike if each == code or len(alike) == 1}:
                function.__code__ = _named(code, min(files))


def _functions(value: Any) -> Iterator[FunctionType]:
    """The function that `value` is or wraps, or the methods of the class that it is."""
    for each in vars(value).values() if isinstance(value, type) else [value]:
        for link in ("__func__", "fget", "func"):
            each = getattr(each, link) if hasattr(type(each), link) else each
        while hasattr(type(each), "__tanoak__"):
            each = each.__wrapped__
        if isinstance(each, FunctionType):
            yield each


def _identity(code: CodeType) -> tuple[object, ...]:
    return code.co_qualname, code.co_firstlineno, code.co_varnames[: code.co_argcount]


def _named(code: CodeType, file: str) -> CodeType:
    constants = (_named(c, file) if isinstance(c, CodeType) else c for c in code.co_consts)
    return code.replace(co_filename=file, co_consts=(*constants,))
