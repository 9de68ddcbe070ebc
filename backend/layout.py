"""The memory layout of objects and call frames. `docs/runtime.md` has the pictures."""

from enum import IntEnum

from ..dialects import core
from ..dialects.rows import element_of, size_of

COUNT = 0
"""The offset of an object's i32 reference count."""
TAG = 4
"""The offset of its i32 tag."""
DESCRIPTOR = 8
"""The offset of the address of its descriptor."""
SLOTS = 16
"""The offset of a record's slots."""
LENGTH = 16
"""The offset of an array's i64 number of elements."""
DATA = 24
"""The offset of the address of an array's elements."""
ARRAY_HEADER = 32

IMMORTAL = 0
"""The count of an object that compiled code never counts, frees or thaws in place."""


class Kind(IntEnum):
    RECORD = 0
    ARRAY = 1
    TAPE = 2


def descriptor_words(layout: core.Layout, kind: Kind) -> tuple[int, ...]:
    """What the runtime needs to free, copy, zero and add objects. It holds no addresses.

    The words are the kind, the element's size, the distance in words to the twin's descriptor, the
    positions at which four lists end, and the distance to the descriptor of the twin in lanes. The
    lists follow, from word 8:

        pointers  the offset of each ref and tape
        links     the offset of each differentiable ref
        shapes    the offset of each `shape` slot
        floats    the offset and size of each differentiable float, or of its lanes
    """
    element = element_of(layout)
    pointers, links, shapes, floats = lists = [], [], [], []
    for slot, offset in zip(layout.data, element.offsets, strict=True):
        if core.is_pointer(slot.type):
            pointers.append(offset)
        if slot.role == core.Role.CONSTANT:
            continue
        if slot.role == core.Role.SHAPE:
            shapes.append(offset)
        elif slot.type == core.ref:
            links.append(offset)
        elif core.is_float(core.lane_type(slot.type)):
            floats += offset, size_of(slot.type)
    words = [int(kind), element.size, 0, 0, 0, 0, 0, 0]
    for position, entries in enumerate(lists, start=3):
        words += entries
        words[position] = len(words)
    if layout.twin != layout:
        words[2] = len(words)
        words += descriptor_words(layout.twin, kind)
        words[7] = words[2] + words[words[2] + 7]
    elif layout.in_lanes != layout:
        words[7] = len(words)
        words += descriptor_words(layout.in_lanes, kind)
    return tuple(words)
