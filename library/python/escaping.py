"""Makes an instance before its `__init__` runs, because that stores `self` somewhere.

Other instances are made when their `__init__` ends, from its variables. Here a field that someone
could read before it is assigned starts as `unbound`. The others start with no value at all.
"""

import ast
import dataclasses
from collections.abc import Sequence
from types import FunctionType

from ...dialects import core
from ...frontend import steps
from ...frontend.inference.builder import UNBOUND, Builder, constant
from ...frontend.inference.coercion import coerce
from ...frontend.names import body_of
from ...frontend.source import definition_of
from ...frontend.tree import Value
from ...frontend.types import NEVER, Static, Type


def unread(b: Builder, type: Type) -> Value:
    """What a field holds that is sure to be assigned before it is read."""
    if isinstance(type, Static):
        return constant(type.value)
    step = b.perform(steps.Op("ub.poison", [], ((core.UNREAD, ""),)))
    step.results = [Value(type, step=step)]
    return step.results[0]


def new_instance(b: Builder, cls: type, names: Sequence[str], has_hook: bool) -> Value:
    """An instance with no field set. `has_hook` says that its class has a `__setattr__`."""
    classes = b.program.classes
    if not classes.is_recursive(cls):  # All its instances then have one type, which stores widen.
        classes.note_recursion(cls)
    early: set[str] = set()
    if not has_hook:
        _assigns_first(cls.__mro__, {*names}, early)
    record = classes.record(cls, {n: NEVER if n in early else UNBOUND.type for n in names})
    fields = [
        unread(b, type)
        if name in early
        else coerce(b, UNBOUND if name in names else constant(None), type)  # Or a cached value.
        for name, type in [*record.fields.items()]
    ]
    b.program.written.add(record)
    return b.emit(steps.Make(fields), record, fresh=True)


def _assigns_first(bases: Sequence[type], fields: set[str], assigned: set[str]) -> bool:
    """Collect the fields that `__init__` assigns before `self` is used in any other way.

    Gives whether it never is.
    """
    at = next(at for at, base in enumerate(bases) if "__init__" in vars(base))
    function = vars(bases[at])["__init__"]
    if not isinstance(function, FunctionType):
        return bases[at] is object
    is_generated = function.__code__.co_qualname.startswith("__create_fn__")
    if dataclasses.is_dataclass(owner := bases[at]) and is_generated:
        assigned.update(field.name for field in dataclasses.fields(owner) if field.init)
        return not hasattr(owner, "__post_init__")
    if (node := definition_of(function)) is None or not node.args.args:
        return False
    this = node.args.args[0].arg
    for statement in body_of(node):
        match statement:
            case ast.Expr(
                ast.Call(ast.Attribute(ast.Call(ast.Name("super"), []), "__init__"), given, named)
            ):
                is_private = all(_keeps(each, this, fields, assigned) for each in (*given, *named))
                if not (is_private and _assigns_first(bases[at + 1 :], fields, assigned)):
                    return False
            case _ if not _keeps(statement, this, fields, assigned):
                return False
            case ast.Assign(targets):
                assigned.update(name for each in targets for name in _stored(each, this))
            case ast.AnnAssign(target, value=ast.expr()):
                assigned.update(_stored(target, this))
    return True


def _keeps(code: ast.AST, this: str, fields: set[str], assigned: set[str]) -> bool:
    """Whether code uses `this` only to assign fields, or to read those that are `assigned`."""
    match code:
        case ast.AugAssign(ast.Attribute(ast.Name(owner), name)) if owner == this:
            return name in assigned and _keeps(code.value, this, fields, assigned)
        case ast.Attribute(ast.Name(owner), name, context) if owner == this:
            return name in (fields if isinstance(context, ast.Store) else assigned)
        case ast.Name(name):
            return name not in (this, "super")
        case ast.Return():
            return False
    return all(_keeps(each, this, fields, assigned) for each in ast.iter_child_nodes(code))


def _stored(target: ast.AST, this: str) -> list[str]:
    match target:
        case ast.Attribute(ast.Name(owner), name) if owner == this:
            return [name]
        case ast.Tuple(items) | ast.List(items):
            return [name for item in items for name in _stored(item, this)]
    return []
