"""The marshallers of the values that an instance holds for its cached properties."""

from typing import Any

from ...frontend.cached_properties import property_of
from ..converter.marshallers import Adapter, Marshaller, Notes


class CachedValue(Adapter):
    """An instance's `__dict__`, as a tuple of the value for one name, or None if it has none."""

    def coerce(self, value: Any, notes: Notes) -> object:
        (name,) = self.names
        return (value[name],) if name in value else None

    def restore(self, value: Any, notes: Notes) -> object:
        """The items to add to the instance's `__dict__`."""
        return dict(zip(self.names, value or (), strict=False))


def with_cached_values(
    children: list[Marshaller], fields: tuple[str, ...]
) -> tuple[list[Marshaller], tuple[str, ...]]:
    """The marshallers of a record's fields, and the attributes that they are read from."""
    properties = [*map(property_of, fields)]
    marshallers = [
        CachedValue(child.expected, children=[child], names=(name,)) if name else child
        for child, name in zip(children, properties, strict=True)
    ]
    pairs = zip(fields, properties, strict=True)
    return marshallers, tuple("__dict__" if name else field for field, name in pairs)
