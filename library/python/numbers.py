"""Conversions between numbers, and the functions of `math` that are single ops."""

import math
import sys
from functools import partial

from ...frontend import steps
from ...frontend.inference import integers
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import as_scalar, coerce, convert
from ...frontend.registry import CONSTANT_MODULES, Handler, builtin
from ...frontend.tagged import is_number, is_tagged
from ...frontend.tree import Value
from ...frontend.types import (
    BOOL,
    COMPLEX,
    FLOAT,
    INT,
    NONE,
    STR,
    Array,
    Scalar,
    Union,
    is_kind,
    join,
    promoted,
)
from ..numpy import indexing
from . import enums, scalars
from .operators import by_method
from .routines import arithmetic, numbers
from .routines.callbacks import in_python
from .slices import as_integer

CONSTANT_MODULES.update(["math", "cmath"])

_SINGLE_OPS = (
    "exp expm1 exp2 log2 log10 log1p sqrt cbrt sin cos tan asin acos atan sinh cosh tanh "
    "asinh acosh atanh erf erfc"
)
"""The functions that have the same name in Python's `math` and in MLIR's."""


_ROUNDING = {"floor": "math.floor", "ceil": "math.ceil", "round": "math.roundeven"}


def _scalar(b: Builder, x: Value, special: str) -> Value:
    x = by_method(b, special, x) or enums.plain(b, x)
    if isinstance(x.type, Array):
        return indexing.only_item(
            b, x, "only an array of one element is a number; use NumPy's function"
        )
    if not isinstance(x.type, Scalar):
        raise b.python_error(f"expected a number, found {x.type}", x)
    return x


def to_float(b: Builder, x: Value) -> Value:
    if is_tagged(x.type):
        return as_scalar(b, x, FLOAT)
    return b.dispatch(x, lambda each: convert(b, _scalar(b, each, "float"), FLOAT))


@builtin(float, splits_unions=False)
def _float(b: Builder, x: Value = constant(0.0)) -> Value:  # noqa: B008
    if isinstance(x.type, Union) and not is_tagged(x.type):
        return b.dispatch(x, partial(_float, b))
    if x.type == STR:
        return _parsed(b, float, x)
    return to_float(b, x)


def _parsed(b: Builder, cls: type, text: Value) -> Value:
    if text.is_constant:
        return b.folded(lambda: cls(text.constant))
    return b.call(in_python, constant(cls), text)


def _rounded(name: str, b: Builder, x: Value) -> Value:
    if (own := by_method(b, name, x)) is not None:
        return own
    x, op = _scalar(b, x, "float" if name in ("floor", "ceil") else "index"), _ROUNDING.get(name)
    if not is_kind(x.type, "f"):
        return as_integer(b, x)
    whole = convert(b, scalars.apply(b, op, x) if op else x, FLOAT)
    b.call(numbers.require_integer_range, whole)
    return convert(b, whole, INT)


@builtin(int)
def _(b: Builder, x: Value = constant(0)) -> Value:  # noqa: B008
    return _parsed(b, int, x) if x.type == STR else _rounded("int", b, x)


for _name in ("trunc", "floor", "ceil"):
    builtin(getattr(math, _name))(partial(_rounded, _name))


@builtin(round)
def _(b: Builder, x: Value, ndigits: Value | None = None) -> Value:
    if ndigits is None or ndigits.type == NONE:
        return _rounded("round", b, x)
    return by_method(b, "round", x, ndigits) or b.call(numbers.round_to_digits, x, ndigits)


@builtin(complex)
def _(b: Builder, real: Value = constant(0.0), imag: Value | None = None) -> Value:  # noqa: B008
    real = _scalar(b, real, "complex")
    if imag is None:
        return convert(b, real, COMPLEX)
    if is_kind(real.type, "c") or is_kind(imag.type, "c"):
        return scalars.binary(b, "add", real, scalars.binary(b, "mul", imag, constant(1j)))
    return scalars.make_complex(b, to_float(b, real), to_float(b, imag), COMPLEX)


_of_floats = partial(builtin, splits_unions=False)
"""Registers a function that makes a float of each argument, whatever its class."""


def _on_floats(op: str, result: Scalar, b: Builder, *operands: Value) -> Value:
    return b.emit(steps.Op(op, [to_float(b, each) for each in operands]), result)


def _unary(op: str, result: Scalar = FLOAT) -> Handler:
    return lambda b, x: _on_floats(op, result, b, x)


for _name in _SINGLE_OPS.split():
    _of_floats(getattr(math, _name))(_unary(f"math.{_name}"))
for _name in ("isnan", "isinf", "isfinite"):
    _of_floats(getattr(math, _name))(_unary(f"math.{_name}", BOOL))
_of_floats(math.fabs)(_unary("math.absf"))
for _function, _op in {
    math.atan2: "math.atan2",
    math.copysign: "math.copysign",
    math.pow: "math.powf",
    math.fmod: "arith.remf",
}.items():
    _of_floats(_function)(lambda b, x, y, *, op=_op: _on_floats(op, FLOAT, b, x, y))


@_of_floats(math.log)
def _(b: Builder, x: Value, base: Value | None = None) -> Value:
    log = _on_floats("math.log", FLOAT, b, x)
    return (
        scalars.binary(b, "truediv", log, _on_floats("math.log", FLOAT, b, base)) if base else log
    )


builtin(arithmetic.compensates_sums)(
    lambda b: constant(sys.version_info >= (3, 12) and not (b.program.fastmath or b.is_numeric))
)


@builtin(numbers.float_bits)
def _(b: Builder, x: Value) -> Value:
    """The bits of a float as an integer, or the reverse."""
    bits = Scalar(INT.dtype)
    if x.type == FLOAT:
        return convert(b, b.emit(steps.Op("arith.bitcast", [x]), bits), INT)
    return b.emit(steps.Op("arith.bitcast", [convert(b, x, bits)]), FLOAT)


@builtin(numbers.choose, splits_unions=False)
def _(b: Builder, condition: Value, x: Value, y: Value) -> Value:
    """`x if condition else y` with no branch for numbers, which are promoted to one class."""
    condition = b.call(bool, condition)
    type = promoted(join(x.type, y.type))
    if condition.is_constant or not is_kind(type, "biuf"):
        with b.numeric(b.is_numeric or is_number(type)):
            return b.choose(condition, lambda: x, lambda: y)
    return integers.select(b, condition, coerce(b, x, type), coerce(b, y, type))
