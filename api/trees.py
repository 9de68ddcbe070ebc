"""The public operations on structured values: `zero`, `move`, `tree_map` and `ravel`."""

from collections.abc import Callable
from functools import partial
from itertools import starmap
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..boundary.trees.graphs import flattened
from ..boundary.trees.raveling import Raveled, like
from ..boundary.trees.ties import Ties
from ..frontend.callables import compiled_as
from ..frontend.markers import intrinsic

_X = TypeVar("_X")


@intrinsic
def zero(x: Any) -> Any:
    """The tangent with the classes and sizes of `x`, zero at each float and `None` elsewhere."""
    tree = flattened(x)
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
        return like(leaf, leaf + scale * np.asarray(direction))

    tree = flattened(x, dx)
    Ties(tree).require_none("move")
    return tree.rebuild(starmap(moved, tree.leaves))


@intrinsic
def tree_map(f: Callable[..., Any], x: _X, *rest: Any) -> _X:
    """`x` with `f(leaf, *others)` at each float and array of floats. `rest` are shaped like `x`."""
    tree = flattened(x, *rest)
    leaves = list(starmap(f, tree.leaves))
    Ties(tree).require_kept("tree_map", leaves)
    return tree.rebuild(leaves)


@intrinsic
def ravel(x: _X) -> tuple[NDArray[Any], Callable[[ArrayLike], _X]]:
    """The differentiable numbers of `x` as one vector, and the function that puts them back.

    A gradient ravels in the same order as its argument. A complex number is two real ones.
    """
    tree = flattened(x)
    raveled, ties = Raveled(tree), Ties(tree)

    def unravel(vector: ArrayLike) -> _X:
        leaves = raveled.leaves_from(vector)
        ties.require_kept("unravel", leaves)
        return tree.rebuild(leaves)

    def in_compiled_code() -> Callable[..., Any]:
        return partial(unravel_like, tree.rebuild(leaf for (leaf,) in tree.leaves))

    return raveled.vector, compiled_as(unravel, in_compiled_code)


@intrinsic
def unravel_like(template: _X, vector: ArrayLike) -> _X:
    """What an `unravel` is to compiled code, once it is given a value like the raveled one."""
    return ravel(template)[1](vector)
