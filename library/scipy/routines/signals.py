"""Filters, quadratures and distances from SciPy."""

import numpy as np

from ....frontend.registry import replaces
from ...numpy.routines.arrays import as_vector, tabulate
from ...numpy.routines.kernels import inexact, kernel
from ...numpy.routines.scans import trapezoids
from ...python.routines.compile_time import known, refuse


@replaces("scipy.integrate.cumulative_trapezoid")
def _cumulative_trapezoid(y, x=None, dx=1.0, axis=-1, initial=None):
    if initial is not None and initial != 0:
        raise ValueError("`initial` must be `None` or `0`.")
    sums = np.cumsum(trapezoids(y, x, dx, axis), -1)
    return np.moveaxis(sums if initial is None else np.insert(sums, 0, 0, -1), -1, axis)


@replaces("scipy.signal.lfilter")
def _lfilter(b, a, x, axis=-1):
    b, a = as_vector(np.atleast_1d(b)), as_vector(np.atleast_1d(a))
    x = np.moveaxis(np.asarray(x), axis, 0)
    if a[0] == 0:
        raise ValueError("the first coefficient of the denominator cannot be zero")
    dtype = inexact(b, a, x)
    filtered = _filtered((b / a[0]).astype(dtype), (a / a[0]).astype(dtype), x.astype(dtype))
    return np.moveaxis(filtered, 0, axis)


@kernel
def _filtered(b, a, x):
    y = np.zeros_like(x)
    for i in range(len(x)):
        for k in range(min(len(b), i + 1)):
            y[i] += b[k] * x[i - k]
        for k in range(1, min(len(a), i + 1)):
            y[i] -= a[k] * y[i - k]
    return y


@replaces("scipy.spatial.distance.cdist")
def _cdist(XA, XB, metric="euclidean"):
    first, second = np.asarray(XA, float), np.asarray(XB, float)
    if known(metric) not in ("euclidean", "sqeuclidean", "cityblock"):
        refuse("compiled code has the metrics 'euclidean', 'sqeuclidean' and 'cityblock'")
    if first.shape[1] != second.shape[1]:
        raise ValueError("XA and XB must have the same number of columns")

    def distance(i, j):
        if metric == "sqeuclidean":
            return np.sum((first[i] - second[j]) ** 2)
        return np.linalg.norm(first[i] - second[j], 1 if metric == "cityblock" else None)

    return tabulate((len(first), len(second)), distance)


@replaces("scipy.spatial.distance_matrix")
def _distance_matrix(x, y, p=2, threshold=1000000):
    first, second = np.asarray(x, float), np.asarray(y, float)
    if first.shape[1] != second.shape[1]:
        raise ValueError("x and y must have the same number of columns")
    return tabulate((len(first), len(second)), lambda i, j: np.linalg.norm(first[i] - second[j], p))


@replaces("scipy.spatial.distance.pdist")
def _pdist(X, metric="euclidean"):
    return _cdist(X, X, metric)[np.triu_indices(len(X), 1)]
