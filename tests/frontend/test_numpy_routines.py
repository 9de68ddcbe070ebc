"""NumPy's and SciPy's larger routines: their values, and their slopes against differences."""

import statistics

import numpy as np
import pytest
import scipy.linalg
import scipy.signal
import tanoak
from both_ways import agreeing, assert_same, slope_by_differences
from scipy import special, stats

_random = np.random.default_rng(0)
A, CUBE = _random.normal(size=(3, 4)), _random.normal(size=(2, 4, 3))
SQUARES = [_random.normal(size=(n, n)) for n in (1, 2, 3, 5)]


def differentiable(*points):
    """Turn a function that gives a tuple of arrays into a test, with one compilation."""

    def make_test(function):
        def loss(x):
            results = function(x)
            return sum(np.sum(np.sin(np.real(each) + 1)) for each in results), results

        def test():
            for x in points:
                slope, results = tanoak.grad(loss, has_aux=True)(x)
                assert_same(results, function(x))
                expected = slope_by_differences(lambda moved: loss(moved)[0], x)
                np.testing.assert_allclose(slope.ravel(), expected, rtol=1e-5, atol=1e-6)

        return test

    return make_test


@agreeing((np.array([[200, 100], [255, 7]], np.uint8),))
def test_sums_of_bytes(a: np.ndarray):
    total = a.sum()
    return total, a.prod(0), total / 2, a.sum(1) - total, total + np.int64(1)


@agreeing((A, CUBE), (A.T, CUBE))
def test_products_of_three_dimensions(a: np.ndarray, c: np.ndarray):
    return np.dot(a, c), np.tensordot(c, a, 1), np.trace(c, 1, 1, 2)


@agreeing((A,))
def test_masked_arithmetic(a: np.ndarray):
    return (
        np.divide(1, a, out=np.zeros_like(a), where=a > 0),
        a.mean(where=a > 0),
        a[np.s_[1:, ::2]].max(initial=0.0),
        a[:1].squeeze(),
    )


def test_the_vectors_of_equal_eigenvalues_have_no_slope():
    with pytest.raises(ValueError, match="are equal"):
        tanoak.jvp(lambda a: np.linalg.eigh(a).eigenvectors, (np.eye(2),), (np.ones((2, 2)),))


@agreeing(*((a,) for a in SQUARES), (np.triu(SQUARES[-1]),), (np.roll(np.eye(3), 1, 0),))
def test_general_eigenvalues(a: np.ndarray):
    values, vectors = np.linalg.eig(a)
    return values, abs(vectors)


def test_the_slope_of_a_determinant_with_a_column_of_zeros():
    slope = tanoak.grad(lambda a: np.linalg.det(a))(np.array([[0.0, 1.0], [0.0, 2.0]]))
    assert_same(slope, np.array([[2.0, 0.0], [-1.0, 0.0]]))


@agreeing((A, -np.inf), (A, 1.0), (A, 3.0))
def test_banded_solving_and_norms(a: np.ndarray, order: float):
    return scipy.linalg.solve_banded((1, 1), a, a[0]), np.linalg.norm(a, order, axis=1)


@differentiable(A[0], CUBE.ravel()[:6])
def test_signals_and_polynomials(x: np.ndarray):
    return (
        np.fft.irfft(np.fft.fft(x) * 1j, 5),
        scipy.signal.lfilter(x[:2], [2.0, x[2]], x),
        np.polyval(np.polyder(x), x),
        np.polynomial.legendre.legval(0.3, x),
    )


@differentiable(np.array([0.02, 0.4, 0.97]))
def test_special_functions(p: np.ndarray):
    return (
        special.digamma(9 * p - 4),
        special.gammainc(1 + p, 5 * p),
        special.j1(30 * p),
        special.ellipe(p),
        stats.norm.ppf(p),
        stats.norm.logcdf(-30 * p, scale=3),
        stats.beta.logpdf(p, 2, 1 + p),
    )


@differentiable(A)
def test_summaries(a: np.ndarray):
    return np.cov(a), np.average(a, 1, abs(a[0]))


@agreeing(([1, 2, 7],), ([1, 2, 4, 9],), ([1],))
def test_statistics_of_integers(counts: list[int]):
    return 1.0 * statistics.median(counts), 1.0 * statistics.variance(counts)


@agreeing((A[:1],), (A,))
def test_routines_take_arrays_whose_rank_varies(a: np.ndarray):
    return np.argsort(a.squeeze())


_along_rows = np.vectorize(lambda row, scale: row[::-1] * scale, [float], signature="(n),()->(n)")


@agreeing(
    (np.arange(12.0).reshape(2, 1, 2, 3), np.arange(9).reshape(3, 3)),
    (np.ones((2, 1, 2, 2)), np.ones((3, 3), int)),
    (np.ones((0, 1, 2, 3)), np.ones((3, 3), int)),
)
def test_vectorize_with_a_signature(matrices, vectors):
    apply = np.vectorize(lambda m, v: (m @ v, v.sum()), signature="(m,n), (n) -> (m),()")
    return apply(matrices, vectors), _along_rows(vectors, vectors[0]), _along_rows(vectors[0], 2)


@agreeing(
    (np.array([1 + 1e-15j, 2]), 100), (np.array([1 + 1e-9j, 2]), 100), (np.array([1e-9j]), 1e-8)
)
def test_real_if_close(z, tolerance):
    return np.real_if_close(z, tolerance) * 2, np.real_if_close(z[0], tol=tolerance)


@agreeing((A, 2.0))
def test_vectorize_with_several_outputs(a, x):
    both = np.vectorize(lambda u, v: (u * v, u > v))
    return both(a, a[0]), both(x, x)


@agreeing((A, [np.dtype(np.float32)] * 2))
def test_column_major_copies_and_starred_dtypes(a, dtypes):
    return np.asfortranarray(a), np.zeros(1, np.result_type(*dtypes))


def test_an_array_of_none_is_left_to_cpython():
    def f(x, n):
        return x * np.array([[None] * n]).T.shape[0]

    assert tanoak.grad(f)(1.0, 3) == 3.0
