"""Dispatches a call on the kind of its callee: closure, transform, library function or class."""

import enum
import inspect
import operator
import types
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, singledispatch
from typing import Any, get_origin

import numpy as np

from ...frontend import steps
from ...frontend.callables import Code, Partial, split_callable
from ...frontend.callbacks import Method
from ...frontend.classes import is_library, is_record_class, python_class
from ...frontend.facts import Fact
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.call_sites import SPREAD
from ...frontend.inference.frames import Closure, Packed, inherit_captures
from ...frontend.inference.functions import call_function, closure_of
from ...frontend.inference.narrowing import class_of
from ...frontend.inference.outer import read_outer
from ...frontend.inference.program import Final
from ...frontend.mapping import Vmap
from ...frontend.names import name_as_called
from ...frontend.references import Reference
from ...frontend.registry import FUNCTIONS, Builtin, Hook, provides
from ...frontend.replacements import replacement_for
from ...frontend.transforms import Transform
from ...frontend.tree import Value
from ...frontend.types import (
    Array,
    Function,
    Opaque,
    Record,
    Scalar,
    Static,
    String,
    Tuple,
    Type,
    Union,
    is_kind,
    reachable,
)
from .. import load_tables_of
from ..callbacks import objects as opaque
from ..callbacks.calls import call_as_written
from ..callbacks.naming import qualified_name
from ..derivatives import transforms as derivatives
from ..mapping.calls import call_mapped
from ..numpy import empty_rows, routine_calls
from ..numpy.routines import poly1d
from ..scipy.names import scipy_name
from . import cached_values, float_errors, memos, mixed_arguments, objects
from .construction import construct
from .kernels import is_in_routine, running_function
from .routines import flags
from .routines.containers import member_with_value
from .starred import call_starred

Keywords = Mapping[str, Value]


@provides(Hook.CALL)
def invoke(b: Builder, callee: Value, arguments: Sequence[Value], keywords: Keywords) -> Value:
    result = _invoke(b, callee, arguments, keywords)
    return inherit_captures(result, (callee, *arguments, *keywords.values()))


def _invoke(b: Builder, callee: Value, arguments: Sequence[Value], keywords: Keywords) -> Value:
    if SPREAD in keywords and isinstance(keywords[SPREAD].type, Tuple) and _binds(callee.type):
        return call_starred(b, callee, arguments, keywords)
    match callee.type:
        case Union():
            return b.dispatch(callee, lambda member: invoke(b, member, arguments, keywords))
        case Function(Packed(target)):
            captures = b.parts(b.part(callee, 0))
            type = Function(target, tuple(each.type for each in captures))
            return invoke(
                b, b.emit(steps.Make(captures), type, parts=captures), arguments, keywords
            )
        case Function(Partial(names)):
            function, *given = b.parts(callee)
            count = len(given) - len(names)
            named = dict(zip(names, given[count:], strict=True))
            return b.call(function, *given[:count], *arguments, **{**named, **keywords})
        case Function(Vmap() as transform):
            return call_mapped(b, transform, b.part(callee, 0), arguments, keywords)
        case Function(Transform() as transform):
            return derivatives.call_transform(b, transform, b.parts(callee), arguments, keywords)
        case Function(Code() as code):
            return call_function(b, closure_of(b, code), b.parts(callee), arguments, keywords)
        case Function(Closure() as closure):
            return call_function(b, closure, b.parts(callee), arguments, keywords)
        case Record(cls=cls) if any("__call__" in vars(base) for base in cls.__mro__):
            return invoke(b, b.call(getattr, callee, constant("__call__")), arguments, keywords)
        case Opaque(cls) if _is_polynomial_at_floats(b, cls, arguments, keywords):
            return b.call(poly1d.called_in_python, callee, *arguments)
        case Opaque():
            return call_as_written(b, callee, arguments, keywords)
        case Static(Method() as method):
            held = _call_on_frames(b, method, arguments, keywords, is_compiled=False)
            return held or opaque.call_method(b, method, arguments, keywords)
        case Static(function) if (replacement := _replacement(b, function)) is not None:
            return b.call(replacement, *arguments, **keywords)
        case Static(function) if callable(function) or isinstance(function, Builtin):
            return _call_known(b, function, arguments, keywords)
    raise b.python_error(f"a value of type {callee.type} cannot be called", callee)


