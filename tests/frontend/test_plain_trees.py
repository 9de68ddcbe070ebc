"""Trees of plain tuples, lists and dicts: one compilation serves every shape."""

import math
import random
from dataclasses import dataclass

import numpy as np
import pytest
import tanoak
from tanoak.api import translating

from ..support.both_ways import agree, assert_same, check_gradient


@pytest.fixture
def compilations(monkeypatch):
    """The calls for which the front end runs, with no help from the disk."""
    made, specialise = [], translating.specialise
    monkeypatch.setattr("tanoak.api.dispatch.restored", lambda request: None)
    monkeypatch.setattr(translating, "specialise", lambda *a: made.append(a) or specialise(*a))
    return made


def grown(node, leaf, depth, rng):
    if depth == 0 or (depth < 3 and rng.random() < 0.4):
        return leaf(rng.uniform(0.5, 1.5))
    return node(rng, lambda: grown(node, leaf, depth - 1, rng))


def evaluate(tree):
    match tree:
        case ("add", left, right):
            return evaluate(left) + evaluate(right)
        case ("sin", inner):
            return math.sin(evaluate(inner))
    return tree


def weigh(tree):
    if isinstance(tree, list):
        return sum((at + 1) * weigh(child) for at, child in enumerate(tree))
    return tree * tree


def total(node):
    return node["value"] ** 2 + 0.5 * sum(total(child) for child in node["children"])


def mirrored(tree):
    return (mirrored(tree[1]), mirrored(tree[0])) if isinstance(tree, tuple) else 2 * tree


def by_stack(tree):
    pending, result = [mirrored(tree)], 0.0
    while pending:
        if isinstance(node := pending.pop(), tuple):
            pending.extend(node)
        else:
            result = 0.9 * result + node * node
    return result


def spell(trie):
    if isinstance(trie, dict):
        return sum((key + 1) * spell(child) for key, child in trie.items())
    return trie * trie


def pair(rng, child):
    return child(), child()


FORMS = {
    evaluate: (lambda r, c: ("add", c(), c()) if r.random() < 0.6 else ("sin", c()), float),
    weigh: (lambda r, c: [c() for _ in range(r.randint(1, 3))], float),
    total: (
        lambda r, c: {"value": r.random(), "children": [c(), c()]},
        lambda x: {"value": x, "children": []},
    ),
    by_stack: (pair, float),
    spell: (lambda r, c: {r.randint(0, 9): c() for _ in range(2)}, float),
}


@pytest.mark.parametrize("function", FORMS, ids=lambda function: function.__name__)
def test_one_compilation_gives_the_gradient_by_every_shape(function, compilations):
    rng = random.Random(0)
    for depth in (5, 3, 6, 1):
        tree = grown(*FORMS[function], depth, rng)
        assert type(check_gradient(function, tree)) is type(tree)
    assert len(compilations) == 1


def test_a_gradient_has_the_nesting_of_its_tree():
    slope = tanoak.grad(evaluate)(("add", ("sin", ("add", 0.0, ("sin", 0.0))), ("add", 2.0, 3)))
    assert_same(slope, (None, (None, (None, 1.0, (None, 1.0))), (None, 1.0, 1.0)))


@dataclass
class Example:
    tree: object
    weight: float


def test_a_forest_may_be_held_by_instances_and_captured(compilations):
    rng = random.Random(1)
    forest = [Example(grown(pair, float, rng.randint(1, 9), rng), 0.5) for _ in range(40)]

    def fold(tree, w):
        return math.tanh(w * fold(tree[0], w) - fold(tree[1], w)) if type(tree) is tuple else tree

    def loss(w):
        return sum(each.weight * fold(each.tree, w) for each in forest)

    check_gradient(loss, 0.7)
    forest.append(Example(grown(pair, float, 10, rng), 2.0))
    check_gradient(loss, 0.7)
    assert len(compilations) == 1


