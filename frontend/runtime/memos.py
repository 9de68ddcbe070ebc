"""`functools.cache`. A memo is a hash table in four lists: heads, links, keys and values."""

import functools

from ..library.registry import replaces, shared
from .containers import has_floats
from .strings import codes

_MASK = 2**31 - 1


def _hash(key):
    if isinstance(key, int):
        return key & _MASK
    mixed = 0
    if isinstance(key, tuple | str):
        for part in key if isinstance(key, tuple) else map(int, codes(key)):
            mixed = (1_000_003 * mixed + _hash(part)) & _MASK
    return mixed


@shared
def _link(heads, links, key):
    bucket = _hash(key) % len(heads)
    links.append(heads[bucket])
    heads[bucket] = len(links) - 1


def remembered(memo, function, arguments):
    if has_floats(arguments):  # Floats that are equal may have different derivatives.
        return function(*arguments)
    heads, links, keys, values = memo
    at = heads[_hash(arguments) % len(heads)]
    while at >= 0:
        if keys[at] == arguments:
            return values[at]
        at = links[at]
    values.append(function(*arguments))
    keys.append(arguments)
    if len(keys) > len(heads):
        heads[:] = [-1] * (4 * len(keys) + 1)
        links.clear()
    for at in range(len(links), len(keys)):
        _link(heads, links, keys[at])
    return values[-1]


@replaces(functools.cache)
def _cache(function):
    memo = [-1], [], [], []

    def cached(*arguments, **keywords):
        return (
            function(*arguments, **keywords) if keywords else remembered(memo, function, arguments)
        )

    return cached


@replaces(functools.lru_cache)
def _lru_cache(maxsize=128, typed=False):
    return _cache(maxsize) if callable(maxsize) else _cache
