"""Promotes to `f64` the sums of `f32` derivatives that a loop or a recursion carries.

Such a sum is a cycle in the flow of values that passes through an addition. Every value on the
cycle is widened, so terms are extended on the way in and the total is rounded once on the way out.
Sums in memory are left to the back end.
"""

from collections import defaultdict
from collections.abc import Iterator

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import FunctionType, f32, f64
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue, Use
from xdsl.rewriter import Rewriter

from ...dialects.symbols import Symbols
from ..analysis.call_graph import CallGraph, reachable
from ..analysis.components import components
from ..analysis.extrema import receivers
from ..analysis.sums import is_derivative_sum
from ..support.emitter import Emitter, Values, terminator_of
from ..support.structure import Loop, forwarding_region, is_loop, producer, walk


def widen_sums(symbols: Symbols) -> None:
    sums = [op.results[0] for op in walk(symbols.module) if is_derivative_sum(op)]
    if not (sums := [each for each in sums if each.type == f32]):
        return
    flow, is_sum = _Flow(CallGraph(symbols)), set(sums).__contains__
    cycles = (each for each in components(sums, flow.successors) if len(each) > 1)
    wide = reachable((v for cycle in cycles if any(map(is_sum, cycle)) for v in cycle), flow.peers)
    if wide:
        flow.widen(wide)


class _Flow:
    def __init__(self, calls: CallGraph) -> None:
        self._calls, pinned = calls, calls.pinned()
        self._callers: defaultdict[Operation | None, list[Operation]] = defaultdict(list)
        """For each function whose signature may change."""
        for ops in calls.mentions.values():
            for op in ops:
                if calls.callee(op) not in pinned:
                    self._callers[calls.callee(op)].append(op)

    def _targets(self, use: Use) -> Values:
        """The values that an operand becomes, or is added into. They have one type."""
        op = use.operation
        if op.name == func.CallOp.name:
            callee = self._calls.callee(op)
            return [callee.args[use.index]] if callee in self._callers else ()
        if op.name == func.ReturnOp.name:
            return [call.results[use.index] for call in self._callers.get(op.parent_op(), ())]
        return op.results if is_derivative_sum(op) else receivers(use)

    def successors(self, value: SSAValue) -> Iterator[SSAValue]:
        return (target for use in value.uses for target in self._targets(use))

    def peers(self, value: SSAValue) -> Values:
        """The values whose type must be that of `value`."""
        op = value.owner.parent_op() if isinstance(value, BlockArgument) else value.owner
        assert isinstance(op, Operation) and isinstance(value, BlockArgument | OpResult)
        if op.name == func.CallOp.name:
            return [call.results[value.index] for call in self._callers[self._calls.callee(op)]]
        if not is_loop(op):
            return ()
        position = value.index - (isinstance(value, BlockArgument) and Loop(op).is_counted)
        return [Loop(op).carried[position], op.results[position]]

    def widen(self, values: Values) -> None:
        wide = set(values)
        whiles = {op for value in values if (op := producer(value, scf.WhileOp.name))}
        conversions = [
            (use, f64 if feeds_wide else f32)
            for op in walk(self._calls.symbols.module)
            for position, operand in enumerate(op.operands)
            if operand.type == f32 and not _is_forwarding(op)
            for use in [Use(op, position)]
            if (feeds_wide := not wide.isdisjoint(self._targets(use))) != (operand in wide)
        ]
        for value in values:
            Rewriter.replace_value_with_new_type(value, f64)
        for use, type in conversions:
            op = use.operation
            op.operands[use.index] = Emitter.before(op).resize_float(op.operands[use.index], type)
        for op in whiles:
            op.detach_region(1)
            op.add_region(forwarding_region(op.result_types))
        for function in self._callers:
            assert isinstance(function, func.FuncOp)
            results = terminator_of(function.body.block).operand_types
            function.function_type = FunctionType.from_lists(function.body.block.arg_types, results)


def _is_forwarding(op: Operation) -> bool:
    """Whether `op` ends the second region of a do-while, which only passes values on."""
    parent = op.parent_op()
    return parent is not None and is_loop(parent) and op.parent is not Loop(parent).body
