"""The rules of `numpy.linalg` and `scipy.linalg`, against differences of the libraries' values."""

import numpy as np
import pytest
import scipy.linalg as sl
import tanoak
from numpy import linalg as la
from tanoak.backend.state import set_memory_limit

SQUARE = (1, 1), (3, 3), (14, 14)
"""The last is too large for the inline code."""
RECTANGULAR = (*SQUARE, (5, 3), (3, 5), (4, 3))


def normal(shape, dtype=float, seed=0):
    real, imag = np.random.default_rng(seed).normal(size=(2, *shape))
    return real + 1j * imag if dtype is complex else real


def differences(f, a, d, h=2e-4):
    """The first and second derivatives along `d`, to the fourth order."""
    far, near = (np.array([f(a + k * h * d), f(a - k * h * d)]) for k in (2, 1))
    first = (8 * near - far) @ [1, -1] / (12 * h)
    return first, ((16 * near - far).sum() - 30 * f(a)) / (12 * h * h)


def derivatives(f):
    """A function that gives the value, the slope in both modes, and the curvature along `d`."""

    def along(a, d):
        (value, gradient), (slope, change) = tanoak.jvp(tanoak.value_and_grad(f), (a,), (d,))
        return value, slope, np.vdot(gradient, d).real, np.vdot(change, d).real

    return tanoak.jit(along)


def check(compiled, f, a):
    d = normal(a.shape, complex if np.iscomplexobj(a) else float, seed=1) / len(a)
    value, forward, reverse, curvature = compiled(a, d)
    first, second = differences(f, a, d)
    assert value == pytest.approx(f(a), 1e-9)
    assert (forward, reverse) == pytest.approx((first, first), 1e-5, 1e-7)
    assert curvature == pytest.approx(second, 1e-4, 1e-4)


def twice_differentiable(shapes, dtype=float):
    """Turn a function that gives a tuple of arrays into a test, with one compilation."""

    def make_test(function):
        def loss(a):
            return sum(np.sum(np.sin(x.real + 1) + np.sin(2 * x.imag)) for x in function(a))

        def test():
            compiled = derivatives(loss)
            for shape in shapes:
                check(compiled, loss, normal(shape, dtype))

        return test

    return make_test


def regular(a):
    return a / 4 + 2 * np.eye(len(a))


@twice_differentiable(SQUARE)
def test_solves_whose_results_are_then_changed(a):
    x, inverse = la.solve(regular(a), a[0]), la.inv(regular(a))
    x[0] *= x[-1]
    inverse[0] += x
    return x, inverse, sl.solve_banded((1, 1), np.vstack((a[0], a[-1] + 9, a[0] ** 2)), a[0])


@twice_differentiable(SQUARE)
def test_cholesky_and_log_determinants(a):
    lower = la.cholesky(regular(a) + np.eye(len(a)))
    return lower, sl.solve_triangular(lower, a[0], "T", True), *la.slogdet(regular(a))


@twice_differentiable(RECTANGULAR)
def test_lu(a):
    return sl.lu(a, permute_l=True)


@twice_differentiable(RECTANGULAR)
def test_complete_qr(a):
    return la.qr(a, "complete")


@twice_differentiable(SQUARE, complex)
def test_hermitian_eigenvectors_keep_lapacks_phases(a):
    return la.eigh(a, "U")


@twice_differentiable(RECTANGULAR)
def test_singular_vectors_and_the_condition_number(a):
    return *la.svd(a, full_matrices=False), 1 / la.cond(a)


@twice_differentiable(RECTANGULAR)
def test_the_pseudo_inverse_of_a_matrix_of_rank_one(a):
    return (la.pinv(np.outer(2 + a[:, 0], 2 + a[0])),)


@twice_differentiable(RECTANGULAR)
def test_polar_factors(a):
    return sl.polar(a)


@pytest.mark.parametrize("function", [sl.expm, sl.logm])
def test_matrix_functions_at_repeated_eigenvalues(function):
    """The rule of the logarithm goes through that of the square root."""

    def entry(a):
        return function(a)[0, 1].real + function(a)[2, 0].real ** 2

    compiled = derivatives(entry)
    for a in (np.eye(3), np.eye(3) + np.eye(3, k=1), regular(normal((3, 3)))):
        check(compiled, entry, a)


def test_a_truncated_pseudo_inverse_feels_the_values_that_it_drops():
    def f(a):
        return np.sum(np.sin(la.pinv(a, 0.5)))

    a, d = normal((4, 3)), normal((4, 3), seed=1)
    assert la.matrix_rank(a, rtol=0.5) < 3
    assert np.vdot(tanoak.grad(f)(a), d) == pytest.approx(differences(f, a, d)[0])


# Repeated values

U = np.array([1.0, 2.0, 2.0])


def by_eigh(a, case):
    w, v = la.eigh(a)
    if case == 0:
        return v[0, -1] ** 2 + w[-1] ** 2
    return ((v * np.log(w)) @ v.T)[0, 1] if case == 1 else np.sum((w - 1) ** 2)


