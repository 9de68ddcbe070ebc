"""B-splines and regular grids from `scipy.interpolate`.

SciPy finds the knots and the coefficients, which are linear in the values that they interpolate.
Compiled code evaluates them. What the stand-ins lack runs in CPython, on the real objects.
"""

from dataclasses import dataclass

import numpy as np

from ....frontend.markers import Unsupported
from ....frontend.registry import replaces
from ...derivatives.routines.residuals import derivative_order
from ...numpy.routines.arrays import as_vector, tabulate
from ...numpy.routines.kernels import kernel
from ...python.routines.callbacks import in_python
from ...python.routines.compile_time import has_floats, known, refuse
from .. import fitting
from ..classes import SciPyClass
from .filters import linear_call

_ZEROS, _RAISES, _CLAMPS, _NAN = 1, 2, 3, 4
"""What a spline does beyond its ends, unless it extrapolates. FITPACK has the first three."""


@kernel
def _basis(knots, degree, x, order):
    """The first of the basis functions that are not zero at `x`, and their derivatives there."""
    low, high = degree, len(knots) - degree - 2
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if x >= knots[middle] else (low, middle - 1)
    values = np.zeros(degree + 1)
    values[0] = 1.0 if order <= degree else 0.0
    for level in range(1, degree + 1):
        carried = 0.0
        for j in range(level):
            left, right = knots[low + j + 1 - level], knots[low + j + 1]
            share = values[j] / (right - left) if right > left else 0.0
            is_slope = level > degree - order
            values[j] = carried + share * (-level if is_slope else right - x)
            carried = share * (level if is_slope else x - left)
        values[level] = carried
    return low - degree, values


def _evaluated(knots, c, degree, x, order, outside):
    points, first, last = np.asarray(x, float), knots[degree], knots[-degree - 1]
    if not (degree >= 0 and order >= 0 and degree < len(knots) - degree - 1 <= len(c)):
        raise ValueError("the knots, the coefficients and the degrees do not fit together")
    flat = np.ravel(points)
    is_out = (flat < first) | (flat > last)
    if outside == _RAISES and np.any(is_out):
        raise ValueError("x value is out of the range of the spline")
    is_moved = is_out & (outside == _CLAMPS and order == 0)  # FITPACK extrapolates a derivative.
    flat = np.where(is_moved, np.where(flat < first, first, last), flat)

    def at(i):
        start, values = _basis(knots, degree, flat[i], order)
        if is_out[i] and outside in (_ZEROS, _NAN):
            return 0.0 if outside == _ZEROS else np.nan
        return np.sum(values * c[start : start + degree + 1])

    return tabulate(len(flat), at).reshape(np.shape(points))[()]


def _differentiated(knots, c, degree, order):
    if not 0 <= order <= degree:
        raise ValueError("the order of a derivative must lie between 0 and the degree")
    knots, c = knots.copy(), c[: len(knots) - degree - 1].copy()
    for k in range(degree, degree - order, -1):
        knots = knots[1:-1].copy()
        c = k * np.diff(c) / (knots[k:] - knots[:-k])
    return knots, np.concatenate((c, np.zeros(degree - order + 1))), degree - order


@dataclass(frozen=True, eq=False)
class BSpline:
    __stands_for__ = SciPyClass("interpolate", "BSpline")
    t: object
    c: object
    k: int
    extrapolate: bool

    def __call__(self, x, nu=0):
        return _evaluated(self.t, self.c, self.k, x, nu, 0 if self.extrapolate else _NAN)

    def derivative(self, nu=1):
        return BSpline(*_differentiated(self.t, self.c, self.k, nu), self.extrapolate)


@dataclass(frozen=True, eq=False)
class UnivariateSpline:
    __stands_for__ = SciPyClass("interpolate", "UnivariateSpline")
    _t: object
    _c: object
    _k: int
    ext: int
    _residual: float

    def __call__(self, x, nu=0):
        if nu > self._k:
            raise ValueError("the order of a derivative cannot exceed the degree")
        return _evaluated(self._t, self._c, self._k, x, nu, self.ext)

    def derivative(self, n=1):
        outside = _ZEROS if self.ext == _CLAMPS else self.ext
        return UnivariateSpline(*_differentiated(self._t, self._c, self._k, n), outside, np.nan)


