"""The memory effects of ops before core form, which limit how far a read may be delayed."""

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, Operation

from ...dialects import core
from ...dialects.leaves import Leaves, UnsupportedType
from ...dialects.numbers import is_number
from ..support.structure import producer, walk
from .components import components
from .structured import is_structured

_ONLY_PASS_MEMORY_ON = {"adt", "agg", "arith", "scf", "tensor"}
_ONLY_READ = {
    "affine.load",
    "bufferization.to_tensor",
    "func.return",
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


class SourceEffects:
    def __init__(self, leaves: Leaves) -> None:
        self._leaves = leaves
        self._writers: dict[func.FuncOp, bool] = {}
        """Whether each function may write memory that it did not allocate."""

    def may_read(self, op: Operation) -> bool:
        return any(map(self._touches_memory, walk(op)))

    def may_write(self, op: Operation) -> bool:
        return any(map(self.itself_writes, walk(op)))

    def itself_writes(self, op: Operation) -> bool:
        """Whether `op` may write, leaving aside the ops inside it."""
        if op.name in _ONLY_READ or (is_structured(op) and op.results):
            return False
        if not self._touches_memory(op):
            return False
        callee = self._callee(op)
        return callee is None or self._is_writer(callee)

    def _is_writer(self, function: func.FuncOp) -> bool:
        def unknown_callees(caller: func.FuncOp) -> list[func.FuncOp]:
            callees = filter(None, map(self._callee, walk(caller)))
            return [each for each in callees if each not in self._writers]

        if function not in self._writers:
            for group in components([function], unknown_callees):
                self._writers.update(dict.fromkeys(group, False))
                ops = (op for each in group for op in walk(each) if not _stores_in_new_memory(op))
                self._writers.update(dict.fromkeys(group, any(map(self.itself_writes, ops))))
        return self._writers[function]

    def _callee(self, op: Operation) -> func.FuncOp | None:
        """The function that `op` calls, if it has a body."""
        callee = self._leaves.symbols.lookup(op.callee) if isinstance(op, func.CallOp) else None
        return callee if isinstance(callee, func.FuncOp) and not callee.is_declaration else None

    def _touches_memory(self, op: Operation) -> bool:
        if isinstance(op, core.PrintOp):
            return True
        return op.dialect_name() not in _ONLY_PASS_MEMORY_ON and any(
            self._holds_memory(operand.type) for operand in op.operands
        )

    def _holds_memory(self, type: Attribute) -> bool:
        if isinstance(type, MemRefType) or is_number(type):
            return isinstance(type, MemRefType)
        try:
            return any(leaf.memory for leaf in self._leaves.of(type))
        except UnsupportedType:  # Lowering reports it, at the op that is to blame.
            return True


def _stores_in_new_memory(op: Operation) -> bool:
    return op.name == "memref.store" and producer(op.operands[1], "memref.alloc") is not None
