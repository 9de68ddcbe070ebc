"""Interprets `arith` and `ub`. An op on scalars also maps over tensors."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    AnyFloat,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    FloatAttr,
    IntegerAttr,
    TensorType,
    bf16,
    f64,
)
from xdsl.ir import Attribute, Operation

from ...diagnostics import CompileError, Fault
from ...dialects import core
from ...dialects.numbers import (
    RELATIONS,
    held_as,
    is_half,
    is_scalar,
    scalar_of,
    width_of,
)
from ...dialects.resources import describe_missing
from ..plain import dtype_of
from . import arrays
from .defaults import default_value
from .faults import Trap
from .libm import math_function
from .machine import Meaning, Scope, interprets
from .mapping import mapped
from .numbers import converter, dense_elements, float_class, signed, unsigned

Scalar = Callable[[Any, Attribute, Attribute], Meaning]
"""Prepares an op for scalars, given the op and the types of its first operand and result."""

_View = Callable[[Attribute], Callable[[int], int]]


def elementwise(*names: str) -> Callable[[Scalar], Scalar]:
    """Like `interprets`, for an op that is defined on scalars and maps over tensors."""

    def register(scalar: Scalar) -> Scalar:
        @interprets(*names)
        def _(op: Operation, scope: Scope) -> Meaning:
            source, target = map(scalar_of, (op.operands[0].type, op.results[0].type))
            if is_half(target) and source == target and op.name != "arith.bitcast":
                return mapped(_in_wider_floats(scalar, op, target), op)
            return mapped(scalar(op, source, target), op)

        return scalar

    return register


def _in_wider_floats(scalar: Scalar, op: Operation, half: Attribute) -> Meaning:
    """An op on `f16` or `bf16` computes in `f32`, or for `fma` in `f64`, and rounds the result."""
    wide = f64 if op.name == "math.fma" else held_as(half)
    meaning, widen, narrow = scalar(op, wide, wide), float_class(wide), float_class(half)

    def run(*operands: Any) -> Any:
        result = meaning(*(widen(x) if isinstance(x, np.floating) else x for x in operands))
        return [*map(narrow, result)] if isinstance(result, list) else narrow(result)

    return run


@interprets("arith.constant")
def _constant(op: Operation, scope: Scope) -> Meaning:
    match op.properties["value"]:
        case IntegerAttr() | FloatAttr() as number:
            value = converter(op.results[0].type)(number.value.data)
        case DenseIntOrFPElementsAttr() as dense:
            value = arrays.from_elements(
                dense_elements(dense), dense.get_shape(), dense.get_element_type()
            )
        case DenseResourceAttr() as resource:
            raise CompileError(op, describe_missing(resource))
        case other:
            raise CompileError(op, f"the constant {other} is not supported by the interpreter")
    return lambda: value


@interprets("ub.poison")
def _poison(op: Operation, scope: Scope) -> Meaning:
    type = op.results[0].type
    if is_scalar(type):
        return partial(converter(type), 0)
    if core.UNREAD in op.attributes:
        return lambda: None
    return partial(default_value, scope.symbols, type)


@interprets("arith.select")
def _select(op: Operation, scope: Scope) -> Meaning:
    def choose(condition: bool, a: Any, b: Any) -> Any:
        return a if condition else b

    if isinstance(op.operands[0].type, TensorType):
        return mapped(choose, op)
    return choose


# Floats


def _signed_order(x: Any) -> tuple[Any, bool]:
    return x, not np.signbit(x)


def _extremum(choose: Callable[..., Any], prefers_nan: bool) -> Meaning:
    """The ops that give NaN for a NaN operand are also those that order -0.0 before 0.0."""

    def run(a: Any, b: Any) -> Any:
        if a != a or b != b:
            return a if (a != a) == prefers_nan else b
        return choose(a, b, key=_signed_order) if a == b and prefers_nan else choose(a, b)

    return run


_TRACKED_SUMS: dict[Attribute | None, Meaning] = {
    core.STRUCTURAL: lambda a, b: -(-a - b) if a == 0 else a + b,
    core.VANISHING: lambda a, b: -(-a - b),
}

FLOAT_OPS: dict[str, Meaning] = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": operator.truediv,
    "negf": operator.neg,
    "maximumf": _extremum(max, prefers_nan=True),
    "minimumf": _extremum(min, prefers_nan=True),
    "maxnumf": _extremum(max, prefers_nan=False),
    "minnumf": _extremum(min, prefers_nan=False),
}
for _name, _meaning in FLOAT_OPS.items():
    elementwise(f"arith.{_name}")(
        lambda op, source, target, meaning=_meaning: _TRACKED_SUMS.get(
            op.attributes.get(core.TRACKED_SUM), meaning
        )
    )

elementwise("arith.remf")(lambda op, source, target: math_function("fmod", target, 2))

_WITHOUT_RELATION = {
    "false": (False, False),
    "ord": (True, False),
    "uno": (False, True),
    "true": (True, True),
}
"""A predicate's answers when both operands are numbers, and when one is NaN."""


@elementwise("arith.cmpf")
def _cmpf(op: arith.CmpfOp, source: Attribute, target: Attribute) -> Meaning:
    predicate = arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data]
    if predicate in _WITHOUT_RELATION:
        ordered, unordered = _WITHOUT_RELATION[predicate]
        return lambda a, b: ordered if a == a and b == b else unordered
    relation, unordered = RELATIONS[predicate[1:]], predicate[0] == "u"
    return lambda a, b: bool(relation(a, b)) if a == a and b == b else unordered


# Integers


