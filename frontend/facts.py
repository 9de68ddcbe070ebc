"""Facts about a whole program, on which the code for one part of it depends."""

import enum
from typing import NamedTuple


class Fact(enum.Enum):
    SEARCHES_DICTS = enum.auto()
    """It looks up a key."""
    HAS_LARGE_DICTS = enum.auto()
    """A dict or set may have too many keys for a linear search."""
    REORDERS_DICTS = enum.auto()
    """It removes or moves a key of a dict, other than the last."""
    RAISES_AGAIN = enum.auto()
    """It raises an exception that it has caught."""


class Assigns(NamedTuple):
    """The fact that the program assigns a field of some instance of a class."""

    cls: type
    field: str


class Facts:
    """Inference finds them as it goes. If it had assumed that one was false, it starts again."""

    def __init__(self) -> None:
        self._found: set[Fact | Assigns] = set()
        self._denied: set[Fact | Assigns] = set()

    def note(self, fact: Fact | Assigns) -> None:
        self._found.add(fact)

    def holds(self, fact: Fact | Assigns) -> bool:
        if fact not in self._found:
            self._denied.add(fact)
        return fact in self._found

    def drop_disproved(self) -> bool:
        """Forget the assumptions that turned out wrong, and tell whether there were any."""
        disproved = self._denied & self._found
        self._denied -= disproved
        return bool(disproved)
