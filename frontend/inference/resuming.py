"""Iterators that are advanced in several places, as by `next(items)` and then a loop.

Only one whose items can be asked for by position can be resumed. It keeps that position in memory.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ..tree import Label, Value
from . import integers
from .builder import LARGEST_SIZE, Builder, Variable, constant
from .records import new_record, read_field, write_field
from .streams import Consumer, Indexed, Iterator, Pulled


@dataclass
class Cursor:
    position: int


def note_site(b: Builder, iterator: Iterator) -> None:
    """Note where an iterator is made. If a pass found it to be resumed, give it a cursor."""
    if iterator.site is None:
        iterator.site = b.site("iterator")
        if iterator.site in b.program.resumed and isinstance(iterator.stream, Indexed):
            iterator.stream = _resumable(b, iterator.stream)


def _resumable(b: Builder, items: Indexed) -> Pulled:
    cursor = new_record(b, Cursor, {"position": constant(0)})
    cursor.fresh = False  # To advance it is a side effect, so nothing may run it ahead.

    def finish(end: Label) -> None:
        write_field(b, cursor, "position", constant(LARGEST_SIZE))  # Even if its list grows.
        b.jump(end)

    def advance(end: Label) -> Value:
        i = integers.with_bounds(b, read_field(b, cursor, "position"), 0, LARGEST_SIZE)
        items.stop_if_ended(b, i, lambda: finish(end))
        write_field(b, cursor, "position", integers.add(b, i, 1))
        return items.at(i)

    def run(consume: Consumer, carried: Sequence[Variable]) -> None:
        b.scope(lambda end: b.loop(None, lambda _: consume(advance(end)), carried))

    return Pulled(run, advance)
