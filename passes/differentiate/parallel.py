"""Distributes over threads a loop that holds both sweeps of a parallel sum.

Its iterations add into the same shadows, so each thread gets shadows and a tape of its own:

    for t in 0..threads { own[t] = zeros like the shadows }
    parallel for t in 0..threads { for i in t, t + threads, ... { the iteration, on own[t] } }
    for t in 0..threads { shadows += own[t] }

The first thread uses the shadows themselves.
"""

from xdsl.dialects import arith
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import SSAValue

from ...dialects import core
from ..support.emitter import Emitter, Values, name_value
from ..support.structure import Loop, copy_block, erase, replace


def share_out(loop: Loop, shadows: Values, tape: core.NewTapeOp) -> Loop:
    emit = Emitter.before(loop.op)
    wanted = emit.apply(arith.MinSIOp, emit.value(core.ThreadsOp()), loop.count)
    threads = name_value(emit.apply(arith.MaxSIOp, wanted, emit.index(1)), "threads")
    others = emit.sub(threads, emit.index(1))
    layout = core.Layout.of(core.Slot(core.ref) for _ in shadows)
    own = emit.value(core.AllocOp(threads, layout), "own_shadows")

    def put(thread: SSAValue, objects: Values) -> Values:
        for slot, object in enumerate(objects):
            emit.insert(core.StoreOp(object, own, thread, layout, slot, first=True))
        return []

    def get(thread: SSAValue) -> Values:
        return [emit.value(core.LoadOp(own, thread, layout, slot)) for slot in range(len(shadows))]

    def start(other: SSAValue) -> Values:
        return put(emit.add(other, emit.index(1)), emit.insert(core.SharedZerosOp(shadows)).copies)

    def run(thread: SSAValue, *totals: SSAValue) -> Values:
        copies: dict[SSAValue, SSAValue] = dict(zip(shadows, get(thread), strict=True))
        copies[tape.result] = emit.value(core.NewTapeOp(), "tape")
        remaining = emit.add(emit.sub(loop.count, thread), others)
        count = emit.apply(arith.DivSIOp, remaining, threads)

        def iterate(step: SSAValue, *carried: SSAValue) -> Values:
            return copy_block(
                emit, loop.body, [emit.add(emit.mul(step, threads), thread), *carried], copies
            )

        results = emit.for_(count, totals, iterate)
        emit.insert(core.FlushOp())
        return results

    def finish(other: SSAValue) -> Values:
        emit.insert(core.AccumulateOp(shadows, get(emit.add(other, emit.index(1))), shared=True))
        return []

    if shadows:
        put(emit.index(0), shadows)
        emit.for_(others, [], start)
    results = emit.for_(threads, loop.initial, run, independent=True)
    shared = loop.op.prev_op
    assert shared is not None
    shared.attributes[core.PARALLEL] = UnitAttr()
    if shadows:
        emit.for_(others, [], finish)
    replace(loop.op, results)
    erase(tape)
    return Loop(shared)
