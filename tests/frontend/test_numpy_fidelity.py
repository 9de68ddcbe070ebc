"""NumPy's and SciPy's own promotion, wrapping, end points and small terms."""

import numpy as np
import pytest
import tanoak
from both_ways import agreeing, check_gradient
from numpy.polynomial import chebyshev, legendre, polynomial
from scipy import special, stats

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SINGLES = np.array([0.1, 0.2, 0.3, 0.7], np.float32)
BYTES = np.array([200, 3, 255, 100], np.uint8)


def both(function, *arguments, **options):
    return tanoak.jit(function, **options)(*arguments), function(*arguments)


@pytest.mark.parametrize("weights", [None, np.array([1.0, 3.0])])
def test_logsumexp_keeps_a_small_term(weights):
    found, expected = both(lambda a, b: special.logsumexp(a, b=b), np.array([0.0, -40.0]), weights)
    assert found == pytest.approx(expected, abs=0)


@pytest.mark.parametrize("a", [[0.0, 0.0, -1.0], [1.0, 2.0, 0.5]])
def test_the_slope_of_logsumexp_holds_at_a_tie(a):
    check_gradient(lambda a: special.logsumexp(a) + special.logsumexp(a, b=a + 2), np.array(a))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_vector_sines_stay_within_one(dtype):
    angles = (np.arange(-64, 64) * np.pi / 2).astype(dtype)
    waves = tanoak.jit(lambda a: (np.sin(a), np.cos(a)), fastmath=True)(angles)
    assert np.max(np.abs(waves)) <= 1


@agreeing((BYTES, 0.5), (SINGLES, 0.5))
def test_series_have_numpys_types_and_wrap_where_it_does(a, x):
    return (
        (chebyshev.chebval(a, [1, 2, 3, 4]), chebyshev.chebval(x, a), chebyshev.chebval(a, [2])),
        (legendre.legval(a, [1, 2, 3, 4]), legendre.legval(x, a), polynomial.polyval(x, a)),
        (polynomial.polyder(a), polynomial.polyvander(a, 2), np.polyder(a, 0)),
    )


@pytest.mark.parametrize(
    "density",
    [
        lambda a: stats.norm.pdf(a, a[::-1]),
        lambda a: stats.t.logpdf(1.0, a),
        lambda a: stats.binom.logpmf(2, a, 0.5),
        lambda a: stats.lognorm.logpdf(2.0, a),
    ],
)
def test_integers_that_would_wrap_inside_scipy_raise(density):
    found, expected = both(density, np.full(2, 5, np.uint32))
    np.testing.assert_allclose(found, expected)
    with pytest.raises(ValueError, match="wrap round"):
        tanoak.jit(density)(np.array([2**32 - 1, 5], np.uint32))


@agreeing((BYTES,), (BYTES.astype(np.int8),))
def test_differences_wrap_where_numpys_do(a):
    return np.unwrap(a), np.quantile(a, 1), np.percentile(a.astype(np.int8), [30, 60])


@agreeing((np.full((3, 2), 1_700_000_000_000_000_000) * [1, 4],))
def test_means_of_large_integers_do_not_wrap(a):
    return np.nanmean(a, 0), np.mean(a, where=a > 0), np.nanstd(a)


@agreeing((SINGLES, 0.7))
def test_a_python_float_that_numpy_makes_an_array_is_double(a, x):
    return (
        (np.searchsorted(a, x), np.digitize(x, a), np.isin(x, a), np.array_equal(a[3], x)),
        (np.multiply.outer(a, x), np.einsum("i,", a, x), np.clip(x, a, a), np.interp(x, a, a)),
    )


@agreeing((SINGLES,), (BYTES // 2,), (BYTES,), (np.zeros(0),))
def test_vectorize_takes_its_dtype_from_numpys_scalars(a):
    return np.vectorize(lambda x: 2 * x)(a)


@agreeing((np.zeros((2, 3, 4)), np.ones(2)))
def test_c_joins_along_the_last_axis(cube, vector):
    return np.c_[cube, cube], np.c_[vector, cube[:, 0]], np.c_[1, 2.0]


def test_decades_are_exact():
    def decades(stop, x):
        return np.geomspace(1, stop, 16), np.geomspace(-1000, -1, 4), np.round(x, -5)

    for found, expected in zip(*both(decades, 10**15, 123456.0), strict=True):
        np.testing.assert_array_equal(found, expected)


@agreeing((np.zeros(2),), (np.zeros(2, complex),))
def test_the_conj_method_copies_only_complex_arrays(a):
    a.conj()[0] = 9
    np.conj(a)[1] = 9


@agreeing(*((case, x) for x in (np.int64(300), np.int64(-3), np.float64(200)) for case in range(6)))
def test_a_numpy_scalar_must_fit_a_signed_element(case: int, x):
    a = np.zeros(2, np.int8)
    match case:
        case 0:
            a[0] = x
        case 1:
            a.fill(x)
        case 2:
            a[:] = [x, x]
        case 3:
            a = np.array([x for _ in a], np.int8)
        case 4:
            a[[0]] = np.int64(x)
        case 5:
            a.astype(np.uint8)[0] = np.int64(x)
    return a


@agreeing(*((case, n) for n in (300, 3) for case in range(3)))
def test_python_ints_in_a_list_must_fit(case: int, n: int):
    a = np.zeros(2, np.int8)
    if case == 0:
        a[:] = [n, 1]
    elif case == 1:
        a.put(0, n)
    return np.insert(a, 0, n) if case == 2 else a


@agreeing((np.array([True, False, True]),))
def test_bools_keep_numpys_dtypes(a):
    return np.conj(a), np.vdot(a, a), np.correlate(a, a), a**a, a // a[0], np.reciprocal(a[:1])
