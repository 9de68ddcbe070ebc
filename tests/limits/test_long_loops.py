"""A loop in IR whose bounds are far apart runs the right number of times, or is an error."""

import pytest
from running import compiled, module_of
from tanoak import CompileError

SMALLEST, LARGEST = -(2**63), 2**63 - 1

COUNTING = """
func.func @f(%start: index, %stop: index, %step: index) -> f64 {{
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1.0 : f64
  %count = {}
  func.return %count : f64
}}
"""
CARRIED = "iter_args(%n = %zero) -> (f64) { %m = arith.addf %n, %one : f64  "
LOOPS = {
    "scf.for": f"scf.for %i = %start to %stop step %step {CARRIED} scf.yield %m : f64 }}",
    "affine.for": f"affine.for %i = %start to %stop step 2 {CARRIED} affine.yield %m : f64 }}",
    "scf.parallel": """scf.parallel (%i) = (%start) to (%stop) step (%step) init (%zero) -> f64 {
      scf.reduce(%one : f64) {
      ^bb0(%a: f64, %b: f64):
        %sum = arith.addf %a, %b : f64
        scf.reduce.return %sum : f64
      }
    }""",
}


@pytest.mark.parametrize("loop", LOOPS)
def test_too_many_iterations_are_an_error(loop):
    count = compiled(COUNTING.format(LOOPS[loop]), "f", "native")
    assert count(-3, 4, 2) == 4
    for step in (1, 2):
        with pytest.raises(OverflowError, match=r":5:\d+: .*too many iterations"):
            count(SMALLEST, LARGEST, step)


def test_long_steps_cross_all_of_64_bits():
    assert compiled(COUNTING.format(LOOPS["scf.for"]), "f", "native")(SMALLEST, LARGEST, 2**62) == 4


FUSED = """
func.func @f(%n: index, %x: f64) -> f64 {
  %all = tensor.generate %n { ^bb0(%i: index): tensor.yield %x : f64 } : tensor<?xf64>
  %init = tensor.splat %x : tensor<f64>
  %sum = linalg.reduce { arith.addf } ins(%all : tensor<?xf64>) outs(%init : tensor<f64>)
    dimensions = [0]
  %total = tensor.extract %sum[] : tensor<f64>
  func.return %total : f64
}
"""


def test_a_loop_over_an_impossible_tensor_is_an_error():
    total = compiled(FUSED, "f", "native")
    assert total(3, 1.0) == 4
    with pytest.raises(MemoryError, match=":3:"):
        total(2**61, 1.0)


def test_an_affine_bound_must_fit_an_index():
    loop = LOOPS["affine.for"].replace("%start to %stop", f"0 to {2**63}")
    with pytest.raises(CompileError, match=r":5:\d+: .*does not fit"):
        compiled(COUNTING.format(loop), "f", "native")(0, 0, 0)


def test_a_stride_must_fit_an_index():
    with pytest.raises(CompileError, match=r":1:\d+: .*less than 2\^63"):
        module_of(f"func.func private @f(memref<2xf64, strided<[{2**63}]>>)")


@pytest.mark.parametrize("kind", ["tensor", "memref", "vector"])
def test_a_dimension_must_fit_an_index(kind):
    with pytest.raises(CompileError, match=r":1:31: .*less than 2\^63"):
        module_of(f"func.func private @f({kind}<2x{2**63}xf64>)")
