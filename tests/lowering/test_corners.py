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
