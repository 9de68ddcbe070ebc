"""Batched programs give CPython's values and errors, and the slopes of finite differences."""

from dataclasses import dataclass

import numpy as np
import pytest
import tanoak
from tanoak.passes.optimize import forests

WIDTH = 64
RANDOM = np.random.default_rng(0)


@pytest.fixture
def batched(monkeypatch):
    """The loops that have been batched during the test."""
    loops, run_in_groups = [], forests.run_in_groups
    monkeypatch.setattr(forests, "run_in_groups", lambda *a: loops.append(run_in_groups(*a)))
    return loops


def matrix(rows=WIDTH, columns=WIDTH):
    return RANDOM.normal(size=(rows, columns)) / np.sqrt(columns)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def check_slope(function, weights, *cases):
    """Compare with a central difference along one random direction."""
    compiled, (vector, unravel) = tanoak.value_and_grad(function), tanoak.ravel(weights)
    direction = RANDOM.normal(size=len(vector))
    for data in cases:
        value, slope = compiled(weights, data)
        ahead, behind = (function(unravel(vector + h * direction), data) for h in (1e-6, -1e-6))
        assert value == pytest.approx(function(weights, data), rel=1e-11)
        assert tanoak.ravel(slope)[0] @ direction == pytest.approx((ahead - behind) / 2e-6, 1e-5)


@dataclass
class Binary:
    word: int
    left: "Binary | None" = None
    right: "Binary | None" = None


def binary(leaves):
    if leaves == 1:
        return Binary(int(RANDOM.integers(20)))
    left = int(RANDOM.integers(1, leaves))
    return Binary(0, binary(left), binary(leaves - left))


def encode(weights, tree):
    if tree.left is None:
        return weights[2][tree.word]
    return np.tanh(
        weights[0] @ encode(weights, tree.left) + weights[1] @ encode(weights, tree.right)
    )


FOREST = [binary(int(size)) for size in RANDOM.integers(1, 12, 12)]
SEQUENCES = [RANDOM.normal(size=(size, WIDTH)) for size in (3, 0, 7, 1, 8, 2, 5, 0, 4, 6, 1)]


def test_one_tree_of_any_shape(batched):
    comb = Binary(1)
    for _ in range(1100):
        comb = Binary(0, Binary(2), comb)
    weights = matrix(), matrix(), matrix(20)
    with_room = tanoak.diagnostics.with_deep_stack(check_slope)
    with_room(lambda w, tree: encode(w, tree).sum(), weights, binary(1), binary(1500), comb)
    assert batched


def test_trees_that_tie_for_a_maximum_share_its_slope(batched):
    def best(weights, trees):
        return max(encode(weights, tree)[0] for tree in trees)

    twins = [Binary(0, Binary(word), Binary(word)) for word in range(12)]
    weights = matrix(), matrix(), np.zeros((20, WIDTH))
    row = weights[0][0] + weights[1][0]
    np.testing.assert_allclose(
        tanoak.grad(best)(weights, twins)[2][:12], np.tile(row / 12, (12, 1))
    )
    assert batched


class Node:
    def __init__(self, depth):
        self.word = int(RANDOM.integers(20))
        self.children = [Node(depth - 1) for _ in range(RANDOM.integers(4) if depth else 0)]


def test_child_sum_trees(batched):
    def state(w, node):
        below, total = [state(w, child) for child in node.children], np.zeros(WIDTH)
        for h in below:
            total += sigmoid(w["forget"] @ h) * h
        return np.tanh(w["words"][node.word] + w["up"] @ total)

    def loss(w, trees):
        return sum(np.sum(state(w, tree) ** 2) for tree in trees) / len(trees)

    weights = {"words": matrix(20), "up": matrix(), "forget": matrix()}
    check_slope(loss, weights, [Node(3) for _ in range(12)])
    assert batched


def test_ragged_sequences_add_to_one_total_in_bounded_memory(batched, sixteen_megabytes):
    def loss(weights, sequences):
        total, count = 0, 0
        for sequence in sequences:
            if len(sequence) == 1:
                continue
            h = np.zeros(WIDTH)
            for x in sequence:
                h = np.tanh(h @ weights[0] + weights[1] @ x)
                total, count = total + h[0] ** 2, count + 1
        return total - count

    # One tape for all of the last would take over 50 MiB.
    check_slope(loss, (matrix(), matrix()), SEQUENCES, SEQUENCES[:1], SEQUENCES * 1000)
    assert batched


