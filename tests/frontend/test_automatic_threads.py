"""Large loops and products use the pool of threads, and give what one thread would."""

import ctypes
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.linalg
import tanoak
from machine_code import interrupted_soon
from tanoak.backend import blas_threads, state

RANDOM = np.random.default_rng(0)


@pytest.fixture
def on_threads(monkeypatch):
    """Runs a call on some threads, and also tells whether it used them."""

    def run(count, function, *arguments):
        monkeypatch.setenv("TANOAK_THREADS", str(count))
        monkeypatch.setattr(state, "_pool", [])
        return function(*arguments), any(each.helper for each in state._pool)

    return run


@pytest.fixture
def shared(on_threads):
    """The result of a call that must use threads, and must not depend on their number."""

    def run(function, *arguments):
        expected, _ = on_threads(1, function, *arguments)
        for count in (2, 3, 7):
            found, used_threads = on_threads(count, function, *arguments)
            assert used_threads
            np.testing.assert_equal(found, expected)
        return expected

    return run


@tanoak.jit
def energy(x):
    return np.sum(np.sin(x) ** 2)


def test_only_a_large_sum_uses_threads(shared, on_threads):
    x = RANDOM.normal(size=300_001)
    assert shared(energy, x) == pytest.approx(np.sum(np.sin(x) ** 2), rel=1e-12)
    assert on_threads(4, energy, x[:1000]) == (pytest.approx(np.sum(np.sin(x[:1000]) ** 2)), False)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-11), (np.float32, 2e-5)])
def test_rows_add_to_the_gradient_of_one_bias(shared, dtype, tolerance):
    gradient = tanoak.grad(lambda bias, x: np.sum((x + bias) ** 2))
    bias, x = RANDOM.random(5).astype(dtype), RANDOM.random((400_003, 5)).astype(dtype)
    expected = 2 * (x.astype(float) + bias).sum(axis=0)
    np.testing.assert_allclose(shared(gradient, bias, x), expected, tolerance)


def test_the_gradient_of_a_gather_adds_to_repeated_places(shared):
    gradient = tanoak.grad(lambda table, places, w: np.sum(table[places] * w))
    places, w = RANDOM.integers(50, size=300_000), RANDOM.random(300_000)
    np.testing.assert_allclose(shared(gradient, np.ones(50), places, w), np.bincount(places, w))


@tanoak.jit
def product(a, b):
    return a @ b


@pytest.mark.parametrize(
    "sizes",
    [
        (1101, 9, 523),
        (7, 9001, 13),
        (601, 1100, 530),
        (1, 3001, 301),
        (3001, 301, 1),
        (900, 1, 900),
    ],
)
def test_a_large_product_is_cut_into_tiles(shared, sizes):
    rows, depth, columns = sizes
    a, b = RANDOM.normal(size=(rows, depth)), RANDOM.normal(size=(depth, columns))
    np.testing.assert_allclose(shared(product, a, b), a @ b, atol=1e-10)


@tanoak.jit
def shift(to, source):
    for i in range(len(source)):
        to[i] = np.sqrt(source[i] + 1.0)


def test_a_loop_over_arguments_that_overlap_keeps_its_order(on_threads):
    ours, theirs = np.zeros(200_000), np.zeros(200_000)
    assert not on_threads(3, shift, ours[1:], ours[:-1])[1]
    shift.__wrapped__(theirs[1:], theirs[:-1])
    assert np.array_equal(ours, theirs)
    assert on_threads(3, shift, ours, theirs)[1]
    assert np.array_equal(ours, np.sqrt(theirs + 1))


@tanoak.jit
def gather_into(out, table, places):
    for i in range(len(places)):
        out[i] = np.exp(table[places[i]])


def test_a_fault_is_the_earliest_and_no_later_iteration_shows(on_threads):
    places, out = np.zeros(200_000, int), np.zeros(200_000)
    places[[90_000, 100_001]] = 77, 88
    with pytest.raises(IndexError, match="77"):
        on_threads(2, gather_into, out, np.zeros(3), places)
    assert np.array_equal(out, np.arange(200_000) < 90_000)
    with pytest.raises(IndexError, match="77"):
        on_threads(2, tanoak.jit(lambda t, places: np.exp(t[places])), np.zeros(3), places)


def test_a_sum_in_a_python_loop_keeps_its_order(on_threads):
    def total(x):
        result = 0.0
        for each in x:
            result += each
        return result

    x = RANDOM.random(400_000)
    assert on_threads(3, tanoak.jit(total), x) == (np.cumsum(x)[-1], False)


def test_several_python_threads_call_at_once(on_threads):
    arrays = [RANDOM.normal(size=100_000) for _ in range(4)] * 10
    expected, _ = on_threads(3, lambda: [*map(energy, arrays)])
    with ThreadPoolExecutor(4) as pool:
        assert [*pool.map(energy, arrays)] == expected


def test_ctrl_c_stops_a_loop_of_large_operations(on_threads):
    @tanoak.jit
    def iterate(x, steps):
        for _ in range(steps):
            x = np.sin(x)
        return x

    iterate(x := np.ones(500_000), 1)
    with interrupted_soon():
        on_threads(2, iterate, x, 10**9)


def test_blas_gets_its_threads_back(on_threads):
    a = RANDOM.normal(size=(300, 300))
    product(a, a)
    if not blas_threads.setting.get:
        pytest.skip("this BLAS has no setting for its threads")
    get = ctypes.CFUNCTYPE(ctypes.c_int)(blas_threads.setting.get)
    set = ctypes.CFUNCTYPE(None, ctypes.c_int)(blas_threads.setting.set)
    former, a = get(), a @ a.T + np.eye(300)
    set(1)
    expected = scipy.linalg.cho_factor(a, lower=True)[0]
    set(3)
    try:
        factor, _ = on_threads(2, tanoak.jit(lambda a: np.linalg.cholesky(a @ np.eye(300))), a)
        assert (get(), blas_threads.setting.former, blas_threads.setting.callers) == (3, 3, 0)
    finally:
        set(former)
    np.testing.assert_allclose(factor, np.tril(expected), atol=1e-10)


LIFE = """
import os, threading, time
import numpy as np, tanoak

@tanoak.jit
def energy(x):
    return np.sum(np.sin(x) ** 2)

def keep_busy():
    while busy:
        energy(x)

x, busy = np.arange(200_000.0), True
expected = energy(x)
thread = threading.Thread(target=keep_busy)
thread.start()
for _ in range(10):
    if (child := os.fork()) == 0:
        is_right = energy(x) == expected
        os._exit(not (is_right and len(os.listdir("/proc/self/task")) == 3))
    assert os.waitpid(child, 0)[1] == 0
busy = False
thread.join()

def running():
    states = (open(f"/proc/self/task/{each}/stat").read() for each in os.listdir("/proc/self/task"))
    return sum(each.rpartition(")")[2].split()[0] == "R" for each in states)

while running() > 1:
    time.sleep(0.01)
energy(x)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it counts threads in /proc")
def test_workers_start_again_after_a_fork_sleep_when_idle_and_let_the_process_end(tmp_path):
    (tmp_path / "life.py").write_text(LIFE)
    command = [sys.executable, "-Wignore", tmp_path / "life.py"]
    subprocess.run(command, check=True, timeout=120, env=os.environ | {"TANOAK_THREADS": "3"})
