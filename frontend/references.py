"""References to globals, cells and attributes, which a translation guards or takes as inputs."""

from collections.abc import Collection
from dataclasses import dataclass
from operator import is_
from types import CellType
from typing import NamedTuple

from .types import Type

MISSING = object()
"""What a reference reads where nothing is bound, as for a global that would hide a builtin."""


def are_identical(first: Collection[object], second: Collection[object]) -> bool:
    """Whether two collections hold the very same objects, in the same order."""
    return len(first) == len(second) and all(map(is_, first, second))


@dataclass(frozen=True, eq=False)
class Reference:
    """A global (`owner` is the namespace), a closure's cell, or an attribute of `owner`."""

    owner: object
    name: str

    def read(self) -> object:
        if isinstance(self.owner, dict):
            return self.owner.get(self.name, MISSING)
        if isinstance(self.owner, CellType):
            try:
                return self.owner.cell_contents
            except ValueError:
                return MISSING
        return getattr(self.owner, self.name, MISSING)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Reference):
            return NotImplemented
        return self.owner is other.owner and self.name == other.name

    def __hash__(self) -> int:
        return hash((id(self.owner), self.name))


@dataclass(frozen=True, eq=False)
class PerCall:
    """The owner of state that the entry makes afresh, and that never reaches Python."""

    is_disposable: bool = False
    """Whether it only saves time, so that a checkpoint or a rule can make its own."""
    is_per_derivative: bool = False
    """Whether only derivatives care for it, so that each outermost one can make its own."""

    def __getattr__(self, name: str) -> object:
        """An empty memo, from which inference takes its first type."""
        if name.startswith("__"):
            raise AttributeError(name)
        return {}


ORIGIN_COUNTER = Reference(PerCall(), "origins")
"""The counter from which `lowering/origins` draws its numbers."""


class Guard(NamedTuple):
    """The code is right only while `reference` reads `value`, or a `Static` equal to it."""

    reference: Reference
    value: object


class Input(NamedTuple):
    """An outer value that is read at each call and passed like an argument of type `type`."""

    reference: Reference
    type: Type
