"""The derivative checker and the pass checker: they pass what is right and catch what is not."""

import runpy
from pathlib import Path

import pytest
from tanoak.dialects.text import new_context, read_module
from tanoak.testing import Mismatch, check_derivatives, check_pass

PROGRAMS = Path(__file__).parent / "programs"

CUBE = """
agg.struct @Pair { id: i64, a: f64, nodiff scale: f64, b: tensor<2xf64> }

func.func @cube(%x: f64) -> f64 {
  %square = arith.mulf %x, %x : f64
  %r = arith.mulf %square, %x : f64
  func.return %r : f64
}

func.func @slope(%x: f64, %d: f64, %factor: f64) -> f64 {
  %other = OTHER
  %square = arith.mulf %x, %other : f64
  %slope = arith.mulf %square, %factor : f64
  %r = arith.mulf %slope, %d : f64
  func.return %r : f64
}

func.func @cube_jvp(%x: f64, %d: f64) -> (f64, f64) {
  %factor = arith.constant FORWARD : f64
  %y = func.call @cube(%x) : (f64) -> f64
  %r = func.call @slope(%x, %d, %factor) : (f64, f64, f64) -> f64
  func.return %y, %r : f64, f64
}

func.func @cube_vjp(%x: f64, %d: f64) -> f64 {
  %factor = arith.constant REVERSE : f64
  %r = func.call @slope(%x, %d, %factor) : (f64, f64, f64) -> f64
  func.return %r : f64
}

ad.rule @cube { jvp = @cube_jvp, vjp = @cube_vjp }

func.func @f(%n: index, %p: !agg.struct<@Pair>) -> (f64, index, f64) {
  %a = agg.get %p["a"] : !agg.struct<@Pair> -> f64
  %b = agg.get %p["b"] : !agg.struct<@Pair> -> tensor<2xf64>
  %x = tensor.extract %b[%n] : tensor<2xf64>
  %cube = func.call @cube(%x) : (f64) -> f64
  %sin = math.sin %a : f64
  func.return %sin, %n, %cube : f64, index, f64
}
"""


def check_cube(forward="3.0", reverse="3.0", other="math.absf %x : f64"):
    text = CUBE.replace("FORWARD", forward).replace("REVERSE", reverse).replace("OTHER", other)
    return check_derivatives(text, "f", [1, {"id": 7, "a": 0.3, "scale": 2, "b": [5, 2]}])


def test_right_rules_pass_every_test():
    assert len(check_cube().comparisons) == 7


def test_a_wrong_jvp_is_caught_at_its_leaf():
    worst = r"finite differences: result\[2\] by p\.b\[1\] is 12\.004 against (12|11\.99999)"
    with pytest.raises(Mismatch, match=worst):
        check_cube(forward="3.001", reverse="3.001")


def test_a_wrong_vjp_is_caught_at_its_leaf():
    with pytest.raises(Mismatch, match=r"reverse against forward mode: .* by p\.b\[1\]") as caught:
        check_cube(reverse="3.0001")
    assert "finite differences" not in str(caught.value)


def test_a_rule_that_is_wrong_only_at_second_order_is_caught():
    with pytest.raises(Mismatch, match=r"forward over reverse against finite .* by p\.b\[1\]"):
        check_cube(other="ad.stop_gradient(%x) : (f64) -> f64")


@pytest.mark.parametrize(
    ("op", "type", "x"),
    [("absf", "f64", 0.0), ("sqrt", "f64", 0.0), ("log", "f64", 1e-7), ("exp", "f32", 3.0)],
)
def test_kinks_poles_and_rounding_are_no_false_alarm(op, type, x):
    text = f"""func.func @f(%x: {type}) -> {type} {{
      %r = math.{op} %x : {type}
      func.return %r : {type}
    }}"""
    assert check_derivatives(text, "f", [x], order=1).comparisons


@pytest.mark.parametrize(
    ("file", "entry", "arguments", "leaf"),
    [
        ("trees", "eval", [{"Mul": [{"Const": [2]}, {"Pow": [{"Var": []}, 3]}]}, 0.7], "e.Mul[0]"),
        ("derived-types", "perimeter", [[{"x": 0, "y": 1}, {"x": 3, "y": 4}]], "path["),
        ("plain-mlir", "prefix", [[2, 3, 4], 3], "m["),
    ],
)
def test_trees_arrays_of_structs_and_written_memory(file, entry, arguments, leaf):
    module = read_module(PROGRAMS.parents[1] / "cases" / f"{file}.mlir")
    assert f"by {leaf}" in str(check_derivatives(module, entry, arguments, wrt=0))


def test_a_pass_that_changes_a_result_is_named():
    plugin = runpy.run_path(str(PROGRAMS / "plugin.py"))
    context = new_context()
    context.load_dialect(plugin["MY"])
    text, lower = (PROGRAMS / "twice.mlir").read_text(), plugin["LowerMy"]
    assert check_pass(text, ["lower-match", lower()], "f", [3], context=context) == 6
    with pytest.raises(Mismatch, match=r"after pass 'lower-my', result is 9\.0 in place of 6\.0"):
        check_pass(text, ["lower-match", lower(wrongly=True)], "f", [3], context=context)