def test_a_recursion_may_start_with_an_array_expression():
    def encode(node):
        return np.tanh(node["x"] + sum((encode(child) for child in node["kids"]), np.zeros(2)))

    def node(x, *kids):
        return {"x": np.array([x, -x / 2]), "kids": [*kids]}

    tree = node(0.1, node(0.2, node(0.3)), node(0.4))
    agree(encode, (tree,), (node(0.5, tree, tree),))
    assert "encode" not in tanoak.jit(encode).explain(tree)


def test_writes_reach_a_tree_and_its_shared_parts():
    def double(tree):
        for at, child in enumerate(tree):
            if isinstance(child, list):
                double(child)
            else:
                tree[at] = 2 * child
        tree.append([1.0])
        return tree[0] == tree[1]

    shared = [2.0, [1.0, 5.0]]
    agree(double, ([[1.0, [2.0, [3.0]]], [], 4.0],), ([shared, [shared, 1.0]],), ([shared] * 2,))


def test_a_tree_moves_along_its_gradient():
    def step(tree):
        return tanoak.move(tree, tanoak.grad(weigh)(tree), -0.25)

    moved = tanoak.jit(step, strict=True)([[1.0, [2.0]], 3.0])
    assert_same(moved, [[0.5, [0.0]], 0.0])


def test_a_program_that_needs_exact_types_gets_them():
    def mark(tree):
        for child in tree:
            if isinstance(child, list):
                mark(child)
        tree.append("end")

    agree(mark, ([[1.0, [2.0, [3.0]]], 4.0],))


def test_an_array_of_a_subtree_is_made_after_one_more_attempt():
    def add_up(tree):
        if not isinstance(tree, tuple):
            return 0.0
        return np.array(tree[0]).sum() + add_up(tree[1])

    def counted(tree, calls):
        calls.append(1)
        return add_up(tree)

    agree(counted, (((1.0, 2.0), ((3.0, 4.0), ((5.0, 6.0), 0.0))), [0]))


def test_leaves_may_index_arrays_and_dicts(compilations):
    def run(tree, x, names):
        if tree[0] == "at":
            return x[tree[1]]
        if tree[0] == "named":
            return x[names[tree[1]]]
        return np.sin(run(tree[1], x, names)) * run(tree[2], x, names)

    def loss(x, tree):
        return run(tree, x, {"a": 1})

    tree = ("mul", ("mul", ("at", 0), ("named", "a")), ("at", 1))
    for each in (tree, ("mul", tree, tree), ("at", 0)):
        check_gradient(loss, np.array([0.3, 0.7]), each)
    assert len(compilations) == 1


def test_a_loop_descends_any_tree_and_a_recursion_rebuilds_it(compilations):
    def shifted(tree):
        return [shifted(child) for child in tree] if isinstance(tree, list) else tree + 1

    def last(tree):
        while isinstance(tree, list):
            tree = tree[-1]
        return tree

    for function in (shifted, last):
        agree(function, ([1.0, [2.0, [3.0]]],), ([[[[[[4.0]]]], 5.0], 6.0],))
    assert len(compilations) == 2


def test_parameters_keep_their_exact_types():
    def first(parameters):
        return parameters[0][0][0]

    layer = np.eye(2), np.ones(2)
    for parameters in [((layer, layer), layer), (((1.0, 2.0), 3.0), 4.0), [[[1.0], [2.0]]]]:
        assert "tree" not in translating.typed_tree(first, parameters)
    assert "tree]" in translating.typed_tree(mirrored, (((1.0, 2.0), 3.0), 4.0))


def test_a_list_that_contains_itself_is_refused():
    compiled, tree = tanoak.jit(weigh), [1.0, [2.0, [3.0]]]
    assert compiled(tree) == 45.0
    tree[1][1].append(tree)
    with pytest.raises(ValueError, match="contains itself"):
        compiled(tree)
