"""The compiler's work, counted in calls of functions, grows in line with a Python program."""

import cProfile
import runpy
from pathlib import Path

import pytest
import tanoak
from tanoak.diagnostics import with_deep_stack

GENERATED = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "costs" / "generated.py")


@with_deep_stack
def calls_to_compile(path, text):
    """The compiler stays on this thread, which has its deep stack already."""
    path.write_text(GENERATED["HEADER"] + text)
    f, profile = runpy.run_path(path)["f"], cProfile.Profile(subcalls=False)
    value, slope = profile.runcall(tanoak.value_and_grad(f), 1.25)
    assert value == pytest.approx(f(1.25))
    assert slope == pytest.approx((f(1.25 + 1e-6) - f(1.25 - 1e-6)) / 2e-6)
    return sum(entry.callcount for entry in profile.getstats())


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("variables", 30),
        ("fields", 20),
        ("array_items", 100),
        ("elif_arms", 20),
        ("elif_stores", 20),
        ("enum_members", 20),
        ("classes", 12),
        ("match_arms", 20),
    ],
)
def test_each_further_part_costs_no_more(tmp_path, monkeypatch, name, step):
    monkeypatch.setenv("TANOAK_CACHE_DIR", "")
    # The first pays for loading the compiler.
    _, small, medium, large = (
        calls_to_compile(tmp_path / f"{name}{size}.py", GENERATED[name](size))
        for size in (3, step, 2 * step, 3 * step)
    )
    assert large - medium < 1.2 * (medium - small)
