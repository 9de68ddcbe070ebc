"""Operations on objects that stay in CPython."""

import inspect
import operator
import types
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NoReturn

import numpy as np

from ...frontend import steps
from ...frontend.callables import Partial
from ...frontend.callbacks import Method
from ...frontend.classes import is_library
from ...frontend.inference import integers
from ...frontend.inference.builder import Builder, Variable, constant
from ...frontend.inference.frames import make_function
from ...frontend.inference.narrowing import class_of, require_member
from ...frontend.inference.outer import read_outer
from ...frontend.inference.records import new_record
from ...frontend.inference.streams import Consumer, Pulled
from ...frontend.references import Reference
from ...frontend.registry import METHODS, Hook, provides
from ...frontend.tree import Label, Value
from ...frontend.types import INT, Array, Opaque, Record, Scalar, Static, reachable
from . import helpers
from .behaviour import GENERATORS
from .calls import call_as_written, call_back

Keywords = Mapping[str, Value]

_ON_FIRST: list[object] = [
    *(getattr, setattr, delattr, hasattr, vars, len, next, reversed, str, repr, format, hash),
    *(bool, int, float, complex, abs, round, dict, tuple, operator.truth, operator.index),
    *(operator.getitem, operator.setitem, operator.delitem, operator.contains),
]
"""The functions that leave the work to the class of their first argument."""

_IDENTITY = operator.is_, operator.is_not


def _is_among(function: object, functions: Sequence[object]) -> bool:
    return any(function is each for each in functions)


def _is_operator(function: object) -> bool:
    module = getattr(function, "__module__", None)
    is_builtin = _is_among(function, [divmod, pow])
    return (is_builtin or module == "_operator") and not isinstance(function, type)


def is_opaque(value: Value) -> bool:
    return any(isinstance(each, Opaque) for each in value.members)


def call_on_objects(
    b: Builder, function: Any, arguments: Sequence[Value], keywords: Keywords, is_numerical: bool
) -> Value | None:
    """The call of a function that the library knows, if an argument's being opaque changes it."""
    values = [*arguments, *keywords.values()]
    if function is getattr and _is_librarys_state(*arguments):
        return call_back(b, constant(getattr), arguments, keywords)
    if not any(map(is_opaque, values)) or function is operator.not_:
        return None
    is_on_first = _is_among(function, _ON_FIRST)
    if not (is_numerical or is_on_first or _is_operator(function)):
        return None
    for at, value in enumerate(arguments):
        if is_opaque(value) and len(value.members) > 1:
            return b.dispatch(value, partial(_with_member, b, function, arguments, keywords, at))
    first = arguments[0] if arguments else constant(None)
    if _is_among(function, _IDENTITY):
        return _compare_addresses(b, function, *arguments)
    if is_on_first and not is_opaque(first):
        is_key = isinstance(first.type, Array) and is_opaque(arguments[1])
        return _on_arrays(b, function, arguments, keywords) if is_key else None
    if function is getattr and (method := _method(b, *arguments)):
        return method
    if is_numerical or any(isinstance(each.type, Array) for each in arguments):
        if (result := _on_arrays(b, function, arguments, keywords)) is not None:
            return result
    elif not is_on_first and _has_method_for(function, first):
        return None
    return call_back(b, constant(function), arguments, keywords)


def _is_librarys_state(owner: Value, name: Value | None = None, *_: Value) -> bool:
    """Whether it is a container such as `sys.modules`, which is too large and too busy to copy."""
    module = owner.constant
    if not (isinstance(module, types.ModuleType) and name and isinstance(name.constant, str)):
        return False
    home = types.SimpleNamespace(__module__=module.__name__)
    return is_library(home) and isinstance(vars(module).get(name.constant), dict | list | set)


def _with_member(
    b: Builder,
    function: Any,
    arguments: Sequence[Value],
    keywords: Keywords,
    at: int,
    member: Value,
) -> Value:
    return b.call(function, *arguments[:at], member, *arguments[at + 1 :], **keywords)


def _has_method_for(operator_: Any, left: Value) -> bool:
    """Whether a compiled instance has its own special method for an operator."""
    name = operator_.__name__.strip("_")
    records = (each for each in left.members if isinstance(each, Record))
    return any(hasattr(r.cls, f"__{n}__") for r in records for n in (name, name.removeprefix("i")))


