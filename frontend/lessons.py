"""Carries what one translation of a call has found out over to the next attempt at that call.

Each such finding costs a pass over the whole program, and a call is translated again whenever a run
disproves a guess. Findings that mention a type are dropped, since types belong to one translation.
"""

from collections.abc import Hashable
from typing import Any

from .facts import Channel
from .inference.program import Program


class Lessons:
    """Those of the latest call. Compilation holds a lock, so there is one at a time."""

    def __init__(self) -> None:
        self._call: Hashable = None
        self._kept: tuple[set[Any], ...] = ()
        self._late: dict[type, list[str]] = {}

    def keep(self, call: Hashable, program: Program) -> None:
        # Code under a wrong guess may have filled a channel, which would refuse a derivative.
        facts = {each for each in program.facts.found if not isinstance(each, Channel)}
        self._kept = program.never_inlined, program.chosen_names, program.cells, facts
        self._call, self._late = call, program.classes.late

    def teach(self, call: Hashable, program: Program) -> None:
        if call != self._call:
            return
        sets = program.never_inlined, program.chosen_names, program.cells, program.facts.found
        for own, kept in zip(sets, self._kept, strict=True):
            own.update(kept)
        for cls, names in self._late.items():
            program.classes.late.setdefault(cls, [*names])
