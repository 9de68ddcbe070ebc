"""Makes instances: calls of classes, `dataclasses.replace`, and the makers of named tuples."""

import ast
import dataclasses
import inspect
import operator
import types
import typing
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...frontend.annotations import signature_of
from ...frontend.classes import (
    declared_fields,
    is_frozen,
    is_named_tuple,
    python_class,
)
from ...frontend.facts import Disordered, Escapes
from ...frontend.inference.builder import UNBOUND, Builder, constant
from ...frontend.inference.catches import new_exception
from ...frontend.inference.instances import outline
from ...frontend.inference.narrowing import Super, class_of
from ...frontend.inference.outer import read_outer
from ...frontend.inference.records import new_record
from ...frontend.names import body_of, own_nodes
from ...frontend.references import Reference
from ...frontend.registry import (
    Builtin,
    attribute,
    builtin,
    method,
)
from ...frontend.source import Definition, definition_of
from ...frontend.tree import Value, is_transient
from .assignment import require_plain_field, set_field
from .escaping import new_instance
from .objects import (
    Draft,
    draft_of,
    field_names,
    fields_of_record,
    find_method,
    get_attribute,
    has_own_setter,
    hook_owner,
    owner_of,
    require_no_hook,
    users_hook,
)

_NAMED_TUPLE: Any = typing.NamedTuple
"""Stands for every such class in the table of methods."""


