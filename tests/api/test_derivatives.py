"""The derivative calls on Python functions. Expected values are worked out by hand."""

import pickle
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pytest
import tanoak
from tanoak.api import translating


@dataclass(frozen=True)
class Leaf:
    value: float
    word: int


@dataclass(frozen=True)
class Node:
    left: "Tree"
    right: "Tree"
    weight: float

    def __post_init__(self):
        assert self.weight < 1


Tree = Leaf | Node
TREE = Node(Leaf(1.0, 7), Leaf(2.0, 9), 0.5)


def score(tree: Tree, bias: float = 1.0) -> float:
    match tree:
        case Leaf(value, _):
            return value + bias
        case Node(left, right, weight):
            return weight * score(left, bias) * score(right, bias)


@dataclass
class Body:
    speed: float
    mass: Annotated[float, tanoak.nodiff]

    def energy(self, boost: float) -> float:
        return 0.5 * self.mass * (self.speed + boost) ** 2


def bowl(x: float, y: float) -> float:
    return x * x * x * y


def test_a_gradient_has_the_classes_of_its_argument():
    slope = tanoak.grad(score)(TREE)
    assert type(slope) is Node
    assert (slope.left, slope.right, slope.weight) == (Leaf(1.5, None), Leaf(1.0, None), 6.0)
    assert tanoak.move(TREE, slope, -0.5) == Node(Leaf(0.25, 7), Leaf(1.5, 9), -2.5)
    assert tanoak.ravel(slope)[0].tolist() == [1.5, 1, 6]


def test_wrt_by_name_and_path_with_keywords():
    assert tanoak.value_and_grad(score, "bias")(bias=1, tree=TREE) == (3, 2.5)
    assert tanoak.grad(Body.energy, ("self.speed", 1))(Body(1.0, 4.0), 2.0) == (12, 12)


def test_methods_and_nodiff_fields():
    body = Body(1.0, 4.0)
    assert tanoak.grad(body.energy)(2.0) == 12
    assert tanoak.grad(Body.energy)(body, 2.0) == Body(12.0, None)


def test_aux():
    def cube(x: float):
        return x**3, [x, 2 * x]

    assert tanoak.grad(cube, has_aux=True)(2) == (12, [2, 4])
    assert tanoak.value_and_grad(cube, has_aux=True)(2) == ((8, [2, 4]), 12)


def test_higher_derivatives():
    assert tanoak.grad(tanoak.grad(tanoak.jit(bowl)))(2.0, 5.0) == 60
    assert tanoak.hessian(bowl, (0, 1))(2.0, 5.0) == ((60, 12), (12, 0))


@pytest.mark.parametrize("mode", ["reverse", "forward"])
def test_an_array_by_a_record_is_a_record_of_arrays(mode):
    def spread(body: Body, times: np.ndarray) -> np.ndarray:
        return body.speed * times

    slope = tanoak.jacobian(spread, mode=mode)(Body(1.0, 4.0), np.array([2.0, 3.0]))
    assert slope.speed.tolist() == [2, 3] and slope.mass is None


def test_products_with_vectors():
    direction = tanoak.tree_map(lambda _: 1.0, tanoak.zero(TREE))
    assert tanoak.jvp(score, (TREE, 1.0), (direction, 0.0)) == (3, 8.5)
    assert tanoak.vjp(bowl, [2.0, 5.0], lambda y: y / 20) == (40, (120, 16))


def test_arguments_are_left_unchanged():
    def overwrite(a: np.ndarray, b: np.ndarray, log: list[float]) -> float:
        b[0] = a[0] * a[0]
        log.append(b[0])
        return log[-1] * b[1]

    a, b, log = np.array([3.0]), np.array([1.0, 2.0]), [0.0]
    assert tanoak.grad(overwrite)(a, b, log).tolist() == [12]
    assert tanoak.vjp(overwrite, (a, b, log), lambda y: 1.0)[0] == 18
    assert (a.tolist(), b.tolist(), log) == ([3], [1, 2], [0])


def test_controls_change_only_derivatives():
    @tanoak.rule(jvp=lambda x, dx: (x * x, 10 * dx))
    def square(x: float) -> float:
        return x * x

    @tanoak.checkpoint
    def loss(x: float) -> float:
        return sum(square(x) + tanoak.stop_gradient(x) * x for _ in tanoak.prange(2))

    assert loss(3.0) == 36
    assert tanoak.value_and_grad(loss)(3.0) == (36, 26)


def test_a_loop_reuses_code_and_a_gradient_pickles(monkeypatch):
    assert tanoak.grad(bowl, "y")(2.0, 5.0) == 8
    monkeypatch.delattr(translating, "translate")
    assert tanoak.grad(bowl, "y")(3.0, 5.0) == 27
    assert pickle.loads(pickle.dumps(tanoak.grad(bowl, "y")))(1.0, 5.0) == 1


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (lambda: tanoak.grad(3), "takes a function"),
        (lambda: tanoak.grad(bowl, 1.5), "wrt must be"),
        (lambda: tanoak.jacobian(bowl, mode="sideways"), "mode must be"),
        (lambda: tanoak.jvp(bowl, (1.0, 2.0), (1.0,)), "a tangent for each"),
        (lambda: tanoak.vjp(bowl, 1.0, 1.0), "primals must be"),
        (lambda: tanoak.rule(), "needs a jvp"),
        (lambda: tanoak.grad(bowl)(1.0), "'y'"),
    ],
)
def test_a_wrong_request_is_a_type_error(request_, message):
    with pytest.raises(TypeError, match=message):
        request_()


def test_an_outer_derivative_sees_the_aux_of_an_inner_one():
    def cube(x: float) -> float:
        return tanoak.grad(lambda y: (y * y, y**3), has_aux=True)(x)[1]

    assert tanoak.value_and_grad(cube)(2.0) == (8, 12)
