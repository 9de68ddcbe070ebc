"""Sends source text along with a pickled function, for a process that cannot import it.

`cloudpickle`, which Dask uses, sends the functions of scripts and notebooks as bare code objects,
with neither text nor a file name. The front end needs the text, so a wrapper carries the files that
they may come from, and the receiver hands those to `frontend.source.receive`.
"""

import sys
from collections.abc import Iterator
from types import FunctionType
from typing import Any

from ..frontend.source import file_of, text_around


def sources_of(function: object) -> dict[str, str]:
    """The texts of `function` and its neighbours by file, unless it can be imported by name."""
    root = next(_functions(function), None)
    if root is None:
        return {}
    is_importable = root.__module__ != "__main__" and root.__module__ in sys.modules
    if is_importable and "<" not in root.__code__.co_qualname:
        return {}
    names = root.__globals__
    neighbours = (each for value in [*names.values()] for each in _functions(value))
    files = {file_of(f.__code__): f for f in (*neighbours, root) if f.__globals__ is names}
    return {file: text_around(files[file]) for file in sorted(files)}


def _functions(value: Any) -> Iterator[FunctionType]:
    """The function that `value` is or wraps, or the methods of the class that it is."""
    for each in vars(value).values() if isinstance(value, type) else [value]:
        for link in ("__func__", "fget", "func"):
            each = getattr(each, link) if hasattr(type(each), link) else each
        while hasattr(type(each), "__tanoak__"):
            each = each.__wrapped__
        if isinstance(each, FunctionType):
            yield each
