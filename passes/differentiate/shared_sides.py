"""One-sided derivatives of kinks that memory or a call parts from their test.

    out = log1p(exp(-abs(z)));  out[z > 0] += z[z > 0]

There is no one formula for `sides.py` to copy, so the kink itself takes the side of the test. So
does every other kink at that tie whose result meets the test's, since their slopes may cancel.
"""

from collections.abc import Hashable, Iterator

from xdsl.dialects import arith
from xdsl.ir import Operation, OpResult, SSAValue

from ...dialects import core
from ...dialects.symbols import Symbols
from ..analysis.call_graph import CallGraph, reachable
from ..analysis.extrema import extremum_kind
from ..manager import core_pass
from ..support.emitter import constant_of, terminator_of
from ..support.structure import amend, walk
from .dependences import Slice, varied_values
from .influence import Influence
from .numbering import Numbering
from .sides import one_sided, order_of, tie_between, tie_of

_REACH = 4
"""How many ops of a comparison's operands are undone."""

_Term = SSAValue | float
_Order = tuple[Hashable, Hashable]
"""The numbers of a greater value and a lesser one."""
_Orders = dict[Operation, set[_Order]]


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
        op: _orders(numbering, op.operands[-1], op.operands[-2] if extremum_kind(op) else 0)
        for op in graph.ops
        if tie_of(op) and op.results[0] in varied
    }
    tested = {op: _orders(numbering, *sides) for op, sides in tests.items()}
    kinks, tested = _at_ties_of(tested, kinks), _at_ties_of(kinks, tested)
    if not kinks:
        return
    nearby = set(map(tie_between, tests.values()))
    bent = graph.downstream(op.results[0] for op in kinks if tie_of(op) not in nearby)

    influence = Influence(calls, graph.ops, numbering)
    joins = {op: value for op in graph.ops if (value := _joined_value(op)) and value in varied}
    deciding = influence.causes(joins)
    choosers = [op for op in tested if op in deciding and not _stands_alone(op, varied, bent)]
    decided = influence.effects(choosers)
    meeting = graph.upstream(value for op, value in joins.items() if op in decided)

    chosen = {order for op in choosers for order in tested[op]}
    for kink, orders in kinks.items():
        is_high, is_low = bool(orders & chosen), bool(_reversed(orders) & chosen)
        if kink.results[0] in meeting and is_high != is_low:
            _take_side(kink, is_high)


def _at_ties_of(others: _Orders, ops: _Orders) -> _Orders:
    """Those of `ops` that share a tie with one of the `others`, on either side."""
    known = {order for orders in others.values() for order in orders | _reversed(orders)}
    return {op: orders for op, orders in ops.items() if orders & known}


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
        if set(arms) == set(test.operands):
            return False  # A hand-written minimum or maximum has a kink that another may cancel.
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


def _orders(numbering: Numbering, high: _Term, low: _Term) -> set[_Order]:
    """The numbers of `high > low`, in each of its forms that tells the two sides apart."""

    def number(term: _Term) -> Hashable:
        return numbering.of(term) if isinstance(term, SSAValue) else term

    orders = {(number(a), number(b)) for a, b in _forms(high, low)}
    return {(a, b) for a, b in orders if a != b}


def _reversed(orders: set[_Order]) -> set[_Order]:
    return {(low, high) for high, low in orders}


def _forms(high: _Term, low: _Term, reach: int = _REACH) -> Iterator[tuple[_Term, _Term]]:
    """`high > low` and what it comes to: `2 * (a - b) > 0` is `a - b > 0`, and `a > b`."""
    yield high, low
    if reach and (simpler := _solved(high, _constant(low))):
        yield from _forms(*simpler, reach - 1)
    elif reach and (simpler := _solved(low, _constant(high))):
        yield from _forms(simpler[1], simpler[0], reach - 1)


def _solved(value: _Term, bound: float | None) -> tuple[_Term, _Term] | None:
    """`value > bound`, with the op that gives `value` undone."""
    if bound is None or not isinstance(value, OpResult):
        return None
    name, operands = value.op.name, value.op.operands
    if name == arith.NegfOp.name:
        return -bound, operands[0]
    if bound != 0:
        return None
    if name == arith.SubfOp.name:
        return operands[0], operands[1]
    if name not in (arith.AddfOp.name, arith.MulfOp.name, arith.DivfOp.name):
        return None
    x, other = operands
    if name != arith.DivfOp.name and not constant_of(other):
        x, other = other, x
    if not (number := constant_of(other)):
        return None
    if name == arith.AddfOp.name:
        return x, -number
    return (x, 0) if number > 0 else (0, x)


def _constant(term: _Term) -> float | None:
    return constant_of(term) if isinstance(term, SSAValue) else term


def _take_side(kink: Operation, is_high: bool) -> None:
    amend(kink.results[0], lambda emit, _: one_sided(emit, kink, is_high))
