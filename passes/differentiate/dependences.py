"""A context-insensitive dependence graph of a whole program, for slicing.

Unlike activity, a fact that is found here holds for a function in every context.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import product

from xdsl.dialects import func
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation, SSAValue

from ...dialects import core
from ...dialects.symbols import Symbols
from ..analysis.call_graph import CallGraph, reachable
from ..manager import core_pass
from ..support.emitter import terminator_of
from ..support.structure import walk
from .activity import Graph, add_op

Edge = tuple[SSAValue, SSAValue]
"""An operand, and a result that depends on it."""


def passed_values(calls: CallGraph, call: Operation) -> list[Edge]:
    """Each argument with its parameter, and each returned value with its result.

    There are none if the callee has a rule, which hides its body.
    """
    if (callee := calls.callee(call)) in calls.rules:
        return []
    ends = terminator_of(callee.body.block).operands
    return list(zip((*call.operands, *ends), (*callee.args, *call.results), strict=True))


class Slice:
    """A set of values. A pointer stands for all the floats that it leads to."""

    def __init__(self, graph: Graph, nodes: Iterable[Hashable]) -> None:
        self._graph, self._nodes = graph, set(nodes)

    def __contains__(self, value: SSAValue) -> bool:
        return self._graph.find(value) in self._nodes


class Dependences:
    """`add` puts an op's edges into a graph. Calls and tapes are followed here."""

    def __init__(
        self,
        calls: CallGraph,
        roots: Iterable[func.FuncOp],
        add: Callable[[Graph, Operation], None],
    ) -> None:
        def is_entered(function: func.FuncOp) -> bool:
            return function not in calls.rules

        functions = reachable(roots, lambda each: calls.callees(each) if is_entered(each) else ())
        self.ops = [op for each in functions if is_entered(each) for op in walk(each)]
        graph = self._graph = Graph()
        for op in self.ops:
            if op.name == func.CallOp.name and is_entered(calls.callee(op)):
                for pair in passed_values(calls, op):
                    graph.pass_on(*pair)
            elif isinstance(op, core.PushOp):
                for position, value in enumerate(op.values):
                    graph.pass_on(value, (op.site.data, position))
            elif isinstance(op, core.PopOp):
                for position, value in enumerate(op.values):
                    graph.take_from((op.site.data, position), value)
            else:
                add(graph, op)
            if isinstance(op, core.SweepOp) and is_entered(callee := calls.callee(op)):
                for pair in zip(op.arguments, callee.args, strict=True):
                    graph.pass_on(*pair)
        self._onward: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
        self._backward: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
        for source, target in graph.edges():
            self._onward[source].append(target)
            self._backward[target].append(source)

    def aliases(self, values: Iterable[SSAValue]) -> Slice:
        return Slice(self._graph, map(self._graph.find, values))

    def downstream(self, values: Iterable[SSAValue], without: Iterable[Edge] = ()) -> Slice:
        """`values` and all that depends on them, by paths that avoid some edges."""
        return self._search(values, self._onward, without)

    def upstream(self, values: Iterable[SSAValue], without: Iterable[Edge] = ()) -> Slice:
        """`values` and all that they depend on, by paths that avoid some edges."""
        return self._search(values, self._backward, ((result, of) for of, result in without))

    def _search(
        self,
        values: Iterable[SSAValue],
        neighbours: defaultdict[Hashable, list[Hashable]],
        without: Iterable[Edge],
    ) -> Slice:
        find = self._graph.find
        cut = {(find(a), find(b)) for a, b in without}

        def steps(node: Hashable) -> Iterable[Hashable]:
            return (each for each in neighbours[node] if (node, each) not in cut)

        return Slice(self._graph, reachable(map(find, values), steps))


def varied_values(calls: CallGraph, requests: Sequence[core.SweepOp]) -> tuple[Dependences, Slice]:
    """All that some requests reach, and the values in it that depend on their inputs."""
    callees = [calls.callee(request) for request in requests]
    graph = Dependences(calls, callees, _add_any_op)
    pairs = zip(requests, callees, strict=True)
    inputs = (f.args[k] for request, f in pairs for k in request.inputs)
    return graph, graph.downstream(inputs)


@core_pass
def mark_unvaried_calls(symbols: Symbols) -> None:
    """Marks the external calls that no derivative of any order can reach.

    Later rounds could not tell: a value looks active once it has shared a tape with active ones.
    """
    ops = (op for function in symbols.functions() for op in walk(function))
    if not any(isinstance(op, core.ExternalCallOp) for op in ops):
        return
    calls = CallGraph(symbols)

    def add(graph: Graph, op: Operation) -> None:
        _add_any_op(graph, op)
        for rule in calls.rule_functions(calls.callee(op)) if op.name == func.CallOp.name else ():
            for operand, parameter in zip(op.operands, rule.args, strict=False):
                if core.is_float(operand.type):
                    graph.connect(operand, parameter)

    # Each function at which derivatives enter, with their positions. Any pointer may alias those.
    entries = [(calls.callee(request), request.inputs) for request in calls.requests()]
    for function in calls.rules:
        rules = calls.rule_functions(function)
        entries += [(each, range(len(function.args), len(each.args))) for each in rules]
    graph = Dependences(calls, (root for root, _ in entries), add)
    varied = graph.downstream(
        parameter
        for root, positions in entries
        for parameter in root.args
        if parameter.index in positions or core.is_pointer(parameter.type)
    )
    for op in graph.ops:
        if isinstance(op, core.ExternalCallOp) and not any(each in varied for each in op.words):
            op.attributes[core.UNVARIED] = UnitAttr()


def _add_any_op(graph: Graph, op: Operation) -> None:
    """Each result of a call that is not entered depends on every argument."""
    if op.name != func.CallOp.name:
        add_op(graph, op)
        return
    for operand, result in product(op.operands, op.results):
        if all(core.is_float(v.type) or core.is_pointer(v.type) for v in (operand, result)):
            graph.connect(operand, result)
