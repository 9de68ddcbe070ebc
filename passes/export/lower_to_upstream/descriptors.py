"""Takes apart and builds the struct that MLIR lowers a memref to.

The casts between the two cancel against those of `--convert-to-llvm`.
"""

from typing import NamedTuple

from xdsl.dialects import arith, llvm
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ComplexType,
    DenseArrayBase,
    MemRefType,
    UnrealizedConversionCastOp,
    i64,
)
from xdsl.ir import Attribute, SSAValue

from ....dialects import core
from ....dialects.leaves import stored_strides
from ...support.emitter import Values
from .heap import HeapEmitter, ptr, row_type

_ALLOCATION, _BASE, _OFFSET, _SIZES, _STRIDES = range(5)


class Descriptor(NamedTuple):
    """A memref's parts. Sizes and strides are indices, and count elements."""

    type: MemRefType
    allocation: SSAValue
    """What `memref.dealloc` frees."""
    first: SSAValue
    """The address of the element whose indices are all zero."""
    sizes: Values
    strides: Values

    def element(self, emit: HeapEmitter, distance: SSAValue) -> SSAValue:
        return _moved(emit, self.first, self.type, distance)

    def span(self, emit: HeapEmitter) -> tuple[SSAValue, SSAValue]:
        """The distance to the lowest element, and the length from there through the highest."""
        zero, one = emit.index(0), emit.index(1)
        lowest, length, is_empty = zero, one, emit.boolean(False)
        for size, stride in zip(self.sizes, self.strides, strict=True):
            reach = emit.mul(emit.sub(size, one), stride)
            below, above = (emit.apply(op, reach, zero) for op in (arith.MinSIOp, arith.MaxSIOp))
            lowest, length = emit.add(lowest, below), emit.add(length, emit.sub(above, below))
            is_empty = emit.apply(arith.OrIOp, is_empty, emit.compare("eq", size, zero))
        return lowest, emit.select(is_empty, zero, length)


def describe(emit: HeapEmitter, memref: SSAValue) -> Descriptor:
    type = memref.type
    assert isinstance(type, MemRefType)
    struct = emit.convert(UnrealizedConversionCastOp, memref, _struct_type(type))

    def field(word: Attribute, *path: int) -> SSAValue:
        return emit.value(llvm.ExtractValueOp(DenseArrayBase.from_list(i64, path), struct, word))

    def number(known: int | None, *path: int) -> SSAValue:
        if known is None:
            return emit.convert(arith.IndexCastOp, field(i64, *path), core.index)
        return emit.index(known)

    sizes = [number(_known(size), _SIZES, axis) for axis, size in enumerate(type.get_shape())]
    strides = [number(known, _STRIDES, axis) for axis, known in enumerate(type.get_strides() or ())]
    first = _moved(emit, field(ptr, _BASE), type, number(type.get_offset(), _OFFSET))
    return Descriptor(type, field(ptr, _ALLOCATION), first, sizes, strides)


def memref_of(
    emit: HeapEmitter,
    type: MemRefType,
    allocation: SSAValue,
    elements: SSAValue,
    offset: SSAValue,
    dynamic: Values,
) -> SSAValue:
    """`dynamic` holds the sizes, and then the strides, that are among the leaves of `type`."""
    remaining = iter(dynamic)

    def number(known: int | None) -> SSAValue:
        return next(remaining) if known is None else emit.index(known)

    sizes = [number(_known(size)) for size in type.get_shape()]
    strides = [*map(number, stored_strides(type))] or _row_major(emit, sizes)
    stated = emit.index(type.get_offset() or 0)
    fields: dict[tuple[int, ...], SSAValue] = {
        (_ALLOCATION,): allocation,
        (_BASE,): _moved(emit, elements, type, emit.sub(offset, stated)),
        (_OFFSET,): stated,
        **{(_SIZES, axis): size for axis, size in enumerate(sizes)},
        **{(_STRIDES, axis): stride for axis, stride in enumerate(strides)},
    }
    struct = emit.value(llvm.UndefOp(_struct_type(type)))
    for path, value in fields.items():
        word = value if value.type == ptr else emit.convert(arith.IndexCastOp, value, i64)
        struct = emit.value(llvm.InsertValueOp(DenseArrayBase.from_list(i64, path), struct, word))
    return emit.convert(UnrealizedConversionCastOp, struct, type)


def _known(size: int) -> int | None:
    return None if size == DYNAMIC_INDEX else size


def _row_major(emit: HeapEmitter, sizes: Values) -> Values:
    strides = [emit.index(1)] if sizes else []
    for size in reversed(sizes[1:]):
        strides.insert(0, emit.mul(size, strides[0]))
    return strides


def _struct_type(type: MemRefType) -> Attribute:
    rank = type.get_num_dims()
    arrays = 2 * [llvm.LLVMArrayType(rank, i64)] if rank else []
    return llvm.LLVMStructType.from_type_list([ptr, ptr, i64, *arrays])


def _moved(emit: HeapEmitter, pointer: SSAValue, type: MemRefType, distance: SSAValue) -> SSAValue:
    element = type.element_type
    words = 2 * [element.element_type] if isinstance(element, ComplexType) else [element]
    steps = emit.convert(arith.IndexCastOp, distance, i64)
    return emit.value(llvm.GEPOp(pointer, [llvm.GEP_USE_SSA_VAL], row_type(words), [steps]))
