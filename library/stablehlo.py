"""The Python functions behind StableHLO's Fourier transforms and factorisations.

`dialects/text/stablehlo/routines.py` declares them by name, and each fills its target. A transform
runs over the last `count` axes. Its adjoint treats a complex number as two real ones.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .callees import Array, c2c, c2r, r2c


def _last_axes(array: Array, count: int) -> range:
    return range(array.ndim - count, array.ndim)


def _complex(is_forward: bool, scaling: int, source: Array, target: Array, count: int) -> None:
    c2c(target, source, False, is_forward, scaling, *_last_axes(source, count))


fft, fft_adjoint = partial(_complex, True, 0), partial(_complex, False, 0)
ifft, ifft_adjoint = partial(_complex, False, 2), partial(_complex, True, 2)


def _mirrored(half: Array, size: int) -> Array:
    """The terms of a half spectrum that stand for their conjugates too."""
    return half[..., 1 : (size + 1) // 2]


def rfft(source: Array, target: Array, count: int) -> None:
    r2c(target, source, True, 0, *_last_axes(source, count))


def rfft_adjoint(source: Array, target: Array, count: int) -> None:
    _mirrored(half := source.copy(), target.shape[-1])[...] /= 2
    c2r(target, half, False, 0, *_last_axes(source, count))


def irfft(source: Array, target: Array, count: int) -> None:
    c2r(target, source, False, 2, *_last_axes(source, count))


def irfft_adjoint(source: Array, target: Array, count: int) -> None:
    r2c(target, source, True, 2, *_last_axes(source, count))
    _mirrored(target, source.shape[-1])[...] *= 2


def eigh_lower(matrices: Array, vectors: Array, values: Array) -> None:
    _factorize(np.linalg.eigh, np.tril(matrices), values, vectors)


def eigh_upper(matrices: Array, vectors: Array, values: Array) -> None:
    _factorize(partial(np.linalg.eigh, UPLO="U"), np.triu(matrices), values, vectors)


def svd(matrices: Array, values: Array, u: Array, vt: Array) -> None:
    _factorize(partial(np.linalg.svd, full_matrices=False), matrices, u, values, vt)


def qr(matrices: Array, packed: Array, scales: Array, q: Array) -> None:
    packed.mT[...], scales[...] = np.linalg.qr(matrices, "raw")
    q[...] = np.linalg.qr(matrices).Q


def _factorize(function: Callable[[Array], Any], matrices: Array, *targets: Array) -> None:
    """As in JAX, a matrix that is not finite gives NaN."""
    finite = np.isfinite(matrices).all((-2, -1))
    for target, factor in zip(targets, function(matrices[finite]), strict=True):
        target[...] = np.nan
        target[finite] = factor