def test_only_the_vectors_that_are_read_need_simple_values():
    d = normal((3, 3), seed=1)

    def along(a, case):
        return tanoak.jvp(lambda a: tanoak.value_and_grad(by_eigh)(a, case), (a,), (d,))[1]

    compiled, a = tanoak.jit(along), np.eye(3) + np.outer(U, U)
    slope, change = compiled(a, 0)
    expected = differences(lambda a: by_eigh(a, 0), a, d)
    assert (slope, np.vdot(change, d)) == pytest.approx(expected, 1e-5)
    # In the first two, every seed of a vector is zero, though the answer is not.
    for a, case in ((np.eye(3), 1), (np.eye(3), 2), (np.diag([1, 1 + 1e-6, 3]), 1)):
        with pytest.raises(ValueError, match="are equal, or nearly so"):
            compiled(a, case)


def test_a_simple_eigenvector_beside_a_jordan_block():
    def leading(a):
        w, v = la.eig(a)
        return abs(v[0, np.argmax(w.real)]) ** 2

    a, d = np.array([[1.0, 1, 2], [0, 1, 1], [0, 0, 3]]), normal((3, 3))
    assert np.vdot(tanoak.grad(leading)(a), d) == pytest.approx(differences(leading, a, d)[0])


@tanoak.grad
def slope_of_powers(a, cubes):
    w = np.linalg.eigvals(a)
    return np.sum(w**3 if cubes else w**2).real


def test_the_slope_of_eigenvalues_alone():
    """The sum of their cubes is the trace of the matrix's."""
    a = np.array([[1.0, -2, 0], [3, 1, 1], [0, 1, 4]])
    np.testing.assert_allclose(slope_of_powers(a, True), 3 * (a @ a).T, atol=1e-12)


def test_a_defective_eigenvalue_has_no_slope():
    assert slope_of_powers(np.eye(2), False).tolist() == [[2, 0], [0, 2]]
    with pytest.raises(ValueError, match="one eigenvector"):
        slope_of_powers(np.array([[0.0, 1.0], [-1.0, -2.0]]), False)


def test_a_null_space_has_a_derivative_but_its_basis_has_none():
    def f(a, reads_basis):
        basis = sl.null_space(a)
        return basis[0, 0] if reads_basis else (basis @ basis.T)[0, 1]

    slope = tanoak.grad(f)
    for shape, reads_basis in (((2, 4), 0), ((3, 4), 1)):
        a, d = normal(shape), normal(shape, seed=1)
        expected = differences(lambda a, reads=reads_basis: f(a, reads), a, d)[0]
        assert np.vdot(slope(a, reads_basis), d) == pytest.approx(expected)
    with pytest.raises(ValueError, match="are equal"):
        slope(normal((2, 4)), 1)


def test_qr_needs_all_columns_but_the_last_to_be_independent():
    def f(a):
        return np.sum(np.sin(la.qr(a).Q + la.qr(a).R))

    a, d, slope = normal((3, 3)), normal((3, 3), seed=1), tanoak.grad(f)
    a[:, 2] = a[:, 0] + a[:, 1]
    assert np.vdot(slope(a), d) == pytest.approx(differences(f, a, d)[0])
    with pytest.raises(ValueError, match="linearly dependent"):
        slope(a[:, [0, 0, 1]].copy())


def test_the_gradient_of_a_solve_takes_a_few_matrices():
    a, slope = regular(normal((400, 400))), tanoak.grad(lambda a: la.solve(a, a[0] ** 2)[0])
    former = set_memory_limit(6 * a.nbytes)
    try:
        found = slope(a)
    finally:
        set_memory_limit(former)
    expected = -np.outer(la.inv(a)[0], la.solve(a, a[0] ** 2))
    np.testing.assert_allclose(found[1:], expected[1:], atol=1e-8)


def test_a_rule_on_floats_keeps_a_vanishing_zero_from_cancelling_its_pole():
    root = tanoak.rule(vjp=lambda x, seed: seed / (2 * np.sqrt(x)))(lambda x: np.sqrt(x))
    assert np.isnan(tanoak.grad(lambda x: root(x) * root(x))(0.0))


def test_zero_coefficients_have_a_slope_or_an_error():
    slope = tanoak.grad(lambda p: np.sum(np.real(np.roots(np.polymul([0.0, 2.0], p))) ** 2))
    # The squares of the roots of a x² + b x + c add up to (b / a)² - 2 c / a.
    assert slope(np.array([1.0, -3, 0])) == pytest.approx([-18, -6, -2])
    with pytest.raises(ValueError, match="leading zeros"):
        slope(np.array([0.0, 1, 2]))
    with pytest.raises(ValueError, match="repeated root"):
        slope(np.array([1.0, -3, 3, -1]))


def test_the_curvature_of_a_singular_determinant():
    curvature = tanoak.hessian(lambda a: np.linalg.det(a))
    nearly = np.array([[0.1, 0.1 / 3, 1], [0.7, 0.7 / 3, 2], [0.9, 0.9 / 3, 4]])
    signs = np.cross(np.eye(3)[:, None], np.eye(3))
    for a in (np.zeros((3, 3)), np.ones((3, 3)), nearly):
        expected = np.einsum("ikm,jln,mn->ijkl", signs, signs, a)
        np.testing.assert_allclose(curvature(a), expected, atol=1e-14)


def test_a_solve_inside_nested_tries_has_a_hessian():
    def f(x):
        try:
            try:
                y = np.linalg.solve(np.diag(x), np.ones(2))
            except np.linalg.LinAlgError:
                y = np.linalg.solve(np.diag(x + 1), np.ones(2))
        except ValueError:
            return 0.0
        return np.sum(y)

    np.testing.assert_allclose(tanoak.hessian(f)(np.array([1.0, 2.0])), np.diag([2, 0.25]))
