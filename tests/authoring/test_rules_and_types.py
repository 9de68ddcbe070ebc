"""Rules for ops that are not elementwise, and the types of another package."""

import runpy
from math import cos, e, sin
from pathlib import Path

import pytest
import tanoak
from running import assert_close, on_both_backends, run
from tanoak.authoring import CompileError, print_module, register_dialect, run_pipeline

register_dialect(runpy.run_path(Path(__file__).parent / "programs" / "rules.py")["RULED"])

MODES = pytest.mark.parametrize("mode", ["gradient", "differentiate"])


def unary(op, type="f64", result=None, attributes=""):
    return f"""func.func @f(%x: {type}) -> {result or type} {{
      %y = ruled.{op}(%x) {attributes} : ({type}) -> {result or type}
      func.return %y : {result or type}
    }}"""


def nested(source, kinds):
    """With `@d0`, the derivative of `@f`, then `@d1`, that of `@d0`, and so on."""
    for order, kind in enumerate(kinds):
        source += f"""func.func @d{order}(%x: f64) -> f64 {{
          %y = ad.{kind} @{f"d{order - 1}" if order else "f"}(%x) wrt [0] : (f64) -> f64
          func.return %y : f64
        }}"""
    return source


@on_both_backends
@MODES
def test_a_rule_with_several_results_serves_the_third_order(backend, mode):
    source = nested(unary("sine"), ["gradient", "differentiate"])
    assert_close(run(source, "d1", 0.5, backend=backend, **{mode: "x"}), -cos(0.5))


def test_each_pass_leaves_valid_ir_that_keeps_the_rule():
    lowered = print_module(run_pipeline(nested(unary("sine"), ["gradient"]), "lower-to-core"))
    assert_close(run(lowered, "d0", 0.5, gradient="x"), -sin(0.5))


@MODES
def test_a_rule_serves_each_instance_of_a_generic_function(mode):
    source = unary("round", "tensor<2x!fn.var<t>>").replace("@f", "@g")
    source += """func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {
      %y = fn.call @g(%x) : (tensor<2xf32>) -> tensor<2xf32>
      func.return %y : tensor<2xf32>
    }"""
    assert_close(run(source, "f", [1.25, 3.0], **{mode: "x"}), [[1.25, 0], [0, 3]])


def test_rules_that_lead_to_ever_new_ops(monkeypatch):
    source = nested(unary("ladder", attributes="{n = 10}"), ["differentiate", "gradient"])
    assert run(source, "d1", 0.0, gradient="x") == 13
    monkeypatch.setattr("tanoak.passes.source.foreign.rules._MAX_ORDER", 2)
    assert run(source, "d1", 0.0) == 12
    with pytest.raises(ValueError, match="serve only 2 orders"):
        run(source, "d1", 0.0, gradient="x")


@MODES
def test_rules_on_memory(mode):
    source = """func.func @f(%x: f64) -> f64 {
      %a = memref.alloc() : memref<f64>
      %b = memref.alloc() : memref<f64>
      memref.store %x, %a[] : memref<f64>
      memref.store %x, %b[] : memref<f64>
      ruled.exp_into(%a, %b) : (memref<f64>, memref<f64>) -> ()
      %y = ruled.exp(%b) : (memref<f64>) -> f64
      func.return %y : f64
    }"""
    assert_close(run(source, "f", 1.0, backend="native", **{mode: "x"}), e ** (e + 1))


@pytest.mark.parametrize(
    ("op", "type", "message"),
    [
        ("mistyped", "f64", "item 0 of the vjp of 'ruled.mistyped': expected f64, found index"),
        ("short", "f64", "the jvp of 'ruled.short' must return a list of 1"),
        ("partials", "tensor<2xf64>", "has partials, which are for numbers"),
        ("mapped", "tensor<2xf64>", "needs one of its own"),
    ],
)
def test_a_rule_that_cannot_serve_is_an_error_at_the_op(op, type, message):
    with pytest.raises(CompileError, match=f"^<text>:2:7: error: .*{message}"):
        run_pipeline(unary(op, type), "lower-to-core")


