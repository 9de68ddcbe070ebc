"""Piecewise polynomials from `scipy.interpolate`."""

from dataclasses import dataclass

import numpy as np

from ....frontend.registry import replaces
from ...derivatives.routines.residuals import constant
from ...numpy.routines.arrays import as_vector
from ...numpy.routines.kernels import inexact, kernel
from ...python.routines.compile_time import known, refuse
from ..classes import SciPyClass

OUTSIDE = (False, True, "periodic")
"""The values of `extrapolate`. A spline holds the index of one."""
_PERIODIC = 2


@dataclass(frozen=True, eq=False)
class Piecewise:
    """`_before` has an item for each axis that comes before that of the points."""

    __stands_for__ = SciPyClass("interpolate", "PPoly")
    c: object
    x: object
    _outside: int
    _before: tuple

    def __call__(self, x, nu=0, extrapolate=None):
        if nu < 0:
            raise ValueError("Order of derivative cannot be negative")
        points, outside = np.asarray(x, float), _outside(extrapolate, self._outside)
        flat = _evaluated(_by_columns(self.c, 2), self.x, np.ravel(points), nu, outside)
        values = flat.reshape(np.shape(points) + self.c.shape[2:])
        return _rolled(values, np.ndim(points) + len(self._before) - 1, len(self._before))

    def _with(self, columns, outside):
        c = columns.reshape(columns.shape[:2] + self.c.shape[2:])
        return getattr(Classes, type(self).__name__)(c, self.x, outside, self._before)

    def derivative(self, nu=1):
        return self._with(_differentiated(_by_columns(self.c, 2), self.x, nu), self._outside)

    def antiderivative(self, nu=1):
        outside = 0 if self._outside == _PERIODIC else self._outside
        return self._with(_differentiated(_by_columns(self.c, 2), self.x, -nu), outside)

    def integrate(self, a, b, extrapolate=None):
        outside, x = _outside(extrapolate, self._outside), self.x
        primitive = _differentiated(_by_columns(self.c, 2), x, -1)
        ends = _evaluated(primitive, x, np.array([a, b, x[-1]], float), 0, outside)
        total = ends[1] - ends[0]
        if outside == _PERIODIC:
            turns = np.floor((b - x[0]) / (x[-1] - x[0])) - np.floor((a - x[0]) / (x[-1] - x[0]))
            total += turns * _evaluated(primitive, x, x[-1:].copy(), 0, 1)[0]
        return total.reshape(self.c.shape[2:])


class Classes:
    """The stand-ins, by the names of SciPy's classes."""

    PPoly = Piecewise


for _name in ("CubicSpline", "CubicHermiteSpline", "PchipInterpolator", "Akima1DInterpolator"):
    _members = {"__qualname__": f"Classes.{_name}"}
    _members["__stands_for__"] = SciPyClass("interpolate", _name)
    setattr(Classes, _name, type(_name, (Piecewise,), _members))


def _outside(extrapolate, usual):
    if extrapolate is None:
        return usual
    return _PERIODIC if isinstance(extrapolate, str) else int(bool(extrapolate))


def _rolled(a, axis, times):
    return _rolled(np.moveaxis(a, axis, 0), axis, times - 1) if times else a


def _by_columns(a, rank):
    """`a` with one axis in place of all but the first few."""
    columns = 1
    for size in a.shape[rank:]:
        columns *= size
    return np.ascontiguousarray(a).reshape((*a.shape[:rank], columns))


@kernel
def _evaluated(c, knots, points, nu, outside):
    values, last = np.zeros((len(points), c.shape[2]), c.dtype), len(knots) - 1
    sign = 1.0 if knots[last] >= knots[0] else -1.0
    for at in range(len(points)):
        x = points[at]
        if outside == _PERIODIC:
            x -= np.floor((x - knots[0]) / (knots[last] - knots[0])) * (knots[last] - knots[0])
        low, high = 0, last - 1
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if sign * (x - knots[middle]) >= 0 else (low, middle - 1)
        is_undefined = outside == 0 and not sign * knots[0] <= sign * x <= sign * knots[last]
        for j in range(c.shape[2]):
            total = values[at, j]
            for k in range(len(c) - nu):
                factor = 1.0
                for step in range(nu):
                    factor *= len(c) - 1 - k - step
                total = total * (x - knots[low]) + factor * c[k, low, j]
            values[at, j] = total * np.nan if is_undefined else total
    return values


