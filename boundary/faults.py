"""Turns a run-time fault of compiled Python into the exception that CPython would raise."""

from collections.abc import Mapping
from dataclasses import replace

from ..diagnostics import RunError
from ..frontend.holes import with_holes_filled


def finished(fault: RunError, exceptions: Mapping[str, type[Exception]]) -> Exception:
    """A `RunError` with its message formatted, as the user's exception class if it has one."""
    message = with_holes_filled(fault.args[0])
    fault.args = (message,)
    fault.diagnostics = tuple(replace(each, message=message) for each in fault.diagnostics)
    if (cls := exceptions.get(fault.kind)) is None:
        return fault
    error = cls.__new__(cls, message)
    error.add_note(str(fault))
    return error
