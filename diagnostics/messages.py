"""Errors and warnings that point at the user's line."""

import difflib
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple, Self

from .source import Place, Position, callers_of, position_of

Severity = Literal["error", "warning", "note"]

_COLOURS: dict[Severity, str] = {"error": "1;31", "warning": "1;35", "note": "1;36"}
_MANY_CANDIDATES = 200


class Note(NamedTuple):
    """A remark about a related place."""

    place: Place
    message: str


@dataclass(frozen=True)
class Diagnostic:
    """One message, with its position and notes."""

    severity: Severity
    message: str
    position: Position | None = None
    notes: tuple["Diagnostic", ...] = ()

    @classmethod
    def at(
        cls, place: Place, message: str, *notes: Note, severity: Severity = "error"
    ) -> "Diagnostic":
        inlined = [Note(call, "called from here") for call in callers_of(place)]
        remarks = (cls("note", n.message, position_of(n.place)) for n in (*inlined, *notes))
        return cls(severity, message, position_of(place), tuple(remarks))

    def render(self, colour: bool = False) -> str:
        label = f"{self.severity}:"
        if colour:
            label = f"\x1b[{_COLOURS[self.severity]}m{label}\x1b[0m"
        if self.position is None:
            lines = [f"{label} {self.message}"]
        else:
            lines = [f"{self.position}: {label} {self.message}", *self.position.excerpt()]
        return "\n".join([*lines, *(note.render(colour) for note in self.notes)])


class TanoakError(Exception):
    """A fault in the user's program or request. Tools print it and exit with status 1."""

    diagnostics: tuple[Diagnostic, ...]

    def __init__(self, place: Place, message: str, *notes: Note) -> None:
        super().__init__(message)
        self.diagnostics = (Diagnostic.at(place, message, *notes),)

    @classmethod
    def of(cls, diagnostics: Sequence[Diagnostic]) -> Self:
        """One exception for several messages."""
        error = cls.__new__(cls)
        error.args = (diagnostics[0].message,)
        error.diagnostics = tuple(diagnostics)
        return error

    def __str__(self) -> str:
        return "\n".join(diagnostic.render() for diagnostic in self.diagnostics)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self).of, (self.diagnostics,)


class CompileError(TanoakError):
    """The program is ill-formed, or uses something that Tanoak cannot compile."""


class UsageError(TanoakError, TypeError, ValueError):
    """A wrong entry, `wrt` list or argument. It has a path in place of a position."""

    def __init__(self, message: str) -> None:
        super().__init__(None, message)


class CompileWarning(UserWarning):
    """Something suspect that does not stop compilation."""

    def __init__(self, message: Diagnostic | str) -> None:
        # `pickle` and pytest's workers build a warning again from its text.
        if isinstance(message, str):
            super().__init__(message)
            self.diagnostic = Diagnostic.at(None, message, severity="warning")
        else:
            super().__init__(message.render())
            self.diagnostic = message


def warn(place: Place, message: str, *notes: Note) -> None:
    """Report a located warning through Python's `warnings`."""
    diagnostic = Diagnostic.at(place, message, *notes, severity="warning")
    warnings.warn(CompileWarning(diagnostic), stacklevel=2)


def did_you_mean(name: str, candidates: Iterable[str]) -> str:
    """A clause that suggests the candidate nearest to `name`, or nothing if none is near."""
    candidates = list(candidates)
    if len(candidates) > _MANY_CANDIDATES:
        # Comparing is slow, and a slip seldom changes both ends of a name.
        alike = (each for each in candidates if each[:2] == name[:2] or each[-2:] == name[-2:])
        candidates = list(islice(alike, _MANY_CANDIDATES))
    nearest = difflib.get_close_matches(name, candidates, n=1, cutoff=0.5)
    return f"; did you mean '{nearest[0]}'?" if nearest else ""
