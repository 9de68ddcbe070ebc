"""Arithmetic on tagged numbers, such as `int | float`, in one computation for all their classes.

Splitting a union into a branch per class is always right, and is what happens wherever a function
here gives None. These shortcuts keep branches out of loops, and so out of derivatives.
"""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import product

import numpy as np

from ...frontend import steps
from ...frontend.inference import integers, tags
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import as_scalar, convert
from ...frontend.tagged import (
    EXACT_BELOW,
    FLOAT32,
    FLOAT64,
    FLOAT_BIT,
    INEXACT,
    NUMPY_BIT,
    TAGS,
    is_tagged,
    numbers_in,
    payload_type,
)
from ...frontend.tree import Value
from ...frontend.types import BOOL, FLOAT, INT, Scalar, Type, join, promote
from . import float_errors, scalars
from .routines import faults

_ON_ROUNDED_INTEGERS = frozenset(
    ["add", "sub", "mul", "truediv", "pow", "neg", "pos", "abs", *scalars.COMPARISONS]
)
"""What can be computed on ints in their float payloads."""


def are_numbers(operands: Sequence[Value]) -> bool:
    """Whether some are tagged numbers, and the others are scalars that could be."""
    return any(is_tagged(each.type) for each in operands) and all(
        is_tagged(each.type) or each.type in TAGS for each in operands
    )


def operate(b: Builder, name: str, *operands: Value) -> Value | None:
    """An operator of one or two operands."""
    results = _result_types(name, operands)
    if not results:
        return None
    # Results of `float32` round otherwise than the rest, so beside others they take one branch.
    others = {types: result for types, result in results.items() if result != FLOAT32} or results
    dtype = _common_dtype(name, operands, others)
    if dtype is None or (others != results and dtype != FLOAT.dtype):
        return None
    tag = _result_tag(b, operands, results)
    if tag is None:
        return None
    values = [as_scalar(b, each, Scalar(dtype)) for each in operands]
    value = _compute(b, name, values) if others == results else _compute_by(b, name, values, tag)
    types = list(dict.fromkeys(results.values()))
    if name == "pow" and INT in types and not operands[1].is_constant:
        is_reciprocal = scalars.binary(b, "lt", values[1], constant(0))
        tag = _or(b, tag, integers.select(b, is_reciprocal, TAGS[FLOAT], 0))
        types.append(FLOAT)
    if dtype == FLOAT.dtype:
        if name in float_errors.RAISING_OPERATORS and any(each.weak for each in types):
            _raise_errors(b, name, _lacks(b, tag, NUMPY_BIT), value, values)
        if name in scalars.COMPARISONS:
            _require_exact_comparison(b, operands, values)
        elif INT in types and not (name in ("add", "sub") and _has_zero(operands)):
            value = _as_whole(b, name, _lacks(b, tag, FLOAT_BIT), value, values)
    return with_tag(b, join(*types), tag, value)


def _compute(b: Builder, name: str, values: Sequence[Value]) -> Value:
    return scalars.unary(b, name, *values) if len(values) == 1 else scalars.binary(b, name, *values)


def _compute_by(b: Builder, name: str, values: Sequence[Value], tag: Value) -> Value:
    """Compute on `float64` payloads, but in `float32` if the result's tag says so."""

    def narrowly() -> Value:
        narrow = [convert(b, each, FLOAT32) for each in values]
        return convert(b, _compute(b, name, narrow), FLOAT64)

    is_narrow = integers.compare(b, "==", tag, TAGS[FLOAT32])
    return b.choose(is_narrow, narrowly, lambda: _compute(b, name, values))


def with_tag(b: Builder, type: Type, tag: Value, value: Value) -> Value:
    """A number of `type`, which needs its tag only if that is a union."""
    held = payload_type(type) or type
    assert isinstance(held, Scalar)
    payload = as_scalar(b, value, held)
    return tags.make(b, type, tag, payload) if is_tagged(type) else payload


def _result_types(name: str, operands: Sequence[Value]) -> dict[tuple[Scalar, ...], Scalar] | None:
    """The result's class for each combination of classes, found by asking CPython and NumPy."""

    def sample(operand: Value, type: Scalar) -> object:
        is_exponent = name == "pow" and operand is operands[1] and operand.is_constant
        return operand.constant if is_exponent else type.python_class(1)

    function, results = getattr(operator, f"__{name}__"), {}
    for types in product(*(numbers_in(each.members) for each in operands)):
        try:
            results[types] = constant(function(*map(sample, operands, types))).type
        except (ArithmeticError, TypeError, ValueError):
            return None
    return results if all(each in TAGS for each in results.values()) else None


