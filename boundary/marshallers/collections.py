"""Marshallers of deques, of ranges, and of flags, which are sets of bits."""

from collections import deque
from typing import Any

from ...frontend.references import are_identical
from ...library.python.routines.deques import Span
from ..converter.marshallers import Adapter, Notes


class Bits(Adapter):
    """An `enum.Flag`, as its integer value."""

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


class Ring(Adapter):
    """A deque, as the fields of `routines.deques.Deque`."""

    def coerce(self, value: Any, notes: Notes) -> object:
        if not self.admits(value):
            raise self.mismatch(value)
        note = notes.get(id(value)) or _Queue(value, [*value], Span(0, len(value)), notes)
        assert isinstance(note, _Queue)
        note.is_written |= self.writes
        return note.ring, note.span, value.maxlen

    def restore(self, value: Any, notes: Notes) -> object:
        ring, span, maxlen = value
        if (note := notes.get(id(ring))) is None:
            note = _Queue(deque(maxlen=maxlen), ring, span, notes)
            note.is_empty = True  # If it lies on a cycle, its ring is not yet finished.
        assert isinstance(note, _Queue)
        return note.original


class _Queue:
    def __init__(self, original: deque[Any], ring: list[Any], span: Span, notes: Notes) -> None:
        self.original, self.ring, self.span, self.is_written = original, ring, span, False
        self.is_empty = False
        notes[id(original)] = notes[id(ring)] = self

    def finish(self, write_back: bool) -> None:
        if self.is_empty:
            self.is_empty = False
            self.original.extend(_items(self.ring, self.span))
        if write_back and self.is_written:
            self.is_written = False  # It is among the notes twice.
            if not are_identical(items := _items(self.ring, self.span), self.original):
                self.original.clear()
                self.original.extend(items)


def _items(ring: list[Any], span: Span) -> list[Any]:
    end = span.start + span.size
    return ring[span.start : end] + ring[: max(end - len(ring), 0)]
