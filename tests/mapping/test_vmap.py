"""`tanoak.vmap` against NumPy, plain loops and hand calculation."""

import pickle
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
import tanoak
from both_ways import assert_same
from running import module_of
from tanoak import grad, hessian, jacobian, jit, jvp, pullback, value_and_grad, vjp, vmap
from tanoak.dialects.walking import walk

RANDOM = np.random.default_rng(0)
X, W, V = RANDOM.normal(size=(4, 3)), RANDOM.normal(size=(2, 3)), RANDOM.normal(size=4)


@dataclass
class Point:
    x: float
    y: float


class Pair(NamedTuple):
    row: np.ndarray
    scale: float


@dataclass
class Leaf:
    value: float


@dataclass
class Node:
    left: "Leaf | Node"
    right: "Leaf | Node"


TREES = [Node(Leaf(2.0), Leaf(3.0)), Leaf(5.0), Node(Leaf(1.0), Node(Leaf(2.0), Leaf(4.0)))]


def product(tree: Leaf | Node):
    return tree.value if isinstance(tree, Leaf) else product(tree.left) * product(tree.right)


def layer(w, x):
    return np.tanh(w @ x)


def softmax(x):
    powers = np.exp(x - x.max())
    return powers / powers.sum()


def halvings(x):
    count = 0
    while abs(x) > 0.1:
        x, count = x / 2, count + 1
    return count


def test_axes_are_chosen_in_compiled_code():
    @jit(strict=True)
    def mapped(x, w, v):
        return (
            vmap(layer, (None, -1), 1)(w, x.T),
            vmap(vmap(np.dot, (None, 0)), (0, None))(x, w),
            vmap(softmax, 1)(x),
            vmap(halvings)(v),
            vmap(lambda row, by: row * by)(x, by=v),
            vmap(lambda d: d["b"] * d["a"], ({"a": 1, "b": 0},))({"b": x.T, "a": x}),
            vmap(lambda p: p.x * p.y, [Point(0, None)])(Point(v, 2.0)),
            vmap(lambda p: (p.row * p.scale, w), (Pair(None, 0),), (-1, None))(Pair(w[0], v)),
        )

    expected = (
        np.tanh(W @ X.T),
        X @ W.T,
        np.stack([softmax(column) for column in X.T]),
        np.array([halvings(each) for each in V]),
        X * V[:, None],
        X.T**2,
        2 * V,
        (np.outer(W[0], V), W),
    )
    assert_same(mapped(X, W, V), expected)


def test_records_and_containers_keep_their_classes():
    @vmap
    def turn(point: Point, table: dict[str, float], name: str):
        table = {key: value * point.x for key, value in table.items()}
        optional = np.ones(2) * point.y if point.y < 9 else None
        return Point(-point.y, point.x), table, [point.x, 1.0], optional, name + "!", None

    found = turn(Point(V, 2 * V), {"b": V, "a": -V}, ["p", "q", "r", "s"])
    stacks = {"b": V * V, "a": -V * V}, [V, np.ones(4)], np.outer(2 * V, [1, 1])
    assert_same(found, (Point(-2 * V, V), *stacks, ["p!", "q!", "r!", "s!"], None))


def test_a_batch_may_hold_a_record_that_is_annotated_with_numbers():
    @dataclass
    class Segment:
        start: Point
        end: Point

    flipped = vmap(lambda each: Segment(each.end, each.start))(Segment(Point(V, V), Point(-V, V)))
    assert_same(flipped, Segment(Point(-V, V), Point(V, V)))


def test_each_tree_gets_its_own_gradient():
    slopes = [Node(Leaf(3.0), Leaf(2.0)), Leaf(1.0), Node(Leaf(8.0), Node(Leaf(4.0), Leaf(2.0)))]
    each = vmap(value_and_grad(product))
    assert_same(each(TREES), (np.array([6.0, 5.0, 8.0]), slopes))
    assert_same(each([]), (np.zeros(0), []))
    assert_same(grad(lambda trees: vmap(product)(trees).sum())(TREES), slopes)


def test_a_function_may_map_itself():
    @dataclass
    class Rose:
        value: float
        children: "list[Rose]"

    def total(rose):
        return rose.value + 0.5 * vmap(total)(rose.children).sum()

    assert jit(total)(Rose(1.0, [Rose(2.0, []), Rose(3.0, [Rose(4.0, [])])])) == 4.5


def test_derivatives_compose_in_both_orders():
    layers, slopes = vmap(layer, (None, 0)), 1 - np.tanh(X @ W.T) ** 2

    def summed(w, x):
        return layer(w, x).sum()

    @jit
    def derivatives(w, x):
        return (
            jvp(layers, (w, x), (w, None))[1],
            vjp(layers, (w, x), np.ones((4, 2)))[1],
            jacobian(layers)(w, x).sum(axis=1),
            hessian(lambda w: layers(w, x).sum())(w),
            vmap(jacobian(layer, 1), (None, 0))(w, x),
            vmap(hessian(summed), (None, 0))(w, x).sum(axis=0),
            vmap(lambda row: jvp(layer, (w, row), (w, None))[1])(x),
            vmap(lambda seed: pullback(layer, w, x[0])[1](seed)[1])(np.eye(2)),
        )

    curvature = np.einsum("ni,nj,nl,ik->ijkl", -2 * np.tanh(X @ W.T) * slopes, X, X, np.eye(2))
    forward, by_input = slopes * (X @ W.T), slopes[:, :, None] * W
    by_weights = slopes[:, :, None] * X[:, None]
    expected = forward, (slopes.T @ X, slopes @ W), by_weights, curvature
    assert_same(derivatives(W, X), (*expected, by_input, curvature, forward, by_input[0]))


