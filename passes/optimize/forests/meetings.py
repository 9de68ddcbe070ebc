"""Writes each kind of meeting, in three steps.

Each lane ends its stage by leaving its operands in a queue or a panel. The work is done for all at
once. Then, where the plain op stands in a later stage, each lane takes its part of the results.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from xdsl.dialects import arith
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, Operation, SSAValue

from ....dialects import core
from ...support.emitter import Values, constant_of, terminator_of
from ...support.structure import Loop, block_of, copy_block, copy_op, free_values, like
from .columns import Batch, Column, Lane
from .panels import Panel, Rows, sole_makers
from .plans import Branch, Call, Flattened, Lockstep, Plan, Request
from .products import MOST_VECTORS, Product
from .queues import Caller, Lookup, Queue
from .schedules import schedule


def write_plan(
    plan: Plan, batch: Batch, call: Caller, last: Callable[..., Values], initial: Values = ()
) -> Values:
    """Each lane ends with `last`, which takes it, its outputs and the values that are carried."""
    for op in filter(plan.hoisted.__contains__, plan.unit.ops):
        inputs = plan.planner.footprints.inputs(op)
        copy = copy_op(op, {each: batch.value(plan.seen_by(op, each)) for each in inputs})
        batch.shared.update(zip(op.results, batch.emit.insert(copy).results, strict=True))
    writer = Stages(plan, batch, call)
    for ops, meeting in schedule(plan):
        writer.ops = ops
        if meeting is not None:
            _WRITERS[type(meeting)](writer, meeting)
    outputs = plan.unit.outputs
    totals = writer.finish(
        lambda lane, *sums: last(lane, [lane[v] for v in outputs], *sums), initial
    )
    for panel in writer.panels:
        panel.resolve_views()
    return totals


class Stages:
    """Writes the stages of one plan."""

    def __init__(self, plan: Plan, batch: Batch, call: Caller) -> None:
        self.plan, self.batch, self.emit, self.call = plan, batch, batch.emit, call
        self.ops: Sequence[Operation] = ()
        """Those of the stage at hand."""
        self.receivers: dict[Operation, Callable[[Lane], Values]] = {}
        """What a lane does in place of an op. It gives the op's results, if they are needed."""
        self.panels: list[Panel] = []
        """Those whose rows stand for the lanes' own arrays."""

    def finish(self, last: Callable[..., Values], initial: Values = ()) -> Values:
        """Emit the stage's loop. Each lane ends with `last`, which takes it and what is carried."""

        def run(lane: Lane, *carried: SSAValue) -> Values:
            for op in self.ops:
                if op in self.receivers:
                    self.emit.location = op.location
                    lane.values.update(zip(op.results, self.receivers[op](lane), strict=False))
                else:
                    lane.run(op)
            return last(lane, *carried)

        return self.batch.each(run, initial)

    def run(
        self, queue: Queue, request: Request, count: SSAValue, lookup: Lookup | None = None
    ) -> None:
        queue.run(self.call, request, lookup or self.batch.value, count)


def _product(stages: Stages, product: Product) -> None:
    batch, emit, op = stages.batch, stages.emit, product.op
    emit.location = op.location
    depth, width = batch.value(product.depth), batch.value(product.width)
    gather = _gather_ragged if product.is_ragged else _gather
    vectors, rows_of = gather(stages, product, depth)
    results = Panel.new(emit, op.element_type, vectors.height, width, is_blank=True)
    vectors, matrix = vectors.frozen(), core.Matrix(*map(batch.value, product.matrix))
    sizes, frozen = (vectors.height, width, depth), (True, product.is_matrix_frozen)
    whole = results.whole(), vectors.whole(), matrix
    emit.insert(core.MatmulOp(op.element_type, sizes, *whole, frozen, op.strong is not None))
    emit.last_op.attributes[core.FEW_ROWS] = UnitAttr()
    results = results.frozen()

    def receive(lane: Lane) -> Values:
        rows = rows_of(lane)
        results.add_to(rows, lane.matrix(product.target))
        if product.is_ragged:
            emit.if_(emit.compare("slt", rows.number, lane[product.rows]), partial(lane.run, op))
        return []

    makers, array = sole_makers(product)
    if makers and set(makers) <= {*stages.plan.unit.ops}:
        stages.receivers.update(dict.fromkeys(makers, lambda lane: []))
        batch.readers[array] = results.view
        stages.panels.append(results)
    else:
        stages.receivers[op] = receive


