"""The marshallers of what is read from an instance's own `__dict__`, and not from its class."""

import inspect
from collections.abc import Container
from typing import Any

from ...frontend.cached_properties import property_of
from ...frontend.markers import unbound
from ..converter.marshallers import Adapter, Marshaller, Notes


class CachedValue(Adapter):
    """An instance's `__dict__`, as a tuple of the value for one name, or None if it has none."""

    def coerce(self, value: Any, notes: Notes) -> object:
        (name,) = self.names
        return (value[name],) if name in value else None

    def restore(self, value: Any, notes: Notes) -> object:
        """The items to add to the instance's `__dict__`."""
        return dict(zip(self.names, value or (), strict=False))


class Override(Adapter):
    """An instance's `__dict__`, as its value for a name that its class has too, or `unbound`."""

    def coerce(self, value: Any, notes: Notes) -> object:
        return value.get(self.names[0], unbound)

    def restore(self, value: Any, notes: Notes) -> object:
        return {} if value is unbound else {self.names[0]: value}


def with_own_values(
    cls: type, children: list[Marshaller], fields: tuple[str, ...], optional: Container[str]
) -> tuple[list[Marshaller], tuple[str, ...]]:
    """The marshallers of a record's fields, and the attributes that they are read from."""

    def read(child: Marshaller, field: str) -> tuple[Marshaller, str]:
        if name := property_of(field):
            return CachedValue(child.expected, children=[child], names=(name,)), "__dict__"
        member = getattr(cls, field, unbound) if field in optional else unbound
        if member is unbound or inspect.ismemberdescriptor(member):
            return child, field
        return Override(child.expected, children=[child], names=(field,)), "__dict__"

    pairs = [*map(read, children, fields)]
    return [child for child, _ in pairs], tuple(name for _, name in pairs)