def _binds(callee: Type) -> bool:
    """Whether it needs its starred arguments counted, and neither forwards them nor calls back."""
    match callee:
        case Function(target):
            return not isinstance(target, Packed | Partial)
        case Static(Method()):
            return False
        case Static(function):
            is_definition = inspect.isroutine(function) or isinstance(function, type | np.ufunc)
            return _key(function) in FUNCTIONS or not (is_definition and is_library(function))
    return False


def _call_on_frames(
    b: Builder, function: Any, arguments: Sequence[Value], keywords: Keywords, is_compiled: bool
) -> Value | None:
    if not load_tables_of("pandas"):
        return None
    from ..pandas.calls import call_on_frames

    return call_on_frames(b, function, arguments, keywords, is_compiled)


def _replacement(b: Builder, function: object) -> object:
    """What a user has given in place of `function`. It is not for itself, nor for the library."""
    if (replacement := replacement_for(function)) is None:
        return None
    if is_in_routine(b) and is_library(function):  # A routine also runs the user's generators.
        return None
    return None if running_function(b) is inspect.unwrap(replacement) else replacement


def _call_known(b: Builder, function: Any, arguments: Sequence[Value], keywords: Keywords) -> Value:
    def call(values: Sequence[Value]) -> Value:
        named = dict(zip(keywords, values[len(arguments) :], strict=True))
        plain = partial(_call_object, b, function, keywords=named)
        return empty_rows.guarded(b, function, values[: len(arguments)], named, plain)

    key = _key(function)
    if result := _call_on_frames(b, function, arguments, keywords, key in FUNCTIONS):
        return result
    is_numerical = key in FUNCTIONS and routine_calls.is_numerical(function)
    if key in FUNCTIONS and (
        result := opaque.call_on_objects(b, function, arguments, keywords, is_numerical)
    ):
        return result
    if is_numerical:
        return mixed_arguments.call_numpy(b, function, [*arguments, *keywords.values()], call)
    result = call([*mixed_arguments.for_pythons_own(b, key, arguments), *keywords.values()])
    float_errors.of_function(b, key, result, arguments)
    return result


def _call_object(
    b: Builder, function: Any, arguments: Sequence[Value], keywords: Keywords
) -> Value:
    key = _key(function)
    entry = FUNCTIONS.get(key, None if isinstance(key, str) else function)
    if isinstance(entry, Builtin):
        return _call_builtin(b, entry, qualified_name(function), arguments, keywords)
    if getattr(entry, "__code__", None) is _SINGLE_DISPATCH and arguments:
        return _call_registered(b, entry, arguments, keywords)
    parts = split_callable(entry)
    if parts and not isinstance(parts[0], Code):
        # A wrapper that is known by its identity, such as one that its own function calls.
        return invoke(b, objects.outer_callable(b, entry, *parts), arguments, keywords)
    if isinstance(entry, types.FunctionType) and (not is_library(entry) or _is_ordering(entry)):
        is_numerical = isinstance(key, str) or qualified_name(function).startswith("numpy.")
        keywords = routine_calls.with_numbers(b, keywords) if is_numerical else keywords
        call = partial(call_function, b, closure_of(b, entry), (), keywords=keywords)
        return (
            routine_calls.with_known_ranks(b, arguments, call) if is_numerical else call(arguments)
        )
    if isinstance(entry, operator.itemgetter | operator.attrgetter):
        getter = b.call(type(entry), *map(b.literal, entry.__reduce__()[1]))
        return invoke(b, getter, arguments, keywords)
    if isinstance(entry, np.vectorize):
        return invoke(b, routine_calls.vectorized(b, entry), arguments, keywords)
    cls: Any = get_origin(entry) or entry
    if isinstance(cls, type) and is_record_class(cls):
        return construct(b, cls, arguments, keywords)
    if isinstance(cls, enum.EnumType):
        objects.require_no_hook(b, cls, "_missing_", "look the value up in a dict")
        return b.call(
            flags.checked if issubclass(cls, enum.Flag) else member_with_value,
            constant(cls),
            *arguments,
        )
    if hasattr(entry, "cache_clear") and (
        wrapped := read_outer(b, Reference(entry, "__wrapped__"))
    ):
        compute = partial(memos.call_cached, b, entry, wrapped, arguments, keywords)
        return cached_values.cached_call(b, entry, arguments, keywords, compute)
    if (
        isinstance(entry, types.MethodDescriptorType)
        and arguments
        and not opaque.is_opaque(arguments[0])
    ):
        first, *rest = arguments
        return b.dispatch(first, lambda each: invoke(b, _bound(b, entry, each), rest, keywords))
    if bound := opaque.as_method(function, arguments):
        return opaque.call_method(b, *bound, keywords)
    if _is_polynomial_at_floats(b, type(function), arguments, keywords):
        return b.call(poly1d.called_in_python, constant(function), *arguments)
    instead = _INSTEAD.get(name := qualified_name(function))
    if instead and (name not in ("id", "hash") or any(map(_has_identity, arguments))):
        raise b.error(f"'{name}' cannot be compiled; {instead}", Final)
    return call_as_written(b, constant(function), arguments, keywords)


