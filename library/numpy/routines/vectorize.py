"""`np.vectorize`, over elements or, with a signature, over the last axes of its arguments."""

import math

import numpy as np

from ....frontend.markers import Unsupported
from ....frontend.registry import replaces
from ...python.routines.compile_time import calls_back
from .arrays import require_one_class
from .ufuncs import at_each


def core_dimensions(signature):
    """A signature's inputs and outputs, with a number for each name; and the count of names."""


def gives_tuple(function):
    """Whether `function()` would give a tuple. It is known at compile time, and makes no call."""


@replaces(np.vectorize)
def vectorize(pyfunc, otypes=None, *, signature=None):
    if signature is not None:
        return lambda *args: _over_cores(pyfunc, otypes, signature, *args)

    def apply(*args):
        operands = tuple(np.asarray(each) for each in args)
        if gives_tuple(lambda: pyfunc(*(x.item() for x in _firsts(operands)))):
            return _several_outputs(pyfunc, otypes, operands)
        dtype = _dtype_of_first(pyfunc, operands) if otypes is None else otypes[0]

        def at(*items):
            result = pyfunc(*(x.item() for x in items))
            if otypes is None:
                require_one_class(result)
            return np.asarray(result, dtype)

        return at_each(at, *operands)

    return apply


def _firsts(operands):
    return tuple(each[(0,) * each.ndim] if each.ndim else each for each in operands)


def _several_outputs(pyfunc, otypes, operands):
    shape = np.broadcast_shapes(*tuple(each.shape for each in operands))
    if otypes is None and math.prod(shape) == 0:
        raise ValueError("cannot call `vectorize` on size 0 inputs unless `otypes` is set")
    kinds = tuple(map(_dtype_of, pyfunc(*_firsts(operands)))) if otypes is None else otypes
    flat = tuple(np.broadcast_to(each, shape).flatten() for each in operands)
    results = [pyfunc(*tuple(x[i].item() for x in flat)) for i in range(math.prod(shape))]
    return tuple(
        np.array([each[k] for each in results], kinds[k]).reshape(shape) for k in range(len(kinds))
    )


def _dtype_of(number):
    require_one_class(number)
    return np.asarray(number).dtype


def _dtype_of_first(pyfunc, operands):
    """The dtype that NumPy's trial call finds, or None if Python's numbers give the same."""
    if any(each.size == 0 for each in operands):
        raise ValueError("cannot call `vectorize` on size 0 inputs unless `otypes` is set")
    if _are_like_pythons(*operands) and not calls_back():
        return None
    return _dtype_of(pyfunc(*_firsts(operands)))


def _are_like_pythons(first, *rest):
    is_alike = first.dtype.kind in "ifc" and first.dtype.itemsize >= 8
    return is_alike and _are_like_pythons(*rest) if rest else is_alike


def _over_cores(pyfunc, otypes, signature, *args):
    inputs, outputs, name_count = core_dimensions(signature)
    if len(args) != len(inputs):
        raise TypeError(
            f"wrong number of positional arguments: expected {len(inputs)}, got {len(args)}"
        )
    operands = tuple(np.asarray(each) for each in args)
    if any(x.ndim < len(names) for x, names in zip(operands, inputs, strict=False)):
        raise ValueError("an argument does not have enough dimensions for its core dimensions")
    sizes = np.full(name_count, -1)
    outer = np.broadcast_shapes(
        *tuple(_batch_shape(operands[k], inputs[k], sizes) for k in range(len(inputs)))
    )
    count = math.prod(outer)
    if count == 0 and otypes is None:
        raise ValueError("cannot call `vectorize` on size 0 inputs unless `otypes` is set")
    if count == 0:
        raise Unsupported("np.vectorize with a signature needs at least one call to make")
    flat = tuple(_flattened(operands[k], len(inputs[k]), outer) for k in range(len(inputs)))
    results = [pyfunc(*tuple(each[i] for each in flat)) for i in range(count)]

    def stacked(items, k):
        first = np.asarray(items[0])
        if first.ndim != len(outputs[k]):
            raise ValueError("a result does not have the core dimensions of the signature")
        out = np.empty((count, *first.shape), first.dtype if otypes is None else otypes[k])
        for i, item in enumerate(items):
            _batch_shape(np.asarray(item), outputs[k], sizes)
            out[i] = np.asarray(item).astype(out.dtype)
        return out.reshape(outer + first.shape)

    found = len(results[0]) if isinstance(results[0], tuple) else 1
    if found != len(outputs):
        raise ValueError(
            f"wrong number of outputs from pyfunc: expected {len(outputs)}, got {found}"
        )
    if not isinstance(results[0], tuple):
        return stacked(results, 0)
    stacks = tuple(stacked([each[k] for each in results], k) for k in range(len(outputs)))
    return stacks if len(outputs) > 1 else stacks[0]


def _batch_shape(x, names, sizes):
    """The sizes before the core dimensions, which must agree with `sizes` and are noted there."""
    rank = x.ndim - len(names)
    for name, size in zip(names, x.shape[rank:], strict=False):
        if sizes[name] not in (-1, size):
            raise ValueError(f"inconsistent size for a core dimension: {size} vs {sizes[name]}")
        sizes[name] = size
    return x.shape[:rank]


def _flattened(x, core_rank, outer):
    core = x.shape[x.ndim - core_rank :]
    return np.broadcast_to(x, outer + core).reshape((math.prod(outer), *core))
