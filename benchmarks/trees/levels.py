"""Batches the nodes of trees by height, as a tracing compiler needs.

Each height is cut into batches of one size, so that a scan serves them all. Unrolling the heights
would need no padding, but takes JAX many times as long to compile.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from foreign import configured_jax

_LEAST_BATCH = 16
_BATCHES_PER_HEIGHT = 4


class Levels:
    def __init__(self, children: np.ndarray) -> None:
        """`children` has a row of two earlier nodes for each inner node, and -1 for a leaf."""
        heights = np.zeros(len(children), int)
        for node, (left, right) in enumerate(children.tolist()):
            if left >= 0:
                heights[node] = 1 + max(heights[left], heights[right])
        self.leaves, *inner = (np.flatnonzero(heights == h) for h in range(heights.max() + 1))
        size = max(_LEAST_BATCH, np.count_nonzero(heights) // (_BATCHES_PER_HEIGHT * len(inner)))
        # Padding repeats a node, and only its first place is read.
        padded = np.concatenate([np.pad(each, (0, -len(each) % size), "edge") for each in inner])
        self._places = np.unique(np.concatenate([self.leaves, padded]), return_index=True)[1]
        self._batches = padded.reshape(-1, size)
        self._operands = self._places[children[self._batches]]

    def fold(self, leaves: Any, join: Callable[[Any, Any, Any], Any]) -> Any:
        """Every node's value. `join` takes a batch's children's values, and its nodes."""
        jax, (count, size) = configured_jax(), self._batches.shape

        def step(values, batch):
            start, nodes, operands = batch
            pairs = values.at[operands].get(mode="promise_in_bounds")
            joined = join(pairs[:, 0], pairs[:, 1], nodes)
            return jax.lax.dynamic_update_slice_in_dim(values, joined, start, axis=0), None

        room = jax.numpy.zeros((count * size, *leaves.shape[1:]), leaves.dtype)
        batches = len(leaves) + size * np.arange(count), self._batches, self._operands
        return jax.lax.scan(step, jax.numpy.concatenate([leaves, room]), batches)[0][self._places]
