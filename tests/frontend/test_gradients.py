"""Derivatives of Python code against finite differences, and derivatives inside compiled code."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pytest
import tanoak
from both_ways import assert_same, check_gradient


@dataclass(frozen=True)
class Leaf:
    value: float
    word: int


@dataclass(frozen=True)
class Node:
    left: "Tree"
    right: "Tree"
    weight: float


Tree = Leaf | Node


def score(tree: Tree, bias: float) -> float:
    match tree:
        case Leaf(value, _):
            return value + bias
        case Node(left, right, weight):
            return weight * score(left, bias) * score(right, bias)


def test_tree():
    slope = check_gradient(score, Node(Leaf(1.0, 7), Leaf(2.0, 9), 0.5), 1.0)
    assert slope == Node(Leaf(1.5, None), Leaf(1.0, None), 6.0)


@dataclass
class Model:
    weights: np.ndarray
    gains: list[float]
    rates: dict[str, float]
    pole: complex
    mass: Annotated[float, tanoak.nodiff]
    steps: int = 3


def test_containers_and_mutation():
    def loss(model: Model, x: np.ndarray):
        history = []
        for _ in range(model.steps):
            x[1:] += np.tanh(model.weights @ x)[:-1]
            history.append(np.linalg.norm(x) * model.gains[-1])
            model.gains[0] *= model.rates["decay"]
        return sum(history) * model.gains[0] + abs(model.pole * 1j + 1)

    weights = np.arange(9.0).reshape(3, 3) / 9
    model = Model(weights, [0.5, 2.0], {"unused": 1.0, "decay": 0.9}, 1 + 2j, 4.0)
    slope = check_gradient(loss, model, np.array([0.1, -0.2, 0.3]))
    assert (slope.mass, slope.steps, list(slope.rates)) == (None, None, ["unused", "decay"])


def test_linear_algebra():
    def likelihood(a: np.ndarray, y: np.ndarray):
        lower = np.linalg.cholesky(a @ a.T + np.eye(3))
        z = np.linalg.solve(lower, y)
        return z @ z + np.log(np.diag(lower)).sum() + np.max(a[a > 0.2])

    check_gradient(likelihood, np.sin(np.arange(9.0)).reshape(3, 3), np.ones(3))


def test_nested_derivatives_see_captures():
    def inner(x: float):
        return x * tanoak.grad(lambda y: x * y * y + tanoak.stop_gradient(x * y))(x)

    assert tanoak.grad(inner)(2.0) == 6 * 2.0**2


def test_descent_inside_compiled_code():
    def descend(tree: Tree, rate: float):
        for _ in range(2):
            tree = tanoak.move(tree, tanoak.grad(score)(tree, 1.0), -rate)
        value, change = tanoak.jvp(score, (tree, 1.0), (tanoak.zero(tree), 1.0))
        return tree, value, change

    start = Node(Leaf(1.0, 7), Leaf(2.0, 9), 0.5)
    tree, value, change = tanoak.jit(descend)(start, 0.01)
    for _ in range(2):
        start = tanoak.move(start, tanoak.grad(score)(start, 1.0), -0.01)
    assert_same((tree, value), (start, score(start, 1.0)))
    assert change == pytest.approx(start.weight * (start.left.value + start.right.value + 2))


@pytest.mark.parametrize("mode", ["forward", "reverse"])
def test_jacobian_of_an_array_by_a_record(mode):
    def curve(leaf: Leaf, t: np.ndarray):
        return np.sin(leaf.value * t)

    t = np.array([1.0, 2.0])
    by_leaf, by_t = tanoak.jacobian(curve, (0, "t"), mode)(Leaf(0.5, 1), t)
    assert_same((by_leaf, by_t), (Leaf(t * np.cos(0.5 * t), None), np.diag(0.5 * np.cos(0.5 * t))))


def test_hessian_by_paths():
    def energy(leaf: Leaf, xs: list[float]):
        return leaf.value**2 * xs[1] ** 3

    blocks = tanoak.hessian(energy, ("leaf.value", "xs[1]"))(Leaf(2.0, 0), [0.0, 3.0])
    assert blocks == ((54.0, 108.0), (108.0, 72.0))


def test_rules_checkpoints_and_parallel_sums():
    @tanoak.rule(vjp=lambda x, seed: 10 * seed)
    def rounded(x: float):
        return float(round(x))

    @tanoak.rule(jvp=lambda x, dx: (grown(x), 2 * grown(x) * dx))
    def grown(x: float):
        return math.exp(x)

    def total(x: float):
        result = rounded(x) + grown(x)
        for i in tanoak.prange(4):
            result += tanoak.checkpoint(lambda y: i * y * y)(x)  # noqa: B023
        return result

    assert tanoak.grad(total)(0.5) == pytest.approx(10 + 2 * math.exp(0.5) + 6)


def test_what_has_no_direction_stays_where_it_is():
    def still(xs: list[float], n: int):
        return tanoak.move(xs, None, 2.0), tanoak.zero(range(n))

    assert tanoak.jit(still)([1.0], 3) == ([1.0], None)


def test_dicts_with_different_keys_are_spread_and_keep_their_keys():
    def term(a, b=2.0, c=3.0):
        return a * b * c

    def total(rows: list[dict[str, float]]):
        return sum(term(**row) for row in rows)

    slope = tanoak.grad(total)([{"a": 1.0, "b": 5.0}, {"c": 7.0, "a": 4.0}])
    assert slope == [{"a": 15.0, "b": 3.0}, {"c": 8.0, "a": 14.0}]


@pytest.mark.parametrize("mode", ["forward", "reverse"])
def test_the_jacobian_of_an_empty_result_has_the_shape_of_the_argument(mode):
    def positive_parts(p: tuple[np.ndarray, list[float | None]]):
        scale = p[1][0]
        return p[0][p[0] > 0] * (1.0 if scale is None else scale)

    by_array, by_list = tanoak.jacobian(positive_parts, mode=mode)((-np.ones((2, 3)), [2.0, None]))
    assert by_array.shape == (0, 2, 3)
    assert by_list[0].shape == (0,) and by_list[1] is None


def test_the_hessian_by_an_empty_array_is_empty():
    assert tanoak.hessian(lambda x: np.sum(x**3))(np.zeros(0)).shape == (0, 0)
