"""Derives types from classes and annotations.

An annotation is only a lower bound: `np.ndarray` or `Callable` says nothing until a value is
seen. So a class has one record per combination of field types, unless it is recursive. Then all
its instances share one record, whose fields are widened as values are stored in them.
"""

import builtins
import dataclasses
import enum
import inspect
import sys
import traceback
import types
import typing
from collections import ChainMap
from collections.abc import Hashable, Iterator, Mapping
from functools import cache, cached_property, lru_cache
from typing import Annotated, Any, ForwardRef, Literal, TypeVar, get_args, get_origin

import numpy as np

from .annotations import annotations_of, evaluate_loosely, value_of_alias
from .cached_properties import CachedProperties, NeedsField
from .foreign_arrays import framework_of
from .markers import nodiff
from .tagged import FLOAT32, is_narrower, is_number, is_tagged, numbers_in
from .types import (
    DTYPES,
    FLOAT,
    NEVER,
    NONE,
    STR,
    UNSET,
    WEAK_SCALARS,
    Array,
    Changes,
    Dict,
    Enum,
    List,
    Record,
    Scalar,
    Tuple,
    Type,
    Union,
    family,
    join,
    members_of,
    reachable,
)

Namespace = Mapping[str, object]

LONGEST_TUPLE = 32
"""A longer tuple with no annotation is a sequence, whose items have one type."""

_IMMUTABLE_TYPE = 1 << 8

_LIBRARIES = frozenset([
    "numpy", "scipy", "uarray",  # The last is what `scipy.fft` is made of.
    "astropy", "dask", "dateutil", "h5py", "IPython", "jax", "jaxlib", "loguru", "matplotlib",
    "mpmath", "networkx", "numba", "pandas", "PIL", "polars", "pyarrow", "pytz", "requests", "rich",
    "sklearn", "statsmodels", "sympy", "tensorflow", "torch", "tqdm", "xarray", "yaml",
    "click", "importlib_resources", "joblib", "packaging", "pkg_resources", "seaborn", "tabulate",
])  # fmt: skip
"""Their source is never compiled. A function that the tables do not list runs in CPython."""


def is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


def is_frozen(cls: type) -> bool:
    parameters = getattr(cls, "__dataclass_params__", None)
    return is_named_tuple(cls) or getattr(parameters, "frozen", False)


def is_changeable(type_: Type) -> bool:
    """Whether Python lets a value of this type be changed in place."""
    if isinstance(type_, Record):
        return not is_frozen(type_.cls) and type_.cls not in (range, slice)
    return isinstance(type_, Array) or (isinstance(type_, List) and not type_.frozen)


def is_library(definition: object) -> bool:
    """Whether a class or function belongs to Python itself or to one of `_LIBRARIES`."""
    module = getattr(definition, "__module__", None) or "builtins"
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names:
        # A user's own `code.py` or `wave.py` may hide the standard one.
        file = getattr(sys.modules.get(module), "__file__", None) or sys.base_prefix
        return file.startswith(sys.base_prefix)
    return package in _LIBRARIES


def is_users_class(type_: Record) -> bool:
    """Whether it has only the behaviour that the user gave it, and an identity of its own."""
    return not (type_.is_stand_in or is_library(type_.cls) or is_named_tuple(type_.cls))


def is_equal_by_identity(type_: Type) -> bool:
    """Whether it is an instance that equals only itself."""
    return isinstance(type_, Record) and is_users_class(type_) and type_.cls.__eq__ is object.__eq__


@cache
def is_record_class(cls: object) -> bool:
    if not isinstance(cls, type) or issubclass(cls, enum.Enum) or framework_of(cls):
        return False
    if dataclasses.is_dataclass(cls) or is_named_tuple(cls):
        return True
    if cls.__module__ == "typing":  # Its instances, such as `Sequence`, stand for classes.
        return False
    bases = (base for base in cls.__mro__ if base.__module__ not in ("abc", "typing"))
    return not is_library(cls) and all(base is object or _is_plain_python(base) for base in bases)


def _is_plain_python(cls: type) -> bool:
    """A class that is written in C has state that no attribute shows."""
    is_extension = inspect.isbuiltin(vars(cls).get("__new__")) or cls.__flags__ & _IMMUTABLE_TYPE
    return not (is_library(cls) or is_extension)


def has_attributes(cls: object) -> bool:
    """Whether it is an exception with an `__init__` of the user's own."""
    if not (isinstance(cls, type) and issubclass(cls, Exception)):
        return False
    return any("__init__" in vars(base) and not is_library(base) for base in cls.__mro__)