def squared_error(layers, x):
    for w, b in layers:
        x = w @ x + b
    return np.sum(x**2)


@pytest.mark.parametrize("container", [tuple, list])
def test_per_example_gradients_are_stacked_leaf_by_leaf(container):
    second = RANDOM.normal(size=(2, 5)).T  # It is not contiguous, so a derivative copies it.
    layers = container([(W, V[:2]), (second, np.ones(5))])
    hidden = X @ W.T + V[:2]
    outer = 2 * (hidden @ second.T + 1)
    rows = (outer @ second, X), (outer, hidden)
    expected = container((seed[:, :, None] * x[:, None], seed) for seed, x in rows)
    assert_same(vmap(grad(squared_error), (None, 0))(layers, X), expected)


def test_a_zero_cotangent_that_meets_an_infinite_input_gives_zero():
    slopes = vmap(grad(lambda w, x: (w @ x)[0]), (None, 0))(W, np.array([[np.inf, 1.0, 2.0]]))
    assert_same(slopes, np.array([[[np.inf, 1.0, 2.0], [0.0, 0.0, 0.0]]]))


def test_examples_need_no_call_allocation_or_copy():
    text = vmap(grad(lambda w, x: layer(w, x).sum()), (None, 0)).ir(W, X)
    assert text.count("fn.vmap") == 1
    names = [op.name for op in walk(module_of(text, ["lower-to-native"]))]
    assert not {"func.call", "core.zeros", "core.flush"} & {*names}
    module = module_of(vmap(softmax).ir(X), ["lower-to-native"])
    (allocation,) = (op for op in walk(module) if op.name == "core.alloc")
    assert allocation.parent_op().name == "func.func"


def test_an_empty_batch_has_the_shape_that_examples_would_give():
    mapped = vmap(lambda w, x, y: (layer(w, x), x * y), (None, 0, 0))
    assert_same(mapped(W, X[:0], X[:0]), (np.zeros((0, 2)), np.zeros((0, 3))))
    assert vmap(np.add)(np.zeros((0, 1)), np.zeros((0, 3))).shape == (0, 3)
    assert jit(lambda x: vmap(np.sin)(x[:0]))(X).shape == (0, 3)


def test_side_effects_happen_once_per_example_in_order(capsys):
    def note(row, log):
        log.append(float(row[0]))
        print(len(log))
        row[1] = 0.0
        return row

    log, x = [-1.0], X.copy()
    assert_same(vmap(note, (0, None))(x, log), X * [1, 0, 1])
    assert log == [-1.0, *X[:, 0]] and not x[:, 1].any()
    assert capsys.readouterr().out.split() == ["2", "3", "4", "5"]


def test_faults_name_the_argument_or_the_result():
    def positive(pair, w):
        return Pair(pair.row[pair.row > 0], pair.scale), w[0]

    mapped, rows = vmap(positive, out_axes=(0, None)), np.array([[1.0, 2.0], [1.0, -1.0]])
    for arguments, message in [
        ((Pair(X, V[:3].copy()), X), r"pair\.row has 4 examples and pair\.scale has 3"),
        ((Pair(rows, V[:2]), W), r"result\[0\]\.row has axis 0 of size 2 .* example 1 it is 1"),
        ((Pair(X[:0], V[:0]), X[:0]), r"no example from which to learn the shape of result\[0\]"),
        ((Pair(abs(rows), V[:2]), W), r"result\[1\] must be the same for all examples"),
    ]:
        with pytest.raises(ValueError, match=message):
            mapped(*arguments)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, (W, 1.0), "nothing to map in x, which is a float"),
        ({}, (W, "text"), "nothing to map in x, which is a str"),
        ({}, (W, {"a": X, "b": 2}), r"nothing to map in x\['b'\]"),
        ({}, (W, TREES[0]), "x is one tree"),
        ({"in_axes": None}, (W, X), "no array or list to map"),
        ({"in_axes": (0,)}, (W, X), "one entry per positional argument, but has 1 for 2"),
        ({"in_axes": (None, 2)}, (W, X), "the axis 2 for x, which is a 2-d"),
        ({"in_axes": (None, 1)}, (W, TREES), "the axis 1 for x, which is a list"),
        ({"in_axes": (None, (0, 0))}, (W, X), "a tuple with 2 items for x, which is a 2-d"),
        ({"in_axes": (None, 0), "out_axes": -3}, (W, X), "the axis -3 for result"),
        ({"in_axes": "x"}, (W, X), "in_axes must be an int, None, or a tuple"),
    ],
)
def test_axes_that_do_not_fit_are_refused(options, arguments, message):
    with pytest.raises(ValueError, match=message):
        vmap(layer, **options)(*arguments)


def test_a_misfit_in_compiled_code_is_an_error_at_its_line():
    with pytest.raises(tanoak.CompileError, match=r"test_vmap\.py.*nothing to map in x"):
        jit(lambda w: vmap(layer)(w, 1.0))(W)


def test_a_mapped_function_pickles_with_its_axes():
    mapped = pickle.loads(pickle.dumps(vmap(layer, (None, 1), 1)))
    assert_same(mapped(W, X.T), np.tanh(W @ X.T))
