"""Every scalar rule, at an ordinary point and at the edge points."""

import math

import pytest
from running import assert_close, compiled, on_both_backends
from tanoak.passes.differentiate.partials import RULES
from tanoak.passes.lower_to_core import lowered_ops
from tanoak.testing import check_derivatives

NAN, INF = math.nan, math.inf

SPELLINGS = {
    "core.scale_tracked": "%t = arith.constant true\n%y = core.scale_tracked %a, %b, %t : f64",
    "arith.extf": "%n = arith.extf %a : f64 to f80\n%y = arith.truncf %n : f80 to f64",
    "arith.truncf": "%n = arith.extf %a : f64 to f80\n%y = arith.truncf %n : f80 to f64",
    "arith.select": "%t = arith.cmpf olt, %a, %b : f64\n%y = arith.select %t, %b, %c : f64",
    "math.fpowi": "%n = arith.constant -3 : i32\n%y = math.fpowi %a, %n : f64, i32",
    "math.acosh": "%y = math.acosh %c : f64",
}


def body_of(name):
    operands = ", ".join(["%a", "%b", "%c"][: len(RULES[name])])
    return SPELLINGS.get(name, f"%y = {name} {operands} : f64")


def module(body, parameters="%a: f64, %b: f64, %c: f64"):
    return f"func.func @f({parameters}) -> f64 {{\n{body}\nfunc.return %y : f64\n}}"


# The others, and the `ad` ops, disagree with finite differences by design and have their own tests.
SMOOTH = {name for name in RULES if name.startswith(("arith.", "math.", "core.scale"))}


@pytest.mark.parametrize("name", sorted(SMOOTH))
def test_rule_agrees_with_finite_differences_in_every_nesting(name):
    report = check_derivatives(module(body_of(name)), "f", [0.7, 0.9, 1.3])
    assert len(report.comparisons) > 2


def test_every_float_op_that_compiles_has_a_rule():
    on_integers = {"absi", "ctlz", "cttz", "ctpop", "ipowi"}
    tests = {"isnan", "isinf", "isfinite"}
    split = {"sincos", "clampf"}
    names = {name for name in lowered_ops() if name.startswith("math.")}
    assert {name[5:] for name in names - set(RULES)} <= on_integers | tests | split
    assert len(names) > 30


EDGES = {
    "root_plus": ("%r = math.sqrt %a : f64\n%y = arith.addf %r, %b : f64", [0, 1], [INF, 1]),
    "max_tie": ("%y = arith.maximumf %a, %b : f64", [2, 2], [0.5, 0.5]),
    "min_tie": ("%y = arith.minnumf %a, %b : f64", [2, 2], [0.5, 0.5]),
    "max_skips_nan": (
        "%r = math.sqrt %a : f64\n%y = arith.maxnumf %r, %b : f64",
        [-1, 2],
        [0, 1],
    ),
    "min_skips_infinity": (
        "%r = arith.divf %b, %a : f64\n%y = arith.minimumf %r, %b : f64",
        [0, 2],
        [0, 1],
    ),
    "abs": ("%y = math.absf %a : f64", [0, 1], [0, 0]),
    "norm": (
        "%p = arith.mulf %a, %a : f64\n%q = arith.mulf %b, %b : f64\n"
        "%s = arith.addf %p, %q : f64\n%y = math.sqrt %s : f64",
        [0, 0],
        [0, 0],
    ),
    "floor_of_pole": ("%r = math.sqrt %a : f64\n%y = math.floor %r : f64", [0, 1], [0, 0]),
    "zero_to_the_zero": ("%y = math.powf %a, %b : f64", [0, 0], [0, -INF]),
    "zero_to_a_power": ("%y = math.powf %a, %b : f64", [0, 1], [1, 0]),
    "integer_power": (
        "%n = arith.fptosi %b : f64 to i64\n%y = math.fpowi %a, %n : f64, i64",
        [0, 0],
        [0, 0],
    ),
    "zero_weight": ("%r = math.acos %a : f64\n%y = arith.mulf %r, %b : f64", [1, 0], [0, 0]),
    "nan_propagates": (
        "%r = math.sqrt %a : f64\n%y = arith.mulf %r, %b : f64",
        [-1, 2],
        [NAN, NAN],
    ),
}


@on_both_backends
@pytest.mark.parametrize("mode", ["gradient", "differentiate"])
@pytest.mark.parametrize("edge", EDGES)
def test_edge_point(edge, mode, backend):
    body, point, slopes = EDGES[edge]
    slope = compiled(module(body, "%a: f64, %b: f64"), "f", backend, **{mode: "a,b"})
    assert_close(slope(*point), slopes)


@pytest.mark.parametrize("outer", ["gradient", "differentiate"])
@pytest.mark.parametrize("inner", ["gradient", "differentiate"])
def test_second_derivative_of_a_power_at_zero(inner, outer):
    source = module("%y = math.powf %a, %b : f64", "%a: f64, %b: f64")
    source += f"""
    func.func @slope(%a: f64, %b: f64) -> f64 {{
      %d = ad.{inner} @f(%a, %b) wrt [0] : (f64, f64) -> f64
      func.return %d : f64
    }}"""
    curvature = compiled(source, "slope", **{outer: "a"})
    assert [curvature(0, power) for power in (0, 1, 2, 3)] == [0, 0, 2, 0]
