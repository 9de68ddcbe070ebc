"""Calls of the methods of `scipy.stats`, on a family such as `norm` or on a frozen distribution."""

import inspect
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ...diagnostics import CompileError
from ...frontend import steps
from ...frontend.callables import Frozen
from ...frontend.callbacks import Method
from ...frontend.frozen import KINDS, OWN_GENERATOR
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import as_scalar
from ...frontend.registry import SEE_THE_TABLE, Builtin, attribute, builtin
from ...frontend.tagged import is_tagged, widest
from ...frontend.tree import Value
from ...frontend.types import FLOAT, NONE, Function
from ..callbacks.calls import call_back
from ..python.objects import bind
from .names import METHOD_OF_DISTRIBUTIONS, distribution_name
from .routines import continuous, discrete, draws  # noqa: F401  The first two fill `FAMILIES`.
from .routines.distributions import FAMILIES, METHODS, Family, distribution
from .routines.multivariate import MULTIVARIATE

Keywords = Mapping[str, Value]

_NONE = constant(None)

_POINTS = "x", "k", "q", "confidence"
"""The names of the argument that comes before the parameters, in the methods that have one."""
_SUMMARIES = "mean", "median", "mode", "var", "std", "cov", "entropy"
"""The methods that have none."""


def _column(name: str, b: Builder, row: Value) -> Value:
    return constant(getattr(row.constant, name))


for _name in inspect.signature(Family).parameters:
    attribute(Family, _name)(partial(_column, _name))


def _one_class(b: Builder, value: Value) -> Value:
    """A number that may be an int or a float counts as a float, so one piece of code serves."""
    is_real = is_tagged(value.type) and widest(value.type).kind == "f"
    return as_scalar(b, value, FLOAT) if is_real else value


def _made(b: Builder, name: str, arguments: Sequence[Value], keywords: Keywords) -> Value:
    """The instance, of a class in `routines/`, that has the distribution's methods."""
    arguments = [_one_class(b, each) for each in arguments]
    keywords = {key: _one_class(b, each) for key, each in keywords.items()}
    if name in MULTIVARIATE:
        return b.call(MULTIVARIATE[name][1], *arguments, **keywords)
    row = FAMILIES[name]
    optional = {"loc": 0} if row.is_discrete else {"loc": 0, "scale": 1}
    given = {"scale": constant(1), **_bound(b, name, row.shapes, optional, arguments, keywords)}
    shapes = [given[shape] for shape in row.shapes]
    return b.call(distribution, constant(row), given["loc"], given["scale"], *shapes)


def _bound(
    b: Builder,
    name: str,
    required: Sequence[str],
    optional: Mapping[str, object],
    arguments: Sequence[Value],
    keywords: Keywords,
) -> Keywords:
    """The arguments by name, with a constant for each that is left at its default."""
    parameter = partial(inspect.Parameter, kind=inspect.Parameter.POSITIONAL_OR_KEYWORD)
    defaults = [parameter(key, default=constant(value)) for key, value in optional.items()]
    try:
        given = inspect.Signature([*map(parameter, required), *defaults]).bind(
            *arguments, **keywords
        )
    except TypeError as error:
        raise b.python_error(f"{name}(): {error}") from None
    given.apply_defaults()
    return given.arguments


def _compiles(name: str, method: str) -> bool:
    if name in MULTIVARIATE:
        return inspect.isfunction(getattr(MULTIVARIATE[name][0], method, None))
    return name in FAMILIES and method in METHODS and FAMILIES[name].has(method)


def _family(name: str) -> object:
    return getattr(sys.modules["scipy.stats"], name)


def _refusal(b: Builder, name: str, member: str) -> CompileError:
    return b.error(f"'scipy.stats.{name}.{member}' cannot be compiled; {SEE_THE_TABLE}")


def _split_point(
    method: str, arguments: Sequence[Value], keywords: Keywords
) -> tuple[list[Value], Sequence[Value], Keywords]:
    """The argument at which a method is taken, if any, and then the others."""
    if method in _SUMMARIES:
        return [], arguments, keywords
    if arguments:
        return [arguments[0]], arguments[1:], keywords
    point = [value for key, value in keywords.items() if key in _POINTS]
    return point, (), {key: value for key, value in keywords.items() if key not in _POINTS}


def _call(b: Builder, made: Value, method: str, point: Sequence[Value]) -> Value:
    return b.call(b.call(getattr, made, constant(method)), *(_one_class(b, x) for x in point))


def _of_family(
    method: str, b: Builder, owner: Value, /, *arguments: Value, **keywords: Value
) -> Value:
    family = b.static(owner, "a distribution")
    name = distribution_name(family)
    if name is None or not _compiles(name, method):
        raise _refusal(b, name or type(family).__name__, method)
    point, parameters, named = _split_point(method, arguments, keywords)
    return _call(b, _made(b, name, parameters, named), method, point)


