"""Batches the nodes of trees by height, as a tracing compiler needs."""

from collections.abc import Callable
from typing import Any

import numpy as np
from foreign import configured_jax


class Levels:
    def __init__(self, children: np.ndarray) -> None:
        """`children` has a row of two earlier nodes for each inner node, and -1 for a leaf."""
        heights = np.zeros(len(children), int)
        for node, (left, right) in enumerate(children.tolist()):
            if left >= 0:
                heights[node] = 1 + max(heights[left], heights[right])
        self.order = np.argsort(heights, kind="stable")
        self.leaves, *self._inner = np.split(self.order, np.cumsum(np.bincount(heights))[:-1])
        self._children = np.argsort(self.order)[children]

    def fold(self, leaves: Any, join: Callable[[Any, Any, np.ndarray], Any]) -> Any:
        """All values, in `order`. `join` takes a level's children's values, and its nodes."""
        jax, done = configured_jax(), len(leaves)
        values = jax.numpy.zeros((len(self.order), *leaves.shape[1:]), leaves.dtype)
        values = values.at[:done].set(leaves)
        for nodes in self._inner:
            pairs = values[self._children[nodes]]
            level = join(pairs[:, 0], pairs[:, 1], nodes)
            values = jax.lax.dynamic_update_slice_in_dim(values, level, done, axis=0)
            done += len(nodes)
        return values
