"""Attribute lookup and method binding."""

import enum
import functools
import inspect
import types
import typing
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from ...diagnostics import did_you_mean
from ...frontend import steps
from ...frontend.callables import Frozen, Partial
from ...frontend.classes import (
    has_attributes,
    is_frozen,
    is_library,
    is_named_tuple,
    python_class,
)
from ...frontend.facts import Escapes
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.catches import Catch, Raised
from ...frontend.inference.frames import make_function
from ...frontend.inference.narrowing import Super, class_of, classes_of, is_instance
from ...frontend.inference.outer import read_outer
from ...frontend.inference.program import Program
from ...frontend.inference.rebinding import is_rebound
from ...frontend.inference.records import if_set, read_field
from ...frontend.references import Reference
from ...frontend.registry import ATTRIBUTES, METHODS, SEE_THE_TABLE, builtin
from ...frontend.tree import Label, Proxy, Transient, Value
from ...frontend.types import NONE, Enum, Record, Scalar, Static, Type
from . import cached_values, enums
from .chosen_fields import is_chosen_at_run_time, read_chosen


class Draft(Transient):
    """An instance whose `__init__` is running. Its fields are variables until that ends."""

    def __init__(self, cls: type, names: Sequence[str], program: Program) -> None:
        self.cls = cls
        self.names = names
        self.__name__ = f"unfinished {cls.__name__}"
        self._program = program

    def escape(self) -> None:
        if not (is_frozen(self.cls) or issubclass(self.cls, BaseException)):
            self._program.facts.note(Escapes(self.cls))
            self._program.start_afresh()


def bind(b: Builder, function: Value, *arguments: Value) -> Value:
    return make_function(b, Partial(), [function, *arguments])


def outer_callable(
    b: Builder, wrapper: object, target: Hashable, captures: Sequence[object]
) -> Value:
    if not all(each is None or callable(each) for each in captures):
        raise b.error(f"{wrapper!r} cannot be compiled here; call its function directly")
    return make_function(b, target, [constant(each) for each in captures])


def draft_of(value: Value) -> Draft | None:
    return value.constant if isinstance(value.constant, Draft) else None


def field_names(value: Value) -> Sequence[str]:
    draft = draft_of(value)
    return draft.names if draft else [*getattr(value.type, "fields", ())]


def find_method(b: Builder, receiver: Value, name: str, after: type | None = None) -> Value | None:
    """What `name` means on the class of a record or enum, bound to `receiver`.

    For `super()` in a class method, `receiver` is the class itself.
    """
    is_class = isinstance(receiver.constant, type)
    cls = receiver.constant if is_class else class_of(receiver.type)
    bases = cls.__mro__[cls.__mro__.index(after) + 1 :] if after else cls.__mro__
    owner = owner_of(bases, name)
    if not (hasattr(cls, name) or is_library(cls) or python_class(cls) is not cls):
        b.program.rely_on(Reference(cls, name))
    if owner is None or is_library(owner) or is_generated(member := vars(owner)[name]):
        own = METHODS.get((enum.Flag, name)) if issubclass(cls, enum.Flag) else None
        return bind(b, constant(own), receiver) if own else None
    if isinstance(member, classmethod):
        return bind(b, constant(member.__func__), constant(cls))
    if _is_descriptor(member):
        get = b.call(getattr, descriptor_of(b, owner, name), constant("__get__"))
        return b.call(get, constant(None) if is_class else receiver, constant(cls))
    value = read_outer(b, Reference(owner if after else cls, name))
    if is_class:
        return value
    if isinstance(member, functools.cached_property):
        compute = functools.partial(_recomputed, b, member, receiver)
        return compute() if after else cached_values.cached_property(b, receiver, name, compute)
    if isinstance(member, property):
        return b.call(member.fget, receiver)
    if isinstance(member, staticmethod) or not hasattr(type(member), "__get__") or value is None:
        return value
    return bind(b, value, receiver)


@dataclass(frozen=True)
class _Members:
    """What the body of a class holds, as attributes that no descriptor computes."""

    cls: type

    def __getattr__(self, name: str) -> object:
        if name.startswith("__") or name == "cls":
            raise AttributeError(name)
        return inspect.getattr_static(self.cls, name)


_members_of = functools.lru_cache(maxsize=1024)(_Members)


def descriptor_of(b: Builder, cls: type, name: str) -> Value:
    found = read_outer(b, Reference(_members_of(cls), name))
    if found is None or not isinstance(found.type, Record):
        raise b.error(f"the descriptor '{cls.__name__}.{name}' cannot be compiled; use a property")
    return found


