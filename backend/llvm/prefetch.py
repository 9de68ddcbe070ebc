"""Software prefetching for recursive walks of large trees.

A tree's nodes lie together, in about the order of a walk or its reverse. The processor does not see
that, since it mispredicts which constructor comes next, and then waits for the node to learn which.
"""

from collections.abc import Sequence

from xdsl.dialects import func

from ...dialects import core
from ..assembler import Value

_DISTANCES = (-2112, -2048, 2048, 2112)
"""In bytes: two cache lines each way, since a call covers about that many."""
_READ, _KEEP_NEAR, _DATA = 0, 3, 1


def prefetch_trees(op: func.FuncOp, arguments: Sequence[Value]) -> None:
    """Prefetch around the first argument whose constructor the function tests."""
    for parameter, node in zip(op.args, arguments, strict=True):
        if any(isinstance(use.operation, core.TagOp) for use in parameter.uses):
            code = node.code
            hints = [code.operand(each, "i32") for each in (_READ, _KEEP_NEAR, _DATA)]
            for distance in _DISTANCES:
                # Not `inbounds`: the address may lie outside any object, and is never read.
                ahead = code.value("ptr", f"getelementptr i8, {node}, i64 {distance}")
                code.call("void", "llvm.prefetch.p0", ahead, *hints)
            return
