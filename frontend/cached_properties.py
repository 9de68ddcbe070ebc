"""The values that instances from outside already hold for their `cached_property`s.

If the program reads such a property and some instance holds a value for it, every record of the
class gets one more `nodiff` field, after its own: a tuple of that value, or None if there is none.
"""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import TypeVar

_PREFIX = "cached "
_Field = TypeVar("_Field")


class NeedsField(Exception):
    """A class needs other fields, so inference starts again with new records."""


def field_for(name: str) -> str:
    return _PREFIX + name


def property_of(field: object) -> str | None:
    """The property whose value a field holds, unless it is an ordinary field."""
    is_cached = isinstance(field, str) and field.startswith(_PREFIX)
    return str(field).removeprefix(_PREFIX) if is_cached else None


@lru_cache(maxsize=1024)
def _names_in(cls: type) -> list[str]:
    members = {name: each for base in reversed(cls.__mro__) for name, each in vars(base).items()}
    return [name for name, each in members.items() if isinstance(each, cached_property)]


class CachedProperties:
    """Which cached properties the program reads, and which its arguments already hold."""

    def __init__(self) -> None:
        self._read: set[tuple[type, str]] = set()
        self._held: set[tuple[type, str]] = set()

    def note_read(self, cls: type, name: str) -> None:
        self._note((cls, name), self._read, self._held)

    def passed(self, cls: type) -> list[str]:
        """The properties that have a field."""
        return [n for n in _names_in(cls) if (cls, n) in self._read and (cls, n) in self._held]

    def fields_of(self, instance: object) -> dict[str, object]:
        if not (names := _names_in(cls := type(instance))):
            return {}
        own = getattr(instance, "__dict__", {})
        for name in own.keys() & names:
            self._note((cls, name), self._held, self._read)
        return {field_for(n): (own[n],) if n in own else None for n in self.passed(cls)}

    def padded(self, cls: type, fields: Mapping[str, _Field], none: _Field) -> dict[str, _Field]:
        """`fields`, with `none` for each such field that they lack."""
        return {**fields} | {f: fields.get(f, none) for f in map(field_for, self.passed(cls))}

    @staticmethod
    def _note(
        key: tuple[type, str], notes: set[tuple[type, str]], others: set[tuple[type, str]]
    ) -> None:
        if key not in notes:
            notes.add(key)
            if key in others:
                raise NeedsField
