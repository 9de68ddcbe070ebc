"""Under `find_nans`, checks the result of each operator and numerical call that a user wrote.

The result is compared with the operands, so nothing inside a routine is looked at, and a NaN or an
infinity that is only passed on is no error. `passes/differentiate/nans.py` checks derivatives.
"""

import ast
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, reduce

import numpy as np

from ..diagnostics.nans import KIND, VALUE_MESSAGES
from ..frontend.callables import Frozen, Partial
from ..frontend.callbacks import Method
from ..frontend.inference import integers
from ..frontend.inference.builder import Builder, constant
from ..frontend.inference.coercion import as_scalar
from ..frontend.inference.records import read_field
from ..frontend.registry import Hook, builtin, holds_routines, provides
from ..frontend.source import Definition
from ..frontend.tagged import is_tagged, widest
from ..frontend.tree import Value, is_transient
from ..frontend.types import (
    Array,
    Dict,
    Function,
    List,
    Opaque,
    Record,
    Scalar,
    Static,
    Type,
    Union,
    is_kind,
    reachable,
)
from .numpy.routines import severities

_PACKAGES = "numpy", "scipy", "math", "cmath", "statistics"
_NAMES = "add", "sub", "mul", "truediv", "floordiv", "mod", "pow"
_ELEMENTWISE = [getattr(operator, name) for name in _NAMES]
_IN_PLACE = [getattr(operator, f"i{name}") for name in (*_NAMES, "matmul")]
_COMPUTE = *_ELEMENTWISE, *_IN_PLACE, operator.matmul, sum, abs, pow, divmod
_LEAVE_UNSET = np.empty, np.empty_like, np.ndarray
_SILENCED_BY = ("all", "divide", "over"), ("all", "invalid")
"""The settings of `np.errstate` under which an infinity is meant, and those for a NaN."""


@provides(Hook.FIND_NANS)
def checked(
    b: Builder,
    function: Definition,
    compile: Callable[[], Value],
    callee: Value,
    arguments: Sequence[Value],
    keywords: Mapping[str, Value],
) -> Value:
    inputs = [callee, *arguments, *(value for key, value in keywords.items() if key != "out")]
    is_method = isinstance(callee.constant, Method)
    computes = _has_numerical_methods(arguments[0].type) if is_method else _computes(callee.type)
    if not computes or not all(_is_transparent(each.type) for each in inputs):
        return compile()
    line, is_in_place = b.position.line, "out" in keywords or _is_among(callee.constant, _IN_PLACE)
    may_overwrite = is_in_place and any(Array in map(type, v.members) for v in inputs)
    before = _severity(b, *inputs) if may_overwrite else None
    result = compile()
    if (
        result.is_constant
        or isinstance(result.type, List | Function)
        or not _has_floats(result.type)
    ):
        return result
    if not _is_transparent(result.type):
        return result
    worst = _severity(b, result)

    def blame() -> None:
        if (
            before is None
            and not keywords
            and _is_elementwise(callee.constant, [result, *arguments])
        ):
            new = b.call(severities.new_in_elements, result, *arguments)
        else:
            given = _severity(b, *inputs) if before is None else before
            new = integers.select(b, integers.compare(b, ">", worst, given), worst, 0)
        for level, message in enumerate(VALUE_MESSAGES):
            if not any(line in lines for lines in _silenced_lines(function, _SILENCED_BY[level])):
                b.require(integers.compare(b, "!=", new, level + 1), KIND, message)

    b.choose(integers.compare(b, "==", worst, 0), lambda: None, blame)
    return result


def _is_among(function: object, functions: Sequence[object]) -> bool:
    return any(function is each for each in functions)


def _computes(callee: Type) -> bool:
    """Whether it makes numbers from its operands, as opposed to finding them somewhere."""
    match callee:
        case Static(function) if not _is_among(function, _LEAVE_UNSET):
            package = str(getattr(function, "__module__", "")).partition(".")[0]
            is_ufunc = isinstance(getattr(function, "__self__", function), np.ufunc)
            return is_ufunc or package in _PACKAGES or _is_among(function, _COMPUTE)
        case Function(Partial(), (function, *given)):
            return _computes(function) or any(map(_has_numerical_methods, given[:1]))
    return isinstance(callee, Record) and _has_numerical_methods(callee)


def _has_numerical_methods(type: Type) -> bool:
    if isinstance(type, Union):
        return any(map(_has_numerical_methods, type.members))
    if isinstance(type, Record):
        return type.cls.__module__.startswith(("tanoak.library.numpy", "tanoak.library.scipy"))
    is_frozen = isinstance(type, Function) and isinstance(type.target, Frozen)
    return is_frozen or isinstance(type, Scalar | Array) or _computes(type)


def _is_transparent(whole: Type) -> bool:
    """Whether all the floats that it can give are in it. A user's code may have more of its own."""

    def is_closed(part: Type) -> bool:
        if isinstance(part, Record):
            is_own = holds_routines(part.cls.__module__) or part.cls in (dict, range, slice)
            return is_own and part not in reachable(part.parts)
        if isinstance(part, Static) and callable(function := part.value):
            is_routine = holds_routines(getattr(function, "__module__", None))
            return is_routine or isinstance(function, type | Method) or _computes(part)
        if isinstance(part, Function):
            return isinstance(part.target, Partial)
        return not isinstance(part, Opaque)

    return not is_transient(whole) and all(map(is_closed, reachable([whole])))


def _has_floats(type: Type) -> bool:
    return any(is_kind(each, "fc") for each in reachable([type]))


def _is_elementwise(function: object, values: Sequence[Value]) -> bool:
    is_ufunc = isinstance(function, np.ufunc) and function.signature is None
    are_plain = all(isinstance(each.type, Scalar | Array) for each in values)
    return are_plain and (is_ufunc or _is_among(function, _ELEMENTWISE))


@builtin(severities.severity, splits_unions=False)
def _severity(b: Builder, *values: Value) -> Value:
    found = [_severity_of(b, each) for each in values if _has_floats(each.type)]
    return reduce(lambda x, y: integers.maximum(b, x, y), found or [constant(0)])


def _severity_of(b: Builder, value: Value) -> Value:
    match value.type:
        case Scalar():
            return b.call(severities.of_number, value)
        case Array():
            return b.call(severities.of_array, value)
        case Union() if is_tagged(value.type):
            return _severity(b, as_scalar(b, value, widest(value.type)))
        case Union():
            return b.dispatch(value, lambda member: _severity(b, member))
        case List():
            return b.call(severities.of_items, value)
        case Dict():
            return _severity(b, b.part(value, 1))
        case Record(fields=fields):
            return _severity(b, *(read_field(b, value, name) for name in fields))
    return _severity(b, *b.parts(value))


@lru_cache(1024)
def _silenced_lines(function: Definition, settings: tuple[str, ...]) -> list[range]:
    """The lines of each `with np.errstate(...)` that ignores one of the settings."""

    def ignores(context: ast.expr) -> bool:
        if not (isinstance(context, ast.Call) and ast.unparse(context.func).endswith("errstate")):
            return False
        given = (each.value for each in context.keywords if each.arg in settings)
        return any(isinstance(each, ast.Constant) and each.value == "ignore" for each in given)

    blocks = (each for each in ast.walk(function) if isinstance(each, ast.With))
    return [
        range(block.lineno, (block.end_lineno or block.lineno) + 1)
        for block in blocks
        if any(ignores(item.context_expr) for item in block.items)
    ]
