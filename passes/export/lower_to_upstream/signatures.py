"""Gives public functions the memrefs and tensors of their source signatures.

Such a function becomes an adapter that calls a private function on leaves. No argument is copied: a
*borrowed* object stands for the caller's elements. Memrefs that overlap share one such object, so
that their shadows and copies overlap in the same way.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeGuard

from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ComplexType,
    MemRefType,
    NoneAttr,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    TupleType,
    UnitAttr,
    i1,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue

from ....dialects import agg, core
from ....dialects.leaves import Leaves, stored_strides
from ....dialects.numbers import held_as, is_number
from ....dialects.symbols import Symbols, is_private
from ....dialects.types import map_type
from ....dialects.upstream.bufferization import ToBufferOp, ToTensorOp
from ....dialects.walking import walk
from ...support.emitter import Values, name_value, new_function
from ...support.source_view import signature_of
from .descriptors import Descriptor, describe, memref_of
from .dispatch import Layouts
from .heap import RUNTIME_PREFIX, HeapEmitter, ptr, upstream_type, words_of

_INNER_PREFIX = f"{RUNTIME_PREFIX}leaves."
_C_INTERFACE = "llvm.emit_c_interface"

_Array = MemRefType | TensorType


def is_adapter(op: Operation) -> bool:
    if not isinstance(op, func.FuncOp):
        return False
    inner = SymbolRefAttr(_INNER_PREFIX + op.sym_name.data)
    return any(isinstance(each, func.CallOp) and each.callee == inner for each in walk(op))


class Signatures:
    """Needs the declarations of types, so it must be made before they are removed."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols, self._leaves = symbols, Leaves(symbols)
        self._sides: dict[func.FuncOp, tuple[list[Attribute], list[Attribute]]] = {}
        for function in symbols.functions():
            if not (function.is_declaration or is_private(function)):
                signature = signature_of(function)
                sides = [*self._spread(signature.inputs)], [*self._spread(signature.outputs)]
                if any(_is_kept(type) for side in sides for type in side):
                    self._sides[function] = sides
        self.borrowed = {
            tuple(words_of(self._leaves.element_layout(type)))
            for inputs, _ in self._sides.values()
            for type in filter(_is_kept, inputs)
        }
        """The words of an element of each kind of array that may be borrowed."""

    def _spread(self, types: Iterable[Attribute]) -> Iterator[Attribute]:
        """The arrays that are kept, also those in structs and tuples, and the other leaves."""
        for type in types:
            if _is_kept(type):
                yield map_type(type, held_as)
            elif isinstance(type, agg.StructType | TupleType):
                yield from self._spread(self._leaves.parts(type))
            else:
                yield from (upstream_type(leaf.type) for leaf in self._leaves.of(type))

    def add_adapters(self, layouts: Layouts) -> None:
        """Call this once the functions are in upstream dialects."""
        names = {op.sym_name.data for op in self._sides}
        for op in walk(self._symbols.module):
            if isinstance(op, func.CallOp) and (name := op.callee.root_reference.data) in names:
                op.callee = SymbolRefAttr(_INNER_PREFIX + name)
        for function, sides in self._sides.items():
            adapter = new_function(function.sym_name.data, *sides, function.location, private=False)
            if _C_INTERFACE in function.attributes:
                adapter.attributes[_C_INTERFACE] = function.attributes.pop(_C_INTERFACE)
            inner = function.clone()
            inner.sym_name = StringAttr(_INNER_PREFIX + function.sym_name.data)
            inner.sym_visibility = StringAttr("private")
            inner.attributes.pop("llvm.linkage", None)
            self._symbols.add(inner, after=function)
            self._symbols.remove(function)
            self._symbols.add(adapter, after=inner)
            _Adapter(adapter, self._leaves, layouts).write(inner)


def _is_kept(type: Attribute) -> TypeGuard[_Array]:
    """Whether `type` is an array that MLIR lays out as Tanoak does."""
    if not isinstance(type, _Array):
        return False
    is_local = isinstance(type, TensorType) or isinstance(type.memory_space, NoneAttr)
    return is_local and (is_number(type.element_type) or isinstance(type.element_type, ComplexType))


def _buffer_type(type: _Array) -> MemRefType:
    return type if isinstance(type, MemRefType) else MemRefType(type.element_type, type.shape)


