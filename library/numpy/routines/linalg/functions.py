"""Functions of a whole matrix. No rule here divides by a gap, so all hold at repeated values."""

import math
from dataclasses import dataclass

import numpy as np

from .....frontend.registry import Trait, declare_trait
from ....derivatives.routines.residuals import constant, with_derivative
from ..arrays import fill_in_python
from ..kernels import jvp, kernel
from .matrices import adjoint, outer
from .solves import Sylvester, solve, solve_sylvester, with_inverse_rule
from .spectra import constant_svd

declare_trait(__name__, Trait.STORES_BY_ROWS)

_SERIES_RADIUS = 0.3
"""Within it, 12 terms of the exponential's series are exact in double precision."""


def _from_scipy(name, frechet, a):
    """A function that has no LAPACK driver. Its value is complex, even if it could be real."""
    value = np.zeros(a.shape, np.result_type(a, np.complex64))
    fill_in_python(name, value, constant(a))
    return _with_frechet_rule(frechet, value, np.asarray(a, value.dtype))


def _with_frechet_rule(frechet, value, a):
    """`frechet(value, a, da)` is the tangent of a function with a power series around `a`."""
    return with_derivative(_frechet_jvp, _frechet_vjp, value, frechet, a)


def _frechet_jvp(value, frechet, a, da):
    return frechet(value, a, da)


def _frechet_vjp(value, frechet, a, seed):
    return frechet(value, a, seed.conj().T.copy()).conj().T


def expm(a):
    return _with_frechet_rule(_expm_frechet, _exponential(constant(a)), a)


def _expm_frechet(value, a, da):
    """Forward mode needs no tape, and so keeps only a few matrices at a time."""
    return jvp(_exponential, (a,), (da,))[1]


@kernel
def _exponential(a):
    """Taylor's series for a small multiple of `a`, squared again and again."""
    square = a @ a
    # This bounds the first term left out, and may be far below the norm (Al-Mohy and Higham, 2009).
    size = _norm(a) ** (1 / 13) * _norm(square) ** (6 / 13)
    is_large = _SERIES_RADIUS < size < math.inf
    squarings = math.ceil(math.log2(size / _SERIES_RADIUS)) if is_large else 0
    scale = 0.5**squarings
    # Without its leading 1, the result keeps the digits of slow modes beside fast ones.
    excess = (a + square * (scale / 12)) * (scale / 11)
    for k in range(9, 0, -2):
        excess = (a + (square + square @ excess) * (scale / (k + 1))) * (scale / k)
    while squarings > 0 and np.max(abs(excess + np.eye(len(a)))) > 0.5:
        excess, squarings = 2 * excess + excess @ excess, squarings - 1
    result = excess + np.eye(len(a))
    for _ in range(squarings):
        result = result @ result
    return result


def _norm(a):
    return float(np.max(np.sum(abs(a), 0), initial=0))


def sqrtm(a):
    return _from_scipy("sqrtm", _sqrtm_frechet, a)


def _sqrtm_frechet(root, a, da):
    return solve_sylvester(root, root, da)


def logm(a):
    return _from_scipy("logm", _logm_frechet, a)


def _logm_frechet(log, a, da):
    """A function of `[[x, dx], [0, x]]` has its tangent in the corner.

    Rounding splits the double eigenvalues of that matrix, so a root first takes them off the cut.
    """
    root, size = sqrtm(a), len(a)
    tangent = _sqrtm_frechet(root, a, da)
    scale = _norm(constant(root)) / (_norm(constant(tangent)) or 1.0)
    if not math.isfinite(scale) or scale == 0:
        return tangent
    block = np.block([[root, tangent * scale], [np.zeros_like(root), root]])
    return logm(block)[:size, size:] * (2 / scale)


@dataclass(frozen=True)
class _Lyapunov(Sylvester):
    """Both sides have one positive matrix, whose eigenvalues and vectors are known."""

    values: object
    rows: object

    def solve(self, c, op):
        sums, vh = self.values + self.values[:, None], self.rows
        return adjoint(vh) @ np.where(sums == 0, 0, vh @ c @ adjoint(vh) / sums) @ vh


def polar(a, is_right):
    """The factor with orthonormal columns or rows, and the positive one on its right or left."""
    is_tall = len(a) >= a.shape[1]
    tall = a if is_tall else adjoint(a)
    w, s, vh = constant_svd(tall)
    u = with_derivative(_polar_slope, _polar_slope, w @ vh, _Lyapunov(s, vh), tall)
    u = u if is_tall else adjoint(u).copy()
    return u, adjoint(u) @ a if is_right else outer(a, u)


def _polar_slope(u, system, a, da):
    """This is the vjp too, since `u` is the gradient of the nuclear norm."""
    inner, positive = adjoint(u) @ da, adjoint(u) @ a
    du = u @ solve(system, (positive, positive), inner - adjoint(inner))
    if len(a) == a.shape[1]:
        return du
    inverse = with_inverse_rule(adjoint(system.rows) / system.values @ system.rows, positive)
    return du + (da - u @ inner) @ inverse
