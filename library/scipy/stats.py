"""Calls of the methods of `scipy.stats`, on a family such as `norm` or on a frozen distribution."""

import inspect
import sys
from collections.abc import Mapping, Sequence
from functools import partial

from ...frontend import steps
from ...frontend.callables import Frozen
from ...frontend.frozen import KINDS, OWN_GENERATOR
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import as_scalar
from ...frontend.registry import SEE_THE_TABLE, Builtin, attribute, builtin
from ...frontend.tagged import is_tagged, widest
from ...frontend.tree import Value
from ...frontend.types import FLOAT, Function
from ..python.objects import bind
from .names import METHOD_OF_DISTRIBUTIONS, distribution_name
from .routines import continuous, discrete  # noqa: F401  They fill `FAMILIES`.
from .routines.distributions import FAMILIES, METHODS, Family, distribution
from .routines.multivariate import MULTIVARIATE

Keywords = Mapping[str, Value]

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
    row, parameter = FAMILIES[name], partial(inspect.Parameter, kind=1)
    optional = {"loc": constant(0)} | ({} if row.is_discrete else {"scale": constant(1)})
    signature = inspect.Signature(
        [*map(parameter, row.shapes), *(parameter(k, default=v) for k, v in optional.items())]
    )
    try:
        given = {
            "scale": constant(1),
            **optional,
            **signature.bind(*arguments, **keywords).arguments,
        }
    except TypeError as error:
        raise b.python_error(f"{name}(): {error}") from None
    shapes = [given[shape] for shape in row.shapes]
    return b.call(distribution, constant(row), given["loc"], given["scale"], *shapes)


def _compiles(name: str, method: str) -> bool:
    if name in MULTIVARIATE:
        return inspect.isfunction(getattr(MULTIVARIATE[name][0], method, None))
    return name in FAMILIES and method in METHODS and FAMILIES[name].has(method)


def _family(name: str) -> object:
    return getattr(sys.modules["scipy.stats"], name)


def _refusal(b: Builder, name: str, member: str) -> Exception:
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
    return _call(b, _made(b, *_parameters(b, frozen)), method, point)


def _method(method: str, b: Builder, frozen: Value) -> Value:
    if not _compiles(name := _parameters(b, frozen)[0], method):
        raise _refusal(b, name, method)
    return bind(b, constant(_METHODS_OF_FROZEN[method]), frozen)


def _field(field: str, b: Builder, frozen: Value) -> Value:
    return b.call(getattr, _made(b, *_parameters(b, frozen)), constant(field))


_METHODS_OF_FROZEN = {name: Builtin(partial(_of_frozen, name)) for name in {*METHODS, *_SUMMARIES}}
_OF_UNIVARIATE = {
    "args": lambda b, frozen: b.tuple(_parameters(b, frozen)[1]),
    "kwds": lambda b, frozen: b.call(dict, **_parameters(b, frozen)[2]),
    "dist": lambda b, frozen: constant(_family(_parameters(b, frozen)[0])),
}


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
