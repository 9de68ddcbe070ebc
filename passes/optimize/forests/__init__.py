"""Batches independent calls, so that a shared matrix meets many vectors in one product.

    total = sum(encode(W, tree) for tree in trees)

Each iteration of such a loop becomes a *lane*. The lanes run in turn up to the first `W @ x`, leave
their `x` in a panel, and go on with their rows of one large product. At a branch they part into a
batch per arm. The recursive calls of all of them form the next batch, so a forest is walked level
by level. This is the flattening of nested data parallelism, confined to the paths to a product.

The pass runs before differentiation, so the reverse sweep is batched with no more work; and again
afterwards, for loops over derivatives.
"""

from dataclasses import dataclass

from xdsl.dialects import arith
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation

from ....dialects import core
from ....dialects.symbols import Symbols
from ...analysis.call_graph import CallGraph
from ...differentiate.storage import writes_to_arguments
from ...manager import CorePass
from ...support.emitter import Emitter
from ...support.structure import Loop, copy_op, erase, is_loop, replace, walk
from ..simplify.dead_code import remove_unused_functions
from .estimates import largest_matrix, pays
from .groups import run_in_groups
from .lifting import Lifter
from .plans import Plan, Planner
from .products import readings
from .roots import Roots


@dataclass(frozen=True)
class BatchCalls(CorePass):
    """Gathers the products of one matrix, over iterations and recursive calls, into large ones.

    Those must not depend on each other. The plain code stays, and runs if the matrices are small.

    With a `fault`, it only adds a check of that kind, which fails where batching would pay; the
    program should then be compiled again without it. If a failed call could not be made again, it
    adds none. With `on-copies`, writes to the arguments do not prevent that. In a module marked
    `core.large_matrices`, products with single vectors are batched all the same.
    """

    name = "batch-calls"

    fault: str = ""
    on_copies: bool = False

    def run(self, symbols: Symbols) -> bool:
        if not any(any(readings(op)) for op in walk(symbols.module)):
            return False
        roots = Roots(calls := CallGraph(symbols)).find()
        expects_large = core.LARGE_MATRICES in symbols.module.attributes
        doubtful = {
            op: plan
            for op, plan in roots.items()
            if self.fault
            and (not expects_large or all(p.is_ragged for p in plan.products.values()))
        }
        if doubtful and _can_start_again(calls, self.on_copies):
            for op, plan in doubtful.items():
                _guard(op, plan, self.fault)
        if chosen := [op for op in roots if op not in doubtful]:
            _batch(symbols, [Loop(op) if is_loop(op) else _as_loop(op) for op in chosen])
        return bool(chosen)


def _batch(symbols: Symbols, roots: list[Loop]) -> None:
    copies = [Loop(Emitter.before(each.op).insert(copy_op(each.op, {}))) for each in roots]
    for fission in list(map(Planner(CallGraph(symbols)).fission, copies)):
        fission.distribute()
    planner, lifter = Planner(CallGraph(symbols)), Lifter()
    for plain, loop in zip(roots, copies, strict=True):
        if halves := planner.fission(loop).halves():
            unit = planner.head_unit(loop, halves)
            if (plan := planner.plan(unit, frozenset(unit.inputs) - {loop.counter})).products:
                run_in_groups(plain, loop, halves, plan, lifter)
    for loop in copies:
        erase(loop.op)
    remove_unused_functions(symbols)


def _guard(root: Operation, plan: Plan, fault: str) -> None:
    emit = Emitter.before(root)
    count = Loop(root).count if is_loop(root) else emit.index(1)
    would_pay = pays(emit, plan, count, largest_matrix(emit, root, plan))
    emit.check(emit.apply(arith.XOrIOp, would_pay, emit.boolean(True)), fault, "batching would pay")
    root.attributes[core.BATCHING_DONE] = UnitAttr()


def _can_start_again(calls: CallGraph, on_copies: bool) -> bool:
    ops = list(walk(calls.symbols.module))
    if any(isinstance(op, core.CallOutOp | core.PrintOp | core.PauseOp) for op in ops):
        return False
    return on_copies or not writes_to_arguments(calls, ops)


def _as_loop(call: Operation) -> Loop:
    """Put a call in a loop that runs once."""
    emit = Emitter.before(call)
    initial = [emit.placeholder(type) for type in call.result_types]
    results = emit.for_(emit.index(1), initial, lambda *_: emit.insert(copy_op(call, {})).results)
    loop = Loop(emit.last_op)
    replace(call, results)
    return loop
