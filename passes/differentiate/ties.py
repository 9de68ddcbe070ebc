"""Gives each of the n terms that tie in a reduction 1/n of its derivative.

Beside the best so far goes a *tally*: the sum of the terms that equal it, and their number.

    best = max(best, x)
    total, count = (those of `best`, if it wins or ties) + ((x, 1), if that wins or ties)
    best = straight_through(best, total / count)

The mean of the tied terms lends its derivative but not its value, so the tally is dead code once
every derivative has been written. `passes/extrema.py` says which ops make up a reduction.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import f64, i64
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ...dialects import ad
from ...dialects.core import StraightThroughOp
from ...dialects.symbols import Symbols
from ..analysis.call_graph import reachable
from ..analysis.extrema import carried_extrema, extremum_kind, receivers
from ..support.emitter import Emitter, Values, constant_of, terminator_of
from ..support.structure import Loop, add_results, is_branch, is_loop, replace, walk
from ..support.terms import Term
from .choices import TAKES_FIRST
from .zeros import add_derivatives


class _Tally(NamedTuple):
    total: SSAValue
    number: SSAValue
    """An integer, so that no later derivative takes it for active when it shares a tape."""


def tally_ties(function: func.FuncOp) -> None:
    _tally(function, _steps_in(function))


def tally_checkpointed_ties(symbols: Symbols) -> None:
    """Add the tallies of checkpointed loops now, before they are split into calls."""
    for function in symbols.functions():
        loops = (op for op in walk(function) if is_loop(op) and ad.CHECKPOINT in op.attributes)
        if carried := {value for op in loops for value in Loop(op).carried}:
            steps = _steps_in(function)
            cut = (ops for ops, cycle in carried_extrema(steps) if cycle & carried)
            names = {op.attributes[ad.REDUCTION] for ops in cut for op in ops}
            _tally(function, [op for op in steps if op.attributes[ad.REDUCTION] in names])


def _steps_in(function: func.FuncOp) -> list[Operation]:
    return [op for op in walk(function) if ad.REDUCTION in op.attributes and extremum_kind(op)]


def _tally(function: func.FuncOp, steps: list[Operation]) -> None:
    for ops, cycle in carried_extrema(steps):
        for op in ops:
            if cycle.issuperset(op.operands[-2:]):  # Its count would double at each iteration.
                del op.attributes[ad.REDUCTION]
    reductions: defaultdict[Attribute, list[Operation]] = defaultdict(list)
    for op in steps:
        if (name := op.attributes.pop(ad.REDUCTION, None)) is not None:
            reductions[name].append(op)
    for ops in reductions.values():
        _Reduction(ops).write(function.body.block)


def remove_tallies(symbols: Symbols) -> bool:
    """Disconnect the tallies, which become dead code, and say whether there were any."""
    ops = [op for op in walk(symbols.module) if isinstance(op, StraightThroughOp)]
    for op in ops:
        replace(op, [op.value])
    return bool(ops)


class _Reduction:
    def __init__(self, steps: list[Operation]) -> None:
        self._steps = set(steps)
        self._tallies: dict[SSAValue, _Tally] = {}
        self._running = _between(steps)
        """The values that carry the result of one step to another."""
        self._enclosing: set[Operation] = set()
        for owner in (*steps, *(value.owner for value in self._running)):
            op = owner.parent_op() if isinstance(owner, Block) else owner
            while op is not None and op not in self._enclosing:
                self._enclosing.add(op)
                op = op.parent_op()

    def write(self, block: Block) -> None:
        for op in [op for op in block.ops if op in self._enclosing]:
            if op in self._steps:
                self._step(op)
            elif is_loop(op):
                self._loop(Loop(op))
            elif is_branch(op):
                self._branch(op)
            else:
                self._select(op)

    def _tally(self, emit: Emitter, value: SSAValue) -> _Tally:
        if value in self._tallies:
            return self._tallies[value]
        is_identity = math.isinf(constant_of(value) or 0)
        return _Tally(value, emit.constant(0 if is_identity else 1, i64))

    def _words(self, before: Operation, values: Values, positions: list[int]) -> Values:
        emit = Emitter.before(before)
        return [word for k in positions for word in self._tally(emit, values[k])]

    def _record(self, values: Values, positions: list[int]) -> None:
        """Record the tallies of the `values` at `positions`, which come last in `values`."""
        words = iter(values[len(values) - 2 * len(positions) :])
        self._tallies.update((values[k], _Tally(next(words), next(words))) for k in positions)

    def _step(self, op: Operation) -> None:
        emit, (result,) = Emitter(InsertPoint.after(op), op.location), op.results
        users = list(result.uses)
        operands = [Term(emit, op, lambda value=value: value) for value in op.operands]
        takes_first, (a, b) = TAKES_FIRST[op.name](*operands).value, op.operands[-2:]
        ties = emit.compare("oeq", a, b)

        def combine(first: SSAValue, second: SSAValue) -> SSAValue:
            is_number = first.type == i64
            both = emit.add(first, second) if is_number else add_derivatives(emit, first, second)
            return emit.select(ties, both, emit.select(takes_first, first, second))

        tally = _Tally(*map(combine, self._tally(emit, a), self._tally(emit, b)))
        number = emit.apply(arith.MaxSIOp, tally.number, emit.constant(1, i64))
        divisor = emit.convert(arith.SIToFPOp, number, f64)
        share = emit.apply(arith.DivfOp, emit.constant(1, f64), divisor)
        mean = emit.mul(tally.total, emit.resize_float(share, result.type))
        best = emit.value(StraightThroughOp(result, mean), result.name_hint)
        for use in users:
            use.operation.operands[use.index] = best
        self._tallies[best] = tally

    def _select(self, op: Operation) -> None:
        emit, (condition, a, b) = Emitter.before(op), op.operands
        pairs = zip(self._tally(emit, a), self._tally(emit, b), strict=True)
        self._tallies[op.results[0]] = _Tally(*(emit.select(condition, *pair) for pair in pairs))

    def _branch(self, op: Operation) -> None:
        positions = [result.index for result in op.results if result in self._running]
        for region in op.regions:
            self.write(region.block)
        if positions:
            ends = [terminator_of(region.block) for region in op.regions]
            yields = [self._words(end, end.operands, positions) for end in ends]
            self._record(add_results(op, yields).results, positions)

    def _loop(self, loop: Loop) -> None:
        pairs = enumerate(zip(loop.carried, loop.op.results, strict=True))
        positions = [k for k, pair in pairs if not self._running.isdisjoint(pair)]
        initial = self._words(loop.op, loop.initial, positions)
        for word in initial:
            loop.add_argument(word.type)
        self._record(loop.carried, positions)
        self.write(loop.body)
        if positions:
            following = self._words(terminator_of(loop.body), loop.following, positions)
            self._record(loop.carry_more(initial, following).op.results, positions)


def _between(steps: list[Operation]) -> set[SSAValue]:
    sources: defaultdict[SSAValue, list[SSAValue]] = defaultdict(list)

    def onward(value: SSAValue) -> Iterator[SSAValue]:
        for use in value.uses:
            for receiver in receivers(use):
                sources[receiver].append(value)
                yield receiver

    reached = set(reachable((op.results[0] for op in steps), onward))
    operands = (value for op in steps for value in op.operands[-2:] if value in reached)
    return set(reachable(operands, sources.__getitem__))
