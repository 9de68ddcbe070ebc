"""What CPython runs for syntax that has no function of its own.

A cached program imports this module, so it imports nothing heavy.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from ...frontend.callbacks import Known
from ...frontend.holes import with_holes_filled

_MOST_NEIGHBOURS = 12


class End:
    """What `Items` gives after the last item."""


class Items:
    """An iterator that no one else holds."""

    def __init__(self, iterable: Iterable[object]) -> None:
        self._iterator = iter(iterable)

    def advance(self) -> object:
        return next(self._iterator, End)


def keys_of(mapping: Mapping[str, object]) -> Known:
    return Known((*mapping,))


def values_of(role: str, value: object, neighbours: Sequence[object]) -> Known:
    """See `learning.py`."""
    others = neighbours if len(neighbours) <= _MOST_NEIGHBOURS else ()
    return Known((role, *map(_plain, (value, *others))))


def _plain(value: Any) -> object:
    if isinstance(value, tuple | list):
        return (*map(_plain, value),)
    return value.item() if isinstance(value, np.generic) else value


def rebuilt(cls: type[BaseException], template: str, *numbers: object) -> BaseException:
    """The exception that a fault of compiled code stands for."""
    return cls.__new__(cls, with_holes_filled(template.format(*numbers)))


def throw_new(cls: type[BaseException], *arguments: object) -> NoReturn:
    raise cls(*arguments)


def throw(error: BaseException) -> NoReturn:
    raise error
