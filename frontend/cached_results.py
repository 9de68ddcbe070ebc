"""Reads the results that a function under `functools.cache` or `lru_cache` already holds."""

import gc
from itertools import chain
from numbers import Number
from types import FunctionType, ModuleType
from typing import Any

from .classes import is_library
from .references import Reference, are_identical
from .source import codes_in

_INTEGERS = range(-(2**63), 2**63)
_UNMATCHED = object()


_Arguments = tuple[object, ...]


class CachedResults:
    """The cached results for arguments of some classes, as attributes for a `Reference`.

    `keywords` are the names of the last arguments.
    """

    def __init__(self, wrapper: Any, classes: tuple[type, ...], keywords: tuple[str, ...]) -> None:
        self.wrapper, self.classes, self.keywords = wrapper, classes, keywords
        self._latest: tuple[list[object], dict[_Arguments, object]] = [], {}

    @property
    def cached_results(self) -> dict[_Arguments, object]:
        """The results by arguments. An int past 64 bits is left out, as it would overflow."""
        contents, (before, results) = _contents(self.wrapper), self._latest
        if not are_identical(contents, before):
            typed = self.wrapper.cache_parameters()["typed"]
            keys = (self._arguments(key, typed) for key in contents[::2])
            calls = zip(keys, contents[1::2], strict=True)
            results = {key: result for key, result in calls if key is not None and _fits(result)}
            self._latest = contents, results
        return results

    @property
    def cached_pairs(self) -> list[tuple[_Arguments, object]]:
        return list(self.cached_results.items())

    def _arguments(self, key: Any, typed: bool) -> _Arguments | None:
        """Undoes `functools._make_key`. None for a key that no such call has."""
        is_bare = not (typed or self.keywords) and self.classes in ((int,), (str,))
        if is_bare == (type(key) is tuple):
            return None
        items, count = (key,) if is_bare else key, len(self.classes) - len(self.keywords)
        if typed:
            if items[len(items) - len(self.classes) :] != self.classes:
                return None
            items = items[: len(items) - len(self.classes)]
        named = items[count + 1 :]
        is_marked = len(items) > count and type(items[count]) is object
        if is_marked != bool(self.keywords) or named[::2] != self.keywords:
            return None
        given = (*items[:count], *named[1::2]) if is_marked else items
        if len(given) != len(self.classes):
            return None
        arguments = tuple(map(_as_instance, given, self.classes))
        return None if any(each is _UNMATCHED for each in arguments) else arguments


def _as_instance(item: Any, cls: type) -> object:
    """`item` as a `cls`, if it is one or is a number equal to one, which has the same key."""
    if type(item) is cls:
        return item if _fits(item) else _UNMATCHED
    if isinstance(item, Number) and issubclass(cls, Number):
        try:
            return number if (number := cls(item)) == item and _fits(number) else _UNMATCHED  # pyright: ignore[reportCallIssue]
        except (ArithmeticError, TypeError, ValueError):
            pass
    return _UNMATCHED


def _fits(value: object) -> bool:
    return type(value) is not int or value in _INTEGERS


def _contents(wrapper: Any) -> list[object]:
    """Each key, then its result. `functools` shows them only to the garbage collector."""
    referents = gc.get_referents(wrapper)
    *_, table = (each for each in referents if type(each) is dict and each is not vars(wrapper))
    if wrapper.cache_parameters()["maxsize"] is None:
        return [*chain.from_iterable(table.items())]
    # A bounded cache lists each key with its result. Its table holds only links.
    keys, rest = {*map(id, list(table))}, iter(referents)
    return [each for key in rest if id(key) in keys for each in (key, next(rest))]


def is_self_contained(wrapper: Any) -> bool:
    """Whether its function names nothing outside but itself and the libraries."""
    function = wrapper.__wrapped__
    if not isinstance(function, FunctionType):
        return is_library(function)
    names = {name for code in codes_in(function.__code__) for name in code.co_names}
    outer = [function.__globals__[name] for name in names & function.__globals__.keys()]
    outer += [Reference(cell, "").read() for cell in function.__closure__ or ()]
    return all(each is wrapper or _is_of_library(each) for each in outer)


def _is_of_library(value: object) -> bool:
    if isinstance(value, ModuleType):
        return is_library(type("", (), {"__module__": value.__name__}))
    return callable(value) and hasattr(value, "__name__") and is_library(value)