class InterpolatedUnivariateSpline(UnivariateSpline):
    __stands_for__ = SciPyClass("interpolate", "InterpolatedUnivariateSpline")


class LSQUnivariateSpline(UnivariateSpline):
    __stands_for__ = SciPyClass("interpolate", "LSQUnivariateSpline")


@dataclass(frozen=True, eq=False)
class Bivariate:
    __stands_for__ = SciPyClass("interpolate", "RectBivariateSpline")
    tck: tuple
    degrees: tuple
    fp: float

    def _at(self, x, y, dx, dy):
        (tx, ty, c), (kx, ky) = self.tck, self.degrees
        row, across = _basis(tx, kx, _clamped(x, tx), dx)
        column, along = _basis(ty, ky, _clamped(y, ty), dy)
        table = c.reshape(len(tx) - kx - 1, len(ty) - ky - 1)
        return across @ table[row : row + kx + 1, column : column + ky + 1] @ along

    def __call__(self, x, y, dx=0, dy=0, grid=True):
        if not known(grid):
            return self.ev(x, y, dx, dy)
        x, y = np.ravel(np.asarray(x, float)), np.ravel(np.asarray(y, float))
        if np.any(x[1:] < x[:-1]) or np.any(y[1:] < y[:-1]):
            raise ValueError("x and y must be strictly increasing when `grid` is True")
        return tabulate((len(x), len(y)), lambda i, j: self._at(x[i], y[j], dx, dy))

    def ev(self, xi, yi, dx=0, dy=0):
        zero = np.zeros_like(np.asarray(xi, float) + np.asarray(yi, float))
        x, y = np.ravel(xi + zero), np.ravel(yi + zero)
        values = tabulate(len(x), lambda i: self._at(x[i], y[i], dx, dy))
        return values.reshape(np.shape(zero))[()]


def _clamped(x, knots):
    return knots[0] if x < knots[0] else knots[-1] if x > knots[-1] else x


@dataclass(frozen=True, eq=False)
class Grid:
    """A linear interpolator of numbers, on axes that ascend."""

    __stands_for__ = SciPyClass("interpolate", "RegularGridInterpolator")
    grid: tuple
    values: object
    bounds_error: bool
    fill_value: object

    def __call__(self, xi):
        rank = len(self.grid)
        if isinstance(xi, tuple):
            given = [np.asarray(each, float) for each in np.broadcast_arrays(*xi)]
            points = np.stack(given, -1) if np.ndim(given[0]) else np.array(given)
            shape = np.shape(given[0])
        else:
            points = np.asarray(xi, float)
            points = points.reshape(-1, rank) if points.ndim == 1 else points
            shape = points.shape[:-1]
        if points.shape[-1] != rank:
            raise ValueError("the points must have one coordinate for each axis of the grid")
        rows, table = points.reshape(-1, rank), np.ravel(self.values)
        return tabulate(len(rows), lambda i: self._at(rows[i], table)).reshape(shape)[()]

    def _at(self, point, table):
        places, weights, is_out = np.zeros(1, np.int64), np.ones(1), False
        for axis, x in zip(self.grid, point, strict=True):
            if self.bounds_error and not axis[0] <= x <= axis[-1]:
                raise ValueError("One of the requested xi is out of bounds")
            is_out |= bool(x < axis[0] or x > axis[-1])
            cell = min(max(int(np.searchsorted(axis, x, "right")) - 1, 0), len(axis) - 2)
            share, first = (x - axis[cell]) / (axis[cell + 1] - axis[cell]), places * len(axis)
            places = np.concatenate((first + cell, first + cell + 1))
            weights = np.concatenate((weights * (1 - share), weights * share))
        if self.fill_value is not None and is_out:
            return np.float64(self.fill_value)
        return np.sum(weights * table[places])


