"""Estimates the work of a loop, as a polynomial in the sizes that are known before it starts."""

from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.ir import Block, Operation, SSAValue

from ....dialects import core
from ...analysis.call_graph import CallGraph
from ...analysis.work import cost_of
from ...support.emitter import constant_of
from ...support.structure import Loop, is_fixed, is_loop
from ..loops.polynomials import Polynomial
from .invariants import ZERO, Invariants, number_of

_UNKNOWN_COUNT = 8


class _Unsuitable(Exception):
    """The loop recurses, calls Python, defers a product or has threads of its own."""


@dataclass
class Estimate:
    known: Invariants
    """Gives the variables of `steps` their meaning."""
    steps: Polynomial = ZERO
    may_fail: bool = False


class Estimates:
    def __init__(self, graph: CallGraph) -> None:
        self._graph = graph
        self._functions: dict[func.FuncOp, Estimate | None] = {}

    def of_loop(self, loop: Loop) -> Estimate | None:
        """None if the loop cannot gain from threads."""
        return self._estimate(loop.op, loop)

    def _estimate(self, root: Operation, loop: Loop | None) -> Estimate | None:
        estimate = Estimate(Invariants(root.location))
        try:
            estimate.steps = self._steps(root, loop, estimate)
        except _Unsuitable:
            return None
        return estimate

    def _steps(self, op: Operation, loop: Loop | None, estimate: Estimate) -> Polynomial:
        """Sizes count if they are constant, or fixed in `loop`."""

        def size(value: SSAValue) -> Polynomial:
            if constant_of(value) is not None or (loop is not None and is_fixed(value, loop)):
                return estimate.known.of(value)
            return Polynomial.constant(_UNKNOWN_COUNT)

        def of_block(block: Block) -> Polynomial:
            plain = [each for each in block.ops if not _is_compound(each)]
            estimate.may_fail |= any(isinstance(each, core.CheckOp) for each in plain)
            rest = (self._steps(each, loop, estimate) for each in block.ops if _is_compound(each))
            return sum(rest, Polynomial.constant(sum(map(cost_of, block.ops))))

        if op.attributes.keys() & {core.PARALLEL, core.DEFERRED} or _calls_python(op):
            raise _Unsuitable
        if isinstance(op, core.MatmulOp):
            rows, columns, depth = map(size, op.sizes)
            return rows * columns * depth
        if isinstance(op, func.CallOp):
            return self._of_call(op, estimate)
        inside = sum((of_block(region.block) for region in op.regions), ZERO)
        if not is_loop(op):
            return inside
        is_counted = Loop(op).is_counted
        return inside * (
            size(Loop(op).count) if is_counted else Polynomial.constant(_UNKNOWN_COUNT)
        )

    def _of_call(self, call: Operation, estimate: Estimate) -> Polynomial:
        callee = self._graph.callee(call)
        if callee not in self._functions:
            self._functions[callee] = None  # What a recursive call finds.
            self._functions[callee] = self._estimate(callee, None)
        if (inner := self._functions[callee]) is None:
            raise _Unsuitable
        estimate.may_fail |= inner.may_fail
        return Polynomial.constant(number_of(inner.steps) or 0)


def _is_compound(op: Operation) -> bool:
    return bool(op.regions) or isinstance(op, core.MatmulOp | func.CallOp | core.ExternalCallOp)


def _calls_python(op: Operation) -> bool:
    return (
        isinstance(op, core.ExternalCallOp)
        and op.external.convention.data == core.Convention.PYTHON
    )
