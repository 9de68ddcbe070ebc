"""Sorting by a comparison that is a region of the program, for each dialect that has a sort."""

from collections.abc import Callable, Generator, Sequence
from typing import Any

import numpy as np

from . import arrays
from .arrays import Array
from .machine import Running, Values

_Place = tuple[int, ...]


def sort_along(
    tensors: Sequence[Array], axis: int, stays_first: Callable[[Values, Values], Running]
) -> Running:
    """`stays_first` takes the indices of an earlier and a later element."""

    def sort(places: list[_Place]) -> Generator[Any, Any, list[_Place]]:
        """By binary insertion, since `sorted` cannot wait for a running region."""
        ordered: list[_Place] = []
        for place in places:
            low, high = 0, len(ordered)
            while low < high:
                middle = (low + high) // 2
                (is_after,) = yield from stays_first(ordered[middle], place)
                low, high = (middle + 1, high) if is_after else (low, middle)
            ordered.insert(low, place)
        return ordered

    shape, results = tensors[0].shape, [each.copy() for each in tensors]
    for each in tensors:
        arrays.check_shapes(each.shape, shape)
    for point in np.ndindex(*shape[:axis], *shape[axis + 1 :]):
        line = [(*point[:axis], at, *point[axis:]) for at in range(shape[axis])]
        for target, source in zip(line, (yield from sort(line)), strict=True):
            for result, tensor in zip(results, tensors, strict=True):
                result[target] = tensor[source]
    return results
