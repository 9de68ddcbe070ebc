"""Value numbering of a whole program, through memory and calls.

Two floats share a number if one is a copy of the other, in any precision, or if one formula
computes both. So do the elements of an array, but for those at constant indices. Equal numbers
thus say that two values play the same part, not that they are equal.
"""

from collections.abc import Hashable, Iterator, Sequence

from xdsl.dialects import arith, func
from xdsl.ir import Operation, SSAValue

from ...dialects import core
from ..analysis.call_graph import CallGraph
from ..support.emitter import constant_of
from .activity import Graph, add_op
from .dependences import passed_values

_ROUNDS = 4
"""Each round finds the objects that lie one pointer deeper, against the order of the ops."""


class Numbering:
    def __init__(self, calls: CallGraph, ops: Sequence[Operation]) -> None:
        self._graph = Graph()
        for op in ops:
            if op.name == func.CallOp.name:
                for source, target in passed_values(calls, op):
                    self._merge(source, target)
            elif not isinstance(op, core.AccessOp | core.RecordOp):
                add_op(self._graph, op)
        for _ in range(_ROUNDS):
            for op in ops:
                for value, origin in self._origins(op):
                    self._merge(value, origin)

    def of(self, value: SSAValue) -> Hashable:
        """A constant is its own number."""
        return self._graph.find(value) if (number := constant_of(value)) is None else number

    def _merge(self, value: SSAValue, other: Hashable) -> None:
        if constant_of(value) is None and (
            core.is_float(value.type) or core.is_pointer(value.type)
        ):
            self._graph.unite(other, value)

    def _origins(self, op: Operation) -> Iterator[tuple[SSAValue, Hashable]]:
        """Values of `op`, each with the slot that holds it or the formula that gives it."""
        if isinstance(op, core.LoadOp | core.PeekOp | core.StoreOp):
            value = op.value if isinstance(op, core.StoreOp) else op.result
            index = constant_of(op.index) if op.index and core.is_float(value.type) else 0
            yield value, (self.of(op.object), op.slot_number.value.data, index)
        elif isinstance(op, core.RecordOp):
            for slot, value in enumerate(op.values):
                yield value, (self.of(op.result), slot, 0)
        elif op.name in (arith.ExtFOp.name, arith.TruncFOp.name):
            yield op.results[0], self.of(op.operands[0])
        elif core.is_arithmetic(op) and op.operands:
            commutes = op.name in (arith.AddfOp.name, arith.MulfOp.name)
            operands = (frozenset if commutes else tuple)(map(self.of, op.operands))
            for result in op.results:
                yield result, (op.name, result.index, operands)
