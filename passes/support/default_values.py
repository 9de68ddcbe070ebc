"""Chooses the value that an array's elements have before they are written."""

from functools import cache

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, TensorType, TupleType
from xdsl.ir import Attribute

from ...dialects import adt, agg
from ...dialects.symbols import Symbols
from ..analysis.components import components


def smallest_shape(type: TensorType | MemRefType) -> tuple[int, ...]:
    return tuple(0 if size == DYNAMIC_INDEX else size for size in type.get_shape())


def ways_to_make(symbols: Symbols, type: Attribute) -> list[list[Attribute]]:
    """Each is the types of the parts that it needs. A data type has one per constructor."""
    match type:
        case agg.StructType() | TupleType():
            return [[field.type for field in symbols.fields(type)]]
        case adt.DataType():
            return [each.types for each in symbols.constructors(type)] or [[]]
        case TensorType() | MemRefType() if 0 not in smallest_shape(type):
            return [[type.element_type]]
        case _:
            return [[]]


def default_constructors(symbols: Symbols, root: Attribute) -> dict[Attribute, int]:
    """For `root` and each type within it, the first way that recurses least.

    A type that has no finite value is left out.
    """
    ways = cache(lambda type: ways_to_make(symbols, type))
    chosen: dict[Attribute, int] = {}
    for group in components([root], lambda type: (part for way in ways(type) for part in way)):
        while ready := {
            type: position
            for type in group
            for position, parts in reversed(list(enumerate(ways(type))))
            if type not in chosen and all(part in chosen for part in parts)
        }:
            chosen |= ready
    return chosen
