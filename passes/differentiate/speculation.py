"""Speculates that no zero derivative meets an infinite partial, and guards the result.

A `core.scale` differs from a plain product only where the product is NaN. A sweep is linear in its
derivatives, so such a NaN is either dropped, harmlessly, or carried to where the sweep's own code
ends: a request's result, or a parameter of a user's rule. Checking those places is enough. When a
check fails, the caller runs the program again, compiled in the usual way.
"""

from dataclasses import dataclass
from functools import reduce

from xdsl.dialects import arith, func, math
from xdsl.dialects.builtin import UnitAttr

from ...dialects import core
from ...dialects.symbols import Symbols, is_private
from ..analysis.call_graph import CallGraph
from ..manager import CorePass, core_pass
from ..support.emitter import Emitter, Values
from ..support.structure import replace, walk
from .storage import Storage


@dataclass(frozen=True)
class GuardDerivatives(CorePass):
    """Adds checks that stop the program, with the kind `fault`, if a derivative comes out NaN.

    Later passes may then ignore zeros. It does nothing if a failed call could not be run again.
    """

    name = "guard-derivatives"

    fault: str = "FloatingPointError"

    def run(self, symbols: Symbols) -> None:
        calls = CallGraph(symbols)
        requests = calls.requests()
        if not requests or not _can_run_again(calls) or any(map(_is_strong, walk(symbols.module))):
            return
        for request in requests:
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


def _can_run_again(calls: CallGraph) -> bool:
    """Whether a call that fails has changed nothing."""
    if any(calls.side_effects(calls.symbols.module)):
        return False
    entries: list[func.FuncOp] = [each for each in calls.mentions if not is_private(each)]
    storage = Storage(calls, entries)
    return not any(storage.is_written(parameter) for each in entries for parameter in each.args)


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
