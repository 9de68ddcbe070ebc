"""Forms on numbers. The first that makes a type needs nothing of that type."""

import operator

from . import duals
from .duals import inverse, less, smooth, value_of
from .tree import LIBRARY, form
from .types import BOOL, COUNT, FLOAT, INDEX, SIZE

UNARY = {
    "math.sin": duals.sin,
    "math.cos": duals.cos,
    "math.tanh": duals.tanh,
    "math.atan": duals.atan,
    "math.erf": duals.erf,
    "arith.negf": operator.neg,
    "math.absf": lambda x: -x if less(x, 0.0) else x,
}

BINARY = {
    "arith.addf": operator.add,
    "arith.subf": operator.sub,
    "arith.mulf": operator.mul,
    "arith.maximumf": lambda a, b: b if less(a, b) else a,
    "arith.minimumf": lambda a, b: b if less(b, a) else a,
}

_ABOVE_ONE = """%_square = arith.mulf $0, $0 : f64
%_big = arith.addf %_square, %one : f64
"""

# The rules differ from the true derivatives, so that the oracle can tell which was used.
LIBRARY["@by_jvp"] = """ad.rule @by_jvp { jvp = @push }
func.func private @by_jvp(%x: f64, %y: f64) -> f64 {
  %r = arith.subf %x, %y : f64
  func.return %r : f64
}
func.func private @push(%x: f64, %y: f64, %dx: f64, %dy: f64) -> (f64, f64) {
  %r = func.call @by_jvp(%x, %y) : (f64, f64) -> f64
  %s = math.sin %r : f64
  %a = arith.mulf %dx, %s : f64
  %dr = math.fma %dy, %x, %a : f64
  func.return %r, %dr : f64, f64
}"""

LIBRARY["@by_vjp"] = """ad.rule @by_vjp { vjp = @pull }
func.func private @by_vjp(%x: f64, %y: f64) -> f64 {
  %r = arith.subf %x, %y : f64
  func.return %r : f64
}
func.func private @pull(%x: f64, %y: f64, %seed: f64) -> (f64, f64) {
  %r = func.call @by_vjp(%x, %y) : (f64, f64) -> f64
  %s = math.sin %r : f64
  %dx = arith.mulf %seed, %s : f64
  %dy = arith.mulf %seed, %x : f64
  func.return %dx, %dy : f64, f64
}"""

_ruled = smooth(operator.sub, lambda x, y: duals.sin(_ruled(x, y)), lambda x, y: x)


def constant(number, type):
    return form([], type, f"$r0 = arith.constant {number} : $tr0", lambda: number)


def same_type(name, meaning, type, arity):
    operands = ", ".join(f"${k}" for k in range(arity))
    return form([type] * arity, type, f"$r0 = {name} {operands} : $tr0", meaning)


ADD = same_type("arith.addf", operator.add, FLOAT, 2)
FMA = same_type("math.fma", lambda a, b, c: a * b + c, FLOAT, 3)
MIX = form(
    [FLOAT] * 2,
    FLOAT,
    "%_ratio = arith.constant 0.625 : f64\n$r0 = math.fma $0, %_ratio, $1 : f64",
    lambda a, b: a * 0.625 + b,
)
WIDE_PRODUCT = form(
    [FLOAT] * 2,
    FLOAT,
    """%_a = arith.extf $0 : f32 to DOUBLE
%_b = arith.extf $1 : f32 to DOUBLE
%_product = arith.mulf %_a, %_b : DOUBLE
$r0 = arith.truncf %_product : DOUBLE to f32""",
    operator.mul,
)
"""Only for a program in `f32`."""


