"""Writes a graph as nested `scf` ops, moving each block's ops exactly once.

The writer follows a *flow*: the edges that have been left but not yet entered, a label that says
which of their targets comes next at run time, and the values that those targets need. A unit is
*ready* in a flow that holds every edge into it, that is, in a place that dominates it.

- A branch becomes an `scf.if` or `scf.index_switch`. Each arm goes on with all that is ready in
  it, and the arms' flows then merge.
- A ready unit is written in place if the flow has no other target, and else under a test of the
  label. That is how an early exit skips the code between it and its target.
- A loop becomes a do-while, whose body is written in the same way with the edges back to its
  entries left open. If it has several entries, the body starts with a switch on the label.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import NamedTuple

from xdsl.dialects import arith, cf, scf
from xdsl.dialects.builtin import DenseArrayBase, LocationAttr, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint

from ....diagnostics import CompileError
from ....dialects import core
from ....dialects.numbers import as_signed, width_of
from ...support.emitter import Emitter, Values, name_value, terminator_of
from ...support.structure import body_ops, walk
from .graph import Edge, Graph, Unit, find_units, home_of


class _Fork(NamedTuple):
    """A jump target that follows from a condition, with no label variable."""

    condition: SSAValue
    then: Block
    otherwise: Block


@dataclass
class _Flow:
    edges: Counter[Block] = field(default_factory=Counter)
    values: dict[SSAValue, SSAValue] = field(default_factory=dict)
    label: SSAValue | _Fork | None = None
    """None where there is only one target."""


_Units = dict[Block, Unit]
_Arm = Callable[[], _Flow]


def structure(region: Region) -> None:
    entry = region.first_block
    assert entry is not None and region.parent is not None
    body = Block(arg_types=entry.arg_types)
    for old, new in zip(entry.args, body.args, strict=True):
        new.name_hint = old.name_hint
        if entry.first_use is None:
            old.replace_all_uses_with(new)
    _Writer(Graph(region), body, region.parent.location).write()
    for block in list(region.blocks):
        region.detach_block(block).drop_all_references()
    region.add_block(body)


class _Writer:
    def __init__(self, graph: Graph, body: Block, location: LocationAttr) -> None:
        self.graph, self.body, self.emit = graph, body, Emitter(body, location)
        self.constants: dict[tuple[int | None, Attribute], SSAValue] = {}
        self.numbers = {block: number for number, block in enumerate(graph.edges)}
        self.homes = {value: home_of(value) for value in graph.needed_by(graph.needs)}

    def write(self) -> None:
        graph, body, start = self.graph, self.body, Block()
        graph.edges[start] = [Edge(graph.entry, body.args)]
        units = find_units(graph, [start], set(graph.blocks) - {graph.exit})
        flow = self._advance(self._follow(graph.edges[start][0], {}), units)
        self.emit.insert(graph.leave.create(operands=self._values_of(flow, graph.exit.args)))

    def _advance(self, flow: _Flow, units: _Units) -> _Flow:
        """Write units for as long as one is ready."""
        while True:
            waiting = (units[block] for block in flow.edges if block in units)
            unit = next((each for each in waiting if each.entries <= flow.edges), None)
            if unit is None:
                return flow
            if rest := flow.edges - unit.entries:
                flow = self._write_guarded(unit, units, flow, rest)
            else:
                flow = self._write_unit(unit, units, flow)

    def _write_guarded(self, unit: Unit, units: _Units, flow: _Flow, rest: Counter[Block]) -> _Flow:
        def enter() -> _Flow:
            inner = _Flow(unit.entries, flow.values, flow.label)
            return self._advance(self._write_unit(unit, units, inner), units)

        self.emit.location = terminator_of(unit.blocks[0]).location
        skip = partial(_Flow, rest, flow.values, flow.label)
        return self._branch(self._goes_to(flow, unit.entries), [enter, skip], flow.values)

    def _write_unit(self, unit: Unit, units: _Units, flow: _Flow) -> _Flow:
        if unit.is_loop:
            return self._write_loop(unit, flow)
        return self._write_block(unit.blocks[0], units, flow.values)

    # Blocks

    def _write_block(self, block: Block, units: _Units, known: dict[SSAValue, SSAValue]) -> _Flow:
        values = {variable: known[variable] for variable in self.graph.needs[block]}
        for op in body_ops(block):
            op.detach()
            for inner in walk(op):
                if any(operand in values for operand in inner.operands):
                    inner.operands = [values.get(operand, operand) for operand in inner.operands]
            self.emit.point.block.add_op(op)
        values |= {
            v: v
            for v in self.graph.needed_by(self.graph.targets(block))
            if self._is_result(v, block)
        }

        end, edges = terminator_of(block), self.graph.edges[block]
        self.emit.location = end.location
        if len(edges) == 1:
            return self._follow(edges[0], values)
        arms = [
            lambda edge=edge: self._advance(self._follow(edge, values), units) for edge in edges
        ]
        selector = values.get(end.operands[0], end.operands[0])
        if not isinstance(end, cf.SwitchOp):
            return self._branch(selector, arms, values)
        cases = _case_numbers(end)
        if selector.type != core.index:
            selector = self.emit.convert(arith.IndexCastOp, selector, core.index)
        return self._branch(selector, arms, values, cases)

    def _is_result(self, variable: SSAValue, block: Block) -> bool:
        return self.homes[variable] is block and variable.owner is not block

    def _follow(self, edge: Edge, values: dict[SSAValue, SSAValue]) -> _Flow:
        passed = dict[SSAValue, SSAValue](zip(edge.target.args, edge.arguments, strict=True))
        sources = ((each, passed.get(each, each)) for each in self.graph.needs[edge.target])
        return _Flow(Counter([edge.target]), {v: values.get(old, old) for v, old in sources})

    def _branch(
        self,
        selector: SSAValue,
        arms: Sequence[_Arm],
        outer: dict[SSAValue, SSAValue],
        cases: Sequence[int] | None = None,
    ) -> _Flow:
        """An `scf.if`, or given `cases` a switch whose first arm is the default."""
        blocks, flows = [Block() for _ in arms], list[_Flow]()
        for block, arm in zip(blocks, arms, strict=True):
            with self.emit.at(block):
                flows.append(arm())
        merged = _Flow(sum((flow.edges for flow in flows), Counter()))
        changed: dict[SSAValue, None] = {}
        for flow in flows:
            for variable in self.graph.needed_by(flow.edges):
                merged.values[variable] = flow.values[variable]
                if flow.values[variable] is not outer.get(variable):
                    changed[variable] = None
        if cases is None and len(merged.edges) == 2 and all(len(f.edges) == 1 for f in flows):
            merged.label = _Fork(selector, *merged.edges)
        needs_label = len(merged.edges) > 1 and merged.label is None
        for block, flow in zip(blocks, flows, strict=True):
            with self.emit.at(block):
                label = [self._label(flow)] if needs_label else []
                self.emit.insert(scf.YieldOp(*self._values_of(flow, changed), *label))

        types, regions = terminator_of(blocks[0]).operand_types, list(map(Region, blocks))
        op: Operation
        if cases is None:
            op = scf.IfOp(selector, types, regions[0], regions[1])
        else:
            labels = DenseArrayBase.from_list(i64, cases)
            op = scf.IndexSwitchOp(selector, labels, regions[0], regions[1:], types)
        self._bind(merged, changed, self.emit.insert(op).results)
        return merged

    # Loops

    def _write_loop(self, loop: Unit, flow: _Flow) -> _Flow:
        graph, entries, members = self.graph, list(loop.entries), set(loop.blocks)
        units = find_units(graph, entries, members - set(entries))
        exits = Counter(
            t for block in loop.blocks for t in graph.targets(block) if t not in members
        )
        wanted = graph.needed_by([*entries, *exits])
        passed_out = {argument for block in exits for argument in block.args}
        carried = [each for each in wanted if self.homes[each] in members or each in passed_out]
        needs_label = len(entries) > 1 or len(exits) > 1

        def state(flow: _Flow) -> Values:
            return [*self._values_of(flow, carried), *([self._label(flow)] if needs_label else [])]

        def body(*arguments: SSAValue) -> Values:
            def enter(entry: Block) -> _Flow:
                return self._advance(self._write_block(entry, units, start.values), units)

            start = _Flow(loop.entries, dict(flow.values))
            self._bind(start, carried, arguments)
            if len(entries) == 1:
                end = enter(entries[0])
            else:
                arms, cases = [partial(enter, each) for each in entries], entries[1:]
                end = self._branch(
                    arguments[-1], arms, start.values, [self.numbers[c] for c in cases]
                )
                end = self._advance(end, units)
            return [self._goes_to(end, entries), *state(end)]

        self.emit.location = terminator_of(entries[0]).location
        after = _Flow(exits, dict(flow.values))
        self._bind(after, carried, self.emit.do_while(state(flow), body))
        return after

    # Flows

    def _values_of(self, flow: _Flow, variables: Collection[SSAValue]) -> Values:
        """A variable that no target needs is passed as a placeholder, so that its value dies."""
        needed = self.graph.needed_by(flow.edges)
        return [flow.values[v] if v in needed else self._constant(None, v.type) for v in variables]

    def _bind(self, flow: _Flow, variables: Collection[SSAValue], values: Values) -> None:
        """Bind the variables to values. One more value, if there is one, is the label."""
        for variable, value in zip(variables, values, strict=False):
            flow.values[variable] = name_value(value, variable.name_hint)
        if len(values) > len(variables):
            flow.label = name_value(values[-1], "next_block")

    def _constant(self, number: int | None, type: Attribute) -> SSAValue:
        """A number or a placeholder, made once at the start of the region."""
        if (number, type) not in self.constants:
            with self.emit.at(InsertPoint.at_start(self.body)):
                made = self.emit.placeholder(type) if number is None else self.emit.index(number)
            self.constants[number, type] = made
        return self.constants[number, type]

    def _number(self, block: Block) -> SSAValue:
        return self._constant(self.numbers[block], core.index)

    def _label(self, flow: _Flow) -> SSAValue:
        if flow.label is None or len(flow.edges) < 2:
            return self._number(next(iter(flow.edges), self.graph.exit))
        if isinstance(fork := flow.label, _Fork):
            return self.emit.select(fork.condition, *map(self._number, fork[1:]))
        return fork

    def _goes_to(self, flow: _Flow, blocks: Collection[Block]) -> SSAValue:
        chosen = [block for block in flow.edges if block in blocks]
        if len(chosen) in (0, len(flow.edges)):
            return self.emit.boolean(bool(chosen))
        if isinstance(fork := flow.label, _Fork):
            if fork.then in chosen:
                return fork.condition
            return self.emit.apply(arith.XOrIOp, fork.condition, self.emit.boolean(True))
        tests = [self.emit.compare("eq", self._label(flow), self._number(each)) for each in chosen]
        return reduce(partial(self.emit.apply, arith.OrIOp), tests)


def _case_numbers(switch: cf.SwitchOp) -> list[int]:
    """A switch's case values, as `arith.index_cast` would convert them."""
    values = () if switch.case_values is None else switch.case_values.get_values()
    numbers = [as_signed(value, switch.flag.type) for value in values]
    if width_of(switch.flag.type) > 64 or len(set(numbers)) < len(numbers):
        raise CompileError(switch, "the cases must be distinct integers of at most 64 bits")
    return numbers
