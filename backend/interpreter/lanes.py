"""Interprets the ops on lanes, which are held as tuples."""

from itertools import repeat
from typing import Any

from ...dialects import core
from .faults import Violation
from .machine import Meaning, Scope, define, interprets


def _existing(index: int) -> int:
    if not 0 <= index < core.LANES:
        raise Violation(f"there is no lane {index}")
    return index


def with_lane(lanes: tuple[Any, ...], index: int, number: Any) -> tuple[Any, ...]:
    return (*lanes[: _existing(index)], number, *lanes[index + 1 :])


define(
    {
        "core.splat": lambda number: (number,) * core.LANES,
        "core.lane": lambda lanes, index: lanes[_existing(index)],
        "core.with_lane": with_lane,
    }
)


@interprets("core.lanewise")
def _lanewise(op: core.LanewiseOp, scope: Scope) -> Meaning:
    scalar = scope.meaning(op.scalar_op())

    def run(*inputs: Any) -> tuple[Any, ...]:
        rows = (each if isinstance(each, tuple) else repeat(each, core.LANES) for each in inputs)
        return tuple(map(scalar, *rows))

    return run
