"""What optimisers do to structured values. Each function keeps what is not differentiable."""

from collections.abc import Callable
from itertools import accumulate, groupby, pairwise, starmap
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..boundary.trees.flattening import Tree
from ..boundary.trees.ties import Ties
from ..frontend.markers import intrinsic

_X = TypeVar("_X")


@intrinsic
def zero(x: Any) -> Any:
    """The tangent with the classes and sizes of `x`, zero at each float and `None` elsewhere."""
    tree = Tree(x)
    zeros = [np.zeros_like(v) if isinstance(v, np.ndarray) else type(v)(0) for (v,) in tree.leaves]
    return tree.rebuild(zeros, as_derivative=True)


@intrinsic
def move(x: _X, dx: Any, scale: float) -> _X:
    """`x + scale * dx` at each differentiable leaf, in the precision of `x`.

    Two leaves of `x` that share memory are a `ValueError`, since they would no longer do so.
    """

    def moved(leaf: Any, direction: Any) -> Any:
        if type(leaf) is type(direction) is float:
            return float(leaf + scale * direction)
        if np.shape(leaf) != np.shape(direction):
            shapes = f"{np.shape(leaf)} meets {np.shape(direction)}"
            raise ValueError(f"the values differ in shape: {shapes}")
        return _like(leaf, leaf + scale * np.asarray(direction))

    tree = Tree(x, dx)
    Ties(tree).require_none("move")
    return tree.rebuild(starmap(moved, tree.leaves))


@intrinsic
def tree_map(f: Callable[..., Any], x: _X, *rest: Any) -> _X:
    """`x` with `f(leaf, *others)` at each float and array of floats. `rest` are shaped like `x`."""
    tree = Tree(x, *rest)
    leaves = list(starmap(f, tree.leaves))
    Ties(tree).require_kept("tree_map", leaves)
    return tree.rebuild(leaves)


@intrinsic
def ravel(x: _X) -> tuple[NDArray[Any], Callable[[ArrayLike], _X]]:
    """The differentiable numbers of `x` as one vector, and the function that puts them back.

    A gradient ravels in the same order as its argument. A complex number is two real ones.
    """
    tree = Tree(x)
    leaves: list[Any] = []
    for cls, run in groupby((leaf for (leaf,) in tree.leaves), type):
        alike = list(run)
        leaves += [alike] if cls is float else alike  # Adjacent floats go as one list.
    arrays = [np.asarray(leaf) for leaf in leaves]
    pieces = [array.ravel().view(np.finfo(array.dtype).dtype) for array in arrays]
    ends, ties = [0, *accumulate(map(len, pieces))], Ties(tree)

    def unravel(vector: ArrayLike) -> _X:
        vector = np.asarray(vector)
        if vector.shape != (ends[-1],):
            raise ValueError(f"expected a vector of {ends[-1]} numbers, found shape {vector.shape}")
        found: list[Any] = []
        for leaf, array, (start, end) in zip(leaves, arrays, pairwise(ends), strict=True):
            real = np.finfo(array.dtype).dtype
            new = vector[start:end].astype(real).view(array.dtype).reshape(array.shape)
            found += new.tolist() if type(leaf) is list else [_like(leaf, new)]
        ties.require_kept("unravel", found)
        return tree.rebuild(found)

    return np.concatenate(pieces or [np.zeros(0)]), unravel


def _like(leaf: Any, numbers: Any) -> Any:
    return np.asarray(numbers, leaf.dtype) if isinstance(leaf, np.ndarray) else type(leaf)(numbers)
