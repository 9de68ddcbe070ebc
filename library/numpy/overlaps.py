"""Assigns one vector to another of a different stride, in NumPy's order.

NumPy copies a source that overlaps its target, unless both are vectors that run the same way. It
then moves the elements in place, and so may read one that it has just written.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from ...frontend import steps
from ...frontend.inference import integers
from ...frontend.inference.builder import Builder
from ...frontend.tree import Value
from ...frontend.types import Array
from . import shapes


@cache
def _reads_what_it_wrote() -> bool:
    """Whether the installed NumPy moves overlapping vectors in place."""
    grid = np.arange(9).reshape(3, 3)
    grid[:, 2] = grid[1]
    return bool(grid[2, 2] != 5)


def is_moved_in_place(target: Value, source: Value) -> bool:
    """Whether the order of the moves could matter."""
    ours, theirs = target.type, source.type
    if not (isinstance(ours, Array) and isinstance(theirs, Array)):
        return False
    are_vectors = ours.rank == theirs.rank == 1 and ours.dtype == theirs.dtype
    may_differ = are_vectors and not (ours.contiguous and theirs.contiguous)
    return may_differ and shapes.may_overlap(target, source) and _reads_what_it_wrote()


def move(b: Builder, target: Value, source: Value, by_copy: Callable[[], None]) -> None:
    into, out_of = (shapes.layout_in_allocation(b, each) for each in (target, source))
    count, last = into.sizes[0], integers.subtract(b, into.sizes[0], 1)
    falls = integers.compare(b, "<", into.strides[0], 0)

    def rising(layout: shapes.Layout) -> tuple[Value, Value]:
        """A vector's start and stride, in the direction in which the target's addresses rise."""
        offset, (stride,) = layout.offset, layout.strides
        end = integers.add(b, offset, integers.multiply(b, last, stride))
        opposite = integers.subtract(b, 0, stride)
        return integers.select(b, falls, end, offset), integers.select(b, falls, opposite, stride)

    (start, step), (source_start, source_step) = rising(into), rising(out_of)
    source_end = integers.add(b, source_start, integers.multiply(b, count, source_step))
    starts_inside = integers.both(
        b,
        integers.compare(b, "<", source_start, start),
        integers.compare(b, "<", start, source_end),
    )
    is_backward = integers.compare(b, "!=", starts_inside, falls)

    def move_one(turn: Value) -> None:
        index = integers.select(b, is_backward, integers.subtract(b, last, turn), turn)
        b.perform(steps.ArrayStore(target, shapes.load(b, source, [index]), [index]))

    is_in_place = integers.both(
        b,
        integers.compare(b, "==", count, out_of.sizes[0]),
        integers.compare(b, ">", integers.minimum(b, step, source_step), 0),
    )
    b.choose(is_in_place, lambda: b.loop(count, move_one), by_copy)
