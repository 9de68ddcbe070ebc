"""A damaged `wrt` list or JSON value gives a result or an error that says where."""

import random
from contextlib import suppress

import pytest
from running import module_of
from tanoak.api.running import executable
from tanoak.boundary.plain.json_text import parse_json
from tanoak.diagnostics import CompileError, UsageError

SOURCE = """
!Point = !agg.struct<@Point>
!List = !adt.data<@List>
agg.struct @Point { x: f64, "é": f32, id: i8 }
adt.data @List { Nil, Cons(f64, !List) }
func.func @f(%path: tensor<2x!Point>, %m: tensor<?x2xf64>, %t: tuple<f64, i1, !agg.string>,
             %l: !List) -> f64 {
  %r = agg.get %t[0] : tuple<f64, i1, !agg.string> -> f64
  return %r : f64
}
"""
ARGUMENTS = """[[{"x": 1, "é": 2.5, "id": 3}, {"x": -1e3, "é": NaN, "id": -128}], [[1, 2], [3, 4]],
  [0.5, true, "zoë"], {"Cons": [1, {"Nil": []}]}]"""
ODD = [
    *'[]{}.,:"%-09 \t\n\0é²\ud800',
    "",
    "[]",
    "{}",
    "null",
    "true",
    "1e999",
    "9" * 30,
    "9" * 5000,
]


def mutants(text, count):
    generator = random.Random(0)
    for _ in range(count):
        start = generator.randrange(len(text))
        stop = start + generator.choice([0, 1, 1, 2, 5])
        yield text[:start] + generator.choice(ODD) + text[stop:]


def test_wrt_lists():
    module, refused = module_of(SOURCE), 0
    for wrt in mutants("path[1].é,m[1][0],2[0],l", 150):
        try:
            executable(module, "f", gradient=wrt, backend="interpreter")
        except UsageError as error:
            refused += 1
            assert "cannot differentiate by" in str(error)
        except CompileError as error:
            assert error.diagnostics[0].position
    assert 75 < refused < 150


def test_json_arguments():
    call, results = executable(module_of(SOURCE), "f"), []
    for text in mutants(ARGUMENTS, 3000):
        with suppress(UsageError):
            results += call(parse_json(text))
    assert 100 < results.count(0.5) < len(results) < 1500


@pytest.mark.parametrize("literal", ["1.0e400", "-1.0e-400", "0x00018000000000000000"])
def test_an_f80_literal_that_f64_cannot_hold_is_refused(literal):
    source = "func.func @f() {{\n %x = arith.constant {} : f80\n return\n}}"
    module_of(source.format("-0.0e-400"))
    with pytest.raises(CompileError, match=r"<text>:2:.*range of f64"):
        module_of(source.format(literal))
