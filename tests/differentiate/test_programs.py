"""Whole programs, against finite differences."""

import copy
import math
from pathlib import Path

import numpy as np
import pytest
import tanoak
from running import assert_close, compiled, on_both_backends
from tanoak.testing import check_derivatives

PROGRAMS = Path(__file__).parent / "programs"
TREE = (PROGRAMS / "tree.mlir").read_text()
STORAGE = (PROGRAMS / "storage.mlir").read_text()
REDUCTIONS = (PROGRAMS / "reductions.mlir").read_text()


def encode(tree):
    """`@encode` in NumPy."""
    if "Leaf" in tree:
        return np.array(tree["Leaf"][0])
    gain, left, right = tree["Node"]
    return np.tanh(gain * encode(left) * encode(right))


def root_slope(tree):
    """By hand: the score is t0 * t1, where t = tanh(gain * p)."""
    gain, left, right = tree["Node"]
    p = encode(left) * encode(right)
    t = np.tanh(gain * p)
    return float((p * (1 - t * t)) @ t[::-1])


def numeric_gradient(function, tree):
    """Central differences at each float of a tree, in the tree's own shape."""
    gradient = copy.deepcopy(tree)
    pending = [(tree, gradient)]
    while pending:
        node, slopes = pending.pop()
        for key in node if isinstance(node, dict) else range(len(node)):
            if not isinstance(value := node[key], float):
                pending.append((value, slopes[key]))
                continue
            node[key] = value + 1e-6
            above = function(tree)
            node[key] = value - 1e-6
            slopes[key], node[key] = (above - function(tree)) / 2e-6, value
    return gradient


@on_both_backends
def test_reverse_over_reverse_through_a_tree_of_tensors(backend):
    inner = {"Node": [1.5, {"Leaf": [[0.5, -1.0]]}, {"Leaf": [[2.0, 0.25]]}]}
    tree = {"Node": [0.75, inner, {"Leaf": [[1.25, -2.0]]}]}
    found = compiled(TREE, "root_slope", backend, gradient="tree")(tree)
    assert_close(found, numeric_gradient(root_slope, tree), rel=1e-7, abs=1e-9)


STORAGE_ARGUMENTS = {
    "inserts": [0.5, 1.5, -0.75, 2.0],
    "aliased": [0.5, 1.5, -0.75],
    "squarings": [[0.5, 0.25], [-0.75, 1.0]],
    "relinked": [0.5, 1.5, -0.75],
    "relayed": [0.5, 1.5, -0.75],
    "relayed_input": [0.5, 1.5, -0.75],
    "sum_then_clear": [0.5, 1.5, -0.75],
    "checkpointed_memory": [0.5, 1.5],
    "checkpointed_tensor": [0.5, 1.5],
}


@pytest.mark.parametrize("entry", STORAGE_ARGUMENTS)
@pytest.mark.parametrize(("backend", "order"), [("interpreter", 2), ("native", 1)])
def test_storage_that_changes(entry, backend, order):
    arguments = [STORAGE_ARGUMENTS[entry], 0.3]
    assert check_derivatives(STORAGE, entry, arguments, backend=backend, order=order).comparisons


@on_both_backends
def test_a_loop_that_never_runs_passes_its_shadow_through(backend):
    slopes = compiled(STORAGE, "relayed", backend, gradient="start,x")([0.5], 0.3)
    assert_close(slopes, [[-math.sin(0.5)], 0])
    slopes = compiled(STORAGE, "relayed_input", backend, gradient="start,x")([0.5], 0.3)
    assert_close(slopes, [[1], 0])


@pytest.mark.parametrize("entry", ["parallel_sum", "parallel_squared", "parallel_nest", "least"])
@pytest.mark.parametrize(("backend", "order"), [("interpreter", 2), ("native", 1)])
def test_reductions(entry, backend, order):
    arguments = [[0.5, -3.5, 0.75, 2.0, 1.25], 0.3]
    assert check_derivatives(REDUCTIONS, entry, arguments, backend=backend, order=order).comparisons


def test_threads_do_not_race():
    v = np.random.default_rng(0).uniform(-1, 1, 1500)
    serial = compiled(REDUCTIONS, "parallel_sum", "native", differentiate="v[0]")(v, 0.3)
    gradient = compiled(REDUCTIONS, "parallel_sum", "native", gradient="v")
    first, *others = (gradient(v, 0.3) for _ in range(5))
    assert first[0] == pytest.approx(serial)
    assert all(np.array_equal(first, other) for other in others)


@on_both_backends
def test_equal_terms_share_the_slope(backend):
    slopes = compiled(REDUCTIONS, "greatest", backend, gradient="v,x")
    assert_close(slopes([1, 3, 3], 0), [[0, 0.5, 0.5], 0])
    assert_close(slopes([1, 3, 3], 3), [[0, 1 / 3, 1 / 3], 1 / 3])
    assert_close(slopes([], 3), [[], 1])
    assert_close(slopes([1, math.nan, 3], 0), [[0, 1, 0], 0])


def stepping(attributes):
    return f"""
    func.func @f(%x: f64, %n: index) -> f64 {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %one = arith.constant 1.0 : f64
      %y = scf.for %i = %c0 to %n step %c1 iter_args(%p = %one) -> (f64) {{
        %next = arith.mulf %p, %x : f64
        scf.yield %next : f64
      }} {attributes}
      func.return %y : f64
    }}"""


def test_a_checkpointed_loop_needs_little_memory(sixteen_megabytes):
    x, steps = 1 + 2**-30, 10**8
    slope = compiled(stepping("{ad.checkpoint}"), "f", "native", gradient="x")(x, steps)
    assert slope == pytest.approx(steps * math.exp((steps - 1) * math.log1p(2**-30)), rel=1e-7)
    with pytest.raises(MemoryError):
        compiled(stepping(""), "f", "native", gradient="x")(x, steps)


def test_a_sum_that_may_be_float32_needs_no_tape(sixteen_megabytes):
    def total(w, n):
        return sum(np.exp(w) if i % 2 else 0.5 for i in range(n))

    assert tanoak.grad(total)(np.float32(0), 10**7) == 5 * 10**6


def test_a_sum_that_its_loop_tests_needs_no_tape(sixteen_megabytes):
    def count(x, goal):
        total = 0.0
        while total < goal:
            total += math.exp(x if total > 3 else 2 * x)
        return total

    assert tanoak.grad(count)(0.0, 1e7) == 1e7 + 4


def test_a_sum_needs_no_tape(sixteen_megabytes):
    source = """
    func.func @f(%x: f64, %n: index) -> f64 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %y = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %x) -> (f64) {
        %k = arith.index_cast %i : index to i64
        %t = arith.sitofp %k : i64 to f64
        %a = arith.mulf %t, %x : f64
        %e = math.exp %a : f64
        %next = arith.addf %sum, %e : f64
        scf.yield %next : f64
      }
      func.return %y : f64
    }"""
    slope = compiled(source, "f", "native", gradient="x")(-1.0, 10**7)
    assert slope == pytest.approx(1 + math.exp(-1) / (1 - math.exp(-1)) ** 2)


def test_inserts_stay_in_place_in_the_gradient(sixteen_megabytes):
    # One copy kept per insert would take 20 GB.
    size = 50_000
    slopes = compiled(STORAGE, "inserts", "native", gradient="start")(np.ones(size), 1.0)
    fixed_point = 1.0
    for _ in range(100):
        fixed_point = math.sin(fixed_point + 1)
    assert slopes[-1] == pytest.approx(2 * fixed_point)
