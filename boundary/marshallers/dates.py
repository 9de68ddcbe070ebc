"""The marshaller of the values of `datetime`, as `routines/dates.py` holds them."""

from datetime import timedelta
from typing import Any

from ..converter.marshallers import Adapter, Notes

_TICK = timedelta(microseconds=1)


class Ticks(Adapter):
    """A `cls`, as the microseconds since its origin."""

    def admits(self, value: Any) -> bool:
        return type(value) is self.cls and getattr(value, "tzinfo", None) is None

    def coerce(self, value: Any, notes: Notes) -> object:
        if not self.admits(value):
            raise self.mismatch(value)
        return (value - self._origin()) // _TICK

    def restore(self, value: Any, notes: Notes) -> object:
        return self._origin() + value * _TICK

    def _origin(self) -> Any:
        return timedelta() if self.cls is timedelta else self.cls.min
