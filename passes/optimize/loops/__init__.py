"""Transformations of loops and of the arrays that they fill."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ....dialects.symbols import Symbols
from ...analysis.call_graph import CallGraph
from ...analysis.effects import Effects
from ...pipeline import TO_CORE, run_passes
from ..simplify import simplify
from ..simplify.dead_code import remove_dead_code
from ..simplify.inlining import unroll_recursion
from ..simplify.value_numbering import number_values
from .accumulators import simplify_accumulators
from .addends import absorb_addends
from .branches import merge_branches
from .first_writes import skip_zeros
from .fusion import fuse_loops
from .hoisting import hoist_invariants
from .ranges import remove_range_checks
from .small_arrays import promote_small_arrays, unroll_short_loops
from .tracked_sums import regroup_tracked_sums

_MOST_SWEEPS = 3


def optimize(symbols: Symbols) -> None:
    """All that pays both before and after differentiation."""
    simplify(symbols)
    graph = CallGraph(symbols)
    effects = Effects(graph)
    changed = [_optimize_function(each, effects) for each in graph.needed()]
    if any(changed):
        remove_dead_code(symbols)


def _optimize_function(function: func.FuncOp, effects: Effects) -> bool:
    changed = False
    for _ in range(_MOST_SWEEPS):
        if unrolled := unroll_short_loops(function):
            number_values(function, effects)
        rewrites = (
            promote_small_arrays(function),
            fuse_loops(function, effects),
            absorb_addends(function),
            merge_branches(function),
            simplify_accumulators(function),
            hoist_invariants(function, effects),
        )
        if not (unrolled or any(rewrites)):
            break
        number_values(function, effects)
        changed = True
    return changed


def finish(symbols: Symbols) -> None:
    """What pays only once there is nothing left to differentiate."""
    graph = CallGraph(symbols)
    effects = Effects(graph)
    functions = graph.needed()
    changed = [
        each
        for each in functions
        if unroll_recursion(each, graph) | skip_zeros(each) | remove_range_checks(each)
    ]
    for function in changed:
        number_values(function, effects)
    if changed:
        remove_dead_code(symbols)
    for function in functions:
        regroup_tracked_sums(function)


@dataclass(frozen=True)
class OptimizeLoops(ModulePass):
    """Fuses loops and branches, hoists invariants, and removes small arrays and range checks.

    It also unrolls small tree walks once. It lowers its input to core form and simplifies it first.
    """

    name = "optimize-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        run_passes(op, TO_CORE, ctx)
        symbols = Symbols(op)
        optimize(symbols)
        finish(symbols)
