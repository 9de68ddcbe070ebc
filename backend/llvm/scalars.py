"""Translates scalar `arith` and `math` to LLVM. No op here traps or gives poison."""

import math
from collections.abc import Callable

from xdsl.dialects import arith
from xdsl.dialects.builtin import FloatAttr, IntegerAttr
from xdsl.ir import Operation

from ...dialects import core
from ...passes.support.emitter import constant_of
from ..assembler import Value, mangle, shaped_like
from ..runtime.matmul import scale
from ..runtime.vector_math import FUNCTIONS, approximate
from ..runtime.vector_math.powers import constant_power
from ..runtime.wide_sums import plus
from .function import Function, rule
from .words import Unsupported, llvm_type

_FAST = ("reassoc", "nsz", "arcp", "contract", "afn")
"""Never `nnan` or `ninf`, which would make poison of a NaN."""


def _flags(function: Function, op: Operation) -> str:
    if core.EXACT in op.attributes:
        return ""
    given = op.properties.get("fastmath")
    allowed = (
        {flag.value for flag in given.data} if isinstance(given, arith.FastMathFlagsAttr) else set()
    )
    if function.program.fast_math:
        allowed.update(_FAST)
    if op in function.regroupable:
        allowed |= {"reassoc", "nsz"}
    if core.SIGNED_ZEROS in op.attributes:
        allowed.discard("nsz")
    return " ".join(flag for flag in _FAST if flag in allowed)


def _result_type(op: Operation) -> str:
    return llvm_type(op.results[0].type)


def _width(value: Value) -> int:
    return int(value.type[1:])


@rule("arith.constant")
def _constant(function: Function, op: Operation) -> Value:
    number, type = op.properties["value"], _result_type(op)
    if not isinstance(number, IntegerAttr | FloatAttr):
        raise Unsupported(f"the constant {number} is not a scalar")
    return function.code.operand(number.value.data % 2 if type == "i1" else number.value.data, type)


@rule("core.null", "ub.poison")
def _placeholder(function: Function, op: Operation) -> Value:
    return function.code.operand(0, _result_type(op))


# Instructions

_INTEGER_INSTRUCTIONS = {
    f"arith.{name}i": name for name in ("add", "sub", "mul", "and", "or", "xor")
}
_FLOAT_INSTRUCTIONS = {f"arith.{name}f": f"f{name}" for name in ("add", "sub", "mul", "div", "rem")}


@rule(*_INTEGER_INSTRUCTIONS)
def _integer_instruction(function: Function, op: Operation, a: Value, b: Value) -> Value:
    return a.binary(_INTEGER_INSTRUCTIONS[op.name], b)


@rule(*_FLOAT_INSTRUCTIONS)
def _float_instruction(function: Function, op: Operation, a: Value, b: Value) -> Value:
    if (kind := op.attributes.get(core.TRACKED_SUM)) is not None:
        total = plus(a, b)
        return a.equals(0).select(total, a + b) if kind == core.STRUCTURAL else total
    return a.binary(f"{_FLOAT_INSTRUCTIONS[op.name]} {_flags(function, op)}".rstrip(), b)


@rule("core.scale")
def _scale(function: Function, op: Operation, a: Value, b: Value) -> Value:
    flags = _flags(function, op)
    if any(number and math.isfinite(number) for number in map(constant_of, op.operands)):
        return a.binary(f"fmul {flags}", b)
    return scale(a, b, flags)


@rule("core.scale_tracked")
def _scale_tracked(
    function: Function, op: core.TrackedScaleOp, d: Value, partial: Value, vanishes: Value
) -> Value:
    product = d * partial
    is_zero = product.equals(0)
    for absorbable, other in zip(op.absorbable, (partial, d), strict=True):
        if absorbable:
            is_zero |= other.equals(0)
    bits = d.cast("bitcast", shaped_like(d.type, f"i{mangle(d.lane_type)[1:]}"))
    is_structural = bits.equals(0) | (partial.equals(0) & ~vanishes)
    return is_structural.select(d.like(0), is_zero.select(d.like(-0.0), product))


@rule("arith.cmpi", "arith.cmpf")
def _compare(function: Function, op: arith.CmpiOp | arith.CmpfOp, a: Value, b: Value) -> Value:
    names = arith.CMPF_COMPARISON_OPERATIONS if a.is_float else arith.CMPI_COMPARISON_OPERATIONS
    return a.compare(names[op.predicate.value.data], b)


@rule("core.fits")
def _fits(function: Function, op: core.FitsOp, a: Value, b: Value) -> Value:
    return fits(op.operation.data, a, b)


def fits(operation: str, a: Value, b: Value) -> Value:
    both = a.code.call(f"{{{a.type}, i1}}", f"llvm.s{operation}.with.overflow.{a.type}", a, b)
    return ~a.code.value("i1", f"extractvalue {both}, 1")


# Casts

