"""A loop whose tape would pass the memory limit is checkpointed, with each side effect once."""

import json
import math

import numpy as np
import pytest
import tanoak
from tanoak.backend import state
from tanoak.tools import run

pytestmark = pytest.mark.filterwarnings("error")

STEPS = 400_000
RATE = 1 + 1e-6


@pytest.fixture(autouse=True)
def small_memory(monkeypatch):
    monkeypatch.setattr(state, "_memory_limit", 2 << 20)
    monkeypatch.setattr(state, "_pool", [])


def power(rate, steps, calls):
    x, done = 1.0, 0
    while done < steps:
        x, done = x * rate, done + 1
        calls[0] += 1
    return x


def power_in_stages(rate, stages, steps, calls):
    x = 1.0
    for _ in range(stages):
        x *= power(rate, steps, calls)
    return x


def test_a_long_loop_inside_a_short_one_counts_each_step_once():
    calls = np.zeros(1, int)
    slope = tanoak.grad(power_in_stages)(RATE, 2, STEPS, calls)
    assert slope == pytest.approx(2 * STEPS * RATE ** (2 * STEPS - 1))
    assert calls[0] == 2 * STEPS


def drift(start, steps):
    u, v, probe = start.copy(), start.copy(), np.zeros(steps)
    for t in range(steps):
        for i in range(1, len(u) - 1):
            v[i] = u[i] + 0.01 * math.sin(u[i - 1] - u[i + 1]) * u[i]
        u, v = v, u
        probe[t] = u[3]
    total = probe.mean()
    for i in range(len(u)):
        total += u[i] * u[i] * v[i]
    return total


def test_arrays_that_trade_places_and_a_recorded_probe():
    start, steps = np.linspace(0.1, 0.2, 500), 801
    function, direction = tanoak.jit(drift), 1e-7 * np.cos(np.arange(500))
    expected = (function(start + direction, steps) - function(start - direction, steps)) / 2
    assert tanoak.grad(drift)(start, steps) @ direction == pytest.approx(expected, 1e-5)


def train(rates, steps, calls, counts_first):
    if counts_first:
        calls[0] += 1
    rates[0] -= tanoak.grad(power)(rates[0], steps, np.zeros(1, int))


def test_a_call_is_repeated_only_until_it_has_written_an_argument():
    rates, calls = np.array([RATE]), np.zeros(1, int)
    with pytest.raises(MemoryError):
        tanoak.jit(train)(rates, STEPS, calls, True)
    assert (rates[0], calls[0]) == (RATE, 1)
    tanoak.jit(train)(rates, STEPS, calls, False)
    assert rates[0] == pytest.approx(RATE - STEPS * RATE ** (STEPS - 1))


PRINTING = """
func.func @power(%rate: f64, %steps: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %period = arith.constant 150000 : index
  %one = arith.constant 1.0 : f64
  vector.print %steps : index
  %y = scf.for %i = %c0 to %steps step %c1 iter_args(%x = %one) -> f64 {
    %phase = arith.remui %i, %period : index
    %is_due = arith.cmpi eq, %phase, %c0 : index
    scf.if %is_due {
      vector.print %i : index
    }
    %next = arith.mulf %x, %rate : f64
    scf.yield %next : f64
  }
  func.return %y : f64
}
"""


def test_a_file_prints_each_line_once(tmp_path, capfd):
    (path := tmp_path / "power.mlir").write_text(PRINTING)
    expected = pytest.approx(STEPS * RATE ** (STEPS - 1))
    lines = [str(STEPS), "0", "150000", "300000"]
    assert tanoak.grad(tanoak.load(path).power)(RATE, STEPS) == expected
    assert capfd.readouterr().out.split() == lines
    options = "--entry", "power", "--gradient", "rate", "--args", json.dumps([RATE, STEPS])
    assert run.main([str(path), *options]) == 0
    *printed, result = capfd.readouterr().out.split()
    assert (printed, float(result)) == (lines, expected)