def python_class(cls: type) -> type:
    """The class that CPython has where compiled code has `cls`, which may be a stand-in."""
    return getattr(cls, "__stands_for__", cls)


def declared_fields(cls: type) -> list[str] | None:
    """A class's fields in order, unless only its instances can tell."""
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls)]
    return list(getattr(cls, "_fields")) if is_named_tuple(cls) else None  # noqa: B009


def fields_of(value: object) -> dict[str, object]:
    """The fields of an instance of a record class."""
    names = _field_names(type(value), tuple(getattr(value, "__dict__", ())))
    return {name: getattr(value, name) for name in names if hasattr(value, name)}


@lru_cache(maxsize=1024)
def _field_names(cls: type, assigned: tuple[str, ...]) -> list[str]:
    slots = [name for base in cls.__mro__ for name in getattr(base, "__slots__", ())]
    names = dict.fromkeys([*(declared_fields(cls) or slots), *assigned])
    kept = (name for name in names if not isinstance(getattr(cls, name, None), cached_property))
    return [name for name in kept if not name.startswith("__")]


@dataclasses.dataclass(frozen=True)
class Hint:
    """One alternative of an annotation: a class, or None for anything, and its arguments."""

    cls: Any
    arguments: tuple["Hints", ...] = ()
    variadic: bool = False


@dataclasses.dataclass(frozen=True)
class Hints:
    """An annotation with its names resolved."""

    options: tuple[Hint, ...] = (Hint(None),)
    marks: tuple[object, ...] = ()
    generic: bool = False

    def classes(self) -> Iterator[Any]:
        for option in self.options:
            yield option.cls
            for argument in option.arguments:
                yield from argument.classes()

    def hides(self, mark: object) -> bool:
        """Whether some part of it has a mark."""
        parts = (part for option in self.options for part in option.arguments)
        return any(mark in part.marks or part.hides(mark) for part in parts)


ANYTHING = Hints()


def parse_annotation(
    annotation: object, namespace: Namespace, open_: tuple[str, ...] = ()
) -> Hints:
    """What cannot be resolved allows anything, as it does when CPython runs the program."""
    if isinstance(annotation, ForwardRef):
        annotation = annotation.__forward_arg__
    if isinstance(annotation, str):
        try:
            meaning = Any if annotation in open_ else eval(annotation, {}, namespace)
        except Exception:
            outline = evaluate_loosely(annotation, namespace)
            return Hints(marks=parse_annotation(outline, namespace, (*open_, annotation)).marks)
        return parse_annotation(meaning, namespace, (*open_, annotation))
    if isinstance(annotation, TypeVar):
        given = namespace.get(f"argument {annotation}")
        return given if isinstance(given, Hints) else Hints(generic=True)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return Hints(tuple(Hint(type(each)) for each in arguments))
    if origin is Annotated:
        inner = parse_annotation(arguments[0], namespace, open_)
        return dataclasses.replace(inner, marks=(*inner.marks, *arguments[1:]))
    if isinstance(annotation, typing.NewType):
        return parse_annotation(annotation.__supertype__, namespace, open_)
    parts = tuple(parse_annotation(each, namespace, open_) for each in arguments if each is not ...)
    if type(origin or annotation).__name__ == "TypeAliasType":
        return _parse_alias(origin or annotation, parts, namespace, open_)
    if origin is typing.Final:
        return Hints(marks=parts[0].marks)
    if origin in (typing.Union, types.UnionType):
        options = tuple(option for part in parts for option in part.options)
        return Hints(
            options, tuple(m for p in parts for m in p.marks), any(p.generic for p in parts)
        )
    cls = types.NoneType if annotation is None else origin or annotation
    unknown = not isinstance(cls, type) or cls in (Any, object, inspect.Parameter.empty)
    if unknown or getattr(cls, "_is_protocol", False) or framework_of(cls):
        return ANYTHING
    return Hints((Hint(dict if typing.is_typeddict(cls) else cls, parts, ... in arguments),))


def _parse_alias(
    alias: Any, arguments: tuple[Hints, ...], namespace: Any, open_: tuple[str, ...]
) -> Hints:
    """What a `type` statement names. Its arguments join the namespace under keys of their own."""
    name = f"alias {id(alias)}"
    if name in open_:
        return ANYTHING
    parameters = alias.__type_params__
    given = {f"argument {p}": hints for p, hints in zip(parameters, arguments, strict=False)}
    if not all(isinstance(each, TypeVar) for each in parameters):
        given = {}
    inner = ChainMap(given, {each.__name__: each for each in parameters}, namespace)
    return parse_annotation(value_of_alias(alias), inner, (*open_, name))


