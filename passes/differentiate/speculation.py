"""Speculates that no zero derivative meets an infinite partial, and guards the result.

A `core.scale` differs from a plain product only where the product is NaN. A sweep is linear in its
derivatives, so such a NaN is either dropped, harmlessly, or carried to where the sweep's own code
ends: a request's result, or a parameter of a user's rule. Checking those places is enough. When a
check fails, the caller runs the program again, compiled in the usual way.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, reduce

from xdsl.dialects import arith, func, math
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation

from ...dialects import core
from ...dialects.reachability import reachable
from ...dialects.symbols import Symbols, is_private
from ..analysis.call_graph import CallGraph
from ..manager import CorePass, core_pass
from ..support.emitter import Emitter, Values
from ..support.structure import replace, walk
from .storage import writes_to_arguments


@dataclass(frozen=True)
class GuardDerivatives(CorePass):
    """Adds checks that stop the program, with the kind `fault`, if a derivative comes out NaN.

    Later passes may then ignore zeros. It does nothing if a failed call could not be run again.
    With `on-copies`, writes to the arguments do not prevent that.
    """

    name = "guard-derivatives"

    fault: str = "FloatingPointError"
    on_copies: bool = False

    def run(self, symbols: Symbols) -> None:
        calls = CallGraph(symbols)
        requests = calls.requests()
        if not requests or not _can_run_again(calls, self.on_copies):
            return
        if any(map(_is_strong, walk(symbols.module))):
            return
        for request in (op for op in requests if not isinstance(op, core.TraceOp)):
            derivatives = request.results[len(calls.callee(request).function_type.outputs) :]
            assert request.next_op is not None
            _guard(Emitter.before(request.next_op), derivatives, self.fault)
        for function in calls.rules:
            for rule in calls.rule_functions(function):
                emit = Emitter.before(next(iter(rule.body.ops)))
                _guard(emit, rule.args[len(function.function_type.inputs) :], self.fault)
        symbols.module.attributes[core.SPECULATIVE] = UnitAttr()


@core_pass
def relax_products(symbols: Symbols) -> None:
    """Makes the products of derivatives plain ones, if `guard-derivatives` has added its checks.

    Zeros were not tracked then, so a rule that asks for the kind of one is told that it vanishes.
    """
    if symbols.module.attributes.pop(core.SPECULATIVE, None) is None:
        return
    for op in list(walk(symbols.module)):
        if op.name == math.CopySignOp.name and core.SIGNED_ZEROS in op.attributes:
            replace(op, [Emitter.before(op).constant(-1, op.results[0].type)])
    for op in list(filter(_is_strong, walk(symbols.module))):
        if isinstance(op, core.MatmulOp):
            op.strong = None
        else:
            replace(op, [Emitter.before(op).mul(*op.operands)])


def _is_strong(op: object) -> bool:
    return isinstance(op, core.ScaleOp) or (isinstance(op, core.MatmulOp) and bool(op.strong))


def _can_run_again(calls: CallGraph, on_copies: bool) -> bool:
    """Whether a call that fails a guard has changed nothing. After the last, it may do anything."""
    early = _ops_before_last_guard(calls)
    if any(isinstance(op, core.CallOutOp | core.PrintOp) for op in early):
        return False
    return on_copies or not writes_to_arguments(calls, early)


def _ops_before_last_guard(calls: CallGraph) -> list[Operation]:
    """Those that a call of a public function may run while a guard is still to come."""

    def needs(function: func.FuncOp) -> list[func.FuncOp]:
        return [*calls.callees(function), *calls.rule_functions(function)]

    def callees(ops: Iterable[Operation]) -> list[func.FuncOp]:
        return [calls.callee(op) for op in ops if "callee" in op.properties]

    callers = defaultdict[func.FuncOp, list[func.FuncOp]](list)
    holders = [each for function in calls.rules for each in calls.rule_functions(function)]
    for function, mentions in calls.mentions.items():
        holders += [function] * any(isinstance(op, core.SweepOp) for op in mentions)
        for callee in calls.callees(function):
            callers[callee].append(function)
    guarded = set(reachable(holders, callers.__getitem__))

    def may_fail_guard(root: Operation) -> bool:
        is_request = any(isinstance(op, core.SweepOp) for op in walk(root))
        return is_request or not guarded.isdisjoint(callees(walk(root)))

    @cache
    def through_last_guard(function: func.FuncOp) -> list[Operation]:
        ops = list(function.body.ops)
        while ops and not may_fail_guard(ops[-1]):
            ops.pop()
        return ops

    def last_callee(function: func.FuncOp) -> list[func.FuncOp]:
        return callees(op for op in through_last_guard(function)[-1:] if op.name == "func.call")

    early: list[Operation] = []
    for function in reachable((f for f in calls.mentions if not is_private(f)), last_callee):
        roots = through_last_guard(function)[: -1 if last_callee(function) else None]
        early += (op for root in roots for op in walk(root))
    return early + [op for function in reachable(callees(early), needs) for op in walk(function)]


def _guard(emit: Emitter, derivatives: Values, fault: str) -> None:
    used = [each for each in derivatives if each.first_use is not None]
    tests = [emit.value(core.NumericOp(each)) for each in used if core.is_pointer(each.type)]
    for type in dict.fromkeys(each.type for each in used if core.is_float(each.type)):
        # A sum is NaN if any term is. That it may be NaN otherwise costs only time.
        total = reduce(emit.add, (each for each in used if each.type == type))
        tests.append(emit.compare("ord", total, total))
    if tests:
        holds = reduce(lambda a, b: emit.apply(arith.AndIOp, a, b), tests)
        emit.insert(core.CheckOp(holds, fault, "a derivative is NaN"))
