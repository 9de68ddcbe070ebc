"""Sets and `collections`, as classes that hold a dict or a list."""

import collections
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ..library.registry import replaces
from .containers import SET_LIKE, keys_and_values, refuse, unordered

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

    def __copy__(self):
        return self.copy()

    def clear(self):
        self._held.clear()

    def pop(self, *arguments):
        return self._held.pop(*arguments)


class _Mapping(_Holder):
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
        return _defaultdict(self.default_factory, self._held)


@replaces(collections.defaultdict)
def _defaultdict(default_factory=None, source=(), /):
    mapping = _DefaultDict({}, default_factory)
    mapping.update(source)
    return mapping


class _OrderedDict(_Mapping):
    __stands_for__ = collections.OrderedDict

    def move_to_end(self, key):
        self[key] = self.pop(key)

    def popitem(self, last=True):
        if not self:
            raise KeyError("dictionary is empty")
        key = keys_and_values(self._held)[0][-1 if last else 0]
        return key, self.pop(key)

    def copy(self):
        return _ordered_dict(self)


@replaces(collections.OrderedDict)
def _ordered_dict(source=(), /):
    mapping = _OrderedDict({})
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
        for item in tuple(items):  # They may be its own.
            self.append(item)

    def extendleft(self, items):
        for item in tuple(items):
            self.appendleft(item)

    def rotate(self, n=1):
        cut = -n % max(len(self), 1)
        self._held[:] = self._held[cut:] + self._held[:cut]

    def remove(self, item):
        self._held.remove(item)

    def __reversed__(self):
        return reversed(self._held)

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
class _OuterSet(_Holder):
    """A set from outside, which holds a list of its items in CPython's order."""

    __stands_for__ = set

    def _like(self, items):
        return _frozenset(items) if isinstance(self, frozenset) else _set(items)

    def copy(self):
        return self._like(self)

    def union(self, *others):
        return self._like(item for each in (self, *others) for item in unordered(each))

    def intersection(self, other):
        return self._like(item for item in unordered(other) if item in self)

    def difference(self, other):
        removed = _set(other)
        return self._like(item for item in self._held if item not in removed)

    def symmetric_difference(self, other):
        return self.difference(other).union(_set(other).difference(self))

    def issubset(self, other):
        return not self.difference(other)

    def issuperset(self, other):
        return all(item in self for item in unordered(other))

    def isdisjoint(self, other):
        return not any(item in self for item in unordered(other))

    def __eq__(self, other):
        return isinstance(other, SET_LIKE) and len(self) == len(other) and self.issubset(other)

    def __lt__(self, other):
        return len(self) < len(other) and self.issubset(other)

    def __ior__(self, other):
        return self | other if isinstance(self, frozenset) else self.clear()

    def __isub__(self, other):
        return self - other if isinstance(self, frozenset) else self.clear()

    def __iand__(self, other):
        return self.__isub__(self - other)

    def __ixor__(self, other):
        common = self & other
        return self.__ior__(other).__isub__(common)

    def clear(self, *arguments):
        refuse("a frozenset, or a set from outside, cannot be changed; copy it with set(...)")

    __or__, __and__, __sub__, __xor__ = union, intersection, difference, symmetric_difference
    __le__, __ge__ = issubset, issuperset
    add = discard = remove = pop = update = clear


class _OuterFrozenSet(_OuterSet):
    __stands_for__ = frozenset


class _FrozenSet(_OuterFrozenSet):
    """One that compiled code made. It holds a dict, in an order that the program must not see."""

    def __iter__(self):
        refuse("the order of a set is CPython's own; iterate over sorted(...) of it")
        return iter(self._held)


class _Set(_FrozenSet):
    __stands_for__ = set

    def pop(self):
        refuse("the order of a set is CPython's own; remove min(...) of it")

    def clear(self):
        self._held.clear()

    def add(self, item):
        self._held[item] = True

    def remove(self, item):
        del self._held[item]

    def discard(self, item):
        self._held.pop(item, True)

    def update(self, items):
        for item in unordered(items):
            self.add(item)

    def difference_update(self, other):
        for item in list(unordered(other)):
            self.discard(item)

    def __ior__(self, other):
        self.update(other)
        return self

    def __isub__(self, other):
        self.difference_update(other)
        return self


@replaces(set)
def _set(iterable=(), /):
    return _Set(dict.fromkeys(unordered(iterable), True))


@replaces(frozenset)
def _frozenset(iterable=(), /):
    return _FrozenSet(dict.fromkeys(unordered(iterable), True))


STAND_INS = {
    each.__stands_for__: each
    for each in (_DefaultDict, _Counter, _OrderedDict, _Deque, _OuterSet, _OuterFrozenSet)
}
"""For the collections that come from outside. Fields after the first are named as in Python."""
