"""Sets, as classes that hold a dict whose values are all True."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ....frontend.markers import Unsupported
from ....frontend.registry import Trait, declare_trait, replaces
from .callbacks import in_python
from .compile_time import are_sets_in_python, is_opaque, refuse, require_order
from .containers import unordered
from .dicts import SET_LIKE, find, remove_at, with_distinct

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)

_Item = TypeVar("_Item")


@dataclass(frozen=True, eq=False)
class Holder(Generic[_Item]):
    """What the stand-ins for sets and for subclasses of `dict` have in common."""

    _held: Any

    def __len__(self):
        return len(self._held)

    def __iter__(self):
        return iter(self._held)

    def __contains__(self, item):
        return item in self._held

    def __copy__(self):
        return self.copy()


def _is_set(value):
    return isinstance(value, set | frozenset) and not is_opaque(value)


def _as_set(iterable):
    return iterable if _is_set(iterable) else _Set(_contents(iterable))


class OuterSet(Holder):
    """A set from outside, which has its items in CPython's order."""

    __stands_for__ = set

    def _like(self, contents):
        return _FrozenSet(contents) if isinstance(self, frozenset) else _Set(contents)

    def _of_distinct(self, items):
        return self._like(with_distinct(items))

    def copy(self):
        return self._like(_contents(self))

    def union(self, *others):
        result = self.copy()
        for other in others:
            _add_all(result, other)
        return result

    def intersection(self, other):
        """As in CPython, the smaller set is walked, and so supplies the items."""
        if not _is_set(other):
            return self._like(_contents(item for item in other if item in self))
        return self._of_distinct(_common_items(self, other))

    def difference(self, other):
        removed = _as_set(other)
        return self._of_distinct(item for item in self._held if item not in removed)

    def symmetric_difference(self, other):
        rest = _as_set(other)
        sides = (self, rest), (rest, self)
        return self._of_distinct(x for one, two in sides for x in one._held if x not in two)

    def issubset(self, other):
        whole = other if isinstance(other, SET_LIKE) else _Set(_contents(other))
        return len(self) <= len(whole) and all(item in whole for item in self._held)

    def issuperset(self, other):
        if _is_set(other) and len(other) > len(self):
            return False
        return all(item in self for item in unordered(other))

    def isdisjoint(self, other):
        if _is_set(other) and len(other) > len(self):
            return not any(item in other for item in self._held)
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
        return self & other if isinstance(self, frozenset) else self.clear()

    def __ixor__(self, other):
        return self ^ other if isinstance(self, frozenset) else self.clear()

    def clear(self, *arguments):
        refuse("a frozenset, or a set from outside, cannot be changed; copy it with set(...)")

    __or__, __and__, __sub__, __xor__ = union, intersection, difference, symmetric_difference
    __le__, __ge__ = issubset, issuperset
    add = discard = remove = pop = update = clear


class OuterFrozenSet(OuterSet):
    __stands_for__ = frozenset


class _FrozenSet(OuterFrozenSet):
    """A set that compiled code made. Its dict has another order than CPython's table."""

    def __iter__(self):
        require_order(self._held)
        return iter(self._held)


class _Set(_FrozenSet):
    __stands_for__ = set

    def pop(self):
        if len(self._held) > 1:
            raise Unsupported("the order of a set is CPython's own; remove min(...) of it")
        return self._held.popitem()[0]

    def clear(self):
        self._held.clear()

    def add(self, item):
        self._held[item] = True

    def remove(self, item):
        if not _discarded(self, item):
            raise KeyError(item)

    def discard(self, item):
        _discarded(self, item)

    def update(self, items):
        _add_all(self, items)

    def difference_update(self, other):
        for item in list(unordered(other)):  # They may be its own.
            self.discard(item)

    def intersection_update(self, other):
        common = self & other
        self.clear()
        self.update(common)

    def symmetric_difference_update(self, other):
        for item in list(_as_set(other)._held):
            if not _discarded(self, item):
                self.add(item)

    def __ior__(self, other):
        self.update(other)
        return self

    def __isub__(self, other):
        self.difference_update(other)
        return self

    def __iand__(self, other):
        self.intersection_update(other)
        return self

    def __ixor__(self, other):
        self.symmetric_difference_update(other)
        return self


def _common_items(first, second):
    if len(second) > len(first):
        yield from (item for item in first._held if item in second)
    else:
        yield from (item for item in second._held if item in first)


def _discarded(target, item):
    position = find(target._held, item)
    if position >= 0:
        remove_at(target._held, position)
    return position >= 0


def _add_all(target, items):
    for item in unordered(items):
        target._held[item] = True


def _contents(iterable):
    return dict(iterable._held) if _is_set(iterable) else dict.fromkeys(iterable, True)


@replaces(set)
def _set(iterable=(), /):
    return in_python(set, iterable) if are_sets_in_python(iterable) else _Set(_contents(iterable))


@replaces(frozenset)
def _frozenset(iterable=(), /):
    if are_sets_in_python(iterable):
        return in_python(frozenset, iterable)
    return _FrozenSet(_contents(iterable))