class Classes:
    """The records of one translation."""

    def __init__(self, frames: Mapping[str, types.FrameType]) -> None:
        self._frames = frames
        """The running functions by qualified name. Local annotations name their variables."""
        self.reads_dict_hints = True
        self.changes = Changes()
        self.properties = CachedProperties()
        self.late: dict[type, list[str]] = {}
        """The attributes that the program gives to instances which were made without them."""
        self._records: dict[Hashable, Record] = {}
        self._hints: dict[type, dict[str, Hints]] = {}
        self._recursive: dict[type, bool] = {}

    def afresh(self) -> "Classes":
        """Those of another attempt, whose records have not been widened by this one."""
        return Classes(self._frames)

    def ignore_dict_hints(self) -> None:
        """From now on a dict has the type of its contents alone, which may have fixed keys."""
        self.reads_dict_hints = False
        self.forget_records()

    def add_late(self, cls: type, name: str) -> typing.NoReturn:
        self.late.setdefault(cls, []).append(name)
        raise NeedsField

    def forget_records(self) -> None:
        self._records.clear()

    def namespace(self, definition: type | types.FunctionType) -> Namespace:
        """The names that the annotations of `definition` may use."""
        module = sys.modules.get(definition.__module__)
        methods = (each for each in vars(definition).values() if inspect.isfunction(each))
        owner = definition if inspect.isfunction(definition) else next(methods, None)
        frame = self._frames.get(definition.__qualname__.rpartition(".<locals>.")[0])
        return ChainMap(
            {definition.__name__: definition} if isinstance(definition, type) else {},
            {each.__name__: each for each in getattr(definition, "__type_params__", ())},
            dict(frame.f_locals) if frame else {},
            getattr(module, "__dict__", {}) if isinstance(definition, type) else {},
            getattr(owner, "__globals__", {}),
            builtins.__dict__,
        )

    def hints(self, cls: type) -> dict[str, Hints]:
        if cls not in self._hints:
            found = self._hints[cls] = {}
            for base in reversed(cls.__mro__):
                if annotations := annotations_of(base):
                    namespace = self.namespace(base)
                    found.update(
                        {n: parse_annotation(a, namespace) for n, a in annotations.items()}
                    )
        return self._hints[cls]

    def is_recursive(self, cls: type) -> bool:
        if cls not in self._recursive:
            seen: set[type] = set()
            pending = [cls]
            while pending:
                for hints in self.hints(pending.pop()).values():
                    named = [each for each in hints.classes() if is_record_class(each)]
                    found = {each for base in named for each in _with_subclasses(base)} - seen
                    seen |= found
                    pending += found
            self._recursive[cls] = cls in seen
        return self._recursive[cls]

    def is_known_recursive(self, cls: type) -> bool:
        return self._recursive.get(cls, False)

    def note_recursion(self, cls: type) -> None:
        """Record that a class holds itself, though its annotations do not say so."""
        self._recursive[cls] = True
        self.changes.count += 1

    def record(
        self,
        cls: type,
        actual: Mapping[str, Type],
        is_derivative: bool = False,
        place: Hashable = None,
    ) -> Record:
        """The record of an instance of `cls` with fields of the types `actual`, made at `place`."""
        unset = {name: UNSET for name in self.late.get(cls, ()) if name not in actual}
        actual = self.properties.padded(cls, {**actual, **unset}, NONE)
        hints = {name: self.hints(cls).get(name, ANYTHING) for name in actual}
        if not self.is_recursive(cls) and is_record_class(cls):
            nested = (
                t for t in reachable(actual.values()) if isinstance(t, Record) and t.cls is cls
            )
            if any(typing.Generic not in cls.__mro__ or _holds_itself(t) for t in nested):
                self.note_recursion(cls)
        if self.is_recursive(cls):
            key = cls, is_derivative, *((n, hints[n].generic and t) for n, t in actual.items())
            if key not in self._records:
                record = self._records[key] = self._new(
                    cls, dict.fromkeys(actual, NEVER), is_derivative
                )
                if not is_derivative:
                    record.fields.update({name: self.least(hints[name]) for name in actual})
            for name, type in actual.items():
                if type != NEVER:
                    self._records[key].widen(name, type)
            return self._records[key].root
        fields = {name: self.fit(hints[name], type) for name, type in actual.items()}
        # Otherwise `Point(0, y, z)` and `Point(x, 0, z)` would each need code of their own.
        floats = [n for n, t in fields.items() if self.least(hints[n]) == FLOAT and is_number(t)]
        if (
            is_tagged(shared := join(*(fields[name] for name in floats)))
            and FLOAT32 not in shared.members
        ):
            fields |= dict.fromkeys(floats, shared)
        key = cls, is_derivative, place, *fields.items()
        if key not in self._records:
            self._records[key] = self._new(cls, fields, is_derivative)
        return self._records[key].root

    def _new(self, cls: type, fields: dict[str, Type], is_derivative: bool) -> Record:
        for name, hints in self.hints(cls).items():
            if nodiff not in hints.marks and hints.hides(nodiff):
                from ..diagnostics import UsageError  # It imports xDSL, which cached calls spare.

                raise UsageError(
                    f"{cls.__name__}.{name}: nodiff must mark a whole field, "
                    "as in Annotated[list[float], nodiff]"
                )
        constant = (name for name, hints in self.hints(cls).items() if nodiff in hints.marks)
        cached = self.properties.padded(cls, {}, None)
        return Record(cls, fields, self.changes, frozenset([*constant, *cached]), is_derivative)

    def fit(self, hints: Hints, actual: Type) -> Type:
        """The type of a place annotated with `hints` that is given a value of type `actual`."""
        least = self.least(hints)
        if isinstance(least, Scalar) and is_number(actual):
            return annotated_number(least, actual)
        if _is_batch_of(least, actual):  # To join them would merge its records with an example's.
            return actual
        both = join(least, actual)
        is_ignored = len(hints.options) == 1 and len(members_of(both)) > len(members_of(actual))
        return actual if is_ignored and not isinstance(least, Union) else both

    def least(self, hints: Hints) -> Type:
        """The part of an annotation that is a type whatever the values."""
        return join(*map(self._least, hints.options))

    def _least(self, hint: Hint) -> Type:
        cls = hint.cls
        if cls in WEAK_SCALARS:
            return WEAK_SCALARS[cls]
        if cls in (None, str, types.NoneType):
            return {None: NEVER, str: STR, types.NoneType: NONE}[cls]
        if any(cls is dtype.type for dtype in DTYPES):
            return Scalar(np.dtype(cls))
        if issubclass(cls, enum.Enum):
            return Enum(cls)
        if is_record_class(cls):
            return join(*map(self._least_record, _with_subclasses(cls)))
        parts = [self.least(argument) for argument in hint.arguments]
        if not parts or NEVER in parts:
            return NEVER
        if cls is list or hint.variadic:
            return List(parts[0], frozen=cls is tuple)
        if cls is dict and self.reads_dict_hints:
            return Dict(List(parts[0]), List(parts[1]))
        return Tuple(tuple(parts)) if cls is tuple else NEVER

    def _least_record(self, cls: type) -> Type:
        names = declared_fields(cls)
        if names is None or inspect.isabstract(cls):
            return NEVER
        hints = [self.hints(cls).get(name, ANYTHING) for name in names]
        if any(each.generic for each in hints):
            return NEVER
        if self.is_recursive(cls):
            return self.record(cls, dict.fromkeys(names, NEVER))
        if any(self._least(option) == NEVER for each in hints for option in each.options):
            return NEVER
        return self.record(cls, dict(zip(names, map(self.least, hints), strict=True)))