def _drawn(b: Builder, family: Any, arguments: Sequence[Value], keywords: Keywords) -> Value:
    if type(family).rvs.__qualname__ != "rv_generic.rvs":  # Only that one shifts and scales.
        return call_back(b, constant(Method("rvs")), [constant(family), *arguments], keywords)
    shapes = (family.shapes or "").replace(",", " ").split()
    optional = {"loc": 0, "scale": 1, "size": None, "random_state": None}
    given = _bound(b, "rvs", shapes, optional, arguments, keywords)
    settings = (_one_class(b, given[key]) if key != "size" else given[key] for key in optional)
    return b.call(draws.shifted, constant(family), *settings, *(given[key] for key in shapes))


@builtin(f"{METHOD_OF_DISTRIBUTIONS}.rvs")
def _(b: Builder, owner: Value, /, *arguments: Value, **keywords: Value) -> Value:
    family = b.static(owner, "a distribution")
    if distribution_name(family) is None:
        raise _refusal(b, type(family).__name__, "rvs")
    return _drawn(b, family, arguments, keywords)


# Frozen distributions


def _freeze(name: str, b: Builder, /, *arguments: Value, **keywords: Value) -> Value:
    _made(b, name, arguments, keywords)  # It checks the parameters.
    captures = [*arguments, *keywords.values()]
    type = Function(Frozen((*keywords,), name), tuple(each.type for each in captures))
    return b.emit(steps.Make(captures), type, parts=captures)


def _parameters(b: Builder, frozen: Value) -> tuple[str, Sequence[Value], dict[str, Value]]:
    assert isinstance(frozen.type, Function) and isinstance(frozen.type.target, Frozen)
    target, captures = frozen.type.target, b.parts(frozen)
    count = len(captures) - len(target.keywords)
    keywords = dict(zip(target.keywords, captures[count:], strict=True))
    keywords.pop(OWN_GENERATOR, None)
    return target.name, captures[:count], keywords


def _of_frozen(
    method: str, b: Builder, frozen: Value, /, *arguments: Value, **keywords: Value
) -> Value:
    point, rest, named = _split_point(method, arguments, keywords)
    if rest or named:
        raise b.python_error(f"{method}() of a frozen distribution takes no parameters")
    name, parameters, settings = _parameters(b, frozen)
    if _compiles(name, method):
        return _call(b, _made(b, name, parameters, settings), method, point)
    # To freeze it again in CPython would take far longer than the call.
    operands = [constant(_family(name)), *point, *parameters]
    return call_back(b, constant(Method(method)), operands, settings, _refusal(b, name, method))


def _drawn_from_frozen(
    b: Builder, frozen: Value, /, size: Value = _NONE, random_state: Value = _NONE
) -> Value:
    name, arguments, keywords = _parameters(b, frozen)
    if random_state.type == NONE and len(arguments) + len(keywords) < len(frozen.type.parts):
        random_state = b.parts(frozen)[-1]
    keywords |= {"size": size, "random_state": random_state}
    return _drawn(b, _family(name), arguments, keywords)


def _method(method: str, b: Builder, frozen: Value) -> Value:
    return bind(b, constant(_METHODS_OF_FROZEN[method]), frozen)


def _field(field: str, b: Builder, frozen: Value) -> Value:
    return b.call(getattr, _made(b, *_parameters(b, frozen)), constant(field))


_METHODS_OF_FROZEN = {name: Builtin(partial(_of_frozen, name)) for name in {*METHODS, *_SUMMARIES}}
_DRAW = Builtin(_drawn_from_frozen)
_OF_UNIVARIATE = {
    "rvs": lambda b, frozen: bind(b, constant(_DRAW), frozen),
    "args": lambda b, frozen: b.tuple(_parameters(b, frozen)[1]),
    "kwds": lambda b, frozen: b.call(dict, **_parameters(b, frozen)[2]),
    "dist": lambda b, frozen: constant(_family(_parameters(b, frozen)[0])),
}


def frozen_method_name(function: object) -> str | None:
    """The name of the method that `function` is, when it is bound to a frozen distribution."""
    return next((name for name, each in _METHODS_OF_FROZEN.items() if each is function), None)


def _register() -> None:
    for method in _METHODS_OF_FROZEN:
        builtin(f"{METHOD_OF_DISTRIBUTIONS}.{method}")(partial(_of_family, method))
    for name in (*FAMILIES, *MULTIVARIATE):
        builtin(f"scipy.stats.{name}", splits_unions=False)(partial(_freeze, name))
    for name, (cls, _) in MULTIVARIATE.items():
        for method in filter(partial(_compiles, name), _METHODS_OF_FROZEN):
            attribute(KINDS[name], method)(partial(_method, method))
        for field in cls._fields:
            attribute(KINDS[name], field)(partial(_field, field))
    for kind, lacks in {"rv_continuous": "pmf", "rv_discrete": "pdf"}.items():
        for method in (each for each in METHODS if not each.endswith(lacks)):
            attribute(KINDS[kind], method)(partial(_method, method))
        for name, handler in _OF_UNIVARIATE.items():
            attribute(KINDS[kind], name)(handler)


_register()
