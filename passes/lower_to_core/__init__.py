"""Lowers a flat, monomorphic, first-order module to core form (see docs/core-form.md).

Each function is written anew by a `Lowering`, which looks every op up in a table of rules. A rule
reads its operands' leaves, emits core ops and returns its results' leaves:

    @to_core(func.CallOp)
    def lower_call(lowering: Lowering, op: func.CallOp) -> Values: ...
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..pipeline import FIRST_ORDER, TO_CORE
from .module import lower_module
from .table import lowered_ops

__all__ = ["LowerToCore", "lowered_ops"]


@dataclass(frozen=True)
class LowerToCore(ModulePass):
    """Splits every value into machine words, and makes each allocation, loop and check explicit."""

    name = "lower-to-core"
    needs = (*FIRST_ORDER, *TO_CORE[:-1])

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        lower_module(op)
