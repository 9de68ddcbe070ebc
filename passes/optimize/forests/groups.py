"""Runs a loop's iterations in groups, each as one batch.

    while some are left:
        begin_group; the heads of the next few, as a batch; bytes = end_group
        their tails, one by one

The first group has one iteration. Each later one has as many as fit a budget of memory, going by
the group before. If the matrices turn out to be small, the plain loop runs instead.
"""

from functools import partial

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import SSAValue

from ....dialects import ad, core
from ....dialects.mapping import MAPPED
from ....dialects.symbols import Symbols
from ...support.emitter import Emitter, Values, name_value, new_function
from ...support.structure import Loop, copy_block, free_values
from .columns import copy_literal, is_literal
from .estimates import largest_matrix, pays
from .fission import Halves
from .lifting import MOST_LANES, Lifter, function_of
from .plans import Plan, Request
from .queues import Queue

_BUDGET_PER_ELEMENT, _LEAST_BUDGET, _MOST_BUDGET = 1 << 10, 1 << 20, 1 << 25
"""In bytes. A larger matrix takes more lanes to repay reading it."""

_FASTEST_GROWTH = 16


def run_in_groups(plain: Loop, loop: Loop, halves: Halves, plan: Plan, lifter: Lifter) -> None:
    """`loop` is the copy of `plain` that has been parted, and `plan` is that of its head."""
    emit, request = Emitter.before(plain.op), Request(plan, plan.unit.inputs)
    zero, one, elements = emit.index(0), emit.index(1), largest_matrix(emit, loop.op, plan)
    is_worthwhile = pays(emit, plan, plain.count, elements)
    total = name_value(emit.select(is_worthwhile, plain.count, zero), "batched")
    budget = _clamped(
        emit, emit.mul(elements, emit.index(_BUDGET_PER_ELEMENT)), _LEAST_BUDGET, _MOST_BUDGET
    )
    symbols = request.plan.planner.calls.symbols

    def run_group(first: SSAValue, lanes: SSAValue, carried: Values) -> Values:
        # Reverse mode must still see a plain sum, which it reverses group by group with no tape.
        so_far = [emit.value(ad.StopGradientOp(v)) if core.is_float(v.type) else v for v in carried]
        replay, captures = _replay(emit, symbols, plain, [first, lanes, *so_far])
        mark = emit.value(core.BeginGroupOp(replay.sym_name.data, captures), "mark")
        queue = Queue.new(emit, request.plan, lanes)

        def send(row: SSAValue) -> Values:
            counter = emit.add(first, row)
            return queue.put(row, request, lambda v: counter if v is loop.counter else v)

        def tail(row: SSAValue, *carried: SSAValue) -> Values:
            return queue.run_tail(loop, halves, row, [emit.add(first, row), *carried], {})

        emit.for_(lanes, [], send)
        queue.run(partial(lifter.call, emit, zero), request, lambda value: value, lanes)
        bytes = emit.value(core.EndGroupOp(mark, captures), "bytes")
        each = emit.apply(arith.MaxSIOp, emit.apply(arith.DivSIOp, bytes, lanes), one)
        wanted = _clamped(emit, emit.apply(arith.DivSIOp, budget, each), 1, MOST_LANES)
        wanted = emit.apply(arith.MinSIOp, wanted, emit.mul(lanes, emit.index(_FASTEST_GROWTH)))
        return [wanted, *emit.for_(lanes, carried, tail)]

    def step(first: SSAValue, wanted: SSAValue, *carried: SSAValue) -> Values:
        lanes = name_value(emit.apply(arith.MinSIOp, wanted, emit.sub(total, first)), "lanes")
        has_lanes, stop = emit.compare("sgt", lanes, zero), emit.add(first, lanes)
        following = emit.if_(
            has_lanes, lambda: run_group(first, lanes, carried), lambda: [wanted, *carried]
        )
        emit.last_op.attributes[core.BATCHING_DONE] = UnitAttr()
        return [emit.compare("slt", stop, total), stop, *following]

    _, _, *results = emit.do_while([zero, one, *plain.initial], step)
    start, count, stride = plain.controls
    plain.op.operands = [start, emit.sub(count, total), stride, *results]
    plain.op.attributes[core.BATCHING_DONE] = UnitAttr()
    plain.op.attributes.pop(MAPPED, None)  # Its stacks may now come filled.


def _clamped(emit: Emitter, value: SSAValue, least: int, most: int) -> SSAValue:
    raised = emit.apply(arith.MaxSIOp, value, emit.index(least))
    return emit.apply(arith.MinSIOp, raised, emit.index(most))


def _replay(
    emit: Emitter, symbols: Symbols, loop: Loop, group: Values
) -> tuple[func.FuncOp, SSAValue]:
    """A function that runs a group in the plain order, and the record of all that it needs.

    `group` has the first iteration, their number, and the carried values.
    """
    used = free_values(loop.op)
    free = [value for value in used if not is_literal(value) and _is_used_inside(value, loop)]
    values = [*group, *free]
    layout = core.Layout.of(core.Slot(value.type, core.Role.CONSTANT) for value in values)
    captures = emit.value(core.RecordOp(0, values, layout), "captures")
    name = symbols.fresh_name(f"{function_of(loop.op).sym_name.data}.replay")
    function = symbols.add(new_function(name, [core.ref], [], loop.op.location))
    with emit.at(function.body.block):
        loads = (
            core.LoadOp(function.args[0], None, layout, k, frozen=True) for k in range(len(values))
        )
        first, lanes, *rest = map(emit.value, loads)
        copies = dict(zip(free, rest[len(loop.initial) :], strict=True))
        copies |= {value: copy_literal(emit, value) for value in used if is_literal(value)}

        def iteration(row: SSAValue, *carried: SSAValue) -> Values:
            return copy_block(emit, loop.body, [emit.add(first, row), *carried], copies)

        emit.for_(lanes, rest[: len(loop.initial)], iteration)
        emit.last_op.attributes.update(dict.fromkeys([core.BATCHING_DONE, core.COLD], UnitAttr()))
        emit.return_([])
    return function, captures


def _is_used_inside(value: SSAValue, loop: Loop) -> bool:
    return any(
        use.operation is not loop.op and loop.op.is_ancestor(use.operation) for use in value.uses
    )
