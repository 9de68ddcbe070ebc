"""Flattens arguments into the leaves that core form takes, and rebuilds the results.

`dialects/leaves.py` gives the rules. The slots of objects are filled from a list of work, so
only a type's nesting costs recursion, and a value's depth none.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects.builtin import DYNAMIC_INDEX, ComplexType, MemRefType, TensorType, TupleType, i32
from xdsl.ir import Attribute

from ...dialects import adt, agg, core
from ...dialects.leaves import Leaves, stored_strides
from ...dialects.numbers import is_half, is_number
from ...dialects.symbols import Symbols
from ...dialects.types import per_type
from ..plain import Members, dtype_of
from . import arrays
from .arrays import Array, ArrayType
from .data import Data, text_of
from .faults import Violation
from .machine import Values
from .numbers import converter
from .objects import Format, Object, checked, format_of
from .views import Memref, row_major

_CODE_POINTS = format_of(core.Layout.scalar(i32))


class Flattening:
    """The conversions of one call."""

    def __init__(self, symbols: Symbols) -> None:
        leaves = Leaves(symbols)
        self._members = Members(symbols)
        self._is_boxed = per_type(leaves.is_boxed)
        self._inline = per_type(lambda t: format_of(core.Layout.of(x.slot for x in leaves.of(t))))
        self._variants = per_type(
            lambda t: [(format_of(each.layout), each.positions) for each in leaves.variants(t)]
        )
        self._pending: list[Callable[[], object]] = []
        self._memory: dict[int, tuple[Array, Object, ArrayType]] = {}

    def flatten(self, values: Values, types: Sequence[Attribute]) -> Values:
        leaves: list[Any] = []
        self._flatten_all(values, types, leaves)
        self._drain()
        return leaves

    def rebuild(self, leaves: Values, types: Sequence[Attribute]) -> Values:
        values = self._rebuild_all(iter(leaves), types)
        self._drain()
        return values

    def write_back(self) -> None:
        """Copy the objects that stood for the arguments' memory onto that memory."""
        for buffer, array, type in self._memory.values():
            elements = self._elements(array, type)
            self._drain()
            buffer[:] = elements

    def _drain(self) -> None:
        while self._pending:
            self._pending.pop()()

    # From values to leaves

    def _flatten_all(self, values: Values, types: Sequence[Attribute], leaves: list[Any]) -> None:
        for value, type in zip(values, types, strict=True):
            leaves += self._flatten(value, type)

    def _flatten(self, value: Any, type: Attribute) -> Values:
        match type:
            case agg.StructType() | TupleType():
                leaves: list[Any] = []
                self._flatten_all(value, [t for _, t in self._members.fields(type)], leaves)
                return leaves
            case adt.DataType():
                return self._flatten_data(value, type)
            case agg.StringType():
                return [
                    Object(_CODE_POINTS, [*map(ord, value)], len(value), frozen=True),
                    len(value),
                ]
            case TensorType():
                array = self._array(value, type.element_type, frozen=True)
                return [array, *_where_open(value.shape, type.get_shape(), DYNAMIC_INDEX)]
            case MemRefType():
                if id(value.buffer) not in self._memory:
                    array = self._array(value.buffer, type.element_type, frozen=False)
                    self._memory[id(value.buffer)] = value.buffer, array, type
                sizes = _where_open(value.sizes, type.get_shape(), DYNAMIC_INDEX)
                strides = _where_open(value.strides, stored_strides(type), None)
                return [self._memory[id(value.buffer)][1], value.offset, *sizes, *strides]
            case ComplexType():
                return [value.real, value.imag]
            case _:
                return [np.float32(value) if is_half(type) else value]

    def _flatten_data(self, value: Data, type: Attribute) -> Values:
        constructors = self._members.constructors(type)
        tag = list(constructors).index(value.constructor)
        format, positions = self._variants(type)[tag]
        fields: list[Any] = []
        fill = partial(self._flatten_all, value.fields, constructors[value.constructor], fields)
        if self._is_boxed(type):
            self._pending.append(fill)
            return [Object(format, fields, tag=tag, frozen=True)]
        fill()
        leaves = self._inline(type).zeros.copy()
        if len(constructors) > 1:
            leaves[0] = tag
        for position, leaf in zip(positions, fields, strict=True):
            leaves[position] = leaf
        return leaves

    def _array(self, source: Array, element_type: Attribute, frozen: bool) -> Object:
        elements = arrays.elements(source)
        cells = elements if _is_word(element_type) else []
        if cells is not elements:
            types = [element_type] * len(elements)
            self._pending.append(partial(self._flatten_all, elements, types, cells))
        return Object(self._inline(element_type), cells, source.size, frozen=frozen)

    # From leaves to values

    def _rebuild_all(self, leaves: Iterator[Any], types: Sequence[Attribute]) -> list[Any]:
        return [self._rebuild(leaves, type) for type in types]

    def _rebuild(self, leaves: Iterator[Any], type: Attribute) -> Any:
        match type:
            case agg.StructType() | TupleType():
                return self._rebuild_all(leaves, [t for _, t in self._members.fields(type)])
            case adt.DataType():
                return self._rebuild_data(leaves, type)
            case agg.StringType():
                text, length = islice(leaves, 2)
                return text_of([*_slots(text, _CODE_POINTS)][:length])
            case TensorType():
                elements = self._elements(next(leaves), type)
                shape = arrays.filled_in(type.get_shape(), leaves)
                if prod(shape) != len(elements):
                    raise Violation(f"a tensor of shape {shape} has {len(elements)} elements")
                return elements.reshape(shape)
            case MemRefType():
                buffer, offset = self._elements(next(leaves), type), next(leaves)
                sizes = arrays.filled_in(type.get_shape(), leaves)
                strides = [next(leaves) if each is None else each for each in stored_strides(type)]
                return Memref(buffer, offset, sizes, strides or row_major(sizes))
            case ComplexType():
                return converter(type)((next(leaves), next(leaves)))
            case _:
                return converter(type)(next(leaves)) if is_half(type) else next(leaves)

    def _rebuild_data(self, leaves: Iterator[Any], type: Attribute) -> Data:
        constructors, variants = [*self._members.constructors(type).items()], self._variants(type)
        if self._is_boxed(type):
            record = checked(next(leaves))
            name, types = constructors[record.tag]
            slots, fields = _slots(record, variants[record.tag][0]), []
            self._pending.append(lambda: fields.extend(self._rebuild_all(slots, types)))
            return Data(name, fields)
        own = list(islice(leaves, self._inline(type).width))
        tag = own[0] if len(variants) > 1 else 0
        name, types = constructors[tag]
        return Data(name, self._rebuild_all((own[at] for at in variants[tag][1]), types))

    def _elements(self, array: Object, type: ArrayType) -> Array:
        element_type = type.element_type
        slots = _slots(array, self._inline(element_type))
        if _is_word(element_type):
            return arrays.from_elements(slots, [array.length], element_type)

        def fill() -> None:
            for index in range(array.length):
                elements[index] = self._rebuild(slots, element_type)

        elements = np.zeros(array.length, dtype_of(element_type))
        self._pending.append(fill)
        return elements


def _is_word(type: Attribute) -> bool:
    """Whether a value of `type` is its own one leaf."""
    return is_number(type) and not is_half(type)


def _where_open(values: Values, stated: Sequence[int | None], open: int | None) -> Values:
    return [value for value, each in zip(values, stated, strict=False) if each == open]


def _slots(reference: Object, format: Format) -> Iterator[Any]:
    return map(checked(reference, format).read, range(len(reference.cells)))
