from collections import OrderedDict
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
import pytest
import tanoak


@dataclass(frozen=True)
class Leaf:
    value: float
    word: int


@dataclass(frozen=True, slots=True)
class Node:
    left: "Leaf | Node"
    right: "Leaf | Node | None"
    weight: Annotated[float, tanoak.nodiff]

    def __post_init__(self):
        assert self.weight > 0


class Layer(NamedTuple):
    weights: np.ndarray
    sizes: list[int]
    scales: list[float]
    name: str


TREE = Node(Leaf(1, 7), Node(Leaf(2.0, 9), None, 3.0), 0.5)
LAYER = Layer(np.array([[1, 2], [3, 4]], np.float32).T, [2, 2], [5, 6], "first")


def test_zero_keeps_classes_and_runs_no_constructor():
    zero = tanoak.zero(TREE)
    assert (zero.left, zero.right.left, zero.weight) == (Leaf(0.0, None), Leaf(0.0, None), None)
    zero = tanoak.zero(LAYER)
    assert type(zero) is Layer and zero[1:] == (None, [0.0, 0.0], None)
    assert zero.weights.dtype == np.float32 and not zero.weights.any()
    assert tanoak.zero((1.5, 2, {"a": 1j})) == (0.0, None, {"a": 0j})


def test_move_changes_only_what_is_differentiable():
    slope = tanoak.tree_map(lambda _: 4.0, tanoak.zero(TREE))
    assert tanoak.move(TREE, slope, -0.5) == Node(Leaf(-1, 7), Node(Leaf(0, 9), None, 3.0), 0.5)
    moved = tanoak.move(LAYER, Layer(np.ones((2, 2)), None, [1.0, 2.0], None), 2.0)
    assert moved.weights.dtype == np.float32 and moved.weights.tolist() == [[3, 5], [4, 6]]
    assert moved[1:] == ([2, 2], [7, 10], "first")
    assert tanoak.move(3, 2.0, 0.5) == 4


@pytest.mark.parametrize(
    ("x", "dx"),
    [
        (TREE, Leaf(1.0, None)),
        ([1.0, 2.0], [1.0]),
        (np.ones(3), np.ones(1)),
        ({"alpha": 1.0}, {"beta": 1.0}),
        ({"alpha": 1.0, "beta": 1.0}, {"beta": 1.0}),
    ],
)
def test_move_refuses_another_shape(x, dx):
    with pytest.raises(ValueError, match="differ in shape"):
        tanoak.move(x, dx, 1.0)


def test_tree_map_takes_derivatives_and_values_in_either_order():
    ones = tanoak.tree_map(lambda z: z + 1, tanoak.zero(TREE))
    assert tanoak.tree_map(lambda a, b: a + b, ones, TREE).right.left == Leaf(3.0, None)
    assert tanoak.tree_map(lambda a, b: a + b, TREE, ones).right.left == Leaf(3.0, 9)


def test_ravel_and_unravel():
    vector, unravel = tanoak.ravel((TREE, LAYER, 1 + 2j))
    assert vector.tolist() == [1, 2, 1, 3, 2, 4, 5, 6, 1, 2]
    assert tanoak.ravel(tanoak.zero((TREE, LAYER, 1j)))[0].shape == vector.shape
    tree, layer, number = unravel(10 * vector)
    assert tree == Node(Leaf(10, 7), Node(Leaf(20, 9), None, 3.0), 0.5)
    assert type(tree.left.value) is float and number == 10 + 20j
    assert layer.weights.dtype == np.float32 and layer.weights.tolist() == [[10, 30], [20, 40]]
    with pytest.raises(ValueError, match="10 numbers"):
        unravel(vector[1:])


def test_a_cached_property_is_computed_afresh():
    @dataclass
    class Disc:
        radius: float

        @cached_property
        def diameter(self):
            return 2 * self.radius

    disc = Disc(1.0)
    assert disc.diameter == 2
    assert tanoak.move(disc, Disc(1.0), 1.0).diameter == 4


def test_depth_needs_no_recursion_and_cycles_are_refused():
    cells = None
    for _ in range(5000):
        cells = [1.0, cells]
    assert tanoak.ravel(tanoak.move(cells, cells, 1.0))[0].sum() == 10_000
    cells[1] = cells
    with pytest.raises(ValueError, match="contains itself"):
        tanoak.zero(cells)


