"""Raises CPython's errors for its floats, where IEEE arithmetic gives an infinity or a NaN."""

import math
from collections.abc import Hashable, Sequence
from functools import partial, reduce

from ...frontend import steps
from ...frontend.inference import integers
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import as_scalar
from ...frontend.tagged import is_number, widest
from ...frontend.tree import Value
from ...frontend.types import BOOL, COMPLEX, FLOAT, is_kind
from .routines import faults

RAISING_OPERATORS = frozenset(["truediv", "floordiv", "mod", "pow"])
"""The operators that may raise for floats. Their tests are recorded directly, to compile fast."""

_ALWAYS = constant(True)
_NEGATIVE_POWER = "zero cannot be raised to a negative power"
_COMPLEX = "a negative number to a fractional power is complex; use complex(x) ** y"


def _are_raised(b: Builder) -> bool:
    """Whether floats raise here. Fast math keeps the infinities, except inside `try`."""
    return not b.is_numeric and (not b.program.fastmath or bool(b.catches.handled))


def of_operator(
    b: Builder, name: str, result: Value, operands: Sequence[Value], is_pythons: Value = _ALWAYS
) -> None:
    """Check an operator's result. `is_pythons` tells at run time that no operand is NumPy's."""
    if result.is_constant or not _are_raised(b):
        return
    if any(is_kind(each.type, "c") for each in operands):
        if rule := faults.OF_COMPLEX_OPERATORS.get(name):
            b.call(rule, is_pythons, *(_as_pythons(b, each) for each in (result, *operands)))
    elif name == "pow":
        _of_power(b, is_pythons, *(_as_pythons(b, each) for each in (result, *operands)))
    elif name in RAISING_OPERATORS:
        is_zero = _compare(b, _as_pythons(b, operands[1]), "==", 0.0)
        b.check(_not_all(b, is_pythons, is_zero), "ZeroDivisionError", "division by zero")


def _of_power(b: Builder, is_pythons: Value, result: Value, x: Value, y: Value) -> None:
    if not (y.is_constant and y.constant >= 0):
        at_pole = _compare(b, x, "==", 0.0), *_is_negative(b, y)
        b.check(_not_all(b, is_pythons, *at_pole), "ZeroDivisionError", _NEGATIVE_POWER)
    if not (y.is_constant and 0 <= y.constant <= 1):
        grew = b.emit(steps.Op("math.isinf", [result]), BOOL), _is_finite(b, x), _is_finite(b, y)
        b.check(_not_all(b, is_pythons, *grew), "OverflowError", "numerical result out of range")


def require_real_power(b: Builder, x: Value, y: Value, is_pythons: Value = _ALWAYS) -> None:
    """Refuse a power that is complex in CPython, which the result's type cannot hold."""
    x, y = _as_pythons(b, x), _as_pythons(b, y)
    if y.is_constant:
        is_fraction = constant(y.constant % 1 > 0)
    else:
        is_fraction = integers.compare(b, "<", b.emit(steps.Op("math.floor", [y]), FLOAT), y)
    b.require(_not_all(b, is_pythons, is_fraction, *_is_negative(b, x)), "ValueError", _COMPLEX)


def _compare(b: Builder, x: Value, symbol: str, limit: float) -> Value:
    return integers.compare(b, symbol, x, constant(limit))


def _is_negative(b: Builder, x: Value) -> tuple[Value, Value]:
    """The tests that it is below zero, and finite."""
    return _compare(b, x, "<", 0.0), _compare(b, x, ">", -math.inf)


def _is_finite(b: Builder, x: Value) -> Value:
    if x.is_constant:
        return constant(math.isfinite(x.constant))
    return b.emit(steps.Op("math.isfinite", [x]), BOOL)


def _not_all(b: Builder, *tests: Value) -> Value:
    known_first = sorted(tests, key=lambda test: not test.is_constant)
    return integers.negate(b, reduce(partial(integers.both, b), known_first))


def of_function(b: Builder, function: Hashable, result: Value, arguments: Sequence[Value]) -> None:
    """Check the result of a function of `math` or `cmath`."""
    rule = faults.OF_FUNCTIONS.get(function)
    if rule is not None and _are_raised(b):
        numbers = (each if is_number(each.type) else b.call(float, each) for each in arguments)
        b.call(rule, result, *(_as_pythons(b, each) for each in numbers))


def _as_pythons(b: Builder, number: Value) -> Value:
    return as_scalar(b, number, COMPLEX if widest(number.type).kind == "c" else FLOAT)
