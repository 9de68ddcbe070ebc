"""Default values: what an array holds before it is written."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

from xdsl.dialects.builtin import MemRefType, TensorType, TupleType
from xdsl.ir import Attribute, Operation

from ...dialects import adt, agg
from ...dialects.numbers import is_scalar
from ...dialects.symbols import Symbols
from ...passes.support.default_values import default_constructors, smallest_shape
from . import arrays
from .arrays import Array
from .data import Data
from .numbers import converter
from .views import Memref

_Ways = dict[Attribute, int]


def blank(symbols: Symbols, op: Operation, dynamic_sizes: Sequence[int]) -> Array:
    """The first contents of the array that `op` makes."""
    shape, element_type = arrays.shape_from(op, dynamic_sizes), arrays.result_type(op).element_type
    return _filled(symbols, shape, element_type, default_constructors(symbols, element_type))


def default_value(symbols: Symbols, type: Attribute) -> Any:
    return _filled(symbols, (1,), type, default_constructors(symbols, type))[0]


def _filled(symbols: Symbols, shape: Sequence[int], element_type: Attribute, ways: _Ways) -> Array:
    array = arrays.zeros(shape, element_type)
    if is_scalar(element_type) or not array.size or element_type not in ways:
        return array
    return arrays.from_elements(
        repeat(_default_value(symbols, element_type, ways)), shape, element_type
    )


def _default_value(symbols: Symbols, type: Attribute, ways: _Ways) -> Any:
    match type:
        case agg.StringType():
            return ""
        case agg.StructType() | TupleType():
            return [_default_value(symbols, field.type, ways) for field in symbols.fields(type)]
        case adt.DataType() if symbols.constructors(type):
            constructor = symbols.constructors(type)[ways[type]]
            fields = [_default_value(symbols, each, ways) for each in constructor.types]
            return Data(constructor.label.data, fields)
        case TensorType() | MemRefType():
            array = _filled(symbols, smallest_shape(type), type.element_type, ways)
            return Memref.holding(array, type) if isinstance(type, MemRefType) else array
        case _:
            return converter(type)(0) if is_scalar(type) else None
