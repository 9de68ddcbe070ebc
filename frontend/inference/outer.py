"""Reads globals, and whatever else lives outside the compiled code."""

from dataclasses import dataclass
from functools import lru_cache

from ..references import MISSING, Reference
from ..runtime.collections import OUTER_SETS
from ..tree import Value
from ..types import INT, Static, Tuple
from .builder import Builder
from .program import is_fixed_by_convention


@dataclass(frozen=True)
class _Members:
    """An outer set as a list, for a reference to name. It is None once the class has changed."""

    reference: Reference
    cls: type

    @property
    def members(self) -> list[object] | None:
        contents = self.reference.read()
        is_set = isinstance(contents, set | frozenset) and type(contents) is self.cls
        return list(contents) if is_set else None  # pyright: ignore[reportArgumentType]


_members_of = lru_cache(maxsize=4096)(_Members)


def read_outer(b: Builder, reference: Reference) -> Value | None:
    """Code and settings are compiled in, behind guards. Data is passed in at each call."""
    contents = reference.read()

    def pin() -> object:
        b.program.guards[reference] = contents
        return contents

    if contents is MISSING:
        pin()
        return None
    if (cls := contents.__class__) in OUTER_SETS:
        members = read_outer(b, Reference(_members_of(reference, cls), "members"))
        assert members is not None
        return b.call(OUTER_SETS[cls], members)
    if is_fixed_by_convention(reference, contents):
        return b.literal(pin())
    type = b.program.input_type(reference, contents)
    if isinstance(type, Static):
        return b.literal(pin())
    can_pin = type == INT or (isinstance(type, Tuple) and all(t == INT for t in type.items))
    return b.emit("input", [], type, reference, name=reference.name, pin=pin if can_pin else None)
