"""The pass manager: prerequisites, verification, nesting and reports."""

import io
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import tanoak
from running import run
from tanoak.authoring import CompileError, adt, parse_module, print_module, run_pipeline
from tanoak.dialects.text import new_context
from tanoak.passes.differentiate import rounds
from tanoak.passes.pipeline import NAMES
from tanoak.passes.support.structure import walk
from tanoak.testing import check_pass
from tanoak.tools import opt as opt_command
from tanoak.tools import run as run_command
from tanoak.tools.universe import UNIVERSE
from xdsl.passes import ModulePass

PLUGIN = f"--load={Path(__file__).parent / 'programs' / 'plugin.py'}"

TREE = """
!T = !adt.data<@T>
adt.data @T { Tip(f64), Pad(f64, !T) }
func.func @f(%t: !T) -> f64 {
  %r = adt.match %t : !T -> f64 {
    case Tip(%v: f64) | Pad(%v: f64, _) { adt.yield %v : f64 }
  }
  return %r : f64
}
func.func @grow(%v: f64, %t: !T) -> !T {
  %r = adt.make Pad(%v, %t) : (f64, !T) -> !T
  return %r : !T
}
"""

CURVATURE = """
func.func private @peak(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 100 : index
  %best = scf.for %i = %c0 to %n step %c1 iter_args(%b = %x) -> (f64) {
    %square = arith.mulf %x, %x : f64
    %term = arith.mulf %square, %x : f64
    %higher = arith.maximumf %b, %term : f64
    scf.yield %higher : f64
  }
  return %best : f64
}
func.func private @slope(%x: f64) -> f64 {
  %d = ad.gradient @peak(%x) wrt [0] : (f64) -> f64
  return %d : f64
}
func.func @f(%x: f64) -> f64 {
  %d = ad.differentiate @slope(%x) wrt [0] : (f64) -> f64
  return %d : f64
}
"""

REPEATS = """
func.func @{0}(%x: f64) -> (f64, f64) {{
  %{0}_first = arith.negf %x : f64
  %{0}_again = arith.negf %x : f64
  return %{0}_first, %{0}_again : f64, f64
}}
"""
NESTED = REPEATS.format("outer") + f"module @m {{ {REPEATS.format('inner')} }}"


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.delenv("TANOAK_DEBUG", raising=False)

    def call(text, *arguments, main=opt_command.main):
        (path := tmp_path / "input.mlir").write_text(text)
        saving = ["--reproducer", tmp_path / "saved.mlir"] * (main is opt_command.main)
        return main([*map(str, [path, *arguments, *saving])]), *capsys.readouterr()

    return call


def titles(report):
    return re.findall(r"IR Dump (.*) //-----", report)


def test_ill_typed_input_is_refused_unless_checks_are_off(command):
    text = TREE.replace("Pad(%v, %t) : (f64, !T)", "Pad(%t, %v) : (!T, f64)")
    for flags in [], ["--verify-each=0"]:
        status, _, errors = command(text, *flags)
        assert status == 1 and "input.mlir:11:3: error" in errors and "internal" not in errors
    assert command(text, "--disable-verify")[0] == 0


@pytest.mark.parametrize(
    "passes", ["swap-fields", "lower-match,swap-fields,lower-to-core", "func.func(swap-fields)"]
)
def test_the_pass_that_breaks_types_is_named(command, passes):
    status, _, errors = command(TREE, PLUGIN, "-p", passes, "--mlir-print-ir-after-failure")
    assert status == 1 and re.search(r":11:3: error: .* pass 'swap-fields': invalid IR", errors)
    assert titles(errors) == ["After swap-fields Failed"]
    assert command(TREE, PLUGIN, "-p", "swap-fields", "--verify-each=false")[0] == 0


