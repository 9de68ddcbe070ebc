"""Adding entries to a module, and dropping what they do not need."""

import pytest
from running import assert_close, module_of, run
from tanoak.diagnostics import UsageError
from tanoak.dialects import ad
from tanoak.dialects.symbols import Symbols
from tanoak.passes.pipeline import run_passes
from tanoak.passes.support.entries import add_entry, keep_only

SOURCE = """
    builtin.module @m {
      func.func @f(%x: f64, %y: f64, %n: i64) -> f64 {
        %square = func.call @square(%x) : (f64) -> f64
        %r = arith.mulf %square, %y : f64
        func.return %r : f64
      }
    }
    func.func @square(%x: f64) -> f64 {
      %r = arith.mulf %x, %x : f64
      func.return %r : f64
    }
    func.func @count(%x: f64, %n: i64) -> i64 { func.return %n : i64 }
    func.func @same(%x: !fn.var<a>) -> !fn.var<a> { func.return %x : !fn.var<a> }
    func.func @step(%x: f64) -> f64 { func.return %x : f64 }
    func.func @step_vjp(%x: f64, %seed: f64) -> f64 { func.return %seed : f64 }
    ad.rule @step { vjp = @step_vjp }
"""


def test_entries_nest_into_a_hessian_with_cross_blocks():
    module = module_of(SOURCE)
    slopes = add_entry(module, "@m::@f", "gradient", ["x", "y"])
    hessian = add_entry(module, slopes, "differentiate", ["x", "y"])
    assert_close(run(module, hessian, 3.0, 5.0, 0), [[10, 6], [6, 0]])


@pytest.mark.parametrize(
    ("name", "wrt", "has_aux", "message"),
    [
        ("sqare", [0], False, "did you mean 'square'"),
        ("same", [0], False, "is generic"),
        ("square", [], False, "at least one"),
        ("square", ["y"], False, "there is no parameter 'y'"),
        ("square", [0], True, "must be a pair"),
        ("m::f", ["n"], False, "i64 has nothing to differentiate"),
        ("count", [0], False, "its result i64 has nothing to differentiate"),
    ],
)
def test_wrong_entries(name, wrt, has_aux, message):
    with pytest.raises(UsageError, match=message):
        add_entry(module_of(SOURCE), name, "gradient", wrt, has_aux)


@pytest.mark.parametrize(("root", "helper"), [("m::f", "square"), ("step", "step_vjp")])
def test_keep_only_follows_calls_and_rules(root, helper):
    module = module_of(SOURCE)
    keep_only(module, [root])
    public = {f.sym_name.data: f.sym_visibility is None for f in Symbols(module).functions()}
    assert public == {root: True, helper: False}


@pytest.mark.parametrize("asks", [False, True])
def test_rules_are_dropped_only_if_nothing_asks_for_a_derivative(asks):
    module = module_of(SOURCE)
    keep_only(module, [add_entry(module, "step", "gradient", [0]) if asks else "step"])
    run_passes(module, ["drop-idle-rules"])
    assert any(isinstance(op, ad.RuleOp) for op in module.ops) == asks
    assert (Symbols(module).lookup("step_vjp") is not None) == asks
