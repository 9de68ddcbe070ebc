"""The interpreter's memref: a strided view of a buffer that other views may share."""

from collections.abc import Sequence
from functools import cached_property
from math import prod

import numpy as np
from xdsl.dialects.builtin import MemRefType, NoneAttr
from xdsl.ir import Attribute

from ...diagnostics import Fault
from ...dialects.leaves import stored_strides
from . import arrays
from .arrays import Array
from .faults import Trap


def row_major(sizes: Sequence[int]) -> list[int]:
    return [prod(sizes[axis + 1 :]) for axis in range(len(sizes))]


def _strides_for(type: MemRefType[Attribute], sizes: Sequence[int]) -> list[int]:
    """The strides that `type` states, and row-major ones where it leaves them open."""
    stated = stored_strides(type) or [None] * len(sizes)
    strides: list[int] = []
    extent = 1
    for size, stride in zip(reversed(sizes), reversed(stated), strict=True):
        strides.insert(0, extent if stride is None else stride)
        extent = max(extent, abs(strides[0])) * size
    return strides


def _reach(sizes: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """How far before and after its offset a view that is not empty goes."""
    spans = [(size - 1) * stride for size, stride in zip(sizes, strides, strict=True)]
    return -sum(min(span, 0) for span in spans), sum(max(span, 0) for span in spans)


class Memref:
    """Element `i` is element `offset + i · strides` of a flat buffer, which views share."""

    def __init__(
        self, buffer: Array, offset: int, sizes: Sequence[int], strides: Sequence[int]
    ) -> None:
        arrays.check_sizes(sizes)
        before, after = _reach(sizes, strides)
        if all(sizes) and not before <= offset < len(buffer) - after:
            raise Trap(Fault.INDEX, f"the view is out of bounds for {len(buffer)} elements")
        self.buffer, self.offset, self.sizes, self.strides = buffer, offset, sizes, strides

    @classmethod
    def holding(cls, contents: Array, type: MemRefType[Attribute]) -> "Memref":
        """New memory, laid out as `type` says."""
        strides = _strides_for(type, contents.shape)
        before, after = _reach(contents.shape, strides) if contents.size else (0, -1)
        offset = max(before, _stated_offset(type) or 0)
        made = cls(np.zeros(offset + after + 1, contents.dtype), offset, contents.shape, strides)
        made.array[...] = contents
        return made

    @cached_property
    def array(self) -> Array:
        steps = [stride * self.buffer.itemsize for stride in self.strides]
        if not all(self.sizes):
            return np.zeros(self.sizes, self.buffer.dtype)
        return np.lib.stride_tricks.as_strided(self.buffer[self.offset :], self.sizes, steps)

    def start(self, type: MemRefType[Attribute]) -> int:
        """Where the buffer starts that the offset in `type` counts from."""
        stated = _stated_offset(type)
        return 0 if stated is None else self.offset - stated

    def strides_as(self, type: MemRefType[Attribute]) -> list[int]:
        """As `type` states them. The stride of a size of 1 may have been any."""
        stated = zip(stored_strides(type) or row_major(self.sizes), self.strides, strict=True)
        return [stride if wanted is None else wanted for wanted, stride in stated]

    def has_strides_of(self, type: MemRefType[Attribute]) -> bool:
        axes = zip(self.sizes, self.strides, self.strides_as(type), strict=True)
        return not all(self.sizes) or all(size == 1 or a == b for size, a, b in axes)


def _stated_offset(type: MemRefType[Attribute]) -> int | None:
    return 0 if isinstance(type.layout, NoneAttr) else type.get_offset()
