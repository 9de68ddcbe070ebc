"""NumPy's older spellings, and small functions that are other routines in disguise."""

import numpy as np

from ....frontend.markers import Unsupported
from ....frontend.registry import replaces_method
from ...python.routines.compile_time import known, refuse
from .arrays import as_vector, numpy_function


@replaces_method(np.ndarray, "view")
def _view(a):
    return a[...]


@numpy_function
def _require(a, dtype=None, requirements=None):
    if requirements is not None:
        refuse("compiled code has no requirements; use np.ascontiguousarray or .copy()")
    return np.asarray(a, dtype)


@numpy_function
def _asarray_chkfinite(a, dtype=None):
    a = np.asarray(a, dtype)
    if not np.all(np.isfinite(a)):
        raise ValueError("array must not contain infs or NaNs")
    return a


@numpy_function
def _rollaxis(a, axis, start=0):
    axis = known(axis) + (a.ndim if axis < 0 else 0)
    start = known(start) + (a.ndim if start < 0 else 0)
    return np.moveaxis(a, axis, start - (axis < start))


@numpy_function
def _dsplit(ary, indices_or_sections):
    return np.split(ary, indices_or_sections, 2)


@numpy_function
def _modf(x):
    whole = np.trunc(x * 1.0)
    return np.copysign(np.where(np.isinf(x), 0, x - whole)[()], x), whole


@numpy_function
def _nancumprod(a, axis=None):
    return np.cumprod(np.where(np.isnan(a), 1, a), axis)


@numpy_function
def _place(arr, mask, vals):
    arr[np.asarray(mask) != 0] = np.resize(np.ravel(vals), np.count_nonzero(mask))


@numpy_function
def _poly(seq_of_zeros):
    roots = as_vector(seq_of_zeros) * 1.0
    if np.iscomplexobj(roots):
        refuse("compiled code needs real roots here, as the result's type depends on them")
    if len(roots) == 0:
        raise Unsupported("np.poly of no roots is a number, which compiled code cannot give here")
    p = np.zeros(len(roots) + 1, roots.dtype)
    p[0] = 1
    for root in roots:
        p[1:] = p[1:] - root * p[:-1]
    return p
