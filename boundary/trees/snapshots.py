"""Deep copies of values of any depth, made without running a user's code.

Unlike `copy.deepcopy`, a snapshot keeps views of one array overlapping, copies what a closure has
captured, and shares with the original each part that can never change.
"""

import copy
from collections import ChainMap, deque
from collections.abc import Callable, Container, Iterable, MutableMapping, Sequence
from functools import lru_cache, partial
from operator import is_
from types import CellType, FunctionType, MemberDescriptorType, MethodType
from typing import Any, NamedTuple

import numpy as np

from ...frontend.annotations import annotations_of
from ...frontend.classes import is_frozen, is_library, is_record_class
from ...frontend.cycles import has_identity, instances_on_cycles
from ...frontend.foreign_arrays import as_numpy, framework_of
from .overlap import copies_of

_MOST_CLASSES = 1024


class _Kind(NamedTuple):
    """How to copy the instances of some classes."""

    parts: Callable[[Any], Sequence[Any]]
    make: Callable[[Any, Sequence[Any]], Any]
    """Makes a copy with the given parts, or an empty one if the kind has a `fill`."""
    fill: Callable[[Any, Any, Sequence[Any]], object] | None = None
    """Fills an empty copy. Mutable objects need it, since they may lie on a cycle."""


def snapshot(value: Any, shared: Container[int] = ()) -> Any:
    """`shared` has the `id` of each part that is not to be copied."""
    originals = _discover(value, shared)
    arrays = [each for each, kind in originals if kind is _BUILT_IN[np.ndarray]]
    copies = dict(zip(map(id, arrays), _array_copies([*map(as_numpy, arrays)]), strict=True))
    # In a tree, keys stay as they are, so that the caller's own objects still find their items.
    keys = (
        key for each, _ in originals if isinstance(each, dict | set | frozenset) for key in each
    )
    has_node_keys = any(_kind_of(type(key)) for key in keys) and instances_on_cycles(value)
    return _copy(value, originals, copies, copies_keys=bool(has_node_keys))


def parts_within(value: Any) -> list[Any]:
    """Each array and each object with parts that `value` leads to, once."""
    return [each for each, _ in _discover(value)]


def relinked(value: Any, new: MutableMapping[int, Any]) -> Any:
    """A copy that has `new[id(part)]` for those parts, or `value` itself if it leads to none."""
    if id(value) in new or isinstance(value, np.ndarray) or not _kind_of(type(value)):
        return new.get(id(value), value)
    originals = _discover(value, new.keys())
    if not any(id(part) in new for each, kind in originals for part in kind.parts(each)):
        return value
    return _copy(value, originals, ChainMap({}, new), copies_keys=True)


def _copy(
    value: Any,
    originals: Sequence[tuple[Any, _Kind]],
    copies: MutableMapping[int, Any],
    copies_keys: bool,
) -> Any:
    def copied(parts: Iterable[Any]) -> list[Any]:
        return [copies.get(id(part), part) for part in parts]

    unfilled = [(original, kind) for original, kind in originals if kind.fill]
    for original, kind in unfilled:
        new = copies[id(original)] = kind.make(original, ())
        if copies_keys and kind is _INSTANCE:  # It may be hashed before it is filled.
            _set_attributes(new, original, kind.parts(original))
    for original, kind in originals:
        if not kind.fill and (copies_keys or not isinstance(original, frozenset)):
            new = copied(old := kind.parts(original))
            if not all(map(is_, new, old)):
                copies[id(original)] = kind.make(original, new)
    for original, kind in unfilled:
        assert kind.fill is not None
        parts = copied(kind.parts(original))
        if not copies_keys and isinstance(original, dict | set):
            parts[len(parts) - len(original) :] = original
        kind.fill(copies[id(original)], original, parts)
    return copies.get(id(value), value)


def is_unchanged(original: Any, copied: Any) -> bool:
    """Whether a value still is as it was when this snapshot of it was taken."""
    pending, seen = [(original, copied)], set[int]()
    while pending:
        now, then = pending.pop()
        if now is then or id(then) in seen:
            continue
        seen.add(id(then))
        if isinstance(now := as_numpy(now), np.ndarray) and isinstance(then, np.ndarray):
            if (now.dtype, now.shape, now.tobytes()) != (then.dtype, then.shape, then.tobytes()):
                return False
            continue
        kind = _kind_of(type(now)) if type(now) is type(then) else None
        if kind is None or len(parts := kind.parts(now)) != len(before := kind.parts(then)):
            return False
        pending += zip(parts, before, strict=True)
    return True


def _discover(root: Any, skipped: Container[int] = ()) -> list[tuple[Any, _Kind]]:
    """Each array and each object with parts, once. An immutable one follows its immutable parts."""
    found: list[tuple[Any, _Kind]] = []
    kinds: dict[int, _Kind] = {}
    unfinished: set[int] = set()
    roots = [root]
    while roots:
        pending = [(roots.pop(), False)]
        while pending:
            value, is_finished = pending.pop()
            if is_finished:
                unfinished.remove(id(value))
                found.append((value, kinds[id(value)]))
            elif id(value) in unfinished and has_identity(type(value)):
                kinds[id(value)] = _INSTANCE  # Though frozen, it is on a cycle.
            elif (key := id(value)) not in kinds and key not in skipped:
                if (kind := _kind_of(type(value))) is None:
                    continue
                kinds[key] = kind
                unfinished.add(key)
                pending.append((value, True))
                parts = [part for part in kind.parts(value) if _kind_of(type(part))]
                if kind.fill:
                    roots += parts
                else:
                    pending += [(part, False) for part in parts]
    return found


