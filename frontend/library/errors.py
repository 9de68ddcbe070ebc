"""Raises CPython's errors for its floats, where IEEE arithmetic gives an infinity or a NaN."""

from collections.abc import Hashable, Sequence

from ..inference.builder import Builder, constant
from ..inference.coercion import as_scalar
from ..runtime import faults
from ..tagged import is_number, widest
from ..tree import Value
from ..types import COMPLEX, FLOAT, is_kind

_ALWAYS = constant(True)


def _are_raised(b: Builder) -> bool:
    """Fast math keeps the infinities, unless a handler is waiting."""
    return not b.is_numeric and (not b.program.fastmath or bool(b.handlers.active))


def of_operator(
    b: Builder, name: str, result: Value, operands: Sequence[Value], is_pythons: Value = _ALWAYS
) -> None:
    """`is_pythons` tells at run time that no operand is NumPy's."""
    is_complex = any(is_kind(each.type, "c") for each in operands)
    rule = (faults.OF_COMPLEX_OPERATORS if is_complex else faults.OF_OPERATORS).get(name)
    if rule is not None and _are_raised(b) and not result.is_constant:
        b.call(rule, is_pythons, *(_as_pythons(b, each) for each in (result, *operands)))


def of_function(b: Builder, function: Hashable, result: Value, arguments: Sequence[Value]) -> None:
    """One of `math` or `cmath`, whose result is at hand."""
    rule = faults.OF_FUNCTIONS.get(function)
    if rule is not None and _are_raised(b):
        numbers = (each if is_number(each.type) else b.call(float, each) for each in arguments)
        b.call(rule, result, *(_as_pythons(b, each) for each in numbers))


def _as_pythons(b: Builder, number: Value) -> Value:
    return as_scalar(b, number, COMPLEX if widest(number.type).kind == "c" else FLOAT)
