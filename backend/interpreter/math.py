"""Interprets `math`, by calling the C library."""

from collections.abc import Callable
from typing import Any

import numpy as np
from xdsl.ir import Attribute, Operation

from ...diagnostics import Fault
from ...dialects.numbers import width_of
from .arith import elementwise
from .faults import Trap
from .libm import math_function
from .machine import Meaning
from .numbers import converter, float_class, signed, unsigned

_SAME_NAME = (
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 "
    "floor fma log log10 log1p log2 round sin sinh sqrt tan tanh trunc"
)
_C_NAMES = {f"math.{name}": name for name in _SAME_NAME.split()} | {
    "math.absf": "fabs",
    "math.powf": "pow",
    "math.roundeven": "rint",
}


@elementwise(*_C_NAMES)
def _from_c(op: Operation, source: Attribute, target: Attribute) -> Meaning:
    return math_function(_C_NAMES[op.name], target, len(op.operands))


_FORMULAS: dict[str, Meaning] = {
    "math.rsqrt": lambda x: 1 / np.sqrt(x),
    "math.clampf": lambda x, low, high: np.maximum(np.minimum(x, high), low),
    "math.isnan": lambda x: bool(np.isnan(x)),
    "math.isinf": lambda x: bool(np.isinf(x)),
    "math.isfinite": lambda x: bool(np.isfinite(x)),
}
elementwise(*_FORMULAS)(lambda op, source, target: _FORMULAS[op.name])


@elementwise("math.sincos")
def _sincos(op: Operation, source: Attribute, target: Attribute) -> Meaning:
    sin, cos = math_function("sin", target), math_function("cos", target)
    return lambda x: [sin(x), cos(x)]


@elementwise("math.fpowi")
def _fpowi(op: Operation, source: Attribute, target: Attribute) -> Meaning:
    narrow = float_class(target)

    def run(x: Any, exponent: int) -> Any:
        size = narrow(np.longdouble(abs(x)) ** np.longdouble(exponent))
        return np.copysign(size, x) if exponent % 2 else size

    return run


@elementwise("math.ipowi")
def _ipowi(op: Operation, source: Attribute, target: Attribute) -> Meaning:
    read, wrap, modulus = signed(source), converter(target), 1 << width_of(target)

    def run(base: int, exponent: int) -> int:
        base, exponent = read(base), read(exponent)
        if exponent < 0 and base == 0:
            raise Trap(Fault.ZERO_DIVISION, "integer division by zero")
        return wrap(pow(base, abs(exponent), modulus) if exponent >= 0 or abs(base) == 1 else 0)

    return run


@elementwise("math.absi")
def _absi(op: Operation, source: Attribute, target: Attribute) -> Meaning:
    wrap = converter(target)
    return lambda x: wrap(abs(x))


_BIT_COUNTS: dict[str, Callable[[int, int], int]] = {
    "math.ctpop": lambda bits, width: bits.bit_count(),
    "math.ctlz": lambda bits, width: width - bits.bit_length(),
    "math.cttz": lambda bits, width: (bits & -bits).bit_length() - 1 if bits else width,
}


@elementwise(*_BIT_COUNTS)
def _bit_count(op: Operation, source: Attribute, target: Attribute) -> Meaning:
    count, read, wrap = _BIT_COUNTS[op.name], unsigned(source), converter(target)
    return lambda x: wrap(count(read(x), width_of(source)))
