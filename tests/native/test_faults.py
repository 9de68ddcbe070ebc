"""Faults come back as located errors, and spoil no later call."""

from pathlib import Path

import pytest
from machine_code import call, interrupted_soon, library_of
from running import run
from tanoak.backend.state import set_memory_limit
from tanoak.diagnostics import CompileError

SOURCE = (Path(__file__).parent / "programs" / "faults.mlir").read_text()


@pytest.fixture(scope="module")
def compiled():
    return library_of(SOURCE)


@pytest.fixture
def library(compiled):
    former = set_memory_limit(1 << 24)
    yield compiled
    set_memory_limit(former)
    assert call(compiled, "checked", 2, 0) == 2


def test_a_check_shows_its_values(library):
    with pytest.raises(IndexError, match=r':6:3: error: \{-4\} " and 0.5'):
        call(library, "checked", -4, 0.5)


@pytest.mark.parametrize("n", [1 << 21, 1 << 40, 1 << 61, (1 << 63) - 1])
def test_a_huge_array_is_a_memory_error(library, n):
    with pytest.raises(MemoryError, match=r"out of memory\n.*core.alloc"):
        call(library, "allocate", n)


def test_a_negative_length_is_an_error(library):
    with pytest.raises(ValueError, match="negative"):
        call(library, "allocate", -1)


def test_idle_memory_does_not_count_against_the_limit(library):
    for n in range(10**6, 16 * 10**5, 10**5):
        assert call(library, "allocate", n)


def test_a_tape_meets_the_limit(library):
    with pytest.raises(MemoryError, match=r"out of memory\n.*core.push"):
        call(library, "endless_tape")


def test_recursion_goes_deep_but_not_for_ever(library):
    assert call(library, "depth", 10**6) == 10**6
    with pytest.raises(RecursionError, match=r"exhausted\n.*func.call @depth"):
        call(library, "depth", -1)


def test_tail_calls_take_no_memory_but_do_not_go_on_for_ever(library):
    assert call(library, "tail_calls", 10**7) == 1
    with pytest.raises(RecursionError):
        call(library, "endless_tail_calls", 0)


def test_a_loop_run_in_strips_misses_no_step(library):
    counts = [-1, 0, 1, 16383, 16384, 16385, 10**6]
    assert [call(library, "long_for", n, 1) for n in counts] == [max(n, 0) + 1 for n in counts]


@pytest.mark.parametrize("request_", [("endless_while",), ("long_for", 1 << 62, 0.1)])
def test_ctrl_c_stops_a_loop(library, request_):
    with interrupted_soon():
        call(library, *request_)


CALLER = """
func.func private @{0}(f64) -> f64
func.func @f(%x: f64) -> f64 {{
  %y = func.call @{0}(%x) : (f64) -> f64
  func.return %y : f64
}}
"""


def test_declarations_are_c_functions():
    assert run(CALLER.format("tgamma"), "f", 5, backend="native") == 24


@pytest.mark.parametrize("name", ["no_such_function", '"llvm.trap"', r'"cos\00"'])
def test_a_missing_c_function_is_located(name):
    with pytest.raises(CompileError, match=r":4:3: error: .* has no body"):
        run(CALLER.format(name), "f", 5, backend="native")


def test_names_cannot_break_out():
    name = r"a\22() {\0A}\5C;"
    library = library_of(f'func.func @"{name}"(%x: f64) -> f64 {{ func.return %x : f64 }}')
    assert call(library, 'a"() {\n}\\;', 3) == 3


def test_an_unsupported_type_is_located():
    with pytest.raises(CompileError, match=":1:1: error: values of type f128"):
        library_of("func.func @f(%x: f128) -> f128 { func.return %x : f128 }")
