"""Whole-program facts that inference assumes optimistically, and revises."""

import enum
from collections.abc import Hashable
from dataclasses import dataclass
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
    TRAPS_FLOATS = enum.auto()
    """It calls `np.seterr` to have NumPy raise."""
    ORDERS_SETS = enum.auto()
    """It sees the order of a set that it makes, so CPython holds its sets."""
    DIFFERENTIATES = enum.auto()
    """It takes a derivative."""
    NESTS_DERIVATIVES = enum.auto()
    """It takes a derivative of a derivative."""
    MARKS_DERIVATIVES = enum.auto()
    """It has a rule that may mark a derivative as one that does not exist."""
    DIFFERENTIATES_AUX = enum.auto()
    """It takes a derivative through the `aux` of an inner one."""
    TAKES_TURNS = enum.auto()
    """It makes a call back that must not be made twice."""
    HAS_GRAPHS = enum.auto()
    """Some class is `Linked`."""
    IS_GIVEN_CYCLE = enum.auto()
    """A value from outside has a cycle."""


class Assigns(NamedTuple):
    """The fact that the program assigns a field of some instance of a class."""

    cls: type
    field: str


class Varies(NamedTuple):
    """The fact that the program takes a derivative by some instance of a class."""

    cls: type


class Channel(NamedTuple):
    """The fact that a call back may leave a float in CPython in some form, or may take one back."""

    form: str
    is_filled: bool


@dataclass(frozen=True)
class Linked:
    """The fact that some instance of a class may be on a cycle. See `cycles.py`."""

    cls: type


@dataclass(frozen=True)
class Escapes:
    """The fact that the `__init__` of a class stores `self` somewhere."""

    cls: type


@dataclass(frozen=True)
class Disordered:
    """The fact that a class's instances may get their attributes out of the order of its fields."""

    cls: type


@dataclass(frozen=True)
class Learnt:
    """The fact that an operand of an operation, or its length, must be learnt from a run."""

    place: Hashable
    operand: int | str
    is_length: bool


AnyFact = Fact | Disordered | Learnt | Assigns | Varies | Channel | Linked | Escapes


class Facts:
    """The facts found so far. If one was assumed to be false, inference starts again."""

    def __init__(self) -> None:
        self.found: set[AnyFact] = set()
        self._denied: set[AnyFact] = set()

    def note(self, fact: AnyFact) -> None:
        self.found.add(fact)

    def holds(self, fact: AnyFact) -> bool:
        if fact not in self.found:
            self._denied.add(fact)
        return fact in self.found

    def drop_disproved(self) -> bool:
        """Forget the assumptions that turned out wrong, and tell whether there were any."""
        disproved = self._denied & self.found
        self._denied -= disproved
        return bool(disproved)