_Gathered = tuple[Panel, Callable[[Lane], Rows]]


def _gather(stages: Stages, product: Product, depth: SSAValue) -> _Gathered:
    emit, count = stages.emit, stages.batch.value(product.rows)
    panel = Panel.new(emit, product.op.element_type, emit.mul(stages.batch.count, count), depth)

    def rows_of(lane: Lane) -> Rows:
        return Rows(lane.number if constant_of(count) == 1 else emit.mul(lane.number, count), count)

    stages.finish(lambda lane: panel.fill(rows_of(lane), lane.matrix(product.vectors)))
    return panel, rows_of


def _gather_ragged(stages: Stages, product: Product, depth: SSAValue) -> _Gathered:
    """A lane that has many vectors gets no rows, and multiplies them by itself."""
    emit, op = stages.emit, product.op

    def measure(lane: Lane, height: SSAValue) -> Values:
        is_thin = emit.compare("ule", lane[product.rows], emit.index(MOST_VECTORS))
        count = emit.select(is_thin, lane[product.rows], emit.index(0))
        lane.values[op, "first"], lane.values[op, "count"] = height, count
        return [emit.add(height, count)]

    def rows_of(lane: Lane) -> Rows:
        return Rows(lane[op, "first"], lane[op, "count"])

    (height,) = stages.finish(measure, [emit.index(0)])
    panel = Panel.new(emit, op.element_type, height, depth)
    stages.batch.each(lambda lane: panel.fill(rows_of(lane), lane.matrix(product.vectors)))
    return panel, rows_of


def _call(stages: Stages, call: Call) -> None:
    stages.emit.location, count = call.op.location, stages.batch.count
    queue = Queue.new(stages.emit, call.request.plan, count)
    stages.finish(lambda lane: queue.put(lane.number, call.request, lane.__getitem__))
    stages.run(queue, call.request, count)
    stages.receivers[call.op] = lambda lane: queue.results(lane.number)


def _branch(stages: Stages, branch: Branch) -> None:
    """A lane's key for the branch is its row in the queue of the arm that it takes."""
    emit, op = stages.emit, branch.op
    requests = {k: request for k, request in enumerate(branch.arms) if request}
    queues = {k: Queue.new(emit, each.plan, stages.batch.count) for k, each in requests.items()}

    def by_arm(lane: Lane, arm: Callable[[int], Values]) -> Values:
        selector = lane[op.operands[0]]
        regions = [emit.region([], partial(arm, k)) for k in range(len(op.regions))]
        types = terminator_of(regions[0].block).operand_types
        return emit.insert(like(op, [selector], types, regions)).results

    def send(lane: Lane, *lengths: SSAValue) -> Values:
        def enqueue(k: int) -> Values:
            rows = dict(zip(queues, lengths, strict=True))
            if k not in queues:
                return [emit.index(0), *lengths]
            queues[k].put(rows[k], requests[k], lane.__getitem__)
            return [rows[k], *(rows | {k: emit.add(rows[k], emit.index(1))}).values()]

        lane.values[op], *following = by_arm(lane, enqueue)
        return following

    def receive(lane: Lane) -> Values:
        def results(k: int) -> Values:
            if k in queues:
                return queues[k].results(lane[op])
            block = op.regions[k].block
            return copy_block(emit, block, [], lane.copies_of(_used_from_outside(block)))

        return by_arm(lane, results)

    lengths = stages.finish(send, [emit.index(0)] * len(queues))
    for (k, queue), length in zip(queues.items(), lengths, strict=True):
        stages.run(queue, requests[k], length)
    stages.receivers[op] = receive


