"""Has SciPy fit the B-splines that compiled code evaluates. These functions run in CPython."""

from importlib import import_module
from typing import Any

import numpy as np


def _tck(name: str, x: Any, y: Any, **options: Any) -> Any:
    spline = getattr(import_module("scipy.interpolate"), name)(x, y, **options)
    return spline if name == "splrep" else getattr(spline, "_eval_args", None) or spline.tck


def coefficients(y: Any, name: str, x: Any, **options: Any) -> Any:
    return np.array(_tck(name, x, y, **options)[1], float)


def knots(name: str, x: Any, **options: Any) -> Any:
    return np.array(_tck(name, x, np.zeros(len(x)), **options)[0], float)


def _surface(z: Any, x: Any, y: Any, kx: int, ky: int) -> Any:
    return import_module("scipy.interpolate").RectBivariateSpline(x, y, z, kx=kx, ky=ky).tck


def surface(z: Any, x: Any, y: Any, kx: int, ky: int) -> Any:
    return np.array(_surface(z, x, y, kx, ky)[2], float)


def surface_knots(x: Any, y: Any, kx: int, ky: int) -> Any:
    tx, ty, _ = _surface(np.zeros((len(x), len(y))), x, y, kx, ky)
    return np.array(tx, float), np.array(ty, float)
