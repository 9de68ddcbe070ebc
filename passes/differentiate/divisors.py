"""Finds the divisors whose cotangent may underflow, although their operands' would not.

In `y = 1 / b` with `b = 1 + exp(u)` at u = 400, the cotangent of `b` is `-y / b`, or 1e-348. That
of `u` is 1e-174. So the reverse sweep takes `-1 / b` back through the exponential, which brings it
near 1, and only then multiplies by `y`.
"""

from collections.abc import Callable

from xdsl.ir import Operation, OpResult, SSAValue

from .singularities import EXPONENTIALS, POWERS

_RING = "arith.addf", "arith.subf", "arith.negf", "arith.mulf"


def grows(
    value: SSAValue, user: Operation, is_active: Callable[[SSAValue], bool], depth: int = 6
) -> bool:
    """Whether `value` is made, for `user` alone, of an active power or exponential."""
    if not isinstance(value, OpResult) or not is_active(value) or depth == 0:
        return False
    op = value.op
    if op.parent is not user.parent or any(use.operation is not user for use in value.uses):
        return False
    is_square = op.name == "arith.mulf" and op.operands[0] is op.operands[1]
    if is_square or op.name in EXPONENTIALS or op.name in POWERS:
        return True
    return op.name in _RING and any(grows(x, op, is_active, depth - 1) for x in op.operands)
