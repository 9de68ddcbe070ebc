"""Reflection on fields: `vars`, `attrgetter`, and the functions of `dataclasses`."""

import dataclasses
import inspect
import operator
from collections.abc import Callable
from functools import cached_property
from types import MemberDescriptorType, SimpleNamespace

from ...frontend import steps
from ...frontend.classes import is_named_tuple, is_record_class, python_class
from ...frontend.facts import Disordered
from ...frontend.inference.builder import UNBOUND, Builder, constant
from ...frontend.inference.entries import copy_entries
from ...frontend.inference.narrowing import class_of
from ...frontend.inference.program import Final
from ...frontend.inference.records import if_set, instance_dict, new_record, read_field
from ...frontend.registry import Builtin, builtin
from ...frontend.tree import Value
from ...frontend.types import Array, Dict, List, Record, Static, reachable
from .assignment import set_field
from .objects import (
    bind,
    field_names,
    fields_of_record,
    is_generated,
    name_in,
    own_field,
    require_absent,
)
from .routines import instance_dicts


def _get_paths(b: Builder, paths: Value, owner: Value) -> Value:
    found: list[Value] = []
    for path in b.static(paths, "an attribute's name"):
        found.append(owner)
        for name in path.split("."):
            found[-1] = b.call(getattr, found[-1], constant(name))
    return found[0] if len(found) == 1 else b.tuple(found)


_GET_PATHS = Builtin(_get_paths)


@builtin(operator.attrgetter)
def _(b: Builder, first: Value, *more: Value) -> Value:
    names = [name_in(b, each) for each in (first, *more)]
    paths = b.tuple(Value(Static(name), constant=name) for name in names)
    return bind(b, constant(_GET_PATHS), paths)


def _class(value: Value) -> type:
    """The class of an instance, or a class itself."""
    return (
        value.constant if isinstance(value.constant, type) else python_class(class_of(value.type))
    )


def _fields(b: Builder, value: Value) -> tuple[dataclasses.Field[object], ...]:
    if not dataclasses.is_dataclass(cls := _class(value)):
        raise b.python_error(f"expected a dataclass, found {value.type}", value)
    return dataclasses.fields(cls)


builtin(dataclasses.is_dataclass)(
    lambda b, value: constant(dataclasses.is_dataclass(_class(value)))
)
builtin(dataclasses.fields)(lambda b, value: b.literal(_fields(b, value)))


@builtin(vars)
def _(b: Builder, value: Value) -> Value:
    """A copy, provided that no one could tell it from the instance's own dict."""
    if not (
        _is_namespace(value) or (isinstance(value.type, Record) and _has_only_fields(value.type))
    ):
        raise b.error(
            "vars() compiles only for a dataclass whose attributes are the arguments of its "
            "__init__; read the fields by name"
        )
    result = (
        copy_entries(b, value)
        if _is_namespace(value)
        else new_record(b, dict, fields_of_record(b, value))
    )
    error = b.error("the program changes data like this vars(); read the fields by name")
    b.assume(steps.AssumeUnassigned([value, result], error))
    return result


@builtin(instance_dict)
def _(b: Builder, owner: Value) -> Value:
    if not (is_record_class(class_of(owner.type)) or _is_namespace(owner)):
        return b.call(getattr, owner, constant("__dict__"))
    return new_record(b, instance_dicts.InstanceDict, {"owner": owner})


@builtin(instance_dicts.copy_of)
def _(b: Builder, owner: Value) -> Value:
    if _is_namespace(owner):
        return copy_entries(b, owner)
    cls = class_of(owner.type)
    members = [member for base in cls.__mro__ for member in vars(base).values()]
    has_others = any(isinstance(m, cached_property | MemberDescriptorType) for m in members)
    if has_others or is_named_tuple(cls) or b.program.facts.holds(Disordered(cls)):
        raise b.error(
            f"compiled code cannot list the attributes of a {cls.__name__} in CPython's order; "
            "read the fields by name"
        )
    names = field_names(owner)
    is_generated_class = dataclasses.is_dataclass(cls) and is_generated(cls.__init__)
    if is_generated_class and not all(each.init for each in dataclasses.fields(cls)):
        raise b.error(f"the attributes of this {cls.__name__} cannot be listed; read them by name")
    return new_record(b, dict, {name: own_field(b, owner, name) or UNBOUND for name in names})


@builtin(instance_dicts.own_or, splits_unions=False)
def _(b: Builder, owner: Value, name: Value, otherwise: Value) -> Value:
    require_absent(owner.type, label := name_in(b, name))
    field = own_field(b, owner, label) or UNBOUND
    return if_set(b, field, lambda value: value, lambda: b.call(otherwise))


@builtin(instance_dicts.set_own, splits_unions=False)
def _(b: Builder, owner: Value, name: Value, value: Value) -> None:
    label = name_in(b, name)
    if inspect.isdatadescriptor(inspect.getattr_static(class_of(owner.type), label, None)):
        raise b.error(f"'{label}' is a descriptor; keep its value under another name", Final)
    set_field(b, owner, label, value)


def _is_namespace(value: Value) -> bool:
    return isinstance(value.type, Record) and value.type.cls is SimpleNamespace


def _has_only_fields(type: Record) -> bool:
    """Whether an instance's `__dict__` is sure to hold its fields, in order, and nothing else."""
    cls = type.cls
    members = [member for base in cls.__mro__ for member in vars(base).values()]
    return (
        dataclasses.is_dataclass(cls)
        and not type.is_stand_in
        and is_generated(cls.__init__)
        and [*type.fields] == [field.name for field in dataclasses.fields(cls) if field.init]
        and not any(isinstance(m, cached_property | MemberDescriptorType) for m in members)
    )


def _flattened(b: Builder, value: Value, combine: Callable[[dict[str, Value]], Value]) -> Value:
    """What `astuple` and `asdict` do, to records of numbers, strings and more such records."""
    if not isinstance(value.type, Record):
        raise b.python_error(f"expected an instance of a dataclass, found {value.type}", value)

    def part(name: str) -> Value:
        item = read_field(b, value, name)
        if isinstance(item.type, Record) and dataclasses.is_dataclass(python_class(item.type.cls)):
            return _flattened(b, item, combine)
        if any(map(_needs_copying, reachable([item.type]))):
            raise b.error(f"the field '{name}' would need a deep copy; read the fields by name")
        return item

    return combine({field.name: part(field.name) for field in _fields(b, value)})


def _needs_copying(type: object) -> bool:
    if isinstance(type, Record):
        return not is_named_tuple(type.cls)
    return isinstance(type, Array | Dict) or (isinstance(type, List) and not type.frozen)


builtin(dataclasses.astuple)(lambda b, x: _flattened(b, x, lambda parts: b.tuple(parts.values())))
builtin(dataclasses.asdict)(lambda b, x: _flattened(b, x, lambda parts: new_record(b, dict, parts)))
