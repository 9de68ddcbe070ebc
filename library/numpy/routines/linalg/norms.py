"""The norms of `numpy.linalg`."""

import math

import numpy as np

from .....frontend.registry import Trait, declare_trait, replaces
from ....python.routines.compile_time import known
from ..kernels import as_floats, squared

declare_trait(__name__, Trait.STORES_BY_ROWS)


@replaces(np.linalg.norm)
def _norm(x, ord=None, axis=None, keepdims=False):
    x = as_floats(np.asarray(x))
    count = x.ndim if axis is None else len(axis) if isinstance(axis, tuple) else 1
    if ord is None and (axis is None or count <= 2):
        return _length(x, axis, keepdims)
    if count == 1 and not isinstance(ord, str):
        return _vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)
    if count != 2:
        raise ValueError("a norm needs one axis and an order that is a number, or else two axes")
    if ord == "fro":
        return _length(x, axis, keepdims)
    rows, columns = (0, 1) if axis is None else axis
    norms = _matrix_norm(np.moveaxis(x, (rows, columns), (-2, -1)), ord)
    return np.expand_dims(norms, (rows, columns)) if known(keepdims) else norms


def _length(x, axis, keepdims):
    return np.sqrt(np.sum(squared(x), axis, keepdims=keepdims))


@replaces(np.linalg.vector_norm)
def _vector_norm(x, *, axis=None, keepdims=False, ord=2):
    x = as_floats(np.asarray(x))
    if ord == 2:
        return _length(x, axis, keepdims)
    if abs(ord) == math.inf:
        return (
            np.max(abs(x), axis, keepdims=keepdims, initial=0)
            if ord > 0
            else np.min(abs(x), axis, keepdims=keepdims)
        )
    if ord == 0:
        return np.sum(x != 0, axis, abs(x).dtype, keepdims=keepdims)
    return np.sum(abs(x) ** ord, axis, keepdims=keepdims) ** (1 / ord)


@replaces(np.linalg.matrix_norm)
def _norm_of_matrices(x, *, keepdims=False, ord="fro"):
    return _norm(x, ord, (-2, -1), keepdims)


def _matrix_norm(x, ord):
    if isinstance(ord, str):
        if ord != "nuc":
            raise ValueError("Invalid norm order for matrices.")
        return np.sum(np.linalg.svdvals(x), -1)
    if ord == 2 or ord == -2:
        sizes = np.linalg.svdvals(x)
    elif ord == 1 or ord == -1:
        sizes = np.sum(abs(x), -2)
    elif ord == math.inf or ord == -math.inf:
        sizes = np.sum(abs(x), -1)
    else:
        raise ValueError("Invalid norm order for matrices.")
    return np.max(sizes, -1, initial=0) if ord > 0 else np.min(sizes, -1)
