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

    The words are the kind, the element's size, the distance in words to the twin's descriptor, and
    the positions at which four lists end. The lists follow, from word 7:

        pointers  the offset of each ref and tape
        links     the offset of each differentiable ref, and its offset in the twin
        shapes    the same for each `shape` slot
        floats    the offset and size of each differentiable float
    """
    element, twin = element_of(layout), element_of(layout.twin)
    twin_offsets = iter(twin.offsets)
    pointers, links, shapes, floats = lists = [], [], [], []
    for slot, offset in zip(layout.data, element.offsets, strict=True):
        if core.is_pointer(slot.type):
            pointers.append(offset)
        if slot.role == core.Role.CONSTANT:
            continue
        twin_offset = next(twin_offsets)
        if slot.role == core.Role.SHAPE:
            shapes += offset, twin_offset
        elif slot.type == core.ref:
            links += offset, twin_offset
        elif core.is_float(slot.type):
            floats += offset, size_of(slot.type)
    words = [int(kind), element.size, 0, 0, 0, 0, 0]
    for position, entries in enumerate(lists, start=3):
        words += entries
        words[position] = len(words)
    if layout.twin != layout:
        words[2] = len(words)
        words += descriptor_words(layout.twin, kind)
    return tuple(words)
