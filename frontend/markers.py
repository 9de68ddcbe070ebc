"""The markers by which the front end recognises the API's functions, wrappers and faults."""

from collections.abc import Callable
from typing import TypeVar

_Callable = TypeVar("_Callable", bound=Callable[..., object])


class _NoDiff:
    def __repr__(self) -> str:
        return "nodiff"

    def __reduce__(self) -> str:
        return "nodiff"


nodiff = _NoDiff()
"""In `Annotated[float, nodiff]`, marks a field that derivatives treat as a constant."""

DERIVED = "tanoak.derived"
"""`Tangent[X]` and `Derivative[Y, X]` are `Annotated[X, DERIVED]`: fields may hold `None`."""

STRETCH = "BroadcastNeeded"
"""The guess that no axis turns out to have size 1 and need broadcasting."""

USUAL_LISTS = "UnusualList"
"""The guess that a list which becomes an array has items, some of the widest class it may hold."""

SHORT_AXES = "ShortAxisChanged"
"""The guess that the short last axes of a long array from outside keep their sizes."""

QUIET = "MessageNeeded"
"""The guess that no warning is reached, nor an error whose message only CPython can write."""

ACYCLIC = "CycleClosed"
"""The guess that the references which the program itself assigns close no cycle."""

REACHED = "StatementReached"
"""The guess that no statement which does not compile is reached. See `guess_at`."""

INACTIVE = "CallBackActive"
"""The guess that activity analysis finds no derivative through a call back. Compiling tests it."""

UNVARIED = "CallBackVaried"
"""The guess that none flows through one all the same. See `library/callbacks/marking.py`."""

FOLDED = "ExactTreesNeeded"
"""The guess that recursive types will do for the program's trees. See `folding.py`."""

GUESSES = frozenset([REACHED, UNVARIED, STRETCH, USUAL_LISTS, SHORT_AXES, QUIET, ACYCLIC, FOLDED])
"""Each is also the kind of the fault that disproves it."""

NEW_OUTCOME = "NewOutcome"
"""The kind of the fault that a call back raises if it ends in a way that was not foreseen."""

FINAL = "Final"
"""The guess that the module goes on to machine code, and so needs only the rules that it uses."""


def guess_at(place: str) -> str:
    """The guess about one place: that a statement is not reached, or what a call back gives.

    A fault of the kind `REACHED` has this guess as its message.
    """
    return f"{REACHED} {place}"


def intrinsic(function: _Callable) -> _Callable:
    """Mark an API function, such as `grad` or `prange`, that compiled code knows by its name."""
    function.__dict__["__tanoak_intrinsic__"] = function.__name__
    return function


class Unsupported(Exception):
    """What a routine raises where CPython would not. It is a `ValueError` that is never caught."""


class TooLarge(Unsupported):
    """What a routine raises for an int that needs over 64 bits. It is an `OverflowError`."""


class unbound:
    """What compiled code holds for a variable or an attribute that has no value."""
