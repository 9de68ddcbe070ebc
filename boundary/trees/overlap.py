"""Finds NumPy arrays that share memory, and copies them so that they still do."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

_ALIGNMENT = 16


def overlapping_ranges(arrays: Sequence[NDArray[Any]]) -> Iterator[list[int]]:
    """The positions of the arrays, grouped so that no two groups span the same bytes."""
    group: list[int] = []
    end = 0
    for (low, high), position in sorted((byte_bounds(a), at) for at, a in enumerate(arrays)):
        if group and low >= end:
            yield group
            group = []
        group.append(position)
        end = max(end, high)
    if group:
        yield group


def shared_pairs(arrays: Sequence[NDArray[Any]]) -> Iterator[tuple[int, int]]:
    """The positions of each two arrays that have an element in common."""
    if all(array.base is None for array in arrays) and len({*map(id, arrays)}) == len(arrays):
        return
    for group in overlapping_ranges(arrays):
        for first, second in combinations(sorted(group), 2):
            if np.shares_memory(arrays[first], arrays[second]):
                yield first, second


def copies_of(arrays: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """Writeable copies, which overlap each other as the originals do."""
    copies: dict[int, NDArray[Any]] = {}
    for group in overlapping_ranges(arrays):
        lows, highs = zip(*(byte_bounds(arrays[at]) for at in group), strict=True)
        start, first = min(lows) - min(lows) % _ALIGNMENT, arrays[group[0]]
        if len(group) == 1 and first.nbytes <= highs[0] - lows[0]:
            copies[group[0]] = np.array(first, order="K")
            continue
        memory = np.zeros(max(highs) - start, np.uint8)
        for at in group:
            array = arrays[at]
            offset = array.ctypes.data - start
            copies[at] = np.ndarray(array.shape, array.dtype, memory, offset, array.strides)
            copies[at][...] = array
    return [copies[at] for at in range(len(arrays))]
