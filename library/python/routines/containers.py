"""The methods and operators of lists and tuples."""

import operator

import numpy as np

from ....frontend.registry import Hook, Trait, declare_trait, provides, replaces_method
from .compile_time import is_known, is_opaque
from .hash_tables import matches

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)


def truncate(items, length):
    """Drop all but the first `length` items of a list."""


def generated(count, item):
    """An iterator of `item(0)`, `item(1)` and so on, `count` in all."""


def are_unordered(x, y):
    """Whether a NaN decides how they compare."""


def read_ahead(iterable):
    """Yields one tuple of all the items. It is refused if reading them eagerly would show."""


@provides(Hook.UNORDERED)
def unordered(iterable):
    """The items, for a use that their order does not affect. A set can be read only so."""
    is_held = isinstance(iterable, set | frozenset) and not is_opaque(iterable)
    return iterable._held if is_held else iterable


def _is_in_range(span, number):
    start, stop, step = span.start, span.stop, span.step
    is_within = start <= number < stop if step > 0 else stop < number <= start
    return is_within and number % step == start % step


def contains(items, wanted):
    if isinstance(items, range) and isinstance(wanted, int | np.integer):
        return _is_in_range(items, int(wanted))
    for item in items:  # noqa: SIM110
        if matches(item, wanted):
            return True
    return False


def sequences_equal(xs, ys):
    return len(xs) == len(ys) and all(matches(x, y) for x, y in zip(xs, ys, strict=False))


def compare_sequences(compare, xs, ys):
    for x, y in zip(xs, ys, strict=False):
        if not matches(x, y):
            return compare(x, y)
    return compare(len(xs), len(ys))


def differ_by_nan(xs, ys):
    for x, y in zip(xs, ys, strict=False):
        if x != y:
            return are_unordered(x, y)
    return False


def concatenated(xs, ys):
    count = len(xs)
    return generated(count + len(ys), lambda i: xs[i] if i < count else ys[i - count])


def repeated(xs, times):
    count = len(xs)
    return generated(count * max(operator.index(times), 0), lambda i: xs[i % count])


@replaces_method(list, "index")
@replaces_method(tuple, "index")
def _index(items, wanted, start=0):
    first = start if start >= 0 else max(start + len(items), 0)
    if isinstance(items, list) or not is_known(len(items)):
        for position in range(first, len(items)):
            if matches(items[position], wanted):
                return position
    else:  # The items may differ in type.
        for position, item in enumerate(items):
            if position >= first and matches(item, wanted):
                return position
    raise ValueError("the item is not in the sequence")


@replaces_method(list, "count")
@replaces_method(tuple, "count")
def _count(items, wanted):
    return sum(1 for item in items if matches(item, wanted))


@replaces_method(list, "extend")
def extend(items, more):
    if isinstance(more, list):  # It may be `items` itself.
        for i in range(len(more)):
            items.append(more[i])
    else:
        for item in more:
            items.append(item)


@replaces_method(list, "pop")
def _pop(items, index=-1):
    if not items:
        raise IndexError("pop from empty list")
    item, last = items[index], len(items) - 1
    if index != -1:
        for i in range(index % len(items), last):
            items[i] = items[i + 1]
    truncate(items, last)
    return item


@replaces_method(list, "insert")
def _insert(items, index, item):
    count = len(items)
    place = min(max(index + count if index < 0 else index, 0), count)
    items.append(item)
    for i in range(count, place, -1):
        items[i] = items[i - 1]
    items[place] = item


@replaces_method(list, "remove")
def _remove(items, wanted):
    items.pop(items.index(wanted))


@replaces_method(list, "clear")
def _clear(items):
    truncate(items, 0)


@replaces_method(list, "copy")
def _copy(items):
    return list(items)


@replaces_method(list, "reverse")
def _reverse(items):
    for i in range(len(items) // 2):
        items[i], items[-1 - i] = items[-1 - i], items[i]


@replaces_method(list, "sort")
def _sort(items, *, key=None, reverse=False):
    for i, item in enumerate(sorted(items, key=key, reverse=reverse)):
        items[i] = item


def assign_slice(items, span, source):
    (start, step, count), values = span, tuple(source)
    if len(values) == count:
        for i, value in enumerate(values):
            items[start + i * step] = value
    elif step == 1:
        tail = tuple(items[start + count :])
        truncate(items, start)
        items.extend(values)
        items.extend(tail)
    else:
        raise ValueError(f"cannot assign {len(values)} items to an extended slice of {count}")


def delete_slice(items, span):
    start, step, count = span
    first, gap = min(start, start + (count - 1) * step), abs(step)
    for i in range(first, len(items) - count if count else first):
        passed = count if gap == 1 else min((i - first) // (gap - 1) + 1, count)
        items[i] = items[i + passed]
    truncate(items, len(items) - count)


def member_with_value(cls, value):
    for member in cls:
        if member.value == value:
            return member
    raise ValueError(f"{value} is not the value of any member")
