"""Recognises the values that a loop carries only in order to add to them."""

from xdsl.dialects import arith
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Block, Operation, SSAValue, Use

from .emitter import terminator_of
from .structure import Loop, block_of, is_branch, is_loop

_ADDENDS = {"arith.addf": (0, 1), "arith.subf": (0,), "math.fma": (2,)}

SUMMABLE = arith.FastMathFlagsAttr(
    [FastMathFlag.REASSOC, FastMathFlag.NO_SIGNED_ZEROS, FastMathFlag.ALLOW_CONTRACT]
)
"""The order in which a derivative is summed is unspecified, and it may be summed more widely."""


def is_derivative_sum(op: Operation) -> bool:
    return op.name in ("arith.addf", "arith.subf") and op.properties.get("fastmath") == SUMMABLE


def additions_to(loop: Loop, position: int) -> list[Operation] | None:
    """The ops that add to a carried value, or None if the loop does anything else with it."""
    additions: list[Operation] = []
    end = _follow(loop.carried[position], loop.body, additions)
    return additions if end == position + (not loop.is_counted) else None


_Users = dict[Block | None, dict[Operation, list[Use]]]


def _users(value: SSAValue) -> _Users:
    """For each block, the ops that use `value` or hold an op that does, and their own uses."""
    users: _Users = {}
    for use in value.uses:
        op: Operation | None = use.operation
        while op is not None and op not in users.setdefault(op.parent, {}):
            users[op.parent][op] = []
            op = None if op.parent is block_of(value) else op.parent_op()
        users[use.operation.parent][use.operation].append(use)
    return users


def _follow(
    value: SSAValue, block: Block, additions: list[Operation], users: _Users | None = None
) -> int | None:
    """Which operand of the block's terminator `value` becomes, if it is only added to."""
    while True:
        users = users or _users(value)
        if len(users.get(block, ())) != 1:
            return None
        ((op, uses),) = users[block].items()
        if is_branch(op):
            ends = {_follow(value, region.block, additions, users) for region in op.regions}
            position = ends.pop() if len(ends) == 1 else None
        elif len(uses) != 1 or any(region.block in users for region in op.regions):
            return None
        elif op is terminator_of(block):
            return uses[0].index
        elif is_loop(op):
            position = uses[0].index - len(Loop(op).controls)
            if (inner := additions_to(Loop(op), position)) is None:
                return None
            additions += inner
        else:
            position = 0 if uses[0].index in _ADDENDS.get(op.name, ()) else None
            additions.append(op)
        if position is None:
            return None
        value, users = op.results[position], None
