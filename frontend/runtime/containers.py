"""The methods of lists, tuples and dicts. A dict is searched in order of insertion."""

import operator
from dataclasses import dataclass

from ..library.registry import replaces, replaces_method, shared


def truncate(items, length):
    """Drop all but the first `length` items of a list."""


def generated(count, item):
    """An iterator of `item(0)`, `item(1)` and so on, `count` in all."""


def known(value):
    """`value`, which must be known at compile time."""


def is_known(value):
    """Whether `value` is known at compile time."""


def has_floats(value):
    """Whether `value` has anything to differentiate."""


def are_fixed_tuples(items):
    """Whether each item is a tuple whose length is known at compile time."""


def keys_and_values(mapping):
    """The two sequences that a dict is held as."""


def refuse(message):
    """A `CompileError`, wherever this call is compiled."""


def read_ahead(iterable):
    """Yields once, the tuple of all the items. It is refused if anyone could tell how early."""


def unordered(iterable):
    """The items, for a use that their order does not affect. Only so can a set be read."""
    return iterable._held if isinstance(iterable, set | frozenset) else iterable


def contains(items, wanted):
    for item in items:  # noqa: SIM110
        if item == wanted:
            return True
    return False


def sequences_equal(xs, ys):
    return len(xs) == len(ys) and all(x == y for x, y in zip(xs, ys, strict=False))


def compare_sequences(compare, xs, ys):
    for x, y in zip(xs, ys, strict=False):
        if x != y:
            return bool(compare(x, y))
    return compare(len(xs), len(ys))


def concatenated(xs, ys):
    count = len(xs)
    return generated(count + len(ys), lambda i: xs[i] if i < count else ys[i - count])


def repeated(xs, times):
    count = len(xs)
    return generated(count * max(operator.index(times), 0), lambda i: xs[i % count])


@replaces_method(list, "index")
@replaces_method(tuple, "index")
def _index(items, wanted, start=0):
    for position, item in enumerate(items):
        if position >= (start if start >= 0 else start + len(items)) and item == wanted:
            return position
    raise ValueError("the item is not in the sequence")


@replaces_method(list, "count")
@replaces_method(tuple, "count")
def _count(items, wanted):
    return sum(1 for item in items if item == wanted)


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


# Dicts


def _position_among(keys, wanted):
    for position, key in enumerate(keys):
        if key == wanted:
            return position
    return -1


@shared
def _search(keys, wanted):
    return _position_among(keys, wanted)


def find(mapping, wanted):
    """A key's position, or -1. Fixed keys are searched in line, as that may fold to a constant."""
    keys = keys_and_values(mapping)[0]
    return _position_among(keys, wanted) if isinstance(keys, tuple) else _search(keys, wanted)


def look_up(mapping, key):
    position = find(mapping, key)
    if position < 0:
        raise KeyError(key)
    return keys_and_values(mapping)[1][position]


def store(mapping, key, value):
    (keys, values), position = keys_and_values(mapping), find(mapping, key)
    if position < 0:
        keys.append(key)
        values.append(value)
    else:
        values[position] = value


@replaces_method(dict, "update")
def update(mapping, source):
    for key, value in source.items() if isinstance(source, dict) else source:
        mapping[key] = value


def merged(first, second):
    return {**first, **second}


def dicts_equal(first, second):
    return len(first) == len(second) and all(
        k in second and second[k] == v for k, v in first.items()
    )


SET_LIKE = set | frozenset | type({}.keys()) | type({}.items())


@dataclass(frozen=True, eq=False)
class _View:
    mapping: dict

    def __len__(self):
        return len(self.mapping)


class _SetView(_View):
    def __eq__(self, other):
        is_alike = isinstance(other, SET_LIKE) and len(self) == len(other)
        return is_alike and self <= other

    def __le__(self, other):
        return all(item in other for item in self)

    def __ge__(self, other):
        return all(item in self for item in unordered(other))

    def __or__(self, other):
        return set(self).union(other)

    def __and__(self, other):
        return set(self).intersection(other)

    def __sub__(self, other):
        return set(self).difference(other)


class _Keys(_SetView):
    __stands_for__ = type({}.keys())

    def __iter__(self):
        return iter(self.mapping)


class _Items(_SetView):
    __stands_for__ = type({}.items())

    def __iter__(self):
        return _pairs(self.mapping)


class _Values(_View):
    __stands_for__ = type({}.values())

    def __iter__(self):
        return (value for _, value in _pairs(self.mapping))


def _pairs(mapping):
    return zip(mapping, keys_and_values(mapping)[1], strict=False)


replaces_method(dict, "keys")(lambda mapping: _Keys(mapping))
replaces_method(dict, "items")(lambda mapping: _Items(mapping))
replaces_method(dict, "values")(lambda mapping: _Values(mapping))


@replaces(dict.fromkeys)
def _fromkeys(keys, value=None, /):
    return {key: value for key in keys}  # noqa: C420


@replaces_method(dict, "copy")
def _copy_dict(mapping):
    return dict(mapping)


@replaces_method(dict, "setdefault")
def _setdefault(mapping, key, default=None):
    if key not in mapping:
        mapping[key] = default
    return mapping[key]


@replaces_method(dict, "pop")
def _pop_key(mapping, key, *default):
    (keys, values), position = keys_and_values(mapping), find(mapping, key)
    if position < 0:
        if default:
            return default[0]
        raise KeyError(key)
    keys.pop(position)
    return values.pop(position)


@replaces_method(dict, "popitem")
def _pop_last_key(mapping):
    keys, values = keys_and_values(mapping)
    if not keys:
        raise KeyError("popitem(): dictionary is empty")
    return keys.pop(), values.pop()


@replaces_method(dict, "clear")
def _clear_dict(mapping):
    for half in keys_and_values(mapping):
        half.clear()
