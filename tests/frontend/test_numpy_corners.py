"""NumPy and SciPy at narrow integers, empty arrays, special values and rarer arguments."""

import cmath
import itertools
import math

import numpy as np
import pytest
import tanoak
from both_ways import agree, agreeing, check_gradient
from scipy import special, stats

pytestmark = pytest.mark.filterwarnings("ignore:All-NaN")

BYTES = np.array([255, 3, 200], np.uint8), np.array([201, 100, 7], np.uint8)
SHORTS = np.array([30000, -29000, 200], np.int16), np.array([201, 32767, 7], np.int16)
GRID = np.arange(24.0).reshape(2, 3, 4) % 7
MIDDLE = slice(1, 3)


@agreeing(BYTES, SHORTS)
def test_narrow_integers_do_not_wrap(a, b):
    return (
        np.average(a, weights=b),
        np.interp(0.5, [0, 1, 2], a),
        np.linspace(a[0], a[1], 3),
        np.gradient(a, b),
        np.isclose(b, b[::-1], atol=200),
        np.polysub([1.0, 2.0, 3.0], a),
        np.bincount(abs(a[:1])).shape,
        np.arange(b[2], b[0], 50),
        np.split(a, b[2] - 4),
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
    return special.logsumexp(x), np.linalg.norm(x)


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
    x = np.linspace(0, 1, 50)
    fit = tanoak.jit(lambda x, y: np.polyfit(x, y, 22))(x, np.sin(3 * x))
    assert np.max(abs(np.polyval(fit, x) - np.sin(3 * x))) < 1e-12


def test_slopes_where_a_value_is_exactly_zero():
    def at_the_ends(x):
        densities = stats.gamma.pdf(x, 2), stats.poisson.pmf(1, mu=x), stats.binom.pmf(2, 3, 1 - x)
        return (*densities, special.gammainc(1, x), special.gammaincc(x, 2.0), cmath.sqrt(x).real)

    values, slopes = tanoak.jvp(at_the_ends, (0.0,), (1.0,))
    assert values == (0, 0, 0, 0, 0, 0)
    assert slopes == pytest.approx((1, 1, 3, 1, special.exp1(2), math.inf))


@agreeing((np.array([[1, np.nan, 3], [np.nan] * 3, [4, 2, 9]]),), (np.ones((0, 3)),))
def test_summaries_of_each_row(a):
    return np.nanpercentile(a, [10, 70], axis=1, keepdims=True) if len(a) else np.sort(a, 1)


@agreeing((GRID[0], BYTES[0], np.array([True, False, True])))
def test_arguments_that_change_the_meaning(a, counts, flags):
    unchanged, viewed = a.copy(), a.copy()
    np.put(unchanged, [0], a[0, :0])
    np.ravel(viewed[::2][:1])[0] = 9
    return (
        (unchanged, viewed, np.take(a, flags), np.bincount(flags), np.square(flags)),
        (np.linalg.vector_norm(a, axis=(0, 1), ord=1), np.maximum.reduceat(a, [0, 2, 1], 1)),
        (np.cumsum(counts, dtype=np.uint8), np.mean(counts, dtype=int), np.block([[[a[0]]]])),
        (np.fmod(np.int8(-128), counts[1].astype(np.int8)), np.add(a, 1, out=None)),
        (np.diff(a, 0, prepend=0), np.arange(1e9, 1e9 + 0.01, 1e-3) - 1e9),
    )


@agreeing((1.0, "abcabc"))
def test_numbers_that_must_be_exact(x: float, word: str):
    exact = math.fsum([1e16, x, 1e-16]) - 1e16, math.gamma(18 * x) % 10, math.lgamma(x) == 0
    return exact, math.remainder(9e300, 2e300 * x), cmath.atanh(1e-10 - x), word.find("b", -3, 4)


@agreeing((np.array([1e10, np.inf, 2.0]),))
def test_huge_operands(x):
    return (
        (special.rel_entr(x + 1, x), special.xlogy(0, x), special.j1(x / 1e6)),
        (np.gradient(x), np.geomspace(x[0] ** -20, x[0] ** 20, 3)),
    )


def test_bad_arguments_raise():
    def call(case: int, v: np.ndarray):
        match case:
            case 0:
                np.digitize(v, v)
            case 1:
                np.diff(v, -1)
            case 2:
                np.bincount(np.arange(3), v[:1])
            case 3:
                np.copyto(np.arange(3), v)
            case 4:
                np.einsum("ii", v[None])
            case 5:
                sum(itertools.islice(v, -1))

    agree(call, *((case, np.array([1.0, 3, 2])) for case in range(6)))


@agreeing((GRID, 2), (GRID, 0), (GRID[:0], 3), (GRID, -1))
def test_repeating_evenly(x, count: int):
    return np.repeat(x, count, -2), np.repeat(x[:, 0].T, count)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_hypot_scales_exactly(dtype):
    limits = np.finfo(dtype)
    scales = np.array(
        [limits.smallest_subnormal, limits.tiny, 1, 2.0 ** (limits.maxexp - 5)], dtype
    )
    found = tanoak.jit(lambda scale: np.hypot(20 * scale, -21 * scale))(scales)
    assert found.tolist() == (29 * scales).tolist()