def _toward_zero(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


_INTEGER_OPS: dict[str, tuple[_View | None, Callable[[int, int], int]]] = {
    "addi": (None, operator.add),
    "subi": (None, operator.sub),
    "muli": (None, operator.mul),
    "andi": (None, operator.and_),
    "ori": (None, operator.or_),
    "xori": (None, operator.xor),
    "maxsi": (signed, max),
    "minsi": (signed, min),
    "maxui": (unsigned, max),
    "minui": (unsigned, min),
}

_DIVISIONS: dict[str, tuple[_View, Callable[[int, int], int]]] = {
    "arith.divsi": (signed, _toward_zero),
    "arith.remsi": (signed, lambda a, b: a - b * _toward_zero(a, b)),
    "arith.floordivsi": (signed, operator.floordiv),
    "arith.ceildivsi": (signed, lambda a, b: -(-a // b)),
    "arith.divui": (unsigned, operator.floordiv),
    "arith.remui": (unsigned, operator.mod),
    "arith.ceildivui": (unsigned, lambda a, b: -(-a // b)),
}


@elementwise(*_DIVISIONS)
def _division(op: Operation, source: Attribute, target: Attribute) -> Meaning:
    view, divide = _DIVISIONS[op.name]
    read, wrap, lowest = view(source), converter(target), -(1 << width_of(source) - 1)

    def run(a: int, b: int) -> int:
        if b == 0:
            raise Trap(Fault.ZERO_DIVISION, "integer division by zero")
        if read(a) == lowest and read(b) == -1:
            raise Trap(Fault.OVERFLOW, "integer division overflows")
        return wrap(divide(read(a), read(b)))

    return run


def _integer_op(view: _View | None, compute: Callable[[int, int], int]) -> Scalar:
    def prepare(op: Operation, source: Attribute, target: Attribute) -> Meaning:
        wrap = converter(target)
        if view is None:
            return lambda a, b: wrap(compute(a, b))
        read = view(source)
        return lambda a, b: wrap(compute(read(a), read(b)))

    return prepare


for _name, _definition in _INTEGER_OPS.items():
    elementwise(f"arith.{_name}")(_integer_op(*_definition))

_SHIFTS: dict[str, tuple[_View, Callable[[int, int], int]]] = {
    "arith.shli": (signed, operator.lshift),
    "arith.shrsi": (signed, operator.rshift),
    "arith.shrui": (unsigned, operator.rshift),
}


@elementwise(*_SHIFTS)
def _shift(op: Operation, source: Attribute, target: Attribute) -> Meaning:
    view, shift = _SHIFTS[op.name]
    read, count, wrap, width = view(source), unsigned(source), converter(target), width_of(source)
    return lambda a, b: wrap(shift(read(a), min(count(b), width)))


_EXTENDED: dict[str, tuple[_View, Callable[[int, int], int]]] = {
    "arith.addui_extended": (unsigned, operator.add),
    "arith.mului_extended": (unsigned, operator.mul),
    "arith.mulsi_extended": (signed, operator.mul),
}


@elementwise(*_EXTENDED)
def _extended(op: Operation, source: Attribute, target: Attribute) -> Meaning:
    view, compute = _EXTENDED[op.name]
    read, low, high = view(source), converter(target), converter(scalar_of(op.results[1].type))
    return lambda a, b: [low(full := compute(read(a), read(b))), high(full >> width_of(source))]


@elementwise("arith.cmpi")
def _cmpi(op: arith.CmpiOp, source: Attribute, target: Attribute) -> Meaning:
    predicate = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
    relation = RELATIONS[predicate[-2:]]
    read = (unsigned if predicate[0] == "u" else signed)(source)
    return lambda a, b: relation(read(a), read(b))


# Casts

_FROM_INTEGER: dict[str, _View] = {
    "arith.extsi": signed,
    "arith.trunci": signed,
    "arith.index_cast": signed,
    "arith.sitofp": signed,
    "arith.extui": unsigned,
    "arith.index_castui": unsigned,
    "arith.uitofp": unsigned,
}


@elementwise(*_FROM_INTEGER)
def _from_integer(op: Operation, source: Attribute, target: Attribute) -> Meaning:
    read, convert = _FROM_INTEGER[op.name](source), converter(target)
    if isinstance(target, AnyFloat):
        # NumPy would round a large integer to f64 first.
        return lambda x: convert(read(x) if 0 <= x < 1 << 53 else np.longdouble(read(x)))
    return lambda x: convert(read(x))


elementwise("arith.extf", "arith.truncf")(lambda op, source, target: float_class(target))


@elementwise("arith.fptosi", "arith.fptoui")
def _to_integer(op: Operation, source: Attribute, target: Attribute) -> Meaning:
    """MLIR leaves a result that does not fit undefined. It saturates here, and NaN gives 0."""
    wrap, count = converter(target), 1 << width_of(target)
    low, high = (-count // 2, count // 2 - 1) if op.name == "arith.fptosi" else (0, count - 1)

    def run(x: Any) -> Any:
        if np.isfinite(x):
            return wrap(min(max(int(x), low), high))
        return wrap(high if x > 0 else low if x < 0 else 0)

    return run


@elementwise("arith.bitcast")
def _bitcast(op: Operation, source: Attribute, target: Attribute) -> Meaning:
    before, after = dtype_of(source), dtype_of(target)

    def run(x: Any) -> Any:
        bits = np.array([x], before)
        if source == bf16:  # It is the upper half of the `float32` that holds it.
            bits = (bits.view(np.uint32) >> 16).astype(np.uint16)
        if target == bf16:
            bits = bits.view(np.uint16).astype(np.uint32) << 16
        return arrays.load(bits.view(after), 0)

    return run
