"""Finds what a callee changed in its operands, which are copies that compiled code cannot see."""

from collections.abc import Sequence
from typing import Any

from ...frontend.references import are_identical
from ..trees.snapshots import is_unchanged, snapshot
from .sites import Site, Watched

Before = tuple[list[Any], object]
"""The bytes of each array and the items of each list, and a snapshot of the other operands."""


def before_call(watched: Watched, operands: Sequence[Any]) -> Before:
    arrays, lists, others, shared = watched
    contents = []  # Before Python 3.12, a comprehension takes longer than a small array's copy.
    for at in arrays:
        contents.append(operands[at].tobytes())
    for at in lists:
        contents.append(operands[at][:])
    return contents, (others or shared) and snapshot(_others(watched, operands))


def changed_operands(site: Site, operands: Sequence[Any], before: Before) -> list[int]:
    """The positions of the arrays and lists that changed. Any other change is an error."""
    watched, (contents, others) = site.watched, before
    assert watched is not None
    if others and not is_unchanged(_others(watched, operands), others):
        names = " or ".join(["an argument", *(f"'{each.name}'" for each in watched.shared)])
        raise site.subject.error(
            f"runs in CPython and has changed {names}, of which compiled code has "
            "its own copy; return the new value",
        )
    changed, position = [], 0
    for at in watched.arrays:
        if operands[at].tobytes() != contents[position]:
            changed.append(at)
        position += 1
    for at in watched.lists:
        if not are_identical(operands[at], contents[position]):
            changed.append(at)
        position += 1
    return changed


def _others(watched: Watched, operands: Sequence[Any]) -> list[object]:
    return [*(operands[at] for at in watched.others), *(each.read() for each in watched.shared)]
