"""A call back is never hidden: `explain` lists it, and `strict=True` refuses it."""

import re
import subprocess
import sys

import numpy as np
import pytest
import tanoak


def scale(rng):
    return rng.normal() + len(re.sub("a", "", "banana"))


def model(x, rng, source):
    print("called")
    weight = source.pop()
    return weight * x * scale(rng)


def lines_of(explanation):
    return [int(line) for line in re.findall(r"test_explaining.py:(\d+):", explanation)]


def test_explain_lists_each_line_and_runs_none(capsys):
    slope, rng, source = tanoak.grad(model), np.random.default_rng(0), bytearray(b"ab")
    helper, first = scale.__code__.co_firstlineno, model.__code__.co_firstlineno
    before = slope.explain(1.0, rng, source)
    assert lines_of(before) == [helper + 1, helper + 1, first + 1, first + 2]
    assert "'print' runs in CPython" in before
    assert "until it has run" in before
    assert capsys.readouterr().out == ""
    assert (source, rng.normal()) == (b"ab", np.random.default_rng(0).normal())
    slope(1.0, rng, source)
    assert "until it has run" not in slope.explain(1.0, rng, source)


@pytest.mark.parametrize(
    "strictly",
    [
        lambda f: tanoak.jit(f, strict=True),
        lambda f: tanoak.hessian(f, strict=True),
        lambda f: tanoak.grad(tanoak.jit(f, strict=True)),
    ],
)
def test_strict_refuses_a_call_back_at_its_line(strictly):
    line = model.__code__.co_firstlineno + 1
    with pytest.raises(tanoak.CompileError, match=rf"py:{line}:.*'print' would run in CPython"):
        strictly(model)(1.0, np.random.default_rng(0), bytearray(b"ab"))


def test_strict_accepts_what_compiles():
    assert tanoak.grad(lambda x: x * x, strict=True)(3.0) == 6.0


SCRIPT = """
import json, sys, tanoak
def f(x):
    print("x is", x)
    return x * json.loads(sys.argv[1])
print(tanoak.grad(f)(1.0), "xdsl" in sys.modules)
"""


def test_a_later_process_knows_the_types_of_results(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, script, "2.5"]
    runs = [subprocess.run(command, capture_output=True, text=True).stdout for _ in range(2)]
    assert runs == ["x is 1.0\n2.5 True\n", "x is 1.0\n2.5 False\n"]
