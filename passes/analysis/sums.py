"""Recognises sum reductions: loop-carried values that are only added to."""

from collections.abc import Callable

from xdsl.dialects import arith
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Block, Operation, SSAValue, Use

from ..support.emitter import terminator_of
from ..support.structure import Loop, block_of, is_branch, is_loop, is_speculatable

_ADDENDS = {"arith.addf": (0, 1), "arith.subf": (0,), "math.fma": (2,)}
_CONVERSIONS = ("arith.extf", "arith.truncf")

SUMMABLE = arith.FastMathFlagsAttr(
    [FastMathFlag.REASSOC, FastMathFlag.NO_SIGNED_ZEROS, FastMathFlag.ALLOW_CONTRACT]
)
"""The order in which a derivative is summed is unspecified, and it may be summed more widely."""


def is_derivative_sum(op: Operation) -> bool:
    return op.name in ("arith.addf", "arith.subf") and op.properties.get("fastmath") == SUMMABLE


def additions_to(loop: Loop, position: int) -> list[Operation] | None:
    """The ops that add to a carried value, or None if the loop does anything else with it."""
    chain = _Chain(lambda op: True)
    is_plain = chain.closes(loop, position) and all(op.name in _ADDENDS for op in chain.steps)
    return chain.steps if is_plain else None


def keeps_cotangent(loop: Loop, position: int, is_active: Callable[[SSAValue], bool]) -> bool:
    """Whether a carried value has the same cotangent at every iteration, rounding aside.

    Besides adding to it, the loop may change its precision, and compute inactive values from it.
    """
    chain = _Chain(lambda op: not is_speculatable(op) or any(map(is_active, op.results)))
    return chain.closes(loop, position)


_Users = dict[Block | None, dict[Operation, list[Use]]]


class _Chain:
    """Follows a value through additions and conversions, and sees only the ops that matter."""

    def __init__(self, matters: Callable[[Operation], bool]) -> None:
        self._matters = matters
        self.steps: list[Operation] = []

    def closes(self, loop: Loop, position: int) -> bool:
        """Whether a carried value leads to its own place in the next iteration, and no other."""
        return self._follow(loop.carried[position], loop.body) == position + (not loop.is_counted)

    def _users(self, value: SSAValue) -> _Users:
        """For each block, the ops that use `value` or hold an op that does, and their own uses."""
        users: _Users = {}
        for use in (use for use in value.uses if self._matters(use.operation)):
            op: Operation | None = use.operation
            while op is not None and op not in users.setdefault(op.parent, {}):
                users[op.parent][op] = []
                op = None if op.parent is block_of(value) else op.parent_op()
            users[use.operation.parent][use.operation].append(use)
        return users

    def _follow(self, value: SSAValue, block: Block, users: _Users | None = None) -> int | None:
        """Which operand of the block's terminator `value` becomes, if it only passes steps."""
        while True:
            users = users or self._users(value)
            if len(users.get(block, ())) != 1:
                return None
            ((op, uses),) = users[block].items()
            if is_branch(op):
                ends = {self._follow(value, region.block, users) for region in op.regions}
                position = ends.pop() if len(ends) == 1 else None
            elif len(uses) != 1 or any(region.block in users for region in op.regions):
                return None
            elif op is terminator_of(block):
                return uses[0].index
            elif is_loop(op):
                position = uses[0].index - len(Loop(op).controls)
                if not self.closes(Loop(op), position):
                    return None
            else:
                is_step = op.name in _CONVERSIONS or uses[0].index in _ADDENDS.get(op.name, ())
                position = 0 if is_step else None
                self.steps.append(op)
            if position is None:
                return None
            value, users = op.results[position], None
