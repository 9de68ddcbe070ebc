"""Puts a plan's ops in order. Before each meeting go only those that it needs."""

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.ir import Operation

from .plans import Meeting, Plan
from .products import Product


class Stage(NamedTuple):
    """What each lane runs alone, and then where they all meet, unless this is the last stage.

    The op of a meeting stands in a later stage too, where each lane takes its results.
    """

    ops: list[Operation]
    meeting: Meeting | None


def schedule(plan: Plan) -> Iterator[Stage]:
    footprints = plan.planner.footprints
    waiting = [op for op in plan.unit.ops if op not in plan.hoisted]
    for op, meeting in plan.meetings.items():
        earlier = waiting[: waiting.index(op)]
        if isinstance(meeting, Product):
            needed = footprints.prerequisites(
                earlier, (meeting.rows, *meeting.vectors), footprints.of_factors(meeting.op)
            )
        else:
            needed = footprints.prerequisites(earlier, footprints.inputs(op), footprints.of(op))
        yield Stage(needed, meeting)
        done = set(needed)
        waiting = [each for each in waiting if each not in done]
    yield Stage(waiting, None)
