"""Values, dtypes and errors of library functions at the edges of what they take."""

import math
import statistics

import numpy as np
import pytest
import tanoak

BOOLS, BYTES, COMPLEX = np.array([True, False]), np.array([3, 4], np.uint8), np.array([1j, 2])


@pytest.mark.parametrize(
    "f",
    [
        lambda n: np.array(list(range(n))),
        lambda n: np.sum([i > 0 for i in range(n)]),
        lambda n: np.append(list(range(n)), 7),
        lambda n: np.array(list(range(n)), int),
        lambda n: np.arange(3.0)[list(range(n))],
    ],
)
def test_an_empty_list_has_numpys_dtype(f):
    compiled = tanoak.jit(f)
    for n in (2, 0, 3):
        np.testing.assert_array_equal(compiled(n), f(n), strict=True)


@pytest.mark.parametrize(
    "f, a",
    [
        (lambda a: np.sign(a), BOOLS),
        (lambda a: np.positive(a), BOOLS),
        (lambda a: np.gradient(a), BOOLS),
        (lambda a: np.gcd(a, a), np.array([1.5])),
        (lambda a: np.quantile(a, 0.5), COMPLEX),
        (lambda a: np.digitize(a, [1.0]), COMPLEX),
    ],
)
def test_what_numpy_rejects_gives_no_value(f, a):
    for each in (f, tanoak.jit(f)):
        with pytest.raises((TypeError, tanoak.CompileError)):
            each(a)


@pytest.mark.parametrize(
    "f", [lambda a: np.hypot(a, 3), lambda a: np.radians(a), lambda a: np.angle(a)]
)
def test_what_numpy_computes_in_float16_is_refused(f):
    assert f(BYTES).dtype == np.float16
    with pytest.raises(tanoak.CompileError, match="float16"):
        tanoak.jit(f, strict=True)(BYTES)
    wider = BYTES.astype(np.int16)
    np.testing.assert_allclose(tanoak.jit(f)(wider), f(wider), rtol=1e-6, strict=True)


def test_a_diagonal_is_filled_from_its_own_matrix_as_in_numpy():
    def fill(a):
        np.fill_diagonal(a, a[::-1, 0])
        np.fill_diagonal(a[::-1], a[:2, 1:])
        return a

    a = np.arange(9.0).reshape(3, 3)
    np.testing.assert_array_equal(tanoak.jit(fill)(a.copy()), fill(a))


def test_isclose_rounds_a_python_float_to_float32():
    is_equal = tanoak.jit(lambda a: np.isclose(a, 0.7, 0, 0))
    assert is_equal(np.array([0.1, 0.7], np.float32)).tolist() == [False, True]


def test_a_remainder_by_a_divisor_that_is_not_finite():
    remainder = tanoak.jit(lambda x, y: math.remainder(x, y))
    assert remainder(3.0, math.inf) == 3 and math.isnan(remainder(3.0, math.nan))
    assert remainder(1.7e308, 1e308) == math.remainder(1.7e308, 1e308)
    with pytest.raises(ValueError):
        remainder(math.inf, math.inf)


def test_rounding_up_past_the_largest_float_raises():
    with pytest.raises(OverflowError):
        tanoak.jit(lambda x: round(x, -308))(1.7e308)


def test_the_log_gamma_of_a_subnormal_number():
    assert tanoak.jit(lambda x: math.lgamma(x))(1e-310) == pytest.approx(math.lgamma(1e-310))


def test_a_deviation_whose_square_is_out_of_range():
    deviation = tanoak.jit(lambda xs: statistics.stdev(xs))
    for xs in ([1e308, -1e308], [1e-200, 3e-200], [1.0, 2.0]):
        assert deviation(xs) == pytest.approx(statistics.stdev(xs), abs=0)
    with pytest.raises(OverflowError):
        tanoak.jit(lambda xs: statistics.variance(xs))([1e308, -1e308])


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_statistics_keeps_the_class_of_numpys_scalars(dtype):
    def summary(a):
        return statistics.mean(a), statistics.pvariance(a)

    a = np.array([1, 2, 4, 7], dtype)
    assert repr(tanoak.jit(summary)(a)) == repr(summary(a))


def test_a_floor_quotient_of_zero_has_the_sign_of_the_true_one():
    quotient = tanoak.jit(lambda x, y: x // y)
    for x, y in [(-1.0, -3.0), (1.0, 3.0), (-0.0, 3.0), (0.0, -3.0), (-2.0, -math.inf)]:
        assert repr(quotient(x, y)) == repr(x // y)
