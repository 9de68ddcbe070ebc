"""Decides which copies of each function, and which data types, the module needs.

A `FlowSet` is what a `Node` comes to in one `Version` of its function. A node that the signature
leads to has the set that the caller chose. Any other has the functions that the analysis found in
it, and equal sets are one object, so callers that pass the same closure share a version.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from xdsl.dialects import func
from xdsl.ir import Attribute, Operation, SSAValue

from ....diagnostics import CompileError
from ....dialects import agg, fn
from ....dialects.symbols import Symbols
from ....dialects.walking import walk
from ...analysis.components import components
from ..derive_types import DerivedTypes
from .flow import Budget, Edge, Flow, FlowAnalysis, Node, OverBudget, Side
from .slots import Slots

_SPARE_STEPS = 50_000
_STEPS_PER_OP = 10


@dataclass(eq=False)
class FlowSet:
    """The functions that a closure may be, and the sets in their parameters, results, captures."""

    functions: tuple[func.FuncOp, ...]
    edges: dict[Edge, "FlowSet"] = field(default_factory=dict)

    def along(self, side: Side) -> list["FlowSet"]:
        sets: list[FlowSet] = []
        while (found := self.edges.get((side, len(sets)))) is not None:
            sets.append(found)
        return sets


@dataclass(eq=False)
class Dispatch:
    """How to call a closure: a version of each function that it may be."""

    closures: FlowSet
    type: fn.ClosureType
    targets: list["Version"]


@dataclass(eq=False)
class Version:
    """A function with a set chosen for each slot of its signature."""

    function: func.FuncOp
    signature: tuple[FlowSet, ...]
    values: dict[SSAValue, Sequence[FlowSet]] = field(default_factory=dict)
    callees: dict[Operation, "Version | Dispatch"] = field(default_factory=dict)
    rules: dict[str, "Version"] = field(default_factory=dict)


def plan(
    symbols: Symbols, slots: Slots, captures: dict[func.FuncOp, list[Attribute]]
) -> list[Version]:
    """Every version that the functions with no closure in their signature lead to.

    If there would be too many, as there can be exponentially many, each function gets just one.
    """
    budget = Budget(_SPARE_STEPS + _STEPS_PER_OP * sum(1 for _ in walk(symbols.module)))
    try:
        return _Planner(symbols, slots, captures, budget).run()
    except OverBudget:
        return _Planner(symbols, slots, captures, None).run()


class _Planner:
    def __init__(
        self,
        symbols: Symbols,
        slots: Slots,
        captures: dict[func.FuncOp, list[Attribute]],
        budget: Budget | None,
    ) -> None:
        self.slots, self.captures, self.budget = slots, captures, budget
        self.derived = DerivedTypes(symbols)
        self.order = {function: number for number, function in enumerate(symbols.functions())}
        self.summaries = FlowAnalysis(symbols, slots, budget).summaries
        self.versions: dict[tuple[func.FuncOp, tuple[FlowSet, ...]], Version] = {}
        self.pending: list[Version] = []
        self.dispatches: dict[tuple[FlowSet, tuple[Attribute, ...]], Dispatch] = {}
        self.interned: dict[object, FlowSet] = {}
        self.sets: dict[Node, FlowSet] = {}
        """What the nodes come to in the version at hand."""

    def run(self) -> list[Version]:
        for function in self.order:
            summary = self.summaries[function]
            if not (summary.inputs or summary.outputs or function in self.captures):
                self._version(function, ())
        for version in self.pending:  # It grows meanwhile.
            self._explore(version)
        return self.pending

    def _version(self, function: func.FuncOp, signature: Iterable[FlowSet]) -> Version:
        key = function, tuple(signature)
        if key not in self.versions:
            if function.is_declaration and key[1]:
                raise CompileError(function, "a function with no body cannot take or give closures")
            self.versions[key] = Version(*key)
            self.pending.append(self.versions[key])
        return self.versions[key]

    def _explore(self, version: Version) -> None:
        summary = self.summaries[version.function]
        if self.budget is not None:
            self.sets = _match([*summary.inputs, *summary.outputs], version.signature)
            self.budget.spend(summary.size + len(self.sets))
        version.values = {value: self._resolve(flow) for value, flow in summary.values.items()}
        for op, (callee, flow) in summary.calls.items():
            version.callees[op] = self._version(callee, self._resolve(flow))
        for mode, (callee, flow) in summary.rules.items():
            version.rules[mode] = self._version(callee, self._resolve(flow))
        for op, closure in summary.applications:
            assert isinstance(closure.type, fn.ClosureType)
            version.callees[op] = self._dispatch(version.values[closure][0], closure.type)

    def _resolve(self, flow: Flow) -> list[FlowSet]:
        def unresolved(nodes: Iterable[Node]) -> list[Node]:
            return [node for node in nodes if node not in self.sets]

        roots = [node.root() for node in flow]
        for component in components(unresolved(roots), lambda node: unresolved(node.successors())):
            self._intern(component)
        return [self.sets[node] for node in roots]

    def _intern(self, component: list[Node]) -> None:
        """Sets are equal by their contents. Those on a cycle are, by their nodes and exits."""
        exits = frozenset(
            (edge, self.sets[to.root()], node if len(component) > 1 else None)
            for node in component
            for edge, to in node.edges.items()
            if to.root() in self.sets
        )
        cyclic = len(exits) < sum(len(node.edges) for node in component)
        for node in component:
            functions = tuple(sorted(node.functions, key=self.order.__getitem__))
            key = node if cyclic else functions, exits
            self.sets[node] = self.interned.setdefault(key, FlowSet(functions))
        for node in component:
            self.sets[node].edges = {edge: self.sets[to.root()] for edge, to in node.edges.items()}
            if self.budget is not None:
                self.budget.spend(1 + len(node.functions) + len(node.edges))

    def _dispatch(self, closures: FlowSet, type: fn.ClosureType) -> Dispatch:
        shape = self._shape(type.inputs, type.outputs)
        if (dispatch := self.dispatches.get((closures, shape))) is None:
            dispatch = self.dispatches[closures, shape] = Dispatch(closures, type, [])
            inputs = closures.along("input")[: sum(map(self.slots.size, type.inputs))]
            outputs = closures.along("output")[: sum(map(self.slots.size, type.outputs))]
            for function in closures.functions:
                declared = function.function_type
                parameters = len(declared.inputs) - len(self.captures.get(function, ()))
                # A slot that several fields share may hold closures of other types too.
                if self._shape(declared.inputs.data[:parameters], declared.outputs.data) == shape:
                    signature = *inputs, *closures.along(function), *outputs
                    dispatch.targets.append(self._version(function, signature))
        return dispatch

    def _shape(self, *sides: Sequence[Attribute]) -> tuple[Attribute, ...]:
        return tuple(self.derived.spelling(self.slots.erase(agg.tuple_of(side))) for side in sides)


def _match(flow: Flow, sets: Sequence[FlowSet]) -> dict[Node, FlowSet]:
    """The set of every node that `flow` leads to, given those of its own."""
    matched: dict[Node, FlowSet] = {}
    pending = list(zip(flow, sets, strict=True))
    while pending:
        node, chosen = pending.pop()
        if (node := node.root()) not in matched:
            matched[node] = chosen
            pending += [(to, chosen.edges[edge]) for edge, to in node.edges.items()]
    return matched
