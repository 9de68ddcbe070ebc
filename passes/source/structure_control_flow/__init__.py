"""Turns graphs of blocks into `scf` ops. `graph` finds the loops, and `writer` nests the code."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ...support.structure import walk
from .writer import structure


@dataclass(frozen=True)
class StructureControlFlow(ModulePass):
    """Rewrites each region of several blocks as one block of `scf` ops, duplicating nothing."""

    name = "structure-control-flow"
    needs = ("type-check",)

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        graphs = [
            region
            for each in walk(op)
            for region in each.regions
            if (entry := region.first_block) is not None
            and (entry is not region.last_block or (entry.last_op and entry.last_op.successors))
        ]
        for region in reversed(graphs):
            structure(region)
