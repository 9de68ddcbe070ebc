"""Source locations, and the excerpts that messages quote.

xDSL is imported only once one of its objects is at hand, since code from the disk cache raises
errors too, and runs without it.
"""

import linecache
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, cast

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ArrayAttr, FileLineColLoc
    from xdsl.ir import Attribute, Operation

_sources: dict[str, list[str]] = {}


class Position(NamedTuple):
    """A line and column, both counted from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"

    def excerpt(self) -> list[str]:
        """The source line and a caret under the column; empty if the text is gone."""
        lines = _sources.get(self.file) or linecache.getlines(self.file)
        if not 1 <= self.line <= len(lines):
            return []
        text = lines[self.line - 1].rstrip("\r\n")
        margin = "".join(c if c == "\t" else " " for c in text[: self.column - 1])
        return [text, margin + "^"]


Place: TypeAlias = "Operation | Attribute | Position | None"
"""Anything that a message can point at. An attribute must be a location."""


def remember_source(name: str, text: str) -> None:
    """Keep the text of `name`, so that messages can quote standard input or a deleted file."""
    _sources[name] = text.split("\n")


@lru_cache(4096)
def file_location(file: str, line: int, column: int) -> "FileLineColLoc":
    from xdsl.dialects.builtin import FileLineColLoc, IntAttr, StringAttr

    return FileLineColLoc(StringAttr(file), IntAttr(line), IntAttr(column))


def position_of(place: Place) -> Position | None:
    """Where `place` is. An op with no location stands where its parent does."""
    if place is None or isinstance(place, Position):
        return place
    from xdsl.dialects.builtin import CallSiteLoc, FileLineColLoc, FusedLoc, NameLoc
    from xdsl.ir import Operation

    match place:
        case Operation():
            return position_of(place.location) or position_of(place.parent_op())
        case FileLineColLoc():
            return Position(place.filename.data, place.line.data, place.column.data)
        case CallSiteLoc():
            return position_of(place.callee) or position_of(place.caller)
        case NameLoc():
            return position_of(place.location)
        case FusedLoc():
            parts = cast("ArrayAttr[Attribute]", place.locations)
            return next(filter(None, map(position_of, parts)), None)
        case _:
            return None


def callers_of(place: Place) -> list[Position]:
    """The calls that `place` was inlined through, innermost first.

    Generated functions call each other from one position, so each is given only once.
    """
    if place is None or isinstance(place, Position):
        return []
    own = position_of(place)
    return [call for call in dict.fromkeys(_calls_of(place)) if call != own]


def _calls_of(place: "Operation | Attribute") -> list[Position]:
    from xdsl.dialects.builtin import CallSiteLoc
    from xdsl.ir import Operation

    match place:
        case Operation():
            return _calls_of(place.location)
        case CallSiteLoc():
            call = position_of(place.caller)
            return [*_calls_of(place.callee), *([call] if call else []), *_calls_of(place.caller)]
        case _:
            return []
