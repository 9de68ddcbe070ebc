"""Flattens a Python value into its differentiable leaves, and rebuilds it with new ones.

This is the one walk over the floats of Python objects. Annotations say which numbers are
differentiable; where there are none, floats are. Leaves come in the order of fields, keys and
positions, and a part that occurs twice is taken twice, as in a derivative. Nothing here recurses.
`graphs.py` extends it to values with cycles.
"""

import inspect
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from types import MethodType, NoneType
from typing import Any

import numpy as np

from ...backend.library import MOST_REPEATS, TOO_SHARED
from ...frontend.classes import ANYTHING, Classes, Hints, fields_of, is_record_class
from ...frontend.cycles import ONLY_CONTAINERS
from ...frontend.foreign_arrays import as_numpy, framework_of
from ...frontend.markers import nodiff
from ..converter.marshallers import describe
from ..packing import Packed, unpacked
from ..plain.declarations import PLAIN, Declarations, Declared, declarations_in
from .joining import Joined, join_parts
from .snapshots import snapshot

_FLOATS = (float, complex, np.inexact)
_INTEGERS = (int, np.integer, np.bool_)
_CONTAINERS = (list, tuple, dict)
_OTHER_CONTAINERS = (*_CONTAINERS, deque)
_MOST_CLASSES = 1024
_REPEATS_UNCHECKED = 20_000
_LEAVE = object()

_Parts = dict[Any, Any]
"""A branch's parts, by name, key or position."""

Branch = tuple[Any, _Parts, list[Any], bool]
"""A class, the parts, the keys of those that may vary, and whether a derivative drops the rest."""

_Choice = tuple[list[str] | None, list[tuple[int, Hints]]]
"""The names of the fields that may be differentiable, and their positions from last to first."""


class MayBeCyclic(Exception):
    """Flattening met a cycle, or a reference that it does not follow. The argument is the root."""


class _Layout:
    """The field names and hints that all rows of records with the same classes share."""

    def __init__(self, row: Sequence[Any]) -> None:
        cls, self.names = type(row[0]), (*fields_of(row[0]),)
        self.hints = _field_hints(cls, self.names)
        self.choices: dict[tuple[type, ...], _Choice] = {}
        is_regular = self.names and {*map(type, row)} == {cls}
        # Another instance may have set a slot that this one has not.
        slots = (name for name, _ in inspect.getmembers_static(cls, inspect.ismemberdescriptor))
        is_complete = {*self.names}.issuperset(slots)
        # With one name, `attrgetter` would give no tuple.
        names = self.names * 2 if len(self.names) == 1 else self.names
        self.read = attrgetter(*names) if is_regular and is_complete else None

    def choose(
        self, classes: tuple[type, ...], rows: Sequence[Sequence[Any]], expects_cycles: bool
    ) -> _Choice:
        if Packed in classes or any(map(framework_of, classes)):
            return None, []
        found = [(at, hints) for at, hints in enumerate(self.hints) if _counts(rows[at], hints)]
        skipped = {*range(len(self.hints))}.difference(at for at, _ in found)
        if expects_cycles and any(_holds_instances(rows[at][0]) for at in skipped):
            return None, []
        choice = [self.names[at] for at, _ in found], found[::-1]
        if not any(issubclass(cls, np.ndarray) for cls in classes):  # Their dtypes count too.
            self.choices[classes] = choice
        return choice


