"""NumPy and SciPy at narrow integers, empty arrays, special values and rarer arguments."""

import math

import numpy as np
import pytest
import tanoak
from both_ways import agreeing, check_gradient
from scipy import special, stats

pytestmark = pytest.mark.filterwarnings("ignore:All-NaN")

BYTES = np.array([255, 3, 200], np.uint8), np.array([201, 100, 7], np.uint8)
SHORTS = np.array([30000, -29000, 200], np.int16), np.array([201, 32767, 7], np.int16)
GRID = np.arange(24.0).reshape(2, 3, 4) % 7
MIDDLE = slice(1, 3)


@agreeing(BYTES, SHORTS)
def test_narrow_integers_do_not_wrap(a, b):
    return (
        np.clip(a, -70000, 70000),
        np.average(a, weights=b),
        np.interp(0.5, [0, 1, 2], a),
        np.linspace(a[0], a[1], 3),
        np.gradient(a, b),
        np.isclose(b, b[::-1], atol=200),
        np.polysub([1.0, 2.0, 3.0], a),
        np.bincount(abs(a[:1])).shape,
        np.arange(b[2], b[0], 50),
        np.split(a, b[2] - 4),
        np.roll(a, np.uint64(b[2])),
    )


@agreeing((BYTES[0], 255), (BYTES[0], 256))
def test_an_int_must_fit_the_array_that_it_meets(a, bound: int):
    return np.minimum(a, bound)


@agreeing((np.array([1, 2], np.uint32),), ([1.0, 2.0],))
def test_scipy_takes_unsigned_arrays_and_lists(x):
    return special.expit(x), special.ndtr(x), special.logsumexp(x), stats.poisson.pmf(x, 2.0)


@agreeing((1e15,), (1e3,), (math.inf,))
def test_large_parameters(n: float):
    finite = min(n, 1e15)
    ways = special.comb(finite, 2)
    return stats.t.logpdf(1.0, n), special.betaln(finite, 0.5), ways, special.exprel(n / 10)


@agreeing((np.zeros(0),), (np.array([np.nan]),), (np.array([1.0, np.inf]),))
def test_histogram_of_nothing_finite(x):
    return np.histogram(x, 3)


@agreeing((np.array([1.0, 2.0, np.nan]),), (np.array([1.0, 2.0, np.inf]),), (np.full(3, np.nan),))
def test_special_values(x):
    return np.interp([1.0, 1.5], [0, 1, 2], x), np.nanpercentile(x[:2], 50), special.gamma(-x[:2])


@agreeing((np.zeros(0),))
def test_empty_reductions(x):
    return special.logsumexp(x), np.linalg.norm(x, np.inf)


@agreeing((GRID,))
def test_rarer_forms_of_axes_and_counts(x):
    return (
        np.sort(x, axis=None),
        np.median(x, axis=(0, 2)),
        np.gradient(x, axis=(0, 2)),
        np.take_along_axis(x, np.array([5]), None),
        np.tile(x[0, 0], [2, 1]),
        np.roll(x, [1, 2], axis=(0, 1)),
        np.kron(2.0, x[0, 0, MIDDLE]),
    )


def test_a_weight_of_zero_has_a_slope():
    check_gradient(lambda b: special.logsumexp(np.array([1.0, 2.0]), b=b), np.array([1.0, 0.0]))


def test_curvature_at_a_removable_singularity():
    curvature = tanoak.hessian(lambda x: np.sinc(x) + np.i0(x) + ((x + 0j) ** (x * 0 + 2)).real)
    assert [curvature(0.0), curvature(1e-9)] == pytest.approx([2.5 - math.pi**2 / 3] * 2)


@agreeing((np.full((1000, 1000), 300.1, np.float32),))
def test_a_long_float32_sum(x):
    return x.mean(), x.sum()


@agreeing((np.full(3, -1e9, np.float32),))
def test_log_softmax_of_a_masked_row(x):
    return special.log_softmax(x)


@agreeing((GRID, np.array([0, 2, 1])))
def test_an_ellipsis_for_no_axes_parts_two_indices(x, i):
    return x[:, i, ..., i], x[:, i, i]


def test_least_squares_leaves_a_small_residual():
    x = np.linspace(0, 1, 30)
    powers = np.vander(x, 14)
    solution = tanoak.jit(lambda a, y: np.linalg.lstsq(a, y)[0])(powers, np.sin(x))
    assert np.linalg.norm(powers @ solution - np.sin(x)) < 1e-13


def test_a_defective_eigenvalue_has_no_slope():
    slope = tanoak.grad(lambda a: np.sum(np.linalg.eigvals(a) ** 2).real)
    assert slope(np.eye(2)).tolist() == [[2, 0], [0, 2]]
    with pytest.raises(ValueError, match="one eigenvector"):
        slope(np.array([[0.0, 1.0], [-1.0, -2.0]]))