_CASTS = {
    "arith.bitcast": "bitcast",
    "arith.extf": "fpext",
    "arith.truncf": "fptrunc",
    "arith.sitofp": "sitofp",
    "arith.uitofp": "uitofp",
}
_EXTENSIONS = {
    "arith.extsi": "sext",
    "arith.extui": "zext",
    "arith.trunci": "sext",
    "arith.index_cast": "sext",
    "arith.index_castui": "zext",
}


@rule(*_CASTS)
def _cast(function: Function, op: Operation, x: Value) -> Value:
    return x.cast(_CASTS[op.name], _result_type(op))


@rule(*_EXTENSIONS)
def _resize(function: Function, op: Operation, x: Value) -> Value:
    return x.resize(_result_type(op), _EXTENSIONS[op.name])


@rule("arith.fptosi", "arith.fptoui")
def _saturate(function: Function, op: Operation, x: Value) -> Value:
    type, name = _result_type(op), op.name.removeprefix("arith.")
    if name == "fptosi" and type in ("i32", "i64"):  # LLVM does not vectorise its intrinsic well.
        limit, inside = 1 << int(type[1:]) - 1, x.cast(name, type)
        beyond = (x > 0).select(inside.like(limit - 1), (x < 0).select(inside.like(-limit), 0))
        return (x.intrinsic("fabs") < float(limit)).select(inside, beyond)
    return function.code.call(type, f"llvm.{name}.sat.{type}.{mangle(x.type)}", x)


# Functions

_SAME_INTRINSICS = (
    "ceil copysign cos exp exp2 floor fma log log10 log2 round roundeven sin sqrt trunc"
)
_INTRINSICS = {f"math.{name}": name for name in _SAME_INTRINSICS.split()} | {
    "math.absf": "fabs",
    "math.powf": "pow",
    "arith.maxnumf": "maxnum",
    "arith.minnumf": "minnum",
}
_LIBM = "acos acosh asin asinh atan atan2 atanh cbrt cosh erf erfc expm1 log1p sinh tan tanh"
_LIBM_SUFFIXES = {"float": "f", "double": "", "x86_fp80": "l"}


@rule(*_INTRINSICS, *(f"math.{name}" for name in _LIBM.split()))
def _float_function(function: Function, op: Operation, x: Value, *others: Value) -> Value:
    flags, name = _flags(function, op), _function_name(op)
    if "afn" in flags and (result := _approximation(op, name, "reassoc" in flags, x, *others)):
        return result
    if op.name in _INTRINSICS:
        # Given `afn` alone, LLVM would lose more digits than the approximations do.
        return x.intrinsic(name, *others, flags=flags if "reassoc" in flags else "")
    name += _LIBM_SUFFIXES[x.type]
    return function.code.call(x.type, name, x, *others, suffix="memory(none) willreturn")


def _function_name(op: Operation) -> str:
    return _INTRINSICS.get(op.name, op.name.removeprefix("math."))


def is_approximated(function: Function, op: Operation) -> bool:
    """Whether an op is an elementary function that may take its vector form."""
    return _function_name(op) in FUNCTIONS and "afn" in _flags(function, op)


def _approximation(
    op: Operation, name: str, may_regroup: bool, x: Value, *others: Value
) -> Value | None:
    """A form of a function that vectorises. With fast math, LLVM has its own for some constants."""
    numbers = list(map(constant_of, op.operands))
    if may_regroup and None not in numbers:
        return None
    if name == "pow" and (exponent := numbers[1]) is not None:
        if may_regroup and float(exponent).is_integer():
            return None
        if result := constant_power(x, exponent):
            return result
    return approximate(name, x, *others, may_inline=may_regroup)


@rule("math.fpowi")
def _float_power(function: Function, op: Operation, x: Value, n: Value) -> Value:
    """The sign is taken apart, because a large exponent may lose its parity as a float."""
    size = x.intrinsic("fabs").intrinsic(
        "pow", n.cast("sitofp", x.type), flags=_flags(function, op)
    )
    return n.cast("trunc", "i1").select(size.intrinsic("copysign", x), size)


@rule("arith.maximumf", "arith.minimumf")
def _ordered_extremum(function: Function, op: Operation, a: Value, b: Value) -> Value:
    return _extremum(op.name.removeprefix("arith.")[:-1], a, b, _flags(function, op))


def _extremum(name: str, a: Value, b: Value, flags: str = "") -> Value:
    if a.type != "x86_fp80":
        return a.intrinsic(name, b, flags=flags)
    # LLVM aborts on these intrinsics at this width.
    is_less = (a < b) | (a.equals(b) & (a.cast("bitcast", "i80") < 0))
    chosen = is_less.select(a, b) if name == "minimum" else is_less.select(b, a)
    return a.compare("uno", b).select(a + b, chosen)


# Integers


def _nonzero(divisor: Value) -> Value:
    return divisor.equals(0).select(divisor.like(1), divisor)


