"""How words lie side by side in memory: as the members of a C struct."""

from collections.abc import Iterable
from typing import NamedTuple

from xdsl.dialects.builtin import Float80Type, IndexType, IntegerType
from xdsl.ir import Attribute

from . import core


class Row(NamedTuple):
    """Words laid out as the members of a C struct."""

    offsets: tuple[int, ...]
    size: int


def size_of(type: Attribute) -> int:
    """The bytes that a word takes: a power of two. Its alignment is the same, up to 16."""
    if isinstance(type, IndexType) or core.is_pointer(type):
        return 8
    if isinstance(type, core.LanesType):
        return core.LANES * size_of(type.element_type)
    if isinstance(type, Float80Type):
        return 16
    bits: int = type.width.data if isinstance(type, IntegerType) else getattr(type, "bitwidth")  # noqa: B009
    return max(8, 1 << (bits - 1).bit_length()) // 8


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def row_of(types: Iterable[Attribute]) -> Row:
    offsets: list[int] = []
    end, widest = 0, 1
    for size in map(size_of, types):
        alignment = min(size, 16)
        offsets.append(round_up(end, alignment))
        end, widest = offsets[-1] + size, max(widest, alignment)
    return Row(tuple(offsets), round_up(end, widest))


def element_of(layout: core.Layout) -> Row:
    """One element: a record's slots, or what an array repeats."""
    return row_of(slot.type for slot in layout.data)
