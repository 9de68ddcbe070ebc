"""Arithmetic on single numbers. NumPy's ufuncs apply these same functions to each element.

Python's own `int` raises where NumPy's wraps round. Floats follow IEEE 754 here, and
`float_errors` adds what CPython raises for its own.
"""

import operator
from collections.abc import Callable
from functools import partial

import numpy as np

from ...frontend import steps
from ...frontend.inference import integers
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import convert, fitted
from ...frontend.registry import attribute, builtin, method
from ...frontend.tree import Value
from ...frontend.types import BOOL, FLOAT, INT, Scalar, is_kind, promote
from . import float_errors
from .kernels import is_in_kernel
from .routines import numbers

COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}

_OPS = {
    "add": {"f": "addf", "i": "addi", "u": "addi", "b": "ori"},
    "sub": {"f": "subf", "i": "subi", "u": "subi"},
    "mul": {"f": "mulf", "i": "muli", "u": "muli", "b": "andi"},
    "truediv": {"f": "divf"},
    "and": dict.fromkeys("biu", "andi"),
    "or": dict.fromkeys("biu", "ori"),
    "xor": dict.fromkeys("biu", "xori"),
}
_CHECKED = {"add": integers.add, "sub": integers.subtract, "mul": integers.multiply}
_IN_PYTHON = {
    ("floordiv", "f"): numbers.float_quotient,
    ("mod", "f"): numbers.float_remainder,
    ("lshift", "i"): numbers.shift_left,
    ("add", "c"): numbers.complex_sum,
    ("sub", "c"): numbers.complex_difference,
    ("mul", "c"): numbers.complex_product,
    ("truediv", "c"): numbers.complex_quotient,
    ("eq", "c"): numbers.complex_equal,
    ("ne", "c"): numbers.complex_unequal,
}
_ON_UNSIGNED = {"floordiv": "divui", "mod": "remui", "lshift": "shli", "rshift": "shrui"}
_MOST_FACTORS = 8
_MOST_NUMPY_FACTORS = 4
"""More would lose over 2 units in the last place. The back end multiplies them with more care."""


def scalar_type(value: Value) -> Scalar:
    assert isinstance(value.type, Scalar)
    return value.type


def number(contents: object, type: Scalar) -> Value:
    return constant(type.python_class(contents))


def apply(b: Builder, op: str, *operands: Value) -> Value:
    return b.emit(steps.Op(op, operands), operands[0].type)


def elementary(b: Builder, op: str, *operands: Value) -> Value:
    """A function such as `math.exp`: libm's for Python's floats, and a vector form for NumPy's."""
    type = scalar_type(operands[0])
    return b.emit(steps.Op(op, operands, is_approximate=not type.weak), type)


def inexact(type: Scalar) -> Scalar:
    """The type in which division and the functions of `math` work on `type`."""
    return type if type.kind in "fc" else Scalar(FLOAT.dtype, type.weak)


def binary(b: Builder, name: str, x: Value, y: Value) -> Value:
    type = promote(scalar_type(x), scalar_type(y))
    if (folded := _fold(name, x, y)) is not None:
        return folded
    if (
        type.kind == "b"
        and (type.weak or name in ("floordiv", "mod", "pow"))
        and name not in (*COMPARISONS, "and", "or", "xor")
    ):
        type = INT if type.weak else Scalar(np.dtype(np.int8))
    if type.kind in "iu" and type.dtype != INT.dtype and INT in (x.type, y.type):
        # NumPy compares a narrow integer with any `int`, but computes only with one that fits.
        if name in (*COMPARISONS, "truediv"):
            type = Scalar(np.promote_types(type.dtype, INT.dtype))
        else:
            fitted(b, x if x.type == INT else y, type)
    if (
        name in COMPARISONS
        and {scalar_type(x).kind, scalar_type(y).kind} == {"i", "u"}
        and type.kind == "f"
    ):
        return _compare_with_uint64(b, name, x, y)
    if name in COMPARISONS and {x.type, y.type} == {INT, FLOAT} and _may_round(x, y):
        gap = b.call(numbers.exact_gap, *((x, y) if x.type == INT else (y, x)))
        x, y = (gap, constant(0.0)) if x.type == INT else (constant(0.0), gap)
    if name == "pow":
        return _power(b, convert(b, x, type), y)
    if name == "truediv":
        if type == INT:
            _require_divisor(b, convert(b, y, INT))
        type = inexact(type)
    if type.kind == "c" and name in ("mul", "truediv") and not is_kind(y.type, "c"):
        real, imag = (binary(b, name, part(b, x, position), y) for position in (0, 1))
        return make_complex(b, real, imag, type)
    x, y = convert(b, x, type), convert(b, y, type)
    if (name, type.kind) in _IN_PYTHON:
        result = b.call(_IN_PYTHON[name, type.kind], x, y)
        return convert(b, result, Scalar(BOOL.dtype, type.weak) if name in COMPARISONS else type)
    if name in COMPARISONS and type.kind != "c":
        return integers.compare(b, COMPARISONS[name], x, y, Scalar(BOOL.dtype, type.weak))
    if name in COMPARISONS and not type.weak:
        return b.call(numbers.complex_order, constant(getattr(operator, name)), x, y)
    if type == INT and name in _CHECKED:
        return _CHECKED[name](b, x, y, checked=not is_in_kernel(b))
    if type.kind in _OPS.get(name, ()):
        return apply(b, f"arith.{_OPS[name][type.kind]}", x, y)
    if type.kind == "u" and name in _ON_UNSIGNED:
        return _on_unsigned(b, name, x, y)
    if type.kind == "i" and name in _ON_INTEGERS:
        x, y = convert(b, x, INT), convert(b, y, INT)
        if name != "rshift":
            _require_divisor(b, y, type)
        return convert(b, _ON_INTEGERS[name](b, x, y), type)
    raise b.python_error(f"'{name}' is not defined for {x.type} and {y.type}")


