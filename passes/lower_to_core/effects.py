"""The memory effects of source ops, which limit how far a read may be delayed."""

from xdsl.ir import Operation

from ...dialects import core
from ...dialects.leaves import Leaves
from ..support.structure import walk

_ONLY_PASS_MEMORY_ON = {"adt", "agg", "arith", "scf", "tensor"}
_ONLY_READ = {
    "affine.load",
    "bufferization.to_tensor",
    "memref.cast",
    "memref.collapse_shape",
    "memref.dim",
    "memref.expand_shape",
    "memref.extract_strided_metadata",
    "memref.load",
    "memref.reinterpret_cast",
    "memref.subview",
    "memref.transpose",
}


def may_read(leaves: Leaves, op: Operation) -> bool:
    return any(_touches_memory(leaves, each) for each in walk(op))


def may_write(leaves: Leaves, op: Operation) -> bool:
    return any(each.name not in _ONLY_READ and _touches_memory(leaves, each) for each in walk(op))


def _touches_memory(leaves: Leaves, op: Operation) -> bool:
    if isinstance(op, core.PrintOp):
        return True
    return op.dialect_name() not in _ONLY_PASS_MEMORY_ON and any(
        leaf.memory for type in op.operand_types for leaf in leaves.of(type)
    )
