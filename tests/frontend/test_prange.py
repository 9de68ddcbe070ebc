"""`prange` uses threads if its iterations are independent, and otherwise keeps their order."""

import contextlib
import copy
import math
import random
from dataclasses import dataclass

import numpy as np
import pytest
import tanoak
from both_ways import assert_same
from tanoak import prange
from tanoak.api import dispatch, translating
from tanoak.backend import state
from tanoak.passes.optimize import parallelize
from tanoak.passes.support.emitter import Emitter
from tanoak.passes.support.structure import Loop

N = 200


@pytest.fixture
def uses_threads(monkeypatch):
    """Runs a call, and tells whether it started threads. A loop's first run does so if it may."""
    monkeypatch.setenv("TANOAK_THREADS", "3")

    def run(function, *arguments):
        monkeypatch.setattr(state, "_pool", [])
        result = function(*arguments)
        return result, any(each.helper for each in state._pool)

    return run


def compiled_afresh(function):
    """Code that has run remembers that its loops were too brief for threads."""
    dispatch._table_of.cache_clear()
    translating._compilations.clear()
    return tanoak.jit(function)


@pytest.fixture
def check(uses_threads):
    """Compares with CPython, on arguments that `make` builds, and tells whether threads ran."""

    def run(function, make):
        ours, theirs = make(), make()
        result, threaded = uses_threads(compiled_afresh(function), *ours)
        assert_same(result, function(*theirs))
        assert_same(ours, theirs, "arguments")
        return threaded

    return run


def vector(n=N):
    return np.linspace(1.0, 2.0, n)


def matrix(rows=12, columns=7):
    return vector(rows * columns).reshape(rows, columns)


def vectors():
    return vector(), vector()


def one_matrix():
    return (matrix(),)


@dataclass
class Grid:
    cells: np.ndarray
    scale: float


@dataclass
class Body:
    x: float


@dataclass(frozen=True)
class Tree:
    weights: np.ndarray
    children: list["Tree"]


def weight(tree: Tree) -> float:
    total = float(tree.weights[0])
    for child in tree.children:
        total += weight(child)
    return total


def forest(leaf):
    return [Tree(vector(2), [Tree(leaf, [])]) for _ in range(8)]


@tanoak.checkpoint
def normalize(row):
    """Its checkpoint keeps it from being inlined."""
    norm = np.sqrt(np.sum(row * row))
    for j in range(len(row)):
        row[j] /= norm


def mapped(out, x):
    for i in prange(len(x)):
        out[i] = math.sin(x[i])


def stencil(out, x):
    for i in prange(len(x) - 1):
        out[i] += x[i - 1] + x[i + 1]


def backward(out, x):
    for i in prange(len(x)):
        out[-1 - i] = x[i]