def _array_copies(arrays: Sequence[Any]) -> list[Any]:
    is_plain = [type(a) in (np.ndarray, np.memmap) and a.size and a.dtype != object for a in arrays]
    plain = iter(copies_of([array for array, flag in zip(arrays, is_plain, strict=True) if flag]))
    copies = [next(plain) if flag else a.copy() for a, flag in zip(arrays, is_plain, strict=True)]
    for original, new in zip(arrays, copies, strict=True):
        new.flags.writeable = original.flags.writeable
    return copies


@lru_cache(_MOST_CLASSES)
def _kind_of(cls: type) -> _Kind | None:
    """How to copy an instance of `cls`, or None if the snapshot shares it."""
    for base, kind in _BUILT_IN.items():
        if issubclass(cls, base):
            return kind
    if framework_of(cls):
        return _BUILT_IN[np.ndarray]
    if hasattr(cls, "__tanoak__"):
        return _Kind(_wrapped_functions, _rewrapped)
    if not is_record_class(cls) or hasattr(cls, "__tanoak_packed__"):
        return None
    if is_frozen(cls):
        return _Kind(_attribute_values, lambda old, new: _set_attributes(_blank(old), old, new))
    return _INSTANCE


def _blank(instance: Any) -> Any:
    return object.__new__(type(instance))


@lru_cache(_MOST_CLASSES)
def _slots(cls: type) -> list[MemberDescriptorType]:
    members = (member for base in cls.__mro__ for member in vars(base).values())
    return [member for member in members if isinstance(member, MemberDescriptorType)]


def _filled_slots(instance: Any) -> list[MemberDescriptorType]:
    return [slot for slot in _slots(type(instance)) if hasattr(instance, slot.__name__)]


def _attribute_values(instance: Any) -> list[Any]:
    in_slots = [slot.__get__(instance) for slot in _filled_slots(instance)]
    return [*in_slots, *getattr(instance, "__dict__", {}).values()]


def _set_attributes(new: Any, original: Any, values: Sequence[Any]) -> Any:
    rest = iter(values)
    for slot in _filled_slots(original):
        slot.__set__(new, next(rest))
    if names := getattr(original, "__dict__", None):
        vars(new).update(zip(names, rest, strict=True))
    return new


def _fill_sequence(new: Any, _: Any, items: Sequence[Any]) -> None:
    new.clear()
    new.extend(items)


def _fill_dict(new: Any, original: Any, parts: Sequence[Any]) -> None:
    new.clear()
    for key, value in zip(parts[len(original) :], parts, strict=False):
        new[key] = value


def _fill_set(new: Any, original: Any, items: Sequence[Any]) -> None:
    if not all(map(is_, sorted(items, key=id), sorted(original, key=id))):
        new.clear()
        new.update(items)


def _cell_contents(cell: CellType) -> list[Any]:
    try:
        return [cell.cell_contents]
    except ValueError:
        return []


def _fill_cell(new: CellType, _: CellType, contents: Sequence[Any]) -> None:
    for each in contents:
        new.cell_contents = each


def _captures(function: FunctionType) -> tuple[Any, ...]:
    if "<" not in function.__code__.co_qualname or is_library(function):
        return ()
    return function.__closure__, function.__defaults__, function.__kwdefaults__


def _with_captures(old: FunctionType, captures: Sequence[Any]) -> FunctionType:
    cells, defaults, keywords = captures
    new = FunctionType(old.__code__, old.__globals__, old.__name__, defaults, cells)
    new.__kwdefaults__, new.__annotations__ = keywords, annotations_of(old)
    vars(new).update(vars(old))
    return new


def _wrapped_functions(wrapper: Any) -> Sequence[Any]:
    _, function, rules, _ = wrapper.__tanoak__
    return (function, *rules) if callable(function) else ()  # A loaded function is only declared.


def _rewrapped(old: Any, parts: Sequence[Any]) -> Any:
    return type(old)(old.__tanoak__._replace(function=parts[0], rules=(*parts[1:],)))


def _fill_partial(new: Any, original: Any, parts: Sequence[Any]) -> None:
    new.__setstate__((*parts, {**vars(original)}))


def _shallow(original: Any, _: Sequence[Any]) -> Any:
    return copy.copy(original)


_INSTANCE = _Kind(_attribute_values, lambda old, _: _blank(old), _set_attributes)
_BUILT_IN: dict[type, _Kind] = {
    tuple: _Kind(tuple, lambda old, items: tuple.__new__(type(old), items)),
    list: _Kind(list, _shallow, _fill_sequence),
    deque: _Kind(list, _shallow, _fill_sequence),
    dict: _Kind(lambda d: [*d.values(), *d], _shallow, _fill_dict),
    set: _Kind(lambda s: sorted(s, key=id), _shallow, _fill_set),
    frozenset: _Kind(lambda s: sorted(s, key=id), lambda old, items: type(old)(items)),
    np.ndarray: _Kind(lambda _: (), _shallow),
    CellType: _Kind(_cell_contents, lambda *_: CellType(), _fill_cell),
    FunctionType: _Kind(_captures, _with_captures),
    MethodType: _Kind(lambda m: (m.__func__, m.__self__), lambda _, parts: MethodType(*parts)),
    partial: _Kind(lambda p: (p.func, p.args, p.keywords), _shallow, _fill_partial),
}