def _divide(a: Value, b: Value) -> Value:
    """Toward zero. The machine would trap on the most negative number over -1."""
    if b.type == "i1":
        return a
    negates = b.equals(-1)
    return negates.select(-a, a.binary("sdiv", negates.select(b.like(1), _nonzero(b))))


def _remainder(a: Value, b: Value) -> Value:
    return a - _divide(a, b) * b


def _divide_rounding(a: Value, b: Value, up: bool) -> Value:
    quotient = _divide(a, b)
    is_positive = a.binary("xor", b) > -1
    moves = (quotient * b).differs(a) & (is_positive if up else ~is_positive)
    return quotient + moves.resize(a.type, "zext" if up else "sext")


def _divide_unsigned_up(a: Value, b: Value) -> Value:
    return a.equals(0).select(a, (a - 1).binary("udiv", _nonzero(b)) + 1)


def _shift(opcode: str, a: Value, count: Value) -> Value:
    """Shifting by the width or more leaves only what was shifted in."""
    last = _width(a) - 1
    shifted = a.binary(opcode, count.intrinsic("umin", last))
    return shifted if opcode == "ashr" else count.compare("ule", last).select(shifted, 0)


def _multiply_extended(a: Value, b: Value, extension: str) -> list[Value]:
    wide = f"i{2 * _width(a)}"
    product = a.resize(wide, extension) * b.resize(wide, extension)
    return [product.resize(a.type), (product >> _width(a)).resize(a.type)]


def _integer_power(base: Value, exponent: Value) -> Value:
    """By squaring. A negative exponent gives 0, unless the base is 1 or -1."""
    code = base.code
    result, square, bits = map(code.variable, (base.like(1), base, exponent))
    with code.while_(lambda: bits.value.differs(0)):
        result.value *= bits.value.cast("trunc", "i1").select(square.value, 1)
        square.value *= square.value
        bits.value = _shift("lshr", bits.value, exponent.like(1))
    return ((exponent > -1) | base.equals(1) | base.equals(-1)).select(result.value, 0)


def _defined_everywhere(name: str) -> Callable[[Value], Value]:
    """An intrinsic whose last operand says whether an edge case may give poison."""
    return lambda x: x.code.call(x.type, f"llvm.{name}.{x.type}", x, x.code.operand(0, "i1"))


def _float_class(mask: int) -> Callable[[Value], Value]:
    name = "llvm.is.fpclass."
    return lambda x: x.code.call("i1", name + mangle(x.type), x, x.code.operand(mask, "i32"))


_NAN, _INFINITE, _FINITE = 0x003, 0x204, 0x1F8

_FORMULAS: dict[str, Callable[..., Value | list[Value]]] = {
    "ad.stop_gradient": lambda x: x,
    "core.freeze": lambda x: x,
    "arith.select": Value.select,
    "arith.negf": Value.__neg__,
    "arith.divsi": _divide,
    "arith.remsi": _remainder,
    "arith.floordivsi": lambda a, b: _divide_rounding(a, b, up=False),
    "arith.ceildivsi": lambda a, b: _divide_rounding(a, b, up=True),
    "arith.divui": lambda a, b: a.binary("udiv", _nonzero(b)),
    "arith.remui": lambda a, b: a.binary("urem", _nonzero(b)),
    "arith.ceildivui": _divide_unsigned_up,
    "arith.maxsi": lambda a, b: a.intrinsic("smax", b),
    "arith.minsi": lambda a, b: a.intrinsic("smin", b),
    "arith.maxui": lambda a, b: a.intrinsic("umax", b),
    "arith.minui": lambda a, b: a.intrinsic("umin", b),
    "arith.shli": lambda a, b: _shift("shl", a, b),
    "arith.shrui": lambda a, b: _shift("lshr", a, b),
    "arith.shrsi": lambda a, b: _shift("ashr", a, b),
    "arith.addui_extended": lambda a, b: [total := a + b, total.compare("ult", a)],
    "arith.mului_extended": lambda a, b: _multiply_extended(a, b, "zext"),
    "arith.mulsi_extended": lambda a, b: _multiply_extended(a, b, "sext"),
    "math.absi": _defined_everywhere("abs"),
    "math.ctlz": _defined_everywhere("ctlz"),
    "math.cttz": Value.count_trailing_zeros,
    "math.ctpop": lambda x: x.intrinsic("ctpop"),
    "math.ipowi": _integer_power,
    "math.rsqrt": lambda x: x.like(1) / x.intrinsic("sqrt"),
    "math.sincos": lambda x: [x.intrinsic("sin"), x.intrinsic("cos")],
    "math.clampf": lambda x, low, high: _extremum("maximum", _extremum("minimum", x, high), low),
    "math.isnan": _float_class(_NAN),
    "math.isinf": _float_class(_INFINITE),
    "math.isfinite": _float_class(_FINITE),
}


@rule(*_FORMULAS)
def _formula(function: Function, op: Operation, *operands: Value) -> Value | list[Value]:
    return _FORMULAS[op.name](*operands)
