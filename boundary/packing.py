"""Packed values: snapshots that are marshalled once for each function that takes them."""

import ctypes
import reprlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from .converter.caller import hold
from .converter.marshallers import Cycle, Marshaller, Mismatch, Notes, SelfMarshalling
from .trees.snapshots import is_unchanged, snapshot

_Held = tuple[list[tuple[int, bytes]], object, object]
"""The offset and bytes of each run of leaves, the owner of what they point to, and the outcome."""


class Packed(SelfMarshalling):
    """What `tanoak.pack` returns."""

    __slots__ = ("__tanoak_packed__", "_held", "_is_written", "original")

    def __init__(self, value: object) -> None:
        self.__tanoak_packed__, self.original = snapshot(value), value
        self._held: dict[Marshaller, _Held | Mismatch | Cycle] = {}
        """A refusal is kept too, since each call tries a function's specialisations in turn."""
        self._is_written = False
        """Whether a call may have written it. From then on each call converts it again."""

    def __repr__(self) -> str:
        return f"pack({reprlib.repr(self.__tanoak_packed__)})"

    def __reduce__(self) -> tuple[object, ...]:
        return Packed, (self.__tanoak_packed__,)

    def marshal(self, marshaller: Marshaller, notes: Notes, base: int) -> object:
        if marshaller.writes:
            notes[self] = self
        if marshaller.has_identity:
            return marshaller.unwrap(self._with_identity(notes, marshaller.writes), notes)
        if marshaller.writes or self._is_written or not marshaller.spans:
            return marshaller.unwrap(self.__tanoak_packed__, notes)
        held = self._held.get(marshaller) or self._held.setdefault(
            marshaller, self._hold(marshaller)
        )
        if isinstance(held, Exception):
            raise type(held)(*held.args)
        runs, _, outcome = held
        for offset, data in runs:
            ctypes.memmove(base + offset, data, len(data))
        return outcome

    def finish(self, write_back: bool) -> None:
        """Forget the converted leaves, at the end of a call that may have written the snapshot."""
        if write_back:
            self._is_written = True
            self._held.clear()

    def _with_identity(self, notes: Notes, is_written: bool) -> object:
        """The objects that were packed, for as long as they are equal to the snapshot."""
        if not is_unchanged(self.original, self.__tanoak_packed__):
            return self.__tanoak_packed__
        if is_written:
            notes[_Retake, self] = _Retake(self)
        return self.original

    def _hold(self, marshaller: Marshaller) -> _Held | Mismatch | Cycle:
        size = max(map(sum, marshaller.spans))
        try:
            row, kept, outcome = hold(marshaller, self.__tanoak_packed__, size)
        except (Mismatch, Cycle) as refusal:
            return refusal.with_traceback(None)
        return (
            [(start, row.raw[start:end]) for start, end in _joined(marshaller.spans)],
            kept,
            outcome,
        )


class _Retake(NamedTuple):
    """Brings a snapshot up to date with what a call wrote to the original."""

    packed: Packed

    def finish(self, write_back: bool) -> None:
        if not is_unchanged(self.packed.original, self.packed.__tanoak_packed__):
            self.packed.__tanoak_packed__ = snapshot(self.packed.original)


def unpacked(value: Any) -> Any:
    return value.__tanoak_packed__ if type(value) is Packed else value


def _joined(spans: tuple[tuple[int, int], ...]) -> Iterator[tuple[int, int]]:
    """The start and end of each run of adjacent leaves."""
    starts = {offset for offset, _ in spans}
    ends = {offset + size for offset, size in spans}
    return zip(sorted(starts - ends), sorted(ends - starts), strict=True)
