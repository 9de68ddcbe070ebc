"""Recognises the values that a loop carries only in order to add to them."""

from xdsl.dialects import arith
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Block, Operation, SSAValue

from .emitter import terminator_of
from .structure import Loop, is_branch, is_loop

_ADDENDS = {"arith.addf": (0, 1), "arith.subf": (0,), "math.fma": (2,)}

SUMMABLE = arith.FastMathFlagsAttr(
    [FastMathFlag.REASSOC, FastMathFlag.NO_SIGNED_ZEROS, FastMathFlag.ALLOW_CONTRACT]
)
"""The order in which a derivative is summed is unspecified, and it may be summed more widely."""


def is_derivative_sum(op: Operation) -> bool:
    return op.name in ("arith.addf", "arith.subf") and op.properties.get("fastmath") == SUMMABLE


def additions_to(loop: Loop, position: int) -> list[Operation] | None:
    """The ops that add to a carried value, or None if the loop does anything else with it."""
    end = position + (not loop.is_counted)
    return _additions(loop.carried[position], loop.body, end)


def _additions(value: SSAValue, block: Block, end: int) -> list[Operation] | None:
    """Follow `value` through `block` to operand `end` of its terminator."""
    additions: list[Operation] = []
    while True:
        uses = [
            (use, op)
            for use in value.uses
            if (op := block.find_ancestor_op_in_block(use.operation))
        ]
        if not uses or any(op is not uses[0][1] for _, op in uses):
            return None
        use, op = uses[0]
        if is_branch(op):
            step = _through_branch(value, op)
        elif len(uses) > 1 or use.operation is not op:
            return None
        elif op is terminator_of(block):
            return additions if use.index == end else None
        elif is_loop(op):
            position = use.index - len(Loop(op).controls)
            inner = additions_to(Loop(op), position)
            step = None if inner is None else (inner, op.results[position])
        else:
            step = ([op], op.results[0]) if use.index in _ADDENDS.get(op.name, ()) else None
        if step is None:
            return None
        additions += step[0]
        value = step[1]


def _through_branch(value: SSAValue, branch: Operation) -> tuple[list[Operation], SSAValue] | None:
    for result in branch.results:
        if result.type == value.type:
            paths = [_additions(value, region.block, result.index) for region in branch.regions]
            if all(path is not None for path in paths):
                return [op for path in paths for op in path or ()], result
    return None
