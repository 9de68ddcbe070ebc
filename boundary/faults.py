"""Turns a run-time fault of compiled Python into the exception that CPython would raise."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..frontend.markers import HOLE

_HOLE = HOLE % (r"(\w+)", "([^:]*)", "(.*?)")
_UNSHOWN = "\x1a"
"""The substitute character, which `routines.strings.packed` gives for one that has no byte."""


def finished(fault: Any, exceptions: Mapping[str, type[Exception]]) -> Exception:
    """A `RunError` with its message formatted, as the user's exception class if it has one."""
    gaps: list[str] = []
    message = re.sub(_HOLE, lambda hole: _filled(gaps, *hole.groups()), fault.args[0])
    if gaps:
        message += f" [incomplete message: compiled code cannot show {' or '.join(gaps)}]"
    fault.args = (message,)
    fault.diagnostics = tuple(replace(each, message=message) for each in fault.diagnostics)
    if (cls := exceptions.get(fault.kind)) is None:
        return fault
    error = cls.__new__(cls, message)
    error.add_note(str(fault))
    return error


def _filled(gaps: list[str], cls: str, numbers: str, spec: str) -> str:
    """The text for one hole of a message. What it cannot show is added to `gaps`."""
    if cls == "source":
        gaps.append(f"the value of {spec}")
        return f"<{spec}>"
    if cls == "float":
        return format(float(numbers), spec)
    if cls == "number":
        kind, digits = numbers.split()
        return _of_any_class(gaps, kind, digits, spec)
    first, *words = map(int, numbers.split())
    if not words:
        return format(bool(first) if cls == "bool" else first, spec)
    text = b"".join(word.to_bytes(7).lstrip(b"\0") for word in words).decode("latin-1")
    if len(text) < first or _UNSHOWN in text:
        gaps.append("a string's characters past the 28th or outside Latin-1")
    text = text.replace(_UNSHOWN, "?") + "..." * (len(text) < first)
    return format(repr(text) if cls == "repr" else text, spec)


def _of_any_class(gaps: list[str], kind: str, digits: str, spec: str) -> str:
    """Format a tagged number. `kind` is the code point of NumPy's letter for its class."""
    cls = {"b": bool, "f": float}.get(chr(int(kind)), int)
    is_exact = digits.lstrip("-").isdigit()
    number = int(digits) if is_exact else float(digits)
    if cls is int and not is_exact and abs(number) >= 2**53:
        gaps.append("the last digits of an int that may also be a float")
    try:
        return format(cls(number), spec)
    except ValueError:  # The format is for another of its classes.
        return str(cls(number))