class Tree:
    """A flattened value `x`, with any `others` of the same structure.

    `leaves` has a row for each leaf of `x`: that leaf, then what the others have there.
    A leaf for which one of the others has `None` is left out.
    """

    def __init__(
        self, x: Any, *others: Any, hints: Hints = ANYTHING, expects_cycles: bool = False
    ) -> None:
        self._expects_cycles = expects_cycles
        self.leaves: list[Sequence[Any]] = []
        self._opened: dict[Packed, Any] = {}
        self._root = self._open(x)
        self._nodes: list[Branch | None] = []
        """In preorder, with None for a leaf."""
        self._layouts: dict[Hashable, _Layout] = {}
        root = (self._root, *map(_as_partner, others))
        if _counts(root, hints):
            self._walk(root, hints)

    def _open(self, value: Any) -> Any:
        """A packed value as a copy, since the new tree shares what is not differentiable."""
        if type(value) is not Packed:
            return _as_leaf(value)
        if value not in self._opened:
            self._opened[value] = snapshot(unpacked(value))
        return self._opened[value]

    def _walk(self, root: Sequence[Any], root_hints: Hints) -> None:
        is_open: dict[int, bool] = {}
        repeats = 0
        pending: list[tuple[Any, Any]] = [(root, root_hints)]
        while pending:
            row, hints = pending.pop()
            if hints is _LEAVE:
                is_open[row] = False
            elif type(value := row[0]) is float and hints.options[0].cls is not complex:
                self._nodes.append(None)
                self.leaves.append(row)
            elif not is_branch(type(value)):
                self._add_leaf(row, hints)
            else:
                if (identity := id(value)) in is_open:
                    if is_open[identity]:
                        if self._expects_cycles:
                            raise MayBeCyclic(self._root)
                        raise ValueError(f"{describe(value)} {ONLY_CONTAINERS}")
                    if (repeats := repeats + 1) == _REPEATS_UNCHECKED:
                        _refuse_exponential_sharing(self._root)
                is_open[identity] = True
                pending.append((identity, _LEAVE))
                if type(hints) is Joined or not self._enter_familiar(row, pending):
                    pending += reversed(self._enter(row, hints))

    def _add_leaf(self, row: Sequence[Any], hints: Hints) -> None:
        value = row[0]
        if hints.options[0].cls is complex and len(hints.options) == 1:
            row = value if np.ndim(value) or np.iscomplexobj(value) else complex(value), *row[1:]
        elif isinstance(value, _INTEGERS):
            row = float(value), *row[1:]
        self._nodes.append(None)
        self.leaves.append(row)

    def _enter(self, row: Sequence[Any], hints: Hints) -> list[tuple[Any, Hints]]:
        value, *others = row
        if self._expects_cycles and type(value) is dict and _holds_instances((*value,)):
            raise MayBeCyclic(self._root)
        declared = declarations_in(row) if type(value) is dict else None
        parts, inner, drops = _split(value, hints, declared)
        partners = [_partners(value, parts, inner, other, declared) for other in others]
        columns = [map(_as_partner, column) for column in partners]
        rows = zip(map(self._open, parts.values()), *columns, strict=True)
        found = {k: (r, h) for k, r, h in zip(parts, rows, inner, strict=True) if _counts(r, h)}
        if self._expects_cycles:
            skipped = [parts[key] for key in parts.keys() - found.keys()]
            if any(map(_holds_instances, skipped)):
                raise MayBeCyclic(self._root)
        self._nodes.append((type(value), parts, list(found), drops))
        return list(found.values())

    def _enter_familiar(self, row: Sequence[Any], pending: list[tuple[Any, Any]]) -> bool:
        """A fast `_enter` for records, which caches its choice by the classes of their fields."""
        value = row[0]
        if type(value) in _CONTAINERS:
            return False
        outline = (*map(type, row), *getattr(value, "__dict__", ()))
        layout = self._layouts.get(outline) or self._layouts.setdefault(outline, _Layout(row))
        if layout.read is None:
            return False
        try:
            columns = [*map(layout.read, row)]
        except AttributeError:
            return False
        classes = (*map(type, chain(*columns)),)
        rows = [*zip(*columns, strict=False)]
        keys, positions = layout.choices.get(classes) or layout.choose(
            classes, rows, self._expects_cycles
        )
        if keys is None:
            return False
        parts = dict(zip(layout.names, columns[0], strict=False))
        self._nodes.append((type(value), parts, keys, False))
        for position, hints in positions:
            pending.append((rows[position], hints))
        return True

    def steps_to(self, leaf: int) -> list[tuple[type, Any]]:
        """The class of each branch on the way to a leaf, and the key that is taken there."""
        way: list[tuple[type, list[Any]]] = []  # Each branch has the keys left, the next last.
        for node in self._nodes:
            if node is None and (leaf := leaf - 1) < 0:
                break
            if node is not None and node[2]:
                way.append((node[0], node[2][::-1]))
                continue
            while len(way[-1][1]) == 1:
                way.pop()
            way[-1][1].pop()
        return [(cls, keys[-1]) for cls, keys in way]

    def rebuild(self, leaves: Iterable[Any], as_derivative: bool = False) -> Any:
        """The value with new leaves. A derivative has `None` for all else."""
        return self._rebuilt(leaves, as_derivative, assemble)

    def _rebuilt(self, leaves: Iterable[Any], as_derivative: bool, make: Callable[..., Any]) -> Any:
        """`make` takes a branch's class, its new parts and the keys of those that vary."""
        leaves, built = list(leaves), []
        for node in reversed(self._nodes):
            if node is None:
                built.append(leaves.pop())
                continue
            cls, parts, keys, drops = node
            new = dict.fromkeys(parts) if as_derivative else parts.copy()
            for key in keys:
                new[key] = built.pop()
            if as_derivative and cls in _CONTAINERS:
                kept = {key: part for key, part in new.items() if part is not None}
                if parts and not kept and not drops:
                    built.append(None)
                    continue
                new = kept if drops else new
            built.append(make(cls, new, keys))
        if built:
            return built[0]
        return None if as_derivative else self._root


