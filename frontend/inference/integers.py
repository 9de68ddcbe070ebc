"""Arithmetic on 64-bit integers, with constant folding and range analysis to remove checks."""

import operator
from collections.abc import Callable
from functools import reduce

from .. import steps
from ..tree import Value
from ..types import BOOL, INT, Scalar
from .builder import Builder, constant

SMALLEST, LARGEST = -(2**63), 2**63 - 1
OVERFLOW = "integer overflow: compiled integers have 64 bits"

Int = Value | int


def lift(x: Int) -> Value:
    return x if isinstance(x, Value) else constant(x)


def bounds_of(x: Value) -> tuple[int, int]:
    return x.bounds or (SMALLEST, LARGEST)


def is_exactly(x: Value, number: int) -> bool:
    return x.is_constant and x.constant == number


def add(b: Builder, x: Int, y: Int, checked: bool = False) -> Value:
    x, y = sorted(map(lift, (x, y)), key=lambda each: each.is_constant)
    if is_exactly(y, 0):
        return x
    return _monotone(b, "add", operator.add, x, y, checked)


def subtract(b: Builder, x: Int, y: Int, checked: bool = False) -> Value:
    x, y = lift(x), lift(y)
    if is_exactly(y, 0):
        return x
    return _monotone(b, "sub", operator.sub, x, y, checked)


def multiply(b: Builder, x: Int, y: Int, checked: bool = False) -> Value:
    x, y = sorted(map(lift, (x, y)), key=lambda each: each.is_constant)
    if is_exactly(y, 1):
        return x
    return _monotone(b, "mul", operator.mul, x, y, checked)


def minimum(b: Builder, x: Int, y: Int) -> Value:
    x, y = sorted(map(lift, (x, y)), key=bounds_of)
    return x if x is y or bounds_of(x)[1] <= bounds_of(y)[0] else _monotone(b, "mins", min, x, y)


def maximum(b: Builder, x: Int, y: Int) -> Value:
    x, y = sorted(map(lift, (x, y)), key=bounds_of)
    return y if x is y or bounds_of(x)[1] <= bounds_of(y)[0] else _monotone(b, "maxs", max, x, y)


def floor_divide(b: Builder, x: Int, y: Int) -> Value:
    """`x // y`, where `y` is not zero."""
    x, y = lift(x), lift(y)
    if is_exactly(y, 1):
        return x
    if x.is_constant and y.is_constant:
        return constant(x.constant // y.constant)
    if bounds_of(x)[0] >= 0 and bounds_of(y)[0] >= 0:
        return b.emit(steps.Op("arith.divsi", [x, y]), INT, bounds=(0, bounds_of(x)[1]))
    return b.emit(steps.Op("arith.floordivsi", [x, y]), INT)


def product(b: Builder, factors: "list[Value]") -> Value:
    return reduce(lambda x, y: multiply(b, x, y), factors, constant(1))


_TESTS = {
    "<": (operator.lt, "slt", "ult", "olt"),
    "<=": (operator.le, "sle", "ule", "ole"),
    ">": (operator.gt, "sgt", "ugt", "ogt"),
    ">=": (operator.ge, "sge", "uge", "oge"),
    "==": (operator.eq, "eq", "eq", "oeq"),
    "!=": (operator.ne, "ne", "ne", "une"),
}


def compare(b: Builder, symbol: str, x: Int, y: Int, result: Scalar = BOOL) -> Value:
    """Compare two real scalars of one type."""
    x, y = lift(x), lift(y)
    test, signed, unsigned, ordered = _TESTS[symbol]
    assert isinstance(x.type, Scalar)
    if x.is_constant and y.is_constant:
        return constant(result.python_class(test(x.constant, y.constant)))
    if x.type == INT and result == BOOL:
        (x0, x1), (y0, y1) = bounds_of(x), bounds_of(y)
        is_decided = (
            x1 < y0 or y1 < x0 or (symbol not in ("==", "!=") and test(x0, y1) == test(x1, y0))
        )
        if x is y or is_decided:
            return constant(test(0, 0) if x is y else test(x0, y1))
    predicate = {"i": signed, "f": ordered}.get(x.type.kind, unsigned)
    return b.emit(steps.Compare(predicate, x, y), result)


def select(b: Builder, condition: Value, x: Int, y: Int) -> Value:
    """Choose between two scalars of one type."""
    x, y = lift(x), lift(y)
    if condition.is_constant:
        return x if condition.constant else y
    (x0, x1), (y0, y1) = bounds_of(x), bounds_of(y)
    bounds = (min(x0, y0), max(x1, y1)) if x.type == INT else None
    return b.emit(steps.Op("arith.select", [condition, x, y]), x.type, bounds=bounds)


def both(b: Builder, x: Value, y: Value) -> Value:
    return select(b, x, y, x) if x.is_constant else b.emit(steps.Op("arith.andi", [x, y]), BOOL)


def either(b: Builder, x: Value, y: Value) -> Value:
    return select(b, x, x, y) if x.is_constant else b.emit(steps.Op("arith.ori", [x, y]), BOOL)


def negate(b: Builder, x: Value) -> Value:
    return compare(b, "==", x, constant(False))


def with_bounds(b: Builder, x: Value, low: int, high: int) -> Value:
    """`x`, with bounds that the caller guarantees."""
    return x if x.is_constant else b.emit(steps.Same(x), INT, bounds=(low, high), name=x.name)


def wrap_index(b: Builder, index: Value, size: Value) -> Value:
    """`index`, counted from the end if it is negative. It may still be out of bounds."""
    if bounds_of(index)[0] >= 0:
        return index
    return select(b, compare(b, "<", index, 0), add(b, index, size), index)


def checked_index(b: Builder, index: Value, size: Value, message: str) -> Value:
    """`wrap_index` with a bounds check. `message` has a `{}` for the index and for the size."""
    wrapped = wrap_index(b, index, size)
    if bounds_of(wrapped)[0] < 0 or bounds_of(wrapped)[1] >= bounds_of(size)[0]:
        is_within = b.emit(steps.Compare("ult", wrapped, size), BOOL)
        b.check(is_within, "IndexError", message, index, size)
    return wrapped


def _monotone(
    b: Builder,
    name: str,
    function: Callable[[int, int], int],
    x: Value,
    y: Value,
    checked: bool = False,
) -> Value:
    """An `arith` op whose extremes are at those of its operands. Unless `checked`, it must fit."""
    corners = [function(p, q) for p in bounds_of(x) for q in bounds_of(y)]
    low, high = max(min(corners), SMALLEST), min(max(corners), LARGEST)
    may_overflow = (low, high) != (min(corners), max(corners))
    if low == high and not may_overflow:
        return constant(low)
    if checked and may_overflow:
        b.require(b.emit(steps.Fits(name, x, y), BOOL), "OverflowError", OVERFLOW)
    return b.emit(steps.Op(f"arith.{name}i", [x, y]), INT, bounds=(min(low, high), high))
