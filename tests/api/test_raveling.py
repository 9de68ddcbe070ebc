"""`ravel` in compiled code, and flat matrices, against `ravel` under CPython and differences."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pytest
import tanoak
from both_ways import agree, assert_same, check_gradient


@dataclass
class Fit:
    rate: float
    start: np.ndarray
    noise: Annotated[float, tanoak.nodiff] = 2.0


@dataclass(frozen=True)
class Branch:
    length: float
    name: str
    children: "list[Branch]"


TREE = Branch(0.5, "root", [Branch(1.5, "a", []), Branch(2, "b", [Branch(0.25, "c", [])])])
FIT = Fit(0.3, np.array([0.5, 0.9]))
MIXED = {
    "z": [FIT, Fit(2, np.ones(0))],
    "tree": TREE,
    "count": 3,
    "waves": (1 + 2j, np.array([[3j, 4 - 1j]]), np.float32(0.5)),
    "table": {"b": np.arange(6.0).reshape(2, 3).T, "a": np.ones((1, 1))},
}


def differences(function, x):
    vector, unravel = tanoak.ravel(x)
    steps = 1e-6 * np.eye(len(vector))
    ends = [[tanoak.ravel(function(unravel(vector + s)))[0] for s in k * steps] for k in (1, -1)]
    return np.subtract(*ends).T / 2e-6


def test_compiled_code_ravels_as_python_does():
    def doubled(x):
        vector, unravel = tanoak.ravel(x)
        return vector, tanoak.ravel(unravel(2 * vector))[0], unravel(-vector)["z"]

    agree(doubled, (MIXED,))


def test_an_unravel_from_outside_takes_any_value_of_its_type():
    def misfit(vector, unravel):
        fit = unravel(vector)
        return fit.noise * fit.rate**3 * np.sum(fit.start**2)

    check_gradient(misfit, np.array([0.3, 0.5, 0.9]), tanoak.ravel(FIT)[1])
    longer = tanoak.ravel(Fit(1.0, np.ones(3), 5.0))[1]
    check_gradient(misfit, np.arange(1.0, 5.0), longer)
    with pytest.raises(ValueError, match=r"a vector of 4 numbers, found shape \(3,\)"):
        tanoak.value_and_grad(misfit)(np.ones(3), longer)


UNRAVEL = tanoak.ravel(FIT)[1]


def test_a_global_unravel():
    check_gradient(lambda vector: UNRAVEL(vector).rate * UNRAVEL(vector).start[1], np.arange(3.0))


def test_unravel_keeps_the_structure_that_was_raveled():
    def grown(xs):
        vector, unravel = tanoak.ravel(xs)
        xs.append(7.0)
        return unravel(3 * vector), unravel

    tripled, unravel = tanoak.jit(grown)([1.0, 2.0])
    assert tripled == [3, 6] and unravel([4, 5]) == [4, 5]


def test_compiled_unravel_refuses_tied_weights():
    unravel = tanoak.ravel([FIT.start, FIT.start])[1]
    with pytest.raises(ValueError, match="share memory, which unravel"):
        tanoak.jit(lambda vector: unravel(vector))(np.arange(4.0))


def depth(tree):
    return tree.length * (1 + sum(depth(child) ** 2 for child in tree.children))


def test_a_flat_hessian_by_a_tree_and_a_path():
    def f(tree, fit):
        return depth(tree) * fit.rate * fit.start[0] * fit.start[1] ** 2

    def gradient(x):
        return tanoak.grad(f, ("fit.start", 0))(x[1], Fit(FIT.rate, x[0]))

    found = tanoak.hessian(f, ("fit.start", 0), flat=True)(TREE, FIT)
    np.testing.assert_allclose(found, differences(gradient, (FIT.start, TREE)), 1e-6, 1e-8)


@pytest.mark.parametrize("mode", ["forward", "reverse"])
def test_a_flat_jacobian_inside_compiled_code_has_complex_numbers_as_pairs(mode):
    def f(x):
        return {"wave": x["z"] ** 2 * x["w"], "count": 3, "sums": [np.sum(x["w"]), abs(x["z"])]}

    x = {"z": 1 + 2j, "w": np.array([[0.5, 2.0], [3.0, -1.0]])}
    found = tanoak.jit(lambda x: tanoak.jacobian(f, mode=mode, flat=True)(x))(x)
    np.testing.assert_allclose(found, differences(f, x), 1e-6, 1e-8)


def test_flat_matrices_of_a_loaded_function_follow_the_arguments_keys(request):
    height = tanoak.load(request.path.parent / "programs/values.mlir").height  # x**2 * y * k
    point = {"y": 5, "x": 3.0}
    assert_same(tanoak.jacobian(height, (1, 0), flat=True)(point, 2.0), np.array([[45.0, 18, 60]]))
    expected = np.array([[0.0, 12, 9], [12, 20, 30], [9, 30, 0]])
    assert_same(tanoak.hessian(height, (0, 1), flat=True)(point, 2.0), expected)