@dataclass
class Wave:
    amplitude: complex


@pytest.mark.parametrize(
    ("x", "function", "vector"),
    [
        (Wave(2.0), lambda wave: wave.amplitude.imag, [2, 0]),
        ([2, np.float64(3)], lambda xs: xs[0] * xs[1], [2, 3]),
    ],
)
def test_a_number_ravels_as_the_class_that_compiled_code_gives_it(x, function, vector):
    assert tanoak.ravel(x)[0].tolist() == vector
    assert tanoak.ravel(tanoak.grad(function)(x))[0].shape == (2,)


class Unannotated:
    def __init__(self, a, b):
        self.a, self.b = a, b


def test_a_value_has_the_same_leaves_in_python_and_in_compiled_code():
    """Ints count wherever they share a place in a list with floats."""
    values_and_leaves = [
        ([[1, 2], [3.0, 4], []], [1, 2, 3, 4]),
        ([(1, 2, 3.0), (4.0, 5, 6.0)], [1, 3, 4, 6]),
        ([{"a": 1}, {"a": 2.0}], [1, 2]),
        ([{"a": 1, "n": 2}, {"a": 3.0, "n": 4}], [3]),
        ([Unannotated(1, 2), Unannotated(3.0, 4)], [1, 3]),
        ([1, None, "s", True, 2.0], [1, 1, 2]),
        ([1, 2j], [1, 0, 0, 2]),
        ((1, *[2.0] * 40), [1, *[2] * 40]),
        ((1, 2.0), [2]),
        ({"a": 1, "b": 2.0}, [2]),
        (TREE, [1, 2]),
    ]
    values, leaves = zip(*values_and_leaves, strict=True)
    assert [tanoak.ravel(x)[0].tolist() for x in values] == list(leaves)
    zeros = tanoak.jit(lambda x: tanoak.zero(x))(values)
    assert [tanoak.ravel(x)[0].size for x in zeros] == list(map(len, leaves))


def test_nodiff_on_part_of_a_field_is_refused():
    @dataclass
    class Samples:
        times: list[Annotated[float, tanoak.nodiff]]

    with pytest.raises(TypeError, match="must mark a whole field"):
        tanoak.grad(lambda samples: samples.times[0])(Samples([1.0]))


def tied_in_three_ways():
    w, m = np.arange(3.0), np.ones((2, 2))
    layer = Layer(m, [], [], "")
    return [
        ({"encoder": w, "decoder": w}, r"x\['encoder'\] and x\['decoder'\]"),
        ([1.0, w[:2], (w[1:],)], r"x\[1\] and x\[2\]\[0\]"),
        ([layer, layer._replace(weights=m.T)], r"x\[0\].weights and x\[1\].weights"),
    ]


@pytest.mark.parametrize(("x", "paths"), tied_in_three_ways())
def test_tied_weights_are_never_untied(x, paths):
    with pytest.raises(ValueError, match=f"{paths} share memory, which move"):
        tanoak.move(x, tanoak.zero(x), 1.0)
    vector, unravel = tanoak.ravel(x)
    with pytest.raises(ValueError, match=f"{paths} share memory, which unravel"):
        unravel(np.arange(len(vector)))
    steps = iter(range(9))
    with pytest.raises(ValueError, match=f"{paths} share memory, which tree_map"):
        tanoak.tree_map(lambda leaf: leaf + next(steps), x)
    doubled = tanoak.tree_map(lambda leaf: 2 * leaf, unravel(vector))
    assert tanoak.ravel(doubled)[0].tolist() == (2 * vector).tolist()
    assert tanoak.ravel(tanoak.tree_map(np.sum, x))[0].sum() == vector.sum()


def test_views_with_no_element_in_common_are_moved():
    m = np.arange(4.0).reshape(2, 2)
    columns = [m[:, 0], m[:, 1]]
    assert np.array(tanoak.move(columns, columns, 1.0)).tolist() == [[0, 4], [2, 6]]


def test_floats_in_another_kind_of_container_are_not_passed_over():
    with pytest.raises(TypeError, match="floats in this OrderedDict"):
        tanoak.move(OrderedDict(a=1.0), {"a": 1.0}, 1.0)
    assert tanoak.ravel([2.0, OrderedDict(a=1)])[0].tolist() == [2]
