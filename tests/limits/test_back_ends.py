"""Corners in which the two back ends must do the same."""

import pytest
from running import compiled, module_of, on_both_backends, run
from tanoak.backend.interpreter import Interpreter
from tanoak.diagnostics import RunError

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


STEPS = """
func.func @f(%start: index, %stop: index, %step: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = scf.for %i = %start to %stop step %step iter_args(%n = %c0) -> (index) {
    %next = arith.addi %n, %c1 : index
    scf.yield %next : index
  }
  return %count : index
}
"""


@on_both_backends
def test_a_loop_may_span_every_index(backend):
    count = compiled(STEPS, "f", backend)
    for bounds in [(-(2**63), 2**63 - 1, 2**62), (-3, 4, 3), (-3, 3, 3), (5, 5, 2), (5, -5, 2)]:
        assert count(*bounds) == len(range(*bounds))


@on_both_backends
def test_a_miss_on_very_many_numbers_shows_the_first(backend):
    names, types = [f"%a{i}" for i in range(40)], ", ".join(["i64"] * 40)
    rows = (", ".join("0" if each == name else "_" for each in names) for name in names)
    source = f"""func.func @f({", ".join(f"{name}: i64" for name in names)}) {{
      adt.match partial {", ".join(names)} : {types} {{
        {" ".join(f"case {row} {{ adt.yield }}" for row in rows)}
      }}
      return
    }}"""
    with pytest.raises(ValueError, match=r"no arm matches (7, ){16}(_, ){23}_\n"):
        run(source, "f", *[7] * 40, backend=backend)


def test_a_fault_may_be_of_a_kind_that_takes_more_than_a_message():
    source = 'func.func @f(%ok: i1) { core.check %ok, "UnicodeDecodeError", "no text"  return }'
    with pytest.raises(RunError, match="1:25: error: no text"):
        run(source, "f", False)
