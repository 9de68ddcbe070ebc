"""Transformations of loops and of the arrays that they fill."""

from xdsl.dialects import func

from ....dialects import core
from ....dialects.symbols import Symbols
from ...analysis.call_graph import CallGraph, reachable
from ...analysis.effects import Effects
from ...manager import core_pass
from ..simplify.dead_code import remove_dead_code
from ..simplify.inlining import unroll_recursion
from ..simplify.value_numbering import number_values
from .accumulators import simplify_accumulators
from .addends import absorb_addends
from .branches import merge_branches
from .destinations import pass_destinations
from .first_terms import adopt_first_terms
from .first_writes import skip_zeros
from .fusion import fuse_loops
from .hoisting import hoist_invariants
from .in_place import compute_in_place, size_shadows
from .outer_products import store_outer_products
from .pieces import fuse_pieces
from .promotion import promote_sums
from .ranges import remove_range_checks
from .small_arrays import promote_small_arrays, select_from_tables, unroll_short_loops
from .stacks import hoist_stacks
from .stencils import gather_stencils
from .tracked_sums import regroup_tracked_sums

_MOST_SWEEPS = 3


@core_pass
def transform_loops(symbols: Symbols) -> None:
    """Fuses loops and branches, hoists invariants, and keeps small arrays in registers.

    These pay both before and after differentiation.
    """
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
            pass_destinations(function, effects),
            merge_branches(function),
            simplify_accumulators(function),
            hoist_invariants(function, effects),
            hoist_stacks(function),
            store_outer_products(function, effects),
        )
        if not (unrolled or any(rewrites)):
            break
        number_values(function, effects)
        changed = True
    return changed


@core_pass
def promote_accumulators(symbols: Symbols) -> None:
    """Keeps in a register an array element that a loop adds to, where reverse mode will see it."""
    graph = CallGraph(symbols)
    effects = Effects(graph)
    roots = (graph.callee(op) for op in graph.requests() if isinstance(op, core.ReverseOp))
    for function in filter(promote_sums, reachable(roots, graph.callees)):
        hoist_invariants(function, effects)
        number_values(function, effects)


@core_pass
def gather_scatters(symbols: Symbols) -> None:
    """Carries a loop's additions to neighbouring derivatives in registers, so that it vectorises.

    The reverse of a stencil is such a loop.
    """
    for function in symbols.functions():
        gather_stencils(function)


@core_pass
def finish_loops(symbols: Symbols) -> None:
    """Removes range checks, needless zeroing and copies, and unrolls small tree walks once.

    It also fuses loops with the pieces of a concatenation, and selects from tiny tables. These pay
    only once there is nothing left to differentiate.
    """
    graph = CallGraph(symbols)
    effects = Effects(graph)
    functions = graph.needed()
    changed = [
        each
        for each in functions
        if unroll_recursion(each, graph)
        | adopt_first_terms(each)
        | select_from_tables(each)
        | size_shadows(each)
        | skip_zeros(each)
        | compute_in_place(each)
        | remove_range_checks(each)
    ]
    for function in changed:
        number_values(function, effects)
    for function in filter(fuse_pieces, functions):
        number_values(function, effects)
        changed.append(function)
    if changed:
        remove_dead_code(symbols)
    for function in functions:
        regroup_tracked_sums(function)
