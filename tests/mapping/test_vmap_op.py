"""`fn.vmap` means the same in the interpreter, once expanded, and as machine code."""

import numpy as np
import pytest
from running import assert_close, compiled
from tanoak.diagnostics import RunError

SOURCE = """
fn.import "prelude"
!Floats = !adt.data<@List, f64>
!Row = tensor<?xf64>
!Rows = tensor<?x?xf64>
!One = !agg.struct<@Body, f64>
!Many = !agg.struct<@Body, !Row>
agg.struct @Body<t> { speed: !fn.var<t>, mass: f64 }

func.func private @map(%f: !fn.closure<(!fn.var<a>) -> !fn.var<b>>, %xs: tensor<?x!fn.var<a>>)
    -> tensor<?x!fn.var<b>> {
  %ys = fn.vmap (%x: !fn.var<a> in %xs: tensor<?x!fn.var<a>>) -> tensor<?x!fn.var<b>> {
    %y = fn.apply %f(%x) : (!fn.var<a>) -> !fn.var<b>
    fn.yield %y : !fn.var<b>
  }
  func.return %ys : tensor<?x!fn.var<b>>
}

func.func @momenta(%bodies: !Many, %scales: !Row) -> !Row {
  %list = fn.vmap (%body: !One in %bodies: !Many) -> !Floats {
    %speed = agg.get %body["speed"] : !One -> f64
    %mass = agg.get %body["mass"] : !One -> f64
    %momentum = arith.mulf %speed, %mass : f64
    fn.yield %momentum : f64
  }
  %scaled = fn.vmap (%p: f64 in %list: !Floats, %scale: f64 in %scales: !Row) -> !Row {
    %q = arith.mulf %p, %scale : f64
    fn.yield %q : f64
  }
  %negate = fn.lambda (%x: f64) -> f64 {
    %y = arith.negf %x : f64
    fn.yield %y : f64
  }
  %negated = fn.call @map(%negate, %scaled) : (!fn.closure<(f64) -> f64>, !Row) -> !Row
  func.return %negated : !Row
}

func.func @prefixes(%m: !Rows, %lengths: tensor<?xindex>) -> !Rows {
  %columns = fn.vmap (%row: !Row in %m: !Rows, %n: index in %lengths: tensor<?xindex>)
      -> !Rows along 1 {
    %prefix = tensor.extract_slice %row[0] [%n] [1] : !Row to !Row
    fn.yield %prefix : !Row
  }
  func.return %columns : !Rows
}
"""

STAGES = pytest.mark.parametrize(
    "options", [{}, {"passes": ["expand-vmap"]}, {"backend": "native"}], ids=str
)


@STAGES
def test_structs_lists_and_generic_functions_are_mapped(options):
    momenta = compiled(SOURCE, "momenta", **options)
    assert_close(momenta({"speed": [1.0, 2.0], "mass": 3.0}, [1.0, 0.5]), [-3.0, -3.0])
    assert_close(momenta({"speed": [], "mass": 3.0}, []), [])
    with pytest.raises(RunError, match="operand 0 has 2 examples and operand 1 has 1"):
        momenta({"speed": [1.0, 2.0], "mass": 3.0}, [1.0])


@STAGES
def test_the_first_example_gives_the_shape(options):
    prefixes, m = compiled(SOURCE, "prefixes", **options), np.arange(6.0).reshape(2, 3)
    assert_close(prefixes(m, [2, 2]), m[:, :2].T)
    with pytest.raises(RunError, match="size 2 for example 0, but for example 1 it is 3"):
        prefixes(m, [2, 3])
    with pytest.raises(RunError, match="no example from which to learn the shape of result 0"):
        prefixes(m[:0], [])


def test_a_gradient_passes_through_structs_and_lists():
    slope = compiled(SOURCE, "momenta", differentiate=["scales"])
    assert_close(slope({"speed": [1.0, 2.0], "mass": 3.0}, [1.0, 0.5]), [[-3.0, 0.0], [0.0, -6.0]])