@kernel
def _differentiated(c, knots, nu):
    """The coefficients of a derivative or, for a negative `nu`, of a continuous primitive."""
    for _ in range(abs(nu)):
        degree = len(c) - 1
        new = np.zeros((max(degree, 1) if nu > 0 else degree + 2, c.shape[1], c.shape[2]), c.dtype)
        for i in range(c.shape[1]):
            for j in range(c.shape[2]):
                for k in range(degree if nu > 0 else degree + 1):
                    new[k, i, j] = c[k, i, j] * (degree - k if nu > 0 else 1 / (degree + 1 - k))
                if nu < 0 and i > 0:
                    for k in range(degree + 2):
                        reached = new[degree + 1, i, j] * (knots[i] - knots[i - 1])
                        new[degree + 1, i, j] = reached + new[k, i - 1, j]
        c = new
    return c.copy()


def _prepared(x, y, axis):
    """The knots, the values with their axis first, and a spline's `_before`."""
    knots, given = np.array(as_vector(x), float), np.asarray(y)
    values = np.moveaxis(given, axis, 0).astype(inexact(knots, given))
    if len(knots) < 2:
        raise ValueError("`x` must contain at least 2 elements.")
    if len(values) != len(knots):
        raise ValueError("The length of `y` along `axis` doesn't match the length of `x`")
    return knots, values, (None,) * (known(axis) % given.ndim)


def _require_regular(knots, values):
    if not (np.all(np.isfinite(knots)) and np.all(np.isfinite(values))):
        raise ValueError("`x` and `y` must contain only finite values.")
    if np.any(knots[1:] <= knots[:-1]):
        raise ValueError("`x` must be strictly increasing sequence.")


def _with_slopes(cls, knots, values, slopes, outside, before):
    c = _hermite(knots, _by_columns(values, 1), slopes)
    return cls(c.reshape(c.shape[:2] + values.shape[1:]), knots, outside, before)


@kernel
def _hermite(x, y, slopes):
    c = np.zeros((4, len(x) - 1, y.shape[1]), y.dtype)
    for i in range(len(x) - 1):
        h = x[i + 1] - x[i]
        for j in range(y.shape[1]):
            chord, left, right = (y[i + 1, j] - y[i, j]) / h, slopes[i, j], slopes[i + 1, j]
            c[0, i, j] = (left + right - 2 * chord) / (h * h)
            c[1, i, j] = (3 * chord - 2 * left - right) / h
            c[2, i, j], c[3, i, j] = left, y[i, j]
    return c


@replaces("scipy.interpolate.CubicHermiteSpline")
def _cubic_hermite_spline(x, y, dydx, axis=0, extrapolate=None):
    knots, values, before = _prepared(x, y, axis)
    slopes = np.moveaxis(np.asarray(dydx), axis, 0).astype(values.dtype)
    _require_regular(knots, values)
    if slopes.shape != values.shape:
        raise ValueError("The shapes of `y` and `dydx` must be identical.")
    slopes, outside = _by_columns(slopes, 1), _outside(extrapolate, 1)
    return _with_slopes(Classes.CubicHermiteSpline, knots, values, slopes, outside, before)


@replaces("scipy.interpolate.PchipInterpolator")
def _pchip(x, y, axis=0, extrapolate=None):
    knots, values, before = _prepared(x, y, axis)
    _require_regular(knots, values)
    slopes, outside = _monotone_slopes(knots, _by_columns(values, 1)), _outside(extrapolate, 1)
    return _with_slopes(Classes.PchipInterpolator, knots, values, slopes, outside, before)


