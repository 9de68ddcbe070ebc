"""Small operations on matrices and on stacks of them."""

import math

import numpy as np

from .....frontend.registry import Trait, declare_trait
from ..arrays import tabulate

declare_trait(__name__, Trait.STORES_BY_ROWS)


def for_each_matrix(function, *stacks):
    """`function` of each matrix in some stacks, broadcast. Each item of a tuple is stacked.

    For an empty stack it is called once on an identity matrix, to find the shapes of its results.
    """
    if all(each.ndim <= 2 for each in stacks):
        return function(*stacks)
    outer = np.broadcast_shapes(*tuple(each.shape[:-2] for each in stacks))
    count = math.prod(outer)
    flat = tuple(_flattened(each, outer, count) for each in stacks)
    results = [
        function(*tuple(each[i] if each.ndim > 2 else each for each in flat))
        for i in range(max(count, 1))
    ]

    def stacked(items):
        return np.array(items)[:count].reshape(outer + np.shape(items[0]))

    if isinstance(results[0], tuple):
        return tuple(stacked([each[k] for each in results]) for k in range(len(results[0])))
    return stacked(results)


def _flattened(stack, outer, count):
    if stack.ndim <= 2:
        return stack
    if count == 0:
        return np.eye(*stack.shape[-2:], dtype=stack.dtype)[None]
    return np.broadcast_to(stack, outer + stack.shape[-2:]).reshape((count, *stack.shape[-2:]))


def identity(a):
    return a


def adjoint(a):
    return a.conj().T


def outer(y, x):
    """`y` times the adjoint of `x`, for two matrices or two columns."""
    return y[:, None] * x.conj() if y.ndim == 1 else y @ adjoint(x)


def hermitian_from(a):
    """The Hermitian matrix that the lower triangle of `a` stands for."""
    return tabulate(
        a.shape,
        lambda i, j: a[i, j] if i > j else a[j, i].conjugate() if i < j else a[i, j].real,
        a.dtype,
    )


def lower_half(a):
    """The lower triangle which, added to its adjoint, gives the Hermitian matrix `a`."""
    return tabulate(
        a.shape, lambda i, j: a[i, j] if i > j else 0 if i < j else a[i, j].real / 2, a.dtype
    )


def in_field_of(model, x):
    """`x`, or its real part if `model` is real."""
    return x if model.dtype.kind == "c" else x.real.copy()


def tolerance(dtype):
    """A relative gap or pivot this small would leave a derivative under 40% of its digits."""
    return float(np.finfo(dtype).eps) ** 0.6
