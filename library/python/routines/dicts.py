"""The methods and views of dicts. `hash_tables` says how a dict is held."""

from dataclasses import dataclass

from ....frontend.registry import Trait, declare_trait, replaces, replaces_method
from . import hash_tables as tables
from .containers import truncate, unordered
from .hash_tables import links_of, matches, slots_of

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)


def keys_and_values(mapping):
    """The two sequences that a dict is held as. Only `pairs` gives them in the dict's order."""


def pairs(mapping, is_ordered=True):
    """An iterator of the keys with their values."""


def note_reordering(mapping):
    """Count a change of the links alone as a write to the dict."""


def is_record(mapping):
    """Whether a dict has constant keys. Then it has no positions, and the next three apply."""


def take(mapping, key, *default):
    """`pop`."""


def take_last(mapping):
    """`popitem`."""


def take_all(mapping):
    """`clear`."""


def fix_keys(source):
    """If it is a dict, make its keys constants where that can be done."""


def lack(key):
    raise KeyError(key)


def find(mapping, wanted):
    """A key's position, negative if it is missing."""
    return tables.search(keys_and_values(mapping)[0], slots_of(mapping), wanted)


def position_of(mapping, key):
    position = find(mapping, key)
    if position < 0:
        raise KeyError(key)
    return position


def look_up(mapping, key):
    return keys_and_values(mapping)[1][position_of(mapping, key)]


def get(mapping, key, default):
    position = find(mapping, key)
    return default if position < 0 else keys_and_values(mapping)[1][position]


def has_item(mapping, key, value):
    if is_record(mapping):
        return key in mapping and matches(mapping[key], value)
    position = find(mapping, key)
    return position >= 0 and matches(keys_and_values(mapping)[1][position], value)


def store(mapping, key, value):
    (keys, values), position = keys_and_values(mapping), find(mapping, key)
    if position >= 0:
        values[position] = value
        return
    keys.append(key)
    values.append(value)
    if (slots := slots_of(mapping)) is not None:
        tables.index_last(keys, slots, position)
    if (links := links_of(mapping)) is not None:
        tables.link_last(links, len(keys))


def store_all(mapping, pairs):
    for key, value in pairs:
        store(mapping, key, value)


def remove_at(mapping, position):
    """Remove an entry and give its value. The last entry moves into its position."""
    keys, values = keys_and_values(mapping)
    if (slots := slots_of(mapping)) is not None:
        tables.unindex(slots, len(keys), position)
    if (links := links_of(mapping)) is not None:
        tables.unlink(links, len(keys), position)
    value, last = values[position], len(keys) - 1
    keys[position], values[position] = keys[last], values[last]
    truncate(keys, last)
    truncate(values, last)
    return value


def _linked(mapping):
    links = links_of(mapping, is_required=True)
    tables.link_all(links, len(keys_and_values(mapping)[0]))
    return links


def move_at(mapping, position, last):
    tables.move_to_end(_linked(mapping), position, last)
    note_reordering(mapping)


def pop_end(mapping, last):
    keys = keys_and_values(mapping)[0]
    if not keys:
        raise KeyError("popitem(): dictionary is empty")
    if not last:
        _linked(mapping)
    position = tables.end_position(links_of(mapping), len(keys), last)
    return keys[position], remove_at(mapping, position)


def with_distinct(keys):
    """`dict.fromkeys(keys, True)`, with no look-ups and no rehashing, as they are all different."""
    mapping = {}
    column, values = keys_and_values(mapping)
    for key in keys:
        column.append(key)
        values.append(True)
    if (slots := slots_of(mapping)) is not None:
        tables.index_anew(column, slots)
    return mapping


def copy_into(empty, source):
    for target, column in zip(keys_and_values(empty), keys_and_values(source), strict=False):
        target.extend(column)


def update(mapping, source):
    for key, value in source.items() if isinstance(source, dict) else source:
        mapping[key] = value


@replaces_method(dict, "update")
def _update(mapping, source=(), /, **named):
    update(mapping, source)
    update(mapping, named)


def merged(first, second):
    return {**first, **second}


def dicts_equal(first, second):
    items = pairs(first, False) if is_record(first) else first.items()
    return len(first) == len(second) and all(has_item(second, k, v) for k, v in items)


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
        return len(self) <= len(other) and all(item in other for item in self)

    def __ge__(self, other):
        return len(self) >= len(other) and all(item in self for item in unordered(other))

    def __or__(self, other):
        return set(self).union(other)

    def __and__(self, other):
        if isinstance(other, SET_LIKE) and len(other) > len(self):
            return {item for item in self if item in other}
        return {item for item in unordered(other) if item in self}

    def __sub__(self, other):
        return set(self).difference(other)


class _Keys(_SetView):
    __stands_for__ = type({}.keys())

    def __iter__(self):
        return iter(self.mapping)

    def __contains__(self, key):
        return key in self.mapping


class _Items(_SetView):
    __stands_for__ = type({}.items())

    def __iter__(self):
        return pairs(self.mapping)

    def __contains__(self, pair):
        if not isinstance(pair, tuple) or len(pair) != 2:
            return False
        return has_item(self.mapping, pair[0], pair[1])


class _Values(_View):
    __stands_for__ = type({}.values())

    def __iter__(self):
        return (value for _, value in pairs(self.mapping))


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
    if is_record(mapping):
        return take(mapping, key, *default)
    position = find(mapping, key)
    if position < 0:
        if default:
            return default[0]
        raise KeyError(key)
    _linked(mapping)
    return remove_at(mapping, position)


@replaces_method(dict, "popitem")
def _popitem(mapping):
    return take_last(mapping) if is_record(mapping) else pop_end(mapping, True)


@replaces_method(dict, "clear")
def _clear_dict(mapping):
    if is_record(mapping):
        take_all(mapping)
        return
    for column in keys_and_values(mapping):
        column.clear()
    for words in (slots_of(mapping), links_of(mapping)):
        if words is not None:
            tables.reset(words, 0)
