"""Scalar `arith` and `math`, against hand calculation and Python's `math`."""

import math

import numpy as np
import pytest
from running import assert_close, module_of
from tanoak.backend.interpreter import Interpreter
from tanoak.diagnostics import CompileError

NAN, INF = math.nan, math.inf
LOWEST = -(2**63)


def apply(op, source, *operands, to=None, suffix=None):
    names = [f"%a{i}" for i in range(len(operands))]
    suffix = suffix if suffix is not None else f" to {to}" if to else ""
    text = f"""func.func @f({", ".join(f"{name}: {source}" for name in names)}) -> {to or source} {{
      %r = {op} {", ".join(names)} : {source}{suffix}
      func.return %r : {to or source}
    }}"""
    return Interpreter(module_of(text)).call("f", operands)[0]


@pytest.mark.parametrize(
    ("op", "type", "operands", "expected"),
    [
        ("arith.addi", "i8", (127, 1), -128),
        ("arith.subi", "i64", (LOWEST, 1), 2**63 - 1),
        ("arith.muli", "i16", (300, 300), 24464),
        ("arith.addi", "i1", (True, True), False),
        ("arith.divsi", "i32", (-7, 2), -3),
        ("arith.remsi", "i32", (-7, 2), -1),
        ("arith.floordivsi", "index", (-7, 2), -4),
        ("arith.ceildivsi", "i32", (7, 2), 4),
        ("arith.ceildivsi", "i32", (-7, 2), -3),
        ("arith.divui", "i8", (-1, 2), 127),
        ("arith.remui", "i8", (-1, 10), 5),
        ("arith.ceildivui", "i8", (-1, 2), -128),
        ("arith.maxui", "i8", (-1, 3), -1),
        ("arith.minsi", "i8", (-1, 3), -1),
        ("arith.maxsi", "i1", (True, False), False),
        ("arith.shli", "i8", (3, 7), -128),
        ("arith.shrsi", "i8", (-128, 7), -1),
        ("arith.shrui", "i8", (-128, 7), 1),
        ("arith.xori", "i32", (12, 10), 6),
        ("math.absi", "i8", (-128,), -128),
        ("math.ipowi", "i32", (-3, 3), -27),
        ("math.ipowi", "i32", (-1, -3), -1),
        ("math.ipowi", "i32", (2, -1), 0),
        ("math.ctlz", "i16", (1,), 15),
        ("math.cttz", "i16", (0,), 16),
        ("math.ctpop", "i8", (-1,), 8),
        ("arith.addf", "f32", (2.0**24, 1.0), 2.0**24),
        ("arith.divf", "f32", (1.0, 3.0), 11184811 / 2**25),
        ("arith.divf", "f64", (-1.0, 0.0), -INF),
        ("arith.divf", "f64", (0.0, 0.0), NAN),
        ("arith.mulf", "f32", (1e30, 1e30), INF),
        ("arith.remf", "f64", (-7.5, 2.0), -1.5),
        ("arith.maximumf", "f64", (1.0, NAN), NAN),
        ("arith.maxnumf", "f64", (NAN, 1.0), 1.0),
        ("arith.minnumf", "f64", (2.0, NAN), 2.0),
        ("math.log", "f64", (-1.0,), NAN),
        ("math.log", "f64", (0.0,), -INF),
        ("math.exp", "f64", (1000.0,), INF),
        ("math.powf", "f64", (-8.0, 0.5), NAN),
        ("math.round", "f64", (-2.5,), -3.0),
        ("math.roundeven", "f64", (2.5,), 2.0),
        ("math.rsqrt", "f32", (4.0,), 0.5),
        ("math.copysign", "f64", (2.0, -0.0), -2.0),
        ("math.fma", "f64", (1 + 2.0**-30, 1 - 2.0**-30, -1.0), -(2.0**-60)),
    ],
)
def test_exact_results(op, type, operands, expected):
    assert_close(apply(op, type, *operands), expected, rel=0, abs=0)


