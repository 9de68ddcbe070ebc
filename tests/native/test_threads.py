"""Parallel loops."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from machine_code import call, interrupted_soon, library_of
from tanoak.backend import state

SOURCE = (Path(__file__).parent / "programs" / "parallel.mlir").read_text()


@pytest.fixture(scope="module")
def compiled():
    return library_of(SOURCE)


@pytest.fixture
def library(compiled, monkeypatch):
    """Loaded afresh, so that no loop remembers having been brief."""
    monkeypatch.setenv("TANOAK_THREADS", "4")
    monkeypatch.setattr(state, "_pool", [])
    return pickle.loads(pickle.dumps(compiled))


def test_only_safe_loops_are_outlined(library):
    assert library.llvm.count('call i64 @"tanoak.run_parallel"') == 2
    assert call(library, "doubling", 10) == 1024
    assert call(library, "rows", 500) == 1


@pytest.mark.parametrize("n", [0, 1, 3, 65, 200_001])
def test_reductions_stores_and_counts(library, n):
    out = np.full(n, -1.0)
    total, last, unique = call(library, "work", n, out, n)
    assert total == pytest.approx(1 + n * (n - 1) / 14 - n // 2, rel=1e-12)
    assert (last, unique) == (max(n - 1, 0), True)
    assert np.array_equal(out, np.arange(n))


def test_a_sum_does_not_depend_on_the_threads(library, monkeypatch):
    n, totals = 100_003, set()
    for threads in "12345":
        monkeypatch.setenv("TANOAK_THREADS", threads)
        monkeypatch.setattr(state, "_pool", [])
        totals.add(call(library, "work", n, np.zeros(n), n)[0])
    assert len(totals) == 1


def test_the_earliest_fault_is_reported(library):
    n = 100_000
    with pytest.raises(ValueError, match="iteration 51234\n"):
        call(library, "work", n, np.zeros(n), 51234)
    assert call(library, "work", n, np.zeros(n), n)[1] == n - 1


def test_a_fault_stops_later_iterations(library):
    with pytest.raises(ValueError, match="iteration 2\n"):
        call(library, "stuck", 3, 2)


@pytest.mark.parametrize("first_stuck", [0, 7])
def test_ctrl_c_stops_every_thread(library, first_stuck):
    with interrupted_soon():
        call(library, "stuck", first_stuck, -1)


def test_ctrl_c_stops_an_endless_iteration_before_a_failed_one(library):
    for bad in (1, 3):
        with interrupted_soon():
            call(library, "stuck", 0, bad)


def test_a_program_can_ask_how_many_threads_it_has(library):
    assert call(library, "available") == 4