def has_own_setter(cls: type, name: str) -> bool:
    """Whether the user's own `__get__` and `__set__` read and assign this attribute."""
    member = inspect.getattr_static(cls, name, None)
    return _is_descriptor(member) and hasattr(type(member), "__set__")


def _is_descriptor(member: object) -> bool:
    """Whether the user's own `__get__` gives it, and it is not just a decorated method."""
    cls = type(member)
    is_known = callable(member) or isinstance(member, property | functools.cached_property)
    return hasattr(cls, "__get__") and not is_library(cls) and not is_known


def _recomputed(b: Builder, member: functools.cached_property[object], receiver: Value) -> Value:
    """Compute a cached property at each use. `audit` refuses a program that could tell."""
    error = b.error(
        f"the cached '{member.attrname}' could go out of date, since the program changes data "
        "like its own; make it a property, or a field that __post_init__ sets"
    )
    known = len(b.effects)
    value = b.call(member.func, receiver)
    if draft_of(receiver) or b.has_effects_since(known):
        raise error
    b.assume(steps.AssumeUnchanged([receiver, value], error))
    return value


def is_generated(member: object) -> bool:
    """Whether `dataclass`, `NamedTuple` or `enum` put it there. The library stands in for those."""
    function = inspect.unwrap(getattr(member, "__func__", member)) if callable(member) else member
    if not isinstance(function, types.FunctionType):
        is_copied = getattr(member, "__objclass__", None) in (int, float, str)
        return is_copied or inspect.ismemberdescriptor(member)
    makers = "__create_fn__", "namedtuple.", "_dataclass_", "Flag.", "Enum."
    return function.__code__.co_qualname.startswith(makers)


def require_no_hook(
    b: Builder, cls: type, name: str, advice: str = "use a property or __post_init__"
) -> None:
    if base := hook_owner(cls, name):
        raise b.error(f"'{base.__name__}.{name}' cannot be compiled; {advice}")


def hook_owner(cls: type, name: str) -> type | None:
    for base in cls.__mro__:
        is_own = name in vars(base) and not is_library(base) and "_fields" not in vars(base)
        if is_own and not is_generated(vars(base)[name]):
            return base
    return None


def has_methods(value: Value) -> bool:
    return isinstance(value.type, Record | Enum) or draft_of(value) is not None


@builtin(getattr)
def get_attribute(b: Builder, owner: Value, name: Value, default: Value | None = None) -> Value:
    if default is None and is_chosen_at_run_time(b, owner, name):
        return read_chosen(b, owner, name)
    label = name_in(b, name)
    if default is not None and _is_computed(b, owner, label):
        return _unless_missing(b, lambda: get_attribute(b, owner, name), lambda: default)
    is_intercepted = has_methods(owner) and has_own_setter(class_of(owner.type), label)
    if is_intercepted or (field := own_field(b, owner, label)) is None:
        return _of_class(b, owner, label, default, is_certain=True)

    def unset() -> Value:
        with b.program.deferring_errors():  # It may always be set by now.
            return _of_class(b, owner, label, default, is_certain=False)

    return if_set(b, field, lambda value: value, unset)


def own_field(b: Builder, owner: Value, name: str) -> Value | None:
    if (draft := draft_of(owner)) is not None:
        return b.env.get((draft, name))
    if isinstance(type_ := owner.type, Record) and name in type_.fields and type_.cls is not dict:
        require_no_hook(b, type_.cls, "__getattribute__")
        return read_field(b, owner, name)
    return None


def _of_class(
    b: Builder, owner: Value, name: str, default: Value | None, is_certain: bool
) -> Value:
    """An attribute that the instance itself lacks: every one of its type, if that `is_certain`."""
    fallback = None if name in _IMPLICIT else users_hook(b, owner, "__getattr__")
    if fallback and _is_property(owner, name):
        return _unless_missing(
            b, lambda: find_method(b, owner, name), lambda: b.call(fallback, constant(name))
        )
    if (found := _attribute(b, owner, name)) is not None:
        return found
    cls = python_class(class_of(owner.type))
    if is_certain and hasattr(cls, name):
        raise b.error(f"'{cls.__name__}.{name}' cannot be compiled; {SEE_THE_TABLE}")
    if fallback:
        return b.call(fallback, constant(name))
    _require_known_attributes(b, owner, name)
    if default is not None:
        return default
    is_expected = issubclass(AttributeError, b.catches.handled) and cls is not types.FunctionType
    if is_expected or not is_certain:
        b.fail("AttributeError", f"'{cls.__name__}' object has no attribute '{name}'")
    hint = did_you_mean(name, [*getattr(owner.type, "fields", ()), *dir(cls)])
    raise b.python_error(
        f"'{owner.type}' has no attribute '{name}'{hint}", owner, kind="AttributeError"
    )


