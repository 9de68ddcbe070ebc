"""The memory of a large call goes back to the system, unless later calls need it."""

import math
import resource
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import tanoak
from tanoak.backend import state
from tanoak.backend.retention import Retention

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

MEGABYTE = 1 << 20


@dataclass(frozen=True)
class Link:
    rest: "Link | None"


@tanoak.jit
def array(n):
    a = np.ones(n)
    a[n // 2] = 2.0
    return a[n // 3]


@tanoak.jit
def objects(n):
    chain = None
    for _ in range(n // 4):
        chain = Link(chain)
    return chain is None or chain.rest is None


@tanoak.jit
def tape(n):
    def iterate(x):
        for _ in range(n):
            x = 1.0 - x * x
        return x

    return tanoak.grad(iterate)(1.0)


def descend(n):
    return 1.0 if n == 0 else math.sqrt(descend(n - 1) + n)


@tanoak.jit
def stack(n):
    return descend(n // 2)


@tanoak.jit
def threads(n):
    total = 0.0
    for i in tanoak.prange(2):
        total += array(n + i)
    return total


each_kind = pytest.mark.parametrize("function", [array, objects, tape, stack, threads])


@pytest.fixture(autouse=True)
def own_state(monkeypatch):
    fresh = state.State()
    monkeypatch.setattr(state, "_pool", [fresh])
    yield fresh
    while state._pool:
        state._pool.pop().return_memory()


@pytest.fixture
def never_idle(monkeypatch):
    monkeypatch.setattr(Retention, "has_expired", lambda self, now: False)


def resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def test_one_very_large_call_leaves_nothing():
    array(1)
    before = resident()
    array(25_000_000)
    assert resident() - before < 10 * MEGABYTE


@each_kind
def test_large_calls_share_memory_until_small_ones_follow(function, never_idle):
    function(1)
    before = resident()
    for _ in range(2):
        function(5_000_000)
    peak = resident()
    assert peak - before > 25 * MEGABYTE
    for _ in range(20):
        function(5_000_000), function(1)
        assert resident() > peak - 10 * MEGABYTE
    for _ in range(100):
        function(1)
    assert resident() - before < 10 * MEGABYTE


def test_an_idle_process_returns_memory(own_state):
    array(5_000_000)
    for _ in range(600):
        if not own_state.held_bytes:
            break
        time.sleep(0.1)
    assert own_state.held_bytes == 0


def test_a_loop_with_many_small_calls_between_large_ones_soon_keeps_its_memory():
    retention, size = Retention(), 1 << 30

    def keeps_for_a_round(now):
        return all(retention.keeps(size, needed, now) for needed in [size, *1000 * [0]])

    assert [keeps_for_a_round(now) for now in range(6)] == 4 * [False] + 2 * [True]
