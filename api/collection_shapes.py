"""Shapes of sets, of `collections`, of ranges, and of flags, which are sets of bits."""

from collections import deque
from operator import is_
from typing import Any

from .converter.adapters import Columns
from .converter.shapes import Adapter, Notes


class Bits(Adapter):
    def coerce(self, value: Any, notes: Notes) -> object:
        if not self.admits(value):
            raise self.mismatch(value)
        return value.value

    def restore(self, value: Any, notes: Notes) -> object:
        return self.cls(value)


class Ends(Adapter):
    """A `range` or a `slice`, as its start, stop and step."""

    def coerce(self, value: Any, notes: Notes) -> object:
        if not self.admits(value):
            raise self.mismatch(value)
        return value.start, value.stop, value.step

    def restore(self, value: Any, notes: Notes) -> object:
        return self.cls(*value)


class Collection(Adapter):
    """A `cls`, as a plain dict or list of its contents and then its attributes `names`."""

    def coerce(self, value: Any, notes: Notes) -> object:
        if not self.admits(value):
            raise self.mismatch(value)
        if (note := notes.get(id(value))) is None:
            plain = dict(value) if isinstance(value, dict) else list(value)
            if isinstance(contents := self.children[0].children[0], Columns):
                contents.coerce(plain, notes)  # Its note must be finished first.
            note = _Mirror(value, plain, notes)
        assert isinstance(note, _Mirror)
        return note.plain, *(getattr(value, name) for name in self.names)

    def restore(self, value: Any, notes: Notes) -> object:
        plain, *settings = value
        arguments = (plain, *settings) if self.cls is deque else (*settings, plain)
        note = notes.get((_Mirror, id(plain))) or _Mirror(self.cls(*arguments), plain, notes)
        assert isinstance(note, _Mirror)
        return note.original


class _Mirror:
    def __init__(self, original: Any, plain: Any, notes: Notes) -> None:
        self.original, self.plain, self.before = original, plain, _flat(plain)
        notes[id(original)] = notes[_Mirror, id(plain)] = self

    def finish(self, write_back: bool) -> None:
        after = _flat(self.plain)
        if write_back and not (
            len(after) == len(self.before) and all(map(is_, after, self.before))
        ):
            self.original.clear()
            (self.original.extend if type(self.plain) is list else self.original.update)(self.plain)


def _flat(plain: Any) -> list[object]:
    return [*plain, *plain.values()] if type(plain) is dict else list(plain)
