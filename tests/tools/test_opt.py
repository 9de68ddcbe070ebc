"""`tanoak-opt` as a command."""

import re
import shlex
from pathlib import Path

import llvmlite.binding
import pytest
from tanoak.authoring import CompileError, run_pipeline
from tanoak.dialects.text import new_context, print_module, read_module
from tanoak.passes.pipeline import NAMES
from tanoak.tools.opt import main
from tanoak.tools.universe import UNIVERSE
from xdsl.universe import XDSL_UNIVERSE

PROGRAMS = Path(__file__).parent / "programs"
TREES = Path(__file__).parents[1] / "cases" / "trees.mlir"
PLUGIN = f"--load={PROGRAMS / 'plugin.py'}"
TWICE = PROGRAMS / "twice.mlir"

WRONG = """func.func @f(%x: f64) -> i64 {
  {before}
  func.return %x : f64 {beside}
}
"""


@pytest.fixture
def opt(capsys, tmp_path, monkeypatch):
    """Runs the command on a file or a text, and gives its status, output and messages."""
    monkeypatch.delenv("TANOAK_DEBUG", raising=False)

    def run(source, *arguments):
        if not isinstance(source, Path):
            data = source if isinstance(source, bytes) else source.encode()
            (source := tmp_path / "input.mlir").write_bytes(data)
        return main([str(source), *map(str, arguments)]), *capsys.readouterr()

    return run


def wrong(before="", beside=""):
    return WRONG.replace("{before}", before).replace("{beside}", beside)


def test_errors_have_a_position_a_line_and_a_caret(opt):
    status, output, errors = opt("\n  %x = arith.addf %y : f64\n")
    assert (status, output) == (1, "")
    assert re.fullmatch(
        r".*input.mlir:2:22: error: .*\n  %x = arith.addf %y : f64\n {21}\^\n", errors
    )


def test_colour_is_only_for_terminals_or_on_request(opt):
    assert "\x1b[" not in opt("?")[2]
    assert "\x1b[1;31merror:" in opt("?", "--color=always")[2]


def test_output_file_is_untouched_on_failure(opt, tmp_path):
    target = tmp_path / "out.mlir"
    assert opt(TREES, "-o", target) == (0, "", "")
    before = target.read_text()
    assert "@isEven" in before
    assert opt("// -----\n" + wrong(), "--split-input-file", "-o", target)[0] == 1
    assert target.read_text() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", "lower-mach"], "no pass 'lower-mach'; did you mean 'lower-match'"),
        (["-p", "lower-match{"], "pass pipeline"),
        (["-p", "lower-match{depth=1}"], "depth"),
        (["-t", "dott"], "no target 'dott'; did you mean 'dot'"),
        (["-t", ""], "one target"),
        (["--print-after=cse"], "no pass 'cse' is given"),
        (["--load=absent.py"], "cannot load absent.py"),
        (["-o", "/absent/out.mlir"], "cannot write /absent/out.mlir"),
    ],
)
def test_wrong_requests(opt, arguments, message):
    status, output, errors = opt(TREES, *arguments)
    assert (status, output) == (1, "")
    assert errors.startswith("error: ") and message in errors


def test_unreadable_input(opt):
    assert "cannot read absent.mlir" in opt(Path("absent.mlir"))[2]
    assert re.search(r":2:4: error: .*UTF-8", opt(b"\n// \xe9")[2])


def test_unknown_flags_exit_with_2(opt):
    with pytest.raises(SystemExit) as stop:
        opt(TREES, "--split")
    assert stop.value.code == 2


def test_split_input_keeps_line_numbers_with_crlf(opt):
    text = "\ufeff" + "\n// -----\n".join(["agg.struct @A {}", wrong(), "agg.struct @B {}"])
    status, output, errors = opt(
        text.replace("\n", "\r\n"), "--split-input-file", "-p", "type-check"
    )
    assert status == 1 and "input.mlir:5:3: error" in errors and "  func.return %x" in errors
    assert "@A" in output and "@B" in output


@pytest.mark.parametrize(
    "text",
    [
        wrong(beside="// expected-error {{f64}}"),
        wrong("// expected-error @+1 {{f64}}"),
        wrong("// expected-error@below {{f64}}\n// expected-error @below {{i64}}"),
        wrong(beside="\n// expected-error @above {{f64}}"),
        wrong("// expected-error-re @+1 {{{{[fi]6{1}4}}}}"),
    ],
)
def test_expectations_that_are_met(opt, text):
    assert opt(text, "-p", "type-check", "-verify-diagnostics") == (0, "", "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (wrong(), ":3:3: error: unexpected error: "),
        (wrong("// expected-error {{f64}}"), ':2:6: error: expected error "f64" was not produced'),
        (wrong(beside="// expected-error {{f6.}}"), "was not produced"),
        (wrong(beside="// expected-warning {{f64}}"), "expected warning"),
        (wrong(beside="// expected-error {f64}"), "write this as"),
        (wrong(beside="// expected-error-re {{{{(}}}}"), "invalid regular expression"),
        ("// expected-note {{anything}}", "expected note"),
    ],
)
def test_expectations_that_are_not_met(opt, text, message):
    status, _, errors = opt(text, "-p", "type-check", "--verify-diagnostics")
    assert status == 1 and message in errors