@kernel
def _monotone_slopes(x, y):
    """Fritsch and Butland's weighted harmonic means, with one-sided estimates at the ends."""
    last, slopes = len(x) - 1, np.zeros(y.shape)
    for j in range(y.shape[1]):
        for i in range(1, last):
            before, after = x[i] - x[i - 1], x[i + 1] - x[i]
            left, right = _chord(x, y, i, i - 1, j), _chord(x, y, i, i + 1, j)
            if np.sign(left) * np.sign(right) > 0:
                spread = (2 * after + before) / left + (after + 2 * before) / right
                slopes[i, j] = 3 * (before + after) / spread
        for end in range(0, len(x), last):
            step = 1 if end == 0 else -1
            slope = chord = _chord(x, y, end, end + step, j)
            if last > 1:
                beyond = _chord(x, y, end + step, end + 2 * step, j)
                slope += (chord - beyond) * (x[end + step] - x[end]) / (x[end + 2 * step] - x[end])
                if np.sign(slope) != np.sign(chord):
                    slope = 0.0
                elif np.sign(chord) != np.sign(beyond) and abs(slope) > 3 * abs(chord):
                    slope = 3 * chord
            slopes[end, j] = slope
    return slopes


@replaces("scipy.interpolate.CubicSpline")
def _cubic_spline(x, y, axis=0, bc_type="not-a-knot", extrapolate=None):
    knots, values, before = _prepared(x, y, axis)
    _require_regular(knots, values)
    columns = _by_columns(values, 1)
    is_periodic = isinstance(bc_type, str) and known(bc_type) == "periodic"
    if is_periodic:
        if not np.allclose(constant(columns[0]), constant(columns[-1]), 1e-15, 1e-15):
            raise ValueError("a periodic spline needs the first and last `y` to be identical")
        slopes = _periodic_slopes(knots, columns)
    else:
        left, right = (bc_type, bc_type) if isinstance(bc_type, str) else bc_type
        slopes = _slopes(knots, columns, _condition(left, columns), _condition(right, columns))
    outside = _outside(extrapolate, _PERIODIC if is_periodic else 1)
    return _with_slopes(Classes.CubicSpline, knots, values, slopes, outside, before)


def _condition(given, columns):
    """The order of the derivative that is given at an end, or 0 for not-a-knot, and its value."""
    value = np.zeros(columns.shape[1], columns.dtype)
    if isinstance(given, str):
        if given not in ("not-a-knot", "clamped", "natural"):
            raise ValueError(f"bc_type={given} is not allowed.")
        return 0 if given == "not-a-knot" else 1 if given == "clamped" else 2, value
    if given[0] != 1 and given[0] != 2:
        raise ValueError("The specified derivative order must be 1 or 2.")
    if np.size(given[1]) != len(value):
        raise ValueError("the value of a derivative must have the shape of one `y`")
    value[:] = np.ravel(np.asarray(given[1]))
    return int(given[0]), value


@kernel
def _slopes(x, y, left, right):
    """Those that make the second derivative continuous: a tridiagonal system, with no pivoting."""
    last = len(x) - 1
    above, slopes = np.zeros(len(x)), np.zeros(y.shape, y.dtype)
    for j in range(y.shape[1]):
        for i in range(len(x)):
            if 0 < i < last:
                before, after = x[i] - x[i - 1], x[i + 1] - x[i]
                lower, middle, upper = after, 2 * (before + after), before
                rest = 3 * (after * _chord(x, y, i, i - 1, j) + before * _chord(x, y, i, i + 1, j))
            else:
                order, value = left if i == 0 else right
                is_parabola = last == 2 and left[0] == 0 and right[0] == 0
                middle, upper, rest = _end_row(x, y, i, j, order, value[j], is_parabola)
                lower = upper
            if i > 0:
                middle, rest = middle - lower * above[i - 1], rest - lower * slopes[i - 1, j]
            above[i], slopes[i, j] = upper / middle, rest / middle
        for i in range(last - 1, -1, -1):
            slopes[i, j] -= above[i] * slopes[i + 1, j]
    return slopes


def _chord(x, y, i, other, j):
    return (y[other, j] - y[i, j]) / (x[other] - x[i])


