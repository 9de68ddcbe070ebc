"""Run-time errors, which are the same on every back end."""

import builtins
from enum import StrEnum
from functools import cache

from .messages import TanoakError
from .source import Place


class Fault(StrEnum):
    """The kinds of fault that the compiler itself checks for, by the exception that they raise."""

    ASSERTION = "AssertionError"
    INDEX = "IndexError"
    MEMORY = "MemoryError"
    OVERFLOW = "OverflowError"
    RECURSION = "RecursionError"
    VALUE = "ValueError"
    ZERO_DIVISION = "ZeroDivisionError"


class RunError(TanoakError):
    """A fault at run time. Each is also an instance of Python's own exception for its kind."""

    kind: str = "RuntimeError"
    printed: int = 0
    """How many prints the call had made, which a second attempt must skip."""

    def __reduce__(self) -> tuple[object, ...]:
        return run_error, (self.kind, None, self.diagnostics[0].message), vars(self)


@cache
def _error_class(kind: str) -> type[RunError]:
    base = getattr(builtins, kind, None)
    if not (isinstance(base, type) and issubclass(base, Exception)):
        base = RuntimeError
    try:
        base("")
        return type(kind, (RunError, base), {"kind": kind})
    except TypeError:  # A few built-in exceptions need more than a message, or cannot be mixed in.
        return type(kind, (RunError,), {"kind": kind})


def run_error(kind: str, place: Place, message: str) -> RunError:
    """The error for a fault of `kind`, which names a built-in exception."""
    return _error_class(str(kind))(place, message)
