"""`tanoak-run` as a command. `tests/test_cases.py` covers its results."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from running import on_both_backends
from tanoak.tools import opt
from tanoak.tools.run import main

CASES = Path(__file__).parents[1] / "cases"
PROGRAMS = Path(__file__).parent / "programs"
POW = [CASES / "plain-mlir.mlir", "--entry", "pow"]


@pytest.fixture
def run(capsys):
    return lambda *arguments: (
        main([*map(str, arguments), "--backend", "interpreter"]),
        *capsys.readouterr(),
    )


def test_prints_one_line_of_json(run):
    assert run(*POW, "--args", "[2, 3]") == (0, "8.0\n", "")
    assert run(*POW, "--args", "[-1, 0.5]")[1] == "NaN\n"
    assert run(*POW, "--args", "[-Infinity, 3]")[1] == "-Infinity\n"


def test_arguments_from_a_file_as_windows_saves_it(run, tmp_path):
    person = '[{"MakePeople": [\r\n{"Email": ["zoë"]},\r\n{"MakeAge": [30]}]}]\r\n'
    (file := tmp_path / "person.json").write_bytes(person.encode("utf-8-sig"))
    assert run(CASES / "generics.mlir", "--entry", "email", "--args", f"@{file}")[1] == '"zoë"\n'


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*POW[:2], "pwo"], "there is no function 'pwo'; did you mean 'pow'"),
        (POW, "'pow' takes 2 arguments (x, y), found 0"),
        ([*POW, "--gradient", "x", "--args", "[1]"], "'pow' takes 2 arguments"),
        ([*POW, "--args", "2"], "expected an array with a value per parameter"),
        ([*POW, "--args", "[1, true]"], "y: expected a number (f64), found true"),
        ([*POW, "--args", "[1, 2"], "--args is not JSON"),
        ([*POW, "--args", "[1, 2, ]"], "trailing comma"),
        ([*POW, "--args", "[1, // base\n2]"], "a comment is not allowed at line 1, column 5"),
        ([*POW, "--args", "@absent.json"], "cannot read absent.json"),
        ([*POW, "--args", "[1, 2]", "--gradient", "x,z"], "'z'"),
        ([*POW, "--args", "[1, 2]", "--gradient", ""], "expected a parameter's position or name"),
        ([*POW, "--args", "[1, 2]", "--check", "x.re"], "x.re"),
    ],
)
def test_wrong_requests(run, arguments, message):
    status, output, errors = run(*arguments)
    assert (status, output) == (1, "")
    assert errors.startswith("error: ") and message in errors


def test_warnings_are_printed_once_and_leave_the_status_0(run, tmp_path):
    (file := tmp_path / "twice.mlir").write_text("""func.func @f(%x: f64) -> f64 {
      %r = adt.match %x : f64 -> f64 {
        case _ { adt.yield %x : f64 }
        case _ { adt.yield %x : f64 }
      }
      func.return %r : f64
    }""")
    status, output, errors = run(file, "--entry", "f", "--gradient", "x", "--args", "[2]")
    assert (status, output, errors.count(":4:9: warning: ")) == (0, "1.0\n", 1)


@on_both_backends
def test_the_output_of_the_whole_pipeline_can_still_be_differentiated(tmp_path, capsys, backend):
    lowered = str(tmp_path / "lowered.mlir")
    assert (
        opt.main([str(CASES / "derived-types.mlir"), "-p", "lower-to-native", "-o", lowered]) == 0
    )
    path = '[[{"x": 0, "y": 0}, {"x": 3, "y": 4}, {"x": 3, "y": 9}]]'
    request = ["--entry=perimeter", "--gradient=path[1].y", "--args", path, "--backend", backend]
    assert main([lowered, *request]) == 0
    assert float(capsys.readouterr().out) == pytest.approx(4 / 5 - 1)


def test_check_reports_each_test(run):
    status, output, _ = run(*POW, "--args", "[1.5, 2.5]", "--check")
    assert status == 0 and [line[:2] for line in output.splitlines()] == ["ok"] * 7


def test_as_a_process_with_standard_input_and_a_loaded_op():
    command = [Path(sys.executable).with_name("tanoak-run"), "-", "--entry=f", "--args=[4]"]
    command += ["--backend=interpreter", "--load", PROGRAMS / "plugin.py"]
    done = subprocess.run(
        command, input=(PROGRAMS / "twice.mlir").read_bytes(), capture_output=True
    )
    assert (done.returncode, json.loads(done.stdout), done.stderr) == (0, 8, b"")
