"""Files that were written for other tools: unknown ops, and the printers of MLIR's runner."""

import time

import numpy as np
import pytest
import tanoak
from running import on_both_backends, run

WITH_UNKNOWN_OPS = """
func.func @main(%p: !llvm.ptr, %c: i1) -> f64 {
  cf.br ^later
^later:
  scf.if %c {
    %m = "polygeist.pointer2memref"(%p) {note = "}"} : (!llvm.ptr) -> memref<?xi8> // }
  }
  return %undefined : f64
}
func.func @custom(%m: memref<2xf64>) {
  polygeist.scale %m by { 2 } : memref<2xf64>
  return
}
func.func @address(%m: memref<2xf64>) {
  %p = memref.extract_aligned_pointer_as_index %m : memref<2xf64> -> index
  return
}
func.func private @kernel(%m: memref<2xf64, affine_map<(i) -> (i)>>) {
  %x = affine.load %m[0] : memref<2xf64>
  %y = arith.mulf %x, %x : f64
  affine.store %y, %m[1] : memref<2xf64>
  return
}
func.func @caller(%m: memref<2xf64>) -> f64 {
  func.call @custom(%m) : (memref<2xf64>) -> ()
  %x = affine.load %m[0] : memref<2xf64>
  return %x : f64
}"""