def _end_row(x, y, end, j, order, value, is_parabola):
    """The weights of the slopes at an end and beside it, and what their sum must be."""
    step = 1 if end == 0 else -1
    near, chord = x[end + step] - x[end], _chord(x, y, end, end + step, j)
    if order == 1:
        return 1.0, 0.0, value
    if order == 2:
        return 2.0, 1.0, 3 * chord - value * near / 2
    if len(x) == 2:
        return 1.0, 0.0, chord
    if is_parabola:
        return 1.0, 1.0, 2 * chord
    far, beyond = x[end + 2 * step] - x[end + step], _chord(x, y, end + step, end + 2 * step, j)
    return (
        far,
        near + far,
        ((3 * near + 2 * far) * far * chord + near * near * beyond) / (near + far),
    )


def _periodic_slopes(x, y):
    """They are linear in the slope that both ends share, which one more equation gives."""
    zeros = np.zeros(y.shape[1], y.dtype)
    level = _slopes(x, y, (1, zeros), (1, zeros))
    unit = _slopes(x, np.zeros_like(y), (1, zeros + 1), (1, zeros + 1))
    before, after = x[-1] - x[-2], x[1] - x[0]
    chords = 3 * (after * (y[-1] - y[-2]) / before + before * (y[1] - y[0]) / after)
    weight = 2 * (before + after) + after * unit[-2] + before * unit[1]
    return level + unit * ((chords - after * level[-2] - before * level[1]) / weight)


@dataclass(frozen=True, eq=False)
class Interpolator:
    """`_fills` are the values below and above the knots, or None to extrapolate."""

    __stands_for__ = SciPyClass("interpolate", "interp1d")
    x: object
    y: object
    bounds_error: bool
    _c: object
    _before: tuple
    _fills: object

    def __call__(self, x):
        points, spline = np.asarray(x, float), Piecewise(self._c, self.x, 1, self._before)
        below, above = points < self.x[0], points > self.x[-1]
        if self.bounds_error and (np.any(below) or np.any(above)):
            raise ValueError("A value in x_new is outside the interpolation range.")
        if self._fills is None:
            return spline(points)
        shape = (1,) * len(spline._before) + np.shape(points)
        shape += (1,) * (spline.c.ndim - 2 - len(spline._before))
        inside = np.where(np.reshape(above, shape), self._fills[1], spline(points))
        return _as_array(np.where(np.reshape(below, shape), self._fills[0], inside))


def _as_array(x):
    return x if isinstance(x, np.ndarray) else np.full(1, x).reshape(())


@replaces("scipy.interpolate.interp1d")
def _interp1d(
    x,
    y,
    kind="linear",
    axis=-1,
    copy=True,
    bounds_error=None,
    fill_value=np.nan,
    assume_sorted=False,
):
    if known(kind) not in ("linear", "slinear", "cubic", 1, 3):
        refuse("compiled code has the kinds 'linear' and 'cubic'; make others outside")
    knots, values, before = _prepared(x, y, axis)
    if not assume_sorted:
        order = np.argsort(knots, kind="stable")
        knots, values = knots[order], values[order]
    if kind in ("cubic", 3):
        if len(knots) < 4:
            raise ValueError("a cubic interpolation needs at least 4 points")
        c = _cubic_spline(knots, values).c
    else:
        c = np.stack([((values[1:] - values[:-1]).T / (knots[1:] - knots[:-1])).T, values[:-1]])
    if isinstance(fill_value, str):
        if bounds_error or fill_value != "extrapolate":
            raise ValueError("Cannot extrapolate and raise at the same time.")
        fills, raises = None, False
    else:
        below, above = fill_value if isinstance(fill_value, tuple) else (fill_value, fill_value)
        if np.ndim(below) or np.ndim(above):
            refuse("compiled code needs single numbers for 'fill_value'")
        fills, raises = (below * 1.0, above * 1.0), bounds_error is None or bool(bounds_error)
    return Interpolator(knots, np.moveaxis(values, 0, axis), raises, c, before, fills)
