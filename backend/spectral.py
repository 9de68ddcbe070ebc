"""The Python functions behind StableHLO's Fourier transforms and eigendecomposition.

`dialects/text/stablehlo/routines.py` declares them by name, and each fills its target. A transform
runs over the last `count` axes. Its adjoint treats a complex number as two real ones.
"""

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


def eigh(matrices: _Array, vectors: _Array, values: _Array) -> None:
    """As in JAX, a matrix that is not finite gives NaN."""
    finite = np.isfinite(matrices).all((-2, -1))
    values[...], vectors[...] = np.nan, np.nan
    values[finite], vectors[finite] = np.linalg.eigh(matrices[finite])
