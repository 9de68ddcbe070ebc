"""The output formats of `-t`, other than IR and C."""

from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.target import Target

from ...passes.pipeline import CHECKED, run_passes
from ..registry import Factories
from .c_targets import Header, Object


@dataclass(frozen=True)
class Dot(Target):
    """The call graph with derivatives, and each match's decision tree, for Graphviz."""

    name = "dot"

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        from .dot import draw

        run_passes(module, (*CHECKED, "lower-match"), ctx)
        output.write(draw(module))


@dataclass(frozen=True)
class Llvm(Target):
    """The public functions and the runtime that they need, before LLVM optimises them."""

    name = "llvm"

    fast_math: bool = False
    line_tables: bool = False

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        from ...backend.native import llvm_text

        run_passes(module, ["lower-to-native"], ctx)
        output.write(llvm_text(module, self.fast_math, line_tables=self.line_tables))


TARGETS: Factories[Target] = {
    each.name: lambda each=each: each for each in (Dot, Llvm, Header, Object)
}
