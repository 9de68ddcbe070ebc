"""Interprocedural constant propagation of integers, such as a view's zero offset."""

from collections import defaultdict

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from ....dialects import core
from ...analysis.call_graph import CallGraph
from ...support.emitter import Emitter, constant_of, terminator_of


def propagate_integers(graph: CallGraph) -> set[func.FuncOp]:
    """Propagate constant arguments and results, and give the functions that changed."""
    calls: defaultdict[func.FuncOp, dict[Operation, func.FuncOp]] = defaultdict(dict)
    for caller, ops in graph.mentions.items():
        for op in ops:
            calls[graph.callee(op)][op] = caller
    changed: set[func.FuncOp] = set()
    pinned, exposed = graph.pinned(), graph.pinned(unless=(func.CallOp, core.SweepOp))
    for callee, users in calls.items():
        if callee not in exposed and _fix_parameters(callee, list(users)):
            changed.add(callee)
        if callee not in pinned:
            changed.update(caller for op, caller in users.items() if _fix_results(callee, op))
    return changed


def _is_used_integer(value: SSAValue) -> bool:
    is_integer = not (core.is_float(value.type) or core.is_pointer(value.type))
    return is_integer and value.first_use is not None


def _fix_parameters(callee: func.FuncOp, calls: list[Operation]) -> bool:
    emit, changed = Emitter.before(next(iter(callee.body.ops))), False
    for parameter in filter(_is_used_integer, callee.args):
        arguments = {call.operands[parameter.index] for call in calls} - {parameter}
        number, *others = {constant_of(argument) for argument in arguments} or {None}
        if number is not None and not others:
            parameter.name_hint = None
            parameter.replace_all_uses_with(emit.constant(number, parameter.type))
            changed = True
    return changed


def _fix_results(callee: func.FuncOp, call: Operation) -> bool:
    """A result may be a constant, an argument or an earlier result."""
    known: dict[SSAValue, SSAValue] = dict(zip(callee.args, call.operands, strict=True))
    ends, changed = tuple(terminator_of(callee.body.block).operands), False
    for end, result in zip(ends, call.results, strict=True):
        if not _is_used_integer(result):
            continue
        if (number := constant_of(end)) is not None:
            result.name_hint = None
            known[end] = Emitter.before(call).constant(number, end.type)
        if known.setdefault(end, result) is not result:
            result.replace_all_uses_with(known[end])
            changed = True
    return changed