def test_a_pass_inside_a_group_is_named(monkeypatch):
    def detach_returns(symbols):
        for op in [op for op in walk(symbols.module) if op.name == "func.return"]:
            op.detach()

    monkeypatch.setattr(rounds, "widen_sums", detach_returns)
    with pytest.raises(CompileError, match="in pass 'finish-derivatives': invalid IR"):
        run_pipeline(CURVATURE, "lower-to-native")


def test_an_error_that_specialising_reveals_is_the_users():
    with pytest.raises(CompileError, match="error: cannot differentiate by 'x'"):
        run_pipeline((Path(__file__).parents[1] / "cases/names.mlir").read_text(), "simplify")


def test_core_form_keeps_the_types_that_its_signatures_derive_from():
    text = """
    agg.struct @P { x: f64, n: i64 }
    func.func @f(%d: !ad.tangent<!agg.struct<@P>>) { return }"""
    assert "agg.struct @P " in print_module(run_pipeline(text, "lower-to-core"))


@pytest.mark.parametrize("name", [name for name in NAMES if name != "lower-to-upstream"])
def test_every_pass_takes_source_ir(name):
    assert check_pass(TREE, [name], "f", [{"Tip": [2.0]}]) == 2.0


def test_stock_xdsl_gets_prerequisites_and_options():
    UNIVERSE.all_passes["tanoak-simplify"]()().apply(new_context(), module := parse_module(TREE))
    assert "core.tag" in print_module(module)
    lowering = UNIVERSE.all_passes["tanoak-lower-to-native"]()(on_nan="Retry")
    lowering.apply(new_context(), module := parse_module(CURVATURE))
    assert '"Retry"' in print_module(module)


def test_a_prerequisite_runs_again_once_a_pass_has_made_work_for_it():
    generic = """
    func.func private @zero(%x: !fn.var<a>) -> !ad.tangent<!fn.var<a>> {
      %z = ad.zero(%x) : (!fn.var<a>) -> !ad.tangent<!fn.var<a>>
      return %z : !ad.tangent<!fn.var<a>>
    }
    func.func @f(%x: f64) -> f64 {
      %z = fn.call @zero(%x) : (f64) -> f64
      return %z : f64
    }"""
    assert check_pass(generic, "derive-types,simplify", "f", [2.0]) == 0
    assert "!ad" not in print_module(run_pipeline(generic, "derive-types,simplify"))
    counted = run_pipeline(TREE, "lower-to-native")
    assert "core.retain" in print_module(counted)
    assert "core.retain" not in print_module(run_pipeline(TREE, "lower-to-native,simplify"))


def test_a_users_pass_may_state_its_needs():
    class CountSwitches(ModulePass):
        name, needs = "count-switches", ("lower-match",)

        def apply(self, ctx, op):
            switches.extend(each for each in op.walk() if isinstance(each, adt.SwitchOp))

    switches = []
    run_pipeline(TREE, CountSwitches())
    assert len(switches) == 1


def test_check_pass_takes_what_run_pipeline_takes():
    passes = ["cse", "builtin.module(func.func(dce), lower-to-native{fast-math})"]
    assert check_pass(TREE, passes, "f", [{"Tip": [2.0]}]) == 2.0


def test_load_takes_a_lowered_file(tmp_path):
    text = """
    agg.struct @P { x: f64, y: f64 }
    func.func @f(%p: !agg.struct<@P>) -> f64 {
      %y = agg.get %p["y"] : !agg.struct<@P> -> f64
      return %y : f64
    }"""
    (path := tmp_path / "lowered.mlir").write_text(print_module(run_pipeline(text, "simplify")))
    f = tanoak.load(path).f
    assert f(p={"x": 1.0, "y": 2.0}) == 2.0
    assert tanoak.grad(f)({"x": 1.0, "y": 2.0}) == {"x": 0.0, "y": 1.0}


