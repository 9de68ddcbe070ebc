"""Tells whether the code of a rule shows which of its tangents depend on which.

It does if the vectors that it is given only pass through arithmetic and memory. It is *opaque* if
they leave for C or Python, steer a branch or an index, or meet another rule on arrays.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from ...dialects import ad, core
from ...dialects.reachability import reachable
from ..support.structure import walk
from .activity import ActivityAnalysis
from .partials import RULES
from .poles import is_on_floats

_Entry = tuple[func.FuncOp, tuple[int, ...]]
"""A function, and the positions of its parameters and results that depend on the vectors."""


def is_opaque(analysis: ActivityAnalysis, ruled: func.FuncOp) -> bool:
    """Both functions count, since one may be the transpose of the other where the seed is zero."""
    calls, first = analysis.calls, len(ruled.args)
    pending: list[_Entry] = [
        (each, (*range(first, len(each.args)),)) for each in calls.rule_functions(ruled)
    ]
    seen = set(pending)
    while pending:
        function, positions = pending.pop()
        varied = _varied(analysis, function, positions)
        for op in (op for op in walk(function) if not varied.isdisjoint(op.operands)):
            if op.name != func.CallOp.name:
                if _hides(op):
                    return True
            elif (callee := calls.callee(op)) in calls.rules:
                if not is_on_floats(op, calls.rules[callee]):
                    return True
            else:
                given = (k for k, operand in enumerate(op.operands) if operand in varied)
                if (entry := (callee, (*given,))) not in seen:
                    seen.add(entry)
                    pending.append(entry)
    return False


def _varied(
    analysis: ActivityAnalysis, function: func.FuncOp, positions: Iterable[int]
) -> set[SSAValue]:
    graph, onward = analysis.graph_of(function), defaultdict[Hashable, list[Hashable]](list)
    for source, target in graph.edges():
        onward[source].append(target)
    nodes = set(reachable((graph.find(function.args[k]) for k in positions), onward.__getitem__))
    return {value for op in walk(function) for value in op.operands if graph.find(value) in nodes}


def _hides(op: Operation) -> bool:
    """Whether `op`, which takes a varied value, passes it on where no derivative follows."""
    if op.name == "arith.cmpf":
        return not _only_guards(op.results[0])
    if isinstance(op, core.NumericOp):
        return not _only_guards(op.result)
    if isinstance(op, core.ExternalCallOp | ad.StopGradientOp | core.MagnitudeOp):
        return True
    return core.is_arithmetic(op) and op.name not in RULES and not isinstance(op, core.SameOp)


def _only_guards(test: SSAValue) -> bool:
    """Whether a test serves only to raise an error, or to tell the kind of a zero."""

    def combinations(value: SSAValue) -> list[SSAValue]:
        users = (use.operation for use in value.uses)
        return [op.results[0] for op in users if op.name in _LOGICAL]

    users = (use.operation for each in reachable([test], combinations) for use in each.uses)
    return all(op.name in (*_LOGICAL, core.CheckOp.name, core.TrackedScaleOp.name) for op in users)


_LOGICAL = "arith.andi", "arith.ori", "arith.xori"
