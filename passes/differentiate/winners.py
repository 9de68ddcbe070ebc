"""Rewrites a loop that picks one of its terms, so that only that term is differentiated.

    best = x0; for i in 0..n { best = min(best, f(i)) }
    w = the i that such a loop picks last, or -1;  best = if w >= 0 { f(w) } else { x0 }

Only an integer leaves the search, so it is inactive. The derivative then costs one term, not n.
"""

from xdsl.dialects import arith, func
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ...dialects import ad, core
from ..call_graph import CallGraph, reachable
from ..effects import Effects, is_fresh
from ..emitter import Emitter, Values, name_value, terminator_of
from ..structure import (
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
from .terms import Term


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
    choice = producer(following, "arith.select", *TAKES_FIRST)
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
    return choice, b if a is carried else a


def _is_wanted(value: SSAValue) -> bool:
    return any(use.operation.name != ad.StopGradientOp.name for use in value.uses)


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
        not calls.externals(calls.callee(op) for op in ops if "callee" in op.properties)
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
    is_leaf = not any(op.regions or "callee" in op.properties for op in loop.body.ops)
    if is_leaf and choice.name in TAKES_FIRST and choice.operands[1] is term:
        winner, emit = _find_afterwards(loop, position, choice, term)
    else:
        loop, winner = _track(loop, choice, term)
        emit = _after(loop)
    name_value(winner, "winner")

    def run_again() -> Values:
        copies = {loop.counter: winner}
        for op in ops:
            emit.insert(copy_op(op, copies))
        return [copies.get(term, term)]

    initial, result = loop.initial[position], loop.op.results[position]
    (best,) = emit.if_(emit.compare("sge", winner, emit.index(0)), run_again, lambda: [initial])
    result.replace_uses_with_if(best, lambda use: use.operation.name != ad.StopGradientOp.name)
    return loop


def _after(loop: Loop) -> Emitter:
    return Emitter(InsertPoint.after(loop.op), loop.op.location)


def _takes_first(emit: Emitter, choice: Operation, *operands: SSAValue) -> SSAValue:
    a, b = (Term(emit, choice, lambda value=value: value) for value in operands)
    return TAKES_FIRST[choice.name](a, b).value


def _track(loop: Loop, choice: Operation, term: SSAValue) -> tuple[Loop, SSAValue]:
    """Carry the winner so far."""
    emit, (a, b) = Emitter.before(terminator_of(loop.body)), choice.operands[-2:]
    is_select = choice.name == arith.SelectOp.name
    takes_first = choice.operands[0] if is_select else _takes_first(emit, choice, a, b)
    steps = [loop.counter, loop.add_argument(core.index)]
    following = emit.select(takes_first, *(steps if a is term else reversed(steps)))
    loop = loop.carry_more([Emitter.before(loop.op).index(-1)], [following])
    # The step that is picked last depends on the order.
    loop.op.attributes.pop(core.INDEPENDENT, None)
    loop.op.attributes.pop(core.PARALLEL, None)
    return loop, loop.op.results[-1]


def _find_afterwards(
    loop: Loop, position: int, choice: Operation, term: SSAValue
) -> tuple[SSAValue, Emitter]:
    """Look for the first term that ties with the result. Unlike `_track`, both loops vectorise.

    The terms are kept, since under fast math a second evaluation might round otherwise.
    """
    emit, layout = Emitter.before(loop.op), core.Layout.scalar(term.type)
    load = definition(term, core.LoadOp)
    is_element = load is not None and is_fixed(load.object, loop) and load.index is loop.counter
    if load is not None and is_element:
        array, layout, slot = load.object, load.layout, load.position
    else:
        length = emit.apply(arith.MaxSIOp, loop.count, emit.index(0))
        array, slot = emit.value(core.AllocOp(length, layout, uninitialized=True), "terms"), 0
        store = core.StoreOp(term, array, loop.counter, layout, first=True)
        Emitter.before(terminator_of(loop.body)).insert(store)
    emit = _after(loop)
    best = emit.value(ad.StopGradientOp(loop.op.results[position]))

    def earliest(step: SSAValue, so_far: SSAValue) -> Values:
        candidate = emit.value(core.LoadOp(array, step, layout, slot))
        ties = _takes_first(emit, choice, candidate, best)
        return [emit.apply(arith.MinSIOp, so_far, emit.select(ties, step, loop.count))]

    (first,) = emit.for_(loop.count, [loop.count], earliest)
    keeps_initial = _takes_first(emit, choice, loop.initial[position], best)
    return emit.select(keeps_initial, emit.index(-1), first), emit
