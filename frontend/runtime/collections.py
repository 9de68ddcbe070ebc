"""Sets and `collections`, as classes that hold a dict or a list and stay in compiled code."""

import collections
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ..library.registry import replaces
from .containers import SET_LIKE, refuse, unordered

_Item = TypeVar("_Item")


@dataclass(frozen=True, eq=False)
class _Holder(Generic[_Item]):
    _held: Any

    def __len__(self):
        return len(self._held)

    def __iter__(self):
        return iter(self._held)

    def __contains__(self, item):
        return item in self._held

    def __eq__(self, other):
        refuse("this collection cannot be compared; convert it with dict(...) or list(...)")

    def clear(self):
        self._held.clear()

    def pop(self, *arguments):
        return self._held.pop(*arguments)


class _Mapping(_Holder):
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

    def update(self, source):
        self._held.update(source)

    def copy(self):
        return _defaultdict(self.default_factory, self._held)


@replaces(collections.defaultdict)
def _defaultdict(default_factory=None, source=(), /):
    mapping = _DefaultDict({}, default_factory)
    mapping.update(source)
    return mapping


@dataclass(frozen=True, eq=False)
class _Counter(_Mapping):
    __stands_for__ = collections.Counter

    def __getitem__(self, key):
        return self._held.get(key, 0)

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

    def total(self):
        return sum(self.values())

    def most_common(self, n=None):
        pairs = sorted(self.items(), key=lambda pair: pair[1], reverse=True)
        return pairs if n is None else pairs[: max(n, 0)]

    def copy(self):
        return _counter(self)


@replaces(collections.Counter)
def _counter(source=(), /):
    counts = _Counter({})
    counts.update(source)
    return counts


@dataclass(frozen=True, eq=False)
class _Deque(_Holder):
    __stands_for__ = collections.deque
    maxlen: Any

    def __iter__(self):
        size = len(self)
        for item in self._held:
            yield item
            if len(self) != size:
                raise RuntimeError("deque mutated during iteration")

    def __getitem__(self, index):
        return self._held[index]

    def __setitem__(self, index, item):
        self._held[index] = item

    def append(self, item):
        self._held.append(item)
        if self.maxlen is not None and len(self) > self.maxlen:
            self.popleft()

    def appendleft(self, item):
        self._held.insert(0, item)
        if self.maxlen is not None and len(self) > self.maxlen:
            self.pop()

    def extend(self, items):
        for item in items:
            self.append(item)

    def popleft(self):
        return self._held.pop(0)

    def copy(self):
        return _deque(self._held, self.maxlen)


@replaces(collections.deque)
def _deque(iterable=(), maxlen=None):
    queue = _Deque([], maxlen)
    queue.extend(iterable)
    return queue


@dataclass(frozen=True, eq=False)
class _Set(_Holder):
    __stands_for__ = set

    def __iter__(self):
        refuse("the order of a set is CPython's own; iterate over sorted(...) of it")
        return iter(self._held)

    def pop(self, *arguments):
        refuse("the order of a set is CPython's own; remove min(...) of it")

    def add(self, item):
        self._held[item] = True

    def remove(self, item):
        del self._held[item]

    def discard(self, item):
        self._held.pop(item, True)

    def update(self, items):
        for item in unordered(items):
            self.add(item)

    def copy(self):
        return _set(self)

    def union(self, other):
        result = _set(self)
        result.update(other)
        return result

    def intersection(self, other):
        return _set(item for item in unordered(other) if item in self)

    def difference(self, other):
        removed = _set(other)
        return _set(item for item in self._held if item not in removed)

    def issubset(self, other):
        return not self.difference(other)

    def __eq__(self, other):
        return isinstance(other, SET_LIKE) and len(self) == len(other) and self.issubset(other)

    def __lt__(self, other):
        return len(self) < len(other) and self.issubset(other)

    def __ior__(self, other):
        self.update(other)
        return self

    def __isub__(self, other):
        for item in list(unordered(other)):
            self.discard(item)
        return self

    def __iand__(self, other):
        return self.__isub__(self - other)

    __or__, __and__, __sub__, __le__ = union, intersection, difference, issubset


@dataclass(frozen=True, eq=False)
class _OuterSet(_Holder):
    """A global set, which holds its items in CPython's order."""

    __stands_for__ = set

    def clear(self):
        refuse("a set from outside cannot be changed; copy it with set(...)")

    def pop(self, *arguments):
        self.clear()


class _OuterFrozenSet(_OuterSet):
    __stands_for__ = frozenset


OUTER_SETS = {set: _OuterSet, frozenset: _OuterFrozenSet}


@replaces(set)
def _set(iterable=(), /):
    items = _Set({})
    items.update(iterable)
    return items
