"""Finds what a callee changed in its operands, which are copies that compiled code cannot see."""

from collections.abc import Sequence
from typing import Any

from ...frontend.references import are_identical
from ..trees.snapshots import is_unchanged, snapshot
from .sites import Site, Watched

Before = tuple[list[list[object]], object]
"""The items of each list, and a snapshot of the other operands. Arrays are watched apart."""


def changed_arrays(site: Site, before: Sequence[bytes], after: Sequence[bytes]) -> list[int]:
    """The positions of the arrays whose bytes differ."""
    assert site.watched is not None
    return [
        at for at, old, new in zip(site.watched.arrays, before, after, strict=True) if old != new
    ]


def before_call(watched: Watched, operands: Sequence[Any]) -> Before:
    _, lists, others, shared = watched
    return (
        [operands[at][:] for at in lists],
        (others or shared) and snapshot(_others(watched, operands)),
    )


def changed_operands(site: Site, operands: Sequence[Any], before: Before) -> list[int]:
    """The positions of the lists that changed. A change to any other operand is an error."""
    watched, (lists, others) = site.watched, before
    assert watched is not None
    if others and not is_unchanged(_others(watched, operands), others):
        names = " or ".join(["an argument", *(f"'{each.name}'" for each in watched.shared)])
        raise site.subject.error(
            f"runs in CPython and has changed {names}, of which compiled code has "
            "its own copy; return the new value",
        )
    pairs = zip(watched.lists, lists, strict=True)
    return [at for at, old in pairs if not are_identical(operands[at], old)]


def _others(watched: Watched, operands: Sequence[Any]) -> list[object]:
    return [*(operands[at] for at in watched.others), *(each.read() for each in watched.shared)]
