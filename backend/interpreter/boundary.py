"""Marshals plain values to the interpreter's values and back.

Both walks go from the top down with a list of work, so depth costs no recursion. An item of work
is a value, its type, and the container and key at which its conversion belongs.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    ComplexType,
    MemRefType,
    TensorType,
    TupleType,
)
from xdsl.ir import Attribute

from ...dialects import adt, agg
from ...dialects.numbers import is_scalar
from ...dialects.symbols import Symbols
from ...dialects.types import per_type
from ..plain import Members, dtype_of, plain_array
from . import arrays
from .arrays import Array, ArrayType
from .data import Data
from .machine import Values
from .numbers import converter
from .views import Memref


class Boundary:
    """The conversions of one call."""

    def __init__(self, symbols: Symbols) -> None:
        self._members = Members(symbols)
        self._converter = per_type(converter)
        self._pending: list[tuple[Any, Attribute, Any, Any]] = []
        self._buffers: dict[int, Array] = {}
        self._copied: list[tuple[Array, Memref]] = []
        self._lists: list[tuple[list[Any], Memref, Attribute]] = []

    def enter(self, plain: Values, types: Sequence[Attribute]) -> Values:
        return self._convert(plain, types, self._enter_one)

    def leave(self, values: Values, types: Sequence[Attribute]) -> list[Any]:
        return self._convert(values, types, self._leave_one)

    def write_back(self) -> None:
        """Bring up to date the caller's arrays and lists that could not be used in place."""
        for array, copy in self._copied:
            if array.flags.writeable:
                array[...] = copy.array
        for items, memory, type in self._lists:
            items[:] = self.leave([memory], [type])[0]

    def _convert(self, values: Values, types: Sequence[Attribute], convert: Any) -> list[Any]:
        results = self._later(values, types)
        while self._pending:
            value, type, container, key = self._pending.pop()
            container[key] = convert(value, type)
        return results

    def _later(self, values: Iterable[Any], types: Sequence[Attribute]) -> list[Any]:
        """A list that will hold the conversions of `values`."""
        results: list[Any] = [None] * len(types)
        for position, (value, type) in enumerate(zip(values, types, strict=True)):
            self._pending.append((value, type, results, position))
        return results

    def _enter_one(self, value: Any, type: Attribute) -> Any:
        match type:
            case adt.DataType():
                ((name, fields),) = value.items()
                return Data(name, self._later(fields, self._members.constructors(type)[name]))
            case agg.StructType():
                fields = self._members.fields(type)
                return self._later((value[name] for name, _ in fields), [t for _, t in fields])
            case TupleType():
                return self._later(value, type.types.data)
            case TensorType() | MemRefType() if not is_scalar(type.element_type):
                return self._enter_nested_lists(value, type)
            case TensorType():
                return plain_array(value, type.element_type)
            case MemRefType():
                return self._enter_memory(np.asarray(value), type)
            case agg.StringType():
                return value
            case _:
                return self._converter(type)(value)

    def _enter_nested_lists(self, value: Any, type: ArrayType) -> Array | Memref:
        shape: list[int] = []
        level = [value]
        for size in type.get_shape():
            shape.append(len(level[0]) if level else 0 if size == DYNAMIC_INDEX else size)
            level = [item for row in level for item in row]
        array = arrays.zeros(shape, type.element_type)
        result = Memref.holding(array, type) if isinstance(type, MemRefType) else array
        cells = result.array if isinstance(result, Memref) else result
        if isinstance(result, Memref) and shape and isinstance(value, list):
            self._lists.append((value, result, type))
        for point, element in zip(np.ndindex(*shape), level, strict=True):
            self._pending.append((element, type.element_type, cells, point))
        return result

    def _enter_memory(self, array: Array, type: MemRefType[Attribute]) -> Memref:
        """Use the caller's memory where its layout allows, so that arguments may overlap."""
        dtype = dtype_of(type.element_type)
        owner = array
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        start = array.ctypes.data - owner.ctypes.data
        aligned = all(each % dtype.itemsize == 0 for each in (start, *array.strides))
        if array.dtype == owner.dtype == dtype and aligned and owner.flags.forc:
            if id(owner) not in self._buffers:
                flat = owner.ravel("K")
                self._buffers[id(owner)] = flat if owner.flags.writeable else flat.copy()
            offset, *strides = (each // dtype.itemsize for each in (start, *array.strides))
            view = Memref(self._buffers[id(owner)], offset, array.shape, strides)
            if view.has_strides_of(type):
                return view
        self._copied.append((array, Memref.holding(array.astype(dtype), type)))
        return self._copied[-1][1]

    def _leave_one(self, value: Any, type: Attribute) -> Any:
        match type:
            case adt.DataType():
                types = self._members.constructors(type)[value.constructor]
                return {value.constructor: self._later(value.fields, types)}
            case agg.StructType():
                fields = self._members.fields(type)
                result = dict.fromkeys(name for name, _ in fields)
                for field, (name, field_type) in zip(value, fields, strict=True):
                    self._pending.append((field, field_type, result, name))
                return result
            case TupleType():
                return self._later(value, type.types.data)
            case TensorType() | MemRefType():
                array = value.array if isinstance(value, Memref) else value
                if is_scalar(type.element_type):
                    return np.array(array, dtype_of(type.element_type), order="C")
                return self._leave_nested_lists(array, type.element_type)
            case ComplexType():
                return complex(value)
            case _:
                return float(value) if isinstance(type, AnyFloat) else value

    def _leave_nested_lists(self, array: Array, element_type: Attribute) -> Any:
        if array.ndim == 0:
            return self._leave_one(arrays.load(array), element_type)
        if array.ndim == 1:
            return self._later(arrays.elements(array), [element_type] * len(array))
        return [self._leave_nested_lists(row, element_type) for row in array]
