"""Writes one level of a parted recursion.

On the way down, every lane queues its calls for the next level, and notes their rows. On the way
up, it runs its function with those rows' results in place of the calls.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import islice
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.ir import SSAValue

from ....dialects import core
from ...analysis.call_graph import CallGraph
from ...support.emitter import Values
from .columns import Batch, Column, Lane
from .meetings import write_plan
from .plans import Planner
from .queues import Caller
from .recursions import Recursion


class Turn(NamedTuple):
    """Some lanes, and how to store the results of one."""

    batch: Batch
    give: Callable[[Lane, Values], Values]


class Level:
    def __init__(self, recursion: Recursion, turns: Sequence[Turn], call: Caller) -> None:
        self._recursion, self._call, self._emit = recursion, call, turns[0].batch.emit
        self._turns = dict(zip(recursion.members, turns, strict=True))
        self._shared = {value for turn in turns for value in turn.batch.shared}
        self._down = {each: recursion.way_down(each, self._shared) for each in recursion.members}
        self._up = {each: recursion.way_up(each) for each in recursion.members}
        halves = [*self._down.values(), *self._up.values()]
        self._planner = Planner(CallGraph(recursion.calls.symbols), halves)
        self._callers = {
            site: turn.batch.count
            for member, turn in self._turns.items()
            for site in recursion.sites[member]
        }
        self._rows = {s: Column.new(self._emit, n, core.index) for s, n in self._callers.items()}
        self._queues = {member: self._new_queue(member) for member in recursion.members}

    def go_down(self) -> Values:
        """Gives the columns and the count of the next level, for each function."""
        lengths: Values = [self._emit.index(0)] * len(self._turns)
        for member, half in self._down.items():
            enqueue = partial(self._enqueue, member)
            lengths = self._write(half, self._batch_for(member, half), enqueue, lengths)
        filled = zip(self._queues.values(), lengths, strict=True)
        return [word for queue, length in filled for word in (*(c.array for c in queue), length)]

    def go_up(self, results: Values) -> None:
        for member, half in self._up.items():
            batch, more = self._batch_for(member, half), iter(half.args[len(member.args) :])
            batch.shared.update((next(more), column) for column in results)
            for site, parameter in zip(self._recursion.sites[member], more, strict=True):
                batch.readers[parameter] = partial(self._rows[site].load, self._emit)
            self._write(half, batch, self._turns[member].give, [])

    def _new_queue(self, member: func.FuncOp) -> list[Column]:
        callee = self._recursion.calls.callee
        counts = (count for site, count in self._callers.items() if callee(site) is member)
        capacity, own = (
            reduce(self._emit.add, counts),
            (v for v in member.args if v not in self._shared),
        )
        return [Column.new(self._emit, capacity, value.type) for value in own]

    def _batch_for(self, member: func.FuncOp, half: func.FuncOp) -> Batch:
        given = self._turns[member].batch
        batch = Batch(self._emit, given.count)
        for parameter, own in zip(member.args, half.args, strict=False):
            if parameter in self._shared:
                batch.shared[own] = given.shared[parameter]
            else:
                batch.readers[own] = given.readers[parameter]
        return batch

    def _write(
        self, half: func.FuncOp, batch: Batch, last: Callable[..., Values], initial: Values
    ) -> Values:
        emit, unit = self._emit, self._planner.block_unit(half.body.block)
        plan = self._planner.plan(unit, frozenset(batch.shared))
        write = partial(write_plan, plan, batch, self._call, last, initial)
        if len(self._turns) == 1:
            return write()
        return emit.if_(emit.compare("sgt", batch.count, emit.index(0)), write, lambda: initial)

    def _enqueue(
        self, member: func.FuncOp, lane: Lane, found: Values, *lengths: SSAValue
    ) -> Values:
        emit, words, ends = self._emit, iter(found), dict(zip(self._queues, lengths, strict=True))

        def put(queue: Sequence[Column], row: SSAValue, arguments: Values) -> Values:
            for column, argument in zip(queue, arguments, strict=True):
                column.store(emit, row, argument)
            return [emit.add(row, emit.index(1))]

        for site in self._recursion.sites[member]:
            callee = self._recursion.calls.callee(site)
            queue, row = self._queues[callee], ends[callee]
            is_made, *arguments = islice(words, 1 + len(queue))
            self._rows[site].store(emit, lane.number, row)
            (ends[callee],) = emit.if_(
                is_made, partial(put, queue, row, arguments), partial(list, [row])
            )
        return [*ends.values()]
