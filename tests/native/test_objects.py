"""Objects, tapes and walks. Every call is also checked for leaks."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from machine_code import call, library_of
from running import module_of
from tanoak.backend.native import standalone_object
from tanoak.backend.state import set_memory_limit
from tanoak.backend.target import Target

SOURCE = (Path(__file__).parent / "programs" / "objects.mlir").read_text()


@pytest.fixture(scope="module")
def library():
    return library_of(SOURCE)


@pytest.mark.parametrize("n", [0, 1, 5, 10**6])
def test_lists_are_built_walked_and_freed(library, n):
    assert call(library, "sum_range", n)[0] == n * (n - 1) // 2


@pytest.mark.parametrize("n", [2, 10**5])
def test_twins_are_zero_and_add_up(library, n):
    assert call(library, "twins", n, n) == [4, 0]


def test_adding_other_constructors_is_an_error(library):
    with pytest.raises(ValueError, match="other constructors or sizes"):
        call(library, "twins", 3, 4)


def test_only_shared_walks_meet_an_object_once(library):
    assert call(library, "sharing", np.ones(9)) == [0, 5, 10, 20, 5, 3]


def test_clone_follows_a_cycle(library):
    assert call(library, "cycle") == 2


def test_only_the_first_insert_copies_an_argument(library):
    argument = np.zeros(1000)
    assert call(library, "fill", argument, True) == [999, 7]
    assert not argument.any()


def test_constants_and_kept_arrays_are_copied(library):
    assert call(library, "kept") == [False, False, True, 1.5]


@pytest.mark.parametrize(
    ("steps", "size"), [(10**6, 0), (10**6, 5), (10**4, 508), (10**4, 509), (300, 10**4)]
)
def test_an_allocating_loop_stays_in_constant_memory(library, steps, size):
    former = set_memory_limit(1 << 20)
    try:
        assert call(library, "churn", steps, size) == size
    finally:
        set_memory_limit(former)


@pytest.mark.parametrize("n", [0, 1, 7, 40000])
def test_tapes_give_values_back_in_reverse(library, n):
    expected = sum(place * (i if i % 2 else i + 0.5) for place, i in enumerate(reversed(range(n))))
    assert call(library, "taped", n) == [expected, n * (n - 1) // 2]


def test_threads_do_not_disturb_each_other(library):
    sizes = range(20000, 20064)
    with ThreadPoolExecutor(8) as pool:
        sums = list(pool.map(lambda n: call(library, "taped", n)[1], sizes))
    assert sums == [n * (n - 1) // 2 for n in sizes]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_call(library):
    call(library, "taped", 10)
    if not (child := os.fork()):
        try:
            os._exit(int(call(library, "taped", 10)[1]))
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 45


def test_a_pickled_library_runs_in_a_new_process_without_the_compiler(library):
    script = """
import ctypes, pickle, sys
from tanoak.backend.state import State
library, state, frame = pickle.load(sys.stdin.buffer), State(), (ctypes.c_int64 * 3)(4, 6)
status = library.function("churn")(state.address, ctypes.addressof(frame))
print(status, frame[2], "xdsl" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(library))
    assert output.split() == [b"0", b"6", b"False"]


def test_objects_are_emitted_for_aarch64():
    module = module_of(SOURCE, ["place-refcounts"])
    elf = standalone_object(module, target=Target("aarch64-unknown-linux-gnu"))
    assert (elf[:4], elf[18]) == (b"\x7fELF", 183)
