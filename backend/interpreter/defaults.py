"""What an array holds before it is written: zeros, or the simplest value of its element type."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any

from xdsl.dialects.builtin import MemRefType, TensorType, TupleType
from xdsl.ir import Attribute, Operation

from ...dialects import adt, agg
from ...dialects.symbols import Symbols
from ..plain import is_number
from . import arrays
from .arrays import Array
from .data import Data
from .numbers import converter
from .views import Memref


class _Endless(Exception):
    """Every value of a type holds another value of a type that is being made."""


def blank(symbols: Symbols, op: Operation, dynamic_sizes: Sequence[int]) -> Array:
    """The first contents of the array that `op` makes."""
    shape, element_type = arrays.shape_from(op, dynamic_sizes), arrays.result_type(op).element_type
    try:
        return _filled(symbols, shape, element_type, ())
    except _Endless:
        return arrays.zeros(shape, element_type)


def _filled(
    symbols: Symbols, shape: Sequence[int], element_type: Attribute, inside: Sequence[Attribute]
) -> Array:
    array = arrays.zeros(shape, element_type)
    if is_number(element_type) or not array.size:
        return array
    element = _simplest(symbols, element_type, inside)
    return arrays.from_elements(repeat(element), shape, element_type)


def _simplest(symbols: Symbols, type: Attribute, inside: Sequence[Attribute]) -> Any:
    if type in inside:
        raise _Endless
    inside = (*inside, type)
    match type:
        case agg.StringType():
            return ""
        case agg.StructType() | TupleType():
            return [_simplest(symbols, field.type, inside) for field in symbols.fields(type)]
        case adt.DataType():
            for constructor in symbols.constructors(type):
                with suppress(_Endless):
                    fields = [_simplest(symbols, each, inside) for each in constructor.types]
                    return Data(constructor.label.data, fields)
            raise _Endless
        case TensorType() | MemRefType():
            shape = arrays.filled_in(type.get_shape(), repeat(0))
            array = _filled(symbols, shape, type.element_type, inside)
            return Memref.holding(array, type) if isinstance(type, MemRefType) else array
        case _:
            return converter(type)(0) if is_number(type) else None