def _is_polynomial_at_floats(
    b: Builder, cls: type, arguments: Sequence[Value], keywords: Keywords
) -> bool:
    is_polynomial = issubclass(cls, np.poly1d) or cls.__module__.startswith("numpy.polynomial.")
    if not is_polynomial or keywords or len(arguments) != 1:
        return False
    is_float = is_kind(getattr(arguments[0].type, "element", arguments[0].type), "f")
    is_numbers = isinstance(arguments[0].type, Scalar | Array) and is_float
    return is_numbers and b.program.facts.holds(Fact.DIFFERENTIATES)


def _has_identity(value: Value) -> bool:
    """Whether `id` or `hash` could tell a copy of it from the original."""
    kinds = Opaque | Static | Scalar | String | Tuple | Union
    return not all(isinstance(each, kinds) for each in reachable([value.type]))


def _bound(b: Builder, method: types.MethodDescriptorType, receiver: Value) -> Value:
    """A built-in class's method that was named on the class, as in `map(str.upper, names)`."""
    name = method.__name__
    if getattr(python_class(class_of(receiver.type)), name, None) is not method:
        raise b.error(f"'{method.__qualname__}' cannot be applied to {receiver.type}; call .{name}")
    return b.call(getattr, receiver, constant(name))


def _is_ordering(function: types.FunctionType) -> bool:
    """Whether `total_ordering` supplied it, as plain Python with a name like `_gt_from_lt`."""
    return function.__module__ == "functools" and "_from_" in function.__code__.co_name


_SINGLE_DISPATCH = singledispatch(lambda _: None).__code__  # pyright: ignore[reportAttributeAccessIssue]


@dataclass(frozen=True)
class _Registered:
    """What a `singledispatch` function calls for a class, so that a reference can name it."""

    function: Any
    cls: type

    @property
    def implementation(self) -> object:
        return self.function.dispatch(self.cls)


def _call_registered(
    b: Builder, function: Any, arguments: Sequence[Value], keywords: Keywords
) -> Value:
    # A registry has no fingerprint, so this guard keeps a choice out of other processes.
    b.program.rely_on(Reference(function, "registry"))

    def call(first: Value) -> Value:
        choice = _Registered(function, b.call(type, first).constant)
        chosen = read_outer(b, Reference(choice, "implementation"))
        return b.call(chosen, first, *arguments[1:], **keywords)

    return b.dispatch(arguments[0], call)


def _key(function: object) -> Hashable:
    """A function's key in the tables. The API's and SciPy's are names, to spare their imports."""
    key = getattr(function, "__tanoak_intrinsic__", function)
    if not isinstance(key, Hashable):
        return None
    if inspect.isbuiltin(function) and function.__module__ == "bottleneck.reduce":
        return f"bottleneck.{name_as_called(function)}"
    return key if key in FUNCTIONS else scipy_name(function) or key


_INSTEAD = {
    **dict.fromkeys(
        [
            "eval",
            "exec",
            "locals",
            "globals",
            "dir",
            "breakpoint",
            "inspect.stack",
            "inspect.currentframe",
            "sys._getframe",
        ],
        "it reads the variables of its caller, which compiled code does not keep",
    ),
    "hash": "compare the values themselves",
    "id": "keep an integer label in a field",
}


def _call_builtin(
    b: Builder, entry: Builtin, name: str, arguments: Sequence[Value], keywords: Keywords
) -> Value:
    for position, value in enumerate(arguments if entry.splits_unions else ()):
        if isinstance(value.type, Union):

            def arm(member: Value, at: int = position) -> Value:
                narrowed = [*arguments[:at], member, *arguments[at + 1 :]]
                return _call_builtin(b, entry, name, narrowed, keywords)

            return b.dispatch(value, arm)
    try:
        entry.check_call(len(arguments), (*keywords,))
    except TypeError as error:
        wanted = ", ".join(list(entry.signature.parameters)[1:])
        raise b.error(f"{name}(): {error}; in compiled code it takes ({wanted})") from None
    return entry.handler(b, *arguments, **keywords) or constant(None)
