"""`active_values`: activity analysis, mapped back to the values of a source module.

The analysis runs on core form. So a copy of the module gets a *probe* on each value, which every
pass carries along, and a value is active if its probe ends up on an active leaf in some context.
"""

from collections.abc import Iterator, Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, FusedLoc, IntAttr, ModuleOp, StringAttr
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import IRDLOperation, irdl_op_definition, prop_def, var_operand_def
from xdsl.rewriter import InsertPoint

from ...diagnostics import with_deep_stack
from ...dialects import ad, core
from ...dialects.symbols import Symbols
from ...dialects.types import defined_values
from ..analysis.call_graph import CallGraph, reachable
from ..lower_to_core.core import keep
from ..lower_to_core.table import to_core
from ..pipeline import FIRST_ORDER, TO_CORE, run_passes
from ..support.emitter import Emitter
from ..support.entries import add_entry, find_entry, keep_only
from ..support.structure import walk
from .activity import Activity, ActivityAnalysis, Context


@irdl_op_definition
class _ProbeOp(IRDLOperation):
    name = "probe.value"

    leaves = var_operand_def()
    number = prop_def(IntAttr)


to_core(_ProbeOp)(keep)


@with_deep_stack
def active_values(module: ModuleOp, function: str, wrt: Sequence[int | str]) -> set[SSAValue]:
    """The values of `module` that depend on an entry of `wrt` and reach `function`'s result.

    They may be in any function or lambda that it calls. A struct or array is active if a part of it
    is. `module` is left unchanged.
    """
    run_passes(module, ["type-check"])
    values, copy = _values_of(module), module.clone()
    for number, value in enumerate(_values_of(copy)):
        _probe(value, number)
    run_passes(copy, ["link-prelude", "flatten-modules"])
    entry = add_entry(copy, function, "vjp", wrt)
    request = next(op for op in walk(find_entry(copy, entry)) if isinstance(op, ad.RequestOp))
    # What the request becomes is known by its location.
    mark = request.location = FusedLoc(ArrayAttr([request.location]), StringAttr("probed"))
    keep_only(copy, [entry])
    run_passes(copy, (*FIRST_ORDER, *TO_CORE))
    sweeps = [op for op in walk(copy) if isinstance(op, core.SweepOp) and op.location == mark]
    return {values[probe.number.data] for probe in _active_probes(Symbols(copy), sweeps)}


def _values_of(module: ModuleOp) -> list[SSAValue]:
    return [value for op in walk(module) for value in defined_values(op)]


def _probe(value: SSAValue, number: int) -> None:
    owner = value.owner
    after = (
        InsertPoint.after(owner) if isinstance(owner, Operation) else InsertPoint.at_start(owner)
    )
    Emitter(after).insert(_ProbeOp.create(operands=[value], properties={"number": IntAttr(number)}))


def _active_probes(symbols: Symbols, sweeps: Sequence[core.SweepOp]) -> list[_ProbeOp]:
    calls = CallGraph(symbols)
    analysis = ActivityAnalysis(calls)
    probes: list[_ProbeOp] = []

    def visit(use: tuple[func.FuncOp, Context]) -> Iterator[tuple[func.FuncOp, Context]]:
        function, context = use
        if context and function not in calls.rules:
            activity = Activity(analysis, function, context)
            for op in filter(activity.involves, walk(function)):
                if isinstance(op, _ProbeOp):
                    probes.append(op)
                elif op.name == func.CallOp.name:
                    yield calls.callee(op), activity.exact_context_of(op)
                elif isinstance(op, core.SweepOp):
                    callee, first_result = calls.callee(op), len(op.arguments)
                    active = {k for k, each in enumerate(op.arguments) if activity.is_active(each)}
                    results = range(first_result, first_result + len(callee.function_type.outputs))
                    yield callee, analysis.narrow(callee, {*active, *results})

    reachable([(calls.callee(op), analysis.context_of_request(op, ())) for op in sweeps], visit)
    return probes