def _refuse_exponential_sharing(root: Any) -> None:
    """Refuse a value whose shared parts repeat too often. Each is visited only once."""
    sizes: dict[int, int] = {}
    links = 0
    pending: list[tuple[Any, Hints, list[Any] | None]] = [(root, ANYTHING, None)]
    while pending:
        value, hints, children = pending.pop()
        if children is not None:
            sizes[id(value)] = 1 + sum(sizes[id(child)] for child in children)
        elif id(value) not in sizes:
            sizes[id(value)] = 0
            parts, inner, _ = _split(value, hints, declarations_in([value]))
            pairs = zip(map(unpacked, parts.values()), inner, strict=True)
            found = [(p, h, None) for p, h in pairs if is_branch(type(p)) and _counts([p], h)]
            links += len(found)
            pending += [(value, hints, [part for part, _, _ in found]), *found]
    if sizes[id(root)] - links > MOST_REPEATS:
        raise MemoryError(TOO_SHARED)


@lru_cache(_MOST_CLASSES)
def is_branch(cls: type) -> bool:
    return cls in _CONTAINERS or (is_record_class(cls) and not hasattr(cls, "__tanoak__"))


def _holds_instances(value: Any) -> bool:
    """Whether it is an instance or a method, or a container whose items may lead to one."""
    if isinstance(value, tuple):
        return any(_holds_instances(item) for item in value if type(item) is not str)
    if isinstance(value, list | dict | deque | set | frozenset):
        items = [*value, *value.values()] if isinstance(value, dict) else value
        return any(map(is_branch, {*map(type, items)}))
    return is_branch(type(value)) or isinstance(value, MethodType)


def _as_leaf(value: Any) -> Any:
    """A framework's array as NumPy's, if it may be differentiable."""
    view = as_numpy(value)
    return view if view is value or view.dtype.kind in "fc" else value


def _as_partner(value: Any) -> Any:
    return as_numpy(unpacked(value))


def _counts(row: Sequence[Any], hints: Hints) -> bool:
    """Whether the first of `row` is a differentiable leaf, or may hold one."""
    value = row[0]
    if nodiff in hints.marks or NoneType in map(type, row):
        return False
    if isinstance(value, _FLOATS) or is_branch(type(value)):
        return True
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "fc"
    if isinstance(value, _OTHER_CONTAINERS):
        _require_no_floats(value)
    if not isinstance(value, _INTEGERS):
        return False
    declared = [option.cls for option in hints.options]
    if float in declared or complex in declared:
        return True
    is_int = not isinstance(value, bool | np.bool_)
    return is_int and None in declared and any(isinstance(each, _FLOATS) for each in row)


