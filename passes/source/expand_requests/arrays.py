"""Emits reads, writes and allocations of tensors and memrefs of any element type."""

from collections.abc import Callable

from xdsl.dialects import memref, tensor
from xdsl.dialects.bufferization import CloneOp
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, NoneAttr, TensorType, UnitAttr
from xdsl.ir import Attribute, SSAValue

from ....dialects import ad, core
from ....dialects.upstream import bufferization
from ....dialects.upstream.tensor import GenerateOp, ReshapeOp
from ...support.emitter import Emitter, Values

ArrayType = TensorType | MemRefType

_IN_BOUNDS = {core.IN_BOUNDS: UnitAttr()}


def array_type(type: Attribute) -> ArrayType:
    assert isinstance(type, ArrayType), f"{type} is not an array"
    return type


def sizes_of(emit: Emitter, array: SSAValue) -> list[SSAValue]:
    kind = tensor.DimOp if isinstance(array.type, TensorType) else memref.DimOp
    return [
        emit.value(kind.create(operands=[array, emit.index(axis)], result_types=[core.index]))
        if size == DYNAMIC_INDEX
        else emit.index(size)
        for axis, size in enumerate(array_type(array.type).get_shape())
    ]


def read(emit: Emitter, array: SSAValue, indices: Values) -> SSAValue:
    kind = tensor.ExtractOp if isinstance(array.type, TensorType) else memref.LoadOp
    element = array_type(array.type).element_type
    return emit.value(kind.create(operands=[array, *indices], result_types=[element]))


def write(emit: Emitter, array: SSAValue, indices: Values, element: SSAValue) -> SSAValue:
    """The array with `element` in it: a new tensor, or the same memref."""
    operands = [element, array, *indices]
    if isinstance(array.type, TensorType):
        return emit.value(tensor.InsertOp.create(operands=operands, result_types=[array.type]))
    emit.insert(memref.StoreOp.create(operands=operands))
    return array


def read_entry(emit: Emitter, vector: SSAValue, index: SSAValue) -> SSAValue:
    """An element of a memref of rank 1, at an index that is known to be in bounds."""
    element = array_type(vector.type).element_type
    return emit.value(
        memref.LoadOp.create(
            operands=[vector, index], result_types=[element], attributes=_IN_BOUNDS
        )
    )


def write_entry(emit: Emitter, vector: SSAValue, index: SSAValue, element: SSAValue) -> None:
    """Store what `read_entry` loads."""
    emit.insert(memref.StoreOp.create(operands=[element, vector, index], attributes=_IN_BOUNDS))


def for_each(emit: Emitter, sizes: Values, initial: Values, body: Callable[..., Values]) -> Values:
    """Loop in row-major order. `body` takes the list of indices, then each carried value."""

    def nest(indices: Values, carried: Values) -> Values:
        if len(indices) == len(sizes):
            return body(indices, *carried)
        return emit.for_(sizes[len(indices)], carried, lambda i, *c: nest([*indices, i], c))

    return nest([], initial)


def generate(
    emit: Emitter, type: ArrayType, sizes: Values, element: Callable[[Values], SSAValue]
) -> SSAValue:
    """A new tensor, whose `element` at each list of indices depends on no other."""
    body = emit.region([core.index] * len(sizes), lambda *at: [element(at)], tensor.YieldOp)
    operands = dynamic_sizes(type, sizes)
    return emit.value(GenerateOp.create(operands=operands, result_types=[type], regions=[body]))


def reshape(emit: Emitter, source: SSAValue, type: ArrayType, sizes: Values) -> SSAValue:
    """The elements of a tensor, in row-major order, as one of other sizes."""
    listed = TensorType(core.index, [len(sizes)])
    shape = emit.value(tensor.FromElementsOp.create(operands=sizes, result_types=[listed]))
    return emit.value(ReshapeOp.create(operands=[source, shape], result_types=[type]))


def empty(emit: Emitter, type: ArrayType, sizes: Values) -> SSAValue:
    """A new tensor, or a new memref with no layout, whose elements are yet to be written."""
    if isinstance(type, TensorType):
        return emit.value(tensor.EmptyOp(dynamic_sizes(type, sizes), type))
    return emit.value(memref.AllocOp(dynamic_sizes(type, sizes), [], type))


def empty_like(emit: Emitter, array: SSAValue, sizes: Values) -> SSAValue:
    type = array_type(array.type)
    if isinstance(type, TensorType):
        return empty(emit, type, sizes)
    if not admits_row_major(type):
        return emit.value(core.CloneOp([array]))
    return _cast(emit, empty(emit, _row_major(type), sizes), type)


def to_tensor(emit: Emitter, source: SSAValue, borrows: bool) -> SSAValue:
    type = array_type(source.type)
    op = bufferization.ToTensorOp.create(
        operands=[source],
        result_types=[TensorType(type.element_type, type.shape)],
        attributes={ad.BORROWED: UnitAttr()} if borrows else {},
    )
    return emit.value(op)


def to_memref(emit: Emitter, source: SSAValue, type: MemRefType, borrows: bool) -> SSAValue:
    """A memref, whose type must admit row-major order. It is new unless it `borrows`."""
    op = bufferization.ToBufferOp.create(
        operands=[source],
        result_types=[_row_major(type)],
        attributes={ad.BORROWED: UnitAttr()} if borrows else {},
    )
    return _cast(emit, emit.value(op), type)


def clone(emit: Emitter, source: SSAValue) -> SSAValue:
    """A new memref with the same type and elements."""
    return emit.convert(CloneOp, source, source.type)


def _row_major(type: MemRefType) -> MemRefType:
    return MemRefType(type.element_type, type.shape, memory_space=type.memory_space)


def _cast(emit: Emitter, source: SSAValue, type: MemRefType) -> SSAValue:
    return source if source.type == type else emit.convert(memref.CastOp, source, type)


def admits_row_major(type: MemRefType) -> bool:
    if isinstance(type.layout, NoneAttr):
        return True
    strides = type.get_strides()
    dense = _row_major(type).get_strides()
    if strides is None or dense is None or type.get_offset():
        return False
    return all(stride in (None, wanted) for stride, wanted in zip(strides, dense, strict=True))


def dynamic_sizes(type: ArrayType, sizes: Values) -> Values:
    return [size for size, n in zip(sizes, type.get_shape(), strict=True) if n == DYNAMIC_INDEX]
