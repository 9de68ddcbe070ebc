"""Converts SciPy's sparse matrices and splines to stand-ins, and all stand-ins back."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from ...frontend.classes import python_class
from ...frontend.registry import STAND_IN_MAKERS
from ...frontend.types import DTYPES
from ..numpy.routines.poly1d import Poly1d
from ..pandas.cells import rank_of
from ..pandas.plans import Route
from .routines import bsplines, splines
from .routines.sparse import matrices
from .routines.sparse.dense import Matrix


def _from_sparse(matrix: Any) -> object:
    if matrix.ndim != 2:
        return None
    if matrix.format in ("csr", "csc"):
        minor = matrix.indices[: matrix.nnz].astype(np.int64)
        major = np.arange(len(matrix.indptr) - 1).repeat(np.diff(matrix.indptr))
        rows, columns = (major, minor) if matrix.format == "csr" else (minor, major)
        values = matrix.data[: matrix.nnz]
    else:
        listed = matrix.tocoo(copy=False)
        values, rows, columns = listed.data, *(np.array(i, np.int64) for i in listed.coords)
        if listed is not matrix:  # A write could not reach the matrix, so it must fail.
            values = np.broadcast_to(values, len(values))
    # Compiled loops trust the indices, which anyone may have overwritten.
    for indices, size in zip((rows, columns), matrix.shape, strict=True):
        if len(indices) != len(values) or indices.view(np.uint64).max(initial=0) >= max(size, 1):
            raise ValueError("the indices of a sparse matrix do not fit its shape or its data")
    cls = getattr(matrices.Classes, type(matrix).__name__)
    return cls(values, rows, columns, tuple(map(int, matrix.shape)), None)


def _to_sparse(held: Any) -> object:
    values, positions, cls = held._values, (held._rows, held._columns), python_class(type(held))
    if held.format in ("csr", "csc"):
        axis = int(held.format == "csc")
        starts = positions[axis].searchsorted(np.arange(held.shape[axis] + 1))
        matrix = cls((values, positions[1 - axis], starts), shape=held.shape)
    else:
        matrix = import_module("scipy.sparse").coo_array((values, positions), shape=held.shape)
    if held._spare is not None:
        matrix = matrix.copy()
        matrix.eliminate_zeros()
    return cls(matrix)


def _from_piecewise(spline: Any) -> object:
    cls = getattr(splines.Classes, type(spline).__name__)
    return cls(spline.c, spline.x, splines.OUTSIDE.index(spline.extrapolate), (None,) * spline.axis)


def _to_piecewise(held: Any) -> object:
    cls: Any = python_class(type(held))
    return cls.construct_fast(held.c, held.x, splines.OUTSIDE[held._outside], len(held._before))


def _from_interpolator(given: Any) -> object:
    x, y, fill = given.x.astype(float), np.moveaxis(given.y, given.axis, 0), given.fill_value
    fills = None if isinstance(fill, str) else fill if isinstance(fill, tuple) else (fill, fill)
    degree = {"linear": 1, "spline": getattr(getattr(given, "_spline", None), "k", 0), "cubic": 3}
    if degree.get(given._kind) not in (1, 3) or any(map(np.ndim, fills or ())):
        return None
    if degree[given._kind] == 1:
        with np.errstate(all="ignore"):
            c = np.stack([(np.diff(y, axis=0).T / np.diff(x)).T, y[:-1]])
    elif np.isfinite(y).all():
        c = import_module("scipy.interpolate").CubicSpline(x, y).c
    else:
        return None
    before = (None,) * (given.axis % y.ndim)
    fills = fills and tuple(np.asarray(each).item() * 1.0 for each in fills)
    return splines.Interpolator(x, given.y, bool(given.bounds_error), c, before, fills)


def _to_interpolator(held: Any) -> object:
    kind, axis = len(held._c) - 1, len(held._before)
    options = {"bounds_error": held.bounds_error, "fill_value": held._fills or "extrapolate"}
    return python_class(type(held))(held.x, held.y, kind if kind > 1 else "linear", axis, **options)


def _are_real_vectors(*arrays: Any) -> bool:
    return all(np.ndim(each) == 1 and each.dtype == np.float64 for each in arrays)


def _from_bspline(given: Any) -> object:
    if given.extrapolate == "periodic" or not _are_real_vectors(given.t, given.c):
        return None
    return bsplines.BSpline(given.t, given.c, int(given.k), bool(given.extrapolate))


def _to_bspline(held: Any) -> object:
    return python_class(type(held))(held.t, held.c, held.k, held.extrapolate)


def _from_univariate(given: Any) -> object:
    cls = getattr(bsplines, type(given).__name__)
    (t, c, k), residual = given._eval_args, given._data[10]
    return cls(t, c, int(k), int(given.ext), float(np.nan if residual is None else residual))


def _to_univariate(held: Any) -> object:
    cls: Any = python_class(type(held))
    spline = cls._from_tck((held._t, held._c, held._k), held.ext)
    spline._data = *spline._data[:10], held._residual, *spline._data[11:]
    return spline


def _from_bivariate(given: Any) -> object:
    return bsplines.Bivariate(tuple(given.tck), tuple(map(int, given.degrees)), float(given.fp))


def _to_bivariate(held: Any) -> object:
    cls: Any = python_class(type(held))
    spline = cls._from_tck((*held.tck, *held.degrees))
    spline.fp = held.fp
    return spline


def _from_grid(given: Any) -> object:
    values, fill = given.values, given.fill_value
    is_plain = type(values) is np.ndarray and values.dtype == np.float64 and not np.ndim(fill)
    if given.method != "linear" or not is_plain or values.ndim != len(given.grid):
        return None
    if min(values.shape) < 2:
        return None
    fill = None if fill is None else float(fill)
    return bsplines.Grid(tuple(given.grid), values, bool(given.bounds_error), fill)


def _to_grid(held: Any) -> object:
    options = {"bounds_error": held.bounds_error, "fill_value": held.fill_value}
    return python_class(type(held))(held.grid, held.values, **options)


def _from_poly1d(given: Any) -> object:
    return Poly1d(given.coeffs) if given.variable == "x" and given.coeffs.dtype in DTYPES else None


def _to_pandas(held: Any) -> object:
    return held.route.followed(held.owner) if hasattr(held, "route") else held.real


class Conversion(NamedTuple):
    to_stand_in: Callable[[Any], object]
    """It gives None for an instance that compiled code cannot hold."""
    to_original: Callable[[Any], object]


_OF_INTERPOLATE = {
    "interp1d": Conversion(_from_interpolator, _to_interpolator),
    "BSpline": Conversion(_from_bspline, _to_bspline),
    "UnivariateSpline": Conversion(_from_univariate, _to_univariate),
    "InterpolatedUnivariateSpline": Conversion(_from_univariate, _to_univariate),
    "LSQUnivariateSpline": Conversion(_from_univariate, _to_univariate),
    "RectBivariateSpline": Conversion(_from_bivariate, _to_bivariate),
    "RegularGridInterpolator": Conversion(_from_grid, _to_grid),
}


def conversion_of(cls: type) -> Conversion | None:
    """`cls` is NumPy's, SciPy's or pandas' own."""
    name, module = cls.__name__, cls.__module__
    if module.startswith("scipy.sparse.") and name in vars(matrices.Classes):
        return Conversion(_from_sparse, _to_sparse)
    if module.startswith("scipy.interpolate.") and name in vars(splines.Classes):
        return Conversion(_from_piecewise, _to_piecewise)
    if module.startswith("scipy.interpolate.") and name in _OF_INTERPOLATE:
        return _OF_INTERPOLATE[name]
    if cls is np.poly1d:
        return Conversion(_from_poly1d, lambda held: np.poly1d(held._all))
    if cls is np.matrix:
        return Conversion(lambda matrix: Matrix(matrix.A), lambda held: np.asmatrix(held.A))
    if cls is Route or rank_of(cls):  # One from outside has no derivative, so it needs no stand-in.
        return Conversion(lambda _: None, _to_pandas)
    return None


def _stand_in_for(value: object) -> object:
    conversion = conversion_of(type(value))
    return conversion and conversion.to_stand_in(value)


STAND_IN_MAKERS.append(_stand_in_for)
