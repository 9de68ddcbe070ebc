"""Writes the IR for data of each Python type, in whichever form `Representation` gives it."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache, partial
from typing import Any

from xdsl.dialects import func, memref, tensor
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    MemRefType,
    ShapedType,
    TensorType,
    TupleType,
    UnitAttr,
)
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint

from ...dialects import adt, agg, core, patterns
from ...dialects.text import new_context
from ...dialects.upstream.memref import ReallocOp
from ...dialects.upstream.tensor import GenerateOp
from ...passes.support.emitter import Emitter, Values, terminator_of
from ..dict_layout import WORDS
from ..representation import UNIT, Representation
from ..types import Array, Dict, Enum, Function, List, Record, Scalar, String, Tuple, Type, Union

IN_BOUNDS = {"core.in_bounds": UnitAttr()}

_MOST_ALTERNATIVES = 4
"""More are matched by a wildcard, or each `elif isinstance` would list all the classes left."""


@cache
def op_class(name: str) -> type[Operation]:
    return new_context().get_op(name)


def element_type(array: SSAValue) -> Attribute:
    assert isinstance(array.type, TensorType | MemRefType)
    return array.type.element_type


class Writer(Emitter):
    """The emitter for one function."""

    def __init__(self, representation: Representation, function: func.FuncOp) -> None:
        super().__init__(function.body.block, function.location)
        self.types = representation
        self.symbols = representation.symbols
        self._entry = function.body.block
        self._hoisted: dict[Hashable, SSAValue] = {}

    def op(self, name: str, operands: Values, type: Attribute) -> SSAValue:
        return self.value(op_class(name).create(operands=operands, result_types=[type]))

    # Constants are made once, at the top of the function.

    def _hoist(self, key: Hashable, make: Callable[[], SSAValue]) -> SSAValue:
        if key not in self._hoisted:
            with self.at(InsertPoint.at_start(self._entry)):
                self._hoisted[key] = make()
        return self._hoisted[key]

    def constant(self, number: float, type: Attribute) -> SSAValue:
        make = super().constant
        return self._hoist((repr(number), type), lambda: make(number, type))

    def placeholder(self, type: Attribute) -> SSAValue:
        if isinstance(
            type, agg.StructType | adt.DataType | agg.StringType | ShapedType | TupleType
        ):
            make = super().placeholder
            return self.unit() if type == UNIT else self._hoist(type, lambda: make(type))
        return super().placeholder(type)

    def unit(self) -> SSAValue:
        return self._hoist(None, lambda: self.make(UNIT, []))

    def literal(self, contents: Any, type: Type) -> SSAValue:
        match type:
            case Scalar(kind="c"):
                parts = [self.literal(part, type.real) for part in (contents.real, contents.imag)]
                return self.make(self.types.of(type), parts)
            case Scalar():
                return self.constant(
                    float(contents) if type.kind == "f" else int(contents), self.types.of(type)
                )
            case String():
                return self._hoist(contents, lambda: self.value(agg.StringOp(contents)))
            case Enum(is_flag=True):
                return self.index(contents.value)
            case Enum():
                return self.construct(self.types.of(type), contents.name, [])
        return self.unit()

    # Structs and unions

    def pack(self, type: Type, parts: Values) -> SSAValue:
        if isinstance(type, Function):
            return self.construct(self.types.of(type), "Captures", parts)
        if isinstance(type, Dict):
            empty = (self.tensor_of([], core.index) for _ in self.types.extras)
            parts = [*parts, *(self.new_list(WORDS, each) for each in empty)]
        if not isinstance(type, Record):
            return self.make(self.types.of(type), parts)
        struct = self.make(self.types.struct(type), parts)
        return self.box(struct) if type in self.types.written else struct

    def part(self, whole: SSAValue, type: Type, position: int) -> SSAValue:
        if isinstance(type, Function):
            return self.switch(self.symbols, whole, {"Captures": lambda *all: [all[position]]})[0]
        return self.get(self.symbols, self.unbox(whole), position)

    def box(self, contents: SSAValue) -> SSAValue:
        box = self.value(memref.AllocOp([], [], MemRefType(contents.type, [])))
        self.store(contents, box, [])
        return box

    def unbox(self, value: SSAValue) -> SSAValue:
        return self.load(value, []) if isinstance(value.type, ShapedType) else value

    def match(
        self,
        scrutinee: SSAValue,
        type: Union,
        groups: Sequence[Sequence[Type]],
        arm: Callable[..., Values],
        binds: Sequence[bool],
    ) -> Values:
        """`arm` takes a group's position and, if that group `binds`, its one member's value."""
        labels = self.types.constructors(type)
        arms: list[adt.Arm] = []
        largest = max(range(len(groups)), key=lambda position: len(groups[position]))
        rest = largest if len(groups[largest]) > _MOST_ALTERNATIVES and not binds[largest] else None
        for position, (group, is_bound) in enumerate(zip(groups, binds, strict=True)):
            if position == rest:
                continue
            inner = patterns.Binder(0) if is_bound else patterns.Wildcard()
            options = tuple(patterns.Constructor(labels[member], (inner,)) for member in group)
            pattern = options[0] if len(options) == 1 else patterns.Alternatives(options)
            binders = [self.types.of(group[0])] if is_bound else []
            arms.append(
                adt.Arm((pattern,), self.region(binders, partial(arm, position), adt.YieldOp))
            )
        if rest is not None:
            others = self.region([], partial(arm, rest), adt.YieldOp)
            arms.append(adt.Arm((patterns.Wildcard(),), others))
        results = terminator_of(arms[0].body.block).operand_types
        if rest is None and sum(map(len, groups)) < len(labels):
            # An earlier test ruled the others out.
            never = self.region([], lambda: list(map(self.placeholder, results)), adt.YieldOp)
            arms.append(adt.Arm((patterns.Wildcard(),), never))
        return self.insert(adt.MatchOp([scrutinee], arms, results)).results

    # Tensors and memrefs

    def load(self, array: SSAValue, indices: Values, checked: bool = False) -> SSAValue:
        kind = tensor.ExtractOp if isinstance(array.type, TensorType) else memref.LoadOp
        attributes = {} if checked or not indices else IN_BOUNDS
        return self.value(
            kind.create(
                operands=[array, *indices],
                result_types=[element_type(array)],
                attributes=attributes,
            )
        )

    def store(self, value: SSAValue, array: SSAValue, indices: Values) -> None:
        attributes = IN_BOUNDS if indices else {}
        self.insert(memref.StoreOp.create(operands=[value, array, *indices], attributes=attributes))

    def dim(self, array: SSAValue, axis: int) -> SSAValue:
        name = "tensor.dim" if isinstance(array.type, TensorType) else "memref.dim"
        return self.op(name, [array, self.index(axis)], core.index)

    def generate(self, sizes: Values, element: Callable[..., SSAValue]) -> SSAValue:
        body: Region = self.region(
            [core.index] * len(sizes), lambda *at: [element(*at)], tensor.YieldOp
        )
        type = TensorType(terminator_of(body.block).operand_types[0], [DYNAMIC_INDEX] * len(sizes))
        return self.value(GenerateOp(sizes, body, type))

    def tensor_of(self, items: Values, element: Attribute) -> SSAValue:
        dynamic = TensorType(element, [DYNAMIC_INDEX])
        if not items:
            return self.op("tensor.empty", [self.index(0)], dynamic)
        fixed = self.op("tensor.from_elements", items, TensorType(element, [len(items)]))
        return self.op("tensor.cast", [fixed], dynamic)

    def to_buffer(self, array: SSAValue) -> SSAValue:
        if not isinstance(array.type, TensorType):
            return array
        return self.op(
            "bufferization.to_buffer", [array], MemRefType(element_type(array), array.type.shape)
        )

    def to_tensor(self, array: SSAValue) -> SSAValue:
        if not isinstance(array.type, MemRefType):
            return array
        return self.op(
            "bufferization.to_tensor", [array], TensorType(element_type(array), array.type.shape)
        )

    def as_values(self, value: SSAValue, type: Type) -> SSAValue:
        """An array, or each in a tuple, as a tensor."""
        if not isinstance(type, Tuple):
            return self.to_tensor(value) if isinstance(type, Array) else value
        parts = [self.as_values(self.part(value, type, i), t) for i, t in enumerate(type.items)]
        return self.make(self.types.of_values(type), parts)

    def as_memory(self, value: SSAValue, type: Type) -> SSAValue:
        """The reverse of `as_values`."""
        if value.type == self.types.of(type):
            return value
        if isinstance(type, Array):
            buffer = self.to_buffer(value)
            return (
                buffer if type.contiguous else self.op("memref.cast", [buffer], self.types.of(type))
            )
        parts = [self.as_memory(self.part(value, type, i), t) for i, t in enumerate(type.parts)]
        return self.pack(type, parts)

    def view(
        self, base: SSAValue, offset: SSAValue, sizes: Values, strides: Values, type: Attribute
    ) -> SSAValue:
        op = memref.ReinterpretCastOp.from_dynamic(base, [offset], sizes, strides, type)
        op.attributes.update(IN_BOUNDS)
        return self.value(op)

    def prefix(self, buffer: SSAValue, length: SSAValue) -> SSAValue:
        base, offset, *_ = self.insert(memref.ExtractStridedMetaDataOp(buffer)).results
        return self.view(base, offset, [length], [self.index(1)], buffer.type)

    def reserve(self, buffer: SSAValue, length: SSAValue) -> SSAValue:
        """`buffer`, or a copy of twice the length if it is shorter than `length`."""

        def grown() -> Values:
            room = self.add(self.add(length, length), self.index(2))
            return [self.op(ReallocOp.name, [buffer, room], buffer.type)]

        return self.if_(self.compare("sgt", length, self.dim(buffer, 0)), grown, lambda: [buffer])[
            0
        ]

    # Lists

    def new_list(self, type: List, items: SSAValue) -> SSAValue:
        """A list of exactly `items`: a tensor, or a memref that nothing else will use."""
        if type not in self.types.written:
            return self.to_tensor(items)
        buffer = self.to_buffer(items)
        return (
            self.box(self.header(self.dim(buffer, 0), buffer))
            if type in self.types.resized
            else buffer
        )

    def header(self, length: SSAValue, buffer: SSAValue) -> SSAValue:
        return self.make(agg.tuple_of([core.index, buffer.type]), [length, buffer])

    def items(self, items: SSAValue, type: List) -> SSAValue:
        """The tensor or memref that starts with a list's items."""
        return self.get(self.symbols, self.unbox(items), 1) if type in self.types.resized else items

    def length(self, items: SSAValue, type: List) -> SSAValue:
        return (
            self.get(self.symbols, self.unbox(items), 0)
            if type in self.types.resized
            else self.dim(items, 0)
        )
