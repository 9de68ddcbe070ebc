"""The whole pipeline."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..dialects.symbols import Symbols
from .differentiate.partials import allow_short_partials
from .differentiate.rounds import answer_requests
from .differentiate.speculation import guard_derivatives, relax_products
from .lower_to_core.foreign import apply_lowerings, refuse_foreign_ops
from .optimize.loops import finish, optimize
from .optimize.parallelize import parallelize
from .pipeline import FIRST_ORDER, TO_CORE, run_passes


@dataclass(frozen=True)
class LowerToNative(ModulePass):
    """Runs every pass up to the core form from which LLVM is written.

    With `on-nan`, derivatives multiply with no test for zero, which is faster. If one comes out
    NaN, the program stops with a fault of that kind, and should be compiled again without it.
    With `fast-math`, the slope of `tanh` takes less time and has no digits in its far tails.
    """

    name = "lower-to-native"

    on_nan: str = ""
    fast_math: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        run_passes(op, (*FIRST_ORDER, *TO_CORE), ctx)
        symbols = Symbols(op)
        if self.fast_math:
            allow_short_partials(op)
        is_guarded = bool(self.on_nan) and guard_derivatives(symbols, self.on_nan)
        answer_requests(symbols, optimize, tracks=not is_guarded)
        if is_guarded:
            relax_products(symbols)
        if apply_lowerings(symbols):
            optimize(symbols)
        refuse_foreign_ops(symbols)
        parallelize(symbols)
        finish(symbols)
        run_passes(op, ("place-refcounts",), ctx)
