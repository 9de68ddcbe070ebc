"""The Python functions behind StableHLO's Fourier transforms and factorisations.

`dialects/text/stablehlo/routines.py` declares them by name, and each fills its target. A transform
runs over the last `count` axes. Its adjoint treats a complex number as two real ones.
"""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Array = NDArray[Any]


def fft(source: _Array, target: _Array, count: int) -> None:
    target[...] = np.fft.fftn(source, axes=range(-count, 0))


def fft_adjoint(source: _Array, target: _Array, count: int) -> None:
    target[...] = np.fft.ifftn(source, axes=range(-count, 0), norm="forward")


def ifft(source: _Array, target: _Array, count: int) -> None:
    target[...] = np.fft.ifftn(source, axes=range(-count, 0))


def ifft_adjoint(source: _Array, target: _Array, count: int) -> None:
    target[...] = np.fft.fftn(source, axes=range(-count, 0), norm="forward")


def rfft(source: _Array, target: _Array, count: int) -> None:
    target[...] = np.fft.rfftn(source, axes=range(-count, 0))


def rfft_adjoint(source: _Array, target: _Array, count: int) -> None:
    sizes = target.shape[-count:]
    target[...] = np.fft.ifftn(source, sizes, range(-count, 0), norm="forward").real


def irfft(source: _Array, target: _Array, count: int) -> None:
    target[...] = np.fft.irfftn(source, target.shape[-count:], range(-count, 0))


def irfft_adjoint(source: _Array, target: _Array, count: int) -> None:
    target[...] = np.fft.rfftn(source, axes=range(-count, 0)) / prod(source.shape[-count:])
    target[..., 1 : (source.shape[-1] + 1) // 2] *= 2  # These stand for their conjugates too.


def eigh_lower(matrices: _Array, vectors: _Array, values: _Array) -> None:
    _factorize(np.linalg.eigh, np.tril(matrices), values, vectors)


def eigh_upper(matrices: _Array, vectors: _Array, values: _Array) -> None:
    _factorize(partial(np.linalg.eigh, UPLO="U"), np.triu(matrices), values, vectors)


def svd(matrices: _Array, values: _Array, u: _Array, vt: _Array) -> None:
    _factorize(partial(np.linalg.svd, full_matrices=False), matrices, u, values, vt)


def qr(matrices: _Array, packed: _Array, scales: _Array, q: _Array) -> None:
    packed.mT[...], scales[...] = np.linalg.qr(matrices, "raw")
    q[...] = np.linalg.qr(matrices).Q


def _factorize(function: Callable[[_Array], Any], matrices: _Array, *targets: _Array) -> None:
    """As in JAX, a matrix that is not finite gives NaN."""
    finite = np.isfinite(matrices).all((-2, -1))
    for target, factor in zip(targets, function(matrices[finite]), strict=True):
        target[...] = np.nan
        target[finite] = factor
