"""Ufuncs, gathers, scatters, scans and histograms, on arrays that are long enough to vectorise."""

import math

import numpy as np
import pytest
import tanoak
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import erf

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=1301)
PLACES = RANDOM.integers(-40, 40, len(X))
ODD = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 5e-324, -2.0, 1e200])


def test_ufuncs_are_approximate_and_math_is_not():
    def both(x):
        return np.exp(x), x**x, erf(x), math.sin(x[0]), float(x[0]) ** 1.25

    lines = [line for line in tanoak.jit(both).ir(X).splitlines() if "fastmath<afn>" in line]
    assert [line.split(" = ")[1].split()[0] for line in lines] == [
        "math.exp",
        "math.powf",
        "math.erf",
    ]


def test_an_element_has_the_same_bits_alone_and_in_an_array():
    @tanoak.jit
    def twice(x):
        return np.tanh(np.exp(x)), np.array([np.tanh(np.exp(each)) for each in x])

    whole, one_by_one = twice(X)
    assert_array_equal(whole, one_by_one)
    assert_array_equal(twice(X[3:10])[0], whole[3:10])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_small_powers_and_their_slopes_call_no_function(dtype):
    def powers(x):
        return np.stack([x**-6, x**7, x**1.5])

    x = np.concatenate([ODD, X]).astype(dtype)
    values, slopes = tanoak.jvp(powers, (x,), (np.ones_like(x),))
    tolerance = 3 * np.finfo(dtype).eps
    assert_allclose(values, powers(x), tolerance)
    expected = np.stack([-6 * x**-7, 7 * x**6, 1.5 * abs(x) ** 0.5 + 0 * x**0.5])
    assert_allclose(slopes[:, len(ODD) :], expected[:, len(ODD) :], tolerance)


def test_gradient_through_a_gather_a_function_and_a_scatter():
    def messages(v, senders, receivers):
        totals = np.zeros_like(v)
        np.add.at(totals, receivers, np.tanh(v[senders]))
        return np.sum(totals**2)

    v, receivers = X[:40], PLACES[::-1].copy()
    totals, expected = np.zeros(40), np.zeros(40)
    np.add.at(totals, receivers, np.tanh(v[PLACES]))
    np.add.at(expected, PLACES, 2 * totals[receivers] / np.cosh(v[PLACES]) ** 2)
    assert_allclose(tanoak.grad(messages)(v, PLACES, receivers), expected, 1e-10)


def test_a_split_loop_sees_its_own_writes_through_another_argument():
    def feed(source, target, start):
        for i in range(len(source) - 1):
            start = target[i + 1] = np.sin(source[i]) + start / 2

    compiled = tanoak.jit(feed)
    for is_shared in (False, True):
        found, expected = X.copy(), X.copy()
        compiled(found if is_shared else X, found, X[0])
        feed(expected if is_shared else X, expected, X[0])
        assert_allclose(found, expected, 1e-9)


def test_a_gather_names_its_first_bad_index():
    gather, places = tanoak.jit(lambda v, places: v[places]), PLACES.copy()
    places[:2] = -40, 39
    assert_array_equal(gather(X[:40], places), X[:40][places])
    for bad in (40, -41, np.iinfo(int).min):
        places[[700, 900]] = bad, 99
        with pytest.raises(IndexError, match=f"index {bad} is out of bounds"):
            gather(X[:40], places)
    assert gather(X[:0], places[:0]).shape == (0,)


def test_scans_along_each_axis():
    def scans(a):
        return np.cumsum(a), a.cumsum(0), a.cumsum(1), a.T.cumprod(-1), a[:, :0].cumsum(1)

    a = X[:1260].reshape(6, 10, 21)
    for found, expected in zip(tanoak.jit(scans)(a), scans(a), strict=True):
        assert_array_equal(found, expected, strict=True)


def test_histograms_agree_on_and_beside_every_edge():
    def histograms(x, edges):
        return (
            np.histogram(x, 70, (-1.1, 2.3))[0],
            np.histogram(x, 70, (-1.1, 2.3), weights=np.ones_like(x))[0],
            np.histogram(x, edges)[0],
            np.searchsorted(edges, x),
            np.searchsorted(edges, x, "right"),
        )

    edges, compiled = np.linspace(-1.1, 2.3, 71), tanoak.jit(histograms)
    x = np.concatenate([X, ODD, edges, np.nextafter(edges, 9), np.nextafter(edges, -9)])
    for bins in (edges, edges[[0, 5, 5, 9, 70]], edges[:2]):
        for found, expected in zip(compiled(x, bins), histograms(x, bins), strict=True):
            assert_array_equal(found, expected, strict=True)


def test_positions_of_extremes_are_the_first_and_nan_wins():
    def positions(a):
        return a.argmax(), a.argmin(), a.argmax(0), a.argmin(1), np.flatnonzero(a > 1)

    a, compiled = np.round(X[:1260]).reshape(30, 42), tanoak.jit(positions)
    for each in (a, np.where(a == 2, np.nan, a), np.full_like(a, -np.inf)):
        for found, expected in zip(compiled(each), positions(each), strict=True):
            assert_array_equal(found, expected)


def test_maxima_of_columns_split_their_ties():
    def peaks(a, weights):
        return np.sum(a.max(0) * weights) + np.sum(a.prod(0))

    a, weights = np.round(X[:210] + 9).reshape(5, 42), X[-42:]
    is_peak = a == a.max(0)
    expected = is_peak * weights / is_peak.sum(0) + a.prod(0) / a
    value, slope = tanoak.value_and_grad(peaks)(a, weights)
    assert_allclose(value, peaks(a, weights), 1e-13)
    assert_allclose(slope, expected, 1e-13)


def test_a_python_loop_over_singles_keeps_its_order_and_compiles_silently(capfd):
    def sums(x):
        total = average = 0.0
        for i in range(len(x)):
            total += float(x[i])
        for i in range(len(x)):
            average = 0.5 * average + float(x[i])
        return total, average

    x = np.array([1e30, 1, -1e30, 1] * 16, np.float32)
    assert tanoak.jit(sums)(x) == sums(x)
    assert not capfd.readouterr().err
