"""Folds trees of plain tuples, lists and dicts into recursive types.

The exact type of `("add", 1.0, ("mul", 2.0, 3.0))` spells out its shape. The folded one is
`tuple[str, T, T]` with `T = float | tuple[str, T, T]`, which holds every such tree.

The containers of a tree are sorted into *kinds*: lists, tuples, and dicts by their keys. A *slot*
is a place in a kind, such as the second item of a tuple. Slots that hold a common kind share one
union, so that a tree need not show every combination. A slot with only leaves keeps their type.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from .classes import LONGEST_TUPLE
from .types import (
    NEVER,
    Changes,
    Dict,
    List,
    Record,
    Recursive,
    Static,
    Tuple,
    Type,
    Unfoldable,
    Union,
    join,
    members_of,
    reachable,
)

CONTAINERS = frozenset([tuple, list, dict])

_LEAST_DEPTH = 3
_LEAST_EVEN_DEPTH = 5
"""A shallower value with all its leaves at one depth is more likely a table than a tree."""
_MOST_KEY_SETS = 8
"""With more, the keys are data, as in a trie, and do not name fields."""

Kind = type | tuple[str, ...]
"""`tuple`, `list`, the keys of a dict, or `dict` for one whose keys are not all strings."""


def _kind(container: Any) -> Kind:
    has_fields = type(container) is dict and all(type(key) is str for key in container)
    return (*container,) if has_fields else type(container)


def _items(container: Any) -> Iterable[Any]:
    return container.values() if type(container) is dict else container


def _levels(root: object) -> list[list[Any]]:
    """The containers at each depth, or nothing if one contains itself."""
    levels: list[list[Any]] = []
    level: dict[int, Any] = {id(root): root}
    seen = {*level}
    while level:
        levels.append([*level.values()])
        if len(levels) > len(seen):
            return []
        inner = (each for each in level.values() if _has_containers(each))
        level = {id(v): v for each in inner for v in _items(each) if type(v) in CONTAINERS}
        seen.update(level)
    return levels


def _has_containers(container: object) -> bool:
    return not CONTAINERS.isdisjoint(map(type, _items(container)))


def is_tree(value: Any) -> bool:
    """Whether a container is the root of a tree, and neither a table nor a holder of trees."""
    levels, cls = _levels(value), type(value)
    alike = [[each for each in level if type(each) is cls] for level in levels]
    depth = sum(map(bool, alike))
    if depth < _LEAST_DEPTH:
        return False
    below = [each for level in alike[1:] for each in level]
    if cls is dict:
        kinds = {*map(_kind, below)}
        if dict not in kinds and len(kinds) <= _MOST_KEY_SETS:
            return sum(any(_kind(e) == _kind(value) for e in level) for level in alike) > 1
    if cls is tuple and all(len(each) != len(value) for each in below):
        return False
    held = {type(item) for each in below for item in _items(each)}
    if not held.issuperset(map(type, _items(value))):
        return False  # It holds what no node does, as the pair of a tree and its label may.
    if depth >= _LEAST_EVEN_DEPTH:
        return True
    is_ragged = any(
        not each or not CONTAINERS.issuperset(map(type, _items(each)))
        for level in levels[:-1]
        for each in level
    )
    return is_ragged and np.ndarray not in held  # Groups of arrays are a model's parameters.


class Survey:
    """What the trees at one place hold in each slot."""

    def __init__(self) -> None:
        self.slots: dict[tuple[Kind, Hashable], dict[Kind | Type, None]] = {}
        """The kinds, and the types of leaves, in order of first mention."""
        self.kinds: dict[Kind, None] = {}
        self.lengths: set[int] = set()
        self.keys: dict[Type, None] = {}
        self.largest = 0
        """The most containers that one tree has."""

    def has_class_of(self, value: object) -> bool:
        return any(_class(kind) is type(value) for kind in self.kinds)

    def add(self, root: object, type_of_leaf: Callable[[object], Type]) -> bool:
        """Take in one more tree, unless it contains itself."""
        containers = {id(each): each for level in _levels(root) for each in level}
        self.largest = max(self.largest, len(containers))
        for container in containers.values():
            self.kinds[kind := _kind(container)] = None
            if kind is tuple:
                self.lengths.add(len(container))
            elif kind is not list:
                self.keys.update(dict.fromkeys(map(type_of_leaf, container)))
            has_places = kind not in (list, dict) and len(container) <= LONGEST_TUPLE
            for at, item in enumerate(_items(container)):
                held = _kind(item) if type(item) in CONTAINERS else type_of_leaf(item)
                self.slots.setdefault((kind, at if has_places else None), {})[held] = None
        return bool(containers)

    @property
    def summary(self) -> Hashable:
        """Equal for surveys that give the same types."""
        held = ((slot, each) for slot, found in self.slots.items() for each in found)
        return (*map(frozenset, (held, self.kinds, self.lengths, self.keys)),)


def _class(kind: Kind) -> type:
    return dict if isinstance(kind, tuple) else kind


class Folded:
    """The type of each kind of container in a survey."""

    def __init__(
        self, survey: Survey, changes: Changes, list_at: Callable[[Hashable, Type], List]
    ) -> None:
        self._survey, self._list_at = survey, list_at
        self._lists: list[tuple[Hashable, Type]] = []
        key_sets = [kind for kind in survey.kinds if isinstance(kind, tuple)]
        self._has_fields = (
            dict not in survey.kinds
            and len(key_sets) <= _MOST_KEY_SETS
            and all(len(keys) <= LONGEST_TUPLE for keys in key_sets)
        )
        self._length = min(survey.lengths) if len(survey.lengths) == 1 else LONGEST_TUPLE + 1
        self._slots = self._pooled_slots()
        self._records = {
            keys: Record(dict, dict.fromkeys(keys, NEVER), changes)
            for keys in key_sets
            if self._has_fields
        }
        self._unions: dict[frozenset[Kind | Type], Type] = {}
        self._untied: list[tuple[Recursive, Sequence[Kind | Type]]] = []
        self._open: set[Kind] = set()
        self.types = {kind: self._container(kind) for kind in map(self._pooled, survey.kinds)}
        for keys, record in self._records.items():
            record.fields.update({key: self._slot(keys, at) for at, key in enumerate(keys)})
        for union, held in self._untied:  # It grows meanwhile.
            union.tie(self._members(held))

    def type_of(self, container: object) -> Type:
        if any(self._list_at(place, held).element != held for place, held in self._lists):
            raise Unfoldable  # The program stores something new in a list of the tree.
        return self.types[self._pooled(_kind(container))]

    def _pooled(self, kind: Kind) -> Kind:
        return kind if self._has_fields else _class(kind)

    def _pooled_slots(self) -> dict[tuple[Kind, Hashable], dict[Kind | Type, None]]:
        slots: dict[tuple[Kind, Hashable], dict[Kind | Type, None]] = {}
        for (kind, at), held in self._survey.slots.items():
            kind = self._pooled(kind)
            is_pooled = kind is dict or (kind is tuple and self._length > LONGEST_TUPLE)
            found = (each if isinstance(each, Type) else self._pooled(each) for each in held)
            slots.setdefault((kind, None if is_pooled else at), {}).update(dict.fromkeys(found))
        for kind in map(self._pooled, self._survey.kinds):
            sharing = [slot for slot, held in slots.items() if kind in held]
            shared = {each: None for slot in sharing for each in slots[slot]}
            slots.update(dict.fromkeys(sharing, shared))
        return slots

    def _container(self, kind: Kind) -> Type:
        if isinstance(kind, tuple):
            return self._records[kind]
        if kind is dict:
            keys = self._list("keys", join(*self._survey.keys))
            return Dict(keys, self._list("values", self._slot(kind)))
        if kind is list:
            return self._list("items", self._slot(kind))
        if self._length > LONGEST_TUPLE:
            return List(self._slot(kind), frozen=True)
        return Tuple(tuple(self._slot(kind, at) for at in range(self._length)))

    def _list(self, role: str, element: Type) -> List:
        self._lists.append(((self, role), element))
        return self._list_at((self, role), element)

    def _slot(self, kind: Kind, at: int | None = None) -> Type:
        held = [*self._slots.get((kind, at), ())]
        if (key := frozenset(held)) not in self._unions:
            # A record can hold itself, so only the other containers need a union that does.
            inner = [each for each in held if isinstance(each, type)]
            if not inner:
                self._unions[key] = join(*self._members(held))
            elif len(held) == 1 and inner[0] not in self._open:
                self._open.add(inner[0])
                self._unions.setdefault(key, self._container(inner[0]))
            else:
                union = self._unions[key] = Recursive()
                self._untied.append((union, held))
        return self._unions[key]

    def _members(self, held: Sequence[Kind | Type]) -> Iterator[Type]:
        return (each if isinstance(each, Type) else self._container(each) for each in held)


def holds_tree(types: Iterable[Type]) -> bool:
    """Whether any leads to a plain container that may hold others of its own type."""
    return any(
        isinstance(each, Recursive)
        or (isinstance(each, Record) and each.cls is dict and each in reachable(each.parts))
        for each in reachable(types)
    )


_ITSELF = Static(Recursive)


def folded_result(found: Type, assumed: Type, memo: dict[Hashable, Type]) -> Type:
    """The result of a recursive function, folded if its tuples hold what it was `assumed` to give.

    `memo` lets functions that give the same trees share their type.
    """
    members, inner = [*members_of(found)], {*members_of(assumed)}

    def marked(part: Type) -> Type:
        if part == assumed or inner <= {*members_of(part)}:
            members.extend(each for each in members_of(part) if each not in inner)
            return _ITSELF
        return _in_tuples(part, marked)

    if not any(isinstance(each, Tuple | List) for each in inner):
        return found
    outline = [_in_tuples(each, marked) for each in members]  # It grows meanwhile.
    if outline == members:
        return found
    if (key := (Recursive, frozenset(outline))) not in memo:
        union = memo[key] = Recursive()

        def tied(part: Type) -> Type:
            return union if part == _ITSELF else _in_tuples(part, tied)

        union.tie(map(tied, outline))
    return memo[key]


def folded_element(element: Type, sites: frozenset[Hashable]) -> Recursive:
    """The items of the lists made at `sites`, given an `element` that holds such lists itself."""
    union, members = Recursive(), [*members_of(element)]

    def tied(part: Type) -> Type:
        if isinstance(part, List) and part.sites & sites:
            members.extend(each for each in members_of(part.element) if each not in members)
            return List(union, part.frozen, part.sites)
        if isinstance(part, Union) and not isinstance(part, Recursive):
            return join(*map(tied, part.members))
        return _in_tuples(part, tied)

    union.tie([tied(each) for each in members])  # It grows meanwhile.
    return union


def _in_tuples(type: Type, change: Callable[[Type], Type]) -> Type:
    match type:
        case Tuple(items):
            return Tuple(tuple(map(change, items)))
        case List(element, frozen=True):
            return List(change(element), frozen=True)
    return type
