"""Inlines small functions, and private ones that are called once."""

from collections import Counter

from xdsl.dialects import func
from xdsl.dialects.builtin import CallSiteLoc, UnknownLoc
from xdsl.ir import Operation, SSAValue

from ...dialects import ad
from ...dialects.symbols import Symbols
from ..call_graph import CallGraph
from ..components import components
from ..emitter import terminator_of
from ..structure import body_ops, copy_op, is_arithmetic, move_before, replace, walk

SMALL = 60
"""A function of this many ops is copied into every caller."""

LARGE = 1500
"""A caller of this many ops takes in no more. It bounds the depth of nesting too."""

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
        if callee not in sizes or callee is caller or callee.is_declaration:
            return False
        if callee in graph.rules or ad.CHECKPOINT in (call.attributes | callee.attributes):
            return False
        if sizes[caller] + sizes[callee] > LARGE:
            return False
        only_call = calls[callee] == 1 and callee not in pinned
        return (only_call and chains[callee] < _LONGEST_CHAIN) or (
            sizes[callee] <= SMALL and callee not in group and callee not in recursive
        )

    recursive: set[func.FuncOp] = set()
    changed = False
    for members in components(graph.mentions, graph.callees):
        group = set(members)
        for caller in reversed(members):
            sizes[caller] = _size(caller)
            for call in graph.mentions[caller]:
                if call.name == func.CallOp.name and is_worth_inlining(call, caller, group):
                    callee = graph.callee(call)
                    sizes[caller] += sizes[callee]
                    chains[caller] = max(chains[caller], chains[callee] + 1)
                    _inline(call, callee)
                    changed = True
            if not group.isdisjoint(graph.callees(caller)):
                recursive.add(caller)
    return changed


def _size(function: func.FuncOp) -> int:
    return sum(op.name != "arith.constant" for op in walk(function))


def _inline(call: Operation, callee: func.FuncOp) -> None:
    copies: dict[SSAValue, SSAValue] = dict(zip(callee.args, call.operands, strict=True))
    ops = [copy_op(op, copies) for op in body_ops(callee.body.block)]
    if not isinstance(call.location, UnknownLoc):
        for op in (inner for outer in ops for inner in walk(outer)):
            if _may_be_blamed(op):
                op.location = CallSiteLoc(op.location, call.location)
    move_before(ops, call)
    replace(call, [copies[value] for value in terminator_of(callee.body.block).operands])


def _may_be_blamed(op: Operation) -> bool:
    """Whether a message may point at `op`, and so needs the calls that led to it."""
    if is_arithmetic(op):
        return op.name == "arith.bitcast"
    return not op.name.startswith(("scf.", "core.load", "core.store"))
