"""The places where a user's program could tell compiled numbers from CPython's."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ..runtime.faults import OF_MATH, OF_OPERATORS
from ..tree import Value
from ..types import FLOAT, Scalar
from .builder import Builder
from .narrowing import classes_of

_CONVERTED = (
    "this number may have been converted, as an int is where it shares a variable or a "
    "list with floats, so its class cannot be told; keep to one class, as in total = 0.0"
)
_NARROWED = (
    "this number may be an np.float64 that a field or list of floats holds, and NumPy would "
    "then compute in float64; store float(...) of it, or convert the float32 operand"
)


def observed_call(b: Builder, callee: Value, /, *arguments: Value, **keywords: Value) -> Value:
    """A call of what the user chose, and not one that the library makes for its own ends."""
    result = b.program.invoke(b, callee, arguments, keywords)
    if callee.is_constant and arguments:
        _observe_call(b, callee.constant, arguments, result)
    return result


def _observe_call(b: Builder, function: object, arguments: Sequence[Value], result: Value) -> None:
    if function is isinstance:
        observe_class(b, arguments[0], classes_of(b, *arguments))
    elif any(function is each for each in (type, str, repr, format)):
        observe_class(b, arguments[0], None)
    elif b.handlers.active and isinstance(function, Hashable):
        _raise_to_handler(b, function, arguments, result)


def observe_class(b: Builder, value: Value, classes: Any) -> None:
    """The program asks whether `value` is one of `classes` or, if None, what it is. See `audit`."""
    if any(isinstance(member, Scalar) for member in value.members):
        b.observe("observe.class", [value], (classes, b.error(_CONVERTED)))


def observe_precision(b: Builder, value: Value) -> None:
    """A `float` meets a `float32`, which an `np.float64` in its place would have widened."""
    b.observe("observe.class", [value], (np.float64, b.error(_NARROWED)))


def _raise_to_handler(
    b: Builder, function: Hashable, arguments: Sequence[Value], result: Value
) -> None:
    """`1.0 / 0` and `math.log(-1)` raise as in CPython, if the program is ready to catch that."""
    numbers = [each.type for each in arguments if isinstance(each.type, Scalar)]
    rule = OF_MATH.get(function) if result.type == FLOAT else None
    if all(type.weak for type in numbers):
        rule = OF_OPERATORS.get(function, rule)

    def jump_if_caught(fault: Value) -> None:
        if fault.constant and (catch := b.handlers.for_class(fault.constant)):
            b.jump(*catch)

    if rule and len(numbers) == len(arguments):
        b.dispatch(b.call(rule, result, *arguments), jump_if_caught)
