"""Corners at which the source, core form and native code must give one answer or one fault."""

import pickle

import numpy as np
import pytest
from running import module_of, run
from tanoak.authoring import run_pipeline
from tanoak.diagnostics import CompileError, RunError

WAYS = {
    "source": {},
    "core": {"passes": ["lower-match", "lower-to-core"]},
    "native": {"backend": "native"},
}

each_way = pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)

SLICE = """
    func.func @f(%t: tensor<?xf64>, %offset: index, %size: index) -> tensor<?xf64> {
      %r = tensor.extract_slice %t[%offset][%size][1] : tensor<?xf64> to tensor<?xf64>
      func.return %r : tensor<?xf64>
    }
"""

MODULO = """
    func.func @f(%a: index, %b: index) -> index {
      %r = affine.apply affine_map<(d)[s] -> (d mod s)>(%a)[%b]
      func.return %r : index
    }
"""

RULE = """\
    func.func private @g(%x: f64) -> f64 { func.return %x : f64 }
    func.func private @g_jvp(%x: f64, %d: f64) -> (f64, f64) {
      %positive = arith.cmpf ogt, %x, %d : f64
      cf.assert %positive, "too small"
      func.return %x, %d : f64, f64
    }
    ad.rule @g { jvp = @g_jvp }
    func.func @f(%x: f64) -> f64 {
      %y = func.call @g(%x) : (f64) -> f64
      func.return %y : f64
    }
"""


@each_way
@pytest.mark.parametrize(("type", "literal"), [("ui8", 200), ("si8", -3)])
def test_a_literal_of_a_type_with_a_sign(way, type, literal):
    source = f"""
        func.func @f(%x: {type}, %hit: f64, %miss: f64) -> f64 {{
          %r = adt.match %x : {type} -> f64 {{
            case {literal} {{ adt.yield %hit : f64 }}
            case _ {{ adt.yield %miss : f64 }}
          }}
          func.return %r : f64
        }}
    """
    run_pipeline(source, "lower-match")
    assert [run(source, "f", x, 1.0, 2.0, **way) for x in (literal, 5)] == [1.0, 2.0]


@each_way
def test_an_empty_slice_may_start_at_the_end_and_no_later(way):
    assert len(run(SLICE, "f", [1.0, 2.0], 2, 0, **way)) == 0
    for offset, size in [(3, 0), (1, -1)]:
        with pytest.raises(IndexError, match="out of bounds"):
            run(SLICE, "f", [1.0, 2.0], offset, size, **way)


@each_way
def test_an_affine_map_divides_only_by_positive_numbers(way):
    assert run(MODULO, "f", -7, 2, **way) == 1
    with pytest.raises(ZeroDivisionError, match="positive number, found -2"):
        run(MODULO, "f", 7, -2, **way)


def test_a_loop_that_an_attribute_makes_unsigned_is_refused():
    source = """func.func @f(%a: i8, %b: i8) {
      scf.for %i = %a to %b step %a : i8 {} {unsignedCmp}
      func.return
    }"""
    with pytest.raises(CompileError, match=r":2:\d+: error: .*an unsigned loop"):
        run(module_of(source), "f", 120, -126, backend="native")


@pytest.mark.parametrize("backend", ["interpreter", "native"])
def test_a_fault_in_a_rule_names_each_call_once_and_pickles_whole(backend):
    with pytest.raises(RunError) as caught:
        run(RULE, "f", -1.0, gradient="x", backend=backend)
    (fault,) = caught.value.diagnostics
    assert [each.position.line for each in (fault, *fault.notes)] == [4, 7, 9, 8]
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, AssertionError) and str(copy) == str(caught.value)


@each_way
def test_a_slice_of_an_array_is_a_buffer_of_its_own(way):
    source = """func.func @f(%m: memref<?xf64>) -> f64 {
      %first = memref.reinterpret_cast %m to offset: [0], sizes: [], strides: []
          : memref<?xf64> to memref<f64>
      %x = memref.load %first[] : memref<f64>
      func.return %x : f64
    }"""
    assert run(source, "f", np.arange(5.0)[2:], **way) == 2.0


@each_way
def test_an_affine_map_wraps_around_as_an_index_does(way):
    source = """func.func @f(%a: index) -> (index, index) {
      %sum = affine.apply affine_map<(d) -> (d * 2 + 3)>(%a)
      %least = affine.min affine_map<(d) -> (d * 2, 0)>(%a)
      func.return %sum, %least : index, index
    }"""
    assert run(source, "f", 2**62, **way) == [3 - 2**63, -(2**63)]


@each_way
def test_a_slice_keeps_a_unit_axis_that_its_type_calls_dynamic(way):
    source = """func.func @f(%t: tensor<2x3xf64>, %m: memref<2x3xf64>) -> (tensor<?xf64>, f64) {
      %one = tensor.extract_slice %t[1, 2] [1, 1] [1, 1] : tensor<2x3xf64> to tensor<?xf64>
      %view = memref.subview %m[1, 1] [1, 1] [1, 1]
          : memref<2x3xf64> to memref<?xf64, strided<[?], offset: ?>>
      %c0 = arith.constant 0 : index
      %x = memref.load %view[%c0] : memref<?xf64, strided<[?], offset: ?>>
      func.return %one, %x : tensor<?xf64>, f64
    }"""
    matrix = np.arange(6.0).reshape(2, 3)
    one, x = run(source, "f", matrix, matrix.copy(), **way)
    assert (one.tolist(), x) == ([5], 4)


@each_way
def test_the_stride_of_a_unit_axis_is_the_one_that_its_type_states(way):
    source = """func.func @f(%m: memref<4xf64>, %step: index) -> index {
      %view = memref.subview %m[0] [1] [%step] : memref<4xf64> to memref<1xf64, strided<[?]>>
      %stated = memref.cast %view : memref<1xf64, strided<[?]>> to memref<1xf64, strided<[7]>>
      %base, %offset, %size, %stride = memref.extract_strided_metadata %stated
          : memref<1xf64, strided<[7]>> -> memref<f64>, index, index, index
      func.return %stride : index
    }"""
    assert run(source, "f", np.zeros(4), 3, **way) == 7


@each_way
@pytest.mark.parametrize("step", ["%true", "%given"])
def test_a_true_step_of_one_bit_is_negative(way, step):
    source = f"""func.func @f(%given: i1) {{
      %true = arith.constant true
      %false = arith.constant false
      scf.for %i = %true to %false step {step} : i1 {{ scf.yield }}
      func.return
    }}"""
    with pytest.raises(ValueError, match="step of a loop must be positive, found -1"):
        run(source, "f", True, **way)


@each_way
def test_the_search_for_nan_passes_over_a_tape(way):
    source = """func.func @f(%x: f64, %taped: f64) -> i1 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %tape = core.new_tape
      core.push %tape "site" (%taped : f64)
      %holder = core.alloc %c1 of <f64, !core.tape>
      core.store %x, %holder[%c0] slot 0 of <f64, !core.tape> : f64
      core.store %tape, %holder[%c0] slot 1 of <f64, !core.tape> : !core.tape
      %ok = core.numeric %holder
      func.return %ok : i1
    }"""
    assert run(source, "f", 1.0, np.nan, **way) is True
    assert run(source, "f", np.nan, 1.0, **way) is False
