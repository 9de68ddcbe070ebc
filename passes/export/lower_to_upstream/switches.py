"""Keeps switches right under MLIR 22, which lowers `scf.index_switch` through an `i32`."""

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import DenseArrayBase, i64

from ....dialects import core
from ...support.emitter import Emitter
from ...support.structure import definition

_LARGEST = (1 << 31) - 1


def narrow_switch(op: scf.IndexSwitchOp) -> None:
    """Make the selector and the cases fit in 32 bits."""
    cases, emit = [int(case) for case in op.cases.iter_values()], Emitter.before(op)
    if not cases:
        return
    if not all(0 <= case < _LARGEST for case in cases):
        position = emit.index(len(cases))
        for number, case in enumerate(cases):
            is_chosen = emit.compare("eq", op.arg, emit.index(case))
            position = emit.select(is_chosen, emit.index(number), position)
        op.operands = [position]
        op.cases = DenseArrayBase.from_list(i64, list(range(len(cases))))
    elif not definition(op.arg, core.TagOp):
        op.operands = [emit.apply(arith.MinUIOp, op.arg, emit.index(max(cases) + 1))]
