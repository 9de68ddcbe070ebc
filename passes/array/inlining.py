"""Inlines small functions on tensors, so that their slices are views and their loops fuse.

`simplify` inlines too, but by then each tensor that crosses a call has been stored.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import CallSiteLoc, ModuleOp, TensorType, UnknownLoc
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ...dialects import ad, core
from ...dialects.symbols import Symbols, is_private
from ...dialects.walking import symbols_named_by
from ..analysis.call_graph import CallGraph
from ..analysis.components import components
from ..pipeline import FIRST_ORDER, STRUCTURED
from ..support.structure import replace, splice, walk

_SMALL = 32


@dataclass(frozen=True)
class InlineTensorFunctions(ModulePass):
    """Inlines the small functions that take or return tensors."""

    name = "inline-tensor-functions"
    needs = (*FIRST_ORDER, *STRUCTURED)

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        _inline_helpers(Symbols(op))


def _inline_helpers(symbols: Symbols) -> None:
    candidates = {function for function in symbols.functions() if _is_on_tensors(function)}
    candidates -= {
        symbols.lookup(symbol)
        for rule in symbols.module.ops
        if isinstance(rule, ad.RuleOp | core.RuleOp)
        for symbol in symbols_named_by(rule)
    }
    if not candidates:
        return
    graph = CallGraph(symbols)
    helpers: set[func.FuncOp] = set()
    inlined: set[func.FuncOp] = set()
    for group in components(graph.mentions, graph.callees):
        for call in (op for function in group for op in graph.mentions[function]):
            is_plain_call = isinstance(call, func.CallOp) and ad.CHECKPOINT not in call.attributes
            if is_plain_call and (callee := graph.callee(call)) in helpers:
                _inline(call, callee)
                inlined.add(callee)
        function, *others = group
        recursive = others or function in graph.callees(function)
        if function in candidates and not recursive and len(list(walk(function))) <= _SMALL:
            helpers.add(function)
    if inlined:
        mentions = CallGraph(symbols).mentions.values()
        for function in inlined - {graph.callee(op) for ops in mentions for op in ops}:
            if is_private(function):
                symbols.remove(function)


def _is_on_tensors(function: func.FuncOp) -> bool:
    types = (*function.function_type.inputs, *function.function_type.outputs)
    return (
        any(isinstance(type, TensorType) for type in types)
        and len(function.body.blocks) == 1
        and ad.CHECKPOINT not in function.attributes
    )


def _inline(call: Operation, callee: func.FuncOp) -> None:
    body = callee.body.clone().block
    if not isinstance(call.location, UnknownLoc):
        for op in body.walk():
            op.location = CallSiteLoc(op.location, call.location)
    results = splice(body, call.operands, call)
    body.drop_all_references()
    for result, value in zip(call.results, results, strict=True):
        if value not in call.operands:
            value.name_hint = result.name_hint or value.name_hint
    replace(call, results)
