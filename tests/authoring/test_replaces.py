"""Python functions that a user gives in place of others."""

import functools
import math
import os
import subprocess
import sys

import pytest
import tanoak
from tanoak.authoring import replaces
from tanoak.frontend import replacements


@pytest.fixture(autouse=True)
def no_replacements(monkeypatch):
    monkeypatch.setattr(replacements, "_by_identity", {})
    monkeypatch.setattr(replacements, "registered", ())


def double(x):
    return 2.0 * x


def calls_double(x):
    return double(x)


def test_a_later_replacement_takes_effect_and_may_call_the_original():
    compiled = tanoak.jit(calls_double)
    assert compiled(1.0) == 2
    replaces(double)(one_more)
    assert (compiled(1.0), calls_double(1.0)) == (3, 2)


def one_more(x):
    return double(x) + 1.0


def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        print(open(os.devnull))  # noqa: SIM115
        return function(*arguments)

    return wrapper


def steep_jvp(x, dx):
    return math.floor(x) + 0.0, 7.0 * dx


@tanoak.rule(jvp=steep_jvp)
def steep(x):
    return math.floor(x) + 0.0


def applied(function, x):
    return function(x)


def test_a_decorated_function_that_is_passed_may_be_replaced_by_one_with_a_rule():
    replaces(decorated := logged(double))(steep)
    assert tanoak.value_and_grad(applied, wrt="x")(decorated, 2.5) == (2, 7)


def test_only_a_function_can_be_replaced():
    with pytest.raises(TypeError, match="takes the functions to replace"):
        replaces("double")(one_more)


PROGRAM = """
import sys, tanoak, shapes

def f(x):
    return shapes.area(x)

print(tanoak.jit(f)(1.0), "xdsl" in sys.modules)
"""

REPLACEMENT = """
import shapes, tanoak

@tanoak.replaces(shapes.area)
def area(x):
    return {} * x
"""


def test_the_disk_cache_follows_an_installed_replacement(tmp_path):
    def output():
        cache = {"TANOAK_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, tmp_path / "program.py"]
        return subprocess.check_output(command, env=os.environ | cache, text=True).split()

    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "shapes.py").write_text("def area(x):\n    return 2.0 * x\n")
    assert output() == ["2.0", "True"]
    (info := tmp_path / "taught-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: taught\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[tanoak.replacements]\nshapes = taught\nabsent = no\n")
    (tmp_path / "taught.py").write_text(REPLACEMENT.format(3.0))
    assert (output(), output()) == (["3.0", "True"], ["3.0", "False"])
    (tmp_path / "taught.py").write_text(REPLACEMENT.format(4.0))
    assert output() == ["4.0", "True"]