_IMPLICIT = frozenset(["__call__", "__enter__", "__exit__"])
"""The methods that CPython looks for on the class alone."""


def users_hook(b: Builder, owner: Value, name: str) -> Value | None:
    """The user's own `__getattr__`, `__setattr__` or `__delattr__`, bound to `owner`."""
    has_one = has_methods(owner) and hook_owner(class_of(owner.type), name)
    return find_method(b, owner, name) if has_one else None


def name_in(b: Builder, name: Value) -> str:
    label = b.static(name, "an attribute's name")
    if not isinstance(label, str):
        raise b.python_error(f"an attribute's name must be a string, not {name.type}")
    return label


def _is_property(owner: Value, name: str) -> bool:
    member = getattr(class_of(owner.type), name, None)
    return has_methods(owner) and isinstance(member, property | functools.cached_property)


def _is_computed(b: Builder, owner: Value, name: str) -> bool:
    """Whether the user's code may have to run to tell if there is such an attribute."""
    if isinstance(owner.type, Static) and is_rebound(b, Reference(owner.constant, name)):
        return True
    has_fallback = has_methods(owner) and hook_owner(class_of(owner.type), "__getattr__")
    return bool(has_fallback) or _is_property(owner, name)


def _unless_missing(
    b: Builder, read: Callable[[], Value | None], default: Callable[[], Value]
) -> Value:
    """`read()`, or `default()` if that raises `AttributeError`."""

    def attempt(end: Label, missing: Label) -> None:
        with b.catches.set_to([Catch((AttributeError,), missing), *b.catches.active]):
            b.jump(end, read())

    def either(end: Label) -> Value:
        b.scope(functools.partial(attempt, end))
        return default()

    return b.scope(either)


def _attribute(b: Builder, owner: Value, name: str) -> Value | None:
    type_ = owner.type
    if name == "__dict__" and isinstance(type_, Record):
        return b.call(vars, owner)
    require_absent(type_, name)
    if isinstance(type_, Enum) and (found := enums.own_attribute(b, owner, name)) is not None:
        return found
    if isinstance(owner.constant, Super):
        return _inherited(b, owner.constant, name)
    if has_methods(owner) and (found := find_method(b, owner, name)) is not None:
        return found
    cls = class_of(owner.type)
    for base in (
        *cls.__mro__,
        *([np.ndarray] if issubclass(cls, np.generic) else ()),
        *([Scalar] if isinstance(type_, Scalar) else ()),
    ):
        if (base, name) in ATTRIBUTES:
            return b.call(ATTRIBUTES[base, name], owner)
        if (base, name) in METHODS:
            return bind(b, constant(METHODS[base, name]), owner)
    if name == "__class__":
        return constant(python_class(cls))
    if name in ("_replace", "_asdict") and is_named_tuple(cls):
        return bind(b, constant(METHODS[typing.NamedTuple, name]), owner)
    if isinstance(type_, Static) and type_ != NONE and not isinstance(type_.value, Proxy):
        return _static_attribute(b, type_.value, name)
    return None


def _require_known_attributes(b: Builder, owner: Value, name: str) -> None:
    """Refuse an object that may have attributes which compiled code cannot see."""
    cls = python_class(class_of(owner.type))
    is_frozen_distribution = isinstance(getattr(owner.type, "target", None), Frozen)
    if is_frozen_distribution and not name.endswith(("pdf", "pmf")):  # SciPy sets many in __init__.
        raise b.error(f"'{cls.__name__}.{name}' cannot be compiled; {SEE_THE_TABLE}")
    if isinstance(owner.constant, Raised) and has_attributes(cls):
        raise b.error(
            f"the attributes of this {cls.__name__} are lost, since its __init__ or its arguments "
            "cannot be compiled; return the values"
        )


def require_absent(type_: Type, name: str) -> None:
    """Note that the code is right only for instances that lack this attribute."""
    if not isinstance(type_, Record) or name in type_.fields:
        return
    if not isinstance(getattr(type_.cls, name, None), property | functools.cached_property):
        type_.absent.add(name)


