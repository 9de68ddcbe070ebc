"""SciPy's sparse matrices and splines, passed in or made from values that vary."""

import numpy as np
import pytest
import tanoak
from both_ways import agree, check_gradient
from scipy import interpolate, sparse
from scipy.sparse.linalg import spsolve

DENSE = np.array([[4.0, 1, 0], [0, 3, 2], [1, 0, 5]])
X = np.array([0.3, 0.0, 0.9])


def test_products_follow_the_class_of_a_sparse_argument():
    def products(a, b, x):
        return a * x, x @ b, (b * x).toarray(), np.asarray(a.sum(axis=1)), b.sum(0), a.T.indptr

    arguments = sparse.csr_matrix(DENSE), sparse.coo_array(DENSE.T)
    compiled = tanoak.jit(products)
    for found, expected in zip(compiled(*arguments, X), products(*arguments, X), strict=True):
        np.testing.assert_allclose(found, expected, strict=True)
    with pytest.raises(ValueError):
        compiled(*arguments, np.ones(4))
    arguments[0].indices[0] = 7
    with pytest.raises(ValueError, match="indices"):
        compiled(*arguments, X)


def test_a_solve_has_a_slope_by_entries_that_repeat_or_are_zero():
    def energy(x, base):
        matrix = sparse.csr_matrix((x, ([0, 2, 0], [1, 0, 1])), shape=(3, 3)) + base
        return np.sum(spsolve(matrix, x + 1) ** 2)

    check_gradient(energy, X, sparse.diags([2.0, 3.0, 4.0]))


def test_a_spline_has_slopes_by_its_knots_values_ends_and_points():
    def curve(x, table):
        knots = np.array([0, 0.4, 1.1, 1.5, 2.3]) * (1 + x[0])
        ends = "not-a-knot", (2, x[1])
        spline = interpolate.CubicSpline(knots, np.cos(knots * x[2]), bc_type=ends)
        return spline(np.array([x[2], 4.0]), 1).sum() * table(x[0])

    check_gradient(curve, X, interpolate.PchipInterpolator([0, 1, 2], [1, 3, 4]))


def test_a_periodic_spline_integrates_over_several_periods():
    def area(y):
        return float(
            interpolate.CubicSpline([0, 1, 3, 4], y, bc_type="periodic").integrate(-5, 9.5)
        )

    agree(area, (np.array([1.0, 3, -2, 1]),), (np.array([1.0, 3, -2, 2]),))


def test_a_monotone_spline_limits_its_slopes_as_scipy_does():
    def curve(y):
        return interpolate.PchipInterpolator([0, 1, 1.5, 4, 5], y)(np.linspace(-1, 6, 15))

    agree(curve, *((np.array(y),) for y in ([0.0, 1, 3, 4, 9], [0.0, 1, -9, -9, -8.9])))


def test_a_derivative_by_a_sparse_matrix_or_a_series_is_refused_and_not_none():
    def f(model):
        return model["scale"] * model["data"].sum()

    for data in (sparse.eye_array(2).tocsr(), pytest.importorskip("pandas").Series([1.0, 1.0])):
        with pytest.raises(tanoak.CompileError, match=f"cannot be by a {type(data).__name__}"):
            tanoak.grad(f)({"scale": 3.0, "data": data})
