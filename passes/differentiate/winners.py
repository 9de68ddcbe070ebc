"""Rewrites a loop that picks one of its terms, so that only that term is differentiated.

    best = x0; for i in 0..n { best = min(best, f(i)) }
    w = the i that such a loop picks last, or -1;  best = if w >= 0 { f(w) } else { x0 }

Only an integer leaves the search, so it is inactive. The derivative then costs one term, not n.
"""

from xdsl.dialects import arith, func
from xdsl.ir import Operation, SSAValue

from ...dialects import core
from ..call_graph import CallGraph, reachable
from ..effects import Effects, is_fresh
from ..emitter import Emitter, Values, name_value, terminator_of
from ..structure import Loop, body_ops, copy_op, is_speculatable, producer, walk
from .partials import TAKES_FIRST
from .terms import Term


def isolate_winners(function: func.FuncOp, calls: CallGraph, effects: Effects) -> None:
    for op in reversed([op for op in walk(function) if op.name == "scf.for"]):
        loop = Loop(op)
        choices = {k: choice for k in range(len(loop.initial)) if (choice := _choice(loop, k))}
        if not choices or (dependents := _dependents(loop)) is None:
            continue
        if _can_run_again(loop, calls, effects):
            for position, (choice, term) in choices.items():
                if term.owner not in dependents and term not in loop.carried:
                    loop = _isolate(loop, position, choice, term, dependents)


def _choice(loop: Loop, position: int) -> tuple[Operation, SSAValue] | None:
    """The op that chooses between a carried float and a new term, and that term."""
    carried, following = loop.carried[position], loop.following[position]
    choice = producer(following, "arith.select", *TAKES_FIRST)
    if choice is None or not core.is_float(carried.type) or not loop.op.results[position].first_use:
        return None
    a, b = choice.operands[-2:]
    users = {use.operation for value in (carried, following) for use in value.uses}
    others = users - {choice, terminator_of(loop.body)}
    if (a is carried) == (b is carried) or any(op.name != "arith.cmpf" for op in others):
        return None
    return choice, b if a is carried else a


def _dependents(loop: Loop) -> set[Operation] | None:
    """The ops that depend on carried values, if all are plain arithmetic directly in the body."""

    def users(values: Values) -> list[Operation]:
        return [use.operation for value in values for use in value.uses]

    ops = set(reachable(users(loop.carried), lambda op: users(op.results)))
    ops.discard(terminator_of(loop.body))
    return ops if all(is_speculatable(op) and op.parent is loop.body for op in ops) else None


def _can_run_again(loop: Loop, calls: CallGraph, effects: Effects) -> bool:
    ops = list(walk(loop.op))
    callees = reachable(
        (calls.callee(op) for op in ops if "callee" in op.properties), calls.callees
    )
    return (
        not any(callee.is_declaration for callee in callees)
        and not any(core.tape in op.operand_types for op in ops)
        and all(
            object is not None and is_fresh(object) and loop.op.is_ancestor(object.owner)
            for object, _ in effects.writes(loop.op)
        )
    )


def _isolate(
    loop: Loop, position: int, choice: Operation, term: SSAValue, dependents: set[Operation]
) -> Loop:
    emit = Emitter.before(terminator_of(loop.body))
    a, b = (Term(emit, choice, lambda value=value: value) for value in choice.operands[-2:])
    is_select = choice.name == arith.SelectOp.name
    takes_first = choice.operands[0] if is_select else TAKES_FIRST[choice.name](a, b).value
    steps = [loop.counter, loop.add_argument(core.index)]
    following = emit.select(takes_first, *(steps if a.value is term else reversed(steps)))
    initial = loop.initial[position]
    loop = loop.carry_more([Emitter.before(loop.op).index(-1)], [following])
    # The step that is picked last depends on the order.
    loop.op.attributes.pop(core.INDEPENDENT, None)
    loop.op.attributes.pop(core.PARALLEL, None)
    dependents.update(_dependents(loop) or ())
    winner = name_value(loop.op.results[-1], "winner")

    def run_again() -> Values:
        copies = {loop.counter: winner}
        for op in body_ops(loop.body):
            if op not in dependents:
                emit.insert(copy_op(op, copies))
        return [copies.get(term, term)]

    assert loop.op.next_op is not None
    emit = Emitter.before(loop.op.next_op)
    (best,) = emit.if_(emit.compare("sge", winner, emit.index(0)), run_again, lambda: [initial])
    loop.op.results[position].replace_all_uses_with(best)
    return loop
