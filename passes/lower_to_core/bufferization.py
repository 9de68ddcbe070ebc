"""Between tensors and memrefs. Neither ever sees a later write through the other."""

from xdsl.dialects import bufferization

from ..emitter import Values
from .arrays import Array, writable_copy
from .defaults import default_array
from .lowering import Lowering
from .memref import copy_into, result_leaves
from .shapes import shaped
from .table import Lowered, lowers
from .tensor import new_sizes


@lowers(bufferization.ToTensorOp)
def lower_to_tensor(lowering: Lowering, op: bufferization.ToTensorOp) -> Array:
    return lowering.view(op.memref)


@lowers(bufferization.ToBufferOp, bufferization.CloneOp, reads_arrays=True)
def lower_to_buffer(
    lowering: Lowering, op: bufferization.ToBufferOp | bufferization.CloneOp
) -> Values:
    (source,) = op.operands
    copy = writable_copy(lowering, lowering.array(source), lowering.layout(source.type))
    return result_leaves(lowering, op, copy)


@lowers(bufferization.AllocTensorOp)
def lower_alloc_tensor(lowering: Lowering, op: bufferization.AllocTensorOp) -> Lowered:
    if op.copy is not None:
        return lowering.get(op.copy)
    sizes = new_sizes(lowering, op, op.dynamic_sizes)
    return default_array(lowering, shaped(op.tensor.type), sizes)


@lowers(bufferization.MaterializeInDestinationOp, reads_arrays=True)
def lower_materialize(lowering: Lowering, op: bufferization.MaterializeInDestinationOp) -> Lowered:
    source = lowering.array(op.source)
    if op.result is None:
        copy_into(lowering, source, lowering.view(op.dest))
        return ()
    lowering.check_same_sizes(lowering.array(op.dest).sizes, source.sizes)
    return source