WITH_STABLEHLO = """
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  stablehlo.custom_call @check.expect_close(%x, %x) : (tensor<2xf32>, tensor<2xf32>) -> ()
  return %x : tensor<2xf32>
}
func.func @dynamic(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = stablehlo.multiply %x, %x : tensor<?xf32>
  return %y : tensor<?xf32>
}
!X = tensor<3x2xf64>
!F = tensor<2xf64>
func.func @normalize(%x: !X, %scale: !F, %offset: !F) -> (!X, !X) {
  %y, %mean, %variance = "stablehlo.batch_norm_training"(%x, %scale, %offset)
    {epsilon = 0.25 : f32, feature_index = 1} : (!X, !F, !F) -> (!X, !F, !F)
  %z = "stablehlo.batch_norm_inference"(%x, %offset, %scale, %mean, %variance)
    {epsilon = 0.5 : f32, feature_index = 1} : (!X, !F, !F, !F, !F) -> !X
  return %y, %z : !X, !X
}"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (path := tmp_path / "input.mlir").write_text(text)
        return tanoak.load(path)

    return load


def test_an_unknown_op_stops_only_the_functions_that_reach_it(load):
    module, memory = load(WITH_UNKNOWN_OPS), np.array([3.0, 0.0])
    assert tanoak.vjp(module.kernel, (memory,), np.ones(2))[1][0].tolist() == [7, 0]
    for call in (
        module.custom,
        tanoak.grad(module.caller),
        lambda m: tanoak.vjp(module.custom, (m,), m),
    ):
        with pytest.raises(tanoak.CompileError, match=r":11:3: .*operation 'polygeist.scale'"):
            call(memory)


@pytest.mark.parametrize(
    "text",
    [
        "func.func @f() {\n  other.op\n  return\n}",
        "func.func @f() {\n  agg.op\n  return\n}\nfunc.func @g() {\n  return\n}",
    ],
)
def test_a_misspelling_or_a_file_with_nothing_to_run_is_refused_at_once(load, text):
    with pytest.raises(tanoak.CompileError, match=r":2:3: error: unknown operation"):
        load(text)


def test_batch_norm_runs_beside_stablehlo_that_cannot_be_compiled(load):
    module = load(WITH_STABLEHLO)
    x, scale, offset = np.array([[1, 2], [4, -3], [0, 5.0]]), np.array([2, 3.0]), np.array([1, 7.0])
    trained, inferred = module.normalize(x, scale, offset)
    assert trained == pytest.approx((x - x.mean(0)) / np.sqrt(x.var(0) + 0.25) * scale + offset)
    assert inferred == pytest.approx((x - x.mean(0)) / np.sqrt(x.var(0) + 0.5) * offset + scale)
    with pytest.raises(tanoak.CompileError, match=r":3:3: .*'check.expect_close'"):
        module.main(np.ones(2, np.float32))
    with pytest.raises(tanoak.CompileError, match=r":7:8: .*only for static shapes"):
        module.dynamic(np.ones(2, np.float32))


PRINTERS = """
func.func private @printMemrefF64(memref<*xf64>) attributes {llvm.emit_c_interface}
func.func private @printMemrefI32(tensor<*xi32>)
func.func private @printF64(f64)
func.func private @printNewline()
!Column = memref<2xf64, strided<[2], offset: 1>>
func.func @f(%m: memref<2x2xf64>) -> f64 {
  %all = memref.cast %m : memref<2x2xf64> to memref<*xf64>
  func.call @printMemrefF64(%all) : (memref<*xf64>) -> ()
  %column = memref.subview %m[0, 1] [2, 1] [1, 1] : memref<2x2xf64> to !Column
  %part = memref.cast %column : !Column to memref<*xf64>
  func.call @printMemrefF64(%part) : (memref<*xf64>) -> ()
  %unused = memref.cast %m : memref<2x2xf64> to memref<*xf64>
  %seven = arith.constant dense<7> : tensor<i32>
  %scalar = tensor.cast %seven : tensor<i32> to tensor<*xi32>
  func.call @printMemrefI32(%scalar) : (tensor<*xi32>) -> ()
  %x = affine.load %m[1, 0] : memref<2x2xf64>
  func.call @printF64(%x) : (f64) -> ()
  func.call @printNewline() : () -> ()
  return %x : f64
}
func.func @hand_on(%m: memref<2x2xf64>) {
  %all = memref.cast %m : memref<2x2xf64> to memref<*xf64>
  func.call @inspect(%all) : (memref<*xf64>) -> ()
  return
}
func.func @inspect(%all: memref<*xf64>) {
  func.call @printMemrefF64(%all) : (memref<*xf64>) -> ()
  return
}"""

PRINTED = (
    "Unranked Memref base@ = 0x0 rank = 2 offset = 0 sizes = [2, 2] strides = [2, 1] data = \n"
    "[[1,   2.5], \n [3,   4]]\n"
    "Unranked Memref base@ = 0x0 rank = 1 offset = 1 sizes = [2] strides = [2] data = \n"
    "[2.5,  4]\n"
    "Unranked Memref base@ = 0x0 rank = 0 offset = 0 sizes = [] strides = [] data = \n"
    "[7]\n"
    "3\n"
)


@on_both_backends
def test_a_derivative_prints_arrays_once_as_the_runner_does(backend, capfd):
    slope = run(PRINTERS, "f", [[1, 2.5], [3, 4]], gradient="m", backend=backend)
    assert (slope.tolist(), capfd.readouterr().out) == ([[0, 0], [1, 0]], PRINTED)


@on_both_backends
def test_another_use_of_an_unranked_array_is_an_error_at_its_line(backend):
    with pytest.raises(
        tanoak.CompileError, match=r":2[37]:[13]: .*memref<\*xf64> cannot be compiled"
    ):
        run(PRINTERS, "hand_on", [[1, 2], [3, 4]], backend=backend)


def test_a_scan_gives_running_totals_and_their_derivatives():
    text = """
    !V = vector<2xf64>
    !G = vector<2x3xf64>
    func.func @f(%g: !G, %start: !V) -> (!G, !V, !G, !V) {
      %a:2 = vector.scan <mul>, %g, %start {inclusive = true, reduction_dim = 1} : !G, !V
      %b:2 = vector.scan <add>, %g, %start {inclusive = false, reduction_dim = 1} : !G, !V
      return %a#0, %a#1, %b#0, %b#1 : !G, !V, !G, !V
    }"""
    arguments = [[1, 2, 3], [4, 5, 6]], [10, 20]
    assert [each.tolist() for each in run(text, "f", *arguments, backend="interpreter")] == [
        [[1, 2, 6], [4, 20, 120]],
        [6, 120],
        [[10, 11, 13], [20, 24, 29]],
        [13, 29],
    ]
    slopes = run(text, "f", *arguments, gradient="g", backend="interpreter")
    assert slopes[1][1].tolist() == [[0, 0, 0], [30, 24, 20]]


def test_a_masked_op_takes_its_other_lanes_from_the_passthru():
    text = """
    !V = vector<2xf64>
    func.func @f(%v: !V, %other: !V) -> !V {
      %mask = vector.constant_mask [1] : vector<2xi1>
      %r = vector.mask %mask, %other { vector.yield %v : !V } : vector<2xi1> -> !V
      return %r : !V
    }"""
    assert run(text, "f", [1, 2], [3, 4]).tolist() == [1, 4]


def test_a_memref_of_vectors_is_loaded_and_stored_a_whole_element_at_a_time():
    text = """
    !V = vector<2xf64>
    func.func @f(%m: memref<2x!V>, %from: index, %to: index) -> memref<2x!V> {
      %v = vector.load %m[%from] : memref<2x!V>, !V
      vector.store %v, %m[%to] : memref<2x!V>, !V
      return %m : memref<2x!V>
    }"""
    copied = run(text, "f", [[1, 2], [3, 4]], 1, 0, backend="interpreter")
    assert np.array(copied).tolist() == [[3, 4], [3, 4]]


def test_a_function_with_no_parameters_is_skipped_too(load):
    module = load("""
    func.func @main() {
      other.op
      return
    }
    func.func @typed() {
      %x = ub.poison : !other.type<3>
      return
    }
    func.func @twice(%x: f64) -> f64 {
      %y = arith.addf %x, %x : f64
      return %y : f64
    }""")
    assert module.twice(2.0) == 4
    with pytest.raises(tanoak.CompileError, match=r":3:7: .*'other.op'"):
        module.main()
    with pytest.raises(tanoak.CompileError, match=r":7:.*'other.type' is not registered"):
        module.typed()


def test_hints_for_other_tools_are_dropped(load):
    module = load("""
    #plan = #tool.plan<steps = [1, 2], "a>b">
    module attributes {tool.target = #tool<cpu "x">} {
      func.func @f(%m: memref<2xf64> {tool.port = #tool.port}) -> f64 attributes {plans = [#plan]} {
        %i = arith.constant 1 : index
        affine.prefetch %m[%i + 8], read, locality<3>, data : memref<2xf64>
        memref.prefetch %m[%i], write, locality<0>, data {n = 1 : i8} : memref<2xf64>
        %x = memref.load %m[%i] {plan = #plan, ii = #hls.fd<1>} : memref<2xf64>
        %unused = tensor.empty(%i) {alignment = 64} : tensor<?xf64>
        return %x : f64
      }
    }""")
    assert tanoak.grad(module.f)(np.ones(2)).tolist() == [0, 1]


def test_an_unknown_attribute_in_a_type_is_no_hint(load):
    with pytest.raises(tanoak.CompileError, match=r":2:.*'tool.sparse' is not registered"):
        load("#sparse = #tool.sparse<1>\nfunc.func private @f(tensor<2xf64, #sparse>)")


def test_a_linear_layout_is_strided():
    text = """
    !Row = memref<2xf64, affine_map<(i)[s] -> (s + 2 * (i + 1) - i - 2)>>
    !Column = memref<2xf64, affine_map<(i) -> (i * 2 + 1)>>
    func.func @f(%m: memref<2x2xf64>, %i: index) -> f64 {
      %row = memref.subview %m[%i, 0] [1, 2] [1, 1] : memref<2x2xf64> to !Row
      %column = memref.subview %m[0, 1] [2, 1] [1, 1] : memref<2x2xf64> to !Column
      %x = affine.load %row[0] : !Row
      %y = affine.load %column[1] : !Column
      %product = arith.mulf %x, %y : f64
      return %product : f64
    }"""
    assert np.array(run(text, "f", [[2, 3], [5, 7]], 1, gradient="m")).tolist() == [[0, 0], [7, 5]]


@on_both_backends
def test_the_runners_clock_gives_the_time_of_day(backend):
    text = """
    func.func private @rtclock() -> f64
    func.func @f(%x: f64) -> f64 {
      %now = func.call @rtclock() : () -> f64
      %y = arith.mulf %x, %now : f64
      return %y : f64
    }"""
    before, now = time.time(), run(text, "f", 2.0, gradient="x", backend=backend)
    assert before - 1e-3 < now < time.time() + 1e-3


@on_both_backends
def test_a_layout_that_is_not_strided_is_an_error_of_the_input(backend):
    text = """
    !View = memref<2xf64, affine_map<(i) -> (i floordiv 1 + i mod 2)>>
    func.func private @printMemrefF64(memref<*xf64>)
    func.func @f(%m: memref<4xf64>) {
      %view = memref.subview %m[1] [2] [1] : memref<4xf64> to !View
      %all = memref.cast %view : !View to memref<*xf64>
      func.call @printMemrefF64(%all) : (memref<*xf64>) -> ()
      return
    }"""
    with pytest.raises(tanoak.CompileError, match=r":[57]:3: error: the layout of"):
        run(text, "f", [1, 2, 3, 4], backend=backend)
