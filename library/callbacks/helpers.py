"""What CPython runs for syntax that has no function of its own.

A cached program imports this module, so it imports nothing heavy.
"""

from collections.abc import Iterable, Mapping
from typing import NoReturn

from ...frontend.callbacks import Known
from ...frontend.holes import with_holes_filled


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


def rebuilt(cls: type[BaseException], template: str, *numbers: object) -> BaseException:
    """The exception that a fault of compiled code stands for."""
    return cls.__new__(cls, with_holes_filled(template.format(*numbers)))


def throw_new(cls: type[BaseException], *arguments: object) -> NoReturn:
    raise cls(*arguments)


def throw(error: BaseException) -> NoReturn:
    raise error
