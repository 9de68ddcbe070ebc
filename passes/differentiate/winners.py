"""Rewrites a min or max loop as an argmin or argmax, to differentiate only the winner.

    best = x0; for i in 0..n { best = min(best, f(i)) }
    span = the range of i that holds the winner and all its ties
    best = x0; for i in span { best = min(best, f(i)) }

Only integers leave the search, so it is inactive. With no tie, the derivative then costs one term,
not n. That term needs no second loop if the choice is a plain `select`, which has no ties, or if
the term is cheap and turns out to have none.
"""

from xdsl.dialects import arith, func
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ...dialects import ad, core
from ..analysis.call_graph import CallGraph, reachable
from ..analysis.effects import Effects, is_fresh
from ..analysis.extrema import extremum_kind
from ..support.emitter import Emitter, Values, name_value, terminator_of
from ..support.structure import (
    Loop,
    body_ops,
    copy_op,
    definition,
    is_fixed,
    is_speculatable,
    producer,
    walk,
)
from .choices import TAKES_FIRST


def isolate_winners(function: func.FuncOp, calls: CallGraph, effects: Effects) -> None:
    for op in reversed([op for op in walk(function) if op.name == "scf.for"]):
        loop = Loop(op)
        choices = {k: choice for k in range(len(loop.initial)) if (choice := _choice(loop, k))}
        if not choices or (dependents := _dependents(loop)) is None:
            continue
        if _can_run_again(loop, calls, effects):
            independent = [each for each in body_ops(loop.body) if each not in dependents]
            for position, (choice, term) in choices.items():
                if term.owner not in dependents and term not in loop.carried:
                    loop = _isolate(loop, position, choice, term, independent)


def _choice(loop: Loop, position: int) -> tuple[Operation, SSAValue] | None:
    """The op that chooses between a carried float and a new term, and that term."""
    carried, following = loop.carried[position], loop.following[position]
    choice = producer(following, *TAKES_FIRST)
    if (
        choice is None
        or not core.is_float(carried.type)
        or not _is_wanted(loop.op.results[position])
    ):
        return None
    a, b = choice.operands[-2:]
    users = {use.operation for value in (carried, following) for use in value.uses}
    others = users - {choice, terminator_of(loop.body)}
    if (a is carried) == (b is carried) or any(op.name != "arith.cmpf" for op in others):
        return None
    if ad.EXTREMUM in choice.attributes:
        test = producer(choice.operands[0], "arith.cmpf")
        if test is None or set(test.operands) != {a, b}:
            return None
    return choice, b if a is carried else a


def _is_wanted(value: SSAValue) -> bool:
    """Whether its derivative may matter. That of the shift in a `logsumexp` does not."""

    def onward(source: SSAValue) -> Values:
        results = (each for op in _users(source) if is_speculatable(op) for each in op.results)
        return [each for each in results if core.is_float(each.type)]

    return not all(
        is_speculatable(op) for each in reachable([value], onward) for op in _users(each)
    )


def _users(value: SSAValue) -> list[Operation]:
    """Those that its derivative reaches."""
    return [use.operation for use in value.uses if use.operation.name != ad.StopGradientOp.name]


def _dependents(loop: Loop) -> set[Operation] | None:
    """The ops that depend on carried values, if all are plain arithmetic directly in the body."""

    def users(values: Values) -> list[Operation]:
        return [use.operation for value in values for use in value.uses]

    ops = set(reachable(users(loop.carried), lambda op: users(op.results)))
    ops.discard(terminator_of(loop.body))
    return ops if all(is_speculatable(op) and op.parent is loop.body for op in ops) else None


def _can_run_again(loop: Loop, calls: CallGraph, effects: Effects) -> bool:
    ops = list(walk(loop.op))
    return (
        not any(calls.side_effects(loop.op))
        and not any(core.tape in op.operand_types for op in ops)
        and all(
            object is not None and is_fresh(object) and loop.op.is_ancestor(object.owner)
            for object, _ in effects.writes(loop.op)
        )
    )


def _isolate(
    loop: Loop, position: int, choice: Operation, term: SSAValue, ops: list[Operation]
) -> Loop:
    """`ops` compute the term."""
    counter, carried, initial = loop.counter, loop.carried[position], loop.initial[position]

    def run_again(emit: Emitter, step: SSAValue, best: SSAValue, *more: Operation) -> Values:
        copies = {counter: step, carried: best}
        for op in (*ops, *more):
            emit.insert(copy_op(op, copies))
        return [copies[choice.results[0]] if more else copies.get(term, term)]

    def run_span(emit: Emitter, start: SSAValue, count: SSAValue) -> Values:
        tests = filter(None, (producer(each, "arith.cmpf") for each in choice.operands))
        steps = [*tests, choice]
        return emit.for_(
            count, [initial], lambda i, best: run_again(emit, emit.add(start, i), best, *steps)
        )

    is_leaf = not any(op.regions or "callee" in op.properties for op in loop.body.ops)
    if extremum_kind(choice) is None:
        loop, winner = _track_winner(loop, choice, term)
        emit = _after(loop)
        is_found = emit.compare("sge", winner, emit.index(0))
        (best,) = emit.if_(is_found, lambda: run_again(emit, winner, initial), lambda: [initial])
    elif is_leaf and choice.name != arith.SelectOp.name:
        emit, start, count, is_alone = _find_span(loop, position, term)
        (best,) = emit.if_(
            is_alone, lambda: run_again(emit, start, initial), lambda: run_span(emit, start, count)
        )
    else:
        loop, emit, start, count = _track_span(loop, position, term)
        (best,) = run_span(emit, start, count)
    choice.attributes.pop(ad.REDUCTION, None)
    result = loop.op.results[position]
    result.replace_uses_with_if(best, lambda use: use.operation.name != ad.StopGradientOp.name)
    return loop