def pairs(out, x):
    for i in prange(len(x) // 2):
        out[2 * i], out[2 * i + 1] = out[2 * i + 1], out[2 * i]


def blocks(out, x):
    for i in prange((len(x) + 15) // 16):
        for j in range(16 * i, min(16 * i + 16, len(x))):
            out[j] += x[j]


def slices(out, x):
    for i in prange((len(x) + 15) // 16):
        out[16 * i : 16 * i + 16] *= 2.0


def temporaries(out, x):
    for i in prange(len(x)):
        powers, scratch = [], np.zeros(3)
        for j in range(3):
            powers.append([x[i] ** j])
            scratch[j] = powers[j][0]
        normalize(scratch)
        out[i] = scratch.sum()


def slopes(out, x):
    for i in prange(len(x)):
        out[i] = tanoak.grad(lambda v: np.sum(np.cumprod(v)))(np.full(3, x[i]))[0]


def counted(out, x):
    count, total, found = 0, 0.0, False
    for i in prange(len(x)):
        if x[i] > 1.5:
            count += 1
            total -= float(x[i])
        if i == 77:
            found = True
    return count, total, found


def spiral(out, x):
    total = 0j
    for i in prange(len(x)):
        total += x[i] * 1j
    return total


def labelled(out, x):
    for i in prange(len(x)):
        text = "a" if i % 2 else "bb"
        for _ in range(i):
            text += "c"
        out[i] = len(text)


def marked(out, x):
    low, high = 3.0, 4
    for i in prange(len(x)):
        if x[i] > 1.9:
            low = 0.5
        if x[i] > 9:
            high = len(x)
    return low, high


@pytest.mark.parametrize(
    "function",
    [
        *(mapped, stencil, backward, pairs, blocks, slices),
        *(temporaries, labelled, slopes, counted, spiral, marked),
    ],
)
def test_independent_elements_use_threads(check, function):
    assert check(function, vectors)


def rows(m):
    for i in prange(m.shape[0]):
        m[i, :] = m[i, ::-1] * 2.0


def row_scans(m):
    for i in prange(m.shape[0]):
        for j in range(m.shape[1]):
            m[i, j] += m[i, j - 1]


def triangle(m):
    for i in prange(m.shape[1]):
        for j in range(i):
            m[i, j] = m[i, (3 * j) % m.shape[1]]


def column_scans(m):
    for j in prange(m.shape[1]):
        m[0, j] = 1.0
        for i in range(1, m.shape[0]):
            m[i, j] += m[i - 1, j]


def row_helper(m):
    for i in prange(m.shape[0]):
        normalize(m[i])


def column_helper(m):
    for j in prange(m.shape[1]):
        normalize(m[:, j])


def diagonal(m):
    for i in prange(m.shape[1]):
        m[i, :] = 2.0
        m[i, i] = 1.0


def nested(m):
    for i in prange(m.shape[0]):
        for j in prange(m.shape[1]):
            m[i, j] *= i + j


def row_products(m):
    turn = np.eye(m.shape[1])[::-1]
    for i in prange(m.shape[0]):
        m[i] = turn @ m[i]


@pytest.mark.parametrize(
    "function",
    [
        *(rows, row_scans, triangle, diagonal, row_helper, row_products),
        *(column_scans, column_helper, nested),
    ],
)
def test_independent_rows_and_columns_use_threads(check, function):
    assert check(function, one_matrix)


def recurrence(out, x):
    for i in prange(len(x) - 1):
        out[i + 1] = out[i] + 1.0


def through_views(out, x):
    before, after = out[:-1], out[1:]
    for i in prange(len(before)):
        after[i] = before[i] + 1.0


def halves(out, x):
    for i in prange(len(x)):
        out[i // 2] = x[i]


def scattered(out, x):
    places = (x * 3).astype(np.int64)
    for i in prange(len(x)):
        out[places[i]] += x[i]


def wrapping(out, x):
    for i in prange(-len(x), len(x)):
        out[i] = 2 * out[i] + i


def mirrored(out, x):
    for i in prange(len(x)):
        out[i] += out[-1 - i]


def windows(out, x):
    for i in prange(len(x) // 4):
        normalize(out[4 * i : 4 * i + 5])


def through_a_closure(out, x):
    def add(value):
        out[0] = out[0] / 2 + value

    for i in prange(len(x)):
        add(x[i])


def through_a_private_list(out, x):
    for i in prange(len(x)):
        arrays = [np.zeros(2)]
        arrays.append(out)
        arrays[i % 2][0] += x[i]


def running_total(out, x):
    total = 0.0
    for i in prange(len(x)):
        total += x[i]
        out[i] = total


def last_seen(out, x):
    last, kind = -1, 0
    for i in prange(len(x)):
        if x[i] < 1.7:
            last = i
        if i == 5:
            kind = 1
        elif i == 150:
            kind = 0
    return last, kind


def appended(out, x):
    seen = [0]
    for i in prange(len(x)):
        seen.append(i)
    return seen


@pytest.mark.parametrize(
    "function",
    [
        *(recurrence, through_views, halves, scattered, wrapping, mirrored, windows),
        *(through_a_closure, through_a_private_list, running_total, last_seen, appended),
    ],
)
def test_dependent_iterations_keep_their_order(check, function):
    assert not check(function, vectors)


def from_the_row_above(m):
    for i in prange(1, m.shape[0]):
        m[i] += m[i - 1]


def from_the_transpose(m):
    for i in prange(m.shape[1]):
        for j in range(m.shape[1]):
            m[i, j] += m[j, i]


def from_the_column_before(m):
    for j in prange(1, m.shape[1]):
        m[:, j] += m[:, j - 1]


@pytest.mark.parametrize(
    "function", [from_the_row_above, from_the_transpose, from_the_column_before]
)
def test_dependent_rows_and_columns_keep_their_order(check, function):
    assert not check(function, one_matrix)


@pytest.mark.parametrize(
    ("views", "are_independent"),
    [
        (lambda a: (a, a), True),
        (lambda a: (a[:100], a[100:]), True),
        (lambda a: (a[::2], a[1::2]), True),
        (lambda a: (a[1:], a[:-1]), False),
        (lambda a: (a[:100], a[99:199]), False),
        (lambda a: (a[::-1], a), False),
        (lambda a: (np.lib.stride_tricks.as_strided(a, [N], [0]), vector()), False),
    ],
)
def test_overlapping_arguments_are_tested_at_run_time(check, views, are_independent):
    assert check(mapped, lambda: views(vector())) == are_independent


def strided(m, n, k, a, b, c, d, e, f):
    flat = m.reshape(-1)
    for i in prange(n):
        for j in range(k):
            flat[a * i + b * j + c] = flat[d * i + e * j + f] / 2 + i


def planar(m, n, k, a, b, c, d, e, f):
    for i in prange(n):
        for j in range(k):
            m[a * i + c, b * j + e * i] += m[d * i + j, f * i] / 2


def sliced(m, n, k, a, b, c, d, e, f):
    flat = m.reshape(-1)
    for i in prange(n):
        flat[a * i + c : d * i + f + k] += flat[e * i + b] / 2


def clamped(m, n, k, a, b, c, d, e, f):
    flat = m.reshape(-1)
    for i in prange(n):
        for j in range(max(a * i + c, b), min(d * i + k, 9 * e + f)):
            flat[j] = flat[j] / 2 + i


@pytest.mark.parametrize("function", [strided, planar, sliced, clamped])
def test_loops_that_pass_the_test_can_run_backward(monkeypatch, function):
    """A loop that is wrongly found independent then differs every time, unlike one that races."""

    def reverse(op):
        loop, emit = Loop(op), Emitter.before(Loop(op).body.first_op)
        uses = list(loop.counter.uses)
        mirrored = emit.sub(emit.sub(loop.count, emit.index(1)), loop.counter)
        for use in uses:
            use.operation.operands[use.index] = mirrored
        reversed_loops.append(op)
        return op

    monkeypatch.setenv("TANOAK_CACHE_DIR", "")
    monkeypatch.setattr(parallelize, "_mark_parallel", reverse)
    reversed_loops, compiled, choose = [], compiled_afresh(function), random.Random(0).choice
    for _ in range(5000):
        a, b, c, d, e, f = (choose([-7, -3, -2, -1, 0, 0, 1, 1, 2, 3, 7]) for _ in range(6))
        numbers = choose([2, 3, 4]), choose([1, 2, 3]), a, b, c, choose([a, a, d]), e, f
        ours, theirs = matrix(), matrix()
        with contextlib.suppress(IndexError):
            function(theirs, *numbers)
            compiled(ours, *numbers)
            assert np.array_equal(ours, theirs), numbers
    assert reversed_loops


def test_fields_and_lists_that_are_read_under_a_condition(check):
    def update(grid: Grid, other: Grid | None, items: list[float]):
        for i in prange(len(items)):
            if i % 2:
                grid.cells[i] *= grid.scale
                items[i] += 1.0
            elif other is not None:
                grid.cells[i] = other.cells[i + 1]

    def aliased():
        grid = Grid(vector(), 2.0)
        return grid, copy.copy(grid), [1.0] * 20

    assert check(update, lambda: (Grid(vector(), 2.0), None, [1.0] * 20))
    assert check(update, lambda: (Grid(vector(), 2.0), Grid(vector(), 1.0), [1.0] * 20))
    assert not check(update, aliased)


def test_a_list_that_holds_one_object_twice(check):
    def push(bodies: list[Body]):
        for i in prange(len(bodies)):
            bodies[i].x = 2 * bodies[i].x + i

    assert not check(push, lambda: ([Body(1.0), Body(2.0)] * 10,))


def test_trees_may_hold_the_array_that_is_written(check):
    def weigh(out: np.ndarray, trees: list[Tree]):
        for i in prange(len(trees)):
            out[i] = weight(trees[i])

    assert check(weigh, lambda: (vector(8), forest(vector(8))))
    assert not check(weigh, lambda: ((out := vector(8)), forest(out)))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("least", [-1, 99])
def test_a_sum_that_starts_as_a_python_number_uses_threads(check, dtype, least):
    def total(x, least):
        result = 0.1 if least > 0 else 0.0
        for i in prange(len(x)):
            if i > least:
                result += x[i]
        return result

    assert check(total, lambda: (np.arange(80, dtype=dtype), least))


def test_a_helper_may_grow_lists_of_its_own(check):
    def count_down(items: list[float], n: int):
        if n > 0:
            items.append(n / 2)
            count_down(items, n - 1)

    def sums(out):
        for i in prange(len(out)):
            items = [0.0]
            count_down(items, i)
            out[i] = sum(items)

    assert check(sums, lambda: (vector(20),))


def test_a_sum_of_integers_still_overflows():
    def total(x):
        result = 0
        for i in prange(len(x)):
            result += int(x[i])
        return result

    with pytest.raises(OverflowError):
        tanoak.jit(total)(np.full(8, 2**61))


def test_the_gradient_of_a_sum_over_trees_uses_threads(uses_threads):
    def loss(scale: float, trees: list[Tree]):
        total = 0.0
        for i in prange(len(trees)):
            total += (scale * weight(trees[i])) ** 2
        return total

    assert uses_threads(tanoak.jit(loss), 3.0, forest(vector(2))) == (288.0, True)
    assert uses_threads(tanoak.grad(loss), 3.0, forest(vector(2))) == (192.0, True)


def squares(x, each):
    out = np.zeros(len(x))
    for i in each(len(x)):
        out[i] = x[i] ** 2
    return np.sum(out * out)


def chain(x, each):
    out = x.copy()
    before, after = out[:-1], out[1:]
    for i in each(len(before)):
        after[i] += np.sin(before[i])
    return out[-1]


def discounted(x, each):
    total, factor = 0.0, 1.0
    for i in each(len(x)):
        total += factor * x[i] ** 3
        factor = factor / 2 + 0.25
    return total


def neighbours(x, each):
    total = 0.0
    for i in each(len(x)):
        total += x[i] ** 2 * x[i // 2]
    return total


@pytest.mark.parametrize("function", [squares, chain, discounted, neighbours])
def test_derivatives_are_those_of_the_loop_in_order(uses_threads, function):
    def f(x):
        return function(x, prange)

    def differences(g, x):
        return np.array([(g(x + h) - g(x - h)) / 2e-6 for h in 1e-6 * np.eye(len(x))])

    x, gradient = vector(9), tanoak.grad(f)
    expected = differences(f, x)
    assert uses_threads(gradient, x)[0] == pytest.approx(expected, rel=1e-5, abs=1e-7)
    (_, slope), threaded = uses_threads(lambda: tanoak.jvp(f, (x,), (x,)))
    assert slope == pytest.approx(expected @ x, rel=1e-5)
    assert threaded == (function in (squares, neighbours))
    curvature = uses_threads(tanoak.hessian(f), x)[0]
    assert curvature == pytest.approx(differences(gradient, x), rel=1e-5, abs=1e-6)
