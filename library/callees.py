"""The Python functions that compiled code calls. Each that takes arrays writes the first.

Printed IR names them, and a cached program imports this module, so it imports nothing heavy.
"""

import warnings
from functools import cache, lru_cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_FEW_RANKS = 16


def _as_declared(a: Array, is_unsigned: bool) -> Array:
    """The IR's integers have no sign."""
    return a.view(f"u{a.itemsize}") if is_unsigned else a


def sort(a: Array, ranks: Array, axis: int, is_unsigned: bool) -> None:
    """If there are `ranks`, only the elements at those need be in their places."""
    if 0 < len(ranks) <= _FEW_RANKS:
        _as_declared(a, is_unsigned).partition(ranks, axis)
    else:
        _as_declared(a, is_unsigned).sort(axis)


def argsort(out: Array, a: Array, axis: int, is_unsigned: bool, is_stable: bool) -> None:
    out[...] = _as_declared(a, is_unsigned).argsort(axis, stable=is_stable)


def argpartition(out: Array, a: Array, kth: Array, axis: int, is_unsigned: bool) -> None:
    out[...] = _as_declared(a, is_unsigned).argpartition(kth, axis)


def taylor_series(polynomial: Any, x: Any) -> Array:
    """Of a `poly1d` or a series of `np.polynomial`: a row of coefficients for each order."""
    rows = [polynomial(x)]
    for order in range(1, len(polynomial) + 1):
        polynomial = polynomial.deriv() / order
        rows.append(polynomial(x))
    return np.array(rows)


@cache
def _fft() -> Any:
    """The extension behind `scipy.fft`. Unlike the public functions, it writes where it is told."""
    name = "duccfft" if find_spec("scipy.fft._duccfft") else "pocketfft"
    return import_module(f"scipy.fft._{name}.py{name}")


# A transform of n points is divided by `n ** (scaling / 2)`.


def c2c(out: Array, a: Array, is_real: bool, is_forward: bool, scaling: int, *axes: int) -> None:
    """A complex array that `is_real` takes half the work."""
    a = np.real(a) if is_real else a
    while len(axes) > 1 and len(set(axes)) < len(axes):  # NumPy lets an axis repeat.
        a, axes = _fft().c2c(a, axes[:1], is_forward, scaling, out, 1), axes[1:]
    _fft().c2c(a, axes, is_forward, scaling, out, 1)


def r2c(out: Array, a: Array, is_forward: bool, scaling: int, *axes: int) -> None:
    _fft().r2c(a, axes, is_forward, scaling, out, 1)


def c2r(out: Array, a: Array, is_forward: bool, scaling: int, *axes: int) -> None:
    _fft().c2r(a, axes, out.shape[axes[-1]], is_forward, scaling, out, 1)


def r2r(
    out: Array, a: Array, is_sine: bool, type: int, is_orthogonal: bool, scaling: int, *axes: int
) -> None:
    (_fft().dst if is_sine else _fft().dct)(a, type, axes, scaling, out, 1, is_orthogonal)


@cache
def _lambertw() -> Any:
    return import_module("scipy.special").lambertw


def lambertw(real: float, imag: float, k: int, tol: float) -> tuple[float, float]:
    w = _lambertw()(complex(real, imag), k, tol)
    return w.real, w.imag


def _matrix_function(name: str, out: Array, a: Any) -> None:
    """A matrix that can be real is, so that its negative eigenvalues stay on the branch cut."""
    if a.size:
        function = getattr(import_module("scipy.linalg"), name)
        out[...] = function((a if a.imag.any() else a.real).copy())


sqrtm, logm = partial(_matrix_function, "sqrtm"), partial(_matrix_function, "logm")


def riccati(out: Array, *arguments: Any) -> None:
    a, b, q, r, e, s, is_discrete, has_e, has_s, is_balanced = arguments
    linalg = import_module("scipy.linalg")
    solve = linalg.solve_discrete_are if is_discrete else linalg.solve_continuous_are
    out[...] = solve(a, b, q, r, e if has_e else None, s if has_s else None, bool(is_balanced))


def solve_sparse(
    out: Array, values: Array, rows: Array, columns: Array, b: Array, is_adjoint: bool
) -> None:
    """Like `spsolve`, it gives NaN for a singular matrix."""
    if not b.size:
        return
    factors = _sparse_factors(len(b), b.dtype, *(a.tobytes() for a in (values, rows, columns)))
    if factors is None:
        category = import_module("scipy.sparse.linalg").MatrixRankWarning
        warnings.warn("Matrix is exactly singular", category, stacklevel=2)
    out[...] = np.nan if factors is None else factors.solve(b, "H" if is_adjoint else "N")


@lru_cache(maxsize=2)
def _sparse_factors(size: int, dtype: np.dtype, values: bytes, rows: bytes, columns: bytes) -> Any:
    """The latest are kept, since derivatives and time steps solve with the same matrix again."""
    positions = tuple(np.frombuffer(each, np.int64).astype(np.intc) for each in (rows, columns))
    sparse = import_module("scipy.sparse")
    matrix = sparse.csc_array((np.frombuffer(values, dtype), positions), shape=(size, size))
    matrix.eliminate_zeros()
    try:
        return import_module("scipy.sparse.linalg").splu(matrix)
    except RuntimeError:
        return None
