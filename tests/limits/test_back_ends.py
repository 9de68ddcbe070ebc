"""Corners in which the two back ends must do the same."""

import pytest
from running import module_of, on_both_backends, run
from tanoak.backend.interpreter import Interpreter

MIXED = """
!Cell = !agg.struct<@Cell>
!Box = !agg.struct<@Box>
agg.struct @Cell { weight: f64, memory: memref<f64> }
agg.struct @Box { nodiff cells: tensor<?x!Cell> }

func.func @f(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %m = memref.alloc() : memref<f64>
  %cell = agg.make(%x, %m) : (f64, memref<f64>) -> !Cell
  %cells = tensor.splat %cell[%n] : tensor<?x!Cell>
  %box = agg.make(%cells) : (tensor<?x!Cell>) -> !Box
  %held = agg.get %box["cells"] : !Box -> tensor<?x!Cell>
  %first = tensor.extract %held[%c0] : tensor<?x!Cell>
  %w = agg.get %first["weight"] : !Cell -> f64
  %y = arith.mulf %w, %x : f64
  return %y : f64
}
"""


@on_both_backends
def test_nodiff_stops_floats_that_lie_beside_memory(backend):
    assert run(MIXED, "f", 3.0, 2, gradient="x", backend=backend) == 3


SWAP = """
func.func @f(%m: memref<?xtuple<f64>>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.load %m[%c0] : memref<?xtuple<f64>>
  memref.store %a, %m[%c1] : memref<?xtuple<f64>>
  return
}
"""


@pytest.mark.parametrize("passes", [[], ["lower-to-native"]])
def test_the_interpreter_writes_back_a_memref_of_tuples(passes):
    items = [[1.0], [2.0]]
    Interpreter(module_of(SWAP, passes)).call("f", [items])
    assert items == [[1.0], [1.0]]


UNWRITTEN = """
!Tree = !adt.data<@Tree>
!Name = !adt.data<@Name>
adt.data @Tree { Node(!Tree, !Tree), Leaf(f64), Nil }
adt.data @Name { Given(tuple<!agg.string>), Unknown }

func.func @f() -> tensor<1xtuple<!Tree, !Name>> {
  %empty = tensor.empty() : tensor<1xtuple<!Tree, !Name>>
  return %empty : tensor<1xtuple<!Tree, !Name>>
}
"""


@on_both_backends
def test_an_unwritten_element_has_the_first_constructor_that_does_not_recurse(backend):
    assert run(UNWRITTEN, "f", backend=backend) == [[{"Leaf": [0.0]}, {"Given": [[""]]}]]
