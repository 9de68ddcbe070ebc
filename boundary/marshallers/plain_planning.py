"""Builds the marshallers of IR types, whose plain values `backend/plain.py` lists."""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import (
    ComplexType,
    FunctionType,
    MemRefType,
    ModuleOp,
    TensorType,
    TupleType,
)
from xdsl.ir import Attribute

from ...backend.plain import dtype_of, is_number, width_of
from ...diagnostics import CompileError, with_deep_stack
from ...dialects import adt, agg, core
from ...dialects.half_floats import HALF_FORMATS
from ...dialects.leaves import UnsupportedType
from ...dialects.numbers import held_as, is_half, is_scalar
from ...dialects.symbols import Symbols
from ...dialects.walking import walk
from ...passes.support.source_view import signature_of
from ..converter import marshallers
from ..converter.adapters import ComplexNumber, NestedLists
from ..converter.caller import Plan
from ..converter.marshallers import Extent, Marshaller
from ..converter.records import Access
from ..plain.validation import Parameters
from .half_floats import HalfArray, HalfFloat
from .plain import Constructor, NarrowIntegers, Row, Struct
from .planning import Offsets, Planner

_LIST_FLAG, _TUPLE_FLAG, _DICT_FLAG = 1 << 25, 1 << 26, 1 << 29
_LIST: dict[str, Any] = {"cls": list, "access": Access.LIST, "subclasses": _LIST_FLAG | _TUPLE_FLAG}
_SHARED_LIST = _LIST | {"shareable": True}
_DICT: dict[str, Any] = {"cls": dict, "access": Access.KEY, "subclasses": _DICT_FLAG}


@with_deep_stack
def plain_plan(module: ModuleOp, name: str, names: Sequence[str] = ()) -> Plan:
    """The plan of a function in core form. Its result is the list of the function's results."""
    symbols = Symbols(module)
    function = symbols.function(name)
    signature = signature_of(function)
    inputs, output = signature.inputs.data, agg.tuple_of(signature.outputs)
    try:
        names = names or Parameters(function, symbols).names
        return PlainPlanner(symbols).plan(names, inputs, output)
    except UnsupportedType as error:
        raise CompileError(function, str(error)) from None


@with_deep_stack
def pausing_plan(module: ModuleOp, plan: Plan) -> Plan:
    """`plan`, for a function in core form that pauses."""
    pause = next(op for op in walk(module) if isinstance(op, core.PauseOp))
    signature = pause.attributes[core.SIGNATURE]
    assert isinstance(signature, FunctionType)
    return PlainPlanner(Symbols(module)).pausing(plan, *signature.inputs, *signature.outputs)


class PlainPlanner(Planner[Attribute]):
    def ir_type(self, type: Attribute) -> Attribute:
        return type

    def make(self, type: Attribute, offsets: Offsets) -> Marshaller:
        expected = str(type)
        match type:
            case _ if is_half(type):
                held = self.number(held_as(type), offsets[0], expected)
                return HalfFloat(expected, cls=HALF_FORMATS[type.name], children=[held])
            case ComplexType():
                parts = self.parts([type.element_type] * 2, offsets)
                pair = marshallers.Record(expected, cls=tuple, access=Access.TUPLE, children=parts)
                return ComplexNumber(expected, cls=complex, children=[pair])
            case _ if is_number(type):
                return self.number(type, offsets[0], expected)
            case agg.StringType():
                return self.string(offsets)
            case TupleType():
                return self._list(type.types.data, offsets, expected)
            case agg.StructType():
                fields = self.symbols.fields(type)
                names = tuple(field.label.data for field in fields)
                children = self.parts([field.type for field in fields], offsets)
                expected = f"a dict with keys {list(names)} ({type})"
                return Struct(expected, children=children, names=names, **_DICT)
            case adt.DataType() if not self.symbols.is_closure(type):
                return self._data(type, offsets)
            case TensorType() | MemRefType() if is_scalar(type.element_type):
                return self._numbers(type, offsets)
            case TensorType() if type.get_num_dims() == 1:
                return self.sequence(type, offsets, expected, type.element_type, **_SHARED_LIST)
            case TensorType() | MemRefType():
                return self._nested_lists(type, offsets)
            case adt.DataType():
                raise UnsupportedType("a closure cannot be passed to or from the caller")
            case _:
                raise UnsupportedType(
                    f"a value of type {type} cannot be passed to or from the caller"
                )

    def _numbers(self, type: TensorType | MemRefType, offsets: Offsets) -> Marshaller:
        element, dtype = type.element_type, dtype_of(held_as(type.element_type))
        array = self.array(type, offsets, str(type), dtype, False)
        if is_half(element):
            array.writes = array.mutable
            return HalfArray(str(type), cls=HALF_FORMATS[element.name], children=[array])
        if dtype.kind not in "iu" or width_of(element) == 8 * dtype.itemsize:
            return array
        number, array.writes = self.number(element, 0, ""), array.mutable
        return NarrowIntegers(
            str(type), children=[array], smallest=number.smallest, largest=number.largest
        )

    def _list(self, types: Sequence[Attribute], offsets: Offsets, of: str) -> Marshaller:
        children = self.parts(types, offsets)
        return Row(f"a list of {len(types)} (for {of})", children=children, **_LIST)

    def _data(self, type: Attribute, offsets: Offsets) -> Marshaller:
        constructors = self.symbols.constructors(type)
        tags = {each.label.data: tag for tag, each in enumerate(constructors)}
        expected = f"a dict with one of the keys {list(tags)} ({type})"

        def variant(tag: int, offsets: Offsets) -> Marshaller:
            label = constructors[tag].label.data
            fields = self._list(constructors[tag].types, offsets, label)
            return Constructor(expected, children=[fields], names=(label,), **_DICT)

        return self.union(type, offsets, variant, expected, cls=tags, access=Access.KEY)

    def _nested_lists(self, type: TensorType | MemRefType, offsets: Offsets) -> Marshaller:
        items = self.sequence(type, offsets, str(type), type.element_type, **_LIST)
        leaves = [self.number(core.index, at, "index") for at in offsets[1:]]
        flat = marshallers.Record(str(type), children=[items, *leaves], **_LIST)
        nested = NestedLists(str(type), children=[flat], axes=items.axes)
        nested.mutable, nested.offset_at, items.axes = items.mutable, items.offset_at, (Extent(),)
        return nested
