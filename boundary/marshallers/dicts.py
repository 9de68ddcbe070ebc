"""Marshallers of dicts and sets, which compiled code holds as `routines/hash_tables` describes."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ...diagnostics import uninterruptible
from ...frontend.dict_layout import MOST_UNINDEXED, Extra
from ...frontend.references import are_identical
from ...frontend.transforms import Transform
from ..converter.marshallers import Adapter, Notes
from .callables import ApplyTransform

_NO_WORDS = np.zeros(0, np.int64)


class WordList:
    """The slots or the links of one dict: the first `count` of `words`."""

    __slots__ = ("count", "words")

    def __init__(self, words: np.ndarray = _NO_WORDS) -> None:
        self.count, self.words = len(words), words


@dataclass(eq=False, repr=False, kw_only=True)
class Columns(Adapter):
    """A `cls`, as its keys, its values, its `extras` and its attributes `names`."""

    apply_transform: ApplyTransform
    extras: tuple[Extra, ...] = ()
    needs_slots: bool = False
    """Whether it is searched, by keys whose hashes are the same in every program."""
    is_filled_last: bool = False
    """Whether a new one may lie on a cycle, so that its items are finished only after it is."""

    def coerce(self, value: Any, notes: Notes) -> object:
        if not self.admits(value):
            raise self.mismatch(value)
        note = notes.get(id(value)) or self._entries(value, notes)
        assert isinstance(note, _Entries)
        note.is_written |= self.writes
        if not self.names:
            return note.columns
        return *note.columns, *(getattr(value, name) for name in self.names)

    def restore(self, value: Any, notes: Notes) -> object:
        if (note := notes.get(id(value[1]))) is None:
            count = 2 + len(self.extras)
            note = _Entries(None, value[:count], Extra.LINKS in self.extras)
            if self.cls is frozenset:
                note.original = frozenset(note.in_order()[0])
            else:
                note.original, note.is_empty = self.cls(*value[count:]), True
                if not self.is_filled_last:
                    note.finish(write_back=False)
            notes[id(value[1])] = note
        assert isinstance(note, _Entries)
        return note.original

    def _entries(self, value: Any, notes: Notes) -> "_Entries":
        keys = [*value]
        values = [*value.values()] if isinstance(value, dict) else [True] * len(keys)
        extras = [WordList() for _ in self.extras] if self.extras else []
        if len(keys) > MOST_UNINDEXED and self.needs_slots:
            if Extra.SLOTS not in self.extras:  # This code is for small dicts.
                raise self.mismatch(value)
            extras[0] = WordList(_indexer(self.apply_transform)(keys))
        note = _Entries(value, (keys, values, *extras), Extra.LINKS in self.extras)
        notes[id(value)] = notes[id(values)] = note
        return note


@cache
@uninterruptible
def _indexer(apply_transform: ApplyTransform) -> Callable[[list[Any]], np.ndarray]:
    """The compiled function that builds a dict's hash index, before a call that only reads it."""
    from ...library.python.routines.hash_tables import new_slots

    return apply_transform(Transform("jit"), new_slots)


class _Entries:
    """The columns that stand for `original`. The list of values gives it its identity."""

    def __init__(self, original: Any, columns: tuple[Any, ...], has_links: bool) -> None:
        self.original, self.columns, self.has_links = original, columns, has_links
        self.is_written = self.is_empty = False

    def in_order(self) -> tuple[list[Any], list[Any]]:
        keys, values = self.columns[:2]
        if not (self.has_links and self.columns[-1].count):
            return keys, values
        following: list[int] = (self.columns[-1].words[2 : 2 * len(keys) + 3 : 2] - 1).tolist()
        at = -1
        order = [at := following[at + 1] for _ in keys]
        return [*map(keys.__getitem__, order)], [*map(values.__getitem__, order)]

    def finish(self, write_back: bool) -> None:
        if self.is_empty:
            self.is_empty = False
            _fill(self.original, *self.in_order())
        if write_back and self.is_written and isinstance(mapping := self.original, dict):
            self.is_written = False  # It is among the notes twice.
            keys, values = self.in_order()
            if not (are_identical(keys, mapping) and are_identical(values, mapping.values())):
                mapping.clear()
                _fill(mapping, keys, values)


def _fill(mapping: dict[Any, Any] | set[Any], keys: list[Any], values: list[Any]) -> None:
    """Add the items, bypassing `Counter.update`, which would count the pairs."""
    if isinstance(mapping, set):
        mapping.update(keys)
        return
    update: Any = OrderedDict.update if type(mapping) is OrderedDict else dict.update
    update(mapping, zip(keys, values, strict=True))
