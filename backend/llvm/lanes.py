"""Translates the ops on lanes to LLVM's vector instructions."""

from collections.abc import Sequence

from ...dialects import core
from ..assembler import Value
from .function import Function, rule


@rule("core.splat")
def _splat(function: Function, op: core.SplatOp, number: Value) -> Value:
    return number.splat(core.LANES)


@rule("core.lane")
def _lane(function: Function, op: core.LaneOp, lanes: Value, index: Value) -> Value:
    return lanes.lane(index)


@rule("core.with_lane")
def _with_lane(
    function: Function, op: core.WithLaneOp, lanes: Value, index: Value, number: Value
) -> Value:
    return lanes.with_lane(index, number)


@rule("core.lanewise")
def _lanewise(function: Function, op: core.LanewiseOp, *inputs: Value) -> Sequence[Value]:
    """The rule of the scalar op serves, since LLVM's instructions take vectors too."""
    vectors = [each.splat(core.LANES) for each in inputs]
    return function.translate(op.scalar_op(type=op.result.type), vectors)
