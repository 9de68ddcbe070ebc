"""The transform `vmap`, and the axes that it is given."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..diagnostics import UsageError
from .classes import ANYTHING, Hint, Hints, fields_of, is_record_class
from .transforms import Transform


@dataclass(frozen=True)
class Prefix:
    """Axes for each part of a sequence, a dict or an instance."""

    cls: type
    """`tuple` stands for lists too."""
    parts: tuple[tuple[Any, "Axes"], ...]
    """By position, key or field."""

    @property
    def keys(self) -> list[Any]:
        return [key for key, _ in self.parts]

    def __str__(self) -> str:
        return f"a {self.cls.__name__} with {described(self.cls, self.keys)}"


Axes = int | Prefix | None
"""An int or None holds for every leaf of the value that it stands for."""


def described(cls: type, keys: list[Any]) -> str:
    if cls is tuple:
        return f"{len(keys)} item{'s' * (len(keys) != 1)}"
    return f"the {'keys' if cls is dict else 'fields'} {', '.join(map(repr, keys))}"


def axes_from(given: Any, option: str) -> Axes:
    """What a user wrote as `in_axes` or `out_axes`."""
    if given is None or isinstance(given, Prefix):
        return given
    if isinstance(given, int | np.integer) and not isinstance(given, bool):
        return operator.index(given)
    if is_record_class(type(given)) and not callable(given):
        cls, parts = type(given), fields_of(given).items()
    elif isinstance(given, dict):
        cls, parts = dict, given.items()
    elif isinstance(given, tuple | list):
        cls, parts = tuple, enumerate(given)
    else:
        wanted = "an int, None, or a tuple, dict or record of those"
        raise UsageError(f"{option} must be {wanted}, found {type(given).__name__}")
    return Prefix(cls, tuple((key, axes_from(part, option)) for key, part in parts))


@dataclass(frozen=True)
class Vmap(Transform):
    in_axes: Axes = 0
    out_axes: Axes = 0

    @classmethod
    def of(cls, in_axes: Any, out_axes: Any, strict: Any = False) -> "Vmap":
        """Wrong options are a `UsageError`."""
        inner = axes_from(in_axes, "in_axes")
        if isinstance(inner, Prefix) and inner.cls is not tuple:
            raise UsageError(
                f"in_axes must be an int, None or a tuple with an entry per argument, found {inner}"
            )
        outer = axes_from(out_axes, "out_axes")
        return cls("vmap", strict=bool(strict), in_axes=inner, out_axes=outer)

    def axes_of(self, position: int | None) -> Axes:
        """Those of an argument. One that is passed by keyword has no position, and is mapped."""
        if position is None:
            return 0
        axes = self.in_axes
        return dict(axes.parts).get(position) if isinstance(axes, Prefix) else axes


def batch_hints(hints: Hints, batch: object, maps: Sequence[Axes]) -> Hints:
    """What the annotation of an example says of its `batch`, which the outermost of `maps` takes.

    Only a list has items of the annotated type, and it needs the annotation if it is empty.
    """
    if not (maps := [axes for axes in maps if axes is not None]):
        return hints
    if type(batch) is not list or maps[0] not in (0, -1):
        return ANYTHING
    item = batch_hints(hints, batch[0] if batch else [], maps[1:])
    return Hints((Hint(list, (item,)),), hints.marks)