def _float_forms():
    yield from (constant(number, FLOAT) for number in (0.75, 0.0, 1.0, -1.0))
    yield from (same_type(*each, FLOAT, 1) for each in UNARY.items())
    yield from (same_type(*each, FLOAT, 2) for each in BINARY.items())
    yield from [ADD, FMA, *[same_type("arith.mulf", operator.mul, FLOAT, 2)] * 5]
    for name, meaning in (("math.sqrt", duals.sqrt), ("math.log", duals.log)):
        text = f"{_ABOVE_ONE}$r0 = {name} %_big : f64"
        yield form([FLOAT], FLOAT, text, lambda x, f=meaning: f(x * x + 1.0))
    text = f"{_ABOVE_ONE}$r0 = arith.divf $1, %_big : f64"
    yield form([FLOAT] * 2, FLOAT, text, lambda x, y: y * inverse(x * x + 1.0))
    yield form(
        [FLOAT] * 2,
        FLOAT,
        f"{_ABOVE_ONE}%_power = math.sin $1 : f64\n$r0 = math.powf %_big, %_power : f64",
        lambda x, y: duals.exp(duals.sin(y) * duals.log(x * x + 1.0)),
    )
    text = "%_i = arith.index_cast $0 : index to i64\n$r0 = arith.sitofp %_i : i64 to f64"
    yield from (form([type], FLOAT, text, float) for type in (INDEX, COUNT))
    yield form([FLOAT], FLOAT, "$r0 = ad.stop_gradient($0) : (f64) -> f64", value_of)
    for name in ("@by_jvp", "@by_vjp"):
        text = f"$r0 = func.call {name}($0, $1) : (f64, f64) -> f64"
        yield form([FLOAT] * 2, FLOAT, text, _ruled)


def _integer_forms():
    yield from (constant(number, COUNT) for number in (2, 3, 5, 0))
    yield constant(0, INDEX)
    for a, b in ((INDEX, COUNT), (SIZE, COUNT), (INDEX, INDEX), (SIZE, INDEX)):
        yield form([a, b], COUNT, "$r0 = arith.subi $0, $1 : index", operator.sub)
    yield form([INDEX], COUNT, "$r0 = arith.addi $0, %c1 : index", lambda i: i + 1)
    yield form([INDEX] * 2, COUNT, "$r0 = arith.addi $0, $1 : index", operator.add)
    yield form([INDEX] * 2, COUNT, "$r0 = arith.muli $0, $1 : index", operator.mul)
    text = "%_last = arith.subi $1, %c1 : index\n$r0 = arith.subi %_last, $0 : index"
    yield form([INDEX, SIZE], INDEX, text, lambda i, n: n - 1 - i)
    text = "%_next = arith.addi $0, %c1 : index\n$r0 = arith.remui %_next, $1 : index"
    yield form([INDEX, SIZE], INDEX, text, lambda i, n: (i + 1) % n)
    text = """%_rest = arith.remsi $0, $1 : index
%_negative = arith.cmpi slt, %_rest, %c0 : index
%_wrapped = arith.addi %_rest, $1 : index
$r0 = arith.select %_negative, %_wrapped, %_rest : index"""
    yield form([COUNT, SIZE], INDEX, text, operator.mod)
    text = """%_back = arith.subi $0, $1 : index
%_negative = arith.cmpi slt, %_back, %c0 : index
%_wrapped = arith.addi %_back, $2 : index
$r0 = arith.select %_negative, %_wrapped, %_back : index"""
    yield form([INDEX, INDEX, SIZE], INDEX, text, lambda i, j, n: (i - j) % n)


def _boolean_forms():
    yield from [form([FLOAT] * 2, BOOL, "$r0 = arith.cmpf olt, $0, $1 : f64", less)] * 6
    tests = {"slt": operator.lt, "sge": operator.ge, "eq": operator.eq, "ne": operator.ne}
    for name, meaning in tests.items():
        for types in ((INDEX, COUNT), (COUNT, SIZE)):
            yield form(types, BOOL, f"$r0 = arith.cmpi {name}, $0, $1 : index", meaning)
    yield same_type("arith.xori", operator.xor, BOOL, 2)


FORMS = [*_float_forms(), *_integer_forms(), *_boolean_forms()]
