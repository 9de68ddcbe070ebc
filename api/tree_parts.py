"""Takes any value apart into its differentiable leaves, and puts it together again.

Annotations say which numbers are differentiable; where there are none, floats are. Nothing here
recurses. A part that occurs twice is taken twice, as a derivative has it twice.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..frontend.classes import ANYTHING, Classes, Hint, Hints, declared_fields, is_record_class
from ..frontend.markers import nodiff
from .converter.shapes import describe, unpacked

PLAIN = "plain"
"""Marks a row of a loaded module's, from which a derivative drops what is not differentiable."""

PLAIN_FIELDS: dict[Hashable, dict[str, Hints]] = {}
"""See `plain_hints.py`."""

_FLOATS = (float, complex, np.inexact)
_INTEGERS = (int, np.integer)
_LEAVE = object()
_EITHER_NUMBER = Hints((Hint(float),))
"""For an int among floats in a list, which the front end takes as a float."""


class _Part(NamedTuple):
    key: Any
    value: Any
    hints: Hints


class _Branch(NamedTuple):
    value: Any
    keys: list[Any]
    """Of the parts that may be differentiable."""
    drops: bool
    """Whether its derivative has only those parts."""


class Tree:
    """`leaves` has a row for each leaf of `x`: that leaf, then what the `others` have there.

    A leaf for which one of the others has `None` is left out.
    """

    def __init__(self, x: Any, *others: Any) -> None:
        self.leaves: list[tuple[Any, ...]] = []
        self._root = unpacked(x)
        self._nodes: list[_Branch | None] = []
        """In preorder. None is a leaf."""
        others = (*map(unpacked, others),)
        open_: set[int] = set()
        pending: list[tuple[Any, ...]] = []
        if _counts(self._root, ANYTHING, others):
            pending.append((self._root, ANYTHING, others))
        while pending:
            value, hints, others = pending.pop()
            if hints is _LEAVE:
                open_.remove(id(value))
            elif not _is_branch(value):
                self._nodes.append(None)
                self.leaves.append(
                    (float(value) if isinstance(value, _INTEGERS) else value, *others)
                )
            elif id(value) in open_:
                raise ValueError(f"{describe(value)} contains itself")
            else:
                open_.add(id(value))
                pending.append((value, _LEAVE, ()))
                pending += reversed(self._enter(value, hints, others))

    def _enter(self, value: Any, hints: Hints, others: tuple[Any, ...]) -> list[tuple[Any, ...]]:
        parts, drops = _parts(value, hints)
        columns = [_partners(value, parts, other) for other in others]
        keys, rows = [], []
        for at, (key, part, inner) in enumerate(parts):
            partners = (*(unpacked(column[at]) for column in columns),)
            if _counts(part, inner, partners):
                keys.append(key)
                rows.append((part, inner, partners))
        self._nodes.append(_Branch(value, keys, drops))
        return rows

    def rebuild(self, leaves: Iterable[Any], as_derivative: bool = False) -> Any:
        """The value with new leaves. A derivative has `None` for all else."""
        leaves, built = list(leaves), []
        for node in reversed(self._nodes):
            if node is None:
                built.append(leaves.pop())
            else:
                new = {key: built.pop() for key in node.keys}
                built.append(_assemble(node, new, as_derivative))
        if built:
            return built[0]
        return None if as_derivative else self._root


def _is_branch(value: object) -> bool:
    cls = type(value)
    return cls in (list, tuple, dict) or (is_record_class(cls) and not hasattr(cls, "__tanoak__"))


def _counts(value: Any, hints: Hints, partners: Sequence[Any]) -> bool:
    """Whether `value` is a differentiable leaf, or may hold one."""
    if nodiff in hints.marks or any(partner is None for partner in partners):
        return False
    if isinstance(value, _FLOATS):
        return True
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "fc"
    if isinstance(value, _INTEGERS):
        declared = [option.cls for option in hints.options]
        moved = None in declared and any(isinstance(partner, _FLOATS) for partner in partners)
        return not isinstance(value, bool) and (float in declared or moved)
    return _is_branch(value)


@lru_cache(maxsize=1024)
def _hints_of(cls: type) -> dict[str, Hints]:
    return Classes({}).hints(cls)


def _fields(value: Any) -> dict[str, Any]:
    cls = type(value)
    slots = (name for base in cls.__mro__ for name in getattr(base, "__slots__", ()))
    names = _declared(cls) or [name for name in slots if hasattr(value, name) and name[:2] != "__"]
    fields = {name: getattr(value, name) for name in names}
    for name, extra in getattr(value, "__dict__", {}).items():
        if name[:2] != "__" and not isinstance(getattr(cls, name, None), cached_property):
            fields[name] = extra
    return fields


