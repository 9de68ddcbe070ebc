"""An instance's `__dict__` where it is used on the spot."""

from dataclasses import dataclass
from typing import Any

from ....frontend.registry import Trait, declare_trait

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)


def own_or(owner, name, otherwise):
    """The instance's own attribute, or else `otherwise()`."""


def set_own(owner, name, value):
    """Assign an attribute, past any property or `__setattr__`."""


def copy_of(owner):
    """A new dict of the instance's own attributes."""


class _Absent:
    pass


@dataclass(frozen=True)
class InstanceDict:
    is_compiled_only = True
    owner: Any

    def __getitem__(self, name):
        def missing():
            raise KeyError(name)

        return own_or(self.owner, name, missing)

    def __setitem__(self, name, value):
        set_own(self.owner, name, value)

    def __contains__(self, name):
        return self.get(name, _Absent) is not _Absent

    def get(self, name, default=None):
        return own_or(self.owner, name, lambda: default)

    def copy(self):
        return copy_of(self.owner)

    def __iter__(self):
        return iter(self.copy())

    def keys(self):
        return self.copy().keys()

    def values(self):
        return (self[name] for name in self.copy())

    def items(self):
        return ((name, self[name]) for name in self.copy())

    def setdefault(self, name, default=None):
        if name not in self:
            self[name] = default
        return self[name]

    def update(self, other=None, /, **values):
        if other is not None:
            self.update(**other)
        for name, value in values.items():
            self[name] = value