@pytest.mark.parametrize(
    ("pipeline", "left"),
    [
        ("builtin.module(func.func(cse))", ["inner"]),
        ("builtin.module(builtin.module(func.func(cse, dce)))", ["outer"]),
        ("builtin.module(any(cse))", []),
        ("builtin.module(llvm.func(cse))", ["outer", "inner"]),
    ],
)
def test_a_nested_pass_changes_only_what_its_anchors_lead_to(command, pipeline, left):
    status, output, _ = command(NESTED, f"--pass-pipeline={pipeline}")
    assert status == 0 and re.findall(r"%(\w+)_again =", output) == left
    assert re.findall(r"%(\w+)_first =", output) == ["outer", "inner"]


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("builtin.module(cse", "lacks a ')'"),
        ("cse)", "too many"),
        ("cse(dce)", "expected an op's name"),
        ("func.func(flatten-modules)", "needs the whole module"),
        ("func.func(tanoak-simplify)", "needs the whole module"),
    ],
)
def test_wrong_nesting(command, pipeline, message):
    status, _, errors = command(NESTED, "-p", pipeline)
    assert status == 1 and message in errors


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--mlir-print-ir-before-all"], ["Before dce", "Before cse"]),
        (["--mlir-print-ir-before=cse", "--print-after=dce"], ["After dce", "Before cse"]),
        (["--mlir-print-ir-after-change"], ["After cse"]),
        (["--mlir-print-ir-after-all", "--mlir-print-ir-after-change"], ["After cse"]),
        (["--verify-each", "--mlir-disable-threading", "--mlir-print-ir-module-scope"], []),
    ],
)
def test_dumps_are_chosen_as_in_mlir_opt(command, flags, expected):
    status, _, errors = command(NESTED, "-p", "dce,cse", *flags)
    assert (status, titles(errors)) == (0, expected)


@pytest.mark.parametrize(
    ("arguments", "main"),
    [
        (["-p", "lower-to-native"], opt_command.main),
        (["-t", "llvm"], opt_command.main),
        (["--entry=f", "--args=[2]", "--backend=interpreter"], run_command.main),
    ],
)
def test_reports_show_each_round(command, arguments, main):
    flags = "--print-after-all", "--time-passes"
    status, _, errors = command(CURVATURE, *arguments, *flags, main=main)
    shown = {"After lower-to-core", "After simplify (round 2)", "After differentiate"}
    assert status == 0 and shown <= {*titles(errors)} and "round 3" not in errors
    assert re.search(r"% +round 2\n.*% +differentiate-round\n", errors)


def test_compilation_can_go_on_from_any_dump(command):
    errors = command(CURVATURE, "-p", "lower-to-native", "--print-after-change")[2]
    dumps = re.split(r"// -----// IR Dump .*", errors)[1:]
    assert "core.straight_through" in errors
    # The peak at 2 is x ** 3.
    assert [run(dump, "f", 2.0) for dump in dumps] == pytest.approx([12] * len(dumps))


SCRIPT = """
import tanoak

def cube(x: float) -> float:
    return x * x * x

print(tanoak.grad(cube)(2.0))
"""


def test_the_environment_gets_reports_despite_the_disk_cache(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    settings = os.environ | {"TANOAK_CACHE_DIR": str(tmp_path / "cache")}
    switches = {"TANOAK_PRINT_AFTER_ALL": "1", "TANOAK_TIME_PASSES": "1"}
    quiet, loud = (
        subprocess.run([sys.executable, script], env=env, capture_output=True, text=True)
        for env in (settings, settings | switches)
    )
    assert (quiet.stdout, quiet.stderr, loud.stdout) == ("12.0\n", "", "12.0\n")
    assert "After differentiate-round (round 1)" in titles(loud.stderr)
    assert "(run LLVM)" in loud.stderr


def test_a_block_reports_on_what_it_compiles_or_says_that_there_was_nothing():
    slope, first, second = tanoak.grad(lambda x: x * x * 1.25), io.StringIO(), io.StringIO()
    for log in first, second:
        with tanoak.report_passes(print_after_all=True, file=log):
            assert slope(2.0) == 5.0
    assert "After place-refcounts" in titles(first.getvalue())
    assert second.getvalue().startswith("note: nothing was compiled")