READINGS = """
!Reading = !ruled.reading<10>
agg.struct @Log { latest: !Reading, earlier: tensor<1x!Reading> }

func.func @total(%log: !agg.struct<@Log>) -> f64 {
  %first = arith.constant 0 : index
  %latest = agg.get %log["latest"] : !agg.struct<@Log> -> !Reading
  %earlier = agg.get %log["earlier"] : !agg.struct<@Log> -> tensor<1x!Reading>
  %oldest = tensor.extract %earlier[%first] : tensor<1x!Reading>
  %a = ruled.bound %latest : !Reading
  %b = ruled.bound %oldest : !Reading
  %y = arith.mulf %a, %b : f64
  func.return %y : f64
}

func.func @drift(%log: !agg.struct<@Log>) -> !ruled.drift<10> {
  %d = ad.gradient @total(%log) wrt [0] : (!agg.struct<@Log>) -> !ad.tangent<!agg.struct<@Log>>
  %latest = agg.get %d["latest"] : !ad.tangent<!agg.struct<@Log>> -> !ruled.drift<10>
  func.return %latest : !ruled.drift<10>
}
"""

LOG = {"latest": {"value": 1.0, "error": 1.0}, "earlier": [{"value": 2.5, "error": 0.5}]}


def test_a_type_in_a_struct_and_a_tensor_has_its_tangent():
    assert run(READINGS, "drift", LOG) == {"value": 300}
    lowered = print_module(run_pipeline(READINGS, "lower-foreign-types"))
    assert run(lowered, "drift", LOG) == {"value": 300}


def test_load_takes_and_gives_representations(tmp_path):
    (file := tmp_path / "readings.mlir").write_text(READINGS)
    value, slope = tanoak.value_and_grad(tanoak.load(file).total)(LOG)
    assert (value, slope) == (600, {"latest": {"value": 300}, "earlier": [{"value": 200}]})


def test_a_type_is_not_its_representation():
    source = READINGS.replace("-> !ruled.drift<10>\n", "-> !Reading\n").replace(
        "%latest : !ruled.drift<10>", "%latest : !Reading"
    )
    with pytest.raises(CompileError, match="field 'latest': expected"):
        run_pipeline(source)


HIDING = """func.func @f(%x: f64) -> f64 {
  %hidden = ruled.same(%x) : (f64) -> !ruled.unregistered
  HOLDER
  %y = ruled.same(%hidden) : (!ruled.unregistered) -> f64
  func.return %y : f64
}"""


def test_a_lowering_reveals_the_representation_of_a_type_that_nothing_holds():
    assert run(HIDING.replace("HOLDER", ""), "f", 2.0, gradient="x") == 1
    holder = "%t = agg.make(%hidden) : (!ruled.unregistered) -> tuple<!ruled.unregistered>"
    with pytest.raises(CompileError, match=r"^<text>:2:3: error: .*register_type"):
        run(HIDING.replace("HOLDER", holder), "f", 2.0, gradient="x")


def with_region(factor):
    return f"""func.func @f(%x: f64) -> f64 {{
      %outer = math.exp %x : f64
      %y = "ruled.apply"(%x) ({{
      ^bb0(%own: f64):
        %product = arith.mulf %own, {factor} : f64
      }}) : (f64) -> f64
      func.return %y : f64
    }}"""


@on_both_backends
def test_a_rule_can_read_a_region_that_uses_an_operand(backend):
    source = nested(with_region("%x"), ["gradient"])
    assert run(source, "d0", 3.0, backend=backend) == 9
    assert run(source, "d0", 3.0, backend=backend, differentiate="x") == 6


def test_a_region_under_a_rule_cannot_use_other_outer_values():
    with pytest.raises(CompileError, match=r":3:7: .*can use only its operands"):
        run(with_region("%outer"), "f", 3.0, gradient="x")