_declared = lru_cache(maxsize=1024)(declared_fields)


def _parts(value: Any, hints: Hints) -> tuple[list[_Part], bool]:
    """A branch's parts, and whether its derivative drops some."""
    cls = type(value)
    if cls is dict and (known := _plain_fields(value)) is not None:
        return [_Part(name, unpacked(value[name]), each) for name, each in known.items()], True
    if cls not in (list, tuple, dict):
        known = _hints_of(cls)
        fields = _fields(value).items()
        return [_Part(n, unpacked(part), known.get(n, ANYTHING)) for n, part in fields], False
    items = list(value.items() if cls is dict else enumerate(value))
    each = _item_hints(value, hints)
    parts = [_Part(key, unpacked(item), h) for (key, item), h in zip(items, each, strict=False)]
    return parts, PLAIN in hints.marks


def _plain_fields(value: dict[Any, Any]) -> dict[str, Hints] | None:
    if not PLAIN_FIELDS or not value:
        return None
    name, row = next(iter(value.items()))
    is_data = len(value) == 1 and type(row) in (list, tuple)
    return (is_data and PLAIN_FIELDS.get((name, len(row)))) or PLAIN_FIELDS.get(frozenset(value))


def _item_hints(value: Any, hints: Hints) -> Iterator[Hints]:
    hint = next((option for option in hints.options if option.arguments), None)
    if hint and hint.cls is tuple and not hint.variadic and len(hint.arguments) == len(value):
        yield from hint.arguments
    each = ANYTHING if hint is None else hint.arguments[0 if hint.variadic else -1]
    if each == ANYTHING and type(value) is list and {*map(type, value)} == {int, float}:
        each = _EITHER_NUMBER
    while True:
        yield each


def _partners(value: Any, parts: list[_Part], other: Any) -> Any:
    """What `other` has in the place of each part. One of them may be a derivative that drops."""
    if type(value) is dict:
        if isinstance(other, dict) and (
            other.keys() <= value.keys() or value.keys() <= other.keys()
        ):
            missing = (part for part in parts if part.key not in other)
            if not any(_counts(part, h, ()) and not _is_branch(part) for _, part, h in missing):
                return [_narrowed(other, part) for part in parts]
    elif type(value) not in (list, tuple):
        if type(other) is type(value):
            return [getattr(other, part.key) for part in parts]
    elif isinstance(other, list | tuple | np.ndarray):
        if len(other) == len(parts):
            return other
        kept = [at for at, part in enumerate(parts) if _is_kept(part)]
        if len(other) == len(kept):
            found = dict(zip(kept, other, strict=True))
            return [found.get(at) for at in range(len(parts))]
    raise ValueError(f"the values differ in shape: {describe(value)} meets {describe(other)}")


def _narrowed(other: dict[Any, Any], part: _Part) -> Any:
    """A constructor's fields, less those that `part`, if it is their derivative, has dropped."""
    found = other.get(part.key)
    if PLAIN in part.hints.marks and type(found) is list and len(found) > len(part.value):
        hints = (_plain_fields(other) or {}).get(part.key, ANYTHING)
        return [each.value for each in _parts(found, hints)[0] if _is_kept(each)]
    return found


def _is_kept(part: _Part) -> bool:
    hints = ANYTHING if part.hints is _EITHER_NUMBER else part.hints
    return _counts(part.value, hints, ())


def _assemble(node: _Branch, new: dict[Any, Any], as_derivative: bool) -> Any:
    value: Any = node.value
    cls: Any = type(value)
    if as_derivative and node.drops:
        kept = {key: part for key, part in new.items() if part is not None}
        return kept if cls is dict else list(kept.values())
    if cls in (list, tuple):
        old = dict(enumerate(value))
    else:
        old = value if cls is dict else _fields(value)
    parts: dict[Any, Any] = (dict.fromkeys(old) if as_derivative else old) | new
    if cls in (list, tuple, dict):
        if as_derivative and parts and all(part is None for part in parts.values()):
            return None
        return parts if cls is dict else cls(parts.values())
    if issubclass(cls, tuple):
        return tuple.__new__(cls, parts.values())
    copy = object.__new__(cls)
    for name, part in parts.items():
        object.__setattr__(copy, name, part)
    return copy