def _flattened(stages: Stages, flattened: Flattened) -> None:
    """A lane's key for the loop is the row of its first iteration."""
    emit, (op, request, halves) = stages.emit, flattened
    loop = Loop(op)

    def measure(lane: Lane, total: SSAValue) -> Values:
        lane.values[op] = total
        return [emit.add(total, emit.apply(arith.MaxSIOp, lane[loop.count], emit.index(0)))]

    def send(lane: Lane) -> Values:
        def put(counter: SSAValue) -> Values:
            row = emit.add(lane[op], counter)
            return queue.put(row, request, lambda v: counter if v is loop.counter else lane[v])

        return emit.for_(lane[loop.count], [], put)

    def receive(lane: Lane) -> Values:
        outer = lane.copies_of(_used_from_outside(loop.body, halves.head))

        def tail(counter: SSAValue, *carried: SSAValue) -> Values:
            row = emit.add(lane[op], counter)
            return queue.run_tail(loop, halves, row, [counter, *carried], outer)

        return emit.for_(lane[loop.count], [lane[each] for each in loop.initial], tail)

    (total,) = stages.finish(measure, [emit.index(0)])
    queue = Queue.new(emit, request.plan, total)
    stages.batch.each(send)
    stages.run(queue, request, total)
    stages.receivers[op] = receive


def _lockstep(stages: Stages, lockstep: Lockstep) -> None:
    batch, emit, (op, request) = stages.batch, stages.emit, lockstep
    loop, plan = Loop(op), request.plan
    shared = [k for k, value in enumerate(loop.carried) if value in plan.shared]
    finals = [Column.new(emit, batch.count, result.type) for result in op.results]

    def new_round(capacity: SSAValue) -> tuple[Queue, Column]:
        """The column has the lane that each row of the queue belongs to."""
        return Queue.new(emit, plan, capacity), Column.new(emit, capacity, core.index)

    def advance(
        lane: Lane, round: tuple[Queue, Column], goes_on: SSAValue, values: Values, row: SSAValue
    ) -> Values:
        carried = dict(zip(loop.carried, values, strict=True))

        def enqueue() -> Values:
            round[0].put(row, request, lambda value: carried.get(value) or lane[value])
            round[1].store(emit, row, lane.number)
            return [emit.add(row, emit.index(1))]

        def leave() -> Values:
            for column, value in zip(finals, values, strict=True):
                column.store(emit, lane.number, value)
            return [row]

        return emit.if_(goes_on, enqueue, leave)

    def is_short(lane: Lane, steps: SSAValue) -> SSAValue:
        return emit.compare("slt", steps, lane[loop.count])

    def start(lane: Lane, row: SSAValue) -> Values:
        goes_on = is_short(lane, emit.index(0)) if loop.is_counted else emit.boolean(True)
        return advance(lane, first, goes_on, [lane[each] for each in loop.initial], row)

    def step(counter: SSAValue, count: SSAValue, owners: SSAValue, *rest: SSAValue) -> Values:
        known = dict(zip((loop.carried[k] for k in shared), rest, strict=False))
        known.update(dict.fromkeys(loop.body.args[: loop.is_counted], counter))
        queue = Queue(emit, plan, rest[len(shared) :])
        stages.run(queue, request, count, lambda value: known.get(value) or batch.value(value))
        steps, following = emit.add(counter, emit.index(1)), new_round(count)

        def go_on(row: SSAValue, length: SSAValue, *_: SSAValue) -> Values:
            lane, ends = Lane(batch, Column(owners, core.index).load(emit, row)), queue.results(row)
            goes_on, *values = (is_short(lane, steps), *ends) if loop.is_counted else ends
            return [
                *advance(lane, following, goes_on, values, length),
                *(values[k] for k in shared),
            ]

        length, *numbers = emit.for_(count, [emit.index(0), *rest[: len(shared)]], go_on)
        is_busy = emit.compare("sgt", length, emit.index(0))
        return [is_busy, steps, length, following[1].array, *numbers, *following[0].arrays]

    first = new_round(batch.count)
    (count,) = stages.finish(start, [emit.index(0)])
    numbers = [batch.value(stages.plan.seen_by(op, loop.initial[k])) for k in shared]
    emit.do_while([emit.index(0), count, first[1].array, *numbers, *first[0].arrays], step)
    stages.receivers[op] = lambda lane: [column.load(emit, lane.number) for column in finals]


def _used_from_outside(block: Block, skipped: Sequence[Operation] = ()) -> Values:
    used = (value for op in block.ops if op not in skipped for value in free_values(op))
    return [value for value in dict.fromkeys(used) if block_of(value) is not block]


_WRITERS: dict[type, Callable[[Stages, Any], None]] = {
    Product: _product,
    Call: _call,
    Branch: _branch,
    Flattened: _flattened,
    Lockstep: _lockstep,
}
