"""Compiles in the short last axes of long arrays from outside, such as the 3 of many points.

A loop along such an axis takes longer to set up than to run. Once its count is a constant, it is
unrolled, and the loop around it can vectorise. The entry checks each size before it does anything
else, and casts the array to a type that states it, so the constant reaches all that follows.
"""

from collections.abc import Sequence
from math import prod

import numpy as np
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import SSAValue

from ..callables import split_callable
from ..classes import fields_of
from ..foreign_arrays import as_numpy
from ..markers import SHORT_AXES
from ..types import Array, Function, Record, Tuple, Type
from .writer import Writer

_LONGEST_SHORT_AXIS = 4
_FEWEST_ROWS = 32
"""A smaller array has little to gain, and its other sizes would each risk a compilation."""


def with_short_axes(w: Writer, value: SSAValue, type: Type, example: object) -> SSAValue:
    """`value`, where each array that it holds inline has the short axes that `example` has."""
    if not _has_short_axes(w, type, example):
        return value
    if isinstance(type, Array):
        return _with_sizes(w, value, _short_axes(as_numpy(example).shape))
    parts = [
        with_short_axes(w, w.part(value, type, position), *part)
        for position, part in enumerate(_parts(w, type, example))
    ]
    return w.pack(type, parts)


def _short_axes(shape: Sequence[int]) -> dict[int, int]:
    first = len(shape)
    while first > 1 and 0 < shape[first - 1] <= _LONGEST_SHORT_AXIS:
        first -= 1
    is_long = prod(shape[:first]) >= _FEWEST_ROWS
    return {axis: shape[axis] for axis in range(first, len(shape))} if is_long else {}


def _has_short_axes(w: Writer, type: Type, example: object) -> bool:
    if isinstance(type, Array) and isinstance(example := as_numpy(example), np.ndarray):
        return bool(_short_axes(example.shape))
    return any(_has_short_axes(w, *part) for part in _parts(w, type, example))


def _parts(w: Writer, type: Type, example: object) -> list[tuple[Type, object]]:
    """Those of a value that has no identity, and so can be taken apart and made again."""
    if isinstance(type, Tuple) and isinstance(example, tuple):
        return list(zip(type.items, example, strict=True))
    if isinstance(type, Function) and (split := split_callable(example)):
        return list(zip(type.captures, split[1], strict=True))
    if isinstance(type, Record) and type not in w.types.written and not type.nodiff:
        fields = example if isinstance(example, dict) else fields_of(example)
        return [(field, fields.get(name)) for name, field in type.fields.items()]
    return []


def _with_sizes(w: Writer, array: SSAValue, sizes: dict[int, int]) -> SSAValue:
    own = array.type
    assert isinstance(own, MemRefType)
    for axis, size in sizes.items():
        is_usual = w.compare("eq", w.dim(array, axis), w.index(size))
        w.check(is_usual, SHORT_AXES, "a short axis has changed its size")
    shape = [sizes.get(axis, DYNAMIC_INDEX) for axis in range(own.get_num_dims())]
    stated = MemRefType(own.element_type, shape, own.layout)
    return w.op("memref.cast", [w.op("memref.cast", [array], stated)], own)
