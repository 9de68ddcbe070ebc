"""Activity analysis: *active* values both depend on a `wrt` input and reach a result.

Each function becomes a graph in which an edge means "depends on". A float is a node. Pointers that
may lead to the same object share one node, which stands for all the floats behind them; so either
every alias of an object has a twin, or none has.

A function's *interface* numbers its parameters, then its results. Its *summary* says which of
those share a node and which flow to which, and stands in for it at each call. A *context* lists
the positions that are active at one call. A function gets a derivative per context, and because
summaries are exact, caller and callee agree on which pointers have twins.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import IntegerType, i1
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects import ad, core
from ..analysis.call_graph import CallGraph, reachable
from ..analysis.components import components
from ..support.emitter import terminator_of
from ..support.structure import Loop, is_branch, is_loop, walk
from .partials import varying_operands
from .tables import WITHOUT_DERIVATIVE, Table, is_looked_up

Context = tuple[int, ...]

_HIDDEN = "hidden"
"""The node for floats whose bits are read as integers. It counts as a result, so that they are
refused instead of getting a zero derivative. It follows the results in every interface."""


class _Summary(NamedTuple):
    aliases: tuple[tuple[int, ...], ...] = ()
    flows: tuple[tuple[tuple[int, ...], tuple[int, ...]], ...] = ()
    """Pairs of sources and the targets that depend on exactly those."""


class Graph:
    def __init__(self) -> None:
        self._parents: dict[Hashable, Hashable] = {}
        self._edges: list[tuple[Hashable, Hashable]] = []

    def find(self, node: Hashable) -> Hashable:
        parents = self._parents
        while (parent := parents.get(node)) is not None:
            parents[node] = grandparent = parents.get(parent, parent)
            node = grandparent
        return node

    def unite(self, a: Hashable, b: Hashable) -> None:
        if (a := self.find(a)) != (b := self.find(b)):
            self._parents[a] = b

    def connect(self, source: Hashable, target: Hashable) -> None:
        self._edges.append((source, target))

    def pass_on(self, value: SSAValue, target: Hashable) -> None:
        """`target` takes `value` as it is, or holds it."""
        if core.is_pointer(value.type):
            self.unite(value, target)
        elif core.is_float(value.type):
            self.connect(value, target)

    def take_from(self, source: Hashable, value: SSAValue) -> None:
        if core.is_pointer(value.type):
            self.unite(value, source)
        elif core.is_float(value.type):
            self.connect(source, value)

    def apply(self, summary: _Summary, interface: Sequence[Hashable]) -> None:
        for first, *others in summary.aliases:
            for other in others:
                self.unite(interface[first], interface[other])
        for sources, targets in summary.flows:
            junction = object()
            self._edges += [(interface[source], junction) for source in sources]
            self._edges += [(junction, interface[target]) for target in targets]

    def between(self, sources: Iterable[Hashable], targets: Iterable[Hashable]) -> set[Hashable]:
        """The nodes on a path from a source to a target."""
        onward: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
        backward: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
        for source, target in self.edges():
            onward[source].append(target)
            backward[target].append(source)
        varied = reachable(map(self.find, sources), onward.__getitem__)
        return set(varied).intersection(reachable(map(self.find, targets), backward.__getitem__))

    def origins(self, sources: dict[int, Hashable]) -> defaultdict[Hashable, int]:
        """For each node, a bit per source that reaches it."""
        bits: defaultdict[Hashable, int] = defaultdict(int)
        for position, node in sources.items():
            bits[self.find(node)] |= 1 << position
        backward: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
        for source, target in self.edges():
            backward[target].append(source)
        for group in components(list(backward), backward.__getitem__):
            found = 0
            for node in group:
                for source in (node, *backward[node]):
                    found |= bits[source]
            bits.update(dict.fromkeys(group, found))
        return bits

    def edges(self) -> list[tuple[Hashable, Hashable]]:
        return [(self.find(source), self.find(target)) for source, target in self._edges]


class Activity:
    """The active values of one function in one context."""

    def __init__(
        self, analysis: "ActivityAnalysis", function: func.FuncOp, context: Context
    ) -> None:
        self._analysis = analysis
        self._graph = analysis.graph_of(function)
        interface = _interface(function)
        sources, targets = _roles(function)
        self._nodes = self._graph.between(
            (interface[position] for position in context if position in sources),
            [_HIDDEN, *(interface[position] for position in context if position in targets)],
        )
        self._involved: set[Operation | None] = {function}
        for op in walk(function):
            if any(map(self.is_active, op.results)) or any(map(self.is_active, op.operands)):
                while op is not None and op not in self._involved:
                    self._involved.add(op)
                    op = op.parent_op()

    def is_active(self, value: SSAValue) -> bool:
        return self._graph.find(value) in self._nodes

    def involves(self, op: Operation) -> bool:
        """Whether `op`, or an op inside it, takes or gives an active value."""
        return op in self._involved

    def context_of(self, call: Operation) -> Context:
        return self._analysis.widen(self._analysis.calls.callee(call), self.exact_context_of(call))

    def exact_context_of(self, call: Operation) -> Context:
        values = (*call.operands, *call.results)
        active = {position for position, value in enumerate(values) if self.is_active(value)}
        return self._analysis.narrow(self._analysis.calls.callee(call), active)


class ActivityAnalysis:
    """The summaries of the functions in a module, made as they are needed."""

    def __init__(self, calls: CallGraph) -> None:
        self.calls = calls
        self._summaries: dict[func.FuncOp, _Summary] = {}
        self._graphs: dict[func.FuncOp, Graph] = {}
        self._widened: dict[tuple[func.FuncOp, Context], Context] = {}

    def graph_of(self, function: func.FuncOp) -> Graph:
        self._summary_of(function)
        return self._graphs[function]

    def context_of_request(self, request: core.SweepOp, aliased: Sequence[int]) -> Context:
        """`aliased` lists parameters that may lead to the same memory."""
        callee, graph = self.calls.callee(request), Graph()
        nodes = [object() for _ in _interface_types(callee)]
        graph.apply(self._summary_of(callee), [*nodes, _HIDDEN])
        for position in aliased:
            graph.unite(nodes[position], nodes[aliased[0]])
        results = nodes[len(request.arguments) :]
        active = graph.between(
            (nodes[position] for position in request.inputs),
            [_HIDDEN, *(results[position] for position in request.outputs)],
        )
        return self.narrow(
            callee, {k for k, node in enumerate(nodes) if graph.find(node) in active}
        )

    def returned_parts(self, call: Operation) -> dict[SSAValue, list[SSAValue]]:
        """For each result of a call that may share objects with arguments, those arguments."""
        count, shared = len(call.operands), dict[SSAValue, list[SSAValue]]()
        for group in self._summary_of(self.calls.callee(call)).aliases:
            if arguments := [call.operands[k] for k in group if k < count]:
                shared.update((call.results[k - count], arguments) for k in group if k >= count)
        return shared

    def narrow(self, callee: func.FuncOp, active: set[int]) -> Context:
        """Leave out the float arguments that are active only thanks to other uses."""
        types, first_result = _interface_types(callee), len(callee.function_type.inputs)
        wanted = {k for k in active if k >= first_result or core.is_pointer(types[k])}
        ends = wanted | {len(types)}
        for sources, targets in self._summary_of(callee).flows:
            if not ends.isdisjoint(targets):
                wanted.update(active.intersection(sources))
        return tuple(sorted(wanted))

    def widen(self, callee: func.FuncOp, context: Context) -> Context:
        """The context of `callee`'s calls to itself, if that only has more results.

        The outermost call of a recursion often uses fewer results than the inner ones. It can
        share their derivative, and pass zeros.
        """
        if (callee, context) not in self._widened:
            inner = [op for op in self.calls.mentions[callee] if self.calls.callee(op) is callee]
            wider = []
            if inner and context and callee not in self.calls.rules:
                wider = map(Activity(self, callee, context).exact_context_of, inner)
            first_result = len(callee.function_type.inputs)
            fitting = (
                each
                for each in wider
                if set(each) > set(context) and min(set(each) - set(context)) >= first_result
            )
            self._widened[callee, context] = next(fitting, context)
        return self._widened[callee, context]

    def _summary_of(self, function: func.FuncOp) -> _Summary:
        if function not in self._summaries:
            for group in components([function], self._unsummarised_callees):
                self._summarise_group(group)
        return self._summaries[function]

    def _unsummarised_callees(self, function: func.FuncOp) -> list[func.FuncOp]:
        callees = [] if function in self.calls.rules else self.calls.callees(function)
        return [callee for callee in callees if callee not in self._summaries]

    def _summarise_group(self, group: list[func.FuncOp]) -> None:
        callers: defaultdict[func.FuncOp, list[func.FuncOp]] = defaultdict(list)
        for function in group:
            for callee in self._unsummarised_callees(function):
                callers[callee].append(function)
        self._summaries.update(dict.fromkeys(group, _Summary()))
        pending = dict.fromkeys(group)
        while pending:
            function, _ = pending.popitem()
            if (summary := self._summarise(function)) != self._summaries[function]:
                self._summaries[function] = summary
                pending.update(dict.fromkeys(callers[function]))

    def _summarise(self, function: func.FuncOp) -> _Summary:
        sources, targets = _roles(function)
        first_result = len(function.function_type.inputs)
        if function in self.calls.rules:
            stopped = ad.stopped_parameters(self.calls.rules[function])
            parameters = tuple(k for k in sources if k < first_result and k not in stopped)
            return _Summary(flows=((parameters, tuple(k for k in targets if k >= first_result)),))
        graph = self._graphs[function] = Graph()
        interface = [*_interface(function), _HIDDEN]
        for op in walk(function):
            if op.name == func.CallOp.name:
                summary = self._summaries[self.calls.callee(op)]
                graph.apply(summary, [*op.operands, *op.results, _HIDDEN])
            else:
                add_op(graph, op)
        ends = zip(
            terminator_of(function.body.block).operands, interface[first_result:], strict=False
        )
        for value, result in ends:
            graph.pass_on(value, result)
        origins = graph.origins({k: interface[k] for k in sources})
        aliases: defaultdict[Hashable, list[int]] = defaultdict(list)
        flows: defaultdict[int, list[int]] = defaultdict(list)
        for k in [*targets, len(interface) - 1]:
            aliases[graph.find(interface[k])].append(k)
            flows[origins[graph.find(interface[k])]].append(k)
        return _Summary(
            tuple(tuple(group) for group in aliases.values() if len(group) > 1),
            tuple(
                (tuple(k for k in sources if bits >> k & 1), tuple(group))
                for bits, group in flows.items()
            ),
        )


def add_op(graph: Graph, op: Operation) -> None:
    """Add what any op but a call makes depend on what."""
    if is_branch(op):
        for region in op.regions:
            for value, result in zip(terminator_of(region.block).operands, op.results, strict=True):
                # One null fills the unused results of many branches, and must not unite them.
                if not isinstance(value.owner, core.NullOp):
                    graph.pass_on(value, result)
    elif is_loop(op):
        loop = Loop(op)
        rows = zip(loop.initial, loop.following, loop.carried, op.results, strict=True)
        for initial, following, carried, result in rows:
            graph.pass_on(initial, carried)
            graph.pass_on(following, carried)
            graph.unite(result, carried)
    elif is_looked_up(op):
        FLOWS.apply(graph, op)
    elif op.name == "arith.bitcast":
        if hides_float(op):
            graph.pass_on(op.operands[0], _HIDDEN)
    elif op.name == "arith.select":
        for choice in op.operands[1:]:
            graph.pass_on(choice, op.results[0])
    else:
        for result in op.results:
            if core.is_float(result.type):
                for operand in varying_operands(op):
                    graph.connect(operand, result)


def hides_float(bitcast: Operation) -> bool:
    """Whether the bits may become a float again. Those that are only tested need no derivative."""
    pending, seen = [bitcast], {bitcast}
    while pending:
        if not isinstance((op := pending.pop()).results[0].type, IntegerType):
            return True
        for user in (use.operation for use in op.results[0].uses):
            if user.dialect_name() != "arith" or len(user.results) != 1:
                return True
            if user not in seen and user.results[0].type != i1:
                seen.add(user)
                pending.append(user)
    return False


FLOWS = Table()
FLOWS.skip(
    *WITHOUT_DERIVATIVE, core.AllocOp, core.NullOp, core.NewTapeOp, core.ZerosOp, core.KeepOp
)


@FLOWS.row(core.LoadOp, core.PeekOp)
def _load(graph: Graph, op: core.LoadOp | core.PeekOp) -> None:
    if op.slot.differentiable:
        graph.take_from(op.object, op.result)


@FLOWS.row(core.StoreOp)
def _store(graph: Graph, op: core.StoreOp) -> None:
    if op.slot.differentiable:
        graph.pass_on(op.value, op.object)


@FLOWS.row(core.RecordOp)
def _record(graph: Graph, op: core.RecordOp) -> None:
    for value, slot in zip(op.values, op.layout.data, strict=True):
        if slot.differentiable:
            graph.pass_on(value, op.result)


@FLOWS.row(core.FreezeOp, core.ThawOp)
def _same_contents(graph: Graph, op: core.FreezeOp | core.ThawOp) -> None:
    graph.unite(op.result, op.object)


@FLOWS.row(core.CloneOp)
def _clone(graph: Graph, op: core.CloneOp) -> None:
    for source, copy in zip(op.sources, op.copies, strict=True):
        graph.pass_on(source, copy)


@FLOWS.row(core.SharedZerosOp)
def _shared_zeros(graph: Graph, op: core.SharedZerosOp) -> None:
    for copy in op.copies:
        graph.unite(copy, op.copies[0])


@FLOWS.row(core.AccumulateOp)
def _accumulate(graph: Graph, op: core.AccumulateOp) -> None:
    for source, target in zip(op.sources, op.targets, strict=True):
        graph.connect(source, target)


@FLOWS.row(core.ForwardOp, core.ReverseOp, core.TraceOp)
def _request(graph: Graph, op: core.SweepOp) -> None:
    """Only `active_values` meets a request that is still unanswered."""
    for operand in op.operands:
        graph.connect(operand, op)
    for result in op.results:
        graph.connect(op, result)


@FLOWS.row(core.MatmulOp)
def _matmul(graph: Graph, op: core.MatmulOp) -> None:
    for factor in op.factor_arrays:
        graph.connect(factor, op.target_array)


@FLOWS.row(*core.CALLS_OUT)
def _call_out(graph: Graph, op: core.ExternalCallOp) -> None:
    if core.UNVARIED in op.attributes:
        return
    for operand in op.words:
        if core.is_float(operand.type) or core.is_pointer(operand.type):
            graph.connect(operand, op)
    floats = (each for each in op.values if core.is_float(each.type))
    written = (each for each, row in op.arrays(core.Passing.WRITE) if row.twin.data)
    for target in (*floats, *written, *([_HIDDEN] if op.hides_floats else ())):
        graph.connect(op, target)


@FLOWS.row(core.PauseOp)
def _pause(graph: Graph, op: core.PauseOp) -> None:
    for shown in op.shown:
        for answer in op.answers:
            graph.connect(shown, answer)


@FLOWS.row(core.PushOp)
def _push(graph: Graph, op: core.PushOp) -> None:
    for value in op.values:
        graph.pass_on(value, op.tape)


@FLOWS.row(core.PopOp)
def _pop(graph: Graph, op: core.PopOp) -> None:
    for value in op.values:
        graph.take_from(op.tape, value)


def _interface_types(function: func.FuncOp) -> list[Attribute]:
    return [*function.function_type.inputs, *function.function_type.outputs]


def _interface(function: func.FuncOp) -> list[Hashable]:
    """A node per position. A result's node is its number."""
    return [*function.args, *range(len(function.function_type.outputs))]


def _roles(function: func.FuncOp) -> tuple[list[int], list[int]]:
    """The positions through which a derivative may enter a function, and those by which it leaves.

    A pointer is both, since either side may write what the other reads.
    """
    first_result = len(function.function_type.inputs)
    sources: list[int] = []
    targets: list[int] = []
    for position, type in enumerate(_interface_types(function)):
        if core.is_pointer(type) or (core.is_float(type) and position < first_result):
            sources.append(position)
        if core.is_pointer(type) or (core.is_float(type) and position >= first_result):
            targets.append(position)
    return sources, targets
