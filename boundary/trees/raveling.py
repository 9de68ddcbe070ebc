"""Concatenates the leaves of a tree into one vector, and splits such a vector again."""

from itertools import accumulate, groupby, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .flattening import Tree


class Raveled:
    """`vector` has the leaves in order, each row-major. A complex number is two real ones."""

    def __init__(self, tree: Tree) -> None:
        self._runs: list[Any] = []
        """The leaves, but with adjacent floats as one list."""
        for cls, run in groupby((leaf for (leaf,) in tree.leaves), type):
            alike = list(run)
            self._runs += [alike] if cls is float else alike
        self._arrays = [np.asarray(run) for run in self._runs]
        pieces = [array.ravel().view(np.finfo(array.dtype).dtype) for array in self._arrays]
        self._ends = [0, *accumulate(map(len, pieces))]
        self.vector: NDArray[Any] = np.concatenate(pieces or [np.zeros(0)])

    def leaves_from(self, vector: ArrayLike) -> list[Any]:
        """New leaves with the classes, dtypes and shapes of the tree's, and these numbers."""
        vector, size = np.asarray(vector), self._ends[-1]
        if vector.shape != (size,):
            raise ValueError(f"expected a vector of {size} numbers, found shape {vector.shape}")
        leaves: list[Any] = []
        spans = pairwise(self._ends)
        for run, array, (start, end) in zip(self._runs, self._arrays, spans, strict=True):
            real = np.finfo(array.dtype).dtype
            new = vector[start:end].astype(real).view(array.dtype).reshape(array.shape)
            leaves += new.tolist() if type(run) is list else [like(run, new)]
        return leaves


def like(leaf: Any, numbers: Any) -> Any:
    """`numbers` in the class and precision of `leaf`."""
    return np.asarray(numbers, leaf.dtype) if isinstance(leaf, np.ndarray) else type(leaf)(numbers)