class _Adapter(HeapEmitter):
    def __init__(self, function: func.FuncOp, leaves: Leaves, layouts: Layouts) -> None:
        super().__init__(function.body.block, function.location)
        self._function, self._leaves, self._layouts = function, leaves, layouts

    def write(self, inner: func.FuncOp) -> None:
        arguments, signature = self._function.args, self._function.function_type
        views = {each: self._describe(each) for each in arguments if _is_kept(each.type)}
        objects = {each: self._borrow(view) for each, view in views.items()}
        memrefs = [each for each in views if isinstance(each.type, MemRefType)]
        objects.update(zip(memrefs, self._join([objects[each] for each in memrefs]), strict=True))
        if ptr in (*signature.inputs, *signature.outputs):
            # A heap value may keep a tensor for longer than the caller does.
            objects |= {each: self._copy(objects[each]) for each in views if each not in memrefs}

        leaves: list[SSAValue] = []
        for each in arguments:
            name_value(each, inner.args[len(leaves)].name_hint)
            leaves += self._to_leaves(each, views[each], objects[each]) if each in views else [each]
        words = iter(self.call(inner, leaves))
        results = [
            self._from_leaves(type, [*islice(words, len(self._leaves.of(type)))])
            if _is_kept(type)
            else next(words)
            for type in signature.outputs
        ]
        for object in objects.values():
            self.runtime("release", [object])
        self.return_(results)

    def _describe(self, array: SSAValue) -> Descriptor:
        if isinstance(array.type, TensorType):
            array = self._convert(ToBufferOp, array, _buffer_type(array.type), "read_only")
        return describe(self, array)

    def _borrow(self, view: Descriptor) -> SSAValue:
        layout = self._layouts.number(self._leaves.element_layout(view.type))
        lowest, length = view.span(self)
        start = view.element(self, lowest)
        return self.runtime("borrow", [self.index(layout), start, length, view.allocation], ptr)[0]

    def _join(self, objects: Values) -> Values:
        if len(objects) < 2:
            return objects
        table = self.value(llvm.AllocaOp(self.constant(len(objects), i64), ptr), "objects")
        places = [self.value(llvm.GEPOp(table, [n], ptr)) for n in range(len(objects))]
        for object, place in zip(objects, places, strict=True):
            self.store(object, place)
        self.runtime("join_all", [table, self.index(len(objects))])
        return [self.load(place, ptr) for place in places]

    def _copy(self, object: SSAValue) -> SSAValue:
        (copy,) = self.runtime("duplicate", [object], ptr)
        self.runtime("release", [object])
        return copy

    def _to_leaves(self, array: SSAValue, view: Descriptor, object: SSAValue) -> Values:
        sizes = _dynamic(view.sizes, view.type.get_shape(), DYNAMIC_INDEX)
        if isinstance(array.type, TensorType):
            return [object, *sizes]
        (offset,) = self.runtime("position", [object, view.first], core.index)
        return [object, offset, *sizes, *_dynamic(view.strides, stored_strides(view.type), None)]

    def _from_leaves(self, type: _Array, leaves: Values) -> SSAValue:
        """The array takes over the reference, and `memref.dealloc` frees the object."""
        object, *rest = leaves
        if isinstance(type, TensorType):
            # This copies a constant, an argument, and what another result holds too.
            object, rest = self.runtime("thaw", [object], ptr, i1)[0], [self.index(0), *rest]
        offset, *dynamic = rest
        (elements,) = self.runtime("elements", [object], ptr)
        (allocation,) = self.runtime("hand_over", [object], ptr)
        buffer = memref_of(self, _buffer_type(type), allocation, elements, offset, dynamic)
        if isinstance(type, MemRefType):
            return buffer
        return self._convert(ToTensorOp, buffer, type, "restrict", "writable")

    def _convert(
        self, kind: type[Operation], array: SSAValue, type: Attribute, *flags: str
    ) -> SSAValue:
        properties: dict[str, Attribute] = dict.fromkeys(flags, UnitAttr())
        return self.value(kind.create(operands=[array], result_types=[type], properties=properties))


def _dynamic(values: Values, declared: Sequence[int | None], unknown: int | None) -> Values:
    return [value for value, known in zip(values, declared, strict=False) if known == unknown]
