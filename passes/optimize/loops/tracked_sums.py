"""Rewrites loop-carried sums that track zeros, so that they may be reassociated.

`-(-a - b)` is `a + b`, but it is +0 only if both terms are. So a loop can carry the negated sum.
"""

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import UnitAttr
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Operation, SSAValue

from ....dialects import core
from ...analysis.sums import additions_to
from ...support.emitter import Emitter
from ...support.structure import Loop, amend, replace, walk


def regroup_tracked_sums(function: func.FuncOp) -> None:
    ops = list(walk(function))
    if not any(core.TRACKED_SUM in op.attributes for op in ops):
        return
    for loop in (Loop(op) for op in ops if op.name == "scf.for"):
        for position in range(len(loop.initial)):
            additions = additions_to(loop, position)
            if additions and all(core.TRACKED_SUM in each.attributes for each in additions):
                if core.PARALLEL in loop.op.attributes:
                    _sum_plainly(loop, position, additions)
                elif all(each.parent is loop.body for each in additions):
                    _sum_negated(loop, position, additions)


def _sum_negated(loop: Loop, position: int, additions: list[Operation]) -> None:
    initial = Emitter.before(loop.op).apply(arith.NegfOp, loop.initial[position])
    loop.op.operands[len(loop.controls) + position] = initial
    total = loop.carried[position]
    for op in additions:
        difference = arith.SubfOp.create(
            operands=[total, op.operands[op.operands[0] is total]],
            result_types=[total.type],
            properties={"fastmath": arith.FastMathFlagsAttr([FastMathFlag.REASSOC])},
            attributes={core.SIGNED_ZEROS: UnitAttr()},
        )
        replace(op, [total := Emitter.before(op).value(difference)])
    amend(loop.op.results[position], lambda emit, total: emit.apply(arith.NegfOp, total))


def _sum_plainly(loop: Loop, position: int, additions: list[Operation]) -> None:
    """Threads join their parts by plain sums, so a zero total has to count as vanishing."""

    def mark(emit: Emitter, total: SSAValue) -> SSAValue:
        marked = arith.AddfOp(total, emit.constant(-0.0, total.type))
        marked.attributes[core.TRACKED_SUM] = core.VANISHING
        return emit.value(marked)

    for op in additions:
        del op.attributes[core.TRACKED_SUM]
    amend(loop.op.results[position], mark)