def _after(loop: Loop) -> Emitter:
    return Emitter(InsertPoint.after(loop.op), loop.op.location)


def _carry_steps(loop: Loop, initial: list[int], following: Values) -> Loop:
    loop = loop.carry_more([*map(Emitter.before(loop.op).index, initial)], following)
    # The step that is picked last depends on the order.
    for mark in (core.INDEPENDENT, core.PARALLEL, core.MAYBE_PARALLEL):
        loop.op.attributes.pop(mark, None)
    return loop


def _track_winner(loop: Loop, choice: Operation, term: SSAValue) -> tuple[Loop, SSAValue]:
    """Carry the step that a `select` has picked last, or -1."""
    emit, (condition, first, _) = Emitter.before(terminator_of(loop.body)), choice.operands
    steps = [loop.counter, loop.add_argument(core.index)]
    following = emit.select(condition, *(steps if first is term else reversed(steps)))
    loop = _carry_steps(loop, [-1], [following])
    return loop, name_value(loop.op.results[-1], "winner")


def _may_tie(emit: Emitter, value: SSAValue, best: SSAValue) -> SSAValue:
    """Whether two values may tie. NaN counts, since too wide a span costs only time."""
    return emit.compare("ueq", value, best)


def _track_span(
    loop: Loop, position: int, term: SSAValue
) -> tuple[Loop, Emitter, SSAValue, SSAValue]:
    """Carry the span so far, and give its start and length."""
    emit, best = Emitter.before(terminator_of(loop.body)), loop.following[position]
    start, stop = (loop.add_argument(core.index) for _ in range(2))
    start = emit.select(_may_tie(emit, loop.carried[position], best), start, loop.counter)
    stop = emit.select(_may_tie(emit, term, best), emit.add(loop.counter, emit.index(1)), stop)
    loop = _carry_steps(loop, [0, 0], [start, stop])
    emit, (start, stop) = _after(loop), loop.op.results[-2:]
    return loop, emit, name_value(start, "winner"), emit.sub(stop, start)


def _element_read(term: SSAValue, loop: Loop) -> list[Operation]:
    """If the term is an element at an index that is plain arithmetic, the ops that read it."""

    def sources(op: Operation) -> list[Operation]:
        owners = (each.owner for each in op.operands)
        return [each for each in owners if isinstance(each, Operation) and each.parent is loop.body]

    if (load := definition(term, core.LoadOp)) is None or not is_fixed(load.object, loop):
        return []
    index = set(reachable(sources(load), sources))
    if not all(is_speculatable(op) and op.result_types == (core.index,) for op in index):
        return []
    return [*(op for op in loop.body.ops if op in index), load]


def _find_span(
    loop: Loop, position: int, term: SSAValue
) -> tuple[Emitter, SSAValue, SSAValue, SSAValue]:
    """Look for the terms that tie with the result. Unlike `_track_span`, both loops vectorise.

    Gives the span's start and length, and whether its first term wins with no tie at all.
    The terms are kept, since under fast math a second evaluation might round otherwise.
    """
    emit, layout = Emitter.before(loop.op), core.Layout.scalar(term.type)
    if not (read := _element_read(term, loop)):
        length = emit.apply(arith.MaxSIOp, loop.count, emit.index(0))
        array = emit.value(core.AllocOp(length, layout, uninitialized=True), "terms")
        at_end = Emitter.before(terminator_of(loop.body))
        at_end.insert(core.StoreOp(term, array, loop.counter, layout, first=True))
        read = [at_end.insert(core.LoadOp(array, loop.counter, layout))]
    emit = _after(loop)
    best, zero = emit.value(ad.StopGradientOp(loop.op.results[position])), emit.index(0)

    def note_tie(step: SSAValue, ties: SSAValue, steps: SSAValue) -> Values:
        copies = {loop.counter: step}
        *_, load = [emit.insert(copy_op(op, copies)) for op in read]
        is_tie = _may_tie(emit, load.results[0], best)
        return [
            emit.add(ties, emit.select(is_tie, emit.index(1), zero)),
            emit.add(steps, emit.select(is_tie, step, zero)),
        ]

    # Sums are the fastest reductions. If there is one tie, the sum of the steps is its step.
    ties, steps = emit.for_(loop.count, [zero, zero], note_tie)
    is_unique = emit.compare("ule", ties, emit.index(1))
    start = name_value(emit.select(is_unique, steps, zero), "winner")
    initial = emit.value(ad.StopGradientOp(loop.initial[position]))
    tests = emit.compare("eq", ties, emit.index(1)), emit.compare("one", initial, best)
    return emit, start, emit.select(is_unique, ties, loop.count), emit.apply(arith.AndIOp, *tests)
