"""Lowers `bufferization`. Unless borrowed, neither side sees the other's later writes."""

from dataclasses import replace

from xdsl.dialects import bufferization
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation

from ...dialects import ad, core
from ..support.emitter import Values
from .arrays import Array, View, freeze, fresh_copy, stored, writable, write_all
from .defaults import default_array, may_be_dense, new_memref
from .lowering import Lowering
from .memref import copy_into, result_leaves
from .shapes import conform, shaped
from .table import Lowered, to_core
from .tensor import new_sizes


@to_core(bufferization.ToTensorOp)
def lower_to_tensor(lowering: Lowering, op: bufferization.ToTensorOp) -> Array:
    view = lowering.view(op.memref)
    if ad.MATRIX in op.attributes:
        return freeze(lowering, View.of_all(lowering, view.object, view.layout, view.sizes, False))
    if ad.BORROWED not in op.attributes:
        return view
    length = lowering.value(core.LengthOp(view.object))
    whole = View.of_all(lowering, view.object, view.layout, view.sizes, frozen=True)
    found = (view.offset, length, *view.strides)
    wanted = (0, lowering.product(view.sizes), *whole.strides)
    (object,) = lowering.branch(
        lowering.all_of(lowering.test("eq", a, b) for a, b in zip(found, wanted, strict=True)),
        lambda: [view.object],
        lambda: [stored(lowering, view, view.layout).object],
    )
    return replace(whole, object=object)


@to_core(bufferization.ToBufferOp, reads_arrays=True)
def lower_to_buffer(lowering: Lowering, op: Operation) -> Values:
    (source,) = op.operands
    take = stored if ad.BORROWED in op.attributes else writable
    return result_leaves(
        lowering, op, take(lowering, lowering.array(source), lowering.layout(source.type))
    )


@to_core(bufferization.CloneOp)
def lower_clone(lowering: Lowering, op: bufferization.CloneOp) -> Values:
    source, type = lowering.view(op.input), shaped(op.output.type)
    assert isinstance(type, MemRefType)
    sizes = conform(lowering, source.sizes, type)
    if may_be_dense(lowering, type, sizes):
        return result_leaves(lowering, op, fresh_copy(lowering, source, source.layout))
    clone = new_memref(lowering, type, sizes)
    write_all(lowering, source, [clone], independent=False)
    return result_leaves(lowering, op, clone)


@to_core(bufferization.AllocTensorOp)
def lower_alloc_tensor(lowering: Lowering, op: bufferization.AllocTensorOp) -> Lowered:
    if op.copy is not None:
        return lowering.lowered(op.copy)
    sizes = new_sizes(lowering, op, op.dynamic_sizes)
    return default_array(lowering, shaped(op.tensor.type), sizes)


@to_core(bufferization.MaterializeInDestinationOp, reads_arrays=True)
def lower_materialize(lowering: Lowering, op: bufferization.MaterializeInDestinationOp) -> Lowered:
    source = lowering.array(op.source)
    if op.result is None:
        copy_into(lowering, source, lowering.view(op.dest), core.UNINITIALIZED in op.attributes)
        return ()
    lowering.check_same_sizes(lowering.array(op.dest).sizes, source.sizes)
    return source