def _common_dtype(
    name: str, operands: Sequence[Value], results: dict[tuple[Scalar, ...], Scalar]
) -> np.dtype | None:
    """The dtype in which every combination of classes can be computed, if there is one."""
    has_floats = any(FLOAT in (each.type, payload_type(each.type)) for each in operands)
    dtypes: set[np.dtype] = set()
    for types, result in results.items():
        common = promote(*types, result)
        if common.weak and common.kind != "f" and has_floats and name in _ON_ROUNDED_INTEGERS:
            common = FLOAT
        elif common.kind == "b" and not has_floats and name in scalars.COMPARISONS:
            common = INT
        elif result == INT or (common.kind == "i" and result.kind == "f"):
            return None  # Python's ints raise where NumPy's do not.
        dtypes.add(common.dtype)
    return dtypes.pop() if len(dtypes) == 1 else None


def _result_tag(
    b: Builder, operands: Sequence[Value], results: dict[tuple[Scalar, ...], Scalar]
) -> Value | None:
    """The result's tag as a bitwise function of the operands' tags, if there is one."""
    wanted = {types: TAGS[result] for types, result in results.items()}
    least, most = reduce(operator.and_, wanted.values()), reduce(operator.or_, wanted.values())
    if least == most:
        return constant(least)
    found = {types: reduce(operator.or_, map(TAGS.__getitem__, types), least) for types in wanted}
    if any(found[types] & most != tag for types, tag in wanted.items()):
        return None
    tag = reduce(lambda x, y: _or(b, x, y), (tags.tag_of(b, each) for each in operands))
    tag = _or(b, tag, constant(least))
    return tag if found == wanted else _and(b, tag, most)


def _or(b: Builder, x: Value, y: Value) -> Value:
    if x.is_constant and y.is_constant:
        return constant(x.constant | y.constant)
    return scalars.apply(b, "arith.ori", x, y)


def _and(b: Builder, tag: Value, bits: int) -> Value:
    if tag.is_constant:
        return constant(tag.constant & bits)
    return scalars.apply(b, "arith.andi", tag, constant(bits))


def _lacks(b: Builder, tag: Value, bit: int) -> Value:
    return integers.compare(b, "==", _and(b, tag, bit), 0)


def _raise_errors(
    b: Builder, name: str, is_pythons: Value, value: Value, operands: Sequence[Value]
) -> None:
    if name == "pow" and not scalars.is_whole(operands[1]):
        float_errors.require_real_power(b, operands[0], operands[1], is_pythons)
    float_errors.of_operator(b, name, value, operands, is_pythons)


def _has_zero(operands: Sequence[Value]) -> bool:
    """Whether one is 0 whenever it is an int, as `max(0, x)` is."""
    return any(each.bounds == (0, 0) for each in operands)


def _as_whole(
    b: Builder, name: str, is_int: Value, value: Value, operands: Sequence[Value]
) -> Value:
    """Correct the result of float arithmetic to that of integer arithmetic, if `is_int`."""
    if name in ("add", "sub"):
        _require_if(b, is_int, lambda: b.call(faults.keeps_digits, value, *operands))
    elif name == "mul":
        _require_if(b, is_int, lambda: b.emit(steps.Op("math.isfinite", [value]), BOOL))
    if name not in ("mul", "neg"):
        return value
    # No int is -0.0, which adding 0.0 removes and adding -0.0 keeps.
    zero = integers.select(b, is_int, constant(0.0), constant(-0.0))
    return scalars.apply(b, "arith.addf", value, zero)


def _require_exact_comparison(
    b: Builder, operands: Sequence[Value], values: Sequence[Value]
) -> None:
    """Raise if an int is equal to the other operand only once it is rounded."""
    if any(isinstance(each.type, Scalar) and is_small(each) for each in operands):
        return
    for operand, value in zip(operands, values, strict=True):
        if INT in operand.members and not is_small(operand):

            def is_sure(value: Value = value) -> Value:
                differ = integers.compare(b, "!=", values[0], values[1])
                return integers.either(b, differ, tags.is_exact(b, as_scalar(b, value, FLOAT)))

            _require_if(b, tags.is_one_of(b, operand, [INT]), is_sure)


def is_small(number: Value) -> bool:
    """Whether, if it is an int, it is known to be one that a float holds exactly."""
    ends = number.bounds or (number.constant if number.is_constant else np.inf,)
    return max(map(abs, ends)) < EXACT_BELOW


def _require_if(b: Builder, is_int: Value, holds: Callable[[], Value]) -> None:
    b.choose(is_int, lambda: b.require(holds(), "OverflowError", INEXACT))