def annotated_number(declared: Scalar, actual: Type) -> Type:
    """A number keeps its class. An int for a `float` is marked as one that may be a float."""
    is_narrow = any(is_narrower(each, declared) for each in numbers_in(members_of(actual)))
    return join(declared, actual) if is_narrow else actual


def _is_batch_of(declared: Type, actual: Type, open_: tuple[Type, ...] = ()) -> bool:
    """Whether `actual` has an array or a list where one item is declared, as `vmap` makes it."""
    if declared in (actual, NEVER) or actual in open_:
        return False
    alike = [each for each in members_of(declared) if family(each) == family(actual)]
    if not alike:
        holds_many = any(isinstance(each, Array | List | Tuple) for each in members_of(declared))
        return bool(open_) and isinstance(actual, Array | List) and not holds_many
    pairs = zip(alike[0].parts, actual.parts, strict=False)
    return any(_is_batch_of(*pair, (*open_, actual)) for pair in pairs)


def _with_subclasses(cls: type) -> list[type]:
    """A base with no fields of its own stands for the union of its subclasses."""
    subclasses = [] if declared_fields(cls) else cls.__subclasses__()
    return [each for subclass in subclasses for each in _with_subclasses(subclass)] or [cls]


def _holds_itself(record: Record) -> bool:
    return any(isinstance(t, Record) and t.cls is record.cls for t in reachable(record.parts))


def classes_in_scope() -> Classes:
    """It resolves the annotations of local definitions in the frames of this thread."""
    frames: dict[str, types.FrameType] = {}
    for frame, _ in traceback.walk_stack(sys._getframe()):
        frames.setdefault(frame.f_code.co_qualname, frame)
    return Classes(frames)
