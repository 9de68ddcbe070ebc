"""The activity analysis on source modules, and pipelines."""

from pathlib import Path

import pytest
from tanoak.authoring import CompileError, active_values, parse_module, print_module, run_pipeline

SOURCE = (Path(__file__).parent / "programs" / "activity.mlir").read_text()


@pytest.mark.parametrize(
    ("function", "wrt", "names"),
    [
        ("energy", ["body"], "body v h kinetic potential sum total"),
        ("energy", ["body.speed"], "body v kinetic sum total"),
        ("energy", [1], "g potential sum total"),
        ("scaled", ["xs"], "xs x y ys"),
        ("scaled", ["w"], "w scale factor y ys"),
        ("overwrite", ["a", "b"], "cell a stored loaded"),
        ("slope", ["at"], "at slope t square cube"),
    ],
)
def test_active_values(function, wrt, names):
    module = parse_module(SOURCE)
    before = print_module(module)
    active = active_values(module, function, wrt)
    assert {value.name_hint for value in active} == set(names.split())
    assert all(module.is_ancestor(value.owner) for value in active)
    assert print_module(module) == before


def test_a_wrong_entry_is_named():
    with pytest.raises(ValueError, match="did you mean 'speed'"):
        active_values(parse_module(SOURCE), "energy", ["body.sped"])


def test_a_pipeline_takes_text_or_a_module_and_any_pass():
    module = run_pipeline(SOURCE, "link-prelude,dce")
    assert "@map" in print_module(module) and "math.sin" not in print_module(module)
    assert run_pipeline(module, "lower-to-native{on-nan=Retry}") is module
    assert "ad.gradient" not in print_module(module)


def test_a_pipeline_reports_as_the_command_does():
    with pytest.raises(ValueError, match="did you mean 'lower-match'"):
        run_pipeline(SOURCE, "lower-mach")
    with pytest.raises(CompileError, match=r"^<text>:2:1: error"):
        run_pipeline("\nfunc.func @f() { %x = arith.constant 1 : i64 }")