def construct(
    b: Builder, cls: type, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    """Call a class. `__init__` is inlined, but outlined where it makes more of its own class."""
    values = [*arguments, *keywords.values()]
    owners = (variable[0] for variable in b.env if isinstance(variable, tuple))
    is_nested = any(isinstance(owner, Draft) and owner.cls is cls for owner in owners)
    if not is_nested or b.catches.classes or any(is_transient(each.type) for each in values):
        return _construct(b, cls, arguments, keywords)

    def body(inner: Builder, *given: Value) -> Value:
        named = dict(zip(keywords, given[len(arguments) :], strict=True))
        return _construct(inner, cls, given[: len(arguments)], named)

    return outline(b, ("construct", cls, *keywords), cls.__name__, values, body)


builtin(new_exception, splits_unions=False)(
    lambda b, cls, /, *arguments, **keywords: construct(b, cls.constant, arguments, keywords)
)


def _construct(
    b: Builder, cls: type, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    if not _has_plain_new(cls):
        require_no_hook(b, cls, "__new__")
    require_no_hook(b, type(cls), "__call__", "make the instance outside")
    names = list(dict.fromkeys([*(declared_fields(cls) or ()), *_assigned_by_initialisers(cls)]))
    if hook_owner(cls, "__setattr__") and not declared_fields(cls):
        names = []  # It may keep them anywhere.
    names += [name for name in b.program.classes.late.get(cls, ()) if name not in names]
    if not declared_fields(cls):
        names = [name for name in names if not has_own_setter(cls, name)]
    for name in names:
        require_plain_field(b, cls, name)
    draft = Draft(cls, names, b.program)
    if b.program.facts.holds(Escapes(cls)):  # Its record must exist first, with no field set.
        this = new_instance(b, cls, names, hook_owner(cls, "__setattr__") is not None)
    else:
        this = constant(draft)
        b.env.update({(draft, name): UNBOUND for name in names})
    if (initialise := find_method(b, this, "__init__")) is not None:
        b.call(initialise, *arguments, **keywords)
    else:
        maker = cls if is_named_tuple(cls) else owner_of(cls.__mro__, "__init__")
        _initialise(b, this, maker or object, arguments, keywords)
    if not draft_of(this):
        return this
    fields = {name: b.env.pop((draft, name)) for name in names}
    for name, value in fields.items():
        if (
            value is UNBOUND
            and name not in b.program.classes.late.get(cls, ())
            and hasattr(cls, name)
            and not inspect.ismemberdescriptor(getattr(cls, name))
        ):
            fields[name] = get_attribute(b, constant(cls), constant(name))
            b.program.facts.note(Disordered(cls))  # CPython's instance does not have it yet.
    return new_record(b, cls, fields)


def _has_plain_new(cls: type) -> bool:
    """Whether each `__new__` only returns `super().__new__(cls)`."""
    for base in cls.__mro__[:-1]:
        if "__new__" not in vars(base) or base.__module__ == "typing":
            continue
        node = definition_of(base.__new__) if inspect.isfunction(base.__new__) else None
        if not (isinstance(node, ast.FunctionDef) and node.args.args):
            return False
        body, this = node.body[bool(ast.get_docstring(node)) :], node.args.args[0].arg
        parents = "super()", "object", f"super({base.__name__}, {this})"
        if [*map(ast.unparse, body)] not in ([f"return {p}.__new__({this})"] for p in parents):
            return False
    return True


@attribute(super, "__init__")
def _(b: Builder, proxy: Value) -> Value:
    """The next `__init__`, if it is one that `dataclass` wrote, or that of a built-in class."""
    parent: Super = proxy.constant

    def initialise(b: Builder, /, *arguments: Value, **keywords: Value) -> None:
        if not parent.is_of_plain_exception:
            _initialise(b, parent.receiver, parent.initialiser, arguments, keywords)

    return constant(
        Builtin(initialise, False, ignores_message=lambda _: parent.is_of_plain_exception)
    )


def _initialise(
    b: Builder, this: Value, cls: type, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> None:
    """Do what the `__init__` of a dataclass or the `__new__` of a named tuple, `cls`, does."""
    try:
        given = signature_of(cls).bind(*arguments, **keywords).arguments
    except TypeError as error:
        raise b.python_error(f"{cls.__name__}(): {error}") from None
    extra: list[Value] = []
    names = field_names(this)
    for name in getattr(cls, "_field_defaults", ()):
        given.setdefault(name, read_outer(b, Reference(getattr(cls, "_field_defaults"), name)))  # noqa: B009
    for name, field in getattr(cls, "__dataclass_fields__", {}).items():
        if name not in given and field.default_factory is not dataclasses.MISSING:
            b.inlined += (name,)  # Each field's list is made at a site of its own.
            given[name] = b.call(field.default_factory)
            b.inlined = b.inlined[:-1]
        elif name not in given and field.default is not dataclasses.MISSING:
            given[name] = read_outer(b, Reference(field, "default"))
        if name not in names and name in signature_of(cls).parameters:
            extra.append(given[name])
    hook = None if is_frozen(cls) else users_hook(b, this, "__setattr__")
    for name in filter(given.__contains__, names):
        if hook:
            b.call(hook, constant(name), given[name])
        else:
            set_field(b, this, name, given[name])
    if dataclasses.is_dataclass(cls) and hasattr(cls, "__post_init__"):
        b.call(find_method(b, this, "__post_init__"), *extra)


def _assigned_by_initialisers(cls: type) -> list[str]:
    """The attributes that the initialisers and their callees set on `self`, bases first."""
    names: list[str] = []
    methods = ["__init__", "__post_init__"]
    for caller in methods:
        for node in _definitions_of(cls, caller):
            this = node.args.args[0].arg
            for each in own_nodes(body_of(node)):
                match each:
                    case ast.Attribute(ast.Name(owner), name, ast.Store()) | ast.Call(
                        ast.Attribute(attr="__setattr__"),
                        [ast.Name(owner), ast.Constant(str(name)), _],
                    ) if owner == this:
                        is_property = isinstance(getattr(cls, name, None), property)
                        if name not in (found := methods if is_property else names):
                            found.append(name)
                    case ast.Call(ast.Attribute(ast.Name(owner), name)) if (
                        owner == this and name not in methods
                    ):
                        methods.append(name)
    return names


def _definitions_of(cls: type, name: str) -> Iterator[Definition]:
    """Each base's method of this name, or its property's setter."""
    for base in reversed(cls.__mro__):
        member = vars(base).get(name)
        function = member.fset if isinstance(member, property) else member
        node = definition_of(function) if isinstance(function, types.FunctionType) else None
        if node is not None and node.args.args:
            yield node


@builtin(dataclasses.replace)
def _(b: Builder, record: Value, /, **changes: Value) -> Value:
    if not dataclasses.is_dataclass(python_class(class_of(record.type))):
        raise b.python_error(f"replace() needs a dataclass, found {record.type}", record)
    return _replace(b, record, **changes)


@method(_NAMED_TUPLE, "_replace")
def _replace(b: Builder, record: Value, /, **changes: Value) -> Value:
    cls = class_of(record.type)
    accepted = signature_of(cls).parameters
    kept = {name: value for name, value in fields_of_record(b, record).items() if name in accepted}
    return construct(b, cls, (), kept | changes)


@method(_NAMED_TUPLE, "_make")
def _(b: Builder, cls: Value, iterable: Value) -> Value:
    names, items = cls.constant._fields, b.call(tuple, iterable)
    is_whole = b.call(operator.eq, b.call(len, items), constant(len(names)))
    b.check(is_whole, "TypeError", f"expected {len(names)} arguments")
    fields = {name: b.call(operator.getitem, items, constant(k)) for k, name in enumerate(names)}
    return new_record(b, cls.constant, fields)


method(_NAMED_TUPLE, "_asdict")(lambda b, record: b.call(dict, **fields_of_record(b, record)))
