import dataclasses
import enum
import os
import subprocess
import sys
import textwrap

import pytest
from tanoak.api.fingerprints import Fingerprints
from tanoak.backend import cache

SCRIPT = """
import sys
from dataclasses import dataclass

import model
import tanoak


@dataclass(frozen=True)
class Point:
    x: float
    scale: float = 1.0


@tanoak.jit
def height(p: Point, k: float = 1.0) -> float:
    return k * Point(0.0).scale * model.curve(p.x)


print(tanoak.grad(height)(Point(3.0)).x, "xdsl" in sys.modules)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TANOAK_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def python(*arguments):
    command = [sys.executable, "-B", *map(os.fspath, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def test_an_entry_is_made_once(folder):
    assert [cache.cached(("key",), lambda n=n: n) for n in (1, 2)] == [1, 1]
    assert cache.cached(("other",), lambda: 3) == 3


def test_the_cpu_is_part_of_the_key(folder, monkeypatch):
    cache.cached(("key",), lambda: 1)
    monkeypatch.setenv("TANOAK_CPU", "generic")
    assert cache.cached(("key",), lambda: 2) == 2


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: data[:-2] + b"\7."])
def test_a_damaged_entry_is_made_again(folder, damage):
    cache.cached(("key",), lambda: 1)
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [cache.cached(("key",), lambda n=n: n) for n in (2, 3)] == [2, 2]


def test_a_cache_that_cannot_be_written_or_is_off_is_no_error(folder, monkeypatch):
    folder.write_text("a file in the way")
    assert [cache.cached(("key",), lambda n=n: n) for n in (1, 2)] == [1, 2]
    monkeypatch.setenv("TANOAK_CACHE_DIR", "")
    assert [cache.cached(("key",), lambda n=n: n) for n in (1, 2)] == [1, 2]


def test_a_second_process_needs_no_compiler_until_a_helper_changes(tmp_path):
    script, model = tmp_path / "script.py", tmp_path / "model.py"
    script.write_text(textwrap.dedent(SCRIPT))
    model.write_text("def curve(x):\n    return x * x\n")
    assert python(script) == ["6.0", "True"]
    assert python(script) == ["6.0", "False"]
    model.write_text("def curve(x):\n    return x + x\n")
    assert python(script) == ["2.0", "True"]


def test_the_error_of_cached_code_needs_no_compiler():
    script = """
        import sys
        from tanoak.diagnostics import Position, run_error
        print(run_error("IndexError", Position("f.py", 2, 3), "past"), "xdsl" in sys.modules)
    """
    assert python("-c", textwrap.dedent(script)) == ["f.py:2:3:", "error:", "past", "False"]


def test_importing_tanoak_imports_nothing_else():
    loaded = python("-c", "import sys, tanoak; print(*sys.modules)")
    assert "tanoak" in loaded and not {"numpy", "xdsl", "llvmlite"} & set(loaded)


def test_a_fingerprint_covers_what_a_class_computed_as_it_was_made():
    def fingerprints(unit, compares):
        class Planet(enum.Enum):
            EARTH = 6

            def __init__(self, size):
                self.mass = size * unit

        @dataclasses.dataclass
        class Record:
            x: float = dataclasses.field(compare=compares)

        return [Fingerprints().of(each) for each in (Planet, Record)]

    first = fingerprints(1.0, True)
    assert fingerprints(1.0, True) == first
    assert set(fingerprints(2.0, False)).isdisjoint(first)


def test_assertions_follow_the_interpreters_option(tmp_path):
    (tmp_path / "checked.py").write_text("def f(x):\n    assert x > 0\n    return __debug__\n")
    command = "import checked, tanoak; print(tanoak.jit(checked.f)(-1.0))"

    def run(*flags):
        arguments = [sys.executable, *flags, "-c", command]
        return subprocess.run(arguments, capture_output=True, text=True, cwd=tmp_path, timeout=120)

    assert "AssertionError" in run().stderr
    assert run("-O").stdout == "False\n"
