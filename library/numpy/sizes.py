"""Refuses a shape that no memory could hold.

An array whose only use is one loop is never allocated, so its allocation cannot be what fails.
"""

import math
import os
from collections.abc import Sequence

from ...frontend import steps
from ...frontend.inference import integers
from ...frontend.inference.builder import LARGEST_SIZE, Builder, constant
from ...frontend.tree import Value
from ...frontend.types import BOOL

_MOST_BYTES = max(1 << 40, os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))


def require_possible(b: Builder, shape: Sequence[Value], item_bytes: int) -> None:
    """Raise NumPy's error if the array is too big. No size may be negative."""
    largest = [max(integers.bounds_of(size)[1], 1) for size in shape]
    is_a_length = len(shape) == 1 and not shape[0].is_constant and largest[0] <= LARGEST_SIZE
    if is_a_length or math.prod(largest) * item_bytes <= _MOST_BYTES:
        return
    total = constant(item_bytes)
    for size in shape:
        factor = integers.maximum(b, size, 1) if len(shape) > 1 else size
        if integers.bounds_of(total)[1] * integers.bounds_of(factor)[1] > integers.LARGEST:
            fits = b.emit(steps.Fits("mul", total, factor), BOOL)
            b.check(fits, "ValueError", "array is too big")
        total = integers.multiply(b, total, factor)
    fits = integers.compare(b, "<=", total, _MOST_BYTES)
    b.check(fits, "MemoryError", "unable to allocate {} bytes for an array", total)
