"""Inlines small functions, private ones that are called once, and one level of a tree walk."""

from collections import Counter

from xdsl.dialects import func
from xdsl.dialects.builtin import CallSiteLoc, UnknownLoc
from xdsl.ir import Operation, SSAValue

from ....dialects import ad
from ....dialects.core import is_arithmetic
from ....dialects.symbols import Symbols
from ...analysis.call_graph import CallGraph
from ...analysis.components import components
from ...support.emitter import terminator_of
from ...support.structure import body_ops, copy_op, is_loop, move_before, replace, walk

SMALL = 60
"""A function of this many ops is copied into every caller."""

LARGE = 1500
"""A caller of this many ops takes in only small functions that nothing else calls.

That bounds the depth of nesting too.
"""

_MOST_UNROLLED = 200
"""The ops that a recursive function may gain."""

_LONGEST_CHAIN = 12
"""How often one op may be copied outward in one run, unless it is in a small function."""


def inline_calls(symbols: Symbols) -> bool:
    graph = CallGraph(symbols)
    pinned = graph.pinned()
    calls = Counter(graph.callee(op) for ops in graph.mentions.values() for op in ops)
    sizes: dict[func.FuncOp, int] = {}
    chains: Counter[func.FuncOp] = Counter()

    def is_worth_inlining(call: Operation, caller: func.FuncOp, group: set[func.FuncOp]) -> bool:
        callee = graph.callee(call)
        if callee not in sizes or callee is caller or not is_plain_call(call, graph):
            return False
        only_call = calls[callee] == 1 and callee not in pinned
        if sizes[caller] + sizes[callee] > LARGE:
            return only_call and sizes[callee] <= SMALL
        return (only_call and chains[callee] < _LONGEST_CHAIN) or (
            sizes[callee] <= SMALL and callee not in group and callee not in recursive
        )

    recursive: set[func.FuncOp] = set()
    emptied: list[func.FuncOp] = []
    changed = False
    for members in components(graph.mentions, graph.callees):
        group = set(members)
        for caller in reversed(members):
            sizes[caller] = _size(caller)
            for call in graph.mentions[caller]:
                if is_worth_inlining(call, caller, group):
                    callee = graph.callee(call)
                    sizes[caller] += sizes[callee]
                    chains[caller] = max(chains[caller], chains[callee] + 1)
                    is_last = calls[callee] == 1 and callee not in pinned and callee not in group
                    _inline(call, callee, may_empty=is_last)
                    emptied += [callee] * is_last
                    changed = True
            if not group.isdisjoint(graph.callees(caller)):
                recursive.add(caller)
    for function in emptied:
        symbols.remove(function)
    return changed


def unroll_recursion(function: func.FuncOp, graph: CallGraph) -> bool:
    """Give a small function that calls itself more than once a copy of its body at each call.

    Half of the calls that walk a tree meet a leaf, and then cost more than the work that they do.
    """
    calls = [op for op in graph.mentions[function] if graph.callee(op) is function]
    if len(calls) < 2 or _size(function) * len(calls) > _MOST_UNROLLED:
        return False
    if any(map(is_loop, walk(function))) or not all(is_plain_call(op, graph) for op in calls):
        return False
    original = copy_op(function, {})
    assert isinstance(original, func.FuncOp)
    for call in calls:
        _inline(call, original)
    return True


def is_plain_call(op: Operation, graph: CallGraph) -> bool:
    """Whether the callee's body may stand for `op`, also in derivatives."""
    callee = graph.callee(op)
    is_steered = callee in graph.rules or ad.CHECKPOINT in (op.attributes | callee.attributes)
    return op.name == func.CallOp.name and not is_steered and ad.MUTED not in op.attributes


def _size(function: func.FuncOp) -> int:
    return sum(op.name != "arith.constant" for op in walk(function))


def _inline(call: Operation, callee: func.FuncOp, may_empty: bool = False) -> None:
    copies: dict[SSAValue, SSAValue] = dict(zip(callee.args, call.operands, strict=True))
    ops = body_ops(callee.body.block)
    if may_empty:
        for parameter, argument in copies.items():
            for use in [*parameter.uses]:  # The argument does not take the parameter's name.
                use.operation.operands[use.index] = argument
    else:
        ops = [copy_op(op, copies) for op in ops]
    if not isinstance(call.location, UnknownLoc):
        for op in (inner for outer in ops for inner in walk(outer)):
            if _may_be_blamed(op):
                op.location = CallSiteLoc(op.location, call.location)
    move_before(ops, call)
    replace(call, [copies.get(each, each) for each in terminator_of(callee.body.block).operands])


def _may_be_blamed(op: Operation) -> bool:
    """Whether a message may point at `op`, and so needs the calls that led to it."""
    if is_arithmetic(op):
        return op.name == "arith.bitcast"
    return not op.name.startswith(("scf.", "core.load", "core.store"))
