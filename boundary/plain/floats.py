"""The differentiable floats of plain values with known IR types, as one vector."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xdsl.ir import Attribute

from ...passes.source.derive_types import DerivedTypes
from ..trees.flattening import Tree
from ..trees.raveling import Raveled
from ..trees.snapshots import snapshot
from .hints import exact_hints
from .validation import Path

Vector = NDArray[np.float64]


class Floats:
    """The floats of some values. Those not `chosen`, by position, count as constants."""

    def __init__(
        self,
        derived: DerivedTypes,
        values: Sequence[Any],
        types: Sequence[Attribute],
        names: Sequence[str],
        chosen: Sequence[int] | None = None,
    ) -> None:
        varied = [type if chosen is None or at in chosen else None for at, type in enumerate(types)]
        self._tree = Tree(list(values), hints=exact_hints(varied, derived))
        self._raveled, self._names = Raveled(self._tree), names
        self.vector: Vector = self._raveled.vector.astype(float)

    def name_of(self, position: int) -> str:
        for at, (leaf,) in enumerate(self._tree.leaves):
            parts = [".re", ".im"] if np.iscomplexobj(leaf) else [""]
            if position < np.size(leaf) * len(parts):
                (_, root), *steps = self._tree.steps_to(at)
                path = Path(self._names[int(root)])
                for cls, key in steps:
                    path = path.then(f".{key}" if cls is dict else f"[{key}]")
                element, part = divmod(position, len(parts))
                return f"{path.at(np.shape(leaf), element)}{parts[part]}"
            position -= np.size(leaf) * len(parts)
        raise IndexError(position)

    def moved_to(self, vector: Vector) -> list[Any]:
        """Copies of the values, in new memory, with these floats."""
        return snapshot(self._tree.rebuild(self._raveled.leaves_from(vector)))

    def tangents(self, vector: Vector) -> list[Any]:
        """A tangent of each chosen value, with these floats."""
        return self._tree.rebuild(self._raveled.leaves_from(vector), as_derivative=True)