def test_reports_go_to_standard_error(opt):
    arguments = ["-p", "type-check,lower-match", "--print-after=type-check", "--time-passes"]
    status, output, errors = opt(TREES, *arguments, "--print-debuginfo")
    assert status == 0 and "adt.match" not in output and 'trees.mlir":' in output
    assert re.findall(r"IR Dump After (\S+)", errors) == ["type-check"] and "adt.match" in errors
    assert re.search(r"\d s +[\d.]+%  lower-match", errors)


def test_pass_list_has_options_and_other_packages(opt):
    output = opt(TREES, "--list-passes", PLUGIN)[1]
    assert re.search(
        r"lower-my +Writes my.twice with arith.\n +wrongly=<bool> \(default: false", output
    )
    assert all(name in output for name in (*NAMES, "canonicalize", "on-nan=<str>"))


@pytest.mark.parametrize(
    "arguments",
    [
        ["-type-check", "--lower-match", "-cse"],
        ["-pass-pipeline=builtin.module(type-check, lower-match, cse)"],
        ["-p", "type-check , lower-match", "--cse"],
    ],
)
def test_passes_may_be_spelt_as_for_mlir_opt(opt, arguments):
    status, _, errors = opt(TREES, *arguments, "-mlir-print-ir-after-all")
    assert status == 0
    assert re.findall(r"IR Dump After (\S+)", errors) == ["type-check", "lower-match", "cse"]


@pytest.mark.parametrize("option", ["-plower-my{wrongly}", "--passes=lower-my{wrongly=true}"])
def test_a_switch_needs_no_value(opt, option):
    assert "arith.mulf" in opt(TWICE, PLUGIN, option)[1]


def test_a_pass_run_too_early_gets_its_prerequisites(opt):
    text = 'fn.import "prelude"\nad.declare !ad.tangent<!adt.data<@List, f64>>'
    assert opt(text, "--derive-types")[0] == 0
    assert opt(text, "--lower-to-core")[0] == 0


@pytest.mark.parametrize("passes", ["link-prelude,monomorphize", "lower-to-core", "simplify"])
def test_types_are_checked_before_the_first_pass_that_needs_them(opt, passes):
    text = "func.func @f() {\n  func.call @missing() : () -> ()\n  func.return\n}"
    message = ":2:3: error: unknown function @missing"
    assert message in opt(text, "-p", passes)[2]
    with pytest.raises(CompileError, match=message):
        run_pipeline(text, passes)


def test_loaded_passes_mix_with_stock_ones(opt):
    status, output, _ = opt(TWICE, PLUGIN, "-p", "lower-my{wrongly=true},cse")
    assert status == 0 and "arith.mulf %x, %x" in output


@pytest.mark.parametrize(
    ("name", "cause"),
    [("crash", r"KeyError at .*plugin.py:\d+: 'lost'"), ("drop-return", "invalid IR")],
)
def test_internal_failure_names_the_pass_and_writes_a_reproducer(opt, tmp_path, name, cause):
    saved = tmp_path / "reproducer.mlir"
    status, _, errors = opt(TWICE, PLUGIN, "-p", f"cse,{name},dce", "--reproducer", saved)
    assert status == 1 and "Traceback" not in errors
    assert re.search(f"internal failure in pass '{name}': {cause}", errors) and str(saved) in errors
    command = shlex.split(saved.read_text().partition("\n")[0])
    again = opt(saved, *command[4:], "--reproducer", tmp_path / "again.mlir")
    assert f"internal failure in pass '{name}'" in again[2]


def test_llvm_target_is_valid_llvm(opt):
    status, output, _ = opt(TWICE, PLUGIN, "-p", "lower-my", "-t", "llvm{fast-math=true}")
    assert status == 0 and re.search(r"fadd .*reassoc", output)
    llvmlite.binding.parse_assembly(output).verify()


def test_stock_xdsl_gets_every_pass_without_a_clash():
    assert not UNIVERSE.all_passes.keys() & XDSL_UNIVERSE.all_passes.keys()
    assert not UNIVERSE.all_dialects.keys() & XDSL_UNIVERSE.all_dialects.keys()
    assert all(factory().name == name for name, factory in UNIVERSE.all_dialects.items())
    module = read_module(TREES)
    UNIVERSE.all_passes["tanoak-lower-match"]()().apply(new_context(), module)
    assert "adt.switch" in print_module(module)
