"""Value numbering for loops that only read: one that repeats an earlier one takes its results."""

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from ....dialects import core
from ...analysis.effects import READING, Effects
from ...support.structure import are_alike, replace, walk

_REPEATABLE = READING | core.Effect.TRAP

_REMEMBERED_LOOPS = 8
"""Each loop is compared with so many before it."""


def share_loops(function: func.FuncOp, effects: Effects) -> bool:
    changed = False
    for block in [region.block for op in walk(function) for region in op.regions]:
        earlier: list[Operation] = []
        for op in list(block.ops):
            if op.name == "scf.for" and all(core.has_only(each, _REPEATABLE) for each in walk(op)):
                same = next((each for each in earlier if _are_equal(each, op)), None)
                if same is None:
                    earlier = [op, *earlier][:_REMEMBERED_LOOPS]
                else:
                    replace(op, same.results)
                    changed = True
            elif earlier and next(effects.writes(op), None) is not None:
                earlier = []
    return changed


def _are_equal(first: Operation, second: Operation) -> bool:
    counterparts: dict[SSAValue, SSAValue] = {}
    ops = list(walk(first)), list(walk(second))
    if len(ops[0]) != len(ops[1]):
        return False
    for a, b in zip(*ops, strict=True):
        operands = [counterparts.get(operand, operand) for operand in a.operands]
        if operands != list(b.operands) or not are_alike(a, b):
            return False
        counterparts.update(zip(a.results, b.results, strict=True))
        for ours, theirs in zip(a.regions, b.regions, strict=True):
            counterparts.update(zip(ours.block.args, theirs.block.args, strict=True))
    return True
