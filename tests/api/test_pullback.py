"""`pullback` keeps the tape between its two calls."""

import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tanoak
from numpy.testing import assert_allclose
from tanoak.backend import state

WEIGHTS = np.ones(2)


def noisy(x, calls, rng):
    calls[0] += 1
    print("forward")
    return {"y": WEIGHTS * rng.normal(size=2) * x**3, "first": x[0]}


def test_each_seed_sees_the_one_forward_pass_whatever_changes_later(capsys, monkeypatch):
    monkeypatch.setitem(globals(), "WEIGHTS", np.array([2.0, 3.0]))
    x, calls = np.array([1.0, 2.0]), [0]
    value, back = tanoak.pullback(noisy, x, calls, np.random.default_rng(0))
    factors = WEIGHTS * np.random.default_rng(0).normal(size=2)
    assert_allclose(value["y"], factors * x**3)
    slope = 3 * factors * x**2
    x[:] = WEIGHTS[:] = value["y"][:] = 0

    with pytest.raises(ValueError, match="differ in shape"):
        back({"y": 1.0, "first": 1.0})
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(back, {"y": np.ones(2), "first": 1}).result()
    assert_allclose(first[0], slope + np.array([1, 0]))
    assert first[1:] == (None, None)
    assert_allclose(back({"y": [0, 2], "first": None})[0], slope * [0, 2])
    assert calls == [1] and capsys.readouterr().out == "forward\n"


def orbit(x, steps):
    for _ in range(steps):
        x = math.sin(x) * x + 0.5
    return x


def test_the_tape_is_kept_until_the_seed_comes_or_the_function_is_dropped():
    def held(back):
        return back._waiting[0].state

    _, back = tanoak.pullback(orbit, 0.5, 1_000_000)
    own = held(back)
    assert own.busy_bytes > 8_000_000 and not any(each is own for each in state._pool)
    del back
    assert any(each is own for each in state._pool)

    many = [tanoak.pullback(orbit, x, 1)[1] for x in range_of_floats(300)]
    slopes = [back(1.0)[0] for back in reversed(many)][::-1]
    assert_allclose(slopes, [math.sin(x) + x * math.cos(x) for x in range_of_floats(300)])
    assert len(state._pool) <= 256


def range_of_floats(count):
    return map(float, range(count))


def test_a_zero_seed_at_an_infinite_slope_gives_zero_after_the_pause():
    _, back = tanoak.pullback(lambda x, y: (math.sqrt(x), y * y), 0.0, 3.0)
    assert back((0.0, 1.0)) == (0.0, 6.0)


def test_in_compiled_code_it_replays_call_backs_and_has_a_derivative(capsys):
    def cubes(y):
        print("forward")
        return y[0] ** 3

    def f(x):
        y = np.full(1, x)
        value, back = tanoak.pullback(cubes, y)
        y[0] = 0.0
        return value + back(x)[0][0] + back(1.0)[0][0]

    assert tanoak.value_and_grad(f)(2.0) == (8 + 24 + 12, 12 + 36 + 12)
    assert capsys.readouterr().out == "forward\n"


def test_a_loaded_function_prints_once(capfd):
    scaled = tanoak.load(Path(__file__).parent / "programs" / "pullback.mlir").scaled
    x = np.array([1.0, 2.0])
    value, back = tanoak.pullback(scaled, x, 7, 3.0)
    x[:] = 0
    assert value.tolist() == [3, 12]
    for scale in (1, 2):
        by_x, by_n, by_k = back([scale, scale])
        assert (by_x.tolist(), by_n, by_k) == ([6 * scale, 12 * scale], None, 5 * scale)
    assert capfd.readouterr().out == "7\n"


def test_no_framework_is_imported_for_its_layer_to_be_named():
    program = "import sys, tanoak as t; t.to_jax, t.to_torch, t.zero([1.0]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "tanoak.frontend.foreign_arrays" in modules and {"jax", "torch"}.isdisjoint(modules)
