"""Writes the function that runs a plan for many lanes.

    func @f.batch(shared inputs, a column per other input, count, depth) -> a column per output

That of a parted recursion runs one level. It has columns and a count for each of its functions.
"""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import NamedTuple

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Attribute, Operation, SSAValue

from ....dialects import core
from ...support.emitter import Emitter, Values, name_value, new_function, terminator_of
from ...support.structure import pair_up
from .columns import Batch, Column, Lane
from .levels import Level, Turn
from .meetings import write_plan
from .plans import Plan
from .queues import split_inputs

MOST_LANES = 256
"""More are run in turns, so that a wide tree needs no more memory than a deep one."""

_DEEPEST = 1000
"""Further down, a recursion goes on in plain code, whose frames are smaller."""


class _Kind(NamedTuple):
    """One kind of lane that a batched function takes."""

    shared: dict[SSAValue, SSAValue]
    """For each of its shared inputs, the one of the plan that it equals."""
    own: Values
    outputs: Values
    recursive: func.FuncOp | None
    """The function that such a lane runs, if that is recursive."""

    @property
    def parameters(self) -> list[Attribute]:
        return [*[core.ref] * len(self.own), core.index]


class Lifter:
    def __init__(self) -> None:
        self._functions: dict[Plan, func.FuncOp] = {}

    def call(self, emit: Emitter, depth: SSAValue, plan: Plan, arguments: Values) -> Values:
        """`arguments` are the shared inputs, the columns and their count."""
        first, *others = kinds = _kinds_of(plan)
        if plan not in self._functions:
            self._functions[plan] = _declare(plan, kinds)
            self._define(plan, kinds, self._functions[plan])
        idle = [emit.placeholder(type) for kind in others for type in kind.parameters]
        return emit.call(self._functions[plan], [*arguments, *idle, depth])[: len(first.outputs)]

    def _define(self, plan: Plan, kinds: Sequence[_Kind], function: func.FuncOp) -> None:
        emit, shared = Emitter(function.body.block, function.location), dict[SSAValue, SSAValue]()
        pair_up(split_inputs(plan)[0], function.args, shared)
        parameters = iter(function.args[len(shared) :])
        crowds = [_Crowd(emit, kind, shared, parameters) for kind in kinds]
        depth, most = name_value(next(parameters), "depth"), emit.index(MOST_LANES)
        if plan.recursion is not None:
            depth = emit.add(depth, emit.index(1))
            for crowd in crowds:
                crowd.run_plainly_if(emit.compare("sgt", depth, emit.index(_DEEPEST)))
        call = partial(self.call, emit, depth)

        def run_turn(number: SSAValue) -> Values:
            turns = [crowd.turn(emit.mul(number, most), most) for crowd in crowds]
            if plan.recursion is None or not plan.recursion.can_be_parted:
                return write_plan(plan, turns[0].batch, call, turns[0].give)
            level = Level(plan.recursion, turns, call)
            level.go_up(emit.call(function, [*shared.values(), *level.go_down(), depth]))
            return []

        longest = reduce(partial(emit.apply, arith.MaxSIOp), (each.count for each in crowds))
        if plan.recursion is not None or plan.unit.is_head:
            emit.for_(emit.apply(arith.CeilDivSIOp, longest, most), [], run_turn)
        else:  # Its lanes are some of one turn of its caller.
            emit.if_(emit.compare("sgt", longest, emit.index(0)), lambda: run_turn(emit.index(0)))
        emit.return_([column.array for crowd in crowds for column in crowd.outputs])


class _Crowd:
    """All the lanes of one kind that a call is given."""

    def __init__(
        self,
        emit: Emitter,
        kind: _Kind,
        shared: dict[SSAValue, SSAValue],
        parameters: Iterator[SSAValue],
    ) -> None:
        self._emit, self._function = emit, kind.recursive
        self._shared = {own: shared[origin] for own, origin in kind.shared.items()}
        self._inputs = {value: Column(next(parameters), value.type) for value in kind.own}
        self.count = name_value(next(parameters), "count")
        self.outputs = [Column.new(emit, self.count, value.type) for value in kind.outputs]

    def turn(self, first: SSAValue, most: SSAValue) -> Turn:
        emit = self._emit

        def give(lane: Lane, values: Values) -> Values:
            for column, value in zip(self.outputs, values, strict=True):
                column.store(emit, emit.add(first, lane.number), value)
            return []

        left = emit.apply(arith.MaxSIOp, emit.sub(self.count, first), emit.index(0))
        batch = Batch(emit, name_value(emit.apply(arith.MinSIOp, left, most), "lanes"))
        batch.shared.update(self._shared)
        for value, column in self._inputs.items():
            batch.readers[value] = lambda lane, each=column: each.load(emit, emit.add(first, lane))
        return Turn(batch, give)

    def run_plainly_if(self, condition: SSAValue) -> None:
        emit, zero, callee = self._emit, self._emit.index(0), self._function
        assert callee is not None
        batch, give = self.turn(zero, emit.select(condition, self.count, zero))
        batch.each(lambda lane: give(lane, emit.call(callee, [lane[v] for v in callee.args])))
        emit.last_op.attributes[core.BATCHING_DONE] = UnitAttr()
        self.count = emit.sub(self.count, batch.count)


def _kinds_of(plan: Plan) -> list[_Kind]:
    (shared, own), recursion = split_inputs(plan), plan.recursion
    if recursion is None or not recursion.can_be_parted:
        entry = recursion and recursion.members[0]
        return [_Kind({each: each for each in shared}, own, plan.unit.outputs, entry)]
    origins = {v: origin for v, origin in recursion.origins.items() if origin in shared}
    return [
        _Kind(
            {v: origins[v] for v in each.args if v in origins},
            [v for v in each.args if v not in origins],
            terminator_of(each.body.block).operands,
            each,
        )
        for each in recursion.members
    ]


def _declare(plan: Plan, kinds: Sequence[_Kind]) -> func.FuncOp:
    first, symbols = plan.unit.ops[0], plan.planner.calls.symbols
    inputs = [value.type for value in split_inputs(plan)[0]]
    inputs += (type for kind in kinds for type in kind.parameters)
    outputs = [core.ref for kind in kinds for _ in kind.outputs]
    name = symbols.fresh_name(f"{function_of(first).sym_name.data}.batch")
    return symbols.add(new_function(name, [*inputs, core.index], outputs, first.location))


def function_of(op: Operation) -> func.FuncOp:
    parent = op.parent_op()
    assert parent is not None
    return parent if isinstance(parent, func.FuncOp) else function_of(parent)
