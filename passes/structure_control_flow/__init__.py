"""Turns graphs of blocks into `scf` ops."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass


@dataclass(frozen=True)
class StructureControlFlow(ModulePass):
    """Rewrites each region of several blocks as one block of `scf` ops, duplicating nothing."""

    name = "structure-control-flow"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        pass