_OF_OBJECT = {"__setattr__": object.__setattr__, "__delattr__": object.__delattr__}


def _inherited(b: Builder, parent: Super, name: str) -> Value | None:
    found = find_method(b, parent.receiver, name, parent.after)
    if found is None and name in _OF_OBJECT:
        return bind(b, constant(_OF_OBJECT[name]), parent.receiver)
    if found is not None or not has_methods(parent.receiver) or name != "__init__":
        return found
    return b.call(ATTRIBUTES[super, "__init__"], constant(parent))


def owner_of(bases: Sequence[type], name: str) -> type | None:
    return next((base for base in bases if name in vars(base)), None)


def _static_attribute(b: Builder, owner: object, name: str) -> Value | None:
    if owner is object and name in _OF_OBJECT:
        return constant(_OF_OBJECT[name])
    if name == "_make" and isinstance(owner, type) and is_named_tuple(owner):
        return bind(b, constant(METHODS[typing.NamedTuple, name]), constant(owner))
    found = getattr(owner, name, None)
    if isinstance(found, types.MethodType) and found.__self__ is owner:
        return bind(b, constant(found.__func__), constant(owner))
    if isinstance(owner, np.dtype | np.finfo | np.iinfo):
        return b.literal(found) if hasattr(owner, name) else None
    if isinstance(found, types.BuiltinMethodType) and not isinstance(owner, types.ModuleType):
        return constant(found)
    return read_outer(b, Reference(owner, name))


@builtin(hasattr)
def _(b: Builder, owner: Value, name: Value) -> Value:
    label = name_in(b, name)
    cls = python_class(class_of(owner.type))
    if _is_computed(b, owner, label):
        return _unless_missing(
            b, lambda: get_attribute(b, owner, name) and constant(True), lambda: constant(False)
        )
    if isinstance(owner.type, Static) and not isinstance(owner.constant, Proxy):
        if not (is_there := hasattr(owner.constant, label)):
            b.program.rely_on(Reference(owner.constant, label))
        return constant(is_there)
    is_slot = not is_library(cls) and inspect.ismemberdescriptor(getattr(cls, label, None))
    if hasattr(cls, label) and not is_slot:
        return constant(True)
    if isinstance(owner.type, Enum):
        return enums.looked_up(b, owner, lambda member: hasattr(member, label))
    _require_known_attributes(b, owner, label)
    require_absent(owner.type, label)
    is_closed = is_library(cls) and cls is not types.SimpleNamespace
    if is_closed or (field := own_field(b, owner, label)) is None:
        return constant(False)
    return if_set(b, field, lambda _: constant(True), lambda: constant(False))


def fields_of_record(b: Builder, record: Value) -> dict[str, Value]:
    assert isinstance(record.type, Record)
    return {name: read_field(b, record, name) for name in record.type.fields}


def unnamed(b: Builder, value: Value) -> Value:
    """A named tuple as a plain one. Other values stay as they are."""
    is_named = isinstance(value.type, Record) and is_named_tuple(value.type.cls)
    return b.tuple(fields_of_record(b, value).values()) if is_named else value


@builtin(isinstance)
def _(b: Builder, value: Value, classes: Value) -> Value:
    return constant(is_instance(value.type, classes_of(b, value, classes)))


@builtin(type)
def _(b: Builder, value: Value) -> Value:
    return constant(python_class(class_of(value.type)))


@builtin(callable)
def _(b: Builder, value: Value) -> Value:
    return constant(any("__call__" in vars(base) for base in class_of(value.type).__mro__))


@builtin(super)
def _(b: Builder, cls: Value, receiver: Value) -> Value:
    after = b.static(cls, "the class")
    own = receiver.constant if isinstance(receiver.constant, type) else class_of(receiver.type)
    if after not in own.__mro__:
        raise b.python_error(f"super() needs an instance of {cls.type}, found {receiver.type}")
    return constant(Super(after, receiver))


@builtin(functools.partial, splits_unions=False)
def _(b: Builder, function: Value, /, *arguments: Value, **keywords: Value) -> Value:
    return make_function(b, Partial(tuple(keywords)), [function, *arguments, *keywords.values()])


builtin(typing.cast, splits_unions=False)(lambda b, type, value: value)
builtin(typing.assert_never)(
    lambda b, value: b.fail("AssertionError", "expected to be unreachable")
)
