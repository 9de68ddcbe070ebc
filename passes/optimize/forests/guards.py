"""Says which checks an op may overtake: those that are only about values that it does not use."""

from collections.abc import Container

from xdsl.ir import Block, Operation, SSAValue

from ....dialects import core
from ...support.emitter import constant_of
from ...support.structure import block_of, is_branch, walk
from ..simplify.folding import checked_equal


def guards_others(op: Operation, late: Container[SSAValue]) -> bool:
    """Whether an op that uses none of the `late` values may be unsafe until `op` has run."""
    if isinstance(op, core.CheckOp):
        return op.condition not in late or _stands_in(op, late)
    if not is_branch(op) or op.operands[0] in late:
        return False
    checks = (each for each in walk(op) if isinstance(each, core.CheckOp))
    return any(constant_of(check.condition) == 0 for check in checks)


def _stands_in(check: core.CheckOp, late: Container[SSAValue]) -> bool:
    """Whether it equates a late size with a younger one that is not late.

    `simplify` then words later checks of the younger in terms of the older.
    """
    pair = sorted(checked_equal(check), key=late.__contains__)
    if not pair or pair[0] in late or pair[1] not in late or constant_of(pair[0]) is not None:
        return False
    other, size = (each.owner for each in pair)
    block = block_of(pair[1])
    if block is None or isinstance(other, Block):
        return False
    place = block.find_ancestor_op_in_block(other)
    return place is not None and (isinstance(size, Block) or size.is_before_in_block(place))
