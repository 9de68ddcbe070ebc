"""The handler of `in_scipy`, which has CPython run a solver on compiled functions."""

from types import FunctionType

from ...frontend import steps
from ...frontend.classes import is_library, is_users_class
from ...frontend.facts import Fact
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.frames import make_function
from ...frontend.inference.recorder import placeholder
from ...frontend.registry import builtin
from ...frontend.transforms import Transform
from ...frontend.tree import Value
from ...frontend.types import Function, Opaque, Record, Static, Tuple, Type, is_kind, reachable
from ..callbacks.calls import call_back
from ..python.objects import bind
from .routines.solvers import surrogates
from .stats import frozen_method_name


@builtin(surrogates.in_scipy, splits_unions=False)
def _(b: Builder, example: Value, solver: Value, /, *arguments: Value, **options: Value) -> Value:
    operands = [_compiled(b, _stopped(b, each)) for each in arguments]
    named = {name: _compiled(b, _stopped(b, each)) for name, each in options.items()}
    expected = None if example.constant is ... else _received(example.type)
    return _stopped(b, call_back(b, solver, operands, named, expected=expected))


@builtin(surrogates.may_vary, splits_unions=False)
def _(b: Builder, *values: Value) -> Value:
    parts = reachable(each.type for each in values if not each.is_constant)
    has_floats = any(is_kind(each, "fc") for each in parts)
    return constant(has_floats and b.program.facts.holds(Fact.DIFFERENTIATES))


def _stopped(b: Builder, value: Value) -> Value:
    if value.is_constant or not any(is_kind(each, "fc") for each in reachable([value.type])):
        return value
    return b.emit(steps.Op("ad.stop_gradient", [value]), value.type)


def _received(example: Type) -> Type:
    """A class stands for an instance that stays in CPython."""
    if isinstance(example, Tuple):
        return Tuple(tuple(map(_received, example.items)))
    if isinstance(example, Static) and isinstance(example.value, type):
        return Opaque(example.value)
    return example


def _compiled(b: Builder, value: Value) -> Value:
    """The user's own callables are handed over under `jit`."""
    if isinstance(value.type, Function) and len(value.type.captures) == 2:
        method, owner = b.parts(value)
        if name := frozen_method_name(method.constant):  # A handler cannot cross to Python.
            value = bind(b, constant(surrogates.call_method), placeholder(Static(name)), owner)
    type, function = value.type, value.constant
    is_instance = isinstance(type, Record) and is_users_class(type) and "__call__" in dir(type.cls)
    is_own = isinstance(function, FunctionType) and not is_library(function)
    if isinstance(type, Function) or is_instance or is_own:
        return make_function(b, Transform("jit"), [value])
    return value
