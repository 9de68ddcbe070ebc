"""`cmath` and NumPy's complex functions at huge, tiny, infinite and signed-zero operands."""

import cmath
import itertools
import math

import numpy as np
import pytest
import tanoak
from both_ways import check_gradient

SIZES = [0.0, 5e-324, 1e-200, 1e-9, 0.6, 1.0, 2.0, 709.9, 1e200, 1.7e308, math.inf]
PARTS = [*SIZES, *(-size for size in SIZES), math.nan]
POINTS = [complex(x, y) for x, y in itertools.product(PARTS, PARTS)]
NAMES = "sqrt exp log log10 sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh"


def agrees(found, expected, has_sign):
    if math.isnan(expected):
        return math.isnan(found)
    is_close = math.isclose(abs(found), abs(expected), rel_tol=1e-13, abs_tol=1e-320)
    return is_close and (math.copysign(1, found) == math.copysign(1, expected) or not has_sign)


@pytest.mark.parametrize("name", NAMES.split())
def test_function_agrees_with_cmath(name):
    function = getattr(cmath, name)
    compiled, wrong = tanoak.jit(lambda z: function(z)), []
    for z in POINTS:
        try:
            expected = function(z)
        except (ValueError, OverflowError):
            continue
        found = compiled(z)
        # C leaves the sign open where a NaN comes in, or an infinite angle.
        has_sign = not cmath.isnan(z) and not (math.isinf(z.real) and math.isinf(z.imag))
        pairs = (found.real, expected.real), (found.imag, expected.imag)
        if not all(agrees(*pair, has_sign) for pair in pairs):
            wrong.append((z, found, expected))
    assert wrong[:4] == []


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.complex128, 1e-14), (np.complex64, 1e-6)])
def test_the_exponential_of_an_array_agrees_with_numpy(dtype, tolerance):
    with np.errstate(all="ignore"):
        z = np.array([*POINTS, 88.9 + 1j]).astype(dtype)
        expected = np.exp(z)
    found = tanoak.jit(lambda z: np.exp(z))(z)
    for part in np.real, np.imag:
        np.testing.assert_allclose(part(found), part(expected), tolerance, 1e-320)


def test_quotients_agree_with_numpy():
    parts = [0.0, -0.0, 1e-100, -0.6, 2.0, 1e100, math.inf, math.nan]
    z = np.array([complex(*pair) for pair in itertools.product(parts, parts)])
    with np.errstate(all="ignore"):
        expected = z[:, None] / z
    found = tanoak.jit(lambda z: z[:, None] / z)(z)
    for part in np.real, np.imag:
        np.testing.assert_allclose(part(found), part(expected), 1e-14)


def test_contractions_with_short_and_long_sums():
    def products(x, y):
        z = x + 1j * x[::-1]
        return np.einsum("bik,iok->bok", z, y * (1 + 2j)), z.transpose(2, 0, 1) @ y[:, :, 0]

    compiled, random = tanoak.jit(products), np.random.default_rng(0)
    for depth in 3, 9:
        x, y = random.normal(size=(2, depth, 4)), random.normal(size=(depth, 5, 4))
        for found, expected in zip(compiled(x, y), products(x, y), strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-12)


def test_rect_at_infinity():
    compiled = tanoak.jit(lambda r, phi: cmath.rect(r, phi))
    for r, phi in (math.inf, 0.0), (-math.inf, 0.0), (0.0, math.inf), (math.inf, 2.0):
        assert compiled(r, phi) == cmath.rect(r, phi)


def test_numpy_divides_by_zero_and_orders_nans():
    z = np.array([1 - 2j, complex(0, math.nan)])
    quotient, is_less = tanoak.jit(lambda z: (z / (z[0] * 0), z < 5))(z)
    assert quotient[0] == complex(math.inf, -math.inf)
    assert is_less.tolist() == [True, False]


def test_numpy_does_not_overflow_on_the_way():
    z = np.array([1e308 + 1e308j, -1e308 + 1e-300j, 1 + 1e-9j])
    found = tanoak.jit(lambda z: (np.sqrt(z), np.log(z), np.arccosh(z)))(z)
    np.testing.assert_allclose(found, (np.sqrt(z), np.log(z), np.arccosh(z)), rtol=1e-14)


@pytest.mark.parametrize("point", [(1.0, 0.0), (0.0, 0.9), (0.8, 0.8), (-3.0, 0.5)])
def test_slopes_hold_on_the_axes(point):
    def total(p):
        z = complex(*p)
        w = cmath.log(z) + cmath.sqrt(z) + cmath.exp(z) + cmath.sin(z) + cmath.tanh(z)
        return w.real + 2 * w.imag + abs(cmath.asinh(z / 2))

    check_gradient(total, point)