def _on_arrays(
    b: Builder, function: Any, arguments: Sequence[Value], keywords: Keywords
) -> Value | None:
    """The compiled call, if each object is a sequence that NumPy would make an array of."""
    objects = [each.type for each in arguments if isinstance(each.type, Opaque)]
    has_numbers = any(
        isinstance(t, Scalar) and t.kind in "fc" for t in reachable(v.type for v in arguments)
    )
    is_key = function is operator.getitem or function is operator.setitem
    if not (objects and (has_numbers or is_key) and all(t.cls in (list, tuple) for t in objects)):
        return None
    arrays = [b.call(np.array, each) if is_opaque(each) else each for each in arguments]
    return None if any(map(is_opaque, arrays)) else b.call(function, *arrays, **keywords)


def _compare_addresses(b: Builder, function: object, x: Value, y: Value) -> Value | None:
    if not (isinstance(x.type, Opaque) and x.type == y.type):
        is_possible = any(isinstance(v.type, Static) and callable(v.constant) for v in (x, y))
        return call_back(b, constant(function), [x, y], {}) if is_possible else None
    x, y = (b.emit(steps.Same(each), INT) for each in (x, y))
    return integers.compare(b, "==" if function is operator.is_ else "!=", x, y)


def _method(b: Builder, owner: Value, name: Value, *_: Value) -> Value | None:
    """A method, bound with no call back. One that the user wrote is compiled."""
    assert isinstance(owner.type, Opaque)
    cls = owner.type.cls
    member = inspect.getattr_static(cls, name.constant, None) if name.is_constant else None
    if not inspect.isroutine(member) or not callable(member) or isinstance(member, staticmethod):
        return None
    if name.constant in getattr(owner.type.sample, "__dict__", ()):
        return None
    is_users = isinstance(member, types.FunctionType) and not is_library(member)
    function = read_outer(b, Reference(cls, name.constant)) if is_users else None
    return make_function(b, Partial(), [function or constant(Method(name.constant)), owner])


def call_method(
    b: Builder, method: Method, arguments: Sequence[Value], keywords: Keywords
) -> Value:
    """A generator's draw may have a routine, which gives it a derivative."""
    cls = class_of(arguments[0].type) if len(arguments[0].members) == 1 else None
    if cls in GENERATORS and (routine := METHODS.get((cls, method.name))) is not None:
        return b.call(routine, *arguments, **keywords)
    return call_as_written(b, constant(method), arguments, keywords)


def as_method(function: object, arguments: Sequence[Value]) -> tuple[Method, list[Value]] | None:
    """A library's method, with its receiver first, whether it came bound or not."""
    name, owner = getattr(function, "__name__", ""), getattr(function, "__self__", None)
    if isinstance(function, types.BuiltinMethodType):
        is_bound = not isinstance(owner, types.ModuleType | type | None)
        return (Method(name), [constant(owner), *arguments]) if is_bound else None
    cls = arguments[0].type.cls if arguments and isinstance(arguments[0].type, Opaque) else None
    is_unbound = cls is not None and getattr(cls, name, None) is function and is_library(cls)
    return (Method(name), [*arguments]) if is_unbound else None


def items_of_object(b: Builder, iterable: Value) -> Pulled:
    items = call_back(b, constant(helpers.Items), [iterable], {})

    def take(end: Label) -> Value:
        item = call_back(b, constant(Method("advance")), [items], {})
        return require_member(b, item, lambda type: type != Static(helpers.End), end)

    def run(consume: Consumer, carried: Sequence[Variable]) -> None:
        b.scope(lambda end: b.loop(None, lambda _: consume(take(end)), carried))

    return Pulled(run, take)


@provides(Hook.KEYWORDS)
def _keywords(b: Builder, mapping: Value) -> Value:
    """An opaque mapping as a dict with fixed keys."""

    def record(keys: Value) -> Value:
        items = {key: b.call(operator.getitem, mapping, constant(key)) for key in keys.constant}
        return new_record(b, dict, items)

    return b.dispatch(call_back(b, constant(helpers.keys_of), [mapping], {}), record)


@provides(Hook.THROW)
def _throw(b: Builder, error: Value, *arguments: Value) -> NoReturn:
    helper = helpers.throw if isinstance(error.type, Opaque) else helpers.throw_new
    with b.catches.set_to(()):
        call_back(b, constant(helper), [error, *arguments], {})
    b.require(constant(False), "RuntimeError", "CPython was to raise an exception here")
    b.unreachable()
