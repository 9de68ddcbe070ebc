"""B-splines, regular grids, `poly1d` and descriptive statistics agree with SciPy and NumPy."""

import numpy as np
from both_ways import check_gradient
from scipy import interpolate, stats

KNOTS = np.linspace(0, 2, 7)
TABLE = interpolate.UnivariateSpline(KNOTS, np.sin(KNOTS), s=0, ext="const")
GRID = interpolate.RegularGridInterpolator((KNOTS, KNOTS), np.cos(np.outer(KNOTS, KNOTS)))


def test_splines_have_derivatives_by_their_values_and_their_points():
    def f(x):
        fitted = interpolate.splrep(KNOTS, np.exp(x[0] * KNOTS))
        return np.sum(interpolate.splev(x, fitted, der=1) * TABLE(x)) + GRID((x[0], x[1]))

    check_gradient(f, np.array([0.4, 1.1, 2.5]))


def test_statistics_and_polynomials_have_derivatives():
    def f(x):
        slope, _, _, chance, error = stats.linregress(KNOTS[:4], x)
        return slope + chance + error + stats.skew(x) + np.poly1d(x).deriv()(0.5)

    check_gradient(f, np.array([0.4, 1.1, 2.5, 1.0]))
