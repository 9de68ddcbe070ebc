"""Classifies scalar ops by where their slope can be infinite, and whether it can vanish."""

import math
from enum import Enum, auto

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from ...dialects import core
from ..support.emitter import constant_of
from ..support.structure import Loop, is_loop, producer
from .partials import CUSTOM_RULES, RULES


class Pole(Enum):
    """How an op behaves at a point where it has no finite slope."""

    ROOT = auto()
    """Like a square root. Of a smooth function with no slope there, it makes at worst a kink."""
    CUSP = auto()
    """Finite, but steeper than a square root."""
    LOGARITHM = auto()
    INFINITE = auto()
    """Like a negative power."""
    JUMP = auto()
    """Bounded, but not continuous."""
    KINK = auto()
    """Only the second derivative is infinite."""


FINITE_POLES = Pole.ROOT, Pole.CUSP, Pole.JUMP, Pole.KINK

PRODUCTS = "arith.mulf", "math.fma", *core.SCALES
"""Their first two operands are factors."""

POWERS = "math.powf", "math.fpowi"
EXPONENTIALS = {f"math.{name}" for name in ("exp", "exp2", "expm1", "sinh", "cosh")}
FLAT_TAILS = {f"math.{name}" for name in ("exp", "exp2", "expm1", "tanh", "erf", "erfc")}
"""Towards an infinity, the slope of these falls faster than any power."""
BOUNDED = {f"math.{name}" for name in ("tanh", "erf", "erfc", "atan", "atan2", "sin", "cos")}
MONOTONE = FLAT_TAILS | {
    "arith.divf",
    *(f"math.{name}" for name in ("atan", "atan2", "asinh", "acosh", "sqrt", "rsqrt", "cbrt")),
    *(f"math.log{suffix}" for suffix in ("", "2", "10", "1p")),
}
"""The slope of these vanishes only towards an infinity."""

_PIECEWISE_LINEAR = {"math.absf", "math.copysign", "math.clampf"}

_AT_ZERO = {
    "math.sqrt": Pole.ROOT,
    "math.cbrt": Pole.CUSP,
    "math.rsqrt": Pole.INFINITE,
    **{f"math.log{base}": Pole.LOGARITHM for base in ("", "2", "10")},
}
_AT_ONE = {
    **{f"math.{name}": Pole.ROOT for name in ("asin", "acos", "acosh")},
    "math.atanh": Pole.LOGARITHM,
}

_DEEPEST_SIGN = 8
"""How many ops back the sign of a value is looked for."""


def is_nonlinear(op: Operation) -> bool:
    """Whether `op` is a function whose slope changes smoothly. Products and quotients are not."""
    is_function = op.name.startswith("math.") or op.name in CUSTOM_RULES
    has_slope = any(RULES.get(op.name, ()))
    return (
        is_function and has_slope and op.name not in _PIECEWISE_LINEAR and op.name not in PRODUCTS
    )


def poles_of(op: Operation) -> dict[int, Pole]:
    """The operands by which the slope may be infinite."""
    if op.name in CUSTOM_RULES:
        return dict.fromkeys(range(len(op.operands)), Pole.CUSP)
    if op.name in _AT_ONE:
        return {0: _AT_ONE[op.name]}
    if op.name == "math.atan2":
        return {} if any(map(_is_positive, op.operands)) else {0: Pole.JUMP, 1: Pole.JUMP}
    if op.name == "math.log1p":
        return {} if is_never_negative(op.operands[0]) else {0: Pole.LOGARITHM}
    if op.name == "arith.divf":
        return {} if _is_positive(op.operands[1]) else {1: Pole.INFINITE}
    pole = _of_power(op) if op.name in POWERS else _AT_ZERO.get(op.name)
    return {} if pole is None or _is_positive(op.operands[0]) else {0: pole}


def _of_power(op: Operation) -> Pole | None:
    power = constant_of(op.operands[1])
    if power is None:
        return Pole.CUSP
    if power < 0:
        return Pole.INFINITE
    return None if power == 0 or power >= 1 else Pole.ROOT if power >= 0.5 else Pole.CUSP


def is_impulse(value: SSAValue) -> bool:
    """Whether `value` is the second derivative of `abs`, as `partials.through_kink` writes it."""
    choice = producer(value, "arith.select")
    is_factor = any(use.operation.name in core.SCALES for use in value.uses)
    return choice is not None and is_factor and math.isnan(constant_of(choice.operands[1]) or 0)


def _is_positive(value: SSAValue, depth: int = _DEEPEST_SIGN) -> bool:
    if (number := constant_of(value)) is not None:
        return number > 0
    if not isinstance(value, OpResult) or depth == 0:
        return False
    name, operands = value.op.name, value.op.operands
    if name not in ("arith.addf", "arith.maximumf", "arith.maxnumf", "math.sqrt"):
        return name == "math.cosh"
    return any(_is_positive(each, depth - 1) for each in operands) and (
        name != "arith.addf" or is_never_negative(value, depth)
    )


def is_never_negative(value: SSAValue, depth: int = _DEEPEST_SIGN) -> bool:
    def holds(value: SSAValue, depth: int, assumed: frozenset[SSAValue]) -> bool:
        if (number := constant_of(value)) is not None:
            return number >= 0
        if isinstance(value, BlockArgument) or depth == 0:
            return value in assumed
        assert isinstance(value, OpResult)
        op = value.op
        if is_loop(op):
            loop, position = Loop(op), value.index
            ends = loop.initial[position], loop.following[position]
            return all(holds(each, depth - 1, assumed | {loop.carried[position]}) for each in ends)
        if op.name == "arith.mulf" and op.operands[0] is op.operands[1]:
            return True
        if op.name in ("math.log1p", "math.expm1", "math.tanh"):
            return holds(op.operands[0], depth - 1, assumed)
        if op.name in ("arith.addf", "arith.mulf", "arith.divf"):
            return all(holds(each, depth - 1, assumed) for each in op.operands)
        return op.name in ("math.exp", "math.exp2", "math.cosh", "math.absf", "math.sqrt")

    return holds(value, depth, frozenset())
