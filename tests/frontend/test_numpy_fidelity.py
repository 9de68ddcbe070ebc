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
