"""Control-flow analysis by unification: which functions can be in each closure slot.

A value's *flow* is one `Node` per slot. Nodes are unified wherever a closure may pass from one slot
to another. As in ML's type inference, functions are taken callees first, a group of mutually
recursive ones together, and each later use of a function gets its own copy of the nodes that its
signature leads to. So what one caller passes to `map` never mixes with what another does.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

from xdsl.dialects import affine, cf, func, scf
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import IsTerminator

from ....dialects import ad, adt, agg, fn
from ....dialects.symbols import Symbols
from ....dialects.types import defined_values
from ....dialects.walking import walk
from ...analysis.components import components
from ...support.emitter import Values
from ..monomorphize.uses import callee_of, rule_functions, rules_by_function
from .lifting import BindOp
from .slots import Slots

Side = Literal["input", "output"] | func.FuncOp
Edge = tuple[Side, int]
"""A slot among a closure's parameters, its results, or the captures of one of its functions."""


class OverBudget(Exception):
    """The context-sensitive analysis has run out of its budget."""


@dataclass
class Budget:
    remaining: float

    def spend(self, steps: int) -> None:
        self.remaining -= steps
        if self.remaining < 0:
            raise OverBudget


class Node:
    """The functions that can be in a slot. Only the `root` of a class of nodes is up to date."""

    __slots__ = ("_merged", "edges", "functions")

    def __init__(self) -> None:
        self._merged: Node | None = None
        self.functions: set[func.FuncOp] = set()
        self.edges: dict[Edge, Node] = {}

    def root(self) -> "Node":
        node = self
        while (above := node._merged) is not None:
            node._merged = above._merged or above
            node = above
        return node

    def successors(self) -> Iterator["Node"]:
        return (node.root() for node in self.edges.values())

    def along(self, side: Side, size: int) -> list["Node"]:
        edges = self.root().edges
        return [edges.setdefault((side, position), Node()) for position in range(size)]


Flow = Sequence[Node]


def unify(left: Flow, right: Flow) -> None:
    pending = list(zip(left, right, strict=True))
    while pending:
        kept, merged = (node.root() for node in pending.pop())
        if kept is merged:
            continue
        if len(kept.functions) + len(kept.edges) < len(merged.functions) + len(merged.edges):
            kept, merged = merged, kept
        merged._merged = kept
        kept.functions |= merged.functions
        pending += [(kept.edges.setdefault(edge, to), to) for edge, to in merged.edges.items()]


@dataclass
class Summary:
    """What is known of one function."""

    inputs: Flow
    outputs: Flow
    values: dict[SSAValue, Flow] = field(default_factory=dict)
    """The flow of each value that has slots."""
    calls: dict[Operation, tuple[func.FuncOp, Flow]] = field(default_factory=dict)
    """For each op that names a function: that function, and its signature there."""
    rules: dict[str, tuple[func.FuncOp, Flow]] = field(default_factory=dict)
    """For each mode of the function's own `ad.rule`, the rule's function and its signature here."""
    applications: list[tuple[Operation, SSAValue]] = field(default_factory=list)
    """Each op that calls or differentiates a closure, and that closure."""
    size: int = 0

    def flow(self, values: Iterable[SSAValue]) -> Flow:
        return [node for value in values for node in self.values.get(value, ())]


def applied_closure(op: Operation) -> SSAValue | None:
    return op.closure if isinstance(op, fn.ApplyOp | ad.RequestOp) else None


