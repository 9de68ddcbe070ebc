"""Tells whether views of one array may share elements."""

from ....frontend.registry import shared


def is_same_memory(first, second):
    """Whether two arrays of one type are views of one allocation."""


@shared
def overlaps_another(seen, memory, offset, sizes, strides):
    """Note a view in `seen`. Give whether a different one there covers some of its range."""
    low = high = offset
    for size, stride in zip(sizes, strides, strict=False):
        if size == 0:
            return False
        low, high = low + (size - 1) * min(stride, 0), high + (size - 1) * max(stride, 0)
    layout = offset, sizes, strides
    for other, other_low, other_high, other_layout in seen:
        if is_same_memory(memory, other) and low <= other_high and other_low <= high:
            return layout != other_layout
    seen.append((memory, low, high, layout))
    return False