def _compare_with_uint64(b: Builder, name: str, x: Value, y: Value) -> Value:
    """Compare a signed integer with a `uint64` exactly, though no type holds both."""
    signed, truth = (x if is_kind(x.type, "i") else y), Scalar(BOOL.dtype)
    unsigned = (convert(b, each, Scalar(np.dtype(np.uint64))) for each in (x, y))
    if_negative = getattr(operator, name)(*((-1, 0) if signed is x else (0, -1)))
    return integers.select(
        b,
        integers.compare(b, "<", convert(b, signed, INT), 0),
        number(if_negative, truth),
        integers.compare(b, COMPARISONS[name], next(unsigned), next(unsigned), truth),
    )


def _may_round(x: Value, y: Value) -> bool:
    """Whether making a float of the `int` could change how the two compare."""
    sizes = (each.bounds or (each.constant if each.is_constant else np.inf,) for each in (x, y))
    return all(max(map(abs, each)) >= 2**53 for each in sizes)


def _on_unsigned(b: Builder, name: str, x: Value, y: Value) -> Value:
    op, type = f"arith.{_ON_UNSIGNED[name]}", scalar_type(x)
    if "shift" in name:
        is_short = integers.compare(b, "<", y, number(8 * type.dtype.itemsize, type))
        shifted = apply(b, op, x, integers.select(b, is_short, y, number(0, type)))
        return integers.select(b, is_short, shifted, number(0, type))
    _require_divisor(b, convert(b, y, INT), type)
    return apply(b, op, x, y)


def _fold(name: str, x: Value, y: Value) -> Value | None:
    both = x.is_constant and y.is_constant and scalar_type(x).weak and scalar_type(y).weak
    if not both or (name in ("pow", "lshift") and abs(y.constant) > 1100):
        return None
    try:
        result = getattr(operator, f"__{name}__")(x.constant, y.constant)
    except (ArithmeticError, TypeError, ValueError):
        return None
    fits = not isinstance(result, int) or integers.SMALLEST <= result <= integers.LARGEST
    return constant(result) if fits else None


def _require_divisor(b: Builder, y: Value, type: Scalar = INT) -> None:
    """Raise if `y` is zero. NumPy's integers only warn, so no `except` catches theirs."""
    check = b.check if type.weak else b.require
    check(integers.compare(b, "!=", y, 0), "ZeroDivisionError", "division by zero")


def _quotient(b: Builder, x: Value, y: Value) -> Value:
    fits = integers.either(
        b, integers.compare(b, "!=", y, -1), integers.compare(b, "!=", x, integers.SMALLEST)
    )
    b.require(fits, "OverflowError", integers.OVERFLOW)
    return integers.floor_divide(b, x, y)


def _remainder(b: Builder, x: Value, y: Value) -> Value:
    (low, _), (least, most) = integers.bounds_of(x), integers.bounds_of(y)
    result = apply(b, "arith.remsi", x, integers.select(b, integers.compare(b, "==", y, -1), 1, y))
    if low < 0 or least < 0:
        signs = [integers.compare(b, "<", each, 0) for each in (result, y)]
        signs_differ = integers.compare(b, "!=", signs[0], signs[1])
        is_off = integers.both(b, signs_differ, integers.compare(b, "!=", result, 0))
        result = integers.select(b, is_off, integers.add(b, result, y), result)
    return integers.with_bounds(b, result, 0, most - 1) if least >= 0 else result


def _shift_right(b: Builder, x: Value, y: Value) -> Value:
    b.check(integers.compare(b, ">=", y, 0), "ValueError", "negative shift count")
    return apply(b, "arith.shrsi", x, integers.minimum(b, y, 63))


_ON_INTEGERS: dict[str, Callable[[Builder, Value, Value], Value]] = {
    "floordiv": _quotient,
    "mod": _remainder,
    "rshift": _shift_right,
}


