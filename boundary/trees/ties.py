"""Detects tied weights, which are leaves that share memory, in Python values.

A derivative has a separate array for each, so a step along it would part them in silence.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from .flattening import Tree
from .overlap import copies_of, shared_pairs


class Ties:
    """The pairs of a tree's leaves that share memory."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        arrays = {at: row[0] for at, row in enumerate(tree.leaves) if type(row[0]) is not float}
        self._arrays = {at: leaf for at, leaf in arrays.items() if isinstance(leaf, np.ndarray)}
        self._positions = [*self._arrays]
        self._first = next(self._pairs(), None)

    def require_none(self, caller: str) -> None:
        if self._first is not None:
            self._refuse(caller, self._first)

    def require_kept(self, caller: str, leaves: Sequence[Any]) -> None:
        """The new `leaves` must agree wherever the old ones share an element."""
        for pair in self._pairs() if self._first else ():
            old, new = [self._arrays[at] for at in pair], [leaves[at] for at in pair]
            if all(map(_could_replace, new, old)) and not _fit_together(new, old):
                self._refuse(caller, pair)

    def _pairs(self) -> Iterator[tuple[int, int]]:
        pairs = shared_pairs([*self._arrays.values()])
        return ((self._positions[first], self._positions[second]) for first, second in pairs)

    def _path_of(self, leaf: int) -> str:
        steps = self._tree.steps_to(leaf)
        return "x" + "".join(f"[{k!r}]" if c in (list, tuple, dict) else f".{k}" for c, k in steps)

    def _refuse(self, caller: str, pair: tuple[int, int]) -> NoReturn:
        first, second = map(self._path_of, pair)
        raise ValueError(
            f"{first} and {second} share memory, which {caller} would untie; "
            "keep the array in one place and use it twice, or hold a .copy() of it"
        )


def _could_replace(new: Any, old: Any) -> bool:
    is_alike = isinstance(new, np.ndarray | np.generic) and new.dtype.kind == old.dtype.kind
    return is_alike and new.shape == old.shape


def _fit_together(new: Sequence[Any], old: Sequence[Any]) -> bool:
    """Whether two new arrays agree on the elements that the old ones share."""
    first, second = copies_of(old)
    first[...], second[...] = new
    return np.array_equal(first, new[0].astype(first.dtype), equal_nan=True)
