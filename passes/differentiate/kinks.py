"""Gives formulas in `abs(x)` their higher derivatives at zero, by taking the even part.

The slope of `abs` at 0 is 0, the mean of -1 and 1. Its square should be 1, and no rule for one op
can say so. So at zero the formula is replaced by its even part, whose derivatives of every order
are the means of those on either side:

    y = g(abs(x))
    y = (g(x) + g(-x)) / 2 + abs(-x) if x == 0 else g(abs(x))

The last term is 0 and has no slope. It stands for the kink that `y` may still have, so that
`poles.py` gives NaN if `y` is bent further.
"""

from xdsl.dialects import arith, math
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ..analysis.call_graph import CallGraph
from ..support.emitter import Emitter, Values
from ..support.structure import copy_op, is_speculatable
from .dependences import Slice, varied_values
from .singularities import PRODUCTS, is_never_negative, is_nonlinear, poles_of

_REACH = 60
"""How many ops after an `abs` its formula may end."""


def even_out_kinks(calls: CallGraph) -> bool:
    """Rewrite each such formula that a request reaches, and say whether there were any."""
    graph, varied = varied_values(calls, calls.requests())
    kinks = [op for op in graph.ops if op.name == math.AbsFOp.name and op.operands[0] in varied]
    formulas = [(op, _formula(op, varied)) for op in kinks if not is_never_negative(op.operands[0])]
    ends = [(op, steps, end) for op, steps in formulas for end in _curved_ends(op, steps)]
    for each in ends:
        _even_out(*each)
    return bool(ends)


def _formula(kink: Operation, varied: Slice) -> list[Operation]:
    """The ops that compute, with no pole, from the result of `kink` and from constants alone."""
    steps, values, op = list[Operation](), set[SSAValue](kink.results), kink
    for _ in range(_REACH):
        if (op := op.next_op) is None:
            break
        if not is_speculatable(op) or values.isdisjoint(op.operands) or poles_of(op):
            continue
        is_closed = all(each in values or each not in varied for each in op.operands)
        if is_closed and op.name != math.AbsFOp.name and op.results[0] in varied:
            steps.append(op)
            values.update(op.results)
    return steps


def _curved_ends(kink: Operation, steps: list[Operation]) -> list[SSAValue]:
    """The results of `steps` that are not linear in `abs`, and that other ops use."""
    values = {*kink.results, *(op.results[0] for op in steps)}
    curved: dict[SSAValue, None] = {}
    for op in steps:
        bends = op.name in PRODUCTS and values.issuperset(op.operands[:2])
        bends |= op.name == arith.DivfOp.name and op.operands[1] in values
        if bends or is_nonlinear(op) or any(each in curved for each in op.operands):
            curved[op.results[0]] = None
    return [each for each in curved if any(use.operation not in steps for use in each.uses)]


def _even_out(kink: Operation, steps: list[Operation], end: SSAValue) -> None:
    uses = [use for use in end.uses if use.operation not in steps]
    last = end.owner
    assert isinstance(last, Operation)
    emit, (x,) = Emitter(InsertPoint.after(last), last.location), kink.operands

    def evaluate(at: SSAValue) -> SSAValue:
        copies: dict[SSAValue, SSAValue] = {kink.results[0]: at}
        for op in steps[: steps.index(last) + 1]:
            emit.insert(copy_op(op, copies))
        return copies[end]

    def at_zero() -> Values:
        mirrored, half = emit.apply(arith.NegfOp, x), emit.constant(0.5, end.type)
        mean = emit.add(*(emit.mul(evaluate(each), half) for each in (x, mirrored)))
        return [emit.add(mean, emit.resize_float(emit.apply(math.AbsFOp, mirrored), end.type))]

    is_zero = emit.compare("oeq", x, emit.constant(0, x.type))
    (result,) = emit.if_(is_zero, at_zero, lambda: [end])
    for use in uses:
        use.operation.operands[use.index] = result
