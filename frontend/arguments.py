"""Finds the types of values that come from outside, and checks them against their annotations."""

import enum
import numbers
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from ..diagnostics import UsageError
from .callables import Code, split_callable
from .classes import (
    ANYTHING,
    LONGEST_TUPLE,
    Classes,
    Hint,
    Hints,
    annotated_number,
    declared_fields,
    fields_of,
    is_record_class,
)
from .cycles import ONLY_CONTAINERS, instances_on_cycles, note_linked
from .dict_layout import MOST_UNINDEXED
from .facts import Fact, Facts
from .folding import CONTAINERS, Folded, Survey, is_tree
from .foreign_arrays import as_numpy
from .markers import DERIVED, nodiff
from .opacity import type_of_unknown
from .registry import ARGUMENT_TYPES, STAND_IN_MAKERS
from .replacements import replacement_for
from .subclasses import plain_base, unsupported_subclass
from .tagged import is_number, widest
from .types import (
    DTYPES,
    NEVER,
    NONE,
    STR,
    WEAK_SCALARS,
    Array,
    Dict,
    Enum,
    Function,
    List,
    Opaque,
    Record,
    Scalar,
    Static,
    Tuple,
    Type,
    family,
    join,
    reachable,
)
from .variables import variable_key

Path = tuple["Path | None", str]
"""The way to a value, as its parent's path and one more step."""

_ACCEPTS: dict[type, Any] = {
    bool: (bool, np.bool_),
    int: numbers.Integral,
    float: numbers.Real,
    complex: numbers.Complex,
}
_PLAIN: dict[type, Type] = {**WEAK_SCALARS, str: STR, type(None): NONE}


class _ContainsItself(ValueError):
    """A cycle that passes through no class which is known to be recursive."""


