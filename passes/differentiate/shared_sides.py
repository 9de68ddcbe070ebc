"""One-sided derivatives of kinks that memory or a call parts from their test.

    out = log1p(exp(-abs(z)));  out[z > 0] += z[z > 0]

There is no one formula for `sides.py` to copy, so the kink itself takes the side of the test. So
does every other kink at that tie, since their slopes may have to cancel.
"""

from collections.abc import Hashable

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ...dialects import core
from ...dialects.symbols import Symbols
from ..analysis.call_graph import CallGraph, reachable
from ..analysis.extrema import extremum_kind
from ..manager import core_pass
from ..support.emitter import Emitter, constant_of
from ..support.structure import producer, walk
from .dependences import varied_values
from .influence import influences
from .numbering import Numbering
from .sides import one_sided, order_of, tie_of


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
    floats = (each for op in graph.ops for each in op.results if core.is_float(each.type))
    deciding = influences(calls, graph.ops, numbering, (each for each in floats if each in varied))
    chosen = {_numbers(numbering, *sides) for op, sides in tests.items() if op in deciding}
    for kink in graph.ops:
        if tie_of(kink) and kink.results[0] in varied:
            other = kink.operands[-2] if extremum_kind(kink) else None
            pair = _numbers(numbering, kink.operands[-1], other)
            if (pair in chosen) != (pair[::-1] in chosen):
                _take_side(kink, pair in chosen)


def _sides_of_tie(op: Operation) -> tuple[SSAValue, SSAValue] | None:
    """If `op` is a test, the operands that it treats as the greater and the lesser at a tie."""
    if op.name != arith.CmpfOp.name or (order := order_of(op.results[0])) is None:
        return None
    if all(extremum_kind(use.operation) for use in op.results[0].uses):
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
    uses = list(kink.results[0].uses)
    sided = one_sided(Emitter(InsertPoint.after(kink), kink.location), kink, is_high)
    for use in uses:
        use.operation.operands[use.index] = sided
