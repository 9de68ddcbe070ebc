"""One-sided derivatives of kinks that memory or a call parts from their test.

    out = log1p(exp(-abs(z)));  out[z > 0] += z[z > 0]

There is no one formula for `sides.py` to copy, so the kink itself takes the side of the test. So
does every other kink at that tie whose result meets the test's, since their slopes may cancel.
"""

from collections.abc import Hashable

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue

from ...dialects import core
from ...dialects.symbols import Symbols
from ..analysis.call_graph import CallGraph, reachable
from ..analysis.extrema import extremum_kind
from ..manager import core_pass
from ..support.emitter import constant_of, terminator_of
from ..support.structure import amend, producer, walk
from .dependences import Slice, varied_values
from .influence import Influence
from .numbering import Numbering
from .sides import one_sided, order_of, tie_between, tie_of


@core_pass
def share_kink_sides(symbols: Symbols) -> None:
    """Gives a kink the side on which all tests of the same values put its tie."""
    calls = CallGraph(symbols)
    functions = reachable(map(calls.callee, calls.requests()), calls.callees)
    ops = [op for function in functions for op in walk(function)]
    tests = {op: sides for op in ops if (sides := _sides_of_tie(op))}
    if not (tests and any(map(tie_of, ops))):
        return
    graph, varied = varied_values(calls, calls.requests())
    numbering = Numbering(calls, graph.ops)
    kinks = {
        op: _numbers(numbering, op.operands[-1], op.operands[-2] if extremum_kind(op) else None)
        for op in graph.ops
        if tie_of(op) and op.results[0] in varied
    }
    tested = {op: _numbers(numbering, *sides) for op, sides in tests.items()}
    ties = set(map(frozenset, kinks.values())) & set(map(frozenset, tested.values()))
    if not ties:
        return
    nearby = set(map(tie_between, tests.values()))
    far = (op for op, pair in kinks.items() if frozenset(pair) in ties and tie_of(op) not in nearby)
    bent = graph.downstream(op.results[0] for op in far)

    influence = Influence(calls, graph.ops, numbering)
    joins = {op: value for op in graph.ops if (value := _joined_value(op)) and value in varied}
    deciding = influence.causes(joins)
    choosers = {
        op: pair
        for op, pair in tested.items()
        if frozenset(pair) in ties and op in deciding and not _stands_alone(op, varied, bent)
    }
    decided, chosen = influence.effects(choosers), set(choosers.values())
    meeting = graph.upstream(value for op, value in joins.items() if op in decided)
    for kink, pair in kinks.items():
        if kink.results[0] in meeting and (pair in chosen) != (pair[::-1] in chosen):
            _take_side(kink, pair in chosen)


def _joined_value(op: Operation) -> SSAValue | None:
    """Where a test may meet a kink: the float that `op` computes, or the array that it fills."""
    if isinstance(op, core.StoreOp):
        is_scatter = op.index and constant_of(op.index) is None and core.is_float(op.value.type)
        return op.object if is_scatter else None
    is_formula = core.is_arithmetic(op) and core.is_float(op.results[0].type)
    return op.results[0] if is_formula else None


def _stands_alone(test: Operation, varied: Slice, bent: Slice) -> bool:
    """Whether `test` only picks one of two whole formulas, with no `bent` value in either."""

    def picks_formula(op: Operation) -> bool:
        if op.name not in (arith.SelectOp.name, "scf.if"):
            return False
        yielded = [terminator_of(each.block).operands for each in op.regions if each.blocks]
        arms = [each for values in yielded or [op.operands[1:]] for each in values]
        return bool(arms) and all(each in varied and each not in bent for each in arms)

    return all(picks_formula(use.operation) for use in test.results[0].uses)


def _sides_of_tie(op: Operation) -> tuple[SSAValue, SSAValue] | None:
    """If `op` is a test, the operands that it treats as the greater and the lesser at a tie."""
    if op.name != arith.CmpfOp.name or (order := order_of(op.results[0])) is None:
        return None
    if any(extremum_kind(use.operation) for use in op.results[0].uses):
        return None
    high, low, holds_at_tie = order
    return (high, low) if holds_at_tie else (low, high)


def _numbers(
    numbering: Numbering, high: SSAValue, low: SSAValue | None
) -> tuple[Hashable, Hashable]:
    """Numbers `high > low`, where None is 0. With a constant `c`, `-x > c` counts as `-c > x`."""
    ceiling, floor = constant_of(high), constant_of(low) if low else 0
    if floor is not None and (negation := producer(high, arith.NegfOp.name)):
        return -floor, numbering.of(negation.operands[0])
    if ceiling is not None and low and (negation := producer(low, arith.NegfOp.name)):
        return numbering.of(negation.operands[0]), -ceiling
    return numbering.of(high), numbering.of(low) if low else 0


def _take_side(kink: Operation, is_high: bool) -> None:
    amend(kink.results[0], lambda emit, _: one_sided(emit, kink, is_high))
