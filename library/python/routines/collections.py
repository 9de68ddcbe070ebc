"""The subclasses of `dict` in `collections`, as classes that hold a dict."""

import collections
import heapq
from dataclasses import dataclass
from typing import Any

from ....frontend.registry import Trait, declare_trait, replaces
from . import dicts
from .deques import Deque
from .hash_tables import matches
from .sets import Holder, OuterFrozenSet, OuterSet

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)


def _plain(mapping):
    return mapping._held if isinstance(mapping, _KINDS) else mapping


def _contents(source):
    """A new dict of `source`, which never has fixed keys."""
    if isinstance(source, _KINDS):
        return dict(source._held)
    contents = {}
    contents.update(source)
    return contents


_KINDS = collections.defaultdict | collections.OrderedDict | collections.Counter


class _Mapping(Holder):
    def __eq__(self, other):
        return isinstance(other, dict) and self._held == _plain(other)

    def clear(self):
        self._held.clear()

    def pop(self, *arguments):
        return self._held.pop(*arguments)

    def popitem(self):
        return self._held.popitem()

    def __getitem__(self, key):
        return self._held[key]

    def update(self, source):
        self._held.update(source)

    def __setitem__(self, key, value):
        self._held[key] = value

    def get(self, key, default=None):
        return self._held.get(key, default)

    def setdefault(self, key, default=None):
        return self._held.setdefault(key, default)

    def keys(self):
        return self._held.keys()

    def values(self):
        return self._held.values()

    def items(self):
        return self._held.items()


@dataclass(frozen=True, eq=False)
class _DefaultDict(_Mapping):
    __stands_for__ = collections.defaultdict
    default_factory: Any

    def __getitem__(self, key):
        if self.default_factory is not None and key not in self._held:
            self._held[key] = self.default_factory()
        return self._held[key]

    def copy(self):
        return _defaultdict(self.default_factory, self)


@replaces(collections.defaultdict)
def _defaultdict(default_factory=None, source=(), /):
    return _DefaultDict(_contents(source), default_factory)


class _OrderedDict(_Mapping):
    __stands_for__ = collections.OrderedDict

    def __eq__(self, other):
        is_equal = _Mapping.__eq__(self, other)
        if isinstance(other, collections.OrderedDict):
            return is_equal and all(map(matches, self, other))
        return is_equal

    def move_to_end(self, key, last=True):
        dicts.move_at(self._held, dicts.position_of(self._held, key), bool(last))

    def popitem(self, last=True):
        return dicts.pop_end(self._held, bool(last))

    def copy(self):
        return _ordered_dict(self)


@replaces(collections.OrderedDict)
def _ordered_dict(source=(), /):
    return _OrderedDict(_contents(source))


@dataclass(frozen=True, eq=False)
class _Counter(_Mapping):
    __stands_for__ = collections.Counter

    def __getitem__(self, key):
        return self._held.get(key, 0)

    def __eq__(self, other):
        if isinstance(other, collections.Counter):  # A missing count is zero.
            return all(self[key] == other[key] for each in (self, other) for key in each)
        return _Mapping.__eq__(self, other)

    def __delitem__(self, key):
        self._held.pop(key, 0)

    def update(self, source):
        for key, count in source.items() if isinstance(source, dict) else ((k, 1) for k in source):
            self[key] += count

    def __iadd__(self, other):
        self.update(other)
        for key in [key for key, count in self.items() if not count > 0]:
            self._held.pop(key)
        return self

    def __add__(self, other):
        return self.copy().__iadd__(other)

    def subtract(self, source):
        for key, count in _counter(source).items():
            self[key] -= count

    def __isub__(self, other):
        self.subtract(other)
        return self.__iadd__(())

    def __sub__(self, other):
        return self.copy().__isub__(other)

    def elements(self):
        return (key for key, count in self.items() for _ in range(count))

    def total(self):
        return sum(self.values())

    def most_common(self, n=None):
        return heapq.nlargest(len(self) if n is None else n, self.items(), key=lambda pair: pair[1])

    def copy(self):
        return _counter(self)


@replaces(collections.Counter)
def _counter(source=(), /):
    if isinstance(source, _KINDS):
        return _Counter(_contents(source))
    counts = _Counter({})
    counts.update(source)
    return counts


STAND_INS = {
    each.__stands_for__: each
    for each in (_DefaultDict, _Counter, _OrderedDict, Deque, OuterSet, OuterFrozenSet)
}
"""For the collections that come from outside. Their public fields are named as in Python."""
