"""Tracks the `except` clauses that enclose the code being inferred.

Nothing unwinds at run time. A fault that some clause catches is a jump to that clause, and a
function called inside a `try` is specialised to return such faults as values.
"""

import builtins
from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ...diagnostics import Position
from ..tree import Label, Proxy, Value
from ..types import Function, Opaque, Record, Static, Type


@dataclass(frozen=True)
class Raised(Proxy):
    """An exception on its way to an `except` clause.

    Only its class is kept, unless the program raises a caught exception again. Then it is the
    target of a `Function`, which captures the numbers in its message.
    """

    cls: type
    message: str | None = None
    position: Position | None = None

    @property
    def __name__(self) -> str:
        return self.cls.__name__


_raised = lru_cache(maxsize=1024)(Raised)


def is_raised(type: Type) -> bool:
    """Whether it is the type of a caught exception. One with attributes is a record of those."""
    if isinstance(type, Record | Opaque):
        return issubclass(type.cls, BaseException)
    if isinstance(type, Function):
        return isinstance(type.target, Raised)
    return isinstance(type, Static) and isinstance(type.value, Raised)


def new_exception(cls: type, /, *arguments: object, **keywords: object) -> None:
    """Makes the record that a `raise` hands to its clause. Nothing else may make one."""


UNWINDING = (BaseException,)
"""The classes of a catch that only cleans up. A bare `except` has `Exception` too."""


class FloatTraps(Exception):
    """Is never raised. It is caught around code in which NumPy's floats may raise."""


class Catch(NamedTuple):
    classes: tuple[type, ...]
    label: Label


class Catches:
    def __init__(self, exceptions: Mapping[str, type[Exception]]) -> None:
        self._exceptions = exceptions
        self.active: Sequence[Catch] = ()
        """The clauses that enclose the present code, the innermost first."""
        self.at_yield: Sequence[Catch] = ()
        """Those that enclose the latest `yield`, and so the body of a `with` that it stands for."""

    @contextmanager
    def set_to(self, catches: Sequence[Catch]) -> Generator[None]:
        outer, self.active = self.active, catches
        try:
            yield
        finally:
            self.active = outer

    @property
    def classes(self) -> tuple[type, ...]:
        return tuple(sorted({cls for each in self.active for cls in each.classes}, key=repr))

    @property
    def handled(self) -> tuple[type, ...]:
        """The classes that may be caught for good."""
        return tuple(cls for cls in self.classes if cls not in UNWINDING)

    def for_class(self, cls: type[Exception]) -> tuple[Label, Value] | None:
        """The jump that raising `cls` makes, if it is caught."""
        label = next((each.label for each in self.active if issubclass(cls, each.classes)), None)
        return label and (label, Value(Static(_raised(cls)), constant=_raised(cls)))

    def for_kind(self, kind: str) -> tuple[Label, Value] | None:
        """`for_class`, by a fault's name. `RecursionError` is not caught, as the stacks differ."""
        if not self.active or kind == "RecursionError":
            return None
        cls = self._exceptions.get(kind) or getattr(builtins, kind, None)
        return cls and self.for_class(cls)
