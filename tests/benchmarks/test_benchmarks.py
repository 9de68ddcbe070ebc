"""The benchmarks speak their protocol and give right answers. No time is looked at."""

import json
import math
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
TOOL = BENCHMARKS / "gradbench" / "tool.py"
X = np.random.default_rng(0).uniform(size=9)


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


@pytest.fixture(scope="module")
def ask():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, TOOL], **pipes) as tool:

        def ask(kind, **fields):
            print(json.dumps({"id": 7, "kind": kind, **fields}), file=tool.stdin, flush=True)
            response = json.loads(tool.stdout.readline())
            assert response.pop("id") == 7
            return response

        yield ask


def test_the_tool_answers_each_kind_of_message(ask):
    assert ask("start", eval="hello") == {"tool": "tanoak"}
    assert ask("define", module="hello") == {"success": True}
    assert ask("evaluate", module="hello", function="double", input=1.5)["output"] == 3.0
    assert ask("analysis", of=2, valid=True) == {}
    unknown = ask("define", module="sudoku")
    assert not unknown["success"] and "sudoku" in unknown["error"]


def squared_error(x):
    t = np.linspace(-1, 1, 6)
    return np.sum((np.sign(t) - np.polyval(x[::-1], t)) ** 2) / 2


@pytest.mark.parametrize(
    ("module", "given", "objective"),
    [
        ("det", {"A": X.tolist(), "ell": 3}, lambda a: np.linalg.det(a.reshape(3, 3))),
        ("llsq", {"x": X.tolist(), "n": 6}, squared_error),
        ("lse", {"x": X.tolist()}, np.logaddexp.reduce),
    ],
)
def test_a_gradient_matches_finite_differences(ask, module, given, objective):
    given = given | {"min_runs": 3, "min_seconds": 0}
    response = ask("evaluate", module=module, function="gradient", input=given)
    expected = [(objective(X + h) - objective(X - h)) / 2e-6 for h in 1e-6 * np.eye(len(X))]
    np.testing.assert_allclose(response["output"], expected, rtol=1e-6, atol=1e-8)
    assert [timing["name"] for timing in response["timings"]].count("evaluate") == 3


EVAL = """
import json, math
def ask(kind, **fields):
    print(json.dumps({"id": 0, "kind": kind, **fields}), flush=True)
    return json.loads(input())
ask("start", eval="lse")
ask("define", module="lse")
for n in range(2, 7):
    given = {"x": [1.0] * n, "min_runs": 1, "min_seconds": 1}
    response = ask("evaluate", module="lse", function="gradient", input=given, description=str(n))
    if response["success"]:
        ask("analysis", of=0, valid=n != 6 and math.isclose(response["output"][0], 1 / n))
"""

PEER = """
import json, sys
for line in sys.stdin:
    n = len(json.loads(line).get("input", {}).get("x", [0]))
    output, nanoseconds = [float(sys.argv[1]) / n] * n, int(sys.argv[2])
    timings = [{"name": "evaluate", "nanoseconds": nanoseconds}]
    print(json.dumps({"id": 0, "success": True, "output": output, "timings": timings}), flush=True)
"""


def test_the_driver_picks_three_sizes_and_counts_only_right_answers(tmp_path):
    def command(*arguments):
        return shlex.join([sys.executable, "-c", *arguments])

    peers = {"slow": ("1", "9000"), "fast": ("1", "4000"), "wrong": ("2", "1")}
    tools = [word for name in peers for word in ("--tool", name, command(PEER, *peers[name]))]
    options = ["--eval", command(EVAL), "--rounds=1", "--seconds=0", "--json", tmp_path / "r.json"]
    done = python(TOOL.with_name("compare.py"), *tools, *options)
    assert done.returncode == 1 and "failed: lse gradient 6" in done.stderr
    results = json.loads((tmp_path / "r.json").read_text())
    first, second = results["rows"]
    assert (first["case"], second["case"]) == ("gradient 2", "gradient 4")
    assert first["peers"] == {"slow": 9.0, "fast": 4.0}
    assert results["geometric_mean"] == pytest.approx(math.sqrt(first["ours"] * second["ours"]) / 4)


@pytest.mark.skipif(shutil.which("cc") is None, reason="the peer needs a C compiler")
def test_the_tree_gradients_agree_with_c():
    options = "treelstm expression --smallest --peers C --rounds 1"
    done = python(BENCHMARKS / "run.py", *options.split())
    assert done.returncode == 0, done.stderr
    assert [", C " in line for line in done.stdout.splitlines()] == [True, True]


def test_models_are_chosen_by_name_and_agree_with_jax():
    pytest.importorskip("jax")
    options = "models --cases burgers --peers JAX --rounds 1 --cpu-time"
    done = python(BENCHMARKS / "run.py", *options.split())
    assert done.returncode == 0, done.stderr
    (line,) = done.stdout.splitlines()
    assert line.split()[:2] == ["models", "burgers"] and ", JAX " in line
