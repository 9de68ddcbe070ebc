"""Memory grows in line with the work, leaks are noticed, and Valgrind finds nothing."""

import ctypes
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import tanoak
from machine_code import call
from outside_tools import VALGRIND, attempt, needs, output_of
from running import module_of
from tanoak.backend import state
from tanoak.backend.native import compile_module, standalone_object
from tanoak.backend.target import Target, host_target


@dataclass(frozen=True)
class Fork:
    value: float
    left: "Fork | None"
    right: "Fork | None"


def leftward(tree: Fork | None) -> float:
    return 0.0 if tree is None else math.sin(tree.value + leftward(tree.left))


def indexing(x: float, n: int) -> float:
    items = np.full(n, x)
    for i in range(n):
        x = math.sin(x + items[i * 7 % n])
    return x


def inserting(x: float, n: int) -> float:
    items = np.full(n, x)
    for i in range(1, n):
        items[i] = math.sin(items[i - 1]) * x
    return items[-1]


def appending(x: float, n: int) -> float:
    items = [x]
    for _ in range(n):
        items.append(math.sin(items[-1]) * x)
    return items[-1]


def sharing(x: float, n: int) -> float:
    tree = None
    for _ in range(n):
        tree = Fork(x, tree, tree)
    return leftward(tree)


def churning(x: float, n: int) -> float:
    for _ in range(n):
        x = sharing(x, 2)
    return x


def bytes_held(monkeypatch, function, n):
    """What one call takes from the system."""
    fresh = state.State()
    monkeypatch.setattr(state, "_pool", [fresh])
    function(0.5, n)
    held = fresh.held_bytes
    fresh.return_memory()
    return held


@pytest.mark.parametrize("function", [indexing, inserting, appending, sharing])
def test_a_gradient_takes_linear_memory(monkeypatch, function):
    small, large = (bytes_held(monkeypatch, tanoak.grad(function), n) for n in (20_000, 200_000))
    assert 0 < large < 14 * small and large < 200 * 200_000


def test_a_loop_that_allocates_takes_constant_memory(monkeypatch):
    small, large = (bytes_held(monkeypatch, tanoak.jit(churning), n) for n in (10, 10**6))
    assert 0 < small == large


def test_a_leak_is_noticed():
    """Without `place-refcounts`, nothing is ever released."""
    source = (Path(__file__).parent.parent / "native/programs/faults.mlir").read_text()
    with pytest.raises(AssertionError, match="leaked 1 objects"):
        call(compile_module(module_of(source)), "checked", 2, 0.0)


DRIVER = """
#include <stdio.h>
long long state[{words}];
int entry(void *, void *) __asm__("tanoak.entry.0");
int main(void) {{
  struct {{ double x; long long n; double result; }} frame = {{0.5, 300, 0}};
  for (long long limit = 1 << 10; limit < 1 << 24; limit *= 4) {{
    state[{limit}] = limit;
    int status = entry(state, &frame);
    printf("%d %.17g\\n", status, frame.result);
    ((void (*)(void *))state[{trim}])(state);
  }}
}}
"""


def under_valgrind(folder, module):
    """Call a function of a float and an integer with ever more memory, at first too little."""
    target = Target(host_target().triple, pools_memory=False)
    (folder / "code.o").write_bytes(standalone_object(module, target=target))
    words = {"limit": state.State.memory_limit.offset, "trim": state.State.trim.offset}
    words["words"] = ctypes.sizeof(state.State)
    (folder / "main.c").write_text(DRIVER.format(**{k: v // 8 for k, v in words.items()}))
    output_of("cc", folder / "main.c", folder / "code.o", "-lm", "-o", folder / "main")
    return attempt(*VALGRIND, folder / "main")


def everything(x: float, n: int) -> float:
    return indexing(x, n) + inserting(x, n) + appending(x, n) + sharing(x, n)


def slope_of_everything(x: float, n: int) -> float:
    return tanoak.grad(everything)(x, n)


@needs("cc", "valgrind")
def test_valgrind_finds_nothing_in_a_gradient(tmp_path):
    module = module_of(str(tanoak.jit(slope_of_everything).ir(0.5, 3)), ["lower-to-native"])
    done = under_valgrind(tmp_path, module)
    assert done.returncode == 0, done.stderr
    first, *_, last = (line.split() for line in done.stdout.splitlines())
    slope = (everything(0.5 + 1e-6, 300) - everything(0.5 - 1e-6, 300)) / 2e-6
    assert int(first[0]) == state.Status.OUT_OF_MEMORY
    assert (int(last[0]), float(last[1])) == (0, pytest.approx(slope))


READS_PAST_THE_END = """
func.func @f(%x: f64, %n: index) -> f64 {
  %a = core.alloc %n of <f64>
  %y = core.load %a[%n] slot 0 of <f64> : f64
  func.return %y : f64
}
"""


@needs("cc", "valgrind")
def test_valgrind_sees_single_objects(tmp_path):
    done = under_valgrind(tmp_path, module_of(READS_PAST_THE_END, ["place-refcounts"]))
    assert "Invalid read of size 8" in done.stderr