def _require_slope(*values):
    if not (derivative_order() and has_floats(values)):
        refuse("no derivative flows through this call")


def _require_exact(smoothing):
    if smoothing is None or known(smoothing) != 0:
        refuse("a derivative by the values needs a spline that passes through them, with s=0")


def _fitted(name, y, x, **options):
    """The knots do not depend on `y`. A derivative by `x` is refused."""
    _require_slope(y)
    values = np.asarray(as_vector(y), float)
    c = linear_call("tanoak.library.scipy.fitting.coefficients", 0, values, name, x, **options)
    return in_python(fitting.knots, name, x, **options), c


@replaces("scipy.interpolate.make_interp_spline")
def _make_interp_spline(x, y, k=3, *, bc_type=None):
    if bc_type is not None and known(bc_type) not in ("natural", "clamped", "not-a-knot"):
        refuse("a derivative needs natural, clamped or not-a-knot ends; CubicSpline has the others")
    return BSpline(*_fitted("make_interp_spline", y, x, k=k, bc_type=bc_type), int(k), True)


@replaces("scipy.interpolate.BSpline")
def _bspline(t, c, k, extrapolate=True):
    _require_slope(t, c)
    if not isinstance(extrapolate, bool) or np.iscomplexobj(c):
        refuse("compiled code has real B-splines that are not periodic")
    return BSpline(np.array(as_vector(t), float), np.array(as_vector(c), float), k, extrapolate)


@replaces("scipy.interpolate.splrep")
def _splrep(x, y, *, k=3, s=0, per=0):
    _require_exact(0 if s is None else s)
    return (*_fitted("splrep", y, x, k=k, s=0, per=per), k)


@replaces("scipy.interpolate.splev")
def _splev(x, tck, der=0, ext=0):
    _require_slope(x, tck)
    if not isinstance(tck, tuple | list):
        refuse("call the spline itself")
    if not (0 <= der <= tck[2] and 0 <= ext <= _CLAMPS):
        raise ValueError("`der` cannot exceed the degree, and `ext` must be 0, 1, 2 or 3")
    return _evaluated(as_vector(tck[0]), as_vector(tck[1]), int(tck[2]), x, der, ext)


@replaces("scipy.interpolate.InterpolatedUnivariateSpline")
def _interpolated(x, y, *, k=3, ext=0):
    knots, c = _fitted("InterpolatedUnivariateSpline", y, x, k=k, ext=ext)
    outside = ("extrapolate", "zeros", "raise", "const").index(ext) if isinstance(ext, str) else ext
    return InterpolatedUnivariateSpline(knots, c, int(k), int(outside), 0.0)


@replaces("scipy.interpolate.UnivariateSpline")
def _univariate(x, y, *, k=3, s=None, ext=0):
    _require_exact(s)
    return _interpolated(x, y, k=k, ext=ext)


@replaces("scipy.interpolate.RectBivariateSpline")
def _bivariate(x, y, z, *, kx=3, ky=3, s=0):
    _require_slope(z)
    _require_exact(s)
    c = linear_call("tanoak.library.scipy.fitting.surface", 0, np.asarray(z, float), x, y, kx, ky)
    tx, ty = in_python(fitting.surface_knots, x, y, kx, ky)
    return Bivariate((tx, ty, c), (int(kx), int(ky)), 0.0)


@replaces("scipy.interpolate.RegularGridInterpolator")
def _grid(points, values, method="linear", bounds_error=True, fill_value=np.nan):
    _require_slope(points, values)
    table = np.asarray(values)
    if known(method) != "linear" or table.ndim != known(len(points)) or np.iscomplexobj(table):
        refuse("compiled code interpolates real numbers on a grid linearly")
    axes = tuple(np.array(as_vector(each), float) for each in points)
    for axis, size in zip(axes, table.shape, strict=True):
        if len(axis) != size:
            raise ValueError("the grid and the values differ in size")
        if size < 2 or np.any(axis[1:] <= axis[:-1]):
            raise Unsupported("under a derivative, each axis of a grid must ascend")
    return Grid(axes, table * 1.0, bool(bounds_error), fill_value)
