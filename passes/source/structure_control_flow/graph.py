"""The control-flow graph of a region, with its loops and the values that cross its edges."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from xdsl.dialects import cf, func, scf
from xdsl.ir import Block, Operation, Region, SSAValue

from ....diagnostics import CompileError
from ...analysis.components import components
from ...support.emitter import Values, terminator_of
from ...support.structure import block_of, walk


class Edge(NamedTuple):
    target: Block
    arguments: Values


class Graph:
    """The blocks that the entry leads to. Every way out of the region is an edge to `exit`."""

    def __init__(self, region: Region) -> None:
        owner, entry = region.parent, region.first_block
        assert owner is not None and entry is not None
        self.entry = entry
        ends = (terminator_of(block) for block in region.blocks)
        leaving = next((end for end in ends if not end.successors), None)
        if leaving is not None:
            self.leave, types = type(leaving), leaving.operand_types
        elif isinstance(owner, func.FuncOp):
            self.leave, types = func.ReturnOp, owner.function_type.outputs.data
        else:
            self.leave, types = scf.YieldOp, owner.result_types
        self.exit = Block(arg_types=types)
        self.edges = {block: self._edges_of(terminator_of(block)) for block in region.blocks}
        self.edges[self.exit] = []
        self.blocks = [block for group in components([entry], self.targets) for block in group]
        """Successors come first, loops apart."""
        self.needs = self._needs()
        """The variables that must have values on the way into a block, its arguments included."""

    def targets(self, block: Block) -> list[Block]:
        return [edge.target for edge in self.edges[block]]

    def _edges_of(self, end: Operation) -> list[Edge]:
        match end:
            case cf.BranchOp():
                lists = [end.arguments]
            case cf.ConditionalBranchOp():
                lists = [end.then_arguments, end.else_arguments]
            case cf.SwitchOp():
                lists = [end.default_operands, *end.case_operand]
            case _ if end.name == self.leave.name and end.operand_types == self.exit.arg_types:
                return [Edge(self.exit, tuple(end.operands))]
            case _:
                raise CompileError(end, f"'{end.name}' cannot end a block here")
        return [Edge(*each) for each in zip(end.successors, map(tuple, lists), strict=True)]

    def _needs(self) -> dict[Block, dict[SSAValue, None]]:
        """Follow each use back to its definition, unless that is in an entry which runs once."""
        sources: dict[Block, list[Block]] = {block: [] for block in (*self.blocks, self.exit)}
        for block in self.blocks:
            for target in self.targets(block):
                sources[target].append(block)
        needs: dict[Block, dict[SSAValue, None]] = {b: dict.fromkeys(b.args) for b in sources}
        for block in self.blocks:
            for value in (v for op in block.ops for inner in walk(op) for v in inner.operands):
                if (home := home_of(value)) not in sources or home.first_use is None:
                    continue
                pending = [block]
                while pending:
                    if (each := pending.pop()) is not home and value not in needs[each]:
                        needs[each][value] = None
                        pending += sources[each]
        return needs

    def needed_by(self, blocks: Iterable[Block]) -> dict[SSAValue, None]:
        return {variable: None for block in blocks for variable in self.needs[block]}


def home_of(value: SSAValue) -> Block:
    block = block_of(value)
    assert block is not None
    return block


class Unit(NamedTuple):
    """A block on no cycle, or a loop: all the blocks of a strongly connected component."""

    blocks: list[Block]
    entries: Counter[Block]
    """How many edges lead to each block from outside the unit."""
    is_loop: bool


def find_units(graph: Graph, starts: list[Block], inside: Collection[Block]) -> dict[Block, Unit]:
    """The units among `inside`, by each of their entries. `starts` count as outside them all."""

    def targets(block: Block) -> list[Block]:
        return [target for target in graph.targets(block) if target in inside]

    units: dict[Block, Unit] = {}
    for blocks in components(starts, targets):
        unit = Unit(blocks, Counter(), len(blocks) > 1 or blocks[0] in targets(blocks[0]))
        units.update(dict.fromkeys(blocks, unit))
    for block, unit in units.items():
        for target in targets(block):
            if units[target] is not unit:
                units[target].entries[target] += 1
    return {block: unit for block, unit in units.items() if block in unit.entries}