def is_whole(x: Value) -> bool:
    """Whether it is known to be a whole number."""
    return x.is_constant and not is_kind(x.type, "c") and float(x.constant).is_integer()


def _power(b: Builder, x: Value, y: Value) -> Value:
    type, exponent = scalar_type(x), y.constant
    if type == INT and is_whole(y) and exponent < 0:
        x, type = convert(b, x, FLOAT), FLOAT
    is_numpy_float = type.kind == "f" and not type.weak
    if is_whole(y) and 0 < exponent <= (_MOST_NUMPY_FACTORS if is_numpy_float else _MOST_FACTORS):
        if exponent == 1:
            return x
        half = _power(b, x, constant(int(exponent) // 2))
        square = binary(b, "mul", half, half)
        return binary(b, "mul", square, x) if exponent % 2 else square
    if type.kind in "iu" or (type.kind == "c" and is_kind(y.type, "biu")):
        return convert(b, b.call(numbers.whole_power, x, convert(b, y, INT)), type)
    if type.kind == "c":
        return convert(b, b.call(numbers.complex_power, x, convert(b, y, type)), type)
    if type.weak and is_kind(y.type, "f") and not is_whole(y):
        float_errors.require_real_power(b, x, y)
    if y.is_constant and exponent == 0.5:
        root = apply(b, "math.sqrt", x)
        if not type.weak or b.is_numeric or b.program.fastmath:
            return root
        is_endless = integers.compare(b, "==", x, constant(-np.inf))
        return integers.select(b, is_endless, constant(np.inf), root)
    return elementary(b, "math.powf", x, convert(b, y, type))


def unary(b: Builder, name: str, x: Value) -> Value:
    type = scalar_type(x)
    can_fold = x.bounds != (integers.SMALLEST,) * 2 and not (name == "invert" and type.kind in "fc")
    if x.is_constant and type.weak and can_fold:
        return constant(getattr(operator, name)(x.constant))
    if type == BOOL:
        x, type = convert(b, x, INT), INT
    match name, type.kind:
        case ("pos", _) | ("abs", "b" | "u"):
            return x
        case "neg", "f":
            return apply(b, "arith.negf", x)
        case "abs", "f":
            return apply(b, "math.absf", x)
        case "neg", "c":
            real, imag = (unary(b, name, part(b, x, position)) for position in (0, 1))
            return make_complex(b, real, imag, type)
        case "abs", "c":
            return b.call(numbers.hypot, part(b, x, 0), part(b, x, 1))
        case "neg", "i" | "u":
            return binary(b, "sub", constant(0), x)
        case "abs", "i":
            return integers.select(b, binary(b, "lt", x, constant(0)), unary(b, "neg", x), x)
        case "invert", "b" | "i" | "u":
            return apply(b, "arith.xori", x, convert(b, constant(-1), type))
    raise b.python_error(f"'{name}' is not defined for {type}")


def truth(b: Builder, x: Value) -> Value:
    if x.is_constant:
        return constant(bool(x.constant))
    return convert(b, x if is_kind(x.type, "b") else binary(b, "ne", x, constant(0)), BOOL)


# Complex numbers


def make_complex(b: Builder, real: Value, imag: Value, type: Scalar) -> Value:
    parts = [convert(b, each, type.real) for each in (real, imag)]
    return b.emit(steps.Make(parts), type, parts=parts)


def part(b: Builder, x: Value, position: int) -> Value:
    """The real (0) or imaginary (1) part of any number."""
    x = convert(b, x, INT) if x.type == BOOL else x
    type = scalar_type(x)
    if type.kind != "c":
        return number(0, type) if position else x
    real = type.real
    if x.is_constant:
        return number((x.constant.real, x.constant.imag)[position], real)
    return x.parts[position] if x.parts else b.emit(steps.Get(x, position), real)


def conjugate(b: Builder, x: Value) -> Value:
    if x.type == Scalar(BOOL.dtype):  # NumPy has no loop for truth values.
        return convert(b, x, Scalar(np.dtype(np.int8)))
    if not is_kind(x.type, "c"):
        return part(b, x, 0)
    return make_complex(b, part(b, x, 0), unary(b, "neg", part(b, x, 1)), scalar_type(x))


attribute(Scalar, "real")(partial(part, position=0))
attribute(Scalar, "imag")(partial(part, position=1))
method(Scalar, "conjugate")(conjugate)
method(Scalar, "is_integer")(
    lambda b, x: binary(b, "eq", binary(b, "mod", x, constant(1)), constant(0))
)
builtin(numbers.raw_op)(lambda b, name, *operands: apply(b, name.constant, *operands))
builtin(numbers.elementary_op)(lambda b, name, x: elementary(b, name.constant, x))
builtin(numbers.cast_like)(lambda b, x, like: convert(b, x, scalar_type(like)))
