"""Finds what a callee changed in its operands, which are copies that compiled code cannot see."""

from collections.abc import Sequence
from typing import Any

from ...frontend.references import are_identical
from ..trees.snapshots import is_unchanged, snapshot
from .sites import Site, Watched

Before = tuple[list[bytes], list[list[object]], object]


def before_call(watched: Watched, operands: Sequence[Any]) -> Before:
    arrays, lists, others, shared = watched
    return (
        [operands[at].tobytes() for at in arrays] if arrays else [],
        [operands[at][:] for at in lists] if lists else [],
        (others or shared) and snapshot(_others(watched, operands)),
    )


def changed_operands(site: Site, operands: Sequence[Any], before: Before) -> list[int]:
    """The positions of the arrays and lists that changed. Any other change is an error."""
    watched, (arrays, lists, others) = site.watched, before
    assert watched is not None
    if others and not is_unchanged(_others(watched, operands), others):
        names = " or ".join(["an argument", *(f"'{each.name}'" for each in watched.shared)])
        raise site.subject.error(
            f"runs in CPython and has changed {names}, of which compiled code has "
            "its own copy; return the new value",
        )
    changed = [at for at, old in zip(watched.arrays, arrays) if operands[at].tobytes() != old]  # noqa: B905
    if lists:
        pairs = zip(watched.lists, lists, strict=True)
        changed += [at for at, old in pairs if not are_identical(operands[at], old)]
    return changed


def _others(watched: Watched, operands: Sequence[Any]) -> list[object]:
    return [*(operands[at] for at in watched.others), *(each.read() for each in watched.shared)]
