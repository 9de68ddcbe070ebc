"""`tanoak-reduce` as a command."""

import re

import pytest
from tanoak.authoring import run_pipeline
from tanoak.tools.reduce import interestingness, main

SOURCE = """
agg.struct @P { x: f64, y: f64 }
adt.data @Unused { A, B(f64) }
func.func private @helper(%p: !agg.struct<@P>, %n: index, %go: i1) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = agg.get %p["x"] : !agg.struct<@P> -> f64
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> (f64) {
    %t = scf.if %go -> (f64) {
      %e = math.exp %s : f64
      %bad = math.tanh %e : f64
      scf.yield %bad : f64
    } else {
      scf.yield %s : f64
    }
    scf.yield %t : f64
  }
  return %r : f64
}
func.func @f(%p: !agg.struct<@P>, %n: index, %go: i1) -> f64 {
  %r = func.call @helper(%p, %n, %go) : (!agg.struct<@P>, index, i1) -> f64
  cf.cond_br %go, ^first, ^second
^first:
  %s = math.sin %r : f64
  return %s : f64
^second:
  %c = math.cos %r : f64
  return %c : f64
}
"""


@pytest.fixture
def reduce(capsys, tmp_path):
    def run(test, *arguments, text=SOURCE):
        (path := tmp_path / "it's big.mlir").write_text(text)
        return main([str(path), "--test", test, *map(str, arguments)]), *capsys.readouterr()

    return run


def ops_in(text):
    """They must verify."""
    return {op.name for op in run_pipeline(text).walk()} - {"builtin.module", "arith.constant"}


@pytest.mark.parametrize(
    ("test", "op"),
    [
        ("grep -q math.tanh", "math.tanh"),
        ("! grep -q math.tanh %s", "math.tanh"),
        ("cat %s | grep -q math.cos", "math.cos"),
    ],
)
def test_only_what_the_test_needs_is_left(reduce, test, op):
    status, output, _ = reduce(test)
    assert status == 0 and ops_in(output) - {"cf.br"} == {"func.func", "func.return", op}
    assert len(re.findall(r"func\.func", output)) == 1 and "%go" not in output


def test_the_failure_must_keep_its_message(reduce, tmp_path):
    test = (
        "(grep -q math.exp %s && echo error: exp in $(wc -l < %s) || echo error: other) >&2; false"
    )
    assert reduce(test, "-o", output := tmp_path / "small.mlir")[:2] == (0, "")
    assert ops_in(output.read_text()) == {"func.func", "func.return", "math.exp"}


def test_a_candidate_that_hangs_is_dropped(reduce, monkeypatch):
    monkeypatch.setattr(interestingness, "_LEAST_SECONDS", 0.1)
    text = "agg.struct @A {}\nagg.struct @B {}"
    status, output, _ = reduce("grep -q @A %s || sleep 1000", text=text)
    assert status == 0 and "@A" in output and "@B" not in output


@pytest.mark.parametrize("test", ["true", "exit 3; "])
def test_a_test_that_ignores_the_module_is_refused(reduce, test):
    status, output, errors = reduce(test)
    assert (status, output) == (1, "") and "from an empty module" in errors


def test_the_input_must_verify(reduce):
    status, _, errors = reduce("false", text=SOURCE.replace('["x"]', '["z"]'))
    assert status == 1 and "has no field 'z'" in errors