class FlowAnalysis:
    """With no `budget`, all uses of a function share its nodes, which takes near-linear time."""

    def __init__(self, symbols: Symbols, slots: Slots, budget: Budget | None) -> None:
        self._symbols, self._slots, self._budget = symbols, slots, budget
        self._rules = rules_by_function(symbols)
        self._group: set[func.FuncOp] = set()
        self.summaries: dict[func.FuncOp, Summary] = {}
        for group in components(symbols.functions(), self._named_by):
            self._group = set(group)
            for function in group:
                type = function.function_type
                self.summaries[function] = Summary(self._new(type.inputs), self._new(type.outputs))
            for function in group:
                self._analyse(function, self.summaries[function])

    def _named_by(self, function: func.FuncOp) -> Iterator[func.FuncOp]:
        yield from rule_functions(self._rules.get(function), self._symbols).values()
        for op in walk(function):
            if (callee := op.callee if isinstance(op, BindOp) else callee_of(op)) is not None:
                yield self._symbols.function(callee)

    def _new(self, types: Iterable[Attribute]) -> Flow:
        return [Node() for _ in range(self._size(types))]

    def _size(self, types: Iterable[Attribute]) -> int:
        return sum(map(self._slots.size, types))

    def _signature_for_use(self, function: func.FuncOp) -> tuple[Flow, Flow]:
        summary = self.summaries[function]
        if self._budget is None or function in self._group:
            return summary.inputs, summary.outputs
        copies: dict[Node, Node] = {}
        pending: list[Node] = []

        def copy(node: Node) -> Node:
            if (node := node.root()) not in copies:
                copies[node] = Node()
                pending.append(node)
            return copies[node]

        signature = list(map(copy, summary.inputs)), list(map(copy, summary.outputs))
        while pending:
            node = pending.pop()
            self._budget.spend(1 + len(node.functions) + len(node.edges))
            copies[node].functions = set(node.functions)
            copies[node].edges = {edge: copy(to) for edge, to in node.edges.items()}
        return signature

    def _use(self, function: func.FuncOp, inputs: Flow, outputs: Flow) -> tuple[func.FuncOp, Flow]:
        """`outputs` is empty for a use that sees only derivatives of the results."""
        parameters, results = self._signature_for_use(function)
        unify(parameters, inputs)
        unify(results, outputs or results)
        return function, [*parameters, *results]

    def _analyse(self, function: func.FuncOp, summary: Summary) -> None:
        ops = list(walk(function))
        summary.size = len(ops)
        for value in chain.from_iterable(map(defined_values, ops)):
            if self._slots.size(value.type):
                summary.values[value] = self._new([value.type])
        for mode, rule in rule_functions(self._rules.get(function), self._symbols).items():
            outputs = summary.outputs if mode == "jvp" else ()
            summary.rules[mode] = self._use(rule, summary.inputs, outputs)
        if not function.is_declaration:
            unify(summary.inputs, summary.flow(function.args))
        for op in ops[1:]:
            if (callee := callee_of(op)) is not None:
                flows = summary.flow(op.operands), summary.flow(op.results)
                summary.calls[op] = self._use(self._symbols.function(callee), *flows)
            elif summary.values:
                self._constrain(op, summary)

    def _constrain(self, op: Operation, summary: Summary) -> None:
        flow = summary.flow
        if (closure := applied_closure(op)) is not None:
            (node,) = summary.values[closure]
            inputs, outputs = self._signature_of(node, closure.type)
            unify(inputs, flow(op.operands[1:]))
            unify(outputs, flow(op.results) or outputs)
            summary.applications.append((op, closure))
        elif isinstance(op, BindOp):
            (node,) = summary.values[op.result]
            callee, captures = self._symbols.function(op.callee), flow(op.captures)
            node.root().functions.add(callee)
            unify(node.along(callee, len(captures)), captures)
            inputs, outputs = self._signature_of(node, op.result.type)
            self._use(callee, [*inputs, *captures], outputs)
        elif isinstance(op, func.ReturnOp):
            unify(summary.outputs, flow(op.operands))
        else:
            for whole, constructor, fields in self._fields_in(op):
                if (nodes := summary.values.get(whole)) is not None:
                    positions = self._slots.positions(whole.type, constructor)
                    for which, value in fields:
                        unify([nodes[position] for position in positions[which]], flow([value]))
            for first, *others in _passed_along(op, summary):
                for other in others:
                    unify(flow(first), flow(other))

    def _signature_of(self, node: Node, type: Attribute) -> tuple[Flow, Flow]:
        assert isinstance(type, fn.ClosureType)
        inputs, outputs = self._size(type.inputs), self._size(type.outputs)
        return node.along("input", inputs), node.along("output", outputs)

    def _fields_in(
        self, op: Operation
    ) -> Iterator[tuple[SSAValue, str | None, Iterable[tuple[int, SSAValue]]]]:
        """Each value that `op` builds or takes apart: its constructor, and the fields at hand."""
        match op:
            case agg.MakeOp():
                yield op.result, None, enumerate(op.fields)
            case adt.MakeOp():
                yield op.result, op.constructor.data, enumerate(op.fields)
            case agg.GetOp() | agg.WithOp() if self._slots.size(op.aggregate.type):
                position = self._slots.field_position(op.aggregate.type, op.key)
                value = op.value if isinstance(op, agg.WithOp) else op.result
                yield op.aggregate, None, [(position, value)]
            case adt.SwitchOp():
                for constructor, body in op.cases:
                    yield op.scrutinee, constructor, enumerate(body.block.args)


def _passed_along(op: Operation, summary: Summary) -> Iterable[Sequence[Values]]:
    """Classes of rows of values. The rows of a class have the same flow."""
    ends = [block.last_op for region in op.regions for block in region.blocks if block.last_op]
    match op:
        case agg.WithOp():
            return [([op.aggregate], [op.result])]
        case agg.MakeOp() | agg.GetOp() | adt.MakeOp():
            return ()
        case adt.SwitchOp() | scf.IfOp() | scf.IndexSwitchOp() | scf.ExecuteRegionOp():
            return [(op.results, *(end.operands for end in ends if not end.successors))]
        case scf.ForOp() | affine.ForOp():
            return [(op.results, op.operands, op.body.block.args, ends[0].operands)]
        case scf.WhileOp():
            return [
                (op.operands, op.before_region.block.args, ends[1].operands),
                (op.results, op.after_region.block.args, ends[0].operands),
            ]
        case cf.BranchOp():
            return [(op.arguments, op.successor.args)]
        case cf.ConditionalBranchOp():
            return [
                (op.then_arguments, op.then_block.args),
                (op.else_arguments, op.else_block.args),
            ]
        case _ if op.has_trait(IsTerminator) and not op.successors:
            return ()  # Its parent knows where the operands go.
    # Any other op, such as `tensor.insert`, may move closures between values with as many slots.
    values = [*op.operands, *defined_values(op)]
    values += [value for end in ends for value in end.operands]
    values += [value for block in op.successors for value in block.args]
    classes: defaultdict[int, list[Values]] = defaultdict(list)
    for value in filter(summary.values.__contains__, values):
        classes[len(summary.values[value])].append([value])
    return classes.values()
