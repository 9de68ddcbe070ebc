"""`collections.deque`, as a ring buffer."""

import collections
import operator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ....frontend.registry import Trait, declare_trait, replaces
from .containers import generated
from .hash_tables import matches

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)

_Item = TypeVar("_Item")


@dataclass
class Span:
    """Where the items lie in the ring. They wrap round its end."""

    start: int
    size: int


@dataclass(frozen=True, eq=False)
class Deque(Generic[_Item]):
    __stands_for__ = collections.deque
    _ring: Any
    """A list. Its unused places hold stale items."""
    _span: Span
    maxlen: Any

    def _place(self, index):
        place = self._span.start + index
        return place if place < len(self._ring) else place - len(self._ring)

    def _checked(self, index):
        index = operator.index(index)
        if not -len(self) <= index < len(self):
            raise IndexError("deque index out of range")
        return index + len(self) if index < 0 else index

    def _items(self):
        return generated(len(self), lambda i: self._ring[self._place(i)])

    def _watched(self, items):
        start, size = self._span.start, len(self)
        for item in items:
            yield item
            if self._span.start != start or len(self) != size:
                raise RuntimeError("deque mutated during iteration")

    def _make_room(self, item):
        """Grow a full ring by repeating it, which keeps the items' places and unwraps them."""
        if not self._ring:
            self._ring.append(item)
        elif len(self) == len(self._ring):
            self._ring.extend(self._ring)

    def __len__(self):
        return self._span.size

    def __iter__(self):
        return self._watched(self._items())

    def __reversed__(self):
        return reversed(_View(self))

    def __eq__(self, other):
        is_alike = isinstance(other, collections.deque) and len(self) == len(other)
        return is_alike and all(map(matches, self._items(), other._items()))

    def __getitem__(self, index):
        return self._ring[self._place(self._checked(index))]

    def __setitem__(self, index, item):
        self._ring[self._place(self._checked(index))] = item

    def __delitem__(self, index):
        index = self._checked(index)
        if 2 * index < len(self):
            for i in range(index, 0, -1):
                self._ring[self._place(i)] = self._ring[self._place(i - 1)]
            self._span.start = self._place(1)
        else:
            for i in range(index + 1, len(self)):
                self._ring[self._place(i - 1)] = self._ring[self._place(i)]
        self._span.size -= 1

    def append(self, item):
        self._make_room(item)
        self._ring[self._place(len(self))] = item
        if len(self) == self.maxlen:
            self._span.start = self._place(1)
        else:
            self._span.size += 1

    def appendleft(self, item):
        self._make_room(item)
        self._span.start = self._place(len(self._ring) - 1)
        self._ring[self._span.start] = item
        if len(self) != self.maxlen:
            self._span.size += 1

    def pop(self):
        if not self:
            raise IndexError("pop from an empty deque")
        self._span.size -= 1
        return self._ring[self._place(len(self))]

    def popleft(self):
        if not self:
            raise IndexError("pop from an empty deque")
        item = self._ring[self._span.start]
        self._span.start, self._span.size = self._place(1), len(self) - 1
        return item

    def extend(self, items):
        for item in tuple(items):  # They may be its own.
            self.append(item)

    def extendleft(self, items):
        for item in tuple(items):
            self.appendleft(item)

    def rotate(self, n=1):
        ring, span = self._ring, self._span
        right = n % max(len(self), 1)
        if 2 * right <= len(self):
            for _ in range(right):
                item = ring[self._place(len(self) - 1)]
                span.start = self._place(len(ring) - 1)
                ring[span.start] = item
        else:
            for _ in range(len(self) - right):
                ring[self._place(len(self))] = ring[span.start]
                span.start = self._place(1)

    def remove(self, wanted):
        found = next((i for i, item in enumerate(self._items()) if matches(item, wanted)), -1)
        if found < 0:
            raise ValueError("the item is not in the deque")
        del self[found]

    def clear(self):
        self._ring.clear()
        self._span.start = self._span.size = 0

    def copy(self):
        return packed(self)

    __copy__ = copy


@dataclass(frozen=True)
class _View:
    """A deque as a plain sequence, which `reversed` reads by index."""

    queue: Any

    def __len__(self):
        return len(self.queue)

    def __getitem__(self, index):
        return self.queue[index]


def packed(queue):
    """A copy whose ring holds exactly its items, in order."""
    return Deque(list(queue._items()), Span(0, len(queue)), queue.maxlen)


@replaces(collections.deque)
def _deque(iterable=(), maxlen=None):
    if maxlen is not None and maxlen < 0:
        raise ValueError("maxlen must be non-negative")
    items = list(iterable)
    size = len(items) if maxlen is None else min(len(items), maxlen)
    return Deque(items, Span(len(items) - size if size else 0, size), maxlen)
