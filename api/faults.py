"""Finishes a fault of compiled Python: formats its message, and gives it the user's class."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..frontend.markers import HOLE

_HOLE = HOLE % (r"(\w+)", "([^:]*)", "(.*?)")


def finished(fault: Any, exceptions: Mapping[str, type[Exception]]) -> Exception:
    """`fault` is a `RunError`, whose module is too heavy to import on a cache hit."""
    message = re.sub(_HOLE, lambda hole: _filled(*hole.groups()), fault.args[0])
    fault.args = (message,)
    fault.diagnostics = tuple(replace(each, message=message) for each in fault.diagnostics)
    if (cls := exceptions.get(fault.kind)) is None:
        return fault
    error = cls.__new__(cls, message)
    error.add_note(str(fault))
    return error


def _filled(cls: str, numbers: str, spec: str) -> str:
    if cls == "float":
        return format(float(numbers), spec)
    first, *words = map(int, numbers.split())
    if not words:
        return format(bool(first) if cls == "bool" else first, spec)
    text = b"".join(word.to_bytes(7).lstrip(b"\0") for word in words).decode("latin-1")
    text += "..." * (len(text) < first)
    return format(repr(text) if cls == "repr" else text, spec)
