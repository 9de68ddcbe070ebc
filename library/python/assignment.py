"""Assigning and deleting attributes. One that may be unset is a field that may hold `unbound`."""

import functools
import inspect
import types

from ...frontend.classes import (
    declared_fields,
    is_frozen,
    is_library,
)
from ...frontend.facts import Disordered
from ...frontend.inference.builder import UNBOUND, Builder, constant
from ...frontend.inference.entries import discard_entry, store_entry
from ...frontend.inference.narrowing import class_of
from ...frontend.inference.rebinding import rebind
from ...frontend.inference.records import if_set, write_field
from ...frontend.references import Reference
from ...frontend.registry import builtin
from ...frontend.tree import Value
from ...frontend.types import UNSET, Record, members_of
from .chosen_fields import is_chosen_at_run_time, write_chosen
from .objects import (
    descriptor_of,
    draft_of,
    field_names,
    has_own_setter,
    name_in,
    own_field,
    users_hook,
)


@builtin(setattr, splits_unions=False)
def _(b: Builder, owner: Value, name: Value, value: Value) -> Value:
    def assign(member: Value) -> Value | None:
        if is_chosen_at_run_time(b, member, name):
            return write_chosen(b, member, name, value)
        if _is_users_definition(member.constant):
            return _set_on_definition(b, member.constant, name_in(b, name), value)
        if hook := users_hook(b, member, "__setattr__"):
            return b.call(hook, name, value)
        _require_unfrozen(b, class_of(member.type), name_in(b, name))
        return _set_plainly(b, member, name, value)

    b.dispatch(owner, assign)
    return constant(None)


def _is_users_definition(value: object) -> bool:
    if isinstance(value, types.ModuleType):
        return not is_library(types.SimpleNamespace(__module__=value.__name__))
    return isinstance(value, type | types.FunctionType) and not is_library(value)


def _set_on_definition(b: Builder, owner: object, name: str, value: Value) -> None:
    """Assign an attribute of a module, a function or a class."""
    if isinstance(owner, type):
        classes = type(vars(owner).get(name)), *map(class_of, value.members)
        if name not in vars(owner) or any(hasattr(cls, "__get__") for cls in classes):
            raise b.error(
                f"'{owner.__name__}.{name}' can be assigned only if it is data that the body of "
                "this very class defines"
            )
    rebind(b, Reference(owner, name), value)


def _require_unfrozen(b: Builder, cls: type, name: str) -> None:
    if is_frozen(cls) and not isinstance(getattr(cls, name, None), property):
        raise b.python_error(
            f"'{cls.__name__}' is frozen; use dataclasses.replace", kind="AttributeError"
        )


@builtin(object.__setattr__, splits_unions=False)
def _set_plainly(b: Builder, owner: Value, name: Value, value: Value) -> None:
    cls, label = class_of(owner.type), name_in(b, name)
    if isinstance(setter := getattr(cls, label, None), property) and setter.fset:
        b.call(setter.fset, owner, value)
    elif has_own_setter(cls, label) and not declared_fields(cls):
        b.call(b.call(getattr, descriptor_of(b, cls, label), constant("__set__")), owner, value)
    else:
        require_plain_field(b, cls, label)
        set_field(b, owner, label, value)


def set_field(b: Builder, owner: Value, name: str, value: Value) -> None:
    draft, cls = draft_of(owner), class_of(owner.type)
    fields = field_names(owner)
    is_changeable = draft or (isinstance(owner.type, Record) and not is_frozen(cls))
    if isinstance(getattr(cls, name, None), functools.cached_property) and name not in fields:
        raise b.error(f"the cached '{name}' cannot be changed in compiled code; use a property")
    if is_changeable and name in fields and _may_disorder(b, owner, name, value):
        b.program.facts.note(Disordered(cls))
    if draft and name in fields:
        b.env[draft, name] = value
    elif is_changeable and cls is types.SimpleNamespace:
        if value is UNBOUND:
            discard_entry(b, owner, name)
        else:
            store_entry(b, owner, name, value)
    elif is_changeable and name in fields:
        write_field(b, owner, name, value)
    elif is_changeable and _can_gain(cls, name):
        b.program.classes.add_late(cls, name)
    else:
        message = f"cannot assign '{name}' of {owner.type}; make it a field of a mutable class"
        raise b.python_error(message, owner, kind="AttributeError")


def _may_disorder(b: Builder, owner: Value, name: str, value: Value) -> bool:
    """Whether it may be a new attribute that comes before one which the instance has."""
    names = field_names(owner)
    later = names[names.index(name) + 1 :]
    if draft := draft_of(owner):
        is_new = UNSET in b.env[draft, name].members
        return is_new and any(b.env[draft, each] is not UNBOUND for each in later)
    assert isinstance(owner.type, Record)
    return bool(later) and UNSET in (value.type, *members_of(owner.type.fields[name]))


def _can_gain(cls: type, name: str) -> bool:
    """Whether CPython lets an instance of a user's class take this attribute."""
    has_slot = inspect.ismemberdescriptor(inspect.getattr_static(cls, name, None))
    is_users = not (is_library(cls) or hasattr(cls, "__stands_for__"))
    return is_users and (has_slot or cls.__dictoffset__ != 0)


@builtin(delattr)
def _(b: Builder, owner: Value, name: Value) -> None:
    if hook := users_hook(b, owner, "__delattr__"):
        b.call(hook, name)
    else:
        _require_unfrozen(b, class_of(owner.type), name_in(b, name))
        _delete_plainly(b, owner, name)


@builtin(object.__delattr__)
def _delete_plainly(b: Builder, owner: Value, name: Value) -> None:
    cls, label = class_of(owner.type), name_in(b, name)
    member = inspect.getattr_static(cls, label, UNBOUND)
    if isinstance(member, property) and member.fdel:
        b.call(member.fdel, owner)
        return
    if not (member is UNBOUND or inspect.ismemberdescriptor(member)):
        raise b.error(f"'{label}' cannot be deleted, since {cls.__name__} has one too; assign it")
    missing = f"'{cls.__name__}' object has no attribute '{label}'"
    is_known = isinstance(owner.type, Record) and cls is types.SimpleNamespace
    if field := own_field(b, owner, label) or (UNBOUND if is_known else None):
        if_set(b, field, lambda _: constant(None), lambda: b.fail("AttributeError", missing))
    set_field(b, owner, label, UNBOUND)


def require_plain_field(b: Builder, cls: type, name: str) -> None:
    member = inspect.getattr_static(cls, name, None)
    is_own = isinstance(member, property) or not is_library(type(member))
    if is_own and hasattr(type(member), "__set__"):
        raise b.error(
            f"the descriptor '{cls.__name__}.{name}' cannot be assigned in compiled code; "
            "use a plain field, or a property with a setter and a field of another name"
        )
