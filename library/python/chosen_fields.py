"""`getattr` and `setattr` of a name that is chosen at run time, as a search of the fields.

Any other name is learnt from the run that first has it.
"""

import operator
from collections.abc import Callable, Hashable, Sequence
from inspect import isroutine

from ...frontend.cached_properties import property_of
from ...frontend.classes import is_library
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.narrowing import class_of
from ...frontend.inference.program import NeedsName
from ...frontend.registry import HOOKS, Hook
from ...frontend.tagged import is_number
from ...frontend.tree import Value
from ...frontend.types import (
    STR,
    Function,
    Record,
    Scalar,
    Static,
    Type,
    family,
    is_kind,
    members_of,
)

_UNWRITABLE = "a name that is chosen at run time must be that of a field of the value's type"
_UNREADABLE = "a name that is chosen at run time must be that of a field, or of a method to call"


def is_chosen_at_run_time(b: Builder, owner: Value, name: Value) -> bool:
    """Whether to search the fields. Inlining is tried first, to make `name` a constant."""
    is_record = isinstance(owner.type, Record) and owner.type.cls is not dict
    if not is_record or name.type != STR or name.is_constant:
        return False
    if b.position not in b.program.chosen_names:
        raise NeedsName(b.position, "an attribute's name is not known at compile time")
    return True


def read_chosen(b: Builder, owner: Value, name: Value) -> Value:
    fields = _fields(owner)
    names = [*fields]
    if b.callee is b.expression:
        names = [each for each in names if _is_callable(fields[each])] + _methods(owner)
    elif not b.program.is_strict and len({_kind(each) for each in fields.values()}) > 1:
        names = []  # The result would have the types of fields that are never asked for.
    return _search(b, name, names, _UNREADABLE, lambda label: b.call(getattr, owner, label))


def write_chosen(b: Builder, owner: Value, name: Value, value: Value) -> Value:
    names = [each for each, type in _fields(owner).items() if _holds(type, value.type)]
    return _search(b, name, names, _UNWRITABLE, lambda label: b.call(setattr, owner, label, value))


def _fields(owner: Value) -> dict[str, Type]:
    assert isinstance(owner.type, Record)
    fields = {} if owner.type.is_stand_in else owner.type.fields
    return {name: type for name, type in fields.items() if not property_of(name)}


def _kind(type: Type) -> Hashable:
    return Scalar if is_number(type) else family(type)


def _is_callable(type: Type) -> bool:
    return any(isinstance(each, Function | Static | Record) for each in members_of(type))


def _methods(owner: Value) -> list[str]:
    cls = class_of(owner.type)
    own = (name for base in cls.__mro__ if not is_library(base) for name in vars(base))
    return [n for n in dict.fromkeys(own) if not n.startswith("__") and isroutine(getattr(cls, n))]


def _holds(field: Type, value: Type) -> bool:
    """Whether a field may be the target of a store: at most its class of number may widen."""
    families = {family(each) for each in members_of(field)}
    takes_numbers = any(is_kind(each, "fc") for each in members_of(field))
    takes_integers = any(is_kind(each, "iu") for each in members_of(field))
    return all(
        family(each) in families
        or (takes_numbers and is_kind(each, "biuf"))
        or (takes_integers and is_kind(each, "biu"))
        for each in members_of(value)
    )


def _search(
    b: Builder, name: Value, labels: Sequence[str], missing: str, action: Callable[[Value], Value]
) -> Value:
    if not (labels or b.program.is_strict):
        return HOOKS[Hook.LEARN](b, name, action)
    if not labels:
        b.require(constant(False), "ValueError", missing)
    label = constant(labels[0])
    return b.choose(
        b.call(operator.eq, name, label),
        lambda: action(label),
        lambda: _search(b, name, labels[1:], missing, action),
    )
