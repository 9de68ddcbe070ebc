"""Call backs: the calls that compiled code leaves to CPython.

Compiled code needs the type of a result, which only a run can tell for sure. So each call back is
compiled for a list of *outcomes*, guessed or seen earlier. Any other outcome ends the call, which
is compiled again and repeated. `boundary/callbacks` then replays what CPython has already done.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..diagnostics import CompileError, Diagnostic, Note, Position
from .types import Tuple, Type


class Outcome(NamedTuple):
    """One way in which a call back ends."""

    result: Type
    is_raised: bool = False
    """Whether the result is an exception, which an enclosing `except` clause catches."""
    written: tuple[tuple[int, Type], ...] = ()
    """The position and new contents of each array or list among the operands that it changed."""


Observations = frozenset[tuple[tuple[Hashable, ...], Outcome]]
"""The outcomes that runs have shown, each with the key of its call back."""

SAMPLE = "sample"
"""With a position, the key of an object that a call back gave there, and that guesses may study."""


class Caller(NamedTuple):
    """The user's code that makes a call back, as tracebacks, warnings and logs show it."""

    position: Position
    module: str
    function: str


class Subject(NamedTuple):
    """What messages say of a call back."""

    name: str
    """The callee, as the user would say it."""
    position: Position
    cause: Diagnostic | None
    """Why it does not compile, if the library does know the callee."""

    def error(self, predicate: str) -> CompileError:
        cause = self.cause
        notes = [Note(cause.position, f"it does not compile: {cause.message}")] if cause else []
        return CompileError(self.position, f"{self.name} {predicate}", *notes)


@dataclass(eq=False, kw_only=True)
class Callback:
    key: tuple[Hashable, ...]
    """What it is known by, from one compilation to the next. The first item is a position."""
    caller: Caller
    subject: Subject
    operands: Tuple
    """The callee, the positional arguments, and then those named by `keywords`."""
    keywords: tuple[str, ...]
    outcomes: tuple[Outcome, ...]
    catches: tuple[type, ...]
    is_discarded: bool
    """Whether any result will do, since it is not used."""
    is_certain: bool
    """Whether no other outcome is possible, so that the call need not be ready to start again."""
    may_write: bool
    """Whether the callee may change its operands, which are copies."""
    is_harmless: bool
    """Whether no one could tell that it was made once more."""
    refusal: str
    """The message for a program that needs its derivative."""


@dataclass(frozen=True)
class Method:
    """Calls the method of this name on its first argument."""

    name: str

    def __call__(self, receiver: object, /, *arguments: Any, **keywords: Any) -> Any:
        return getattr(receiver, self.name)(*arguments, **keywords)

    @property
    def __name__(self) -> str:
        return self.name


class Known(NamedTuple):
    """A result that is compiled in, so that each value is an outcome of its own."""

    value: Hashable