class ArgumentTypes:
    """Walks values without recursing through recursive classes, whose fields wait in a queue.

    An entry of `ARGUMENT_TYPES` takes this, a value, the hints of its items, its path, and the
    name of the site of its lists.
    """

    def __init__(
        self, classes: Classes, facts: Facts, list_at: Callable[[Hashable, Type], List]
    ) -> None:
        self.classes = classes
        self._facts = facts
        self.list_at = list_at
        self._queue: list[tuple[Record, dict[str, object], Path]] = []
        self._seen: dict[int, Record] = {}
        self._shared: dict[Hashable, Record] = {}
        self._flat: dict[Hashable, Record] = {}
        """The records of instances that hold only plain values, by the classes of those."""
        self._linked: dict[Hashable, Record] = {}
        """The records of non-generic recursive classes, by the classes of their fields."""
        self._open: list[object] = []
        self._derived = self._is_outer = False
        self._repeats = False
        """Whether an instance of the present value has been met twice."""
        self._surveyed: dict[int, object] = {}
        """The values that have been searched for cycles."""
        self.spread: set[Hashable] = set()
        """The keys, or inner sites, of the dicts that `**` is applied to. Theirs are fixed keys."""
        self.cells: dict[Hashable, Record] = {}
        """The records of the captured variables that the program assigns, by `variable_key`."""
        self.keys_at: dict[Hashable, set[Hashable]] = {}
        self.folds_trees = True
        self.surveys: dict[str, Survey] = {}
        """For each site that has trees of plain containers, what they hold."""
        self.folded: dict[Hashable, Folded] = {}
        """The types of those trees, by the summaries of their surveys."""
        self._has_new_trees = False
        """Whether a survey has grown, which outdates the types found in the present value."""

    def of(self, value: object, hints: Hints, name: str, is_outer: bool = False) -> Type:
        """No derivative is by a value that `is_outer`, so any part of it may stay in CPython."""
        self._derived, self._is_outer = DERIVED in hints.marks, is_outer
        try:
            type = self._whole_type(value, hints, name)
        except _ContainsItself:
            self._find_cycles(value)
            type = self._whole_type(value, hints, name)
        if self._repeats:
            self._find_cycles(value)
        if self._derived or any(
            NONE in t.parts for t in reachable([type]) if isinstance(t, Record)
        ):
            return type
        return self.classes.fit(hints, type)

    def _whole_type(self, value: object, hints: Hints, name: str) -> Type:
        while True:
            self._seen.clear()
            self._queue.clear()
            self._repeats = self._has_new_trees = False
            type = self.type_of(value, hints, (None, name), name)
            self._drain()
            if not self._has_new_trees:
                return type

    def _find_cycles(self, value: object) -> None:
        if id(value) in self._surveyed:
            return
        self._surveyed[id(value)] = value
        for cls in {*map(type, instances_on_cycles(value))}:
            note_linked([cls], self._facts)
            self._facts.note(Fact.IS_GIVEN_CYCLE)
            if not self.classes.is_recursive(cls):
                self.classes.note_recursion(cls)

    def _drain(self) -> None:
        """Widen each recursive record to hold the fields of its instances."""
        stored: set[Hashable] = set()
        children: dict[Hashable, list[str]] = {}
        while self._queue:
            record, fields, path = self._queue.pop()
            row = id(record), *map(type, fields.values())
            if row in children:  # These classes have been checked, and only what is inside has not.
                for name in children[row]:
                    self._record(fields[name], (path, f".{name}"))
                continue
            for name, actual in self._field_types(record.cls, fields, path).items():
                if (record, name, actual) not in stored:
                    stored.add((record, name, actual))
                    record.widen(name, actual)
            inner = [name for name, value in fields.items() if type(value) not in _PLAIN]
            if all(self._has_one_record(type(fields[name])) for name in inner):
                children[row] = inner

    def _has_one_record(self, cls: type) -> bool:
        """Whether every instance of a class has the same type."""
        if not is_record_class(cls) or (names := declared_fields(cls)) is None:
            return False
        if self.classes.properties.passed(cls):
            return False
        hints = [self.classes.hints(cls).get(name, ANYTHING) for name in names]
        if self.classes.is_recursive(cls):
            return not any(each.generic for each in hints)
        return not self._derived and all(set(each.classes()) <= set(_PLAIN) for each in hints)

    def type_of(self, value: Any, hints: Hints, path: Path, site: str) -> Type:
        value = (
            getattr(value, "__tanoak_packed__", value) if is_record_class(type(value)) else value
        )
        try:
            value = as_numpy(value)
        except UsageError as error:
            raise UsageError(f"{spell(path)}: {error.args[0]}") from None
        hint = self._choose(value, hints, path)
        if hint.cls in _PLAIN and type(value) is hint.cls:
            return _PLAIN[hint.cls]
        if type(value) is hint.cls and self.classes.is_known_recursive(hint.cls):
            return self._record(value, path)
        if self._is_outer and _stays_in_python(value):
            return Opaque(type(value), value)
        if problem := unsupported_subclass(value):
            raise UsageError(f"{spell(path)}: {problem}")
        if hint.cls in WEAK_SCALARS:
            actual = self.type_of(value, ANYTHING, path, site)
            if not isinstance(actual, Scalar | Enum):
                raise UsageError(
                    f"{spell(path)}: expected {hint.cls.__name__}, found {type(value).__name__}"
                )
            return annotated_number(WEAK_SCALARS[hint.cls], actual)
        match value:
            case enum.Enum():
                return Enum(type(value))
            case str():
                return STR
            case np.ndarray() | np.generic():
                return _numpy_type(value, path)
            case bool() | int() | float() | complex():
                return next(t for cls, t in WEAK_SCALARS.items() if isinstance(value, cls))
        if any(value is each for each in self._open):
            raise _ContainsItself(f"{spell(path)} {ONLY_CONTAINERS}")
        self._open.append(value)
        try:
            return self._compound(value, hint, path, site)
        finally:
            self._open.pop()

    def _compound(self, value: Any, hint: Hint, path: Path, site: str) -> Type:
        if replacement_for(value) is not None:
            return Static(value)
        if parts := split_callable(value):
            if _captures_itself(value):
                return Static(value)
            return Function(parts[0], tuple(self._captures(*parts, path, site)))
        if is_record_class(type(value)):
            return self._record(value, path)
        inner = hint.arguments[-1] if hint.arguments else ANYTHING
        cls: type = type(value)
        if cls in CONTAINERS and self.folds_trees and (tree := self._tree(value, path, site)):
            return tree
        if cls is dict:
            return self._dict(value, inner, path, site)
        if cls in ARGUMENT_TYPES:
            return ARGUMENT_TYPES[cls](self, value, inner, path, site)
        if cls not in (list, tuple):
            for make in STAND_IN_MAKERS:
                if (stand_in := make(value)) is not None:
                    record = self._record(stand_in, path)
                    self._seen.pop(id(stand_in), None)  # It is about to be freed.
                    return record
            return type_of_unknown(value)
        is_fixed = hint.cls is None or (hint.cls is tuple and not hint.variadic)
        if cls is tuple and is_fixed and (hint.arguments or len(value) <= LONGEST_TUPLE):
            each = hint.arguments or [ANYTHING] * len(value)
            if len(each) != len(value):
                raise UsageError(f"{spell(path)}: expected {len(each)} items, found {len(value)}")
            items = enumerate(zip(value, each, strict=True))
            return Tuple(
                tuple(self.type_of(v, h, (path, f"[{i}]"), f"{site}[{i}]") for i, (v, h) in items)
            )
        element = join(*self.item_types(enumerate(value), inner, path, site))
        return List(element, frozen=True) if cls is tuple else self.list_at(site, element)

    def _tree(self, value: object, path: Path, site: str) -> Type | None:
        """The folded type of a container, if it is a tree or shares its site with trees."""
        if site not in self.surveys and is_tree(value):
            self.surveys[site] = Survey()
        elif site not in self.surveys or not self.surveys[site].has_class_of(value):
            return None

        def type_of_leaf(leaf: object) -> Type:
            known = _PLAIN.get(type(leaf))
            return known or self.type_of(leaf, ANYTHING, (path, "[...]"), f"{site} leaf")

        survey = self.surveys[site]
        before = survey.summary
        if not survey.add(value, type_of_leaf):
            return None
        self._has_new_trees |= (summary := survey.summary) != before
        if self._has_new_trees:
            return NEVER
        if summary not in self.folded:
            self.folded[summary] = Folded(survey, self.classes.changes, self.list_at)
        return self.folded[summary].type_of(value)

    def item_types(
        self, items: Iterable[tuple[object, object]], hints: Hints, path: Path, site: str
    ) -> Sequence[Type]:
        """The distinct types of `items`, after that of their annotation."""
        found = {} if self._derived else {self.classes.least(hints): None}
        plain: set[type] = set()
        for key, item in items:
            if type(item) not in plain:
                found[self.type_of(item, hints, (path, f"[{key!r}]"), f"{site}[]")] = None
                if isinstance(item, numbers.Number | str):
                    plain.add(type(item))
        return list(found)

    def _dict(self, value: dict[Any, object], hints: Hints, path: Path, site: str) -> Type:
        values = self.item_types(value.items(), hints, path, site)
        has_fixed_keys = are_mixed(values) or (*value,) in self.spread
        if (
            has_fixed_keys
            and len(hints.options) == 1
            and all(plain_base(type(k)) is str for k in value)
        ):
            fields = {
                k: self.type_of(v, hints, (path, f"[{k!r}]"), f"{site}.{k}")
                for k, v in value.items()
            }
            return self.classes.record(dict, fields)
        self.keys_at.setdefault(site, set()).add((*value,))
        return self.dict_type(value, join(*values), path, site)

    def dict_type(
        self, value: Collection[Any], values: Type, path: Path, site: str, hints: Hints = ANYTHING
    ) -> Dict:
        """`hints` are those of the keys."""
        if len(value) > MOST_UNINDEXED:
            self._facts.note(Fact.HAS_LARGE_DICTS)
        keys = join(*self.item_types(enumerate(value), hints, path, site))
        return Dict(self.list_at(f"{site} keys", keys), self.list_at(site, values))

    def _captures(
        self, target: Hashable, values: Sequence[object], path: Path, site: str
    ) -> Iterable[Type]:
        code = target.code if isinstance(target, Code) else None
        keys = [variable_key(code, name) for name in code.co_freevars] if code else []
        for position, value in enumerate(values):
            cell = self.cells.get(keys[position]) if position < len(keys) else None
            if cell is None and type(value) in (bool, str):  # These mostly choose between codes.
                yield Static(value)
                continue
            inner = path, f".<captured {position}>"
            held = self.type_of(value, ANYTHING, inner, f"{site}.{position}")
            if cell is not None:
                cell.widen("contents", held)
            yield cell or held

    def _record(self, value: object, path: Path) -> Record:
        if (known := self._seen.get(id(value))) is not None:
            self._repeats = True
            return known
        cls, fields = type(value), fields_of(value) | self.classes.properties.fields_of(value)
        outline = cls, self._derived, *fields, *map(type, fields.values())
        if outline in self._flat:
            return self._flat[outline]
        if outline in self._linked:
            record = self._seen[id(value)] = self._linked[outline]
            self._queue.append((record, fields, path))
            return record
        if not self.classes.is_recursive(cls) and sum(type(v) is cls for v in self._open) > 2:
            self.classes.note_recursion(cls)
        if self.classes.is_recursive(cls):
            hints = self.classes.hints(cls)
            generic = {n: v for n, v in fields.items() if hints.get(n, ANYTHING).generic}
            types = dict.fromkeys(fields, NEVER) | self._field_types(cls, generic, path)
            if (key := (cls, self._derived, *types.items())) not in self._shared:
                self._shared[key] = self.classes.record(cls, types, self._derived)
            record = self._shared[key]
            if not generic:
                self._linked[outline] = record
            self._queue.append((record, fields, path))
        else:
            types = self._field_types(cls, fields, path)
            key = cls, self._derived, self.classes.changes.count, *types.items()
            if key not in self._shared:
                self._shared[key] = self.classes.record(cls, types, self._derived)
            record = self._shared[key]
        if all(type(each) in _PLAIN for each in fields.values()):
            self._flat[outline] = record
        self._seen[id(value)] = record
        return record

    def _field_types(self, cls: type, fields: dict[str, object], path: Path) -> dict[str, Type]:
        hints = self.classes.hints(cls)
        return {
            name: self.type_of(
                value, hints.get(name, ANYTHING), (path, f".{name}"), f"{cls.__qualname__}.{name}"
            )
            for name, value in fields.items()
        }

    def _choose(self, value: object, hints: Hints, path: Path) -> Hint:
        """The alternative of an annotation that `value` belongs to."""
        for option in hints.options:
            if option.cls is type(value):
                return option
        for option in hints.options:
            if option.cls is None or isinstance(value, _ACCEPTS.get(option.cls, option.cls)):
                return option
        wanted = [option.cls for option in hints.options]
        is_zero_d = isinstance(value, np.ndarray) and value.ndim == 0 and float in wanted
        # A record that `vmap` takes or gives has an array in each field that is a number.
        is_batch = (
            isinstance(value, np.ndarray) and path[0] and any(c in wanted for c in WEAK_SCALARS)
        )
        is_sequence = isinstance(value, list | tuple | np.ndarray) and not is_record_class(
            type(value)
        )
        takes_sequence = any(issubclass(cls, Sequence) and cls is not str for cls in wanted)
        takes_scalar = any(issubclass(cls, np.generic | np.ndarray) for cls in wanted)
        # A derivative has None where its argument has nothing to differentiate.
        has_no_slope = value is None and (
            self._derived
            or nodiff in hints.marks
            or (path[0] and float not in wanted and np.ndarray not in wanted)
        )
        if (
            is_zero_d
            or is_batch
            or has_no_slope
            or (is_sequence and takes_sequence)
            or (takes_scalar and isinstance(value, numbers.Number))
        ):
            return ANYTHING.options[0]
        expected = " | ".join(cls.__name__ for cls in wanted)
        raise UsageError(f"{spell(path)}: expected {expected}, found {type(value).__name__}")