@pytest.mark.parametrize(("type", "tolerance"), [("f32", 1e-6), ("f64", 1e-15)])
def test_functions_of_one_float(type, tolerance):
    names = "acos asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor log log10"
    for name in [*names.split(), "log1p", "log2", "sin", "sinh", "sqrt", "tan", "tanh", "trunc"]:
        assert_close(apply(f"math.{name}", type, 0.375), getattr(math, name)(0.375), tolerance)


def test_minimum_orders_the_zeros():
    assert math.copysign(1, apply("arith.minimumf", "f64", 0.0, -0.0)) == -1
    assert math.copysign(1, apply("arith.maximumf", "f64", -0.0, 0.0)) == 1


@pytest.mark.parametrize(
    ("op", "source", "target", "operand", "expected"),
    [
        ("extsi", "i1", "i32", True, -1),
        ("extui", "i8", "i32", -1, 255),
        ("trunci", "i32", "i8", 384, -128),
        ("index_castui", "i8", "index", -2, 254),
        ("uitofp", "i64", "f64", -1, 2.0**64),
        ("sitofp", "i64", "f32", 2**60 + 2**36 + 1, 2.0**60 + 2.0**37),
        ("fptosi", "f64", "i32", -2.9, -2),
        ("fptoui", "f64", "i8", 255.5, -1),
        ("truncf", "f64", "f32", 1e300, INF),
        ("bitcast", "f32", "i32", -2.0, -(2**30)),
    ],
)
def test_casts(op, source, target, operand, expected):
    assert_close(apply(f"arith.{op}", source, operand, to=target), expected, rel=0, abs=0)


def test_comparisons():
    def holding(op, type, predicates, a, b):
        return [
            p for p in predicates.split() if apply(f"{op} {p},", type, a, b, to="i1", suffix="")
        ]

    floats = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"
    assert holding("arith.cmpf", "f64", floats, 1.0, NAN) == floats.split()[8:]
    less = ["olt", "ole", "one", "ord", "ult", "ule", "une", "true"]
    assert holding("arith.cmpf", "f64", floats, 1.0, 2.0) == less
    integers = "eq ne slt sle sgt sge ult ule ugt uge"
    assert holding("arith.cmpi", "i8", integers, -1, 1) == ["ne", "slt", "sle", "ugt", "uge"]


def test_fits():
    def fits(operation, a, b):
        return apply(f'core.fits "{operation}"', "i8", a, b, to="i1", suffix="")

    assert fits("add", 126, 1) and fits("sub", -1, 127) and fits("mul", -64, 2)
    assert not (fits("add", 127, 1) or fits("sub", 0, -128) or fits("mul", -128, -1))


def test_division_faults():
    with pytest.raises(ZeroDivisionError, match=r":2:\d+: error: integer division by zero"):
        apply("arith.remui", "i32", 1, 0)
    with pytest.raises(OverflowError, match="integer division overflows"):
        apply("arith.divsi", "i64", LOWEST, -1)


@pytest.mark.skipif(np.finfo(np.longdouble).nmant != 63, reason="the host has no f80")
def test_f80_keeps_its_extra_bits():
    text = """func.func @f(%x: f80, %one: f80) -> f80 {
      %power = math.exp %x : f80
      %r = arith.subf %power, %one : f80
      func.return %r : f80
    }"""
    assert Interpreter(module_of(text)).call("f", [2.0**-60, 1.0]) == [2.0**-60]


def test_external_functions():
    module = module_of("""
        func.func private @ldexp(f64, i32) -> f64
        func.func private @no_such_function(f64) -> f64
        func.func @scaled(%x: f64, %n: i32) -> f64 {
          %r = func.call @ldexp(%x, %n) : (f64, i32) -> f64
          func.return %r : f64
        }
        func.func @missing(%x: f64) -> f64 {
          %r = func.call @no_such_function(%x) : (f64) -> f64
          func.return %r : f64
        }""")
    assert Interpreter(module).call("scaled", [1.5, 3]) == [12.0]
    with pytest.raises(CompileError, match=r":9:\d+: error: .*no_such_function"):
        Interpreter(module).call("missing", [1.0])
