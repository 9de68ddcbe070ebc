"""Dict keys that carry a loaded module's type declarations along with its values."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any

from ...frontend.classes import Hints

PLAIN = "plain"
"""Marks the hints of an IR tuple or constructor, whose derivative drops its constant members."""


class DeclaredName(str):
    """The name of a field or constructor, as a key of a dict."""

    declarations: "Declarations"


@dataclass(frozen=True, kw_only=True)
class Declared(Hints):
    """The hints of a dict whose IR type is known. `items` is lazy, since types may recurse."""

    items: Callable[[], Mapping[str, Hints]]


class Declarations:
    """The hints for the fields of a module's types, and of their derivatives.

    A struct is keyed by the set of its field names, and a constructor by its name and arity.
    """

    def __init__(
        self, known: Mapping[Hashable, Mapping[str, Hints]], dropping: Set[Hashable]
    ) -> None:
        self._known, self._dropping = known, dropping
        self._names: dict[str, DeclaredName] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Declarations, (self._known, self._dropping)

    def name(self, text: str) -> DeclaredName:
        if text not in self._names:
            name = DeclaredName(text)
            name.declarations = self
            self._names[text] = name
        return self._names[text]

    def drops_some(self, key: Hashable) -> bool:
        """Whether the type has a constant field, or is the derivative of a type that has one."""
        return key in self._dropping

    def fields(self, value: dict[Any, Any]) -> Mapping[str, Hints] | None:
        """The hints for a dict's items, if it has the form of something that is declared."""
        match [*value.items()]:
            case [(name, list() | tuple() as row)] if (name, len(row)) in self._known:
                return self._known[name, len(row)]
            case _:
                return self._known.get(frozenset(value))

    def attach_to(self, value: Any) -> None:
        """Give `DeclaredName`s to each dict in `value` that has the form of something declared."""
        pending, seen = [value], set[int]()
        while pending:
            part = pending.pop()
            if type(part) not in (dict, list, tuple) or id(part) in seen:
                continue
            seen.add(id(part))
            if type(part) is dict and (fields := self.fields(part)):
                part.update({self.name(name): part.pop(name) for name in fields})
            pending += part.values() if type(part) is dict else part


def declarations_in(values: Iterable[Any]) -> Declarations | None:
    """The declarations of the first dict among `values` that has a `DeclaredName` key."""
    keys = (key for value in values if type(value) is dict for key in value)
    return next((key.declarations for key in keys if type(key) is DeclaredName), None)
