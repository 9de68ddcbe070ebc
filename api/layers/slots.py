"""Pairs the flat arrays that a framework sees with their places in a Python value."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...boundary.trees.graphs import flattened

Arrays = Sequence[np.ndarray]


def as_part(array: np.ndarray) -> Any:
    """A new object with these numbers, for a place in a value. With no axes, it is a scalar."""
    return array[()]


class Slots(NamedTuple):
    """A tuple of values, some of whose parts are numbered. A part may occur in several places."""

    values: tuple[Any, ...]
    numbers: Mapping[int, int]
    """The number of each such part, by its `id`."""

    def holding(self, wanted: Sequence[int]) -> list[int]:
        """The positions of the values in which one of these parts has a derivative."""
        return [
            at
            for at, value in enumerate(self.values)
            if any(self.numbers.get(id(leaf)) in wanted for (leaf,) in flattened(value).leaves)
        ]

    def taken(self, positions: Sequence[int]) -> "Slots":
        return self._replace(values=tuple(self.values[at] for at in positions))

    def gather(self, derivatives: Sequence[Any], models: Mapping[int, Any]) -> list[np.ndarray]:
        """For each part in `models`, the sum of what `derivatives` has at its places."""
        sums: dict[int | None, Any] = {}
        for value, derivative in zip(self.values, derivatives, strict=True):
            for leaf, slope in flattened(value, derivative).leaves:
                if (number := self.numbers.get(id(leaf))) in models:
                    sums[number] = sums[number] + slope if number in sums else slope
        return [
            np.asarray(sums[n], model.dtype) if n in sums else np.zeros(model.shape, model.dtype)
            for n, model in models.items()
        ]

    def scatter(self, arrays: Mapping[int, np.ndarray], first: int) -> "Slots":
        """The derivatives with these arrays at their parts' places, numbered from `first`."""
        renumbered = {number: first + at for at, number in enumerate(arrays)}
        numbers: dict[int, int] = {}

        def slope(leaf: Any) -> Any:
            if (number := self.numbers.get(id(leaf), -1)) not in arrays:
                return as_part(np.zeros(np.shape(leaf), np.result_type(leaf)))
            part = as_part(np.asarray(arrays[number], leaf.dtype, order="C"))
            numbers[id(part)] = renumbered[number]
            return part

        trees = map(flattened, self.values)
        slopes = (t.rebuild([slope(leaf) for (leaf,) in t.leaves], True) for t in trees)
        return Slots(tuple(slopes), numbers)
