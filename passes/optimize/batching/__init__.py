"""Runs several iterations of a loop over seeds as one, each in a *lane*.

    for j in 0..n { y = exp(x); d_y = unit(j) * y; out[j] = d_y }
    for g in 0..n / 8 { js = 8 * g + [0..8]; y = exp(x); d_ys = unit(js) * y; out[js] = d_ys }

What depends on the counter is *varying*, and is held in lanes. The rest is *uniform*, and runs once
for all lanes. In a sweep that is the whole primal computation, with its control flow and its tape.

    variation.py   which numbers and objects vary, across calls, and whether the loop can be batched
    rewriting.py   the batched copy of the loop's body and of the functions that it calls
    reuse.py       the uniform ops that run only in the first batch
    serial.py      the ops that run once per lane

LLVM vectorises no loop that holds lanes, so `distribute-loops` then moves costly uniform ops out.
"""

from xdsl.dialects import arith
from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint

from ....dialects import core
from ....dialects.symbols import Symbols
from ...analysis.call_graph import CallGraph
from ...analysis.components import components
from ...manager import core_pass
from ...support.emitter import Emitter, Values, constant_of, name_value
from ...support.structure import Loop, erase, walk
from ..simplify.dead_code import remove_unused_functions
from .reuse import find_reuse
from .rewriting import Batcher
from .serial import for_each_lane
from .variation import Variation

_MOST_OPS_TWICE = 3000
"""A longer sweep is compiled only as a batch, so that the optimiser's budget is spent on that."""


@core_pass
def batch_seeds(symbols: Symbols) -> None:
    """Runs the sweeps of a Jacobian eight at a time, with one run of the function for all eight.

    Derivatives become SIMD vectors. A loop marked `core.seeds` that cannot be batched stays plain.
    """
    calls = CallGraph(symbols)
    # Of nested loops the outer comes first, since no loop that holds lanes can be batched.
    callers_first = reversed(
        [f for group in components(calls.mentions, calls.callees) for f in group]
    )
    loops = [Loop(op) for each in callers_first for op in walk(each) if core.SEEDS in op.attributes]
    for loop in loops:
        del loop.op.attributes[core.SEEDS]
        is_there = symbols.module.is_ancestor(loop.op)
        if is_there and _may_pay(loop) and (variation := Variation(loop, calls)).is_batchable:
            _batch(loop, Batcher(variation, symbols))
    remove_unused_functions(symbols)


def _may_pay(loop: Loop) -> bool:
    count = constant_of(loop.count)
    has_few = count is not None and count < core.FEWEST_SEEDS
    return not (has_few or loop.initial or core.COLD in loop.op.attributes)


def _batch(loop: Loop, batcher: Batcher) -> None:
    """Put a loop over batches before `loop`, which may keep the last few iterations."""
    emit = Emitter.before(loop.op)
    fewest = core.FEWEST_SEEDS if batcher.variation.size <= _MOST_OPS_TWICE else 1
    spare, width = core.LANES - fewest, emit.index(core.LANES)
    batches = emit.apply(arith.DivSIOp, emit.add(loop.count, emit.index(spare)), width)
    last = emit.sub(loop.count, emit.index(1))

    def run_batch(batch: SSAValue, *carried: SSAValue) -> Values:
        first = emit.mul(batch, width)

        def counter(lane: SSAValue) -> Values:
            # Spare lanes repeat the last iteration, so that no op needs a mask.
            return [emit.apply(arith.MinSIOp, emit.add(first, lane), last)]

        (counters,) = for_each_lane(emit, [core.index], counter)
        is_first = name_value(emit.compare("eq", batch, emit.index(0)), "is_first")
        return batcher.write_body(emit, name_value(counters, "seeds"), reuse, is_first, carried)

    reuse = find_reuse(batcher.variation)
    unknown = [emit.placeholder(value.type) for value in reuse.carried]
    emit.for_(name_value(batches, "batches"), unknown, run_batch)

    count = constant_of(loop.count)
    if fewest == 1 or (count is not None and not 0 < count % core.LANES < fewest):
        erase(loop.op)
        return
    done = emit.mul(batches, width)
    loop.op.operands[1] = emit.sub(loop.count, done)
    uses = list(loop.counter.uses)
    seed = Emitter(InsertPoint.at_start(loop.body), loop.op.location).add(done, loop.counter)
    for use in uses:
        use.operation.operands[use.index] = seed