def _require_no_floats(container: Any) -> None:
    """Refuse floats in a container that has no derivative, so that none is skipped silently."""
    items = container.values() if isinstance(container, dict) else container
    if Tree(list(items)).leaves:
        raise TypeError(
            f"the floats in this {type(container).__name__} have no derivative; "
            "use a plain dict or list, or mark its field as nodiff"
        )


@lru_cache(_MOST_CLASSES)
def _field_hints(cls: type, names: tuple[str, ...]) -> list[Hints]:
    known = Classes({}).hints(cls)
    return [known.get(name, ANYTHING) for name in names]


def _split(
    value: Any, hints: Hints, declared: Declarations | None = None
) -> tuple[_Parts, Sequence[Hints], bool]:
    """A branch's parts, their hints, and whether its derivative drops some."""
    cls = type(value)
    if cls not in _CONTAINERS:
        parts = fields_of(value)
        return parts, join_parts(value, hints, parts, _field_hints(cls, (*parts,))), False
    if isinstance(hints, Declared):
        return dict(value), [hints.items()[name] for name in value], True
    if declared is not None and (known := declared.fields(value)) is not None:
        parts = {declared.name(name): part for name, part in value.items()}
        return parts, [known[name] for name in value], True
    parts, drops = dict(value if cls is dict else enumerate(value)), PLAIN in hints.marks
    hint = next((option for option in hints.options if option.arguments), None)
    if hint and hint.cls is tuple and not hint.variadic and len(hint.arguments) == len(value):
        return parts, hint.arguments, drops
    each = ANYTHING if hint is None else hint.arguments[-1]
    return parts, join_parts(value, hints, parts, [each] * len(value)), drops


def _partners(
    value: Any, parts: _Parts, hints: Sequence[Hints], other: Any, declared: Declarations | None
) -> Iterable[Any]:
    """What `other` has in the place of each part. Either may be a derivative that drops some."""
    cls = type(value)
    if cls not in _CONTAINERS:
        if type(other) is cls:
            return [getattr(other, name, None) for name in parts]
    elif cls is dict:
        if isinstance(other, dict) and _keys_agree(parts, hints, other):
            known = (declared and declared.fields(other)) or {}
            return [
                _narrowed(other.get(key), known.get(key, ANYTHING), parts[key], each)
                for key, each in zip(parts, hints, strict=True)
            ]
    elif isinstance(other, list | tuple | np.ndarray):
        if len(other) == len(parts):
            return other
        if len(other) == len(kept := _kept(parts, hints)):
            return map(dict(zip(kept, other, strict=True)).get, parts)
    raise ValueError(f"the values differ in shape: {describe(value)} meets {describe(other)}")


def _kept(parts: _Parts, hints: Sequence[Hints]) -> list[Any]:
    """The keys that a derivative cannot drop."""
    certain = (ANYTHING if type(each) is Joined else each for each in hints)
    return [key for key, each in zip(parts, certain, strict=True) if _counts([parts[key]], each)]


def _keys_agree(parts: _Parts, hints: Sequence[Hints], other: _Parts) -> bool:
    if parts.keys() <= other.keys():
        return True
    leaves = (key for key in _kept(parts, hints) if not is_branch(type(parts[key])))
    return other.keys() <= parts.keys() and all(key in other for key in leaves)


def _narrowed(found: Any, found_hints: Hints, part: Any, hints: Hints) -> Any:
    """`found`, less the fields that `part`, if it is a derivative, dropped."""
    if PLAIN in hints.marks and type(found) is list and len(found) > len(part):
        fields, inner, _ = _split(found, found_hints)
        return [found[position] for position in _kept(fields, inner)]
    return found


def assemble(cls: Any, parts: _Parts, _varying: object = ()) -> Any:
    if cls is dict:
        return parts
    if cls is list:
        return list(parts.values())
    if issubclass(cls, tuple):
        return tuple.__new__(cls, parts.values())
    instance = object.__new__(cls)
    for name, part in parts.items():
        object.__setattr__(instance, name, part)
    return instance
