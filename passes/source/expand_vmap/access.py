"""Emits accesses to arrays whose indices `expand-vmap` knows to be in bounds."""

from collections.abc import Callable

from xdsl.dialects import memref, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, TensorType, UnitAttr
from xdsl.ir import Attribute, SSAValue

from ....dialects import agg, core
from ....dialects.leaves import Leaves, UnsupportedType
from ....dialects.symbols import Symbols
from ....dialects.upstream.tensor import GenerateOp
from ...support.emitter import Emitter, Values, terminator_of
from ..expand_requests import arrays


def mark_last(emit: Emitter, attribute: str) -> None:
    emit.last_op.attributes[attribute] = UnitAttr()


def read(emit: Emitter, vector: SSAValue, index: SSAValue) -> SSAValue:
    element = arrays.read(emit, vector, [index])
    mark_last(emit, core.IN_BOUNDS)
    return element


def generate(emit: Emitter, length: SSAValue, element: Callable[[SSAValue], SSAValue]) -> SSAValue:
    """A tensor of rank 1, of whatever type `element` gives."""
    body = emit.region([core.index], lambda at: [element(at)], tensor.YieldOp)
    type = TensorType(terminator_of(body.block).operand_types[0], [DYNAMIC_INDEX])
    return emit.value(GenerateOp([length], body, type))


def may_be_blank(symbols: Symbols, element: Attribute) -> bool:
    """Whether an array of such elements needs no initial contents, having no pointers to count."""
    try:
        return not any(core.is_pointer(leaf.type) for leaf in Leaves(symbols).of(element))
    except UnsupportedType:  # Lowering reports it.
        return False


def allocate(emit: Emitter, symbols: Symbols, element: Attribute, sizes: Values) -> SSAValue:
    """A memref of dynamic sizes, each of whose elements is then written once."""
    room = arrays.empty(emit, MemRefType(element, [DYNAMIC_INDEX] * len(sizes)), sizes)
    if may_be_blank(symbols, element):
        mark_last(emit, core.UNINITIALIZED)
    return room


def view(
    emit: Emitter, array: SSAValue, type: Attribute, offset: SSAValue, sizes: Values, steps: Values
) -> SSAValue:
    stated = zip(sizes, arrays.array_type(type).get_shape(), strict=True)
    shape = [size if known == DYNAMIC_INDEX else known for size, known in stated]
    op = memref.ReinterpretCastOp.from_dynamic(array, [offset], shape, steps, type)
    result = emit.value(op)
    mark_last(emit, core.IN_BOUNDS)
    return result


def slice_of(
    emit: Emitter, array: SSAValue, axis: int, index: SSAValue, type: Attribute
) -> SSAValue:
    """A view of a memref, without one of its axes."""
    base, offset, *rest = emit.insert(memref.ExtractStridedMetaDataOp(array)).results
    sizes, strides = list(rest[: len(rest) // 2]), list(rest[len(rest) // 2 :])
    del sizes[axis]
    return view(
        emit, base, type, emit.add(offset, emit.mul(index, strides.pop(axis))), sizes, strides
    )


def tuple_of(emit: Emitter, parts: Values) -> SSAValue:
    return emit.make(agg.tuple_of(part.type for part in parts), parts)