def test_a_pruning_likelihood(batched):
    def partials(model, tree):
        if tree.left is None:
            return 1.0 * (np.arange(len(model[2])) == tree.word)
        found = np.ones(len(model[2]))
        for child in tree.left, tree.right:
            found = found * (model[0] @ (np.exp(model[2]) * (model[1] @ partials(model, child))))
        return found

    def likelihood(model, trees):
        return sum(np.log(partials(model, tree).sum()) for tree in trees)

    check_slope(likelihood, (abs(matrix()), abs(matrix()), matrix(1)[0]), FOREST)
    assert batched


def test_states_that_go_down_a_tree(batched):
    def decode(weights, tree, h):
        if tree.left is None or tree.right is None:
            return h[tree.word]
        left = decode(weights, tree.left, np.tanh(weights[0] @ h))
        return left + decode(weights, tree.right, np.tanh(left * (weights[1] @ h)))

    def loss(weights, trees):
        return sum(decode(weights, tree, weights[2]) for tree in trees)

    check_slope(loss, (matrix(), matrix(), matrix(1)[0]), FOREST)
    assert batched


def test_loops_that_stop_when_they_converge_and_results_stored_in_order(batched):
    def settle(weights, rows):
        ends = np.zeros(rows.shape)
        for i in range(len(rows)):
            h = rows[i]
            while np.sum(h * h) > 1:
                h = np.tanh(weights @ h) / 2
            ends[i] = ends[i - 1] / 2 + h
        return np.sum(np.sin(ends))

    check_slope(settle, matrix(), matrix(9) * RANDOM.uniform(0, 20, (9, 1)))
    assert batched


def test_columns_of_any_number_through_a_list_of_layers(batched):
    def cost(layers, examples):
        total = 0.0
        for a in examples:
            for weights in layers:
                a = sigmoid(np.dot(weights, a))
            total += np.sum(a * a)
        return total

    examples = [matrix(WIDTH, columns) for columns in (1, 40, 1, 3, 1, 1, 17, 16, 1)]
    check_slope(cost, [matrix(70), matrix(WIDTH, 70), matrix(3)], examples)
    assert batched


def test_second_derivatives_and_small_matrices(batched):
    def loss(x, weights, rows):
        return sum(np.sum(np.tanh(x[0] * (weights @ np.sin(x[1] * row))) ** 2) for row in rows)

    x, slope, product = np.array([0.7, 1.2]), tanoak.grad(loss), tanoak.jit(_curvature(loss))
    for width in WIDTH, 9:
        data = matrix(width, width), matrix(11, width)
        ahead, behind = (slope(np.add(x, [h, 0]), *data) for h in (1e-5, -1e-5))
        np.testing.assert_allclose(product(x, *data), (ahead - behind) / 2e-5, 1e-6)
    assert len(batched) == 2


def _curvature(loss):
    return lambda x, *data: tanoak.grad(lambda y: tanoak.grad(loss)(y, *data)[0])(x)


def test_the_first_error_in_plain_order_is_raised(batched, capfd):
    def run(weights, table, pairs):
        for early, late in pairs:
            h = weights @ table[early]
            print(int((weights @ (h * table[late]))[0] * 0) + early)

    compiled, good = tanoak.jit(run), [(1, 2), (2, 3), (3, 4)]
    with pytest.raises(IndexError, match="index 50 "):
        compiled(matrix(), matrix(5), [*good, (4, 50), (60, 0), *good])
    assert capfd.readouterr().out.split() == ["1", "2", "3"]
    assert batched


def test_batched_code_is_compiled_only_once_a_matrix_is_large(batched):
    def loss(flat, rows):
        return sum(np.sum((flat.reshape(len(row), -1) @ row) ** 2) for row in rows)

    compiled = tanoak.grad(loss)
    for width, loops in (9, 0), (WIDTH, 1):
        weights, rows = matrix(width, width), matrix(9, width)
        expected = 2 * weights @ rows.T @ rows
        np.testing.assert_allclose(compiled(weights.ravel(), rows), expected.ravel(), 1e-9, 1e-12)
        assert len(batched) == loops


def test_iterations_that_depend_on_each_other_stay_in_order(batched):
    def relax(weights, rows):
        for i in range(1, len(rows)):
            rows[i] = np.tanh(weights @ rows[i - 1])
        for row in rows:
            weights[0] += weights @ row
        return weights

    weights, rows = matrix(), matrix(9)
    np.testing.assert_allclose(tanoak.jit(relax)(weights.copy(), rows.copy()), relax(weights, rows))
    assert not batched
