"""No fault in compiled Python kills the process or spoils the next call."""

import math
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tanoak
from machine_code import interrupted_soon
from tanoak.api import locking
from tanoak.backend import cache
from tanoak.backend.state import set_memory_limit


def endless(x: float) -> float:
    return math.sin(endless(x))


def misbehave(kind: int, n: int, x: float) -> float:
    a = np.full(3, x)
    if kind == 1:
        items = [x]
        while n > 0:
            items.append(x)
        return items[-1]
    if kind == 2:
        b = np.full(n, x)
        b[n // 2] = 1.0
        return b[int(x)]
    if kind == 3:
        return a[n]
    if kind == 4:
        a[:n] = np.ones(2)
        return a[2]
    if kind == 5:
        return (a @ np.ones(n)) * x
    if kind == 6:
        return x * (7 // n)
    if kind == 7:
        return endless(x)
    return x * x


slope = tanoak.grad(misbehave, wrt="x")
FINE = (8, 0, 3.0)


@pytest.fixture(autouse=True)
def little_memory():
    former = set_memory_limit(1 << 24)
    yield
    set_memory_limit(former)
    assert slope(*FINE) == 6


@pytest.mark.parametrize(
    ("kind", "n", "error"),
    [
        (1, 1, MemoryError),
        (2, -1, ValueError),
        (2, 1 << 40, MemoryError),
        (3, 3, IndexError),
        (3, -4, IndexError),
        (4, 3, ValueError),
        (5, 2, ValueError),
        (6, 0, ZeroDivisionError),
        (7, 0, RecursionError),
    ],
)
def test_a_fault_is_an_exception_with_its_line(kind, n, error):
    with pytest.raises(error, match=r"test_faults\.py:\d+"):
        slope(kind, n, 0.5)


def spin(n: int) -> int:
    while n > 0:
        pass
    return n


def test_ctrl_c_stops_a_loop_that_does_nothing():
    compiled = tanoak.jit(spin)
    assert compiled(0) == 0
    with interrupted_soon():
        compiled(1)


def test_eight_threads_fail_and_succeed_at_once():
    def work(x):
        with pytest.raises(ZeroDivisionError):
            slope(6, 0, x)
        return slope(5, 3, x)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, map(float, range(200)))) == [6 * x for x in range(200)]


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_other_processes(method, tmp_path):
    (tmp_path / "square.mlir").write_text(
        "func.func @f(%x: f64) -> f64 { %y = arith.mulf %x, %x : f64  return %y : f64 }"
    )
    twice = tanoak.grad(tanoak.load(tmp_path / "square.mlir").f)
    assert twice(1.0) == 2
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(twice, (6.0,)).get(300) == 12


KILLED_WHILE_WRITING = """
import os, pathlib, signal
from tanoak.backend import cache

def write_half(path, data):
    with open(path, "wb") as file:
        file.write(data[: len(data) // 2])
    os.kill(os.getpid(), signal.SIGKILL)

pathlib.Path.write_bytes = write_half
cache.cached(("answer",), lambda: "half")
"""


def test_a_process_killed_while_writing_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TANOAK_CACHE_DIR", os.fspath(tmp_path))
    child = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING], check=False)
    assert child.returncode == -signal.SIGKILL and any(tmp_path.iterdir())
    assert [cache.cached(("answer",), make) for make in (lambda: "whole", str)] == 2 * ["whole"]


def _compile_afresh():
    assert tanoak.jit(lambda x: x + 41)(1) == 42


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_while_another_thread_compiles():
    is_held = threading.Event()

    def hold():
        with locking.compiling:
            is_held.set()
            time.sleep(0.2)

    threading.Thread(target=hold).start()
    is_held.wait()
    child = multiprocessing.get_context("fork").Process(target=_compile_afresh, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
