"""Hands a result to compiled code in *pieces*, which `library/callbacks/receiving.py` reads.

A piece is an int and a float, or an array or a string whose elements are copied.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...frontend.types import Array, Enum, List, Opaque, Scalar, String, Tuple, Type

Piece = Any


def pieces_of(value: Any, type: Type, alive: dict[int, object]) -> Iterator[Piece]:
    """Each object that is given by its address is added to `alive`."""
    match type:
        case Scalar(kind="f"):
            yield 0, value
        case Scalar(kind="c"):
            yield from [(0, value.real), (0, value.imag)]
        case Scalar():
            yield (int(value) + 2**63) % 2**64 - 2**63, 0.0
        case String():
            yield len(value), 0.0
            yield value
        case Array():
            yield from ((size, 0.0) for size in value.shape)
            yield value
        case Opaque():
            alive[id(value)] = value
            yield id(value), 0.0
        case Enum():
            yield value.value if type.is_flag else [*type.cls].index(value), 0.0
        case Tuple(items):
            for item, item_type in zip(value, items, strict=True):
                yield from pieces_of(item, item_type, alive)
        case List(Scalar(dtype)):
            yield from [(len(value), 0.0), np.array(value, dtype)]
        case List(element):
            yield len(value), 0.0
            for item in value:
                yield from pieces_of(item, element, alive)