def are_mixed(types: Iterable[Type]) -> bool:
    """Whether a dict with values of these types is better held as a record with fixed keys."""
    types = [each for each in types if each != NEVER]
    kinds = {widest(t).kind if is_number(t) else family(t) for t in types}
    if kinds == {Dict}:  # Dicts that meet would pool the types of their values.
        inner = (t.values.element for t in types if isinstance(t, Dict))
        kinds = {Scalar if is_number(t) else family(t) for t in inner if t != NEVER}
    return len(kinds) > 1


def _stays_in_python(value: object) -> bool:
    """Whether it is an array of strings, objects or dates, or extends a built-in container."""
    if isinstance(value, np.ndarray | np.generic) and not isinstance(value, str):
        is_plain = type(value) in (np.ndarray, np.memmap) or isinstance(value, np.generic)
        return value.dtype.kind in "USTOMmV" or not is_plain
    return isinstance(value, list | dict | tuple | set) and bool(unsupported_subclass(value))


def _numpy_type(value: np.ndarray | np.generic, path: Path) -> Type:
    if value.dtype not in DTYPES or (
        isinstance(value, np.ndarray) and type(value) not in (np.ndarray, np.memmap)
    ):
        raise UsageError(
            f"{spell(path)}: a {type(value).__name__} of {value.dtype} cannot be compiled; "
            "convert it with np.asarray(..., dtype=float)"
        )
    if isinstance(value, np.generic):
        return Scalar(value.dtype)
    return Array(
        value.dtype, value.ndim, value.flags.c_contiguous, guarded=not value.flags.writeable
    )


def _captures_itself(function: object) -> bool:
    seen: set[int] = set()
    pending = [function]
    while pending:
        parts = split_callable(pending.pop())
        for captured in filter(callable, parts[1] if parts else ()):
            if captured is function:
                return True
            if id(captured) not in seen:
                seen.add(id(captured))
                pending.append(captured)
    return False


def spell(path: Path | None) -> str:
    steps: list[str] = []
    while path is not None:
        path, step = path
        steps.append(step)
    return "".join(reversed(steps))
